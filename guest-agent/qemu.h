/* What a QEMU command line tells. Its arguments each end with a NUL. */
#pragma once

#include "wire/wire.h"

/* libvirt asks QEMU what it can do by starting one with no machine, which runs no guest code. */
bool qemu_is_probe(const Buffer *command_line);
/* Appends the name given with -name, if there is one. */
bool qemu_guest_name(const Buffer *command_line, Buffer *name);
