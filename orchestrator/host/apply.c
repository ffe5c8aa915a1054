/*
 * Applies a setting in passes of reading and writing what differs. Switching SMT moves CPUs in ways
 * that only the next reading shows, and a switch that fails is not rolled back by the kernel.
 */
#include "base/error.h"
#include "base/interrupt.h"
#include "host/knobs.h"

/* Enough for a switch that fails once, its repetition, and putting single CPUs right. */
#define MAX_PASSES 4

static bool write_knob(Guardian *guardian, const char *path, const char *value, GError **error)
{
    return guardian_write(guardian, path, value, error) ||
           fail_prefix(error, "cannot write '%s' to %s", value, path);
}

/* A failed `on` reads as `on`, and writing it again would do nothing. */
static bool turn_smt_on(Guardian *guardian, GError **error)
{
    if (write_knob(guardian, SMT_CONTROL_PATH, "on", error))
        return true;
    guardian_write(guardian, SMT_CONTROL_PATH, "off", NULL);
    return false;
}

/* A failed `off` can leave the file reading "1", from where another `off` would do nothing. */
static bool switch_smt(Guardian *guardian, SmtMode smt, const Facts *now, GError **error)
{
    if ((smt == SMT_ON || g_ascii_isdigit(*now->smt_control)) && !turn_smt_on(guardian, error))
        return false;
    return smt == SMT_ON || write_knob(guardian, SMT_CONTROL_PATH, "off", error);
}

static bool switch_cpus(Guardian *guardian, const CpuSet *cpus, const char *state, GError **error)
{
    cpuset_foreach(cpu, cpus) {
        g_autofree char *path = g_strdup_printf(CPU_DIRECTORY "/cpu%d/online", cpu);
        if (!write_knob(guardian, path, state, error))
            return false;
    }
    return true;
}

static bool set_threads(Guardian *guardian, const Setting *setting, const Facts *found,
                        const Facts *now, GError **error)
{
    if (knob_smt_is_switchable(found) &&
        !g_str_equal(now->smt_control, smt_mode_names[setting->values[KNOB_SMT]]))
        return switch_smt(guardian, setting->values[KNOB_SMT], now, error);

    CpuSet surplus;
    CpuSet missing;
    knob_find_wrong_cpus(setting, found, now, &surplus, &missing);
    return switch_cpus(guardian, &surplus, "0", error) &&
           switch_cpus(guardian, &missing, "1", error);
}

/* A stronger flush mode comes first and a weaker one last, so a failure leaves the better one. */
static bool write_differences(Guardian *guardian, const Setting *setting, const Facts *found,
                              const Facts *now, GError **error)
{
    const char *flush = flush_mode_names[setting->values[KNOB_FLUSH]];
    bool weakens = knob_flush_is_weaker(setting->values[KNOB_FLUSH], knob_flush_mode(now));
    bool strengthens = setting->values[KNOB_FLUSH] > knob_flush_mode(now);
    return (!strengthens || write_knob(guardian, FLUSH_MODE_PATH, flush, error)) &&
           set_threads(guardian, setting, found, now, error) &&
           (!weakens || write_knob(guardian, FLUSH_MODE_PATH, flush, error));
}

Facts *setting_apply(Link *host, Guardian *guardian, const Setting *setting, const Facts *found,
                     GError **error)
{
    Setting effective = setting_effective(setting, found);
    g_autoptr(GError) write_error = NULL;
    for (int pass = 0;; pass++) {
        g_autoptr(Facts) now = facts_read(host, error);
        if (!now)
            return NULL;
        g_autoptr(GError) mismatch = NULL;
        if (setting_verify(setting, found, now, &mismatch))
            return g_steal_pointer(&now);
        if (!guardian || pass == MAX_PASSES) {
            g_propagate_error(error, g_error_copy(write_error ? write_error : mismatch));
            return NULL;
        }

        g_clear_error(&write_error);
        if (!write_differences(guardian, &effective, found, now, &write_error) &&
            !(interrupt_check(error) && guardian_check(guardian, error)))
            return NULL;
    }
}

bool setting_survey_smt(Link *host, Guardian *guardian, const Study *study, Facts *found,
                        GError **error)
{
    if (!study_needs_smt_survey(study, found) || found->with_smt.cores)
        return true;

    g_autoptr(Facts) on =
        setting_apply(host, guardian, &(Setting){ .values[KNOB_SMT] = SMT_ON }, found, error);
    if (!on)
        return fail_prefix(error, "cannot turn SMT on to find the cores' other threads");
    g_autoptr(Facts) off = setting_apply(host, guardian, &(Setting){ 0 }, found, error);
    if (!off)
        return fail_prefix(error, "cannot turn SMT off again");
    found->with_smt = on->topology;
    on->topology = (Topology){ 0 };
    return true;
}
