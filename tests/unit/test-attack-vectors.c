/* The expected values are from should_mitigate_vuln() and its callers in Linux 6.18. */
#include "base/error.h"
#include "host/boot-line.h"
#include "host/feasibility.h"
#include "host/mitigations.h"
#include "host/warnings.h"
#include "mitigation/parameters.h"
#include "support/host-files.h"

#define LINE(name) CPU_DIRECTORY "/vulnerabilities/" name
#define NO_HOST "mitigations=auto,no_guest_host"
#define NO_FOUR "mitigations=auto,no_user_kernel,no_user_user,no_guest_host,no_guest_guest"
#define UP_TO_GDS                                                                                  \
    "pti spectre-v1 spectre-v2 spectre-v2-user bhi store-bypass l1tf mds taa mmio rfds srbds "
#define AFTER_GDS "retbleed srso its tsa vmscape"

static Facts *skylake(const char *release, const char *line, const char *vmscape)
{
    g_autoptr(GHashTable) files = host_files_load("made-up-skylake-2x20");
    host_files_set(files, "/proc/sys/kernel/osrelease", release);
    host_files_set(files, "/proc/cmdline", line);
    if (vmscape)
        host_files_set(files, LINE("vmscape"), vmscape);
    return host_facts(files);
}

static Study *study_with(const char *parameters)
{
    g_autofree char *source = g_strdup_printf("<study><configuration name='a'/>"
                                              "<configuration name='b' host-parameters='%s'/>"
                                              "<workload name='syscall'/></study>",
                                              parameters);
    GError *error = NULL;
    Study *study = study_load_text("/study.xml", source, &(StudyOverrides){ 0 }, &error);
    g_assert_no_error(error);
    return study;
}

static void test_a_mitigation_goes_with_the_last_of_its_vectors(void)
{
    const char *cases[][2] = {
        { "mitigations=auto,nosmt", "" },
        { "mitigations=auto,no_guest_guest", "" },
        { NO_HOST, "vmscape" },
        { NO_HOST " vmscape=ibpb", "" },
        { "mitigations=auto,nosmt,no_user_kernel", "pti spectre-v1" },
        { "mitigations=,no_user_user,no_guest_guest", "spectre-v2-user store-bypass" },
        { "mitigations=auto,no_user_user,typo,no_guest_guest", "store-bypass" },
        { NO_HOST " mitigations=auto,no_user_kernel",
          "pti spectre-v1 spectre-v2 bhi l1tf retbleed its vmscape" },
        { NO_FOUR, UP_TO_GDS AFTER_GDS },
        { NO_FOUR ",no_cross_thread", UP_TO_GDS "gds " AFTER_GDS },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) words = g_strsplit(cases[i][0], " ", -1);
        g_autoptr(GString) off = g_string_new(NULL);
        mitigation_foreach(row)
            if (parameters_turn_off((const char *const *)words, row))
                g_string_append_printf(off, "%s%s", off->len ? " " : "", row->name);
        g_assert_cmpstr(off->str, ==, cases[i][1]);
    }
}

static void test_the_consent_names_what_goes(void)
{
    g_autoptr(Facts) host = skylake("6.18.1", "ro", NULL);
    g_autoptr(Study) study = study_with(NO_FOUR);
    g_auto(GStrv) losses = warnings_of_changes(study, host);
    g_autofree char *all = g_strjoinv("\n", losses);
    g_assert_nonnull(strstr(all, "Under 'b', the host goes without page-table isolation."));
    g_assert_nonnull(strstr(all, "without the L1 data cache flush"));
    g_assert_null(strstr(all, "gather"));
    g_assert_nonnull(strstr(all, "against attacks by processes on the kernel, by processes on each "
                                 "other, by guests on the host and by guests on each other."));

    /* Up to 7.3, no_guest_host takes all of the BHI mitigation. */
    g_autoptr(Facts) with_bhi = host_facts_load("made-up-bhi-of-april-2024");
    g_autoptr(Study) one = study_with(NO_HOST);
    g_auto(GStrv) few = warnings_of_changes(one, with_bhi);
    g_assert_cmpuint(g_strv_length(few), ==, 3);
    g_assert_nonnull(strstr(few[0], "branch history"));
    g_assert_nonnull(strstr(few[1], "VMSCAPE"));
}

static void test_vectors_are_verified_by_their_effect(void)
{
    const char *cases[][3] = {
        /* The release, VMSCAPE's line if it is not on, the failure */
        { "6.18.1", "Vulnerable", NULL },
        { "5.14.0-700.el9", "Vulnerable", NULL },
        { "6.17.9", NULL, NULL },
        { "7.0.1", NULL, "kept the VMSCAPE mitigation in spite of " NO_HOST },
        { "6.1.0-40-amd64", NULL, "attack vectors need Linux 6.17" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Facts) host = skylake(cases[i][0], NO_HOST, cases[i][1]);
        GError *error = NULL;
        mitigations_verify_parameters((const char *[]){ NO_HOST, NULL }, host, "host", &error);
        if (cases[i][2])
            assert_error_says(&error, ERROR_FAILED, cases[i][2]);
        g_assert_no_error(error);
    }
}

static void test_a_host_is_weaker_only_if_its_kernel_heeds_the_word(void)
{
    const struct {
        const char *release;
        const char *vmscape;
        guint weaknesses;
    } cases[] = { { "6.17.9", NULL, 1 }, { "6.12.9", NULL, 0 }, { "6.12.9", "Vulnerable", 1 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Facts) host = skylake(cases[i].release, NO_HOST, cases[i].vmscape);
        g_auto(GStrv) sentences = warnings_of_weaknesses(host);
        g_assert_cmpuint(g_strv_length(sentences), ==, cases[i].weaknesses);
        if (*sentences)
            g_assert_nonnull(strstr(*sentences, "against attacks by guests on the host."));
    }
}

static void test_what_the_hosts_own_vectors_turned_off_is_priced(void)
{
    g_autoptr(Facts) host = skylake("6.18.1", NO_HOST, "Vulnerable");
    const StudyOverrides chosen = { .configurations =
                                        (const char *[]){ "default", "no-vmscape", NULL } };
    g_autoptr(Study) study = study_load("mitigations", &chosen, NULL);
    g_assert_true(feasibility_drop_unused_mitigations(study, host, NULL));
}

static void test_smt_stays_off_though_the_kernel_ignores_the_word(void)
{
    g_autoptr(Study) study = study_with("quiet");
    const NormalBoot normal = { "6.1", "mitigations=auto,nosmt,no_guest_host",
                                .smt_control = "off" };
    g_autofree char *line = boot_line_for(&normal, study, study->baseline, "M", NULL);
    g_assert_cmpstr(line, ==, "mitigations=auto,nosmt,no_guest_host nosmt panic=5 M");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/attack-vectors/a-mitigation-goes-with-the-last-of-its-vectors",
                    test_a_mitigation_goes_with_the_last_of_its_vectors);
    g_test_add_func("/attack-vectors/the-consent-names-what-goes",
                    test_the_consent_names_what_goes);
    g_test_add_func("/attack-vectors/vectors-are-verified-by-their-effect",
                    test_vectors_are_verified_by_their_effect);
    g_test_add_func("/attack-vectors/a-host-is-weaker-only-if-its-kernel-heeds-the-word",
                    test_a_host_is_weaker_only_if_its_kernel_heeds_the_word);
    g_test_add_func("/attack-vectors/what-the-hosts-own-vectors-turned-off-is-priced",
                    test_what_the_hosts_own_vectors_turned_off_is_priced);
    g_test_add_func("/attack-vectors/smt-stays-off-though-the-kernel-ignores-the-word",
                    test_smt_stays_off_though_the_kernel_ignores_the_word);
    return g_test_run();
}
