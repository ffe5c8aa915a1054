/* The initramfs of one run: init, the agent, a kernel's modules and the run's public key. */
#pragma once

#include <glib.h>

GBytes *initrd_make(const char *kernel_directory, const char *authorized_key, GError **error);
