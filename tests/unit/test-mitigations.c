#include "base/error.h"
#include "host/boot-line.h"
#include "host/feasibility.h"
#include "host/mitigations.h"
#include "host/setting.h"
#include "mitigation/parameters.h"
#include "support/host-files.h"

#define LINE(name) CPU_DIRECTORY "/vulnerabilities/" name

static void test_every_text_of_the_kernels_is_classified(void)
{
    g_autofree char *table = NULL;
    g_assert_true(g_file_get_contents("tests/fixtures/boot/kernel-texts.tsv", &table, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(g_strchomp(table), "\n", -1);
    g_assert_cmpuint(g_strv_length(lines), ==, 189);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", 3);
        int matches = 0;
        mitigation_foreach(row) {
            if (!g_str_equal(fields[0], "*") && !g_str_equal(fields[0], row->name))
                continue;
            g_autofree char *actual = g_strjoin(
                "\t", fields[0], mitigation_state_names[mitigation_classify(row, fields[2])],
                fields[2], NULL);
            g_assert_cmpstr(actual, ==, *line);
            g_autofree char *longer = g_strconcat(fields[2], "; and more", NULL);
            if (!row->parts)
                g_assert_cmpint(mitigation_classify(row, longer), ==, STATE_UNKNOWN);
            if (row->vulnerability && !row->knob) {
                g_auto(GStrv) none = mitigation_find_unknown_texts(row->vulnerability, fields[2]);
                g_auto(GStrv) some = mitigation_find_unknown_texts(row->vulnerability, longer);
                g_assert_true(!*none && *some);
            }
            matches++;
        }
        g_assert_cmpint(matches, >, 0);
    }
}

/* Pairs of a path and its content, which end with NULL. */
static Facts *host_with(const char *const *changes)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    for (; *changes; changes += 2)
        host_files_set(files, changes[0], changes[1]);
    return host_facts(files);
}

#define HOST(...) host_with((const char *[]){ __VA_ARGS__, NULL })

static Study *load(const char *name, StudyOverrides overrides)
{
    GError *error = NULL;
    Study *study = study_load(name, &overrides, &error);
    g_assert_no_error(error);
    return study;
}

static const Configuration *column(const Study *study, guint index)
{
    g_assert_cmpuint(index, <, study->configurations->len);
    return study->configurations->pdata[index];
}

static void assert_words(GStrv words, const char *expected)
{
    g_autofree char *actual = g_strjoinv(" ", words);
    g_assert_cmpstr(actual, ==, expected);
}

static void assert_names(const Study *study, const char *expected)
{
    g_autofree char **names = g_new0(char *, study->configurations->len + 1);
    for (guint i = 0; i < study->configurations->len; i++)
        names[i] = column(study, i)->name;
    assert_words(names, expected);
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static void test_taa_is_verified_on_the_kernels_texts(void)
{
    const struct {
        const char *line;
        const char *flags;
        bool holds[3]; /* vulnerable, mitigated, tsx-off */
    } cases[] = {
        { "Vulnerable", "flags : fpu rtm", { true, false, false } },
        { "Mitigation: Clear CPU buffers; SMT vulnerable", "flags : fpu rtm", { 0, true, 0 } },
        { "Vulnerable: Clear CPU buffers attempted, no microcode; SMT disabled",
          "flags : fpu rtm",
          { false, true, false } },
        { "Mitigation: TSX disabled", "flags : fpu", { false, false, true } },
        { "Mitigation: something new", "flags : fpu rtm", { false, false, false } },
    };
    g_autoptr(Study) study = load("taa", (StudyOverrides){ 0 });
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        for (guint j = 0; j < 3; j++) {
            g_autofree char *line = g_strjoinv(" ", column(study, j)->host_parameters);
            g_autoptr(Facts) host = HOST("/proc/cmdline", line, "/proc/cpuinfo", cases[i].flags,
                                         LINE("tsx_async_abort"), cases[i].line, LINE("mds"),
                                         "Not affected", LINE("mmio_stale_data"), "Not affected");
            g_assert_cmpint(
                mitigations_verify_parameters(
                    (const char *const *)column(study, j)->host_parameters, host, "host", NULL),
                ==, cases[i].holds[j]);
        }
    }
}

static void test_an_unknown_part_spoils_only_its_own_row(void)
{
    const char *cases[][5] = {
        /* The line; the states of spectre-v2, spectre-v2-user and bhi; the part that is named. */
        { "Mitigation: New; IBPB: conditional; BHI: BHI_DIS_S", "unknown to vmtax", "on", "on",
          "Mitigation: New" },
        { "Vulnerable; IBPB: new; STIBP: disabled; BHI: Vulnerable", "off", "unknown to vmtax",
          "off", "IBPB: new" },
        { "Mitigation: IBRS; IBPB: new; STIBP: forced; BHI: Retpoline", "on", "on", "not needed",
          "IBPB: new" },
        { "Mitigation: IBRS; IBPB: disabled; BHI: New, KVM: SW loop", "on", "off",
          "unknown to vmtax", "BHI: New, KVM: SW loop" },
        { "Vulnerable; New: on; BHI: Vulnerable - vulnerable module loaded", "off", "off", "off",
          "New: on" },
    };
    const char *rows[] = { "spectre-v2", "spectre-v2-user", "bhi" };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Facts) host = HOST(LINE("spectre_v2"), cases[i][0]);
        for (size_t j = 0; j < G_N_ELEMENTS(rows); j++)
            g_assert_cmpstr(
                mitigation_state_names[mitigations_state(host, mitigation_find(rows[j]))], ==,
                cases[i][j + 1]);
        g_auto(GStrv) sentences = mitigations_name_unknown_texts(host);
        g_autofree char *start = g_strdup_printf("vmtax does not know '%s', so", cases[i][4]);
        g_assert_cmpuint(g_strv_length(sentences), ==, 1);
        g_assert_true(g_str_has_prefix(sentences[0], start));
    }
}

static void test_older_spectre_lines_are_verified(void)
{
    g_autoptr(Facts) april =
        HOST("/proc/cmdline", "spectre_v2=off spectre_bhi=off", LINE("spectre_v2"),
             "Vulnerable; IBPB: disabled; STIBP: disabled; PBRSB-eIBRS: "
             "Vulnerable; BHI: Vulnerable (Syscall hardening enabled)");
    g_assert_true(mitigations_verify_parameters(
        (const char *[]){ "spectre_v2=off", "spectre_bhi=off", NULL }, april, "host", NULL));

    /* What a kernel has no switch for is not held against mitigations=off. */
    g_autoptr(GHashTable) files = host_files_load("mitigations-off");
    host_files_set(files, LINE("spectre_v1"), "Mitigation: __user pointer sanitization");
    host_files_set(files, LINE("spectre_v2"), "Vulnerable, IBPB");
    g_autoptr(Facts) old = host_facts(files);
    g_assert_true(mitigations_verify_parameters((const char *[]){ "mitigations=off", NULL }, old,
                                                "host", NULL));
}

static void test_tsa_without_microcode_costs_only_in_a_guest(void)
{
    const char *attempts = "Vulnerable: Clear CPU buffers attempted, no microcode";
    g_autoptr(Facts) host = HOST(LINE("tsa"), attempts, "/proc/cpuinfo", "flags : fpu");
    g_autoptr(Facts) guest = HOST(LINE("tsa"), attempts, "/proc/cpuinfo", "flags : hypervisor");
    g_assert_cmpint(mitigations_state(host, mitigation_find("tsa")), ==, STATE_UNAVAILABLE);
    g_assert_cmpint(mitigations_state(guest, mitigation_find("tsa")), ==, STATE_ATTEMPTED);
}

static void test_all_off_must_leave_nothing_on(void)
{
    const char *parameters[] = { "mitigations=off", NULL };
    g_autoptr(Facts) off = host_facts_load("mitigations-off");
    g_autoptr(Facts) on = HOST("/proc/cmdline", "mitigations=off");
    GError *error = NULL;
    mitigations_verify_parameters(parameters, off, "host", &error);
    g_assert_no_error(error);
    g_assert_false(mitigations_verify_parameters(parameters, on, "host", &error));
    assert_error_says(&error, ERROR_FAILED, "kept page-table isolation");
}

static void test_studies_that_the_cpu_cannot_show_are_refused(void)
{
    const char *clears = "Mitigation: Clear CPU buffers; SMT vulnerable";
    const char *cases[][5] = {
        /* MDS, the flags, TAA, the side, the refusal */
        { clears, "flags : fpu", "Not affected", NULL, "offers no TSX" },
        { clears, "flags : fpu rtm", "Vulnerable", NULL, "cannot turn TSX off" },
        { clears, "flags : fpu", "Mitigation: TSX disabled", NULL, "cannot turn TSX on" },
        { "Not affected", "flags : fpu", "Mitigation: TSX disabled", "guest", "no guest can have" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Study) study =
            load("taa", (StudyOverrides){ .sides = (const char *[]){ cases[i][3], NULL } });
        g_autoptr(Facts) host = HOST("/proc/cpuinfo", cases[i][1], LINE("tsx_async_abort"),
                                     cases[i][2], LINE("mds"), cases[i][0]);
        GError *error = NULL;
        g_assert_false(feasibility_check(study, host, true, &error));
        assert_error_says(&error, ERROR_REFUSED, cases[i][4]);
    }
}

static void test_the_guests_side_needs_no_reboot_and_no_privilege(void)
{
    g_autoptr(Facts) host = host_facts_load("default");
    g_autoptr(Study) both = load("mds", (StudyOverrides){ 0 });
    GError *error = NULL;
    g_assert_cmpint(both->method.rounds, ==, 5);
    g_assert_false(feasibility_check(both, host, false, &error));
    assert_error_says(&error, ERROR_REFUSED, "--side guest");

    g_autoptr(Study) guest =
        load("mds", (StudyOverrides){ .sides = (const char *[]){ "guest", NULL } });
    g_assert_true(feasibility_check(guest, host, false, NULL));
    g_assert_false(setting_changes_host(guest, host));
    g_assert_cmpint(guest->method.rounds, ==, 0);
    assert_words(column(guest, 0)->guest_parameters,
                 "mds=off tsx_async_abort=off mmio_stale_data=off reg_file_data_sampling=off");
    assert_words(column(guest, 2)->guest_parameters, "mds=full nosmt");
}

static void test_two_kernels_double_the_configurations(void)
{
    g_autoptr(Study) study =
        load("meltdown", (StudyOverrides){ .kernels = (const char *[]){ "4.15", "4.16", NULL },
                                           .sides = (const char *[]){ "host", NULL } });
    assert_names(study, "nopti-nospectre-v2@4.15 nopti@4.15 stock@4.15 "
                        "nopti-nospectre-v2@4.16 nopti@4.16 stock@4.16");
    g_assert_true(study->baseline == column(study, 0));
    g_assert_cmpstr(column(study, 4)->host_kernel, ==, "4.16");
    assert_words(column(study, 4)->host_parameters, "nopti");
    assert_words(column(study, 4)->guest_parameters, "");
}

static void test_mitigations_prices_what_the_host_uses(void)
{
    g_autoptr(Facts) amd =
        HOST(LINE("meltdown"), "Not affected", LINE("l1tf"), "Not affected", LINE("mds"),
             "Not affected", LINE("mmio_stale_data"), "Not affected", LINE("itlb_multihit"),
             "Not affected", LINE("srbds"), "Not affected", LINE("spectre_v2"),
             "Mitigation: Retpolines; RSB filling", LINE("spec_rstack_overflow"),
             "Mitigation: Safe RET", LINE("tsa"), "Vulnerable", LINE("vmscape"),
             "Mitigation: IBPB before exit to userspace", LINE("future"), "Mitigation: X",
             "/proc/cmdline", "quiet tsa=off", "/proc/cpuinfo", "vendor_id : AuthenticAMD");
    g_autoptr(Study) study = load("mitigations", (StudyOverrides){ 0 });
    g_assert_true(feasibility_drop_unused_mitigations(study, amd, NULL));
    assert_names(study,
                 "default all-off smt-off no-spectre-v1 no-spectre-v2 no-srso no-tsa no-vmscape");
    g_auto(GStrv) unknown = mitigations_name_unknown_texts(amd);
    g_assert_cmpuint(g_strv_length(unknown), ==, 1);
    g_assert_nonnull(strstr(unknown[0], "future reads 'Mitigation: X'"));

    g_autoptr(Study) chosen =
        load("mitigations",
             (StudyOverrides){ .configurations = (const char *[]){ "default", "no-pti", NULL } });
    GError *error = NULL;
    g_assert_false(feasibility_drop_unused_mitigations(chosen, amd, &error));
    assert_error_says(&error, ERROR_REFUSED, "this host does not use");
}

#define SPECTRE "no-spectre-v1 no-spectre-v2 no-spectre-v2-user "

static void test_a_column_stays_if_either_kernel_uses_it(void)
{
    const struct {
        const char *host;
        const char *side;
        const char *changes[5]; /* pairs of a path and its content, or NULL to remove the file */
        const char *columns;
    } cases[] = {
        { "skylake-2x20",
          NULL,
          { NULL },
          "no-pti " SPECTRE "no-bhi no-store-bypass no-l1tf no-buffer-clear no-gds no-retbleed "
          "no-its no-vmscape no-huge-page-split" },
        { "skylake-2x20",
          "guest",
          { NULL },
          "no-pti " SPECTRE "no-bhi no-store-bypass no-buffer-clear no-retbleed no-its" },
        /* The study takes out the host's choice of retpolines, and IBRS comes back. */
        { "skylake-2x20",
          "host",
          { "/proc/cmdline", "spectre_v2=retpoline", LINE("retbleed"), "Vulnerable" },
          "no-pti " SPECTRE "no-store-bypass no-l1tf no-buffer-clear no-gds no-retbleed no-vmscape "
          "no-huge-page-split" },
        { "bhi-of-april-2024", "host", { NULL }, SPECTRE "no-bhi no-store-bypass no-vmscape" },
        { "bhi-of-april-2024",
          NULL,
          { LINE("spectre_v2"), "Mitigation: Enhanced IBRS; IBPB: conditional; BHI: New" },
          SPECTRE "no-store-bypass no-its no-vmscape" },
        { "genoa-2x96",
          NULL,
          { LINE("spectre_v1"), "Mitigation: __user pointer sanitization" },
          "no-spectre-v2 no-spectre-v2-user no-store-bypass no-srso no-tsa no-vmscape" },
        { "rome-2x64",
          NULL,
          { NULL },
          SPECTRE "no-store-bypass no-retbleed no-srso no-return-thunk no-vmscape" },
        { "rome-2x64",
          NULL,
          { LINE("spec_rstack_overflow"), "Mitigation: SMT disabled" },
          SPECTRE "no-store-bypass no-retbleed no-vmscape" },
        { "genoa-2x96", NULL, { NULL }, SPECTRE "no-store-bypass no-srso no-tsa no-vmscape" },
        /* A guest clears its buffers without microcode, and under a kernel that predates TSA. */
        { "genoa-2x96",
          "host",
          { LINE("tsa"), "Vulnerable: No microcode" },
          SPECTRE "no-store-bypass no-srso no-vmscape" },
        { "genoa-2x96",
          "guest",
          { LINE("tsa"), "Vulnerable: No microcode" },
          SPECTRE "no-store-bypass no-srso no-tsa" },
        { "genoa-2x96",
          "guest",
          { LINE("tsa"), NULL, LINE("mds"), NULL },
          SPECTRE "no-store-bypass no-srso no-tsa" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = g_strconcat("made-up-", cases[i].host, NULL);
        g_autoptr(GHashTable) files = host_files_load(name);
        for (const char *const *change = cases[i].changes; *change; change += 2) {
            if (change[1])
                host_files_set(files, change[0], change[1]);
            else
                g_hash_table_remove(files, change[0]);
        }
        g_autoptr(Facts) host = host_facts(files);
        g_autoptr(Study) study = load(
            "mitigations", (StudyOverrides){ .sides = (const char *[]){ cases[i].side, NULL } });
        g_assert_true(feasibility_drop_unused_mitigations(study, host, NULL));
        g_autofree char *expected =
            g_strconcat("default all-off ", study->is_for_guest_alone ? "" : "smt-off ",
                        cases[i].columns, NULL);
        assert_names(study, expected);
    }
}

static void test_a_guest_gets_no_column_for_what_the_cpu_cannot_do(void)
{
    g_autoptr(Facts) emulated = host_facts_load("no-vmx");
    g_autoptr(Study) study = load("mitigations", (StudyOverrides){ 0 });
    g_assert_true(feasibility_drop_unused_mitigations(study, emulated, NULL));
    assert_names(
        study,
        "default all-off smt-off no-pti no-spectre-v1 no-spectre-v2 no-bhi no-buffer-clear no-its");
}

static void test_the_shared_return_thunk_takes_both_switches(void)
{
    g_autoptr(Study) study =
        load("mitigations", (StudyOverrides){ .configurations = (const char *[]){
                                                  "default", "no-return-thunk", NULL } });
    assert_words(column(study, 1)->host_parameters, "retbleed=off spec_rstack_overflow=off");
    assert_words(column(study, 1)->guest_parameters, "retbleed=off spec_rstack_overflow=off");
}

static void test_a_trial_line_loses_only_what_conflicts(void)
{
    const char *cases[][4] = {
        { "meltdown", "on", "BOOT_IMAGE=/v ro pti=on mds=full retbleed=stuff a=\"b pti=on\" -- x",
          "ro mds=full a=\"b pti=on\" nopti spectre_v2=off panic=5 M -- x" },
        { "meltdown", "off", "ro mitigations=auto,nosmt panic=0 vmtax.trial=1",
          "ro nosmt nopti spectre_v2=off panic=5 M" },
        { "mitigations", "forceoff", "nosmt=force kvm-intel.vmentry_l1d_flush=never tsx=on nopti",
          "nosmt=force tsx=on mitigations=auto panic=5 M" },
        { "taa", "on", "mmio_stale_data=full,nosmt tsx=off l1tf=off",
          "l1tf=off tsx=on tsx_async_abort=off mds=off mmio_stale_data=off "
          "reg_file_data_sampling=off panic=5 M" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Study) study = load(cases[i][0], (StudyOverrides){ 0 });
        const NormalBoot normal = { "6.1", cases[i][2], .smt_control = cases[i][1] };
        g_autofree char *line = boot_line_for(&normal, study, column(study, 0), "M", NULL);
        g_assert_cmpstr(line, ==, cases[i][3]);
    }
}

static void test_what_was_strengthened_by_hand_lasts_or_is_named(void)
{
    const NormalBoot normal = { "6.1", "ro kvm.nx_huge_pages=off -- x", "on", "always", "Y" };
    g_autoptr(Study) meltdown = load("meltdown", (StudyOverrides){ 0 });
    g_autofree char *line = boot_line_for(&normal, meltdown, column(meltdown, 0), "M", NULL);
    g_assert_cmpstr(line, ==,
                    "ro kvm.nx_huge_pages=off kvm_intel.vmentry_l1d_flush=always "
                    "kvm.nx_huge_pages=force nopti spectre_v2=off panic=5 M -- x");
    g_autoptr(Study) all = load("mitigations", (StudyOverrides){ 0 });
    g_autoptr(GString) lost = boot_line_name_conflicts(&normal, all);
    g_assert_nonnull(strstr(lost->str, "kvm_intel.vmentry_l1d_flush=always"));
}

/* Whatever the host's own line holds, no word is left that switches what a configuration does. */
static void test_no_switch_of_the_hosts_survives_in_any_line(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    g_autoptr(Study) study = load("mitigations", (StudyOverrides){ 0 });
    for (int trial = 0; trial < 20; trial++) {
        g_autoptr(GString) own = g_string_new("root=/dev/sda");
        mitigation_foreach(row)
            if (row->off && !row->is_apart && g_rand_boolean(random))
                g_string_append_printf(own, " %s", row->off);
        const Configuration *configuration =
            column(study, (guint)g_rand_int_range(random, 0, (int)study->configurations->len));
        g_autofree char *asked = g_strjoinv(" ", configuration->host_parameters);
        g_autofree char *expected = g_strdup_printf("root=/dev/sda %s panic=5 M", asked);
        g_autofree char *line = boot_line_for(&(NormalBoot){ "6.1", own->str, .smt_control = "on" },
                                              study, configuration, "M", NULL);
        g_assert_cmpstr(line, ==, expected);
    }
}

static void test_features_must_show_in_the_guest(void)
{
    g_autoptr(Facts) guest = HOST("/proc/cpuinfo", "flags : fpu md_clear ibrs");
    GError *error = NULL;
    g_assert_true(mitigations_verify_features(
        (const char *[]){ "+md-clear", "+spec-ctrl", "-pcid", "+mds-no", NULL }, guest, NULL));
    g_assert_false(mitigations_verify_features((const char *[]){ "+rtm", NULL }, guest, &error));
    assert_error_says(&error, ERROR_FAILED, "lack 'rtm'");
    g_assert_false(
        mitigations_verify_features((const char *[]){ "-md-clear", NULL }, guest, &error));
    assert_error_says(&error, ERROR_FAILED, "include 'md_clear'");
}

/* NOLINTEND(bugprone-suspicious-missing-comma) */

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mitigations/every-text-of-the-kernels-is-classified",
                    test_every_text_of_the_kernels_is_classified);
    g_test_add_func("/mitigations/taa-is-verified-on-the-kernels-texts",
                    test_taa_is_verified_on_the_kernels_texts);
    g_test_add_func("/mitigations/all-off-must-leave-nothing-on",
                    test_all_off_must_leave_nothing_on);
    g_test_add_func("/mitigations/studies-that-the-cpu-cannot-show-are-refused",
                    test_studies_that_the_cpu_cannot_show_are_refused);
    g_test_add_func("/mitigations/the-guests-side-needs-no-reboot-and-no-privilege",
                    test_the_guests_side_needs_no_reboot_and_no_privilege);
    g_test_add_func("/mitigations/two-kernels-double-the-configurations",
                    test_two_kernels_double_the_configurations);
    g_test_add_func("/mitigations/mitigations-prices-what-the-host-uses",
                    test_mitigations_prices_what_the_host_uses);
    g_test_add_func("/mitigations/a-trial-line-loses-only-what-conflicts",
                    test_a_trial_line_loses_only_what_conflicts);
    g_test_add_func("/mitigations/no-switch-of-the-hosts-survives-in-any-line",
                    test_no_switch_of_the_hosts_survives_in_any_line);
    g_test_add_func("/mitigations/features-must-show-in-the-guest",
                    test_features_must_show_in_the_guest);
    g_test_add_func("/mitigations/strengthened-by-hand",
                    test_what_was_strengthened_by_hand_lasts_or_is_named);
    g_test_add_func("/mitigations/an-unknown-part-spoils-only-its-own-row",
                    test_an_unknown_part_spoils_only_its_own_row);
    g_test_add_func("/mitigations/older-spectre-lines-are-verified",
                    test_older_spectre_lines_are_verified);
    g_test_add_func("/mitigations/tsa-without-microcode-costs-only-in-a-guest",
                    test_tsa_without_microcode_costs_only_in_a_guest);
    g_test_add_func("/mitigations/a-column-stays-if-either-kernel-uses-it",
                    test_a_column_stays_if_either_kernel_uses_it);
    g_test_add_func("/mitigations/the-shared-return-thunk-takes-both-switches",
                    test_the_shared_return_thunk_takes_both_switches);
    g_test_add_func("/mitigations/a-guest-gets-no-column-for-what-the-cpu-cannot-do",
                    test_a_guest_gets_no_column_for_what_the_cpu_cannot_do);
    return g_test_run();
}
