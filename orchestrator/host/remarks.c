/* What the user should know about a study on this host before agreeing to it. */
#include "host/boot-line.h"
#include "host/knobs.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"

#include <string.h>

G_GNUC_PRINTF(2, 3) static void add_sentence(GStrvBuilder *sentences, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(sentences, sentence);
}

/* "'a'", "'a' and 'b'", "'a', 'b' and 'c'" */
static char *list_names(const GPtrArray *configurations)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < configurations->len; i++) {
        const Configuration *configuration = configurations->pdata[i];
        if (i > 0)
            g_string_append(list, i + 1 < configurations->len ? ", " : " and ");
        g_string_append_printf(list, "'%s'", configuration->name);
    }
    return g_string_free(list, false);
}

static bool are_the_same(const Configuration *first, const Configuration *second,
                         const Facts *found)
{
    Setting one = setting_effective(&first->setting, found);
    Setting other = setting_effective(&second->setting, found);
    return setting_equal(&one, &other) && first->place == second->place &&
           configurations_boot_host_alike(first, second) &&
           configurations_boot_guest_alike(first, second);
}

GStrv study_name_duplicates(const Study *study, const Facts *found)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    if (study->is_null)
        add_sentence(sentences,
                     "Both configurations are '%s', so every difference is this host's noise.",
                     study->baseline->name);
    for (guint i = 0; !study->is_null && i < study->configurations->len; i++) {
        const Configuration *first = study->configurations->pdata[i];
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        bool differ_in_smt = false;
        for (guint j = 0; j < study->configurations->len; j++) {
            Configuration *other = study->configurations->pdata[j];
            if (!are_the_same(first, other, found))
                continue;
            g_ptr_array_add(group, other);
            differ_in_smt |= other->setting.values[KNOB_SMT] != first->setting.values[KNOB_SMT];
        }
        if (group->len < 2 || group->pdata[0] != first)
            continue;
        bool lacks_smt = !found->smt_active && !knob_smt_is_switchable(found);
        g_autofree char *names = list_names(group);
        add_sentence(sentences, "%s are the same on this host%s.", names,
                     differ_in_smt && lacks_smt ? ", which has no SMT" : "");
    }
    return g_strv_builder_end(sentences);
}

static void add_loss(GStrvBuilder *sentences, const GPtrArray *configurations, const char *loss)
{
    g_autofree char *names = list_names(configurations);
    if (configurations->len > 0)
        add_sentence(sentences, "Under %s, %s.", names, loss);
}

static void add_tsx_loss(GStrvBuilder *sentences, const Study *study, const Facts *found)
{
    g_autoptr(GPtrArray) with_tsx = g_ptr_array_new();
    for (guint i = 0; i < study->configurations->len && !facts_has_cpu_flag(found, "rtm"); i++) {
        Configuration *configuration = study->configurations->pdata[i];
        if (g_strv_contains((const char *const *)configuration->host_parameters, "tsx=on"))
            g_ptr_array_add(with_tsx, configuration);
    }
    add_loss(sentences, with_tsx, "TSX is turned on, which the TAA attack needs");
}

/* A mitigation that stays for its other vectors may still be weaker, so the vectors are named. */
static void add_vector_losses(GStrvBuilder *sentences, const Study *study)
{
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        Vectors dropped = vectors_dropped((const char *const *)configuration->host_parameters);
        g_autofree char *attacks = vectors_describe(dropped);
        if (dropped)
            add_sentence(sentences, "Under '%s', the host does not guard against %s.",
                         configuration->name, attacks);
    }
}

/* What an admin's own parameter had made stricter goes too, where it conflicts with the study. */
static void add_boot_losses(GStrvBuilder *sentences, const Study *study, const Facts *found)
{
    mitigation_foreach(row) {
        MitigationState state = facts_mitigation_state(found, row);
        g_autoptr(GPtrArray) without = g_ptr_array_new();
        for (guint i = 0; i < study->configurations->len; i++) {
            Configuration *configuration = study->configurations->pdata[i];
            if ((mitigation_state_costs(state) || state == STATE_UNKNOWN) &&
                parameters_may_turn_off((const char *const *)configuration->host_parameters, row))
                g_ptr_array_add(without, configuration);
        }
        g_autofree char *loss = g_strconcat("the host goes without ", row->title, NULL);
        add_loss(sentences, without, loss);
    }
    add_vector_losses(sentences, study);
    add_tsx_loss(sentences, study, found);
    const NormalBoot normal = normal_boot_of(found);
    g_autoptr(GString) left_out = boot_line_name_conflicts(&normal, study);
    if (left_out->len > 0)
        add_sentence(sentences, "On every trial boot the host goes without its own %s.",
                     left_out->str);
}

GStrv study_name_lost_protections(const Study *study, const Facts *found)
{
    g_autoptr(GPtrArray) never = g_ptr_array_new();
    g_autoptr(GPtrArray) cond = g_ptr_array_new();
    g_autoptr(GPtrArray) smt = g_ptr_array_new();
    for (guint i = 0; i < study->configurations->len; i++) {
        Configuration *configuration = study->configurations->pdata[i];
        Setting effective = setting_effective(&configuration->setting, found);
        if (knob_flush_is_weaker(effective.values[KNOB_FLUSH], knob_flush_mode(found)))
            g_ptr_array_add(effective.values[KNOB_FLUSH] == FLUSH_NEVER ? never : cond,
                            configuration);
        if (effective.values[KNOB_SMT] == SMT_ON && !found->smt_active)
            g_ptr_array_add(smt, configuration);
    }

    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    add_loss(sentences, never,
             "KVM stops flushing the L1 data cache, so any guest could read the host's memory "
             "through L1TF");
    add_loss(sentences, cond,
             "KVM flushes the L1 data cache only after risky exits, not on every entry to a guest");
    add_loss(sentences, smt,
             "SMT is turned on, so a guest could spy on what runs on the same core's other thread");
    add_boot_losses(sentences, study, found);
    return g_strv_builder_end(sentences);
}

static bool is_affected(const Facts *found, const char *vulnerability)
{
    const char *line = facts_vulnerability(found, vulnerability);
    return line && !g_str_equal(line, "Not affected");
}

/* In an older kernel, a backport shows in that the mitigations which the word drops are off. */
static bool heeds_vectors(const Facts *found, const char *word)
{
    if (kernel_has_vectors(found->kernel))
        return true;
    g_auto(GStrv) words = boot_line_kernel_words(found->command_line);
    bool is_any_off = false;
    mitigation_foreach(row) {
        if (row->changes_at_run_time || parameters_find((const char *const *)words, row) ||
            !parameters_find_global_off((const char *[]){ word, NULL }, row))
            continue;
        MitigationState state = facts_mitigation_state(found, row);
        if (mitigation_state_costs(state))
            return false;
        is_any_off |= state == STATE_OFF;
    }
    return is_any_off;
}

GStrv host_name_weaknesses(const Facts *found)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    if (knob_flush_mode(found) == FLUSH_NEVER)
        add_sentence(sentences, "The flush mode is 'never', so guests can read this host's memory "
                                "through L1TF; the kernel's default is 'cond'.");

    g_autofree char *splitting = facts_line(found, NX_HUGE_PAGES_PATH);
    if (is_affected(found, "itlb_multihit") &&
        (g_str_equal(splitting, "N") || g_str_equal(splitting, "never")))
        add_sentence(sentences, "KVM's nx_huge_pages is off, so a guest can crash this host "
                                "through iTLB multihit; the kernel's default is on.");

    g_auto(GStrv) words = boot_line_kernel_words(found->command_line);
    for (char **word = words; *word; word++) {
        Vectors dropped = vectors_dropped_by(*word);
        g_autofree char *attacks = vectors_describe(dropped);
        if (dropped && heeds_vectors(found, *word))
            add_sentence(sentences, "The host was booted with %s, so it does not guard against %s.",
                         *word, attacks);
        const Mitigation *row = parameter_turns_off(*word) ? parameter_mitigation(*word) : NULL;
        bool weakens = row && !row->is_apart && !row->changes_at_run_time &&
                       is_affected(found, row->vulnerability);
        if (weakens || g_str_equal(*word, ALL_OFF_PARAMETER))
            add_sentence(sentences, "The host was booted with %s, which asks it to go without %s.",
                         *word, weakens ? row->title : "all optional CPU mitigations");
    }
    return g_strv_builder_end(sentences);
}
