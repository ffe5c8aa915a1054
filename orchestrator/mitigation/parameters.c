/*
 * What a list of boot parameters asks of each mitigation. A mitigation's own switch goes before
 * mitigations=, and of its switches the last one counts, as in the kernel.
 */
#include "mitigation/parameters.h"

#include "base/base.h"
#include "base/pattern.h"

#define GLOBAL_SWITCH "mitigations"
#define NOT_ENHANCED "^\\w+: (?!Enhanced|eIBRS)[^;,]*"

/* How the line of a mitigation that is on names the variant that a parameter asks for. */
static const struct {
    const char *parameters;
    const char *pattern;
} variants[] = {
    { "spectre_v2=retpoline spectre_v2=retpoline,generic", NOT_ENHANCED "[Rr]etpoline" },
    { "spectre_v2=retpoline,lfence spectre_v2=retpoline,amd", NOT_ENHANCED "(LFENCE|AMD)" },
    { "spectre_v2=ibrs", "^Mitigation: IBRS" },
    { "spectre_v2=eibrs", "Enhanced (/ Automatic )?IBRS(?! \\+)|eIBRS with" },
    { "spectre_v2=eibrs,lfence", "IBRS ?\\+ ?LFENCE" },
    { "spectre_v2=eibrs,retpoline", "IBRS \\+ Retpolines" },
    { "spec_store_bypass_disable=on", "disabled$" },
    { "spec_store_bypass_disable=prctl", "prctl$" },
    { "spec_store_bypass_disable=seccomp", "seccomp$" },
    { "l1tf=flush l1tf=flush,nowarn kvm_intel.vmentry_l1d_flush=cond", "VMX: conditional" },
    { "l1tf=flush,nosmt", "VMX: conditional cache flushes, SMT disabled" },
    { "kvm_intel.vmentry_l1d_flush=always", "VMX: cache flushes" },
    { "l1tf=full l1tf=full,force", "VMX: cache flushes, SMT disabled" },
    { "retbleed=unret", "untrained return thunk" },
    { "retbleed=ibpb", "IBPB" },
    { "retbleed=stuff", "Stuffing" },
    { "spec_rstack_overflow=safe-ret", ": [Ss]afe RET" },
    { "spec_rstack_overflow=ibpb", "IBPB(?! on VMEXIT)" },
    { "spec_rstack_overflow=ibpb-vmexit", "IBPB on VMEXIT|Reduced Speculation" },
    { "indirect_target_selection=stuff", "Stuffing" },
    { "tsa=user", "user/kernel boundary" },
    { "tsa=vm", ": VM" },
};

char *parameter_name(const char *parameter)
{
    return g_strdelimit(g_strndup(parameter, strcspn(parameter, "=")), "-", '_');
}

const char *parameter_value(const char *parameter)
{
    const char *sign = strchr(parameter, '=');
    return sign ? sign + 1 : "";
}

char *parameter_normalize(const char *parameter)
{
    g_autofree char *name = parameter_name(parameter);
    return g_strconcat(name, parameter + strlen(name), NULL);
}

const Mitigation *parameter_mitigation(const char *parameter)
{
    g_autofree char *name = parameter_name(parameter);
    mitigation_foreach(row)
        if (mitigation_list_has(row->switches, name))
            return row;
    return NULL;
}

bool parameter_turns_off(const char *parameter)
{
    const Mitigation *mitigation = parameter_mitigation(parameter);
    g_autofree char *plain = parameter_normalize(parameter);
    return mitigation && mitigation_list_has(mitigation->off, plain);
}

const char *parameter_variant_pattern(const char *parameter)
{
    for_each_row(variant, variants)
        if (mitigation_list_has(variant->parameters, parameter))
            return variant->pattern;
    return NULL;
}

char *mitigation_off_parameter(const Mitigation *mitigation)
{
    return mitigation->off ? g_strndup(mitigation->off, strcspn(mitigation->off, " ")) : NULL;
}

const char *parameters_find(const char *const *parameters, const Mitigation *mitigation)
{
    const char *last = NULL;
    for (; *parameters; parameters++)
        if (parameter_mitigation(*parameters) == mitigation)
            last = *parameters;
    return last;
}

static const struct {
    Vector vector;
    const char *option;
    const char *attack;
} vector_table[] = {
    { VECTOR_USER_KERNEL, "no_user_kernel", "by processes on the kernel" },
    { VECTOR_USER_USER, "no_user_user", "by processes on each other" },
    { VECTOR_GUEST_HOST, "no_guest_host", "by guests on the host" },
    { VECTOR_GUEST_GUEST, "no_guest_guest", "by guests on each other" },
    { VECTOR_CROSS_THREAD, "no_cross_thread", "between the threads of a core" },
};

/* As the kernel reads it: the global option may be empty, and an unknown option ends the list. */
Vectors vectors_dropped_by(const char *word)
{
    if (g_str_has_prefix(word, "mitigations=off,"))
        return VECTOR_USER_KERNEL | VECTOR_USER_USER | VECTOR_GUEST_HOST | VECTOR_GUEST_GUEST |
               VECTOR_CROSS_THREAD;
    g_autofree char *list = pattern_fetch("^mitigations=(?:auto,nosmt|auto)?,(.+)", word, 1);
    g_auto(GStrv) options = g_strsplit(text_or(list, ""), ",", -1);
    Vectors dropped = 0;
    for_each_text(option, options) {
        Vectors named = 0;
        for_each_row(row, vector_table)
            if (g_str_equal(row->option, option))
                named = row->vector;
        if (!named)
            break;
        dropped |= named;
    }
    return dropped;
}

Vectors vectors_dropped(const char *const *words)
{
    Vectors dropped = 0;
    for (; *words; words++)
        dropped |= vectors_dropped_by(*words);
    return dropped;
}

char *vectors_describe(Vectors vectors)
{
    GString *text = g_string_new("attacks");
    const char *separator = " ";
    for_each_row(row, vector_table) {
        if (!(vectors & row->vector))
            continue;
        g_string_append_printf(text, "%s%s", separator, row->attack);
        vectors &= ~(Vectors)row->vector;
        bool one_is_left = (vectors & (vectors - 1)) == 0;
        separator = one_is_left ? " and " : ", ";
    }
    return g_string_free(text, false);
}

const char *vector_name(Vector vector)
{
    for_each_row(row, vector_table)
        if (row->vector == vector)
            return row->option + strlen("no_");
    return NULL;
}

bool kernel_is_at_least(const char *release, const char *oldest)
{
    return g_ascii_isdigit(*release) && strverscmp(release, oldest) >= 0;
}

bool kernel_has_vectors(const char *release)
{
    return kernel_is_at_least(release, "6.17");
}

static bool are_all_dropped(Vectors vectors, Vectors dropped)
{
    return vectors && (vectors & dropped) == vectors;
}

const char *parameters_find_global_off(const char *const *parameters, const Mitigation *mitigation)
{
    Vectors dropped = 0;
    for (; *parameters && !mitigation->is_apart; parameters++) {
        dropped |= vectors_dropped_by(*parameters);
        if (g_str_equal(*parameters, ALL_OFF_PARAMETER) ||
            g_str_has_prefix(*parameters, ALL_OFF_PARAMETER ",") ||
            are_all_dropped(mitigation->vectors, dropped))
            return *parameters;
    }
    return NULL;
}

bool parameters_turn_off(const char *const *parameters, const Mitigation *mitigation)
{
    const char *own = parameters_find(parameters, mitigation);
    if (own)
        return parameter_turns_off(own);
    for (const char *const *word = parameters; *word; word++)
        if (parameter_turns_off(*word) &&
            mitigation_list_has(parameter_mitigation(*word)->takes_along, mitigation->name))
            return true;
    return parameters_find_global_off(parameters, mitigation) != NULL;
}

bool parameters_may_turn_off(const char *const *parameters, const Mitigation *mitigation)
{
    return parameters_turn_off(parameters, mitigation) ||
           (!parameters_find(parameters, mitigation) &&
            are_all_dropped(mitigation->early_vectors, vectors_dropped(parameters)));
}

GStrv parameters_complete(const char *const *parameters)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (const char *const *word = parameters; *word; word++)
        g_strv_builder_add(all, *word);
    mitigation_foreach(row) {
        bool is_partner_off = false;
        mitigation_foreach(partner) {
            const char *word =
                mitigation_is_coupled(partner, row) ? parameters_find(parameters, partner) : NULL;
            is_partner_off |= word && parameter_turns_off(word);
        }
        g_autofree char *off = mitigation_off_parameter(row);
        if (is_partner_off && !parameters_find(parameters, row))
            g_strv_builder_add(all, off);
    }
    return g_strv_builder_end(all);
}

static bool conflict(const char *first, const char *second)
{
    g_autofree char *first_name = parameter_name(first);
    g_autofree char *second_name = parameter_name(second);
    const Mitigation *one = parameter_mitigation(first);
    const Mitigation *other = parameter_mitigation(second);
    if (one && other)
        return mitigation_is_coupled(one, other) ||
               mitigation_list_has(one->takes_along, other->name) ||
               mitigation_list_has(other->takes_along, one->name);
    if (one)
        return !one->is_apart && g_str_equal(second_name, GLOBAL_SWITCH);
    if (other)
        return !other->is_apart && g_str_equal(first_name, GLOBAL_SWITCH);
    return g_str_equal(first_name, second_name);
}

bool parameters_conflict(const char *const *parameters, const char *word)
{
    for (; *parameters; parameters++)
        if (conflict(*parameters, word))
            return true;
    return false;
}

bool parameters_turn_smt_off(const char *const *parameters)
{
    for (; *parameters; parameters++)
        if (strstr(*parameters, "nosmt") || g_str_has_prefix(*parameters, "l1tf=full"))
            return true;
    return false;
}
