/* Requests, on the inert platform. After a 'G' they go to the guardian, and else to the agent. */
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"
#include "fuzz/inert.h"

#include "guardian/guardian.h"
#include "guardian/journal.h"
#include "platform/platform.h"
#include "serve.h"

static void check_frames(const GString *output)
{
    for (size_t at = 0; at < output->len;) {
        WireHeader header;
        g_assert_cmpuint(at + WIRE_HEADER_SIZE, <=, output->len);
        g_assert_cmpint(wire_parse_header(output->str + at, &header), ==, WIRE_HEADER_VALID);
        at += WIRE_HEADER_SIZE + header.length;
        g_assert_cmpuint(at, <=, output->len);
    }
}

void fuzz_one(const char *data, size_t size)
{
    if (size == 0)
        return;
    g_autoptr(GString) input = frames_decode(data + 1, size - 1);
    inert_begin(input);
    if (*data == 'G') {
        guardian_main("");
        /* Whatever it was asked, and however the link ended. */
        g_assert_true(inert_knobs_are_as_found());
        g_assert_false(platform_path_exists(JOURNAL_PATH));
        g_assert_false(platform_path_exists(DISK_JOURNAL_PATH));
    } else {
        serve(&linux_service);
    }
    check_frames(inert_output());
    inert_end();
}

#define LEASE "G19|a run|vmtax-a|#60\n"

void fuzz_add_seeds(GPtrArray *seeds)
{
    static const char *const sessions[] = {
        "A4\n12\n3\n7|/a|#420|#0|text\n5|/a\n6|/*|/proc/*\n26|/a\n32|/\n31|/b\n30|/a\n",
        "A8|#2|echo|a|#1|A=b|/|#1000\n9|#1|sleep|#0||#0\n10|#1\n11|#1\n9|#1|left|#0||#0\n",
        "A13|#0|#3\n14|#42\n15|/tmp/vmtax-run-abcdef\n24|/tmp/vmtax-run-abcdef\n25|/tmp\n16\n",
        "A27|a run|#5|#1\n36\n28|/proc/*\n28\n23|/root|/work|#1000|#512\n",
        "A19|a run|vmtax-a|#60\n1\n20\n13|#1\n22\n",
        ("A7|" JOURNAL_PATH "|#420|#0|vmtax-journal 1~boot this-boot~found always " FLUSH_MODE_PATH
         "~found 0 /proc/irq/9/smp_affinity_list~\n17\n18\n"),
        ("A7|/var/lib/vmtax/boots|#420|#0|vmtax-boots 1~method grub-menu~directory /boot/grub~"
         "origin old~found N " NX_HUGE_PAGES_PATH "~state claimed old 5~\n17\n18\n"),
        (LEASE "21|" FLUSH_MODE_PATH "|never\n21|" SMT_CONTROL_PATH "|off\n21|" SMT_CONTROL_PATH
               "|on\n21|/sys/devices/system/cpu/cpu2/online|1\n20\n13|#1\n22\n"),
        (LEASE "29|kexec||#3|/k|/i|ro|#600|/bin/vmtax|#1|A=b|#1|resume\n"),
        (LEASE "29|grub-menu|/boot/grub|#1|menuentry {~}~|#600||#0|#0\n"),
        (LEASE "29|grub-entries|/boot/grub2|#1|title a~|#600||#0|#0\n"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++)
        frames_add_seed(seeds, sessions[i]);
}
