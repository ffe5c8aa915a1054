/*
 * A mitigation's state is what the kernel's own text says, never what the command line asks for. A
 * text that the table lacks is STATE_UNKNOWN, and is never taken for on or for off.
 */
#include "host/mitigations.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/boot-line.h"
#include "mitigation/parameters.h"

static char *read_proof(const Facts *facts, const Mitigation *mitigation)
{
    const char *line =
        mitigation->vulnerability ? facts_vulnerability(facts, mitigation->vulnerability) : NULL;
    if (mitigation->vulnerability && (!line || g_str_equal(line, "Not affected")))
        return NULL;
    if (!mitigation->knob)
        return g_strdup(line);
    return g_hash_table_contains(facts->files, mitigation->knob)
               ? facts_line(facts, mitigation->knob)
               : NULL;
}

MitigationState mitigations_state(const Facts *facts, const Mitigation *mitigation)
{
    g_autofree char *proof = read_proof(facts, mitigation);
    MitigationState state = proof ? mitigation_classify(mitigation, proof) : STATE_NOT_AFFECTED;
    if (state == STATE_ATTEMPTED && mitigation->attempts_only_in_guests &&
        !facts_has_cpu_flag(facts, "hypervisor"))
        return STATE_UNAVAILABLE;
    return state;
}

bool mitigations_lack_switch(const Facts *facts, const Mitigation *mitigation)
{
    g_autofree char *proof = read_proof(facts, mitigation);
    return proof && mitigation_lacks_switch(mitigation, proof);
}

Vendor mitigations_cpu_vendor(const Facts *facts)
{
    g_autofree char *name = pattern_capture("^vendor_id\\s*: (\\w+)",
                                            g_hash_table_lookup(facts->files, "/proc/cpuinfo"));
    if (g_strcmp0(name, "GenuineIntel") == 0)
        return VENDOR_INTEL;
    if (g_strcmp0(name, "AuthenticAMD") == 0 || g_strcmp0(name, "HygonGenuine") == 0)
        return VENDOR_AMD;
    return VENDOR_ANY;
}

bool mitigations_host_uses(const Facts *found, const Mitigation *mitigation)
{
    MitigationState state = mitigations_state(found, mitigation);
    if (mitigation_state_costs(state))
        return !mitigations_lack_switch(found, mitigation);
    g_auto(GStrv) words = boot_line_kernel_words(found->command_line);
    if (state == STATE_OFF && parameters_may_turn_off(TEXTS(words), mitigation))
        return true;

    /* A variant that the host has chosen, such as retpolines, can leave another mitigation idle. */
    mitigation_foreach(row)
        if (parameters_find(TEXTS(words), row) &&
            (row == mitigation || mitigation_list_has(row->takes_along, mitigation->name)))
            return state == STATE_OFF || state == STATE_MOOT;
    return false;
}

static bool verify_named(const char *parameter, const Mitigation *mitigation, const Facts *facts,
                         const char *side, GError **error)
{
    /* /proc/cpuinfo shows such a flag even on a CPU whose file says "Not affected". */
    bool is_wanted = !parameter_turns_off(parameter);
    bool is_shown = mitigation->cpu_flag && (!is_wanted || g_str_has_suffix(parameter, "=on"));
    if (is_shown && !facts_has_cpu_flag(facts, "fpu"))
        return fail(error, "the %s shows no CPU flags, so %s cannot be verified", side, parameter);
    if (is_shown && facts_has_cpu_flag(facts, mitigation->cpu_flag) != is_wanted)
        return fail(error, "the %s's kernel ignored %s: its CPU flags %s '%s'", side, parameter,
                    is_wanted ? "lack" : "include", mitigation->cpu_flag);

    MitigationState state = mitigations_state(facts, mitigation);
    g_autofree char *proof = read_proof(facts, mitigation);
    const char *file = text_or(mitigation->knob, mitigation->vulnerability);
    if (g_str_has_suffix(parameter, "=auto"))
        return true;
    if (state == STATE_UNKNOWN)
        return fail(error, "%s cannot be verified: the %s's %s reads '%.300s', unknown to vmtax",
                    parameter, side, file, proof);
    bool holds =
        is_wanted ? state != STATE_OFF : !mitigation_state_costs(state) && state != STATE_LOCKED;
    return holds || fail(error, "the %s's kernel ignored %s: its %s reads '%.300s'", side,
                         parameter, file, proof);
}

/* What a kernel takes along with a switch differs between versions; mitigations= is exact. */
static bool verify_unnamed(const char *const *parameters, const Mitigation *mitigation,
                           const Facts *facts, const char *side, GError **error)
{
    const char *global = parameters_find_global_off(parameters, mitigation);
    if (!global || !mitigation_state_costs(mitigations_state(facts, mitigation)) ||
        mitigations_lack_switch(facts, mitigation))
        return true;
    bool is_by_vectors = vectors_dropped_by(global) != 0;
    if (is_by_vectors && mitigation->vectorless_release &&
        g_str_has_prefix(facts->kernel, mitigation->vectorless_release))
        return true;
    mitigation_foreach(other) {
        const char *word = parameters_find(parameters, other);
        if (word && !parameter_turns_off(word) &&
            (mitigation_is_coupled(other, mitigation) ||
             mitigation_list_has(other->takes_along, mitigation->name)))
            return true;
    }
    g_autofree char *proof = read_proof(facts, mitigation);
    bool is_too_old = is_by_vectors && !kernel_has_vectors(facts->kernel);
    return fail(error, "the %s's kernel kept %s in spite of %s: '%.300s'%s", side,
                mitigation->title, global, proof,
                is_too_old ? "; attack vectors need Linux 6.17, so use each mitigation's own switch"
                           : "");
}

bool mitigations_verify_parameters(const char *const *parameters, const Facts *facts,
                                   const char *side, GError **error)
{
    for (const char *const *parameter = parameters; *parameter; parameter++)
        if (!facts_has_parameter(facts, *parameter))
            return fail(error, "%s did not reach the %s's kernel, whose command line is '%.500s'",
                        *parameter, side, facts->command_line);
    mitigation_foreach(row) {
        const char *parameter = parameters_find(parameters, row);
        if (!(parameter ? verify_named(parameter, row, facts, side, error)
                        : verify_unnamed(parameters, row, facts, side, error)))
            return false;
    }
    return true;
}

bool mitigations_verify_features(const char *const *features, const Facts *guest, GError **error)
{
    static const char *const renamed[][2] = {
        { "spec-ctrl", "ibrs" },     { "amd-stibp", "stibp" },
        { "amd-ssbd", "ssbd" },      { "pclmuldq", "pclmulqdq" },
        { "invtsc", "nonstop_tsc" }, { "tsc-deadline", "tsc_deadline_timer" },
    };
    /* These, and those that end in "-no", are bits of a register that /proc/cpuinfo lacks. */
    static const char unseen[] = "rsba ibrs-all tsx-ctrl skip-l1dfl-vmentry fb-clear rfds-clear";
    for_each_text(feature, features) {
        const char *name = feature + 1;
        if (g_str_has_suffix(name, "-no") || mitigation_list_has(unseen, name))
            continue;
        for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
            if (g_str_equal(name, renamed[i][0]))
                name = renamed[i][1];
        g_autofree char *flag = g_strdelimit(g_strdup(name), "-.", '_');
        bool is_wanted = *feature == '+';
        if (facts_has_cpu_flag(guest, flag) != is_wanted)
            return fail(error, "the guest's CPU flags %s '%s' in spite of %s%s",
                        is_wanted ? "lack" : "include", flag, feature,
                        is_wanted ? ": this host's CPU or QEMU cannot give it" : "");
    }
    return true;
}

GStrv mitigations_name_unknown_texts(const Facts *facts)
{
    g_auto(GStrv) names = facts_vulnerability_names(facts);
    GPtrArray *sentences = texts_new();
    for (char **name = names; *name; name++) {
        const char *line = facts_vulnerability(facts, *name);
        g_auto(GStrv) unknown = mitigation_find_unknown_texts(*name, line);
        if (!*unknown)
            continue;
        g_autofree char *parts = g_strjoinv("' and '", unknown);
        g_autofree char *quoted = g_strdup_printf("'%.200s'", parts);
        const char *what = g_str_equal(parts, line) ? "this state" : quoted;
        if (!mitigation_of_file(*name))
            what = "this vulnerability";
        texts_add(sentences,
                  "vmtax does not know %s, so it can neither verify nor price "
                  "it alone: %s reads '%.300s'.",
                  what, *name, line);
    }
    return texts_end(sentences);
}
