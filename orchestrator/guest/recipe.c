#include "guest/recipe.h"

#include "base/error.h"
#include "base/files.h"
#include "base/resource.h"
#include "study/study.h"

#include <string.h>

#define ID_LENGTH 12

static const char *const scripts[] = { "images/guest/build.sh", "images/guest/install.sh" };

static bool add_install(Recipe *recipe, Install *install, GError **error)
{
    guint at = 0;
    while (at < recipe->installs->len &&
           strcmp(((const Install *)recipe->installs->pdata[at])->name, install->name) < 0)
        at++;
    const Install *other = at < recipe->installs->len ? recipe->installs->pdata[at] : NULL;
    if (!other || !g_str_equal(other->name, install->name)) {
        g_ptr_array_insert(recipe->installs, (int)at, install);
        return true;
    }
    return (g_str_equal(other->script, install->script) &&
            g_strv_equal((const char *const *)other->sources,
                         (const char *const *)install->sources)) ||
           refuse(error, "two workloads have a different <install name=\"%s\">; rename one",
                  install->name);
}

static char *compute_id(const Recipe *recipe)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autofree char *packages = g_strjoinv(" ", recipe->packages);
    g_string_printf(whole, "%s\n%s\n%d\n", recipe->suite, packages, recipe->needs_non_free);
    for (guint i = 0; i < recipe->installs->len; i++) {
        const Install *install = recipe->installs->pdata[i];
        g_autofree char *sources = g_strjoinv(" ", install->sources);
        g_string_append_printf(whole, "%s\n%s\n%zu:%s", install->name, sources,
                               strlen(install->script), install->script);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        g_string_append(whole, resource_find(scripts[i])->data);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole->str, -1);
    return g_strndup(hash, ID_LENGTH);
}

Recipe *recipe_new(const char *suite, const GPtrArray *workloads, GError **error)
{
    g_autoptr(Recipe) recipe = g_new0(Recipe, 1);
    recipe->suite = g_strdup(suite);
    recipe->packages = study_packages(&(Study){ .workloads = (GPtrArray *)workloads });
    recipe->installs = g_ptr_array_new();
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        recipe->needs_non_free |= workload->needs_non_free;
        for (guint j = 0; j < workload->installs->len; j++)
            if (!add_install(recipe, workload->installs->pdata[j], error))
                return NULL;
    }
    recipe->id = compute_id(recipe);
    return g_steal_pointer(&recipe);
}

void recipe_free(Recipe *recipe)
{
    if (!recipe)
        return;
    g_free(recipe->id);
    g_free(recipe->suite);
    g_strfreev(recipe->packages);
    g_ptr_array_unref(recipe->installs);
    g_free(recipe);
}

static bool write_file(const char *directory, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return files_make_directory(directory, 0755, error) &&
           g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0755, error);
}

static bool write_resource(const char *directory, const char *resource, GError **error)
{
    g_autofree char *name = g_path_get_basename(resource);
    return write_file(directory, name, resource_find(resource)->data, error);
}

bool recipe_write(const Recipe *recipe, const char *directory, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        if (!write_resource(directory, scripts[i], error))
            return false;
    for (guint i = 0; i < recipe->installs->len; i++) {
        const Install *install = recipe->installs->pdata[i];
        g_autofree char *own = g_build_filename(directory, "installs", install->name, NULL);
        g_autofree char *sources = g_strjoinv(" ", install->sources);
        if (!write_file(own, "script", install->script, error) ||
            !write_file(own, "sources", sources, error))
            return false;
    }
    g_autofree char *packages = g_strjoinv(" ", recipe->packages);
    return write_resource(directory, "images/apt-sources.sh", error) &&
           write_file(directory, "packages", packages, error) &&
           write_file(directory, "components",
                      recipe->needs_non_free ? "main contrib non-free" : "main", error);
}
