/* Finds a study, and applies the command line's choices to it. */
#include "study/study.h"

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"
#include "base/texts.h"
#include "study/catalog.h"
#include "study/configuration-file.h"
#include "study/configuration.h"
#include "study/profile/profile.h"
#include "study/study-file.h"
#include "study/study-places.h"
#include "study/study-systems.h"

#include <string.h>
#include <sys/stat.h>

#define ROUNDS_WITH_REBOOTS 5

static Document *find_document(const char *name, GError **error)
{
    struct stat status;
    bool exists = stat(name, &status) == 0;
    const char *built_in = catalog_study_source(name);
    if (built_in && (!exists || S_ISDIR(status.st_mode)))
        return document_load_text(name, built_in, "study", error);
    if (exists || strchr(name, '/'))
        return document_load_file(name, "study", error);

    g_auto(GStrv) names = catalog_study_names();
    g_autofree char *hint = text_suggest(name, (const char *const *)names);
    refuse(error, "'%.60s' is neither a file nor a built-in study; %s", name, hint);
    return NULL;
}

static bool override_method(Method *method, const StudyOverrides *overrides, GError **error)
{
    if (overrides->rounds < 0 || overrides->rounds > STUDY_MOST_ROUNDS)
        return refuse(error, "--rounds must be from 1 to %d", STUDY_MOST_ROUNDS);
    if (!(overrides->precision >= 0 && overrides->precision <= STUDY_LOOSEST_PRECISION))
        return refuse(error, "--precision must be above 0%% and at most %.0f%%",
                      STUDY_LOOSEST_PRECISION * 100);
    if (overrides->precision > 0) {
        method->precision = overrides->precision;
        method->rounds = 0;
    }
    if (overrides->rounds > 0)
        method->rounds = overrides->rounds;
    if (overrides->budget_s > 0)
        method->budget_s = overrides->budget_s;
    return true;
}

typedef bool (*ListChoice)(Study *study, const char *const *words, GError **error);

/* The option replaces the study's attribute. */
static bool choose(Study *study, ListChoice apply, const xmlNode *root, const char *attribute,
                   const char *option, const char *const *chosen, GError **error)
{
    if (chosen && *chosen)
        return apply(study, chosen, error) || fail_prefix(error, "%s", option);
    g_auto(GStrv) words = split_at_spaces(node_attribute(root, attribute));
    return apply(study, (const char *const *)words, error) || node_blame(root, attribute, error);
}

static bool shape_columns(Study *study, const xmlNode *root, const StudyOverrides *overrides,
                          GError **error)
{
    return choose(study, study_limit_sides, root, "sides", "--side", overrides->sides, error) &&
           choose(study, study_cross_kernels, root, "kernels", "--kernel", overrides->kernels,
                  error) &&
           choose(study, study_cross, root, "places", "--place", overrides->places, error);
}

static bool override_configurations(Study *study, const StudyOverrides *overrides, GError **error)
{
    if (overrides->baseline) {
        study->baseline = study_find_configuration(study, overrides->baseline, error);
        if (!study->baseline)
            return fail_prefix(error, "--baseline");
    }
    const char *const *chosen = overrides->configurations;
    if (!chosen || !*chosen)
        return true;
    for (const char *const *name = chosen; *name; name++) {
        if (!study_find_configuration(study, *name, error))
            return fail_prefix(error, "--configuration");
    }
    bool keeps_baseline = g_strv_contains(chosen, study->baseline->name);
    if (overrides->baseline && !keeps_baseline)
        return refuse(error, "the baseline is not among those chosen; add --configuration %s",
                      overrides->baseline);

    for (guint i = study->configurations->len; i-- > 0;) {
        Configuration *configuration = study->configurations->pdata[i];
        configuration->is_optional = false;
        if (!g_strv_contains(chosen, configuration->name))
            g_ptr_array_remove_index(study->configurations, i);
    }
    if (!keeps_baseline)
        study->baseline = study->configurations->pdata[0];
    return true;
}

static bool override_workloads(Study *study, const char *const *globs, GError **error)
{
    if (!globs || !*globs)
        return true;
    const char *unmatched = workload_list_keep_matching(study->workloads, globs);
    if (!unmatched)
        return true;
    g_autofree char *hint = workload_suggest(unmatched, study->workloads);
    return refuse(error, "--workload: no workload of study %s matches '%.60s'; %s", study->name,
                  unmatched, hint);
}

static bool check_any_can_run(const Study *study, GError **error)
{
    for_each(const Workload, workload, study->workloads)
        if (!workload->guest_only)
            return true;
    return study_has_place(study, PLACE_GUEST) ||
           refuse(error,
                  "these workloads run only in a guest, and there is none; add --place guest");
}

static bool keep_named_workloads(Study *study, const char *const *names, GError **error)
{
    if (!names)
        return true;
    GPtrArray *workloads = study->workloads;
    for (guint i = workloads->len; i-- > 0;)
        if (!g_strv_contains(names, ((const Workload *)workloads->pdata[i])->name))
            g_ptr_array_remove_index(workloads, i);
    return (workloads->len > 0 && workloads->len == g_strv_length((char **)names)) ||
           refuse(error, "some of its workloads are gone");
}

static bool check_profiles(const char *directory, GError **error)
{
    return profile_is_collection(directory) ||
           refuse(error,
                  "--profiles takes a directory that has pts/, system/ or local/ in it, "
                  "which %s has not",
                  directory);
}

static Study *read_study(const Document *document, const StudyOverrides *overrides, GError **error)
{
    WorkloadSize size = SIZE_STANDARD;
    if (overrides->size && !workload_size_parse(overrides->size, &size, error))
        return NULL;
    if (overrides->profiles && !check_profiles(overrides->profiles, error))
        return NULL;
    g_autoptr(Study) study = study_file_read(document, overrides->size ? &size : NULL,
                                             overrides->profiles, overrides->windows, error);
    if (!study || !override_method(&study->method, overrides, error) ||

        !shape_columns(study, document->root, overrides, error) ||
        !override_configurations(study, overrides, error) ||
        !override_workloads(study, overrides->workload_globs, error) ||
        !keep_named_workloads(study, overrides->workload_names, error) ||
        !study_settle_systems(study, error) || !check_any_can_run(study, error))
        return NULL;
    if (overrides->is_null)
        study_make_null(study);
    if (study_reboots(study) && !study->method.rounds && overrides->precision == 0 &&
        !node_attribute(node_child(document->root, "method"), "rounds"))
        study->method.rounds = ROUNDS_WITH_REBOOTS;
    study->file = study_file_is_built_in(document) ? g_strdup(document->name)
                                                   : g_canonicalize_filename(document->name, NULL);
    study->chosen_places = g_strdupv((char **)overrides->places);
    study->chosen_sides = g_strdupv((char **)overrides->sides);
    study->chosen_kernels = g_strdupv((char **)overrides->kernels);
    return g_steal_pointer(&study);
}

Study *study_load(const char *file_or_name, const StudyOverrides *overrides, GError **error)
{
    static const StudyOverrides none = { 0 };
    g_autoptr(Document) document = find_document(file_or_name, error);
    g_autoptr(Study) study =
        document ? read_study(document, overrides ? overrides : &none, error) : NULL;
    if (!study || !configurations_check_spelling(document->root, error))
        return NULL;
    return g_steal_pointer(&study);
}

Study *study_load_text(const char *file, const char *source, const StudyOverrides *overrides,
                       GError **error)
{
    g_autoptr(Document) document = document_load_text(file, source, "study", error);
    return document ? read_study(document, overrides, error) : NULL;
}

Study *study_load_built_in(const char *name, GError **error)
{
    g_autoptr(Document) document =
        document_load_text(name, catalog_study_source(name), "study", error);
    return document ? study_file_read(document, NULL, NULL, NULL, error) : NULL;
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

GStrv study_packages(const Study *study)
{
    GPtrArray *packages = texts_new();
    for_each(const Workload, workload, study->workloads)
        for (char **name = workload->packages; *name; name++)
            texts_add_once(packages, *name);
    return texts_end_sorted(packages);
}
