/* The user's own image: an overlay on the original, prepared once by booting it. */
#pragma once

#include "guest/image.h"
#include "run/preflight.h"

/* Refuses an original that is missing or in use, and a study that could not boot it. */
bool own_image_check(const Preflight *preflight, GError **error);
/* From the cache, or else prepared now. All errors but an interruption are ERROR_REFUSED. */
Image *own_image_ensure(const Preflight *preflight, const Recipe *recipe, const char *downloads,
                        GError **error);
/* Fails once the original has been written, which spoils the overlay. Any other image passes. */
bool own_image_check_unchanged(const Image *image, Link *host, GError **error);
/* The cloud image or the template that the study names. */
bool own_image_find(const Preflight *preflight, Original *original, GError **error);
