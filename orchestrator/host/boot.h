/* Booting a host once with another command line: the methods, what survives, and the wait. */
#pragma once

#include "host/facts.h"
#include "link/guardian.h"
#include "study/study.h"

#define DEBIAN_DIRECTORY "/boot/grub"
#define EFI_PREFIX "/boot/efi/EFI/"

/* What a host shows of how it boots. */
typedef struct {
    GHashTable *files; /* path -> content */
    /*
     * The paths in /boot, where a grubenv link leads, tools, "systemd", "uefi", "systemd-boot" if
     * that started the host, and "one-shot" if someone else has chosen its next entry.
     */
    GStrv present;
    char *environment_device; /* "254:1", which holds GRUB's environment */
    bool is_root;
} BootFacts;

BootFacts *boot_facts_read(Link *host, GError **error);
void boot_facts_free(BootFacts *facts);
/* NULL for a file that is absent or unreadable. */
const char *boot_facts_file(const BootFacts *facts, const char *path);
bool boot_facts_have(const BootFacts *facts, const char *name);
/* The paths among `files` that start and end so, sorted. They remain the facts'. */
GPtrArray *boot_facts_paths(const BootFacts *facts, const char *prefix, const char *suffix);
/* The directory of the grub.cfg and grubenv that the host boots by. */
const char *boot_facts_grub_directory(const BootFacts *facts);
/* The path of an installed kernel. Refuses another, and names those that there are. */
char *boot_facts_find_kernel(const BootFacts *facts, const char *release, GError **error);
/* ERROR_BUSY if libvirt would start or resume a VM at the next boot. */
bool boot_facts_check_no_autostart(const BootFacts *facts, GError **error);

typedef struct {
    const char *name;
    bool runs_firmware; /* which takes a server minutes */
    /* Refuses, with the reason, a host that cannot use it. */
    bool (*check)(const BootFacts *facts, GError **error);
    /* Refuses a study whose settings would not hold after such a boot. May be NULL. */
    bool (*check_study)(const Study *study, const Facts *found, GError **error);
    /* What it depends on that cannot be known without changing the host, or NULL. May be NULL. */
    const char *(*name_condition)(const BootFacts *facts);
    /* Fills in how the guardian boots an installed kernel with this command line. */
    bool (*describe)(const BootFacts *facts, const char *kernel, const char *line, BootOrder *order,
                     GError **error);
} BootMethod;

extern const BootMethod boot_by_kexec;
extern const BootMethod boot_by_grub;
extern const BootMethod boot_by_systemd_boot;
/* In the order of preference. Ends with NULL. */
extern const BootMethod *const boot_methods[];

/* Refuses a name that is no method's. */
const BootMethod *boot_method_find(const char *name, GError **error);
bool boot_method_check(const BootMethod *method, const BootFacts *facts, GError **error);
/* As BootMethod's. It follows "if". */
const char *boot_method_condition(const BootMethod *method, const BootFacts *facts);
/*
 * The one of that name, or for NULL the first that suits host and study. One with a condition is
 * the last resort.
 */
const BootMethod *boot_method_for_study(const char *name, const BootFacts *facts,
                                        const Study *study, const Facts *found, GError **error);

/* The files that say what is mounted, and what a boot mounts and empties: path -> content. */
GHashTable *boot_survival_read(Link *machine, GError **error);
/*
 * Refuses an absolute path that may not lead to the same file after a reboot. It need not exist
 * yet. `what` names it: "the store".
 */
bool boot_survival_check(Link *machine, GHashTable *files, const char *path, const char *what,
                         GError **error);

/*
 * On a controller: a link to the lab host in a later boot than that of `before`. Fails if it still
 * answers in that one after `limit_s`, or stays silent for long.
 */
Link *boot_wait_for_next(const char *uri, const Facts *before, int limit_s, GError **error);
/* Until systemd has started what it starts at boot, so that none of that disturbs a sample. */
bool boot_wait_until_quiet(Link *host, GError **error);
/*
 * Brings the host back to a normal boot with nothing left, from whatever state the run with these
 * terms left it in, and returns its facts. Any error is ERROR_NOT_RESTORED. `terms` may be NULL.
 */
Facts *boot_wait_for_normal(const char *uri, const Facts *before, const GuardianTerms *terms,
                            GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BootFacts, boot_facts_free)
