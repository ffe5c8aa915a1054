/* An image's files as a directory on the host, since an ordinary user cannot mount its disk. */
#pragma once

#include "guest/image.h"
#include "link/link.h"

/* Refuses, naming what to install, where the host cannot unpack an image. */
bool tree_check_tools(Link *host, GError **error);
/*
 * Its path, where it is unpacked once. All its files are `owner`'s. `pool_copy`, which may be NULL,
 * is the image's disk on the host, and saves sending that to a lab host again.
 */
char *tree_ensure(Link *host, const Image *image, const char *pool_copy, unsigned owner,
                  GError **error);
/* Removes a lab host's trees of the image. This machine's go with the image itself. */
bool tree_forget_image(Link *host, const Image *image, GError **error);
