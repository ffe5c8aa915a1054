/* A kernel parameter is refused, read back, or named as not verified. */
#include "base/error.h"
#include "base/text.h"
#include "host/read-back.h"
#include "mitigation/parameters.h"
#include "support/host-files.h"

#include <string.h>

#define LINE(name) CPU_DIRECTORY "/vulnerabilities/" name
#define HUGE "/sys/kernel/mm/transparent_hugepage/enabled"
#define POOL "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"
#define CLOCK "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define PML "/sys/module/kvm_intel/parameters/pml"
#define POLL "/sys/module/kvm/parameters/halt_poll_ns"

static void test_slips_are_refused(void)
{
    const char *cases[][2] = {
        { "mitigations=of", "did you mean 'off'?" },
        { "mitigations=OFF", "did you mean 'off'?" },
        { "mitigations=on", "expected off, auto or auto,nosmt" },
        { "mitigations", "expected off, auto" },
        { "mitigations=,", "expected off, auto" },
        { "mitigations=off,nosmt", "expected off, auto" },
        { "mitigations=no_guest_host", "as in auto,no_guest_host" },
        { "mitigations=auto,no_guest_hots", "did you mean 'no_guest_host'?" },
        { "transparent-hugepage=nevr", "did you mean 'never'?" },
        { "pti=no", "one of: off on auto" },
        { "mds=banana", "one of: off full" },
        { "spectre_v2=0", "one of: off on" },
        { "spectre_v2=retpolin", "did you mean 'retpoline'?" },
        { "retbleed=unret,nosnt", "did you mean 'nosmt'?" },
        { "kvm-intel.vmentry_l1d_flush=allways", "did you mean 'always'?" },
        { "mitigatons=off", "did you mean 'mitigations'?" },
        { "transparent_hugepages=never", "did you mean 'transparent_hugepage'?" },
        { "spectre_v1=off", "did you mean 'nospectre_v1'?" },
        { "PTI=off", "did you mean 'pti'?" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        g_assert_false(parameter_check_spelling(cases[i][0], &error));
        assert_error_says(&error, ERROR_REFUSED, cases[i][1]);
    }
}

static void assert_accepted(const char *line)
{
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    for (char **word = words; *word; word++) {
        GError *error = NULL;
        parameter_check_spelling(*word, &error);
        g_assert_no_error(error);
    }
}

static void test_what_a_kernel_may_take_is_accepted(void)
{
    assert_accepted("mitigations=auto,nosmt,no_guest_host mitigations=,no_user_user "
                    "mitigations=off,no_cross_thread retbleed=ibpb,nosmt spectre_v2=ibrs_always "
                    "spectre_bhi=auto vmscape=on preempt=lazy split_lock_detect=ratelimit:10 "
                    "nosmt=1 nosmp nosmap tsc=reliable pci=nomsi md=0 nopat hugepagesz=1G "
                    "transparent_hugepage_shmem=advise kvm.nx_huge_pages_recovery_ratio=0");
    mitigation_foreach(row)
        if (row->off)
            assert_accepted(row->off);
}

typedef struct {
    const char *parameters;
    const char *path;
    const char *content;
    const char *outcome; /* a part of the error or of the warnings; "" for neither */
} Case;

static void expect(const Case *expected)
{
    g_autoptr(GHashTable) files = host_files_load("made-up-skylake-2x20");
    if (expected->path)
        host_files_set(files, expected->path, expected->content);
    g_autoptr(Facts) facts = host_facts(files);
    g_auto(GStrv) words = g_strsplit(expected->parameters, " ", -1);
    GPtrArray *doubts = texts_new();
    g_autoptr(GError) error = NULL;
    read_back_verify((const char *const *)words, facts, files, "host", doubts, &error);
    g_auto(GStrv) sentences = texts_end(doubts);
    g_autofree char *said = error ? g_strdup(error->message) : g_strjoinv(" ", sentences);
    if (*expected->outcome ? !strstr(said, expected->outcome) : *said != '\0')
        g_error("%s with '%s' gave '%s'", expected->parameters, expected->content, said);
}

static void test_an_effect_is_read_back(void)
{
    /* The parameter, its file, and what that reads if it is taken and if it is ignored */
    const char *cases[][4] = {
        { "transparent_hugepage=never", HUGE, "always madvise [never]", "[always] madvise never" },
        { "numa_balancing=disable", "/proc/sys/kernel/numa_balancing", "0", "1" },
        { "clocksource=tsc", CLOCK, "tsc-early", "kvm-clock" },
        { "isolcpus=2,3,4", CPU_DIRECTORY "/isolated", "2-4", "" },
        { "isolcpus=nohz,domain,2-4", CPU_DIRECTORY "/isolated", "2-4", "2" },
        { "nohz_full=0-3", CPU_DIRECTORY "/nohz_full", "1-3", "   (null)" },
        { "hugepagesz=2M hugepages=512", POOL, "512", "100" },
        { "default_hugepagesz=1G", "/proc/meminfo", "MemTotal: 9 kB\nHugepagesize:    1048576 kB",
          "MemTotal: 9 kB\nHugepagesize:       2048 kB" },
        { "nopcid", "/proc/cpuinfo", "flags\t: fpu invpcid", "flags\t: fpu pcid" },
        { "nosmt=force", SMT_CONTROL_PATH, "forceoff", "off" },
        { "kvm-intel.pml=0", PML, "N", "Y" },
        { "kvm_intel.pml", PML, "Y", "N" },
        { "kvm_intel.pml=0 kvm-intel.pml=on", PML, "Y", "N" },
        { "kvm.halt_poll_ns=0x10", POLL, "16", "200000" },
        { "kvm.nx_huge_pages=force", NX_HUGE_PAGES_PATH, "Y", "N" },
        { "sysctl.vm.swappiness=7", "/proc/sys/vm/swappiness", "7", "60" },
        { "spectre_v2=ibrs", LINE("spectre_v2"), "Mitigation: IBRS; RSB filling",
          "Mitigation: Retpolines; IBRS_FW" },
        { "spectre_v2=retpoline", LINE("spectre_v2"), "Mitigation: Full generic retpoline, IBRS_FW",
          "Mitigation: Enhanced / Automatic IBRS; BHI: Retpoline" },
        { "spectre_v2=eibrs", LINE("spectre_v2"), "Mitigation: Enhanced / Automatic IBRS",
          "Mitigation: IBRS; PBRSB-eIBRS: Not affected" },
        { "spec_store_bypass_disable=on", LINE("spec_store_bypass"),
          "Mitigation: Speculative Store Bypass disabled",
          "Mitigation: Speculative Store Bypass disabled via prctl" },
        { "l1tf=full", LINE("l1tf"), "Mitigation: PTE Inversion; VMX: cache flushes, SMT disabled",
          "Mitigation: PTE Inversion; VMX: conditional cache flushes, SMT disabled" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect(&(Case){ cases[i][0], cases[i][1], cases[i][2], "" });
        expect(&(Case){ cases[i][0], cases[i][1], cases[i][3], "the host's kernel ignored" });
    }
    expect(&(Case){ "nr_cpus=80", .outcome = "" });
    expect(&(Case){ "maxcpus=4", .outcome = "online reads '0-79'" });
    expect(&(Case){ "hugepagesz=4M", POOL, "0", "ignored hugepagesz=4M" });
}

static void test_the_rest_is_not_verified(void)
{
    const Case cases[] = {
        { "idle=poll", .outcome = "The host's idle=poll is not verified" },
        { "spectre_v2=novel", .outcome = "is not verified" },
        { "l1tf=full kvm-intel.vmentry_l1d_flush=never", .outcome = "l1tf=full is not verified" },
        { "nopti pti=off", .outcome = "" },
        { "mitigations=auto,no_guest_guest", "/proc/sys/kernel/osrelease", "6.1.0",
          "not verified" },
        { "mitigations=auto,no_guest_guest", "/proc/sys/kernel/osrelease", "6.18.0", "" },
        { "retbleed=on", .outcome = "is not verified" },
        { "isolcpus=nohz,2-4", .outcome = "is not verified" },
        { "kvm.halt_pol_ns=0", .outcome = "is not verified" },
        { "kvm.halt_poll_ns=-1", POLL, "1000", "is not verified" },
        { "kvm_intel.pml=maybe", PML, "Y", "is not verified" },
        { "retbleed=ibpb", LINE("retbleed"), "Not affected", "is not verified" },
        { "mitigations=auto,nosmt", SMT_CONTROL_PATH, "on", "is not verified" },
        { "mitigations=auto,nosmt", SMT_CONTROL_PATH, "off", "" },
        { "mitigations=off pti=on mds=full nospectre_v2 tsx=auto nosmt", .outcome = "" },
        { "nopit", READ_BACK_LOG, "Unknown kernel command line parameters \"a=1 nopit\", will be",
          "logged nopit as unknown" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect(&cases[i]);
}

static void test_built_in_studies_are_verified_whole(void)
{
    const char *names[] = { "quick", "l1tf", "mds", "taa", "meltdown", "mitigations" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autoptr(Study) study = study_load(names[i], NULL, NULL);
        g_auto(GStrv) unverifiable = read_back_name_unverifiable(study);
        g_auto(GStrv) uncertain = read_back_name_uncertain(study);
        g_assert_cmpstr(*unverifiable, ==, NULL);
        g_assert_cmpstr(*uncertain, ==, NULL);
    }
}

static void test_a_stored_study_with_a_slip_loads_and_loses_that_configuration(void)
{
    const char *source = "<study><configuration name='a' parameters='mitigations=of'/>"
                         "<workload name='syscall'/></study>";
    g_autoptr(Study) study = study_load_text("/study.xml", source, &(StudyOverrides){ 0 }, NULL);
    g_assert_nonnull(study);
    expect(&(Case){ "mitigations=of", .outcome = "the host's kernel ignored mitigations=of" });
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/parameters/slips-are-refused", test_slips_are_refused);
    g_test_add_func("/parameters/what-a-kernel-may-take-is-accepted",
                    test_what_a_kernel_may_take_is_accepted);
    g_test_add_func("/parameters/an-effect-is-read-back", test_an_effect_is_read_back);
    g_test_add_func("/parameters/the-rest-is-not-verified", test_the_rest_is_not_verified);
    g_test_add_func("/parameters/built-in-studies-are-verified-whole",
                    test_built_in_studies_are_verified_whole);
    g_test_add_func("/parameters/a-stored-study-with-a-slip-loads-and-loses-that-configuration",
                    test_a_stored_study_with_a_slip_loads_and_loses_that_configuration);
    return g_test_run();
}
