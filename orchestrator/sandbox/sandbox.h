/* The guest image's programs on the host, confined, with a link to an agent among them. */
#pragma once

#include "image/image.h"
#include "link/link.h"

#define SANDBOX_SCRATCH "/scratch"

/* What all the sandboxes of a run have in common. */
typedef struct {
    Link *host;
    unsigned id;
    char *tree;
    char *scratch_parent;
    bool is_apart_from_pool; /* their scratch files are on another file system than a guest's */
} SandboxBase;

typedef struct {
    const SandboxBase *base;
    const CpuSet *cpus;
    uint64_t memory_mib; /* 0 for no limit */
    int abort_fd;        /* ends every wait for it once readable; -1 for none */
} SandboxRequest;

typedef struct {
    Link *link;
    Link *host;
    int pid;             /* of its process 1 on the host: /proc/PID/ns/net is its network */
    uint64_t memory_mib; /* 0 if none was asked for, or no cgroup could be made */
    Workspace *workspace;
} Sandbox;

/* Refuses, with the way out, where this host or this user cannot have a sandbox. */
bool sandbox_check_available(Link *host, GError **error);
/*
 * Unpacks the image unless that is done. `pool_copy` is its disk in libvirt's pool, or NULL.
 * Scratch files then go beside that, as a guest's do.
 */
SandboxBase *sandbox_prepare(Link *host, const Image *image, const char *pool_copy, GError **error);
void sandbox_base_free(SandboxBase *base);
/* Removes a lab host's trees of the image. This machine's go with the image itself. */
bool sandbox_forget_image(Link *host, const Image *image, GError **error);

Sandbox *sandbox_open(const SandboxRequest *request, GError **error);
/* Ends all its processes and removes its scratch files, as the end of vmtax does too. */
void sandbox_close(Sandbox *sandbox);

/* The CPUs that the host's kernel lets its agent, and so whatever that starts, run on. */
bool sandbox_read_cpus(const Sandbox *sandbox, CpuSet *cpus, GError **error);
/* The type of the file system that holds its scratch directory: "xfs". */
char *sandbox_read_file_system(const Sandbox *sandbox, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SandboxBase, sandbox_base_free)
