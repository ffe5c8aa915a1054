/* Where this host's kernel or microcode makes a study's figures easy to misread. */
#include "base/texts.h"
#include "host/knobs.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"

static bool any_turns_off(const Study *study, const Mitigation *mitigation)
{
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (parameters_turn_off((const char *const *)configuration->host_parameters, mitigation) ||
            parameters_turn_off((const char *const *)configuration->guest_parameters, mitigation))
            return true;
    }
    return false;
}

/* The first member of a group that is paid for speaks for the shared mechanism. */
static bool is_spoken_for(const Facts *found, const Mitigation *mitigation)
{
    for (const Mitigation *row = mitigation_rows; row < mitigation; row++)
        if (mitigations_are_coupled(row, mitigation) &&
            mitigation_state_costs(facts_mitigation_state(found, row)))
            return true;
    return false;
}

static void add_microcode(GPtrArray *sentences, const Study *study, const Facts *found)
{
    mitigation_foreach(row) {
        MitigationState state = facts_mitigation_state(found, row);
        if ((state == STATE_ATTEMPTED || state == STATE_UNAVAILABLE) && any_turns_off(study, row) &&
            !is_spoken_for(found, row))
            g_ptr_array_add(sentences, mitigation_warn_of_microcode(row));
    }
}

static bool never_flushes(const Configuration *configuration, const Facts *found)
{
    const char *const *parameters = (const char *const *)configuration->host_parameters;
    if (configuration->setting.values[KNOB_FLUSH] != FLUSH_AS_FOUND)
        return configuration->setting.values[KNOB_FLUSH] == FLUSH_NEVER;
    if (*parameters)
        return parameters_turn_off(parameters, mitigation_find("l1tf"));
    return knob_flush_mode(found) == FLUSH_NEVER;
}

/*
 * Before Linux 6.8 and its backports, KVM either flushed by the mode or cleared the buffers. The
 * RFDS mitigation needed that changed, so its file tells the two kinds of kernel apart.
 */
static void add_buffer_clear(GPtrArray *sentences, const Study *study, const Facts *found)
{
    const Mitigation *mds = mitigation_find("mds");
    bool clears = study_reboots(study) ? host_uses_mitigation(found, mds)
                                       : mitigation_state_costs(facts_mitigation_state(found, mds));
    if (!clears || facts_vulnerability(found, "reg_file_data_sampling") ||
        knob_flush_mode(found) == FLUSH_AS_FOUND)
        return;
    bool clears_on_entry = false;
    bool flushes = false;
    bool flushes_without_mds = false;
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (configuration->place != PLACE_GUEST ||
            (configuration->host_kernel && !g_str_equal(configuration->host_kernel, found->kernel)))
            continue;
        bool is_never = never_flushes(configuration, found);
        bool has_mds =
            !parameters_turn_off((const char *const *)configuration->host_parameters, mds);
        clears_on_entry |= is_never && has_mds;
        flushes |= !is_never;
        flushes_without_mds |= !is_never && !has_mds;
    }
    if (clears_on_entry && flushes)
        texts_add_once(
            sentences,
            "This kernel seems to predate spring 2024, when KVM cleared the CPU's buffers "
            "against MDS on each entry to a guest only under the flush mode 'never'. So "
            "flushing looks cheaper than it is, and 'never' can be slower than 'cond'.");
    if (flushes_without_mds)
        texts_add_once(sentences,
                       "This kernel seems to predate spring 2024, when KVM did not clear the CPU's "
                       "buffers on entry to a guest while flushing was on. So the cost of the MDS "
                       "mitigation lacks that part, which newer kernels pay.");
}

static void add_vectors(GPtrArray *sentences, const Study *study, const Facts *found)
{
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        const char *kernel =
            configuration->host_kernel ? configuration->host_kernel : found->kernel;
        if (vectors_dropped((const char *const *)configuration->host_parameters) &&
            !kernel_has_vectors(kernel))
            g_ptr_array_add(
                sentences, g_strdup_printf("'%s' drops attack vectors, which came with Linux 6.17. "
                                           "Without a backport, %s ignores that whole parameter; "
                                           "use each mitigation's own switch.",
                                           configuration->name, kernel));
    }
}

GStrv study_name_caveats(const Study *study, const Facts *found)
{
    GPtrArray *sentences = texts_new();
    add_microcode(sentences, study, found);
    add_buffer_clear(sentences, study, found);
    add_vectors(sentences, study, found);
    return texts_end(sentences);
}
