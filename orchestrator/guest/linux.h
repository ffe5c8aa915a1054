/* The kinds of guest with Linux, which vmtax boots directly so that it can choose the kernel. */
#pragma once

#include "guest/guest.h"

#define GUEST_SCRATCH "/scratch"

extern const GuestKind built_guest;
extern const GuestKind own_guest;
/* The one boot that prepares the user's own image. It writes to the disk itself. */
extern const GuestKind cloud_image_first_boot;
extern const GuestKind template_first_boot;

/* The program that makes a cloud image's seed. Refuses without one, naming what to install. */
char *own_find_seed_tool(GError **error);

/* Where an image has this kernel and its modules; NULL is its own kernel. */
char *linux_kernel_directory(const char *image_directory, const char *kernel);
/* Asks the guest's system to power off, and waits until it has. */
bool linux_power_off(Guest *guest, int timeout_s, GError **error);

/* The rest is for those kinds. These are the members of GuestKind that they have in common. */
#define LINUX_GUEST                                                                                \
    .scratch = GUEST_SCRATCH, .file_system = "ext4", .typical_boot_s = 6, .emulated_boot_s = 15,   \
    .has_kernel_console = true, .booting = "booting", .plural = "place guest",                     \
    .inspect = linux_inspect

/* The kernel that the guest is to boot; NULL for the image's own. */
const char *linux_chosen_kernel(const Guest *guest);
/* Where the configuration names a kernel, sets `path` to a copy of that one's `part`. */
bool linux_add_chosen(Guest *guest, const char *part, const char **path, GError **error);
bool linux_run_script(const Guest *guest, const char *resource, const char *argument, int timeout_s,
                      GError **error);
/* Formats it and mounts it. */
bool linux_make_scratch(const Guest *guest, const char *scratch_device, GError **error);
/* Does nothing unless the guest has a network. */
bool linux_join_network(const Guest *guest, GError **error);
bool linux_inspect(Guest *guest, Inspection *inspection, GError **error);
