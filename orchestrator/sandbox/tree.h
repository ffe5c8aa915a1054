/* An image's files as a directory, since an ordinary user cannot mount its disk. */
#pragma once

#include "guest/image.h"

/* Refuses, naming what to install, where this machine cannot unpack an image. */
bool tree_check_tools(GError **error);
/* Its path in the image's directory, where it is unpacked once. All its files are `owner`'s. */
char *tree_ensure(const Image *image, unsigned owner, GError **error);
