/*
 * A setting counts only once the kernel reports it, so it is applied in passes: read the host, and
 * write what differs. Switching SMT moves CPUs in ways that only the next reading shows, and the
 * kernel does not roll back a switch that fails.
 *
 * Most knobs need no more than their row in the table. SMT also decides which CPUs are online, and
 * the flush mode also shows in the kernel's `l1tf` line and in KVM's counters.
 */
#include "host/setting.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "host/knob-fit.h"

/* Enough for a switch that fails once, its repetition, single CPUs, and then the CPUs' files. */
#define MAX_PASSES 4

#define VMX "Mitigation: PTE Inversion; VMX: "
/* The counters are not read at one instant, and an entry that KVM emulates flushes nothing. */
#define COUNTER_SLACK 256
#define COUNTER_TOLERANCE 0.25

static const struct {
    const char *flush_mode;
    const char *with_smt;
    const char *without_smt;
} l1tf_states[] = {
    { "never", VMX "vulnerable", VMX "vulnerable, SMT disabled" },
    { "cond", VMX "conditional cache flushes, SMT vulnerable",
      VMX "conditional cache flushes, SMT disabled" },
    { "always", VMX "cache flushes, SMT vulnerable", VMX "cache flushes, SMT disabled" },
    { "not required", VMX "flush not necessary, SMT vulnerable",
      VMX "flush not necessary, SMT disabled" },
};

Setting setting_resolve(const Setting *setting, const Facts *found)
{
    Setting resolved = *setting;
    knob_foreach(id)
        if (resolved.values[id] == KNOB_AS_FOUND && (id != KNOB_SMT || found->smt_is_switchable))
            resolved.values[id] = found->knobs.values[id];
    return resolved;
}

Setting setting_effective(const Setting *setting, const Facts *found)
{
    Setting effective = setting_resolve(setting, found);
    if (!found->smt_is_switchable)
        effective.values[KNOB_SMT] = found->smt_active ? SMT_ON : SMT_OFF;
    return effective;
}

KnobId setting_find_changed_knob(const Study *study, const Facts *found)
{
    Setting as_found = setting_effective(&(Setting){ 0 }, found);
    knob_foreach(id)
        for_each(const Configuration, configuration, study->configurations)
            if (setting_effective(&configuration->setting, found).values[id] != as_found.values[id])
                return id;
    return KNOB_UNKNOWN;
}

bool setting_changes_host(const Study *study, const Facts *found)
{
    return setting_find_changed_knob(study, found) != KNOB_UNKNOWN || study_reboots(study);
}

bool setting_moves_knob(const Study *study, KnobId id)
{
    KnobId leader = knob_leader(id);
    return study_sets_knob(study, leader == KNOB_UNKNOWN ? id : leader);
}

GStrv setting_list_watched(const Setting *setting)
{
    GPtrArray *patterns = texts_new();
    texts_add_once(patterns, EACH_CPU "/online");
    knob_foreach(id)
        if (!knob_table[id].is_retuned || setting->values[id] != KNOB_AS_FOUND)
            texts_add_once(patterns, knob_table[id].path);
    return texts_end(patterns);
}

static bool follows_change(const Setting *setting, const Facts *found, KnobId id)
{
    KnobId leader = knob_leader(id);
    return leader != KNOB_UNKNOWN && setting->values[leader] != KNOB_AS_FOUND &&
           setting->values[leader] != found->knobs.values[leader];
}

GPtrArray *setting_find_mismatches(const Setting *setting, const Facts *found, const Facts *now)
{
    GPtrArray *mismatches = g_ptr_array_new_with_free_func(g_free);
    knob_foreach(id) {
        if (follows_change(setting, found, id) || knob_fit_is_run_by_daemon(id, found))
            continue;
        KnobText asked = knob_format(id, setting->values[id]);
        g_auto(GStrv) paths = facts_knob_paths(now, id);
        for_each_text(path, paths) {
            g_autofree char *before = facts_knob_file(found, id, path);
            g_autofree char *actual = facts_knob_file(now, id, path);
            const char *expected = setting->values[id] == KNOB_AS_FOUND ? before : asked.text;
            /* KVM's module may be loaded only once the first guest starts. */
            if ((id >= KNOB_FIRST_PLAIN && !*expected) || g_str_equal(actual, expected))
                continue;
            const KnobMismatch file = { id, g_intern_string(path), g_intern_string(actual),
                                        g_intern_string(expected) };
            g_ptr_array_add(mismatches, g_memdup2(&file, sizeof file));
        }
    }
    return mismatches;
}

static CpuSet expect_cpus(SmtMode smt, const Facts *found, const Facts *now)
{
    if ((smt == SMT_ON) == found->smt_active)
        return found->topology.online;
    if (smt == SMT_OFF) {
        /* One thread of each core: whichever the kernel left online, else the lowest. */
        CpuSet threads = { 0 };
        for_each_struct(const Core, core, found->topology.cores) {
            CpuSet survivors = cpuset_intersection(&core->threads, &now->topology.online);
            int cpu = cpuset_next(&survivors, 0);
            cpuset_add(&threads, cpu >= 0 ? cpu : cpuset_next(&core->threads, 0));
        }
        return threads;
    }
    if (found->with_smt.cores)
        return found->with_smt.online;
    CpuSet siblings = topology_whole_cores(&now->topology, &found->topology.online);
    return cpuset_union(&siblings, &found->topology.online);
}

static bool expect_text(const char *what, const char *actual, const char *expected, GError **error)
{
    if (g_strcmp0(actual, expected) == 0)
        return true;
    return fail(error, "the host's %s reads '%s' and should read '%s'", what, text_or(actual, ""),
                text_or(expected, ""));
}

static bool verify_threads(SmtMode smt, const Facts *found, const Facts *now, GError **error)
{
    const char *control =
        found->smt_is_switchable ? knob_table[KNOB_SMT].choices[smt - SMT_ON] : found->smt_control;
    if (!expect_text("smt/control", now->smt_control, control, error) ||
        !expect_text("smt/active", now->smt_active ? "1" : "0", smt == SMT_ON ? "1" : "0", error))
        return false;

    CpuSet expected = expect_cpus(smt, found, now);
    CpuSet surplus = cpuset_difference(&now->topology.online, &expected);
    CpuSet missing = cpuset_difference(&expected, &now->topology.online);
    g_autofree char *surplus_list = cpuset_format(&surplus);
    g_autofree char *missing_list = cpuset_format(&missing);
    if (*missing_list)
        return fail(error, "the host's CPUs %s are offline and should be online", missing_list);
    if (*surplus_list)
        return fail(error, "the host's CPUs %s are online and should be offline", surplus_list);
    return true;
}

bool setting_verify(const Setting *setting, const Facts *found, const Facts *now, GError **error)
{
    SmtMode smt = setting_effective(setting, found).values[KNOB_SMT];
    KnobText asked = knob_format(KNOB_FLUSH, setting->values[KNOB_FLUSH]);
    const char *flush_mode =
        setting->values[KNOB_FLUSH] == KNOB_AS_FOUND ? found->flush_mode : asked.text;
    if (!expect_text("flush mode", now->flush_mode, flush_mode, error))
        return false;
    if (setting->values[KNOB_SMT] == SMT_OFF && smt != SMT_OFF)
        return fail(error, "the host's SMT cannot be turned off");
    if (!verify_threads(smt, found, now, error))
        return false;

    g_autoptr(GPtrArray) mismatches = setting_find_mismatches(setting, found, now);
    for_each(const KnobMismatch, file, mismatches)
        if (file->id >= KNOB_FIRST_PLAIN)
            return expect_text(knob_is_per_cpu(file->id) ? file->path : knob_table[file->id].name,
                               file->actual, file->expected, error);

    /*
     * A line without the VMX part stays as it is: "Not affected", the one without kvm_intel, and
     * the bare "Vulnerable" of a host with too much memory for PTE inversion.
     */
    const char *line = facts_vulnerability(found, "l1tf");
    bool has_vmx_part = line && g_str_has_prefix(line, VMX);
    for_each_row(state, l1tf_states)
        if (has_vmx_part && g_str_equal(state->flush_mode, flush_mode))
            line = smt == SMT_ON ? state->with_smt : state->without_smt;
    return expect_text("l1tf line", facts_vulnerability(now, "l1tf"), line, error);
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
                    flushes, exits, knob_format(KNOB_FLUSH, flush).text,
                    too_few ? "about" : "at most");
    return true;
}

static bool write_knob(Guardian *guardian, const char *path, const char *value, GError **error)
{
    return guardian_write(guardian, path, value, error) ||
           fail_prefix(error, "cannot write '%s' to %s", value, path);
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

static bool set_threads(Guardian *guardian, SmtMode smt, const Facts *found, const Facts *now,
                        GError **error)
{
    if (found->smt_is_switchable && now->knobs.values[KNOB_SMT] != smt) {
        /* A failed `off` can leave the file reading "1", from where `off` would do nothing. */
        bool needs_on = smt == SMT_ON || g_ascii_isdigit(*now->smt_control);
        if (needs_on && !write_knob(guardian, SMT_CONTROL_PATH, "on", error)) {
            /* A failed `on` reads as `on`, and writing it again would do nothing. */
            guardian_write(guardian, SMT_CONTROL_PATH, "off", NULL);
            return false;
        }
        return smt == SMT_ON || write_knob(guardian, SMT_CONTROL_PATH, "off", error);
    }

    CpuSet expected = expect_cpus(smt, found, now);
    CpuSet surplus = cpuset_difference(&now->topology.online, &expected);
    CpuSet missing = cpuset_difference(&expected, &now->topology.online);
    return switch_cpus(guardian, &surplus, "0", error) &&
           switch_cpus(guardian, &missing, "1", error);
}

/* A protection is weakened only after the CPUs have been switched, so a failure leaves the better.
 */
static bool write_files(Guardian *guardian, const GPtrArray *mismatches, bool is_after_cpus,
                        GError **error)
{
    for_each(const KnobMismatch, file, mismatches) {
        KnobValue value = knob_parse(file->id, file->expected);
        bool must_wait = knob_is_weaker(file->id, value, knob_parse(file->id, file->actual));
        if (file->id != KNOB_SMT && !knob_is_per_cpu(file->id) && value != KNOB_AS_FOUND &&
            must_wait == is_after_cpus && !write_knob(guardian, file->path, file->expected, error))
            return false;
    }
    return true;
}

/* Each knob has a request of its own, so one that follows another is read after that has changed.
 */
static bool write_cpu_files(Guardian *guardian, const GPtrArray *mismatches, GError **error)
{
    knob_foreach(id) {
        GPtrArray *list = texts_new();
        for_each(const KnobMismatch, file, mismatches) {
            if (file->id != id || !knob_is_per_cpu(id) ||
                knob_parse(id, file->expected) == KNOB_AS_FOUND)
                continue;
            texts_add(list, "%s", file->path);
            texts_add(list, "%s", file->expected);
        }
        g_auto(GStrv) writes = texts_end(list);
        if (*writes && !guardian_write_several(guardian, TEXTS(writes), error))
            return fail_prefix(error, "cannot set %s", knob_title(id));
    }
    return true;
}

/*
 * A CPU that is offline keeps its governor, which cannot be written until it returns. So the CPUs'
 * own files are as found whenever CPUs are switched, and get the setting in a later pass.
 */
static bool write_pass(Guardian *guardian, const Setting *setting, const Facts *found,
                       const Facts *now, GError **error)
{
    SmtMode smt = setting_effective(setting, found).values[KNOB_SMT];
    const Setting as_found = { 0 };
    const Setting *of_cpus = verify_threads(smt, found, now, NULL) ? setting : &as_found;
    g_autoptr(GPtrArray) files = setting_find_mismatches(setting, found, now);
    g_autoptr(GPtrArray) cpu_files = setting_find_mismatches(of_cpus, found, now);
    return write_files(guardian, files, false, error) &&
           write_cpu_files(guardian, cpu_files, error) &&
           set_threads(guardian, smt, found, now, error) &&
           write_files(guardian, files, true, error);
}

Facts *setting_apply(Link *host, Guardian *guardian, const Setting *setting, const Facts *found,
                     GError **error)
{
    g_autoptr(GError) write_error = NULL;
    for (int pass = 0;; pass++) {
        g_autoptr(Facts) now = facts_read(host, error);
        if (!now)
            return NULL;
        g_autoptr(GError) mismatch = NULL;
        if (setting_verify(setting, found, now, &mismatch))
            return g_steal_pointer(&now);
        if (!guardian || pass == MAX_PASSES)
            return null_after(fail_with(error, write_error ? &write_error : &mismatch));

        g_clear_error(&write_error);
        bool is_written = write_pass(guardian, setting, found, now, &write_error);
        if (!is_written && !(interrupt_check(error) && guardian_check(guardian, error)))
            return NULL;
    }
}

bool setting_needs_smt_survey(const Study *study, const Facts *found)
{
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->setting.values[KNOB_SMT] == SMT_ON)
            return found->smt_is_switchable && !found->smt_active;
    return false;
}

bool setting_survey_smt(Link *host, Guardian *guardian, const Study *study, Facts *found,
                        GError **error)
{
    if (!setting_needs_smt_survey(study, found) || found->with_smt.cores)
        return true;

    g_autoptr(Facts) on =
        setting_apply(host, guardian, &(Setting){ .values[KNOB_SMT] = SMT_ON }, found, error);
    if (!on)
        return fail_prefix(error, "cannot turn SMT on to find the cores' other threads");
    g_autoptr(Facts) off = setting_apply(host, guardian, &(Setting){ 0 }, found, error);
    if (!off)
        return fail_prefix(error, "cannot turn SMT off again");

    /*
     * What a CPU's knobs hold when it first comes online is what "as found" means for that CPU. A
     * daemon may be about to retune it, so only the knobs that the study needs back are noted.
     */
    table_foreach(path, text, on->files) {
        KnobId id = knob_by_path(path);
        if (id != KNOB_UNKNOWN && knob_is_per_cpu(id) && setting_moves_knob(study, id) &&
            !g_hash_table_contains(found->files, path))
            g_hash_table_insert(found->files, g_strdup(path), g_strdup(text));
    }
    found->with_smt = on->topology;
    on->topology = (Topology){ 0 };
    return true;
}
