#include "study/study-file.h"

#include "base/error.h"
#include "base/text.h"
#include "study/catalog.h"
#include "study/configuration-file.h"
#include "study/guest-file.h"
#include "study/windows.h"

#define DEFAULT_PRECISION_PERCENT 2
#define DEFAULT_BUDGET_S (8 * 3600)
#define MOST_CONFIGURATIONS 64

static char *attribute_or(const xmlNode *node, const char *attribute, const char *absent)
{
    const char *value = node_attribute(node, attribute);
    return g_strdup(value ? value : absent);
}

static bool read_method(const xmlNode *node, Method *method, GError **error)
{
    method->size = node_choice(node, "size", workload_size_names, SIZE_STANDARD);
    method->rounds = (int)node_number(node, "rounds", 0);
    method->precision = node_number(node, "precision", DEFAULT_PRECISION_PERCENT) / 100;
    method->budget_s = DEFAULT_BUDGET_S;
    if (method->precision <= 0 || method->precision > STUDY_LOOSEST_PRECISION)
        return node_refuse(node, "precision", error,
                           "precision cannot be '%s'; expected above 0%% and at most %.0f%%",
                           node_attribute(node, "precision"), STUDY_LOOSEST_PRECISION * 100);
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
    g_autofree char *hint = text_suggest(name, (const char *const *)names->pdata);
    return node_refuse(root, "vulnerability", error, "vulnerability cannot be '%.60s'; %s", name,
                       hint);
}

const Configuration *study_find_configuration(const Study *study, const char *name, GError **error)
{
    g_autofree const char **names = g_new0(const char *, study->configurations->len + 1);
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (g_str_equal(configuration->name, name))
            return configuration;
        names[i] = configuration->name;
    }
    g_autofree char *hint = text_suggest(name, names);
    refuse(error, "study %s has no configuration '%.60s'; %s", study->name, name, hint);
    return NULL;
}

bool study_file_is_built_in(const Document *document)
{
    return g_strcmp0(catalog_study_source(document->name), document->text) == 0;
}

static bool check_counts(const xmlNode *root, GError **error)
{
    return node_limit_children(root, "guest", 1, error) &&
           node_limit_children(root, "image", 1, error) &&
           node_limit_children(root, "windows", 1, error) &&
           node_limit_children(root, "method", 1, error) &&
           node_limit_children(root, "each-mitigation", 1, error) &&
           node_limit_children(root, "configuration", MOST_CONFIGURATIONS, error) &&
           node_limit_children(root, "workload", STUDY_MOST_WORKLOADS, error) &&
           node_limit_children(root, "profile", STUDY_MOST_WORKLOADS, error) &&
           node_check_distinct(root, "configuration", error);
}

Study *study_file_read(const Document *document, const WorkloadSize *size, const char *profiles,
                       const char *windows, GError **error)
{
    const xmlNode *root = document->root;
    g_autoptr(Study) study = g_new0(Study, 1);
    study->name = document_given_name(document, error);
    study->title = attribute_or(root, "title", study->name);
    study->source = g_strdup(document->text);
    study->profiles = profiles ? g_canonicalize_filename(profiles, NULL) : NULL;
    study->guest = guest_spec_usual();
    if (!study->name || !check_counts(root, error) ||
        !guest_spec_read(node_child(root, "guest"), &study->guest, error) ||
        !image_spec_read(document, &study->image, error) ||
        !windows_spec_read(document, &study->windows, error) ||
        !read_method(node_child(root, "method"), &study->method, error) ||
        !read_vulnerability(root, study, error) || !configurations_read(root, study, error) ||
        !windows_choose_image(study, windows, error))
        return NULL;
    if (size)
        study->method.size = *size;
    return study_read_workloads(document, study, error) ? g_steal_pointer(&study) : NULL;
}
