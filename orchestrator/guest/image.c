/* An image's directory appears by a rename once it is whole, so one that exists can be trusted. */
#include "guest/image.h"

#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <unistd.h>

#define UNFINISHED_PREFIX ".building-"
#define TURN_POLL_US (200 * G_TIME_SPAN_MILLISECOND)

void image_free(Image *image)
{
    if (!image)
        return;
    g_free(image->id);
    g_free(image->hash);
    g_free(image->suite);
    g_strfreev(image->packages);
    g_strfreev(image->kernels);
    g_free(image->kernel_release);
    g_free(image->built);
    g_free(image->directory);
    g_free(image->disk_path);
    g_free(image->kernel_path);
    g_free(image->command_line);
    g_free(image->host);
    g_free(image);
}

Image *image_new(const char *id, const char *directory)
{
    Image *image = g_new0(Image, 1);
    image->id = g_strdup(id);
    image->directory = g_strdup(directory);
    image->disk_path = g_build_filename(directory, "root.img", NULL);
    image->kernel_path = g_build_filename(directory, "kernel", NULL);
    return image;
}

bool image_is_own(const Image *image)
{
    return image->original.kind != IMAGE_BUILT;
}

static bool has_its_files(const Image *image)
{
    GStatBuf disk;
    return g_access(image->kernel_path, R_OK) == 0 &&
           (image->is_in_pool ||
            (g_stat(image->disk_path, &disk) == 0 &&
             (image_is_own(image) || (uint64_t)disk.st_size == image->disk_bytes)));
}

Image *image_open(const char *id, GError **error)
{
    g_autofree char *images = files_cache_path("images");
    g_autofree char *directory = g_build_filename(images, id, NULL);
    g_autoptr(Image) image = image_new(id, directory);
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR)) {
        fail_as(error, ERROR_NOT_FOUND, "there is no image %s in %s", id, images);
        return NULL;
    }
    if (!image_read_manifest(image) || !has_its_files(image)) {
        refuse(error, "the cached image %s is damaged; remove %s, and it will be built again", id,
               directory);
        return NULL;
    }
    return g_steal_pointer(&image);
}

bool image_look_up(const char *id, Image **image, GError **error)
{
    g_autoptr(GError) problem = NULL;
    *image = image_open(id, &problem);
    if (!problem || error_is(problem, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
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

/*
 * Until a new directory is locked, another process may take it for a dead build's. That process
 * holds the lock while it removes the directory, so one that is there once we have the lock is
 * safe.
 */
static ImageDraft *make_locked_draft(const char *images, GError **error)
{
    for (;;) {
        g_autofree char *directory = g_build_filename(images, UNFINISHED_PREFIX "XXXXXX", NULL);
        if (!g_mkdtemp_full(directory, 0755)) {
            fail_errno(error, "cannot build in %s", images);
            return NULL;
        }
        int lock = files_try_lock(directory);
        if (lock < 0 && errno != EWOULDBLOCK && errno != ENOENT) {
            fail_errno(error, "cannot lock %s", directory);
            g_rmdir(directory);
            return NULL;
        }
        if (lock < 0)
            continue;
        if (g_access(directory, F_OK) == 0) {
            ImageDraft *draft = g_new(ImageDraft, 1);
            *draft = (ImageDraft){ .directory = g_steal_pointer(&directory), .lock = lock };
            return draft;
        }
        close(lock);
    }
}

ImageDraft *image_draft_new(GError **error)
{
    g_autofree char *images = files_cache_path("images");
    if (!files_make_directory(images, 0755, error)) {
        fail_recode(error, ERROR_REFUSED);
        return NULL;
    }
    remove_dead_builds(images);
    return make_locked_draft(images, error);
}

Image *image_publish(const char *directory, const char *id, GError **error)
{
    g_autofree char *images = files_cache_path("images");
    g_autofree char *finished = g_build_filename(images, id, NULL);
    /* Where another process finished the same recipe first, its image is as good. */
    if (g_rename(directory, finished) == 0 || g_access(finished, F_OK) == 0)
        return image_open(id, error);
    fail_errno(error, "cannot move the image to %s", finished);
    return NULL;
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

bool image_check_obtainable(const Recipe *recipe, GError **error)
{
    g_autoptr(Image) image = image_open(recipe->id, NULL);
    g_autoptr(Image) whole = image_open(recipe->whole_id, NULL);
    return image || whole || image_check_tools(error);
}

/* The runs of a fleet start together, and one of them builds for all. Returns the lock, or -1. */
static int await_turn(const ImageDraft *draft, GError **error)
{
    g_autofree char *images = g_path_get_dirname(draft->directory);
    for (bool is_told = false; interrupt_check(error); g_usleep(TURN_POLL_US), is_told = true) {
        int lock = files_try_lock(images);
        if (lock >= 0)
            return lock;
        if (errno != EWOULDBLOCK) {
            fail_errno(error, "cannot lock %s", images);
            return -1;
        }
        if (!is_told)
            progress_tell(PROGRESS_STEP, "waiting for another vmtax to build its image");
    }
    return -1;
}

static Image *build_unless_there(const Recipe *recipe, const ImageDraft *draft, GError **error)
{
    Image *image = image_open(recipe->id, NULL);
    if (image)
        return image;
    progress_tell(PROGRESS_NOTE, "Building the guest image %s from Debian %s; this is done once.",
                  recipe->id, recipe->suite);
    return image_build(recipe, draft->directory, error)
               ? image_publish(draft->directory, recipe->id, error)
               : NULL;
}

Image *image_ensure(const Recipe *recipe, GError **error)
{
    Image *image = NULL;
    if (!image_look_up(recipe->id, &image, error) || image)
        return image;
    g_autoptr(ImageDraft) draft = image_check_tools(error) ? image_draft_new(error) : NULL;
    int lock = draft ? await_turn(draft, error) : -1;
    if (lock < 0)
        return NULL;
    image = build_unless_there(recipe, draft, error);
    close(lock);
    return image;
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
    image_remove_archives(image);
    return files_remove_tree(image->directory, error);
}
