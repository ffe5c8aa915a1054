#include "mitigation/parameters.h"

#include <string.h>

#define GLOBAL_SWITCH "mitigations"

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

static bool turn_off_partner(const char *const *parameters, const Mitigation *mitigation)
{
    mitigation_foreach(partner) {
        const char *word = parameters_find(parameters, partner);
        if (word && parameter_turns_off(word) && mitigations_are_coupled(partner, mitigation))
            return true;
    }
    return false;
}

GStrv parameters_complete(const char *const *parameters)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    for (const char *const *word = parameters; *word; word++)
        g_strv_builder_add(all, *word);
    mitigation_foreach(row) {
        g_autofree char *off = mitigation_off_parameter(row);
        if (!parameters_find(parameters, row) && turn_off_partner(parameters, row))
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
        return mitigations_are_coupled(one, other) ||
               mitigation_list_has(one->takes_along, other->name) ||
               mitigation_list_has(other->takes_along, one->name);
    if (one || other)
        return !(one ? one : other)->is_apart &&
               g_str_equal(one ? second_name : first_name, GLOBAL_SWITCH);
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
