/* One boot of the guest: a transient domain on throw-away disks, with a link to its agent. */
#pragma once

#include "guest/console.h"
#include "guest/storage.h"
#include "plan/placement.h"

#define GUEST_NAME_PREFIX "vmtax-"
/* libvirt keeps an AppArmor profile for each UUID for good, and one guest runs at a time. */
#define GUEST_UUID "766d7461-7800-4000-8000-6775657374aa"
#define GUEST_SCRATCH "/scratch"

typedef enum {
    GUEST_OPENING_DIRECTLY, /* only ever the stage of a failure */
    GUEST_STARTING,
    GUEST_PINNING,
    GUEST_BOOTING,
    GUEST_LOGGING_IN,
    GUEST_MOUNTING,
} GuestStage;

typedef struct {
    Hypervisor *hypervisor;
    Storage *storage;
    const Image *image;      /* NULL for Windows */
    const Original *windows; /* NULL for Linux */
    WindowsSetting windows_setting;
    const char *name; /* of the domain */
    const Pinning *pinning;
    const GuestSpec *hardware;
    const char *const *parameters;
    const char *kernel;          /* one of the image's others; NULL for its own */
    const char *const *features; /* may be NULL */
    uint64_t scratch_mib;
    const char *tap;        /* the host's end of a second network card; may be NULL */
    const char *machine_id; /* the host's, which the card on a network gets its MAC from */
    const ImageSpec *own;   /* NULL unless the image is the user's own */
    bool is_first_boot;     /* of that: by its boot loader, with no scratch disk and no overlay */
    bool has_route_out;
    bool amd_host;
    int patience;      /* multiplies time limits */
    int abort_fd;      /* ends every wait for the guest once readable; -1 for none */
    GuestStage *stage; /* kept at the one that the boot is in; may be NULL */
} GuestRequest;

typedef struct {
    Hypervisor *hypervisor;
    virDomain *domain;
    Console *console;
    Link *host;
    Link *link;
    const Pinning *pinning;
    int qemu_pid;
    GArray *workers;           /* int: the kernel's threads for that QEMU */
    bool is_memory_unverified; /* it is bound to nodes, and only root could see where it is */
    int abort_fd;
    int ssh_port;
    char *host_key; /* once it is known */
    bool keeps_log; /* it has failed, so QEMU's log may tell why */
    bool has_powered_off;
} Guest;

const Original *guest_original(const GuestRequest *request);

/* Makes the domain, paused, and reads its pinning and its memory back. */
Guest *guest_create(const GuestRequest *request, const LinkKey *key, GError **error);
/* The same, and only then lets it run, and logs in. */
Guest *guest_boot(const GuestRequest *request, GError **error);
/* Asks the guest's system to power off, and waits until it has. */
bool guest_power_off(Guest *guest, int timeout_s, GError **error);
/* Fails if QEMU lives on, where it would share the next guest's CPUs. */
bool guest_stop(Guest *guest, GError **error);
/* Stops it too. */
void guest_destroy(Guest *guest);

/* Whether a VM of this name is a guest of some run's. */
bool guest_is_named(const char *name);
/* Destroys every such guest, and returns their names. Only for the holder of the claim. */
GStrv guest_sweep(const Hypervisor *hypervisor, GError **error);

/* Its threads are on their CPUs, and its memory on its nodes. */
bool guest_verify_pinning(Guest *guest, GError **error);
/* Adds the end of the console to an error that is set, keeps QEMU's log, and returns false. */
bool guest_explain(Guest *guest, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guest, guest_destroy)
