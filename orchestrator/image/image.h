/* The cache of guest images. An image is a directory there, with its kernels and a manifest. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *id;    /* its directory's name, which is a hash of all that it was made from */
    char *hash;  /* 64 hex digits that no other making of it has, unless its files are the same */
    char *label; /* for lists: a Debian release, "cloud" or "template" */
    GStrv packages;
    GStrv kernels;  /* beside its own */
    GStrv contents; /* by recipe_list_contents(); NULL or empty if it serves no other recipe */
    char *kernel_release;
    char *built; /* ISO 8601 */
    char *directory;
    char *disk_path;
    char *kernel_path;
    uint64_t disk_bytes;
    json_t *origin; /* the manifest's section that only its kind reads; may be NULL */
} Image;

/* Whether an image is of the caller's kind, and has what that kind needs. */
typedef bool ImageCheck(const Image *image);

/* With its paths set, and all else empty. */
Image *image_new(const char *id, const char *directory);
/* ERROR_NOT_FOUND if it has not been made. One that fails `is_whole` is refused as damaged. */
Image *image_open(const char *id, ImageCheck *is_whole, GError **error);
/* As image_open(), but one that is not there is no error. */
bool image_look_up(const char *id, ImageCheck *is_whole, Image **image, GError **error);
/* Every Image in the cache that passes. */
GPtrArray *image_list(ImageCheck *is_whole);
/* With the archives of the profiles in it, so that the next run installs them anew. */
bool image_remove(const Image *image, GError **error);
void image_free(Image *image);

bool image_read_manifest(Image *image);
/* Sets `built`. */
bool image_write_manifest(Image *image, GError **error);

/* A directory in the cache that an image is made in. Freeing it removes what was not published. */
typedef struct {
    char *directory;
    int lock;
} ImageDraft;

ImageDraft *image_draft_new(GError **error);
/* Makes `directory`, which is the draft's or one inside it, the image `id`. */
Image *image_publish(const char *directory, const char *id, ImageCheck *is_whole, GError **error);
void image_draft_free(ImageDraft *draft);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImageDraft, image_draft_free)
