/*
 * The sentences of `plan` and of the consent question. A loss is judged against the host as it was
 * found, not against the kernel's default; how the host already falls short of that is told apart.
 */
#include "host/warnings.h"

#include "base/base.h"
#include "host/boot-line.h"
#include "host/knob-fit.h"
#include "host/mitigations.h"
#include "host/setting.h"
#include "mitigation/parameters.h"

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

GStrv warnings_of_duplicates(const Study *study, const Facts *found)
{
    GPtrArray *sentences = texts_new();
    if (study->is_null) {
        texts_add(sentences,
                  "Both configurations are '%s', so every difference is this host's noise.",
                  study->baseline->name);
        return texts_end(sentences);
    }
    for_each(const Configuration, first, study->configurations) {
        Setting setting = setting_effective(&first->setting, found);
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        bool differ_in_smt = false;
        for_each(Configuration, other, study->configurations) {
            Setting others = setting_effective(&other->setting, found);
            if (!setting_equal(&setting, &others) || first->place != other->place ||
                !configurations_boot_host_alike(first, other) ||
                !configurations_boot_guest_alike(first, other))
                continue;
            g_ptr_array_add(group, other);
            differ_in_smt |= other->setting.values[KNOB_SMT] != first->setting.values[KNOB_SMT];
        }
        if (group->len < 2 || group->pdata[0] != first)
            continue;
        bool lacks_smt = !found->smt_active && !found->smt_is_switchable;
        g_autofree char *names = list_names(group);
        texts_add(sentences, "%s are the same on this host%s.", names,
                  differ_in_smt && lacks_smt ? ", which has no SMT" : "");
    }
    return texts_end(sentences);
}

static void add_loss(GPtrArray *sentences, const GPtrArray *configurations, const char *loss)
{
    g_autofree char *names = list_names(configurations);
    if (configurations->len > 0)
        texts_add(sentences, "Under %s, %s.", names, loss);
}

static void add_boot_losses(GPtrArray *sentences, const Study *study, const Facts *found)
{
    mitigation_foreach(row) {
        MitigationState state = mitigations_state(found, row);
        g_autoptr(GPtrArray) without = g_ptr_array_new();
        for_each(Configuration, configuration, study->configurations)
            if ((mitigation_state_costs(state) || state == STATE_UNKNOWN) &&
                parameters_may_turn_off(TEXTS(configuration->host_parameters), row))
                g_ptr_array_add(without, configuration);
        g_autofree char *loss = g_strconcat("the host goes without ", row->title, NULL);
        add_loss(sentences, without, loss);
    }

    g_autoptr(GPtrArray) with_tsx = g_ptr_array_new();
    for_each(Configuration, configuration, study->configurations) {
        /* A mitigation that stays for its other vectors may still be weaker, so they are named. */
        const char *const *parameters = TEXTS(configuration->host_parameters);
        Vectors dropped = vectors_dropped(parameters);
        g_autofree char *attacks = vectors_describe(dropped);
        if (dropped)
            texts_add(sentences, "Under '%s', the host does not guard against %s.",
                      configuration->name, attacks);
        if (!facts_has_cpu_flag(found, "rtm") && g_strv_contains(parameters, "tsx=on"))
            g_ptr_array_add(with_tsx, configuration);
    }
    add_loss(sentences, with_tsx, "TSX is turned on, which the TAA attack needs");

    /* What an admin's own parameter made stricter goes too, where it conflicts with the study. */
    const NormalBoot normal = boot_line_normal_of(found);
    g_autoptr(GString) left_out = boot_line_name_conflicts(&normal, study);
    if (left_out->len > 0)
        texts_add(sentences, "On every trial boot the host goes without its own %s.",
                  left_out->str);
}

GStrv warnings_of_changes(const Study *study, const Facts *found)
{
    GPtrArray *sentences = texts_new();
    Setting as_found = setting_effective(&(Setting){ 0 }, found);
    knob_foreach(id) {
        for (int i = 0; i < MOST_KNOB_CHOICES && knob_table[id].losses[i]; i++) {
            g_autoptr(GPtrArray) weakened = g_ptr_array_new();
            for_each(Configuration, configuration, study->configurations) {
                KnobValue value = setting_effective(&configuration->setting, found).values[id];
                if (value == i + 1 && knob_is_weaker(id, value, as_found.values[id]))
                    g_ptr_array_add(weakened, configuration);
            }
            add_loss(sentences, weakened, knob_table[id].losses[i]);
        }
    }

    /* A knob that is no protection still changes the host for everyone on it. */
    plain_knob_foreach(id) {
        g_autofree char *before = facts_knob(found, id);
        for_each(const Configuration, configuration, study->configurations) {
            KnobValue value = configuration->setting.values[id];
            if (value != KNOB_AS_FOUND && value != as_found.values[id])
                texts_add(sentences, "Under '%s', %s is %s instead of %s.", configuration->name,
                          knob_title(id), knob_format(id, value).text, before);
        }
    }
    add_boot_losses(sentences, study, found);
    return texts_end(sentences);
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
        if (row->changes_at_run_time || parameters_find(TEXTS(words), row) ||
            !parameters_find_global_off((const char *[]){ word, NULL }, row))
            continue;
        MitigationState state = mitigations_state(found, row);
        if (mitigation_state_costs(state))
            return false;
        is_any_off |= state == STATE_OFF;
    }
    return is_any_off;
}

GStrv warnings_of_weaknesses(const Facts *found)
{
    GPtrArray *sentences = texts_new();
    if (found->knobs.values[KNOB_FLUSH] == FLUSH_NEVER)
        texts_add(sentences, "The flush mode is 'never', so guests can read this host's memory "
                             "through L1TF; the kernel's default is 'cond'.");

    g_autofree char *splitting = facts_line(found, NX_HUGE_PAGES_PATH);
    if (is_affected(found, "itlb_multihit") &&
        (g_str_equal(splitting, "N") || g_str_equal(splitting, "never")))
        texts_add(sentences, "KVM's nx_huge_pages is off, so a guest can crash this host "
                             "through iTLB multihit; the kernel's default is on.");

    g_auto(GStrv) words = boot_line_kernel_words(found->command_line);
    for (char **word = words; *word; word++) {
        Vectors dropped = vectors_dropped_by(*word);
        g_autofree char *attacks = vectors_describe(dropped);
        if (dropped && heeds_vectors(found, *word))
            texts_add(sentences, "The host was booted with %s, so it does not guard against %s.",
                      *word, attacks);
        const Mitigation *row = parameter_turns_off(*word) ? parameter_mitigation(*word) : NULL;
        bool weakens = row && !row->is_apart && !row->changes_at_run_time &&
                       is_affected(found, row->vulnerability);
        if (weakens || g_str_equal(*word, ALL_OFF_PARAMETER))
            texts_add(sentences, "The host was booted with %s, which asks it to go without %s.",
                      *word, weakens ? row->title : "all optional CPU mitigations");
    }
    return texts_end(sentences);
}

static bool prices_without_microcode(const Study *study, const Facts *found,
                                     const Mitigation *mitigation)
{
    MitigationState state = mitigations_state(found, mitigation);
    if (state != STATE_ATTEMPTED && state != STATE_UNAVAILABLE)
        return false;
    /* The first member of a group that is paid for stands for the shared mechanism. */
    for (const Mitigation *row = mitigation_rows; row < mitigation; row++)
        if (mitigation_is_coupled(row, mitigation) &&
            mitigation_state_costs(mitigations_state(found, row)))
            return false;
    for_each(const Configuration, configuration, study->configurations)
        if (parameters_turn_off(TEXTS(configuration->host_parameters), mitigation) ||
            parameters_turn_off(TEXTS(configuration->guest_parameters), mitigation))
            return true;
    return false;
}

static bool never_flushes(const Configuration *configuration, const Facts *found)
{
    const char *const *parameters = TEXTS(configuration->host_parameters);
    if (configuration->setting.values[KNOB_FLUSH] != FLUSH_AS_FOUND)
        return configuration->setting.values[KNOB_FLUSH] == FLUSH_NEVER;
    if (*parameters)
        return parameters_turn_off(parameters, mitigation_find("l1tf"));
    return found->knobs.values[KNOB_FLUSH] == FLUSH_NEVER;
}

/*
 * Before Linux 6.8 and its backports, KVM either flushed by the mode or cleared the buffers. The
 * RFDS mitigation needed that changed, so its file tells the two kinds of kernel apart.
 */
static void add_buffer_clear(GPtrArray *sentences, const Study *study, const Facts *found)
{
    const Mitigation *mds = mitigation_find("mds");
    bool clears = study_reboots(study) ? mitigations_host_uses(found, mds)
                                       : mitigation_state_costs(mitigations_state(found, mds));
    if (!clears || facts_vulnerability(found, "reg_file_data_sampling") ||
        found->knobs.values[KNOB_FLUSH] == FLUSH_AS_FOUND)
        return;
    bool clears_on_entry = false;
    bool flushes = false;
    bool flushes_without_mds = false;
    for_each(const Configuration, configuration, study->configurations) {
        if (configuration->place != PLACE_GUEST ||
            (configuration->host_kernel && !g_str_equal(configuration->host_kernel, found->kernel)))
            continue;
        bool is_never = never_flushes(configuration, found);
        bool has_mds = !parameters_turn_off(TEXTS(configuration->host_parameters), mds);
        clears_on_entry |= is_never && has_mds;
        flushes |= !is_never;
        flushes_without_mds |= !is_never && !has_mds;
    }
    if (clears_on_entry && flushes)
        texts_add(sentences,
                  "This kernel seems to predate spring 2024, when KVM cleared the CPU's buffers "
                  "against MDS on each entry to a guest only under the flush mode 'never'. So "
                  "flushing looks cheaper than it is, and 'never' can be slower than 'cond'.");
    if (flushes_without_mds)
        texts_add(sentences,
                  "This kernel seems to predate spring 2024, when KVM did not clear the CPU's "
                  "buffers on entry to a guest while flushing was on. So the cost of the MDS "
                  "mitigation lacks that part, which newer kernels pay.");
}

static void add_futile_knobs(GPtrArray *sentences, const Configuration *configuration,
                             const Facts *found)
{
    plain_knob_foreach(id) {
        KnobValue value = configuration->setting.values[id];
        if (value == KNOB_AS_FOUND || value == found->knobs.values[id])
            continue;
        const char *futility = knob_fit_find_futility(configuration, id, found);
        if (futility)
            texts_add(sentences, "Under '%s', %s changes little or nothing, since %s.",
                      configuration->name, knob_title(id), futility);
        else if (id == knob_by_name("numa_balancing") &&
                 configuration->guest.placement != VCPUS_UNPINNED)
            texts_add(sentences,
                      "Under '%s', NUMA balancing differs. The workloads' memory is bound to their "
                      "nodes, so its cost may show, and not what it gains for an unpinned guest.",
                      configuration->name);
    }
}

GStrv warnings_of_caveats(const Study *study, const Facts *found)
{
    GPtrArray *sentences = texts_new();
    mitigation_foreach(row)
        if (prices_without_microcode(study, found, row))
            g_ptr_array_add(sentences, mitigation_warn_of_microcode(row));
    add_buffer_clear(sentences, study, found);
    for_each(const Configuration, configuration, study->configurations) {
        add_futile_knobs(sentences, configuration, found);
        const char *kernel = text_or(configuration->host_kernel, found->kernel);
        if (vectors_dropped(TEXTS(configuration->host_parameters)) && !kernel_has_vectors(kernel))
            texts_add(sentences,
                      "'%s' drops attack vectors, which came with Linux 6.17. Without a backport, "
                      "%s ignores that whole parameter; use each mitigation's own switch.",
                      configuration->name, kernel);
    }
    return texts_end(sentences);
}
