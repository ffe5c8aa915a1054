/* The operating systems that workloads are written for, as the facts in which they differ. */
#pragma once

#include <stdbool.h>

#define SYSTEM_COUNT 2
#define SYSTEM_DEFAULT (&system_table[0])

typedef struct {
    const char *name;  /* in files and in the store */
    const char *title; /* in messages */
    const char *separator;
    const char *const *shells;
    const char *const *scratch_variables; /* of the environment, which lead to ${scratch} */
    const char *advice;                   /* for a study none of whose workloads run on it */
    bool is_implied;                      /* by a file that names no system */
    bool has_packages;                    /* Debian's, and so installs and profiles */
    bool runs_on_host;                    /* in place host, and as a server for a guest */
    bool copies_trees;     /* directories and large files in, and files by pattern back */
    bool has_terminal;     /* for a shell */
    bool takes_parameters; /* vmtax chooses its kernel and its command line */
    bool has_switches;     /* kva-shadow and spectre-v2 */
} System;

extern const System system_table[SYSTEM_COUNT];

#define system_foreach(system)                                                                     \
    for (const System *(system) = system_table; (system) < system_table + SYSTEM_COUNT; (system)++)

/* The default for NULL, and for a name that a schema has not let through. */
const System *system_find(const char *name);
