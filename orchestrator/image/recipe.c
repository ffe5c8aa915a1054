/*
 * An image is cached under its recipe's id, and may serve other recipes by its list of contents. So
 * whatever changes an image must go into both.
 */
#include "image/recipe.h"

#include "base/base.h"
#include "base/resource.h"

#define ID_LENGTH 12
#define DHCP_PACKAGE "busybox"

/* Keeps the installs in the order of their names. */
static bool add_install(Recipe *recipe, Install *install, GError **error)
{
    int before = 0;
    for_each(const Install, other, recipe->installs) {
        if (g_str_equal(other->name, install->name))
            return (g_str_equal(other->script, install->script) &&
                    g_strv_equal(TEXTS(other->sources), TEXTS(install->sources))) ||
                   refuse(error,
                          "two workloads have a different <install name=\"%s\">; rename one, or "
                          "give both one size",
                          install->name);
        before += strcmp(other->name, install->name) < 0;
    }
    g_ptr_array_insert(recipe->installs, before, install);
    return true;
}

char *recipe_make_id(const char *text)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    return g_strndup(hash, ID_LENGTH);
}

/* Of the workloads that share one, the most demanding decides what its guest is like. */
static void add_guest_install(Recipe *recipe, GuestInstall *install)
{
    int before = 0;
    for_each(GuestInstall, other, recipe->guest_installs) {
        if (g_str_equal(other->id, install->id)) {
            other->is_online |= install->is_online;
            other->scratch_mib = MAX(other->scratch_mib, install->scratch_mib);
            return;
        }
        before += strcmp(other->id, install->id) < 0;
    }
    g_ptr_array_insert(recipe->guest_installs, before, install);
}

char *recipe_name_archive(const GuestInstall *install)
{
    g_autofree char *whole = g_strdup_printf("%s %d %s", install->id, install->is_online,
                                             resource_find(INSTALLER_SCRIPT)->data);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
}

static char *describe_install(const Install *install)
{
    g_autofree char *sources = g_strjoinv(" ", install->sources);
    return g_strdup_printf("%s\n%s\n%zu:%s", install->name, sources, strlen(install->script),
                           install->script);
}

static void add_hashed(GPtrArray *contents, const char *kind, const char *text)
{
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    texts_add(contents, "%s=%s", kind, hash);
}

GStrv recipe_list_contents(const Recipe *recipe)
{
    GPtrArray *contents = texts_new();
    texts_add(contents, "suite=%s", recipe->suite);
    add_hashed(contents, "build.sh", resource_find(RECIPE_BUILD_SCRIPT)->data);
    add_hashed(contents, "install.sh", resource_find(RECIPE_INSTALL_SCRIPT)->data);
    if (recipe->needs_non_free)
        texts_add(contents, "non-free");
    for_each_text(package, recipe->packages)
        texts_add(contents, "package=%s", package);
    for_each_text(kernel, recipe->kernels)
        texts_add(contents, "kernel=%s", kernel);
    for_each(const Install, install, recipe->installs) {
        g_autofree char *text = describe_install(install);
        add_hashed(contents, "install", text);
    }
    return texts_end(contents);
}

/* Sets both ids, anew if the recipe has them already. */
static void name_recipe(Recipe *recipe)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *packages = g_strjoinv(" ", recipe->packages);
    g_autofree char *kernels = g_strjoinv(" ", recipe->kernels);
    g_string_printf(text, "%s\n%s\n%s\n%d\n", recipe->suite, packages, kernels,
                    recipe->needs_non_free);
    for_each(const Install, install, recipe->installs) {
        g_autofree char *description = describe_install(install);
        g_string_append(text, description);
    }
    g_string_append(text, resource_find(RECIPE_BUILD_SCRIPT)->data);
    g_string_append(text, resource_find(RECIPE_INSTALL_SCRIPT)->data);
    g_free(recipe->id);
    recipe->id = recipe_make_id(text->str);

    g_string_assign(text, recipe->id);
    for_each(const GuestInstall, install, recipe->guest_installs) {
        g_autofree char *version = recipe_name_archive(install);
        g_string_append(text, version);
    }
    g_free(recipe->whole_id);
    recipe->whole_id =
        recipe->guest_installs->len ? recipe_make_id(text->str) : g_strdup(recipe->id);
}

Recipe *recipe_new(const char *suite, const GPtrArray *workloads, GError **error)
{
    g_autoptr(Recipe) recipe = g_new0(Recipe, 1);
    recipe->suite = g_strdup(text_or(suite, IMAGE_USUAL_SUITE));
    recipe->packages = study_packages(&(Study){ .workloads = (GPtrArray *)workloads });
    recipe->kernels = g_new0(char *, 1);
    recipe->installs = g_ptr_array_new();
    recipe->guest_installs = g_ptr_array_new();
    for_each(const Workload, workload, workloads) {
        recipe->needs_non_free |= workload->needs_non_free;
        if (workload->guest_install)
            add_guest_install(recipe, workload->guest_install);
        for_each(Install, install, workload->installs)
            if (!add_install(recipe, install, error))
                return NULL;
    }
    name_recipe(recipe);
    return g_steal_pointer(&recipe);
}

Recipe *recipe_for_study(const Study *study, const char *suite, GError **error)
{
    Recipe *recipe = recipe_new(text_or(suite, study->image.suite), study->workloads, error);
    if (!recipe)
        return NULL;
    GPtrArray *kernels = g_ptr_array_new();
    for_each(const Configuration, configuration, study->configurations)
        if (configuration->guest_kernel)
            texts_add_once(kernels, configuration->guest_kernel);
    g_strfreev(recipe->kernels);
    recipe->kernels = texts_end(kernels);
    if (study_joins_network(study) && !g_strv_contains(TEXTS(recipe->packages), DHCP_PACKAGE)) {
        guint count = g_strv_length(recipe->packages);
        recipe->packages = g_renew(char *, recipe->packages, count + 2);
        recipe->packages[count] = g_strdup(DHCP_PACKAGE);
        recipe->packages[count + 1] = NULL;
    }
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

GHashTable *recipe_list_files(const Recipe *recipe, const char *const *names)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for_each_text(name, names)
        g_hash_table_insert(files, g_path_get_basename(name), g_strdup(resource_find(name)->data));
    for_each(const Install, install, recipe->installs) {
        g_hash_table_insert(files, g_build_filename("installs", install->name, "script", NULL),
                            g_strdup(install->script));
        g_hash_table_insert(files, g_build_filename("installs", install->name, "sources", NULL),
                            g_strjoinv(" ", install->sources));
    }
    g_hash_table_insert(files, g_strdup("packages"), g_strjoinv(" ", recipe->packages));
    g_hash_table_insert(files, g_strdup("other-kernels"), g_strjoinv("\n", recipe->kernels));
    g_hash_table_insert(files, g_strdup("components"),
                        g_strdup(recipe->needs_non_free ? "main contrib non-free" : "main"));
    return files;
}
