/* Builds an image from Debian's packages, and carries one to a host that cannot build it. */
#pragma once

#include "image/image.h"
#include "image/recipe.h"

/* An ImageCheck. */
bool build_is_whole(const Image *image);
/* Refuses, naming what to install, where this machine cannot build an image. */
bool build_check_tools(GError **error);
/* From the cache, or else built now. It lacks the recipe's guest installs. */
Image *build_ensure(const Recipe *recipe, GError **error);
/* Hashes the files that were laid out in the draft, and makes them the recipe's image `id`. */
Image *build_publish(const Recipe *recipe, const ImageDraft *draft, const char *id,
                     const char *kernel_release, GError **error);

/* As one file, a gzipped tar. */
bool build_export(const Image *image, const char *path, GError **error);
/* Checks the image against its hash, and puts it in the cache, unless that has one of its id. */
Image *build_import(const char *path, GError **error);
