/*
 * Finds a study, reads its file, and applies the command line's choices to it. `resume` loads the
 * stored text with the stored choices again and expects the same study, so nothing here may depend
 * on the state of the host.
 */
#include "study/study-file.h"

#include "study/catalog.h"
#include "study/profile/profile.h"
#include "study/windows.h"

#include <sys/stat.h>

#define DEFAULT_PRECISION_PERCENT 2
#define DEFAULT_BUDGET_S (8 * 3600)
#define MOST_CONFIGURATIONS 64
#define MOST_ROUNDS 9999
#define LOOSEST_PRECISION 0.5
#define ROUNDS_WITH_REBOOTS 5

const char *const guest_boots_names[] = { "shared", "each", NULL };

static bool read_method(const xmlNode *node, Method *method, GError **error)
{
    method->size = node_choice(node, "size", workload_size_names, SIZE_STANDARD);
    method->rounds = (int)node_number(node, "rounds", 0);
    method->precision = node_number(node, "precision", DEFAULT_PRECISION_PERCENT) / 100;
    method->budget_s = DEFAULT_BUDGET_S;
    method->guest_boots = node_choice(node, "guest-boots", guest_boots_names, GUEST_BOOTS_SHARED);
    if (method->precision <= 0 || method->precision > LOOSEST_PRECISION)
        return node_refuse(node, "precision", error,
                           "precision cannot be '%s'; expected above 0%% and at most %.0f%%",
                           node_attribute(node, "precision"), LOOSEST_PRECISION * 100);
    return node_duration(node, "budget", &method->budget_s, error);
}

static bool read_vulnerability(const xmlNode *root, Study *study, GError **error)
{
    const char *name = node_attribute(root, "vulnerability");
    study->subject = name ? mitigation_of_file(name) : NULL;
    if (!name || study->subject)
        return true;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    mitigation_foreach(row)
        if (row->vulnerability && mitigation_of_file(row->vulnerability) == row)
            g_ptr_array_add(names, (char *)row->vulnerability);
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = text_suggest(name, TEXTS(names->pdata));
    return node_refuse(root, "vulnerability", error, "vulnerability cannot be '%.60s'; %s", name,
                       hint);
}

/* The study as its file has it. `size` replaces all of the file's sizes. It and the two texts may
 * be NULL. */
static Study *read_file(const Document *document, const WorkloadSize *size, const char *profiles,
                        const char *windows, GError **error)
{
    const xmlNode *root = document->root;
    g_autoptr(Study) study = g_new0(Study, 1);
    study->name = document_given_name(document, error);
    study->title = g_strdup(text_or(node_attribute(root, "title"), study->name));
    study->source = g_strdup(document->text);
    study->profiles = profiles ? g_canonicalize_filename(profiles, NULL) : NULL;
    study->guest = guest_spec_usual;
    if (!study->name || !node_limit_children(root, "guest", 1, error) ||
        !node_limit_children(root, "image", 1, error) ||
        !node_limit_children(root, "windows", 1, error) ||
        !node_limit_children(root, "method", 1, error) ||
        !node_limit_children(root, "each-mitigation", 1, error) ||
        !node_limit_children(root, "configuration", MOST_CONFIGURATIONS, error) ||
        !node_limit_children(root, "workload", STUDY_MOST_WORKLOADS, error) ||
        !node_limit_children(root, "own-workload", STUDY_MOST_WORKLOADS, error) ||
        !node_limit_children(root, "profile", STUDY_MOST_WORKLOADS, error) ||
        !node_check_distinct(root, "configuration", error))
        return NULL;
    if (!guest_spec_read(node_child(root, "guest"), &study->guest, error) ||
        !image_specs_read(document, study, error) ||
        !read_method(node_child(root, "method"), &study->method, error) ||
        !read_vulnerability(root, study, error) || !configurations_read(root, study, error) ||
        !windows_choose_image(study, windows, error))
        return NULL;
    if (size)
        study->method.size = *size;
    if (!study_workloads_read(document, study, error) ||
        (!size && !study_workloads_resize(document, study, error)))
        return NULL;
    return g_steal_pointer(&study);
}

Document *study_find_document(const char *name, GError **error)
{
    struct stat status;
    bool exists = stat(name, &status) == 0;
    const char *built_in = catalog_study_source(name);
    if (built_in && (!exists || S_ISDIR(status.st_mode)))
        return document_load_text(name, built_in, "study", error);
    if (exists || strchr(name, '/'))
        return document_load_file(name, "study", error);

    g_auto(GStrv) names = catalog_study_names();
    g_autofree char *hint = text_suggest(name, TEXTS(names));
    return null_after(
        refuse(error, "'%.60s' is neither a file nor a built-in study; %s", name, hint));
}

static bool parse_guest_boots(const char *name, GuestBoots *boots, GError **error)
{
    int found = text_find_name(guest_boots_names, name);
    if (found < 0)
        return refuse(error, "--guest-boots cannot be '%.60s'; expected shared or each", name);
    *boots = (GuestBoots)found;
    return true;
}

static bool override_method(Method *method, const StudyOverrides *overrides, GError **error)
{
    if (overrides->rounds < 0 || overrides->rounds > MOST_ROUNDS)
        return refuse(error, "--rounds must be from 1 to %d", MOST_ROUNDS);
    if (!(overrides->precision >= 0 && overrides->precision <= LOOSEST_PRECISION))
        return refuse(error, "--precision must be above 0%% and at most %.0f%%",
                      LOOSEST_PRECISION * 100);
    if (overrides->precision > 0) {
        method->precision = overrides->precision;
        method->rounds = 0;
    }
    if (overrides->rounds > 0)
        method->rounds = overrides->rounds;
    if (overrides->budget_s > 0)
        method->budget_s = overrides->budget_s;
    method->counts_exits = overrides->counts_exits;
    return !overrides->guest_boots ||
           parse_guest_boots(overrides->guest_boots, &method->guest_boots, error);
}

/* Keeps the workloads that were chosen and that a configuration can run. */
static bool choose_workloads(Study *study, const StudyOverrides *overrides, GError **error)
{
    GPtrArray *workloads = study->workloads;
    const char *const *globs = overrides->workload_globs;
    const char *unmatched = globs && *globs ? workload_list_keep_matching(workloads, globs) : NULL;
    if (unmatched) {
        g_autofree char *hint = workload_suggest(unmatched, workloads);
        return refuse(error, "--workload: no workload of study %s matches '%.60s'; %s", study->name,
                      unmatched, hint);
    }

    const char *const *names = overrides->workload_names;
    for (guint i = workloads->len; names && i-- > 0;)
        if (!g_strv_contains(names, ((const Workload *)workloads->pdata[i])->name))
            g_ptr_array_remove_index(workloads, i);
    if (names && (workloads->len == 0 || workloads->len != g_strv_length((char **)names)))
        return refuse(error, "some of its workloads are gone");

    if (!study_settle_systems(study, error))
        return false;
    for_each(const Workload, workload, workloads)
        if (!workload->guest_only)
            return true;
    return study_has_place(study, PLACE_GUEST) ||
           refuse(error,
                  "these workloads run only in a guest, and there is none; add --place guest");
}

static Study *read_study(const Document *document, const StudyOverrides *overrides, GError **error)
{
    WorkloadSize size = SIZE_STANDARD;
    if (overrides->size && !workload_size_parse(overrides->size, &size, error))
        return NULL;
    if (overrides->profiles && !profile_is_collection(overrides->profiles))
        return null_after(refuse(
            error,
            "--profiles takes a directory that has pts/, system/ or local/ in it, which %s has not",
            overrides->profiles));
    g_autoptr(Study) study = read_file(document, overrides->size ? &size : NULL,
                                       overrides->profiles, overrides->windows, error);
    if (!study || !override_method(&study->method, overrides, error) ||
        !study_columns_choose(study, document->root, overrides, error) ||
        !choose_workloads(study, overrides, error))
        return NULL;
    if (overrides->is_null)
        study_columns_make_null(study);
    /* Each round costs reboots, so such a study is adaptive only if that is asked for. */
    if (study_reboots(study) && !study->method.rounds && overrides->precision == 0 &&
        !node_attribute(node_child(document->root, "method"), "rounds"))
        study->method.rounds = ROUNDS_WITH_REBOOTS;
    study->file = catalog_is_study(document->name, document->text)
                      ? g_strdup(document->name)
                      : g_canonicalize_filename(document->name, NULL);
    study->chosen_places = g_strdupv((char **)overrides->places);
    study->chosen_sides = g_strdupv((char **)overrides->sides);
    study->chosen_kernels = g_strdupv((char **)overrides->kernels);
    return g_steal_pointer(&study);
}

Study *study_load(const char *file_or_name, const StudyOverrides *overrides, GError **error)
{
    static const StudyOverrides none = { 0 };
    g_autoptr(Document) document = study_find_document(file_or_name, error);
    if (!document)
        return NULL;
    g_autoptr(Study) study = read_study(document, overrides ? overrides : &none, error);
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
    return document ? read_file(document, NULL, NULL, NULL, error) : NULL;
}
