/* What a QEMU command line tells. Its arguments each end with a NUL. */
#pragma once

#include "wire/wire.h"

/* libvirt asks QEMU what it can do by starting one with no machine, which runs no guest code. */
bool qemu_is_probe(const Buffer *line);
/* Appends the name given with -name, if there is one. */
bool qemu_guest_name(const Buffer *line, Buffer *name);
/* Whether the program is QEMU, and KVM the first accelerator that it will try. */
bool qemu_asks_for_kvm(const Buffer *line);
/* QEMU calls the threads of KVM's vCPUs "CPU 0/KVM" and so on. */
bool qemu_is_kvm_thread(const char *thread_name);
/* Whether an argument has a path within `directory`. */
bool qemu_names_directory(const Buffer *line, const char *directory);
