/*
 * All that is needed to understand a run, to resume it and to repeat it. The store keeps it as JSON
 * in `run.resolved_study` and `run.software`. An imported run has little of it. See fields.h.
 */
#pragma once

#include "store/visit-state.h"

typedef struct {
    int node;
    int package;
    const char *threads; /* a list of CPUs */
} CoreRecord;

typedef struct {
    int node;
    int64_t memory_mib;
} CellRecord;

/* A configuration as it was planned, with its guest's share of the host. */
typedef struct {
    const char *name;
    const char *place;
    TextMap setting; /* by the knobs' names */
    const char *const *host_parameters;
    const char *host_kernel;
    const char *const *guest_parameters;
    const char *guest_kernel;
    const char *const *guest_features;
    TextMap devices;
    int guests;               /* with the neighbours; 0 where the study has just one guest */
    const char *const *cores; /* each one's list of CPUs, guest after guest */
    int vcpus;
    int64_t memory_mib;
    const char *without_smt;
    TextMap system; /* the guest's operating system, and the switches that only it has */
    const CellRecord *cells;
    guint cell_count;
} ConfigurationSpec;

typedef struct {
    const char *name;
    const char *hash;
    const char *size; /* NULL if it has the study's */
    /* These two only if it copies files in. */
    const char *lineage; /* the hash of its definition without those files' contents */
    TextMap copied;      /* their hashes */
} WorkloadSpec;

/* The software has this before the path of each QEMU that the study names: "VERSION, HASHES". */
#define OTHER_QEMU_PREFIX "qemu "

typedef struct {
    const char *vmtax;
    const char *kernel;
    const char *microcode;
    const char *qemu;
    const char *libvirt;
    const char *guest_kernel;
    const char *windows_image;
    TextMap all;
} SoftwareRecord;

typedef struct {
    const char *file;
    const char *source;
    const char *title;
    /*
     * With these and run_spec_common_size(), `source` gives the same study again. The baseline is
     * in the RunRecord. Reading fills the lists of names from `configurations` and `workloads`.
     */
    StudyOverrides options;
    const char *connect; /* NULL for this machine with no guests */
    const char *downloads;
    int lease_s;
    const char *boot_method; /* NULL unless the run reboots the host; so are `host_cores` */
    const CoreRecord *host_cores;
    guint host_core_count;
    const char *suite; /* of the guest's image, or else the user's `original` */
    const char *original;
    const ConfigurationSpec *configurations;
    guint configuration_count;
    const WorkloadSpec *workloads;
    guint workload_count;
    FactsRecord host;          /* as the run found it */
    const char *rest_of_title; /* of an import whose file cut its title short */
    SoftwareRecord software;
    Arena arena;
} RunSpec;

/* Never NULL, though both arguments may be. */
RunSpec *run_spec_read(json_t *resolved_study, json_t *software);
RunSpec *run_spec_ref(RunSpec *spec);
void run_spec_unref(RunSpec *spec);
/* All but the software. */
json_t *run_spec_write(const RunSpec *spec);
json_t *run_spec_write_software(const SoftwareRecord *software);
/*
 * For --size, which would replace the workloads' own sizes too. So it is NULL if any had one, and
 * the study's text then gives them all.
 */
const char *run_spec_common_size(const RunSpec *spec);
/* The version of the QEMU that the configuration names, or NULL if it has the usual one. */
char *run_spec_other_qemu(const RunSpec *spec, const ConfigurationSpec *configuration);
/* One that is all zeros if the run has none of that name. */
const WorkloadSpec *run_spec_workload(const RunSpec *spec, const char *name);
