/* An image's directory appears by a rename once it is whole, so one that exists can be trusted. */
#include "guest/image.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/progress.h"

#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

#define UNFINISHED_PREFIX ".building-"

void image_free(Image *image)
{
    if (!image)
        return;
    g_free(image->id);
    g_free(image->hash);
    g_free(image->suite);
    g_strfreev(image->packages);
    g_free(image->kernel_release);
    g_free(image->built);
    g_free(image->directory);
    g_free(image->disk_path);
    g_free(image->kernel_path);
    g_free(image);
}

static bool read_manifest(Image *image)
{
    g_autofree char *path = g_build_filename(image->directory, "manifest.json", NULL);
    g_autoptr(json_t) manifest = json_load_file(path, 0, NULL);
    const char *hash, *suite, *packages, *kernel, *built;
    json_int_t disk_bytes;
    if (json_unpack(manifest, "{s:s, s:s, s:s, s:s, s:s, s:I}", "hash", &hash, "suite", &suite,
                    "packages", &packages, "kernel", &kernel, "built", &built, "disk_bytes",
                    &disk_bytes) != 0)
        return false;
    image->hash = g_strdup(hash);
    image->suite = g_strdup(suite);
    image->packages = g_strsplit(packages, " ", -1);
    image->kernel_release = g_strdup(kernel);
    image->built = g_strdup(built);
    image->disk_bytes = (uint64_t)disk_bytes;
    return strspn(hash, "0123456789abcdef") == 64;
}

Image *image_open(const char *id, GError **error)
{
    g_autofree char *images = files_cache_path("images");
    g_autoptr(Image) image = g_new0(Image, 1);
    image->id = g_strdup(id);
    image->directory = g_build_filename(images, id, NULL);
    image->disk_path = g_build_filename(image->directory, "root.img", NULL);
    image->kernel_path = g_build_filename(image->directory, "kernel", NULL);
    if (!g_file_test(image->directory, G_FILE_TEST_IS_DIR)) {
        fail_as(error, ERROR_NOT_FOUND, "there is no image %s in %s", id, images);
        return NULL;
    }
    GStatBuf disk;
    if (!read_manifest(image) || g_stat(image->disk_path, &disk) != 0 ||
        (uint64_t)disk.st_size != image->disk_bytes || g_access(image->kernel_path, R_OK) != 0) {
        refuse(error, "the cached image %s is damaged; remove %s, and it will be built again", id,
               image->directory);
        return NULL;
    }
    return g_steal_pointer(&image);
}

/* A build holds a lock on its directory, so one that can be locked was killed. */
static void remove_dead_builds(const char *images)
{
    g_auto(GStrv) names = files_list(images);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(images, *name, NULL);
        int lock = g_str_has_prefix(*name, UNFINISHED_PREFIX) ? files_try_lock(path) : -1;
        if (lock >= 0) {
            files_remove_tree(path, NULL);
            close(lock);
        }
    }
}

static bool build_into_cache(const Recipe *recipe, GError **error)
{
    g_autofree char *images = files_cache_path("images");
    if (!image_check_tools(error) || !files_make_directory(images, 0755, error))
        return fail_recode(error, ERROR_REFUSED);
    remove_dead_builds(images);

    g_autofree char *unfinished = g_build_filename(images, UNFINISHED_PREFIX "XXXXXX", NULL);
    g_autofree char *finished = g_build_filename(images, recipe->id, NULL);
    if (!g_mkdtemp_full(unfinished, 0755))
        return fail_errno(error, "cannot build in %s", images);
    int lock = files_try_lock(unfinished);
    bool built = image_build(recipe, unfinished, error);
    /* Where another process finished the same recipe first, its image is as good. */
    if (built && g_rename(unfinished, finished) != 0 && g_access(finished, F_OK) != 0)
        built = fail_errno(error, "cannot move the image to %s", finished);
    files_remove_tree(unfinished, NULL);
    if (lock >= 0)
        close(lock);
    return built;
}

bool image_check_obtainable(const Recipe *recipe, GError **error)
{
    g_autoptr(Image) image = image_open(recipe->id, NULL);
    return image || image_check_tools(error);
}

Image *image_ensure(const Recipe *recipe, GError **error)
{
    const char *id = recipe->id;
    g_autoptr(GError) absent = NULL;
    Image *image = image_open(id, &absent);
    if (image || !error_is(absent, ERROR_NOT_FOUND)) {
        if (absent)
            g_propagate_error(error, g_steal_pointer(&absent));
        return image;
    }
    progress_tell(PROGRESS_NOTE, "Building the guest image %s from Debian %s; this is done once.",
                  id, recipe->suite);
    return build_into_cache(recipe, error) ? image_open(id, error) : NULL;
}

char *image_kernel_directory(const char *image_directory, const char *kernel)
{
    return g_build_filename(image_directory, kernel ? "kernels" : NULL, kernel, NULL);
}

GPtrArray *image_list(void)
{
    GPtrArray *images = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    g_autofree char *directory = files_cache_path("images");
    g_auto(GStrv) names = files_list(directory);
    for (char **name = names; *name; name++) {
        Image *image = **name == '.' ? NULL : image_open(*name, NULL);
        if (image)
            g_ptr_array_add(images, image);
    }
    return images;
}

bool image_remove(const Image *image, GError **error)
{
    return files_remove_tree(image->directory, error);
}
