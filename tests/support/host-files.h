/* Tables of path -> content for facts_from_files(): recorded hosts, and made-up topologies. */
#pragma once

#include "host/facts.h"

typedef struct {
    int nodes; /* each a package of its own */
    int cores_per_node;
    int threads;
    int small_cores_per_node; /* further cores of one thread */
    bool adjacent_siblings;   /* n and n + 1, rather than n and n + cores */
    const char *offline;      /* a list of CPUs; may be NULL */
    int free_mib_per_node;    /* 0: plenty */
} HostShape;

/* Reads tests/fixtures/hosts/NAME.txt. */
GHashTable *host_files_load(const char *name);
void host_files_set(GHashTable *files, const char *path, const char *content);
/* Replaces the CPUs and nodes in `files`. */
void host_files_shape(GHashTable *files, const HostShape *shape);
void host_files_set_node(GHashTable *files, int node, const char *cpus, int free_mib);

/* These abort the test on failure. */
Facts *host_facts(GHashTable *files);
Facts *host_facts_load(const char *name);
Facts *host_facts_shaped(const HostShape *shape);
void assert_cpus(const CpuSet *cpus, const char *expected);
/* Clears the error, which must have this code and hold this text. */
void assert_error_says(GError **error, int code, const char *part);
