/* The witnesses to a setting: the host's kernel and KVM's counters. */
#include "base/error.h"
#include "host/knobs.h"

#include <inttypes.h>

#define L1TF_PREFIX "Mitigation: PTE Inversion; VMX: "
/* The counters are not read at one instant, and an entry that KVM emulates flushes nothing. */
#define COUNTER_SLACK 256
#define COUNTER_TOLERANCE 0.25

static const struct {
    const char *flush_mode;
    const char *with_smt;
    const char *without_smt;
} l1tf_states[] = {
    { "never", "vulnerable", "vulnerable, SMT disabled" },
    { "cond", "conditional cache flushes, SMT vulnerable",
      "conditional cache flushes, SMT disabled" },
    { "always", "cache flushes, SMT vulnerable", "cache flushes, SMT disabled" },
    { "not required", "flush not necessary, SMT vulnerable", "flush not necessary, SMT disabled" },
};

static bool expect_text(const char *what, const char *actual, const char *expected, GError **error)
{
    if (g_strcmp0(actual, expected) == 0)
        return true;
    return fail(error, "the host's %s reads '%s' and should read '%s'", what, actual ? actual : "",
                expected ? expected : "");
}

/*
 * A line without the VMX part stays as it is: "Not affected", the one without kvm_intel, and the
 * bare "Vulnerable" of a host with too much memory for PTE inversion.
 */
static char *expect_l1tf_line(const char *flush_mode, bool smt_active, const Facts *found)
{
    const char *line = facts_vulnerability(found, "l1tf");
    if (line && g_str_has_prefix(line, L1TF_PREFIX))
        for (size_t i = 0; i < G_N_ELEMENTS(l1tf_states); i++)
            if (g_str_equal(l1tf_states[i].flush_mode, flush_mode))
                return g_strconcat(
                    L1TF_PREFIX, smt_active ? l1tf_states[i].with_smt : l1tf_states[i].without_smt,
                    NULL);
    return g_strdup(line);
}

static bool verify_smt(const Setting *setting, SmtMode smt, const Facts *found, const Facts *now,
                       GError **error)
{
    if (setting->values[KNOB_SMT] == SMT_OFF && smt != SMT_OFF)
        return fail(error, "the host's SMT cannot be turned off");
    const char *control = knob_smt_is_switchable(found) ? smt_mode_names[smt] : found->smt_control;
    return expect_text("smt/control", now->smt_control, control, error) &&
           expect_text("smt/active", now->smt_active ? "1" : "0", smt == SMT_ON ? "1" : "0", error);
}

static bool verify_cpus(const Setting *setting, const Facts *found, const Facts *now,
                        GError **error)
{
    CpuSet surplus;
    CpuSet missing;
    knob_find_wrong_cpus(setting, found, now, &surplus, &missing);
    g_autofree char *surplus_list = cpuset_format(&surplus);
    g_autofree char *missing_list = cpuset_format(&missing);
    if (*missing_list)
        return fail(error, "the host's CPUs %s are offline and should be online", missing_list);
    if (*surplus_list)
        return fail(error, "the host's CPUs %s are online and should be offline", surplus_list);
    return true;
}

/* KVM's module may be loaded only once the first guest starts. */
static bool verify_splitting(const Facts *found, const Facts *now, GError **error)
{
    g_autofree char *then = facts_line(found, NX_HUGE_PAGES_PATH);
    g_autofree char *actual = facts_line(now, NX_HUGE_PAGES_PATH);
    return !*then || expect_text("nx_huge_pages", actual, then, error);
}

bool setting_verify(const Setting *setting, const Facts *found, const Facts *now, GError **error)
{
    Setting effective = setting_effective(setting, found);
    const char *flush_mode = effective.values[KNOB_FLUSH] == FLUSH_AS_FOUND
                                 ? found->flush_mode
                                 : flush_mode_names[effective.values[KNOB_FLUSH]];
    g_autofree char *line =
        expect_l1tf_line(flush_mode, effective.values[KNOB_SMT] == SMT_ON, found);
    return expect_text("flush mode", now->flush_mode, flush_mode, error) &&
           verify_smt(setting, effective.values[KNOB_SMT], found, now, error) &&
           verify_cpus(setting, found, now, error) && verify_splitting(found, now, error) &&
           expect_text("l1tf line", facts_vulnerability(now, "l1tf"), line, error);
}

/*
 * `always` has no upper bound: before Linux 6.4 and its backports, timer and IPI exits on the fast
 * path were left out of `exits`, yet flushed. That path does nothing that makes `cond` flush.
 */
bool setting_verify_counters(FlushMode flush, int64_t exits, int64_t flushes, GError **error)
{
    if (flush == FLUSH_NEVER && flushes > 0)
        return fail(error, "KVM counted %" PRId64 " L1D flushes under the flush mode 'never'",
                    flushes);
    if (exits < 0 || flushes < 0)
        return true;

    double margin = (double)exits * COUNTER_TOLERANCE + COUNTER_SLACK;
    bool too_few = flush == FLUSH_ALWAYS && (double)(exits - flushes) > margin;
    bool too_many = flush == FLUSH_COND && (double)(flushes - exits) > margin;
    if (too_few || too_many)
        return fail(error,
                    "KVM counted %" PRId64 " L1D flushes in %" PRId64 " exits, where the flush "
                    "mode '%s' makes %s one per exit",
                    flushes, exits, flush_mode_names[flush], too_few ? "about" : "at most");
    return true;
}
