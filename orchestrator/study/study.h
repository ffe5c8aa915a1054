/* A study, validated and with the command line's choices applied. All errors are ERROR_REFUSED. */
#pragma once

#include "mitigation/table.h"
#include "study/workload.h"
#include "wire/knobs.h"

typedef enum {
    PLACE_GUEST,
    PLACE_HOST,
} Place;

typedef enum {
    SWITCH_AS_FOUND,
    SWITCH_ON,
    SWITCH_OFF,
} Switch;

/* The mitigations of a Windows guest. */
typedef struct {
    Switch kva_shadow;
    Switch spectre_v2;
} WindowsSetting;

/* What the guest gets while SMT is off. */
typedef enum {
    VCPUS_KEEP,   /* as many vCPUs as with SMT on, two to a core */
    VCPUS_SHRINK, /* one vCPU per core */
} VcpuPolicy;

typedef enum {
    VCPUS_PINNED,   /* each to one thread of the host */
    VCPUS_FLOATING, /* each may run anywhere on its NUMA node */
    VCPUS_UNPINNED, /* they and QEMU's other threads may run anywhere, and no memory is bound */
} VcpuPlacement;

/* What a neighbour does. Each is a benchmark of the agent, "load-" and its name. */
typedef enum {
    LOAD_CPU,
    LOAD_MEMORY,
    LOAD_WAKE_UPS,
} NeighbourLoad;

/* Whether configurations that can be visited on one boot of a guest are. */
typedef enum {
    GUEST_BOOTS_SHARED,
    GUEST_BOOTS_EACH,
} GuestBoots;

/* Each list is indexed by its enum and ends with NULL. */
extern const char *const switch_names[];
extern const char *const place_names[];
extern const char *const vcpu_policy_names[];
extern const char *const vcpu_placement_names[];
extern const char *const neighbour_load_names[];
extern const char *const guest_boots_names[];

#define GUEST_USUAL_PERCENT 80
#define GUESTS_FILL (-1) /* as many as the share holds */
#define MOST_GUESTS 256
#define IO_THREADS_AUTO (-1) /* one, if the disk can have it */

/* The guest's hardware. Its texts are libvirt's words, and never freed, so it can be copied. */
typedef struct {
    int count;      /* of the guests that are measured, or GUESTS_FILL */
    int neighbours; /* further guests like them, which only make load */
    NeighbourLoad load;
    double overcommit; /* the vCPUs of all the guests, for each thread that they have */
    Switch core_scheduling;
    int cpu_percent; /* of the host's online threads, for all the guests together */
    int max_vcpus;   /* of each; 0: no limit */
    bool is_exact;   /* it must get `max_vcpus` */
    VcpuPolicy without_smt;
    VcpuPlacement placement;
    uint64_t memory_mib;    /* 0: by the rule */
    GArray *cell_mib;       /* uint64_t: how an earlier start of the run divided it; may be NULL */
    int huge_page_mib;      /* 0: ordinary pages */
    bool is_mergeable;      /* by KSM */
    const char *machine;    /* NULL: the image's */
    const char *cpu_model;  /* NULL: the host's own */
    const char *disk_cache; /* these two are the scratch disk's */
    const char *disk_io;
    const char *network; /* at most one of these two is set, for a further card */
    const char *bridge;
    const char *qemu; /* a path on the host; NULL: libvirt's usual one */
    int io_threads;   /* of the scratch disk, or IO_THREADS_AUTO */
    int disk_queues;  /* these two are 0 for the usual number */
    int net_queues;   /* pairs, of each card but the one for SSH */
    Switch vhost;     /* of those cards */
} GuestSpec;

/* No list is NULL. A kernel is a release, or NULL for the usual one. */
typedef struct {
    char *name;
    Setting setting;
    Place place;
    const System *system; /* Linux in place host */
    WindowsSetting windows;
    GuestSpec guest;
    GStrv host_parameters;
    char *host_kernel;
    GStrv guest_parameters;
    char *guest_kernel;
    GStrv guest_features;     /* "+pcid" adds one, "-pcid" hides one */
    const Mitigation *priced; /* set where it exists only to turn this one off */
    bool is_optional;         /* left out where the host lacks what it needs or would price */
    bool is_for_knobs;        /* it was optional for them, so it must change one on this host */
} Configuration;

#define IMAGE_USUAL_SUITE "bookworm"

/* What the guest boots. Its texts are never freed. All after `suite` is for a user's own image. */
typedef struct {
    const char *suite;    /* Debian's code name; NULL unless vmtax builds the image */
    const char *original; /* a file's absolute path, or a template's name */
    bool is_template;
    bool is_uefi; /* of a file; a template says so itself */
    const char *user;
    const char *key_path; /* a template's login; NULL: ssh-agent's keys and the usual files */
    bool may_install;     /* packages, for which its first boot has a route out */
    int64_t boot_limit_s; /* 0: the usual */
    const char *disk_bus; /* of a disk, in libvirt's words; NULL: SATA */
    int64_t settle_s;     /* Windows is left alone this long before a visit's samples */
} ImageSpec;

typedef struct {
    WorkloadSize size;
    int rounds;       /* 0: until the precision is reached */
    double precision; /* a fraction: 0.02 */
    int64_t budget_s;
    bool counts_exits; /* by reason, whatever that costs */
    GuestBoots guest_boots;
} Method;

typedef struct {
    char *name;
    char *title;
    char *file;          /* an absolute path, or a built-in name */
    char *source;        /* the file's text */
    GStrv chosen_places; /* these three by the overrides; each may be NULL */
    GStrv chosen_sides;
    GStrv chosen_kernels;
    char *profiles;            /* the absolute path of a directory of them; may be NULL */
    const Mitigation *subject; /* it needs a CPU with this one's vulnerability; may be NULL */
    bool is_for_guest_alone;
    bool is_null;    /* its baseline against itself */
    GuestSpec guest; /* what a configuration has unless it says otherwise */
    ImageSpec image;
    ImageSpec windows;    /* its `original` is NULL if none is named */
    char *chosen_windows; /* by the overrides, with an absolute path; may be NULL */
    char *left_out;       /* the workloads of a system that no configuration has; may be NULL */
    Method method;
    GPtrArray *configurations; /* Configuration; never empty */
    const Configuration *baseline;
    GPtrArray *workloads; /* Workload; never empty */
    WorkloadQuota quota;
} Study;

/* NULL and 0 leave the study's own choice. */
typedef struct {
    const char *baseline;
    const char *const *workload_globs;
    const char *const *workload_names; /* whole names, which match no family */
    const char *const *configurations;
    const char *const *places;
    const char *const *sides;
    const char *const *kernels;
    const char *profiles;
    const char *windows; /* "[USER@]TEMPLATE" or "[USER@]PATH" */
    bool is_null;
    const char *size;
    int rounds;
    double precision;
    int64_t budget_s;
    bool counts_exits;
    const char *guest_boots;
} StudyOverrides;

/* An existing file wins over a built-in name. */
Study *study_load(const char *file_or_name, const StudyOverrides *overrides, GError **error);
/*
 * From the `file` and `source` of an earlier one. Workload files are read anew. A mistyped kernel
 * parameter is let through, so that the other configurations of its run can go on.
 */
Study *study_load_text(const char *file, const char *source, const StudyOverrides *overrides,
                       GError **error);
/* A built-in study as its file has it, whatever lies in the working directory. */
Study *study_load_built_in(const char *name, GError **error);
void study_free(Study *study);

/* The error suggests the nearest name. */
const Configuration *study_find_configuration(const Study *study, const char *name, GError **error);
bool study_has_place(const Study *study, Place place);
bool study_has_system(const Study *study, const System *system);
/* Whether any configuration names a value for this knob. */
bool study_sets_knob(const Study *study, KnobId id);
/* Whether any configuration names boot parameters or a kernel for the host. */
bool study_reboots(const Study *study);
bool study_has_floating_vcpus(const Study *study);
/* Whether any guest is on a libvirt network or a bridge. */
bool study_joins_network(const Study *study);
/* The packages that its workloads name, sorted, each once. */
GStrv study_packages(const Study *study);

/* Drops the configurations on the host and names them, if all are optional. Else NULL. */
char *study_drop_optional_host(Study *study);
/* Refuses what only a Linux guest can be asked, and drops the workloads that can run nowhere. */
bool study_settle_systems(Study *study, GError **error);

/* With empty lists, in a guest, and as found. */
Configuration *configuration_new(const char *name);
void configuration_free(gpointer configuration);
/* Whether it sets a knob other than the flush mode and SMT. */
bool configuration_sets_plain_knob(const Configuration *configuration);
bool configuration_can_run(const Configuration *configuration, const Workload *workload);
bool configurations_boot_host_alike(const Configuration *first, const Configuration *second);
/* In all that the guest's system and CPU are asked to be. */
bool configurations_boot_guest_alike(const Configuration *first, const Configuration *second);
/* Whether they differ only in knobs that act on a guest that is running. */
bool configurations_may_share_boot(const Configuration *first, const Configuration *second);

bool guest_spec_has_several(const GuestSpec *guest);
/* In their number, CPUs and memory, which a sandbox has too. */
bool guests_are_sized_alike(const GuestSpec *first, const GuestSpec *second);
bool guests_are_alike(const GuestSpec *first, const GuestSpec *second);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Study, study_free)
