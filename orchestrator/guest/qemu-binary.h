/* A QEMU that a study names in place of libvirt's usual one. */
#pragma once

#include "link/link.h"

#include <libvirt/libvirt.h>

typedef struct {
    char *path;     /* as the study has it; may be a script that ends by executing QEMU */
    char *program;  /* the file that then runs */
    char *version;  /* "10.0.3" */
    char *identity; /* the version, and the hashes of those files */
    char *stamp;    /* changes whenever one of those files may have */
} QemuBinary;

/* Refuses a path at which the host has nothing to execute. Starts nothing. */
bool qemu_binary_check_file(Link *host, const char *path, GError **error);
/* Starts it with no machine, to see what it is. Refuses what is no QEMU. */
QemuBinary *qemu_binary_survey(Link *host, const char *path, GError **error);
void qemu_binary_free(QemuBinary *binary);
bool qemu_binary_check_unchanged(Link *host, const QemuBinary *binary, GError **error);

/*
 * The domain's process has this version and runs this program. `is_unseen` is set where only root
 * could see the program.
 */
bool qemu_binary_verify_running(Link *host, const QemuBinary *binary, virDomain *domain, int pid,
                                bool *is_unseen, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QemuBinary, qemu_binary_free)
