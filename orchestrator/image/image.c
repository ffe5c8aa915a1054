/*
 * An image is made in a draft, and its directory appears by a rename once it is whole, so one that
 * exists can be trusted. Several vmtax processes may share the cache. Each holds a lock on its
 * draft, and whoever begins one removes the drafts that nobody holds.
 */
#include "image/image.h"

#include "base/base.h"
#include "base/files.h"
#include "base/json.h"
#include "base/pattern.h"
#include "base/source.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define UNFINISHED_PREFIX ".building-"
#define LARGEST_MANIFEST_MIB 1

Image *image_new(const char *id, const char *directory)
{
    Image *image = g_new0(Image, 1);
    image->id = g_strdup(id);
    image->directory = g_strdup(directory);
    image->disk_path = g_build_filename(directory, "root.img", NULL);
    image->kernel_path = g_build_filename(directory, "kernel", NULL);
    return image;
}

void image_free(Image *image)
{
    if (!image)
        return;
    g_free(image->id);
    g_free(image->hash);
    g_free(image->label);
    g_strfreev(image->packages);
    g_strfreev(image->kernels);
    g_strfreev(image->contents);
    g_free(image->kernel_release);
    g_free(image->built);
    g_free(image->directory);
    g_free(image->disk_path);
    g_free(image->kernel_path);
    json_decref(image->origin);
    g_free(image);
}

bool image_read_manifest(Image *image)
{
    g_autofree char *path = g_build_filename(image->directory, "manifest.json", NULL);
    g_autoptr(GBytes) text = source_read(path, LARGEST_MANIFEST_MIB, NULL);
    g_autoptr(json_t) manifest =
        text ? json_loadb(g_bytes_get_data(text, NULL), g_bytes_get_size(text), 0, NULL) : NULL;
    const char *hash, *suite, *packages, *kernel, *built;
    const char *kernels = "";
    const char *contents = "";
    json_int_t disk_bytes;
    json_t *original = NULL;
    if (json_unpack(manifest, "{s:s, s:s, s:s, s?s, s:s, s:s, s:I, s?o, s?s}", "hash", &hash,
                    "suite", &suite, "packages", &packages, "kernels", &kernels, "kernel", &kernel,
                    "built", &built, "disk_bytes", &disk_bytes, "original", &original, "contents",
                    &contents) != 0)
        return false;
    image->hash = g_strdup(hash);
    image->label = g_strdup(suite);
    image->packages = g_strsplit(packages, " ", -1);
    image->kernels = g_strsplit(kernels, " ", -1);
    image->contents = g_strsplit(contents, " ", -1);
    image->kernel_release = g_strdup(kernel);
    image->built = g_strdup(built);
    image->disk_bytes = (uint64_t)disk_bytes;
    image->origin = json_incref(original);
    return pattern_matches("^[0-9a-f]{64}\\z", hash) && !strchr(kernels, '/');
}

bool image_write_manifest(Image *image, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *packages = g_strjoinv(" ", image->packages);
    g_autofree char *kernels = g_strjoinv(" ", image->kernels);
    g_autofree char *contents = image->contents ? g_strjoinv(" ", image->contents) : NULL;
    image->built = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
    g_autoptr(json_t) manifest =
        json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:I, s:O*, s:s*}", "hash", image->hash, "suite",
                  image->label, "packages", packages, "kernels", kernels, "kernel",
                  image->kernel_release, "built", image->built, "disk_bytes",
                  (json_int_t)image->disk_bytes, "original", image->origin, "contents", contents);
    if (!manifest)
        return fail(error, "the image's path, kernel or command line is not UTF-8");
    g_autofree char *path = g_build_filename(image->directory, "manifest.json", NULL);
    return json_dump_file(manifest, path, JSON_INDENT(2)) == 0 ||
           fail_errno(error, "cannot write %s", path);
}

Image *image_open(const char *id, ImageCheck *is_whole, GError **error)
{
    g_autofree char *images = files_cache_path("images");
    g_autofree char *directory = g_build_filename(images, id, NULL);
    g_autoptr(Image) image = image_new(id, directory);
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR))
        return null_after(
            fail_as(error, ERROR_NOT_FOUND, "there is no image %s in %s", id, images));
    if (!image_read_manifest(image) || g_access(image->kernel_path, R_OK) != 0 || !is_whole(image))
        return null_after(
            refuse(error, "the cached image %s is damaged; remove %s, and it will be built again",
                   id, directory));
    return g_steal_pointer(&image);
}

bool image_look_up(const char *id, ImageCheck *is_whole, Image **image, GError **error)
{
    g_autoptr(GError) problem = NULL;
    *image = image_open(id, is_whole, &problem);
    return !problem || error_is(problem, ERROR_NOT_FOUND) || fail_with(error, &problem);
}

GPtrArray *image_list(ImageCheck *is_whole)
{
    GPtrArray *images = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    g_autofree char *directory = files_cache_path("images");
    g_auto(GStrv) names = files_list(directory);
    for_each_text(name, names) {
        Image *image = *name == '.' ? NULL : image_open(name, is_whole, NULL);
        if (image)
            g_ptr_array_add(images, image);
    }
    return images;
}

bool image_remove(const Image *image, GError **error)
{
    g_autofree char *path = g_build_filename(image->directory, "archives", NULL);
    g_autofree char *list = NULL;
    g_file_get_contents(path, &list, NULL, NULL);
    g_auto(GStrv) names = g_strsplit(text_or(list, ""), "\n", -1);
    for_each_text(name, names) {
        g_autofree char *archive = g_build_filename(image->directory, "..", name, NULL);
        if (pattern_matches("^[0-9a-f]+/profiles/[0-9a-f]+\\z", name))
            g_unlink(archive);
    }
    return files_remove_tree(image->directory, error);
}

ImageDraft *image_draft_new(GError **error)
{
    g_autofree char *images = files_cache_path("images");
    if (!files_make_directory(images, 0755, error))
        return null_after(fail_recode(error, ERROR_REFUSED));
    /* A build holds a lock on its directory, so one that can be locked was killed. */
    g_auto(GStrv) names = files_list(images);
    for_each_text(name, names) {
        g_autofree char *path = g_build_filename(images, name, NULL);
        int lock = g_str_has_prefix(name, UNFINISHED_PREFIX) ? files_try_lock(path) : -1;
        if (lock >= 0) {
            files_remove_tree(path, NULL);
            close(lock);
        }
    }

    /*
     * Until a new directory is locked, another process may take it for a dead build's. That process
     * holds the lock while it removes it, so one that is there once we have the lock is safe.
     */
    for (;;) {
        g_autofree char *directory = g_build_filename(images, UNFINISHED_PREFIX "XXXXXX", NULL);
        if (!g_mkdtemp_full(directory, 0755))
            return null_after(fail_errno(error, "cannot build in %s", images));
        int lock = files_try_lock(directory);
        if (lock >= 0 && g_access(directory, F_OK) == 0) {
            ImageDraft *draft = g_new(ImageDraft, 1);
            *draft = (ImageDraft){ g_steal_pointer(&directory), lock };
            return draft;
        }
        if (lock >= 0) {
            close(lock);
        } else if (errno != EWOULDBLOCK && errno != ENOENT) {
            fail_errno(error, "cannot lock %s", directory);
            g_rmdir(directory);
            return NULL;
        }
    }
}

Image *image_publish(const char *directory, const char *id, ImageCheck *is_whole, GError **error)
{
    g_autofree char *images = files_cache_path("images");
    g_autofree char *finished = g_build_filename(images, id, NULL);
    /* Where another process finished the same recipe first, its image is as good. */
    if (g_rename(directory, finished) == 0 || g_access(finished, F_OK) == 0)
        return image_open(id, is_whole, error);
    return null_after(fail_errno(error, "cannot move the image to %s", finished));
}

void image_draft_free(ImageDraft *draft)
{
    if (!draft)
        return;
    files_remove_tree(draft->directory, NULL);
    close(draft->lock);
    g_free(draft->directory);
    g_free(draft);
}
