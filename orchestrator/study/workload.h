/* A workload: how to install, start, run and read one benchmark, at one size. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SIZE_SMOKE,
    SIZE_STANDARD,
    SIZE_FULL,
} WorkloadSize;

typedef enum {
    BETTER_HIGHER,
    BETTER_LOWER,
} Better;

typedef enum {
    ORIGIN_PROGRAM,          /* the program that its name says */
    ORIGIN_BUILT_IN,         /* vmtax's own benchmark, part of the agent */
    ORIGIN_REIMPLEMENTATION, /* written afresh from another benchmark's description */
    ORIGIN_STAND_IN,         /* another program in the role of one that is not packaged */
} WorkloadOrigin;

/* Each list is indexed by its enum and ends with NULL. */
extern const char *const workload_size_names[];
extern const char *const better_names[];
extern const char *const workload_origin_names[];

typedef struct {
    char *name;
    char *unit;
    Better better;
} Metric;

typedef struct {
    char *name; /* a variant's is the file's and its own, joined by '-' */
    char *title;
    char *hash; /* SHA-256 of all that decides what is run and how it is read */
    WorkloadOrigin origin;
    WorkloadSize size;
    GStrv packages;
    uint64_t scratch_mib; /* space that it needs on the scratch disk */
    int64_t typical_s;    /* one execution with its set-up, on real hardware; for estimates */
    GPtrArray *metrics;   /* Metric */
} Workload;

void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)
