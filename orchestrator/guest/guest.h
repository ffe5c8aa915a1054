/*
 * One boot of a guest: a transient domain on throw-away disks, with a link to its agent. What
 * differs between guests is in their GuestKind, and nothing outside a kind's files asks which it
 * is.
 */
#pragma once

#include "guest/console.h"
#include "guest/domain-xml.h"
#include "guest/storage.h"

#include <jansson.h>

#define GUEST_NAME_PREFIX "vmtax-"
/* libvirt keeps an AppArmor profile for each UUID for good, so visits use the same ones again. */
#define GUEST_UUID_START "766d7461-7800-4000-8000-6775657374"
#define GUEST_UUID_END 0xaa /* of the first guest that runs at a time; further ones count on */
#define GUEST_UUID GUEST_UUID_START "aa"
#define EMULATED_PATIENCE 10 /* multiplies time limits */

typedef struct Guest Guest;

/* What a guest that is up says of itself. */
typedef struct {
    json_t *system;    /* a visit's section "guest"; NULL if the guest did not answer */
    GPtrArray *doubts; /* a sentence for each thing that was asked of it and is not verified */
    int threads;       /* the vCPUs, unless its kernel leaves some idle */
    bool is_ignored;   /* its kernel or its CPU is not as the configuration asks */
    int disk_queues;   /* these two are those that its kernel uses; 0 if that is unknown */
    int net_queues;
} Inspection;

/* Each is the name of a step of images/guest/reset.sh. */
typedef enum {
    RESET_AFTER_BOOT,    /* uses its memory and its scratch disk once, and goes on as the next */
    RESET_BEFORE_VISIT,  /* fails if a workload has left something that only a boot undoes */
    RESET_BEFORE_SAMPLE, /* empties its caches */
} ResetStep;

typedef struct {
    const char *scratch;     /* the directory that workloads write to */
    const char *file_system; /* of that directory; NULL if it is unknown */
    const DomainTraits *traits;
    const char *agent;   /* the resource that a login uploads; NULL if the guest boots with it */
    const char *element; /* of the study, which names the login */
    bool uses_sudo;      /* a login other than root's needs it */
    int boot_limit_s;    /* unless the study has a boot-limit */
    int typical_boot_s;  /* these two are for estimates */
    int emulated_boot_s;
    bool has_kernel_console; /* its console tells why a workload failed */
    bool needs_trial;        /* only a boot can tell whether a configuration is within its reach */
    const char *booting;     /* for progress */
    const char *settling;    /* likewise, if it is left alone before its samples; else NULL */
    const char *plural;      /* for messages: "dropped from ..." */

    /* The steps of a boot, in order. The first may be NULL, and the second sets the link. */
    bool (*add_files)(Guest *guest, DomainSpec *domain, GError **error);
    bool (*log_in)(Guest *guest, GError **error);
    bool (*settle)(Guest *guest, GError **error);
    /* Fails unless the guest is as its configuration asks. */
    bool (*inspect)(Guest *guest, Inspection *inspection, GError **error);
    /* Brings it to one state, whatever has run in it. NULL if that is not known to be possible. */
    bool (*reset)(Guest *guest, ResetStep step, GError **error);
    /* A plan's sentence on the configuration's guest. May be NULL. */
    char *(*describe)(const Configuration *configuration);
} GuestKind;

/* What guests boot, laid out where QEMU can open it. Any number of boots may share one. */
typedef struct {
    const GuestKind *kind;
    Storage *storage;
    const ImageSpec *spec; /* for its login and its time limits */
    Chassis chassis;
    Firmware firmware;
    /* These are for a kernel that is booted directly. */
    const char *directory;    /* on this machine, with the image's kernels */
    const char *command_line; /* that the configuration's parameters are added to */
    char *kernel_path;        /* these two are in the storage */
    char *initrd_path;
} GuestDisk;

typedef enum {
    GUEST_OPENING_DIRECTLY, /* only ever the stage of a failure */
    GUEST_STARTING,
    GUEST_PINNING,
    GUEST_BOOTING,
    GUEST_LOGGING_IN,
    GUEST_MOUNTING,
} GuestStage;

typedef struct {
    const GuestDisk *disk;
    DomainSpec domain;                  /* without its files, which the boot adds */
    const Configuration *configuration; /* NULL for a guest that is not measured */
    uint64_t scratch_mib;
    bool is_reset_after_boot; /* that formats its scratch disk, so the boot need not */
    int patience;             /* multiplies time limits */
    int abort_fd;             /* ends every wait for the guest once readable; -1 for none */
    GuestStage *stage;        /* kept at the one that the boot is in; may be NULL */
} GuestRequest;

struct Guest {
    GuestRequest request; /* what it points to must outlast the guest */
    const GuestKind *kind;
    Hypervisor *hypervisor;
    virDomain *domain;
    Console *console;
    Link *host;
    Link *link;
    const Pinning *pinning;
    LinkKey *key;     /* made for this boot */
    GPtrArray *files; /* the paths of this boot's files, until QEMU has opened them */
    int qemu_pid;
    const QemuBinary *qemu; /* NULL for libvirt's usual one */
    bool is_program_unseen; /* only root could see that the process is that one */
    Switch vhost;    /* whether it serves the cards; as found without one, or if that is unknown */
    GArray *workers; /* int: the kernel's threads for that QEMU */
    bool is_memory_unverified; /* it is bound to nodes, and only root could see where it is */
    int abort_fd;
    int ssh_port;
    unsigned context_id; /* if it is reached over vsock, and so has no card for SSH; else 0 */
    char *host_key;      /* once it is known */
    bool keeps_log;      /* it has failed, so QEMU's log may tell why */
    bool has_powered_off;
};

/* Takes `storage`. That is NULL after an error, and so is the result then. */
GuestDisk *guest_disk_new(const GuestKind *kind, const ImageSpec *spec, Storage *storage);
void guest_disk_free(GuestDisk *disk);

/* For a guest with a name of its own and no network, to which the caller adds what it needs. */
GuestRequest guest_request(const GuestDisk *disk, const Facts *host, const GuestSpec *hardware,
                           const Pinning *pinning);
/* Makes the domain, paused, and reads its pinning and its memory back. */
Guest *guest_create(const GuestRequest *request, GError **error);
/* The same, and only then lets it run. */
Guest *guest_launch(const GuestRequest *request, GError **error);
/* Waits for its boot, and logs in. */
bool guest_await(Guest *guest, GError **error);
/* Both of those. */
Guest *guest_boot(const GuestRequest *request, GError **error);
/* Fails if QEMU lives on, where it would share the next guest's CPUs. */
bool guest_stop(Guest *guest, GError **error);
/* Stops it too. */
void guest_destroy(Guest *guest);

/* Its threads are on their CPUs, and its memory on its nodes. */
bool guest_verify_pinning(Guest *guest, GError **error);
/* Stops its vCPUs until it is woken. */
bool guest_suspend(const Guest *guest, GError **error);
/* Moves it to `pinning`, which takes the place of its request's, and lets it run again. */
bool guest_wake(Guest *guest, const Pinning *pinning, GError **error);
/* Asks the kind. Sets `inspection` if it fails too. */
bool guest_inspect(Guest *guest, Inspection *inspection, GError **error);
void guest_inspection_clear(Inspection *inspection);
/* Fails early on a signal, or if the guest stops. */
bool guest_pause(const Guest *guest, int ms, GError **error);
/* Adds the end of the console to an error that is set, keeps QEMU's log, and returns false. */
bool guest_explain(Guest *guest, GError **error);

/* The rest is for the kinds. */
/* The path of a new file of this boot's. Takes `content`, which is NULL after an error. */
const char *guest_add_file(Guest *guest, const char *part, GBytes *content, GError **error);
bool guest_add_overlay(Guest *guest, DomainSpec *domain, GError **error);
bool guest_add_disks(Guest *guest, DomainSpec *domain,
                     GError **error); /* that and a scratch disk */
int guest_boot_timeout_s(const Guest *guest);
void guest_enter_stage(const Guest *guest, GuestStage stage);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guest, guest_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestDisk, guest_disk_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inspection, guest_inspection_clear)
