/* Guest images in the cache. An image is known by the hash of its recipe. */
#pragma once

#include "guest/recipe.h"

typedef struct {
    char *id;   /* its recipe's */
    char *hash; /* SHA-256 of the disk and the kernel, as built */
    char *suite;
    GStrv packages;
    char *kernel_release;
    char *built; /* ISO 8601 */
    char *directory;
    char *disk_path;
    char *kernel_path;
    uint64_t disk_bytes;
} Image;

/* ERROR_NOT_FOUND if it has not been built. */
Image *image_open(const char *id, GError **error);
/* Refuses an image that is not cached and that this machine lacks the tools for. */
bool image_check_obtainable(const Recipe *recipe, GError **error);
/* From the cache, or else built now. */
Image *image_ensure(const Recipe *recipe, GError **error);
/* Where an image has this kernel and its modules; NULL is its own kernel. */
char *image_kernel_directory(const char *image_directory, const char *kernel);
/* Every image in the cache: Image. */
GPtrArray *image_list(void);
bool image_remove(const Image *image, GError **error);
void image_free(Image *image);

/* Refuses, naming what to install, where this machine cannot build an image. */
bool image_check_tools(GError **error);
/* Runs the recipe in an empty directory and describes the result in its manifest. */
bool image_build(const Recipe *recipe, const char *directory, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)
