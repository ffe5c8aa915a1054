/* The connection to libvirt's QEMU driver, and what it can run. */
#pragma once

#include "guest/qemu-binary.h"
#include "host/facts.h"
#include "link/link.h"

#include <libvirt/libvirt.h>

typedef enum {
    DRIVER_SYSTEM,   /* root's daemon, whose QEMU is confined */
    DRIVER_SESSION,  /* the user's own daemon */
    DRIVER_EMBEDDED, /* no daemon: the driver runs in this process */
} DriverKind;

typedef struct {
    Link *host;
    virConnect *connection; /* replaced when the daemon has been restarted */
    int revivals;           /* how often it has been */
    DriverKind driver;
    char *uri;
    char *libvirt_version;
    char *qemu_version;
    GPtrArray *other_qemus;     /* QemuBinary: those that the study names */
    bool makes_thread_contexts; /* see domain-xml.c */
    bool has_failed_vsock;      /* so later guests get the user network at once */
    char *why_emulated;         /* NULL where guests run under KVM */
    Workspace *embedded_root;
} Hypervisor;

/* Refuses a URI that vmtax cannot drive. NULL, which lets vmtax choose, is fine. */
bool hypervisor_check_uri(const char *uri, GError **error);
/* With no URI: the system's daemon if it will have us, else a session, else no daemon. */
Hypervisor *hypervisor_open(const char *uri, Link *host, const Facts *facts, GError **error);
/* For cleaning up: no versions, and no error but NULL where no daemon of the system's is in use. */
bool hypervisor_open_daemon(const char *uri, Link *host, Hypervisor **hypervisor, GError **error);
/* Whether the daemon still answers on this connection. */
bool hypervisor_is_alive(const Hypervisor *hypervisor);
/* Connects anew unless it does, waiting for a daemon that is being restarted. */
bool hypervisor_revive(Hypervisor *hypervisor, GError **error);
void hypervisor_close(Hypervisor *hypervisor);

/* The names of the domains that run. */
GStrv hypervisor_list_running(const Hypervisor *hypervisor, GError **error);

/* Adds its driver and its versions to a survey. */
void hypervisor_survey(const Hypervisor *hypervisor, Facts *found);
/* Adds its limit on the vCPUs of a machine type, if it knows that type. NULL is the usual one. */
void hypervisor_survey_machine(const Hypervisor *hypervisor, const char *machine, Facts *found);

/* The survey of a QEMU that the study names, which is made at the first call. */
const QemuBinary *hypervisor_find_qemu(Hypervisor *hypervisor, const char *path, GError **error);
/* Its limit for a machine type. 0, with a refusal, if libvirt cannot run that type with it. */
int hypervisor_ask_most_vcpus(const Hypervisor *hypervisor, const char *path, const char *machine,
                              GError **error);
/* The way out, if libvirt's last error may mean that its daemon is kept from a QEMU. Else "". */
const char *hypervisor_advise_on_qemu(const Hypervisor *hypervisor);

/* Why guests cannot run under KVM, as far as a survey knows, or NULL if they can. */
const char *hypervisor_why_emulated(const Facts *facts);
/* Fails if libvirt or any of those QEMUs is no longer what it was at first. */
bool hypervisor_check_unchanged(const Hypervisor *hypervisor, GError **error);
/* Sets an error that ends with libvirt's own. Call it first: libvirt's next call forgets it. */
bool hypervisor_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hypervisor, hypervisor_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomain, virDomainFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStorageVol, virStorageVolFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(virStoragePool, virStoragePoolFree)
