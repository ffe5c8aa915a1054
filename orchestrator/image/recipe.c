/* An image is cached under its recipe's id, so whatever changes an image must go into that id. */
#include "image/recipe.h"

#include "base/array.h"
#include "base/error.h"
#include "base/files.h"
#include "base/resource.h"
#include "base/texts.h"

#include <string.h>

#define ID_LENGTH 12
#define DHCP_PACKAGE "busybox"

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

char *recipe_make_id(const char *text)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strndup(hash, ID_LENGTH);
}

static char *compute_id(const Recipe *recipe)
{
    g_autoptr(GString) whole = g_string_new(NULL);
    g_autofree char *packages = g_strjoinv(" ", recipe->packages);
    g_autofree char *kernels = g_strjoinv(" ", recipe->kernels);
    g_string_printf(whole, "%s\n%s\n%s\n%d\n", recipe->suite, packages, kernels,
                    recipe->needs_non_free);
    for (guint i = 0; i < recipe->installs->len; i++) {
        const Install *install = recipe->installs->pdata[i];
        g_autofree char *sources = g_strjoinv(" ", install->sources);
        g_string_append_printf(whole, "%s\n%s\n%zu:%s", install->name, sources,
                               strlen(install->script), install->script);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        g_string_append(whole, resource_find(scripts[i])->data);
    return recipe_make_id(whole->str);
}

static int compare_guest_installs(gconstpointer first, gconstpointer second)
{
    return strcmp((*(GuestInstall *const *)first)->id, (*(GuestInstall *const *)second)->id);
}

/* Of the workloads that share one, the most demanding decides what its guest is like. */
static void add_guest_install(Recipe *recipe, GuestInstall *install)
{
    for (guint i = 0; i < recipe->guest_installs->len; i++) {
        GuestInstall *other = recipe->guest_installs->pdata[i];
        if (g_str_equal(other->id, install->id)) {
            other->is_online |= install->is_online;
            other->scratch_mib = MAX(other->scratch_mib, install->scratch_mib);
            return;
        }
    }
    g_ptr_array_add(recipe->guest_installs, install);
    g_ptr_array_sort(recipe->guest_installs, compare_guest_installs);
}

char *recipe_name_archive(const GuestInstall *install)
{
    g_autofree char *whole = g_strdup_printf("%s %d %s", install->id, install->is_online,
                                             resource_find(INSTALLER_SCRIPT)->data);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
}

static void name_recipe(Recipe *recipe)
{
    g_free(recipe->id);
    g_free(recipe->whole_id);
    recipe->id = compute_id(recipe);
    g_autoptr(GString) whole = g_string_new(recipe->id);
    for (guint i = 0; i < recipe->guest_installs->len; i++) {
        g_autofree char *version = recipe_name_archive(recipe->guest_installs->pdata[i]);
        g_string_append(whole, version);
    }
    recipe->whole_id =
        recipe->guest_installs->len ? recipe_make_id(whole->str) : g_strdup(recipe->id);
}

Recipe *recipe_new(const char *suite, const GPtrArray *workloads, GError **error)
{
    g_autoptr(Recipe) recipe = g_new0(Recipe, 1);
    recipe->suite = g_strdup(suite ? suite : IMAGE_USUAL_SUITE);
    recipe->packages = study_packages(&(Study){ .workloads = (GPtrArray *)workloads });
    recipe->kernels = g_new0(char *, 1);
    recipe->installs = g_ptr_array_new();
    recipe->guest_installs = g_ptr_array_new();
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        recipe->needs_non_free |= workload->needs_non_free;
        if (workload->guest_install)
            add_guest_install(recipe, workload->guest_install);
        for (guint j = 0; j < workload->installs->len; j++)
            if (!add_install(recipe, workload->installs->pdata[j], error))
                return NULL;
    }
    name_recipe(recipe);
    return g_steal_pointer(&recipe);
}

static void add_package(Recipe *recipe, const char *name)
{
    if (g_strv_contains((const char *const *)recipe->packages, name))
        return;
    guint count = g_strv_length(recipe->packages);
    recipe->packages = g_renew(char *, recipe->packages, count + 2);
    recipe->packages[count] = g_strdup(name);
    recipe->packages[count + 1] = NULL;
}

Recipe *recipe_for_study(const Study *study, const char *suite, GError **error)
{
    Recipe *recipe = recipe_new(suite ? suite : study->image.suite, study->workloads, error);
    if (!recipe)
        return NULL;
    GPtrArray *kernels = g_ptr_array_new();
    for (guint i = 0; i < study->configurations->len; i++) {
        const char *name = ((const Configuration *)study->configurations->pdata[i])->guest_kernel;
        if (name)
            texts_add_once(kernels, name);
    }
    g_strfreev(recipe->kernels);
    recipe->kernels = texts_end(kernels);
    if (study_joins_network(study))
        add_package(recipe, DHCP_PACKAGE);
    name_recipe(recipe);
    return recipe;
}

void recipe_free(Recipe *recipe)
{
    if (!recipe)
        return;
    g_free(recipe->id);
    g_free(recipe->suite);
    g_strfreev(recipe->packages);
    g_strfreev(recipe->kernels);
    g_ptr_array_unref(recipe->installs);
    g_ptr_array_unref(recipe->guest_installs);
    g_free(recipe->whole_id);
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
    g_autofree char *kernels = g_strjoinv("\n", recipe->kernels);
    return write_file(directory, "other-kernels", kernels, error) &&
           write_resource(directory, "images/apt-sources.sh", error) &&
           write_file(directory, "packages", packages, error) &&
           write_file(directory, "components",
                      recipe->needs_non_free ? "main contrib non-free" : "main", error);
}
