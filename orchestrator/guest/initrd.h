/* The initramfs of one run: init, the agent, the image's modules and the run's public key. */
#pragma once

#include "guest/image.h"

GBytes *initrd_make(const Image *image, const char *authorized_key, GError **error);
