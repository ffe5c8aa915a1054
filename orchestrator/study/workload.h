/* A workload: how to install, start, run and read one benchmark, at one size. */
#pragma once

#include "study/selector.h"
#include "study/system.h"
#include "study/tree.h"

#define GUEST_INSTALL_ID_LENGTH 16
#define GUEST_INSTALL_HOME "/opt/vmtax/profiles" /* of the archives, in the image */
#define GUEST_INSTALL_RUNNER "profile.sh"        /* in each archive */
#define WORKLOAD_DIRECTORY "vmtax-work" /* ${scratch}, inside the place's scratch directory */

typedef struct {
    char *name;
    char *directory; /* where it goes, under the scratch directory */
    GStrv urls;      /* mirrors; there may be none */
    char *sum;       /* in lower case; NULL if any file that is not empty will do */
    GChecksumType sum_type;
    bool is_optional;
} Download;

/* An installation that runs someone else's code, so is done in a guest: once, into an archive. */
typedef struct {
    char *name;
    char *id;             /* the start of a hash of its files */
    GPtrArray *files;     /* WorkloadFile */
    GPtrArray *downloads; /* Download */
    bool is_online;       /* its guest has a route out */
    uint64_t scratch_mib;
} GuestInstall;

typedef enum {
    MATCHES_LAST,
    MATCHES_MEAN,
    MATCHES_GEOMETRIC,
    MATCHES_HARMONIC,
} MatchCombination;

/* Says where in a log a figure is, as a profile's ResultsParser does. Any text may be NULL. */
typedef struct {
    guint metric;   /* an index into the workload's */
    char *template; /* a sample of the log, with `marker` for the figure; neither is NULL */
    char *marker;
    char *line_hint; /* text on the figure's line, the one before it, or the one after it */
    char *line_before_hint;
    char *line_after_hint;
    char *word_before; /* the figure's neighbour, in place of its position */
    char *word_after;
    char *start; /* the log is cut at the first of each */
    char *end;
    char *blank; /* counts as a space */
    char *strip; /* is no part of the figure */
    char *strip_postfix;
    bool is_csv;
    bool may_repeat; /* from this one on, a figure may equal that of an earlier reader */
    double divisor;  /* the value is factor * (dividend / (figure / divisor)); 0 leaves one out */
    double dividend;
    double factor;
    MatchCombination combination;
} LogReader;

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

/* The kinds of work by which a report answers. */
typedef enum {
    CLASS_NONE, /* its file names none */
    CLASS_PARALLEL,
    CLASS_SERIAL,
    CLASS_SCHEDULER,
    CLASS_SERVICE,
    CLASS_STORAGE,
    CLASS_NETWORK,
    CLASS_MECHANISM, /* a loop around one exit, kernel entry or instruction */
    CLASS_CONTROL,   /* no setting should move it */
    CLASS_COUNT,
} WorkClass;

/* Each list is indexed by its enum and ends with NULL. */
extern const char *const workload_size_names[];
extern const char *const better_names[];
extern const char *const workload_origin_names[];
extern const char *const work_class_names[];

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
    bool may_be_zero; /* as a count of errors may */
    bool is_optional; /* some versions of its program do not print it */
    bool is_aside;    /* it is shown and compared, but is part of no summary */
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
    bool is_copied;  /* from a file of the user's, which is then the thing under test */
    bool is_program; /* that file is executable, and the workload's file does not say otherwise */
    Tree *tree;      /* a directory or a large file, whose hash is `content`; else NULL */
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
    WorkClass work_class;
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
    GPtrArray *kept;           /* char: patterns of the files to bring back */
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

    const System *system;  /* that these steps are for: the first that it runs on */
    struct Workload *next; /* its steps on the next system that it runs on, with the same metrics */
} Workload;

/*
 * How much text and file content a study's workloads come to. Files that are each within their
 * limits can still multiply, by variants, sizes, systems, variables and options, so each use
 * counts.
 */
typedef struct {
    size_t text_bytes;
    size_t file_bytes;
    GPtrArray *paths; /* of the files and directories that were read; NULL to keep no list */
} WorkloadQuota;

/* With every list empty, and one reference. */
Workload *workload_new(void);
Workload *workload_ref(Workload *workload);
void workload_unref(Workload *workload);
/* Whether the glob matches its name or its family's. */
bool workload_matches(const Workload *workload, const char *glob);
/* What to tell someone whose glob matches none of these: text_suggest() of their names. */
char *workload_suggest(const char *glob, const GPtrArray *workloads);
/* Its steps on that system. NULL if it does not run there. */
const Workload *workload_on(const Workload *workload, const System *system);
bool workload_needs_peer(const Workload *workload);
/* For the option --size. */
bool workload_size_parse(const char *name, WorkloadSize *size, GError **error);
/* For `hash`. The histories in users' stores depend on it, so it must never change. */
char *workload_compute_hash(const Workload *workload);
/* The same without the contents of copied files, so that it stays when they are rebuilt. */
char *workload_compute_lineage(const Workload *workload);
/* An empty list that owns its WorkloadFiles. */
GPtrArray *workload_files_new(void);
/* Takes `content`. */
WorkloadFile *workload_files_add(GPtrArray *files, const char *name, GBytes *content);
/* The one that it gets, unless it is a directory. */
unsigned workload_file_mode(const WorkloadFile *file);
size_t workload_files_size(const GPtrArray *files);
/* An empty list that owns its OptionChoices. NULL is added as "". */
GPtrArray *option_choices_new(void);
void option_choices_add(GPtrArray *choices, const char *name, const char *value);
/* An empty list that owns its Workloads. */
GPtrArray *workload_list_new(void);
/* Removes those that match no glob. If a glob matches none, returns it and removes nothing. */
const char *workload_list_keep_matching(GPtrArray *workloads, const char *const *globs);

/* These refuse once the sum has passed its limit. */
bool workload_quota_charge_text(WorkloadQuota *quota, size_t bytes, GError **error);
bool workload_quota_charge_file(WorkloadQuota *quota, size_t bytes, GError **error);
void workload_quota_note_path(WorkloadQuota *quota, const char *path);

GuestInstall *guest_install_new(const char *name);
/* The path that its archive has in `directory`. */
char *guest_install_archive(const GuestInstall *install, const char *directory);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workload, workload_unref)
