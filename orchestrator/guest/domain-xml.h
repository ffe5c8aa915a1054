/* The guest as libvirt's domain XML. No I/O. */
#pragma once

#include "plan/placement.h"

typedef struct {
    const char *name;
    bool emulated;
    bool amd_host;
    const Pinning *pinning;
    const char *const *parameters; /* for the guest's kernel */
    const char *const *features;   /* "+pcid", "-rtm"; may be NULL */
    const char *kernel_path;
    const char *initrd_path;
    const char *base_path;
    const char *overlay_path;
    const char *scratch_path;
    const char *scratch_cache;
    const char *tap; /* for a second network card; may be NULL */
    int ssh_port;    /* on the host's loopback */
} DomainSpec;

char *domain_xml(const DomainSpec *spec);
