/* A workload: how to install, start, run and read one benchmark, at one size. */
#pragma once

#include "study/guest-install.h"
#include "study/log-reader.h"
#include "study/selector.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define WORKLOAD_DIRECTORY "vmtax-work" /* ${scratch}, inside the place's scratch directory */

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

typedef enum {
    SYSTEM_LINUX,
    SYSTEM_WINDOWS,
} System;

/* Each list is indexed by its enum and ends with NULL. */
extern const char *const system_names[];
extern const char *const workload_size_names[];
extern const char *const better_names[];
extern const char *const workload_origin_names[];

typedef enum {
    COMBINE_SUM,
    COMBINE_MEAN,
    COMBINE_LAST,
} Combine;

typedef struct {
    char *name;
    char *unit;
    Better better;
    Selector *selector; /* NULL: log readers find it, or else it is the wall time in seconds */
    int matches;        /* how many figures the output must hold; 0: one or more */
    Combine combine;
    char separator; /* stands between the output's fields, so is no part of a number; or 0 */
    bool invert;    /* the value is scale / figure, not scale * figure */
    double scale;
} Metric;

/* Something that the output must hold, or must not. */
typedef struct {
    Selector *selector;
    bool forbidden;
    char *equals; /* what each match must be; may be NULL */
} OutputRule;

typedef enum {
    SHELL_NONE,
    SHELL_SH,
    SHELL_BASH,
    SHELL_POWERSHELL,
} Shell;

typedef struct {
    Shell shell;
    GStrv words;  /* without a shell: templates */
    char *script; /* with one */
} Step;

typedef struct {
    Step *start;
    Step *probe;
    int64_t time_limit_s; /* for it to answer */
    bool on_host;         /* for a guest, it runs at the other end of a virtio-net card */
    const char *role;     /* what messages call it; NULL for "the server" */
} Server;

typedef struct {
    char *name; /* relative to the scratch directory */
    GBytes *content;
    bool is_template; /* then `content` is followed by a NUL */
    bool executable;
    bool is_copied; /* from a file of the user's, which is then the thing under test */
} WorkloadFile;

/* Work that is done once, when the image is built, in /opt/vmtax/NAME. */
typedef struct {
    char *name;
    GStrv sources; /* Debian source packages, downloaded there first */
    char *script;
} Install;

/* A result of a published study that one of the workload's metrics corresponds to. */
typedef struct {
    char *study;
    char *result;
    const Metric *metric;
} Reference;

typedef struct {
    char *name;
    char *value;
} OptionChoice;

typedef struct Workload {
    char *name; /* a variant's is the file's and its own, joined by '-' */
    char *title;
    char *hash; /* SHA-256 of all that decides what is run and how it is read */
    WorkloadOrigin origin;
    bool guest_only; /* left out in place host */
    char *cpu_flag;  /* left out where /proc/cpuinfo lacks it; may be NULL */
    WorkloadSize size;
    GStrv packages;
    uint64_t scratch_mib; /* space that it needs on the scratch disk */
    int64_t typical_s;    /* one execution with its set-up, on real hardware; for estimates */
    GPtrArray *metrics;   /* Metric */

    char *family;         /* the name that its file gives to all the variants */
    int64_t time_limit_s; /* of each step */
    bool needs_non_free;
    GPtrArray *installs;       /* Install */
    GPtrArray *references;     /* Reference */
    GHashTable *variables;     /* name -> template */
    GHashTable *environment;   /* name -> template */
    GPtrArray *files;          /* WorkloadFile */
    GPtrArray *setup;          /* Step, before the servers start */
    GPtrArray *servers;        /* Server */
    GPtrArray *prepare;        /* Step, once the servers answer */
    Step *command;             /* the one that is measured */
    GPtrArray *checks;         /* Step, after the command */
    GPtrArray *rules;          /* OutputRule */
    Step *version;             /* NULL: vmtax's own version, or the first package's */
    Selector *version_pattern; /* NULL: the first line that `version` prints */

    GuestInstall *guest_install; /* may be NULL */
    Step *log;                   /* prints what counts as the command's output; may be NULL */
    GPtrArray *log_readers;      /* LogReader. With these, a sample may lack some metrics. */
    char *original;              /* the profile that a stand-in stands for; may be NULL */
    GPtrArray *original_choices; /* OptionChoice, for that */

    System system;               /* that these steps are for: Linux, unless it cannot run there */
    struct Workload *on_windows; /* its steps there, with the same metrics, if it runs on both */
} Workload;

/* With every list empty. */
Workload *workload_new(void);
/* Whether the glob matches its name or its family's. */
bool workload_matches(const Workload *workload, const char *glob);
/* What to tell someone whose glob matches none of these: text_suggest() of their names. */
char *workload_suggest(const char *glob, const GPtrArray *workloads);
/* Its steps on that system. NULL if it does not run there. */
const Workload *workload_on(const Workload *workload, System system);
bool workload_needs_peer(const Workload *workload);
bool workload_has_reference(const Workload *workload, const char *study);
/* For the option --size. */
bool workload_size_parse(const char *name, WorkloadSize *size, GError **error);
char *workload_compute_hash(const Workload *workload);
/* The same without the contents of copied files, so that it stays when they are rebuilt. */
char *workload_compute_lineage(const Workload *workload);
/* An empty list that owns its WorkloadFiles. */
GPtrArray *workload_files_new(void);
/* Takes `content`. */
void workload_files_add(GPtrArray *files, const char *name, GBytes *content);
size_t workload_files_size(const GPtrArray *files);
/* An empty list that owns its OptionChoices. NULL is added as "". */
GPtrArray *option_choices_new(void);
void option_choices_add(GPtrArray *choices, const char *name, const char *value);
/* An empty list that owns its Workloads. */
GPtrArray *workload_list_new(void);

void workload_free(Workload *workload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_free)
