#include "study/study-systems.h"

#include "base/error.h"

bool study_has_system(const Study *study, const System *system)
{
    for (guint i = 0; i < study->configurations->len; i++)
        if (((const Configuration *)study->configurations->pdata[i])->system == system)
            return true;
    return false;
}

static bool check_guests(const Study *study, GError **error)
{
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        const char *asked = configuration->guest_kernel ? configuration->guest_kernel
                                                        : configuration->guest_parameters[0];
        if (!configuration->system->takes_parameters && asked)
            return refuse(error,
                          "'%s' has a Windows guest, which cannot boot with Linux's %s; use "
                          "host-parameters or --side host for the host alone, and kva-shadow for "
                          "the guest, as the study meltdown-windows does",
                          configuration->name, asked);
    }
    return true;
}

static bool has_its_system(const Study *study, const Workload *workload)
{
    system_foreach(system)
        if (workload_on(workload, system) && study_has_system(study, system))
            return true;
    return false;
}

bool study_settle_systems(Study *study, GError **error)
{
    g_autoptr(GString) names = g_string_new(study->left_out);
    g_free(study->left_out);
    for (guint i = 0; i < study->workloads->len;) {
        const Workload *workload = study->workloads->pdata[i];
        if (has_its_system(study, workload)) {
            i++;
            continue;
        }
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", workload->name);
        g_ptr_array_remove_index(study->workloads, i);
    }
    study->left_out = names->len ? g_strdup(names->str) : NULL;
    if (!check_guests(study, error))
        return false;
    const System *last = SYSTEM_DEFAULT;
    system_foreach(system)
        if (study_has_system(study, system))
            last = system;
    return study->workloads->len > 0 ||
           refuse(error,
                  "the study's guests have %s, and these workloads do not run there: %.300s; %s",
                  last->title, names->str, last->advice);
}
