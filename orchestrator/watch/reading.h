/* One look at a host's VMs. Of a VM it keeps the name, the number of vCPUs, and counts. */
#pragma once

#include "guest/viewer.h"
#include "stats/forecast.h"

typedef enum {
    ROUTE_NONE, /* KVM's counters cannot be had */
    ROUTE_LIBVIRT,
    ROUTE_DEBUGFS,
} Route;

/* Indexed by the enum. NULL for ROUTE_NONE. */
extern const char *const route_names[];

typedef struct {
    char *name;     /* printable, and on one line */
    char *identity; /* changes when the VM is started anew */
    Route route;
    int vcpus;         /* 0 if unknown */
    bool is_real_time; /* so libvirt was not asked for its counters */
    int64_t time_us;   /* of the CPU time, on our monotonic clock */
    int64_t counts_time_us;
    /* Since it started. Each is NAN if it is unknown. */
    double cpu_s;
    double counts[EVENT_KINDS];
} VmReading;

VmReading *vm_reading_new(const char *name, const char *identity);
void vm_reading_free(VmReading *reading);
/* Whether `names`, which ends with NULL, has it or is empty. */
bool vm_is_chosen(const char *const *names, const char *name);

/* domains.c: a VmReading for each domain that runs. Of those that are not chosen it asks only the
 * name. */
GPtrArray *domains_read(Viewer *viewer, const char *const *names, GError **error);

/* processes.c: adds the KVM processes that `vms` lacks, and the counters that libvirt had not. */
bool processes_read(Link *host, const char *const *names, GPtrArray *vms, GError **error);
/* Fills in what `reading` lacks from the files of one process, as path -> content. */
void processes_parse(GHashTable *files, int pid, VmReading *reading);

/* The time that all CPUs have spent so far, in the kernel's ticks. */
typedef struct {
    double busy;
    double all;
    int cpus;
} CpuTicks;

/* From the text of /proc/stat. */
CpuTicks processes_parse_ticks(const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmReading, vm_reading_free)
