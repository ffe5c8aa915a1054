/*
 * Questions about a Study, which are answered from its configurations and workloads as they are
 * now. Loading one is the job of study-load.c.
 */
#include "study/study.h"

/* The words by which files, options and the store know each enum. */
const char *const switch_names[] = { "as-found", "on", "off", NULL };
const char *const place_names[] = { "guest", "host", NULL };
const char *const vcpu_policy_names[] = { "keep", "shrink", NULL };
const char *const vcpu_placement_names[] = { "pinned", "floating", "unpinned", NULL };

const Configuration *study_find_configuration(const Study *study, const char *name, GError **error)
{
    g_autofree const char **names = g_new0(const char *, study->configurations->len + 1);
    guint count = 0;
    for_each(const Configuration, configuration, study->configurations) {
        if (g_str_equal(configuration->name, name))
            return configuration;
        names[count++] = configuration->name;
    }
    g_autofree char *hint = text_suggest(name, names);
    refuse(error, "study %s has no configuration '%.60s'; %s", study->name, name, hint);
    return NULL;
}

bool study_has_place(const Study *study, Place place)
{
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->place == place)
            return true;
    return false;
}

bool study_has_system(const Study *study, const System *system)
{
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->system == system)
            return true;
    return false;
}

bool study_has_floating_vcpus(const Study *study)
{
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->guest.placement != VCPUS_PINNED)
            return true;
    return false;
}

bool study_joins_network(const Study *study)
{
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->place == PLACE_GUEST &&
            (configuration->guest.network || configuration->guest.bridge))
            return true;
    return false;
}

bool study_sets_knob(const Study *study, KnobId id)
{
    if (id == KNOB_UNKNOWN)
        return false;
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->setting.values[id] != KNOB_AS_FOUND)
            return true;
    return false;
}

bool study_reboots(const Study *study)
{
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->host_parameters[0] || configuration->host_kernel)
            return true;
    return false;
}

GStrv study_packages(const Study *study)
{
    GPtrArray *packages = texts_new();
    for_each(const Workload, workload, study->workloads)
        for_each_text(name, workload->packages)
            texts_add_once(packages, name);
    return texts_end_sorted(packages);
}

void study_free(Study *study)
{
    if (!study)
        return;
    g_free(study->name);
    g_free(study->title);
    g_free(study->file);
    g_free(study->source);
    g_free(study->profiles);
    g_free(study->chosen_windows);
    g_free(study->left_out);
    g_strfreev(study->chosen_places);
    g_strfreev(study->chosen_sides);
    g_strfreev(study->chosen_kernels);
    g_clear_pointer(&study->configurations, g_ptr_array_unref);
    g_clear_pointer(&study->workloads, g_ptr_array_unref);
    g_clear_pointer(&study->quota.paths, g_ptr_array_unref);
    g_free(study);
}
