/* The entry is the kernel's path, the initrd's and the command line. No file is changed. */
#include "boot/method.h"

#include "platform/boot.h"

#include <string.h>

#define LOADED_PATH "/sys/kernel/kexec_loaded"
#define LOCKDOWN_PATH "/sys/kernel/security/lockdown"
/* Under /run, since a loaded kernel too ends with the boot. */
#define OURS_PATH RUN_DIRECTORY "/kexec-loaded"

static bool is_loaded(void)
{
    ScopedBuffer loaded = { 0 };
    return knob_read(LOADED_PATH, &loaded) == 0 && strcmp(buffer_text(&loaded), "1") == 0;
}

static bool is_locked_down(void)
{
    ScopedBuffer modes = { 0 };
    return platform_read_file(LOCKDOWN_PATH, &modes) == 0 && !strstr(buffer_text(&modes), "[none]");
}

static bool arm(const BootRecord *record, const char *const *entry, Buffer *why)
{
    (void)record;
    if (!entry[0] || !entry[1] || !entry[2] || is_loaded()) {
        buffer_printf(why, is_loaded() ? "someone else has loaded a kernel for kexec"
                                       : "the entry is incomplete");
        return false;
    }
    const char *const argv[] = { "kexec",  "--kexec-syscall-auto", "--load", entry[0], "--initrd",
                                 entry[1], "--command-line",       entry[2], NULL };
    if (!boot_check(platform_write_file(OURS_PATH, 0, "", 0, 0600), "make", OURS_PATH, why))
        return false;
    if (boot_run_tool(argv, why))
        return true;
    if (is_locked_down())
        buffer_printf(why, "; under lockdown, kexec loads only a kernel with a trusted signature");
    return false;
}

static bool disarm(const BootRecord *record, Buffer *why)
{
    (void)record;
    const char *const argv[] = { "kexec", "--kexec-syscall-auto", "--unload", NULL };
    if (platform_path_exists(OURS_PATH) && is_loaded() && !boot_run_tool(argv, why))
        return false;
    return boot_check(platform_remove_file(OURS_PATH), "remove", OURS_PATH, why);
}

const BootMethod kexec_method = { .name = "kexec", .verb = "kexec", .arm = arm, .disarm = disarm };
