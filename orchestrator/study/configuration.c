#include "study/configuration.h"

#include "base/array.h"
#include "base/error.h"
#include "base/pattern.h"
#include "study/study-file.h"
#include "study/study-places.h"

#include <string.h>

static void empty_list(GStrv *list)
{
    g_strfreev(*list);
    *list = g_new0(char *, 1);
}

Configuration *configuration_new(const char *name)
{
    Configuration *configuration = g_new0(Configuration, 1);
    configuration->system = SYSTEM_DEFAULT;
    configuration->name = g_strdup(name);
    empty_list(&configuration->host_parameters);
    empty_list(&configuration->guest_parameters);
    empty_list(&configuration->guest_features);
    return configuration;
}

Configuration *configuration_copy(const Configuration *original, const char *name)
{
    Configuration *copy = g_memdup2(original, sizeof *original);
    copy->name = g_strdup(name);
    copy->host_parameters = g_strdupv(original->host_parameters);
    copy->host_kernel = g_strdup(original->host_kernel);
    copy->guest_parameters = g_strdupv(original->guest_parameters);
    copy->guest_kernel = g_strdup(original->guest_kernel);
    copy->guest_features = g_strdupv(original->guest_features);
    return copy;
}

void configuration_free(gpointer configuration)
{
    Configuration *freed = configuration;
    g_free(freed->name);
    g_strfreev(freed->host_parameters);
    g_free(freed->host_kernel);
    g_strfreev(freed->guest_parameters);
    g_free(freed->guest_kernel);
    g_strfreev(freed->guest_features);
    g_clear_pointer(&freed->guest.cell_mib, g_array_unref);
    g_free(freed);
}

void configuration_forget_guest(Configuration *configuration)
{
    empty_list(&configuration->guest_parameters);
    empty_list(&configuration->guest_features);
    g_clear_pointer(&configuration->guest_kernel, g_free);
    configuration->windows = (WindowsSetting){ 0 };
}

bool configuration_can_run(const Configuration *configuration, const Workload *workload)
{
    return workload_on(workload, configuration->system) &&
           !(configuration->place == PLACE_HOST && workload->guest_only);
}

bool configurations_boot_guest_alike(const Configuration *first, const Configuration *second)
{
    return first->system == second->system && guests_are_alike(&first->guest, &second->guest) &&
           first->windows.kva_shadow == second->windows.kva_shadow &&
           first->windows.spectre_v2 == second->windows.spectre_v2 &&
           g_strcmp0(first->guest_kernel, second->guest_kernel) == 0 &&
           g_strv_equal((const char *const *)first->guest_features,
                        (const char *const *)second->guest_features) &&
           g_strv_equal((const char *const *)first->guest_parameters,
                        (const char *const *)second->guest_parameters);
}

bool configurations_boot_host_alike(const Configuration *first, const Configuration *second)
{
    return g_strcmp0(first->host_kernel, second->host_kernel) == 0 &&
           g_strv_equal((const char *const *)first->host_parameters,
                        (const char *const *)second->host_parameters);
}

bool guests_are_sized_alike(const GuestSpec *first, const GuestSpec *second)
{
    return first->cpu_percent == second->cpu_percent && first->max_vcpus == second->max_vcpus &&
           first->without_smt == second->without_smt && first->memory_mib == second->memory_mib;
}

bool guests_are_alike(const GuestSpec *first, const GuestSpec *second)
{
    return guests_are_sized_alike(first, second) && first->huge_page_mib == second->huge_page_mib &&
           first->machine == second->machine && first->cpu_model == second->cpu_model &&
           first->disk_cache == second->disk_cache && first->disk_io == second->disk_io &&
           first->network == second->network && first->bridge == second->bridge;
}

bool study_joins_network(const Study *study)
{
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (configuration->place == PLACE_GUEST &&
            (configuration->guest.network || configuration->guest.bridge))
            return true;
    }
    return false;
}

bool study_sets_knob(const Study *study, KnobId id)
{
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->setting.values[id] != KNOB_AS_FOUND)
            return true;
    return false;
}

bool study_reboots(const Study *study)
{
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (configuration->host_parameters[0] || configuration->host_kernel)
            return true;
    }
    return false;
}

/* The guest's siblings are real ones, so a guest without SMT leaves a thread of each core idle. */
static bool forget_host(Configuration *configuration, GError **error)
{
    knob_foreach(id)
        if (id != KNOB_SMT && configuration->setting.values[id] != KNOB_AS_FOUND)
            return refuse(error, "'%s' sets %s, which only a host has; keep the host's side",
                          configuration->name, knob_title(id));
    if (configuration->setting.values[KNOB_SMT] == SMT_OFF && configuration->place == PLACE_GUEST) {
        guint count = g_strv_length(configuration->guest_parameters);
        configuration->guest_parameters =
            g_renew(char *, configuration->guest_parameters, count + 2);
        configuration->guest_parameters[count] = g_strdup("nosmt");
        configuration->guest_parameters[count + 1] = NULL;
    }
    configuration->setting.values[KNOB_SMT] = SMT_AS_FOUND;
    empty_list(&configuration->host_parameters);
    g_clear_pointer(&configuration->host_kernel, g_free);
    return true;
}

bool study_limit_sides(Study *study, const char *const *sides, GError **error)
{
    if (!sides || !*sides)
        return true;
    if (!places_check_names("side", sides, error))
        return false;
    study->is_for_guest_alone = !g_strv_contains(sides, place_names[PLACE_HOST]);
    for (guint i = 0; i < study->configurations->len; i++) {
        Configuration *configuration = study->configurations->pdata[i];
        if (!g_strv_contains(sides, place_names[PLACE_GUEST]))
            configuration_forget_guest(configuration);
        if (study->is_for_guest_alone && !forget_host(configuration, error))
            return false;
    }
    return true;
}

bool kernel_check_name(const char *name, GError **error)
{
    return pattern_matches("^[A-Za-z0-9][-A-Za-z0-9_.+~]{0,63}\\z", name) ||
           refuse(error,
                  "'%.70s' is no kernel's release; expected one as 'uname -r' prints it, such as "
                  "6.1.0-30-amd64",
                  name);
}

static bool check_kernels(const Study *study, const char *const *kernels, GError **error)
{
    for (const char *const *kernel = kernels; *kernel; kernel++) {
        if (!kernel_check_name(*kernel, error))
            return false;
        if (g_strv_contains(kernel + 1, *kernel))
            return refuse(error, "%s is named twice; remove one", *kernel);
    }
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (study->is_for_guest_alone ? configuration->guest_kernel : configuration->host_kernel)
            return refuse(error, "'%s' names a kernel of its own; name kernels in one way only",
                          configuration->name);
    }
    return true;
}

bool study_cross_kernels(Study *study, const char *const *kernels, GError **error)
{
    if (!kernels || !*kernels)
        return true;
    if (!check_kernels(study, kernels, error))
        return false;
    g_autoptr(GPtrArray) originals = study->configurations;
    study->configurations = g_ptr_array_new_with_free_func(configuration_free);
    for (const char *const *kernel = kernels; *kernel; kernel++) {
        for (guint i = 0; i < originals->len; i++) {
            const Configuration *original = originals->pdata[i];
            g_autofree char *name =
                g_strjoin("@", original->name, kernels[1] ? *kernel : NULL, NULL);
            Configuration *copy = configuration_copy(original, name);
            if (!study->is_for_guest_alone)
                copy->host_kernel = g_strdup(*kernel);
            else if (copy->place == PLACE_GUEST)
                copy->guest_kernel = g_strdup(*kernel);
            if (original == study->baseline)
                study->baseline = copy;
            g_ptr_array_add(study->configurations, copy);
        }
    }
    return true;
}

void study_make_null(Study *study)
{
    g_autoptr(GPtrArray) originals = study->configurations;
    g_autofree char *original_name = study->name;
    g_autofree char *again = g_strconcat(study->baseline->name, "-again", NULL);
    study->configurations = g_ptr_array_new_with_free_func(configuration_free);
    for (int i = 0; i < 2; i++) {
        Configuration *copy =
            configuration_copy(study->baseline, i ? again : study->baseline->name);
        copy->is_optional = false;
        g_ptr_array_add(study->configurations, copy);
    }
    study->baseline = study->configurations->pdata[0];
    study->name = g_strconcat(original_name, "-null", NULL);
    study->is_null = true;
}
