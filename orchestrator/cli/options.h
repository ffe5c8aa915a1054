/* The options of all subcommands, in one table. Each subcommand says which of them it takes. */
#pragma once

#include "report/report.h"
#include "study/compose.h"

typedef enum {
    TAKES_CONNECT = 1 << 0,
    TAKES_STORE = 1 << 1,
    TAKES_FORMAT = 1 << 2,
    TAKES_OUTPUT = 1 << 3,
    TAKES_COLUMNS = 1 << 4, /* --baseline, --configuration */
    TAKES_WORKLOAD = 1 << 5,
    TAKES_METHOD = 1 << 6,  /* --rounds, --precision, --budget, --seed, --null */
    TAKES_CONSENT = 1 << 7, /* --yes, --reboot, --lease */
    TAKES_SUITE = 1 << 8,
    TAKES_SIZE = 1 << 9,
    TAKES_PLACE = 1 << 10, /* --place, --side, --kernel, --windows, --boot-method */
    TAKES_PROBE = 1 << 11,
    TAKES_AFTER_BOOT = 1 << 12,
    TAKES_GATE = 1 << 13, /* --accept, and a --format of its own */
    TAKES_PROFILES = 1 << 14,
    TAKES_DOWNLOADS = 1 << 15,
    TAKES_SNAPSHOT = 1 << 16,
    TAKES_PLAN_FORMAT = 1 << 17,
    TAKES_SAMPLE_FILTER = 1 << 18, /* --configuration, --round, --status */
    TAKES_LABEL = 1 << 19,
    TAKES_CLEAR = 1 << 20,
    TAKES_RUN_FILTER = 1 << 21, /* --study, --host, --older-than and others */
    TAKES_REMOVAL = 1 << 22,    /* --yes, --dry-run */
    TAKES_PRUNING = 1 << 23,
    TAKES_EXTENSION = 1 << 24,
    TAKES_CONFIGURATION = 1 << 25, /* without --baseline */
    TAKES_ADDITIONS = 1 << 26,     /* --add, --command and what describes a command */
    TAKES_PRINT_STUDY = 1 << 27,
    TAKES_TRIAL = 1 << 28, /* these two are for the options of `try` and `shell` */
    TAKES_SHELL = 1 << 29,
    TAKES_WATCH = 1 << 30,
    TAKES_TRUST = 1ULL << 31, /* --guests, --host-users */
    TAKES_ADVICE = 1ULL << 32,
    TAKES_DECISION = 1ULL << 33,
} OptionGroups;

/* As they were typed; NULL where they were not. */
typedef struct {
    char *connect;
    char *snapshot;
    char *store;
    char *format;
    char *output;
    char *baseline;
    GStrv configurations;
    GStrv places;
    GStrv sides;
    GStrv kernels;
    char *windows;
    char *boot_method;
    GStrv workloads;
    char *profiles;
    char *downloads;
    char *size;
    char *rounds;
    char *precision;
    char *budget;
    char *seed;
    char *suite;
    char *lease;
    char *round;
    char *status;
    char *label;
    char *reason;
    char *study;
    char *host;
    char *kernel_glob;
    char *since;
    char *older_than;
    GStrv added;
    char *command;
    char *name;
    GStrv copies;
    GStrv packages;
    GStrv setups;
    char *server;
    char *ready;
    GStrv figures;
    GStrv kept;
    char *scratch;
    char *time_limit;
    char *vcpus;
    char *memory;
    char *guest_boots;
    char *duration;
    char *guests;
    char *host_users;
    gboolean live;
    gboolean no_live;
    gboolean print_study;
    gboolean yes;
    gboolean null;
    gboolean count_exits;
    gboolean accept;
    gboolean reboot;
    gboolean after_boot;
    gboolean probe;
    gboolean clear;
    gboolean dry_run;
    gboolean forget_history;
    GStrv arguments;    /* never NULL */
    bool has_separator; /* "--" came before all of them */
} Options;

typedef struct {
    const char *name;
    const char *arguments; /* for its usage line */
    const char *summary;
    const char *examples;
    OptionGroups groups;
    guint fewest_arguments;
    guint most_arguments;
    bool (*run)(const Options *options, GError **error);
} Subcommand;

/* `argv` starts at the subcommand's name. --help prints and exits. */
bool options_parse(const Subcommand *command, char **argv, Options *options, GError **error);
void options_clear(Options *options);

/* What the options say of a command of the user's, without the command itself. */
OwnCommand options_own_command(const Options *options);
/* Refuses the options that would describe one. */
bool options_check_no_command_parts(const Options *options, GError **error);
/* Gives the small guest its size, and applies the options that change a study. */
Study *options_compose_study(const Options *options, const Composition *composition,
                             GError **error);
/* The same of a study by its name, with --add and --command. */
Study *options_load_study(const Options *options, const char *name, GError **error);
/* Those that --workload names, or else all, at --size: Workload. */
GPtrArray *options_built_in_workloads(const Options *options, GError **error);
/* A random one unless it was given. */
bool options_seed(const Options *options, uint32_t *seed, GError **error);
/* For `extend`: as many rounds again as the run has, and its budget again, unless they were given.
 */
bool options_extension(const Options *options, const RunData *run, RunExtension *extension,
                       GError **error);
bool options_trust(const Options *options, Trust *trust, GError **error);
/* 0 unless it was given. */
bool options_lease(const Options *options, int *lease_s, GError **error);
/* For a command whose formats are text and json. */
bool options_wants_json(const Options *options, bool *as_json, GError **error);
char *options_store_path(const Options *options);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
