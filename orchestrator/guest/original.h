/* The user's own image as it was found, which is only ever read. It owns none of its texts. */
#pragma once

#include "guest/hypervisor.h"
#include "study/study.h"

typedef enum {
    BUS_VIRTIO,
    BUS_SCSI,
    BUS_SATA,
    BUS_IDE,
} DiskBus;

/* Indexed by the enum, and ends with NULL. */
extern const char *const disk_bus_names[];

/* What an image needs of its machine, to find its disk and its network card where it left them. */
typedef struct {
    const char *machine; /* NULL: q35 */
    bool is_uefi;
    const char *rom; /* the path of firmware that is no flash, be it UEFI or a BIOS; may be NULL */
    DiskBus disk_bus;
    const char *scsi_model;  /* libvirt's word; NULL: virtio-scsi */
    const char *controllers; /* of PCI, as libvirt's XML; may be NULL */
    const char *card_mac; /* NULL: the card is where vmtax puts it, and the next two are unused */
    int card_bus;
    int card_slot;
    const char *card_model; /* libvirt's word, for Windows, which may lack a driver for virtio */
} Chassis;

/* A template's own UEFI, whose variables say what to boot. */
typedef struct {
    const char *loader; /* NULL: libvirt's choice, with fresh variables */
    const char *variables;
    bool is_secure;
} Firmware;

typedef struct {
    const char *name;
    const char *user;
    const char *disk_path;
    bool is_local; /* that path is on this machine, and not on the host */
    const char *disk_format;
    uint64_t disk_bytes; /* as the guest sees it */
    const char *stamp;   /* changes when the disk is written */
    Chassis chassis;
    Firmware firmware;
} Original;

/* Each refuses one that is missing, in use or of a kind that vmtax cannot boot. */
bool original_find_cloud_image(const ImageSpec *spec, Original *original, GError **error);
bool original_find_template(const ImageSpec *spec, const Hypervisor *hypervisor, Original *original,
                            GError **error);
bool original_find_disk(const ImageSpec *spec, Link *host, Original *original, GError **error);
/* Its disk, the files beneath that as far as the agent may read them, and its firmware. */
GStrv original_list_files(const Original *original, Link *host);
/* The disk's real path if it is one whole file that any QEMU may read as it is, or else NULL. */
char *original_find_public_path(const Original *original, Link *host);
/* Fails if it has been written since it was found. */
bool original_check_unchanged(const Original *original, Link *host, GError **error);
/* NULL is the default, which is one. */
bool original_machine_is_q35(const char *machine);
