/* The guest as libvirt's domain XML. No I/O. */
#pragma once

#include "guest/original.h"
#include "plan/placement.h"

#define SCRATCH_SERIAL "vmtax-scratch"
#define DOMAIN_NAME_SIZE 32

/* On the first bus, beyond a template's own. Linux names cards and disks in this order. */
typedef enum {
    SLOT_SSH = 16,
    SLOT_TAP,
    SLOT_NETWORK,
    SLOT_CONTROLLER,
    SLOT_ROOT,
    SLOT_SCRATCH,
    SLOT_SEED,
    SLOT_SCREEN,
} DomainSlot;

/* What a guest's system needs of its domain beyond the usual. The texts are lines of XML. */
typedef struct {
    const char *const *cpu_features; /* "-vmx", unless the configuration names that feature */
    const char *kvm_features;        /* for <features> */
    const char *kvm_clock;
    const char *emulated_clock;
    bool measures_root_disk; /* workloads write to it, so it gets the study's cache and I/O */
    /* libvirt's word for a network card that the system has a driver for. */
    const char *(*choose_card)(const Chassis *chassis);
} DomainTraits;

typedef struct {
    char name[DOMAIN_NAME_SIZE];
    const char *uuid; /* NULL: a new one */
    bool emulated;
    bool amd_host;
    bool makes_thread_contexts; /* libvirt would, for memory that is bound to nodes */
    bool has_huge_page_mount;   /* libvirt has a hugetlbfs for the hardware's size of page */
    const Pinning *pinning;
    const GuestSpec *hardware;
    const char *const *features; /* "+pcid", "-rtm"; may be NULL */
    const DomainTraits *traits;  /* NULL for none */
    Chassis chassis;
    Firmware firmware;
    const char *variables_path; /* UEFI's, which libvirt makes */

    const char *kernel_path; /* NULL: the disk's own boot loader starts it */
    const char *initrd_path;
    const char *const *parameters; /* for that kernel; may be NULL */
    const char *authorized_key;    /* for its command line, without the type; may be NULL */

    const char *disk_path; /* qcow2 */
    const char *base_path; /* one whole file beneath it; NULL: libvirt reads what is there */
    const char *base_format;
    bool keeps_base_owner;    /* QEMU can read it as it is */
    const char *scratch_path; /* these two may be NULL */
    const char *seed_path;

    const char *tap;         /* for a second network card; may be NULL */
    const char *network_mac; /* of the card on the hardware's network or bridge */
    bool has_route_out;
    bool has_vsock; /* for SSH, in place of a card on QEMU's user network */
    int ssh_port;   /* on the host's loopback, to which that network forwards */
} DomainSpec;

char *domain_xml(const DomainSpec *spec);
/* The pairs of queues of the card on the tap device; 0 without one. */
int domain_tap_queues(const DomainSpec *spec);
/* Likewise of the card on the hardware's network or bridge. */
int domain_network_queues(const DomainSpec *spec);
bool domain_has_virtio_cards(const DomainSpec *spec);
/* These two are about the disk that workloads write to. */
bool domain_measures_virtio_disk(const DomainSpec *spec);
int domain_io_threads(const DomainSpec *spec);
