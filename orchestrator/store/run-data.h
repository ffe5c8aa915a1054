/*
 * A run in memory: what statistics and reports read. It is built a record at a time and needs no
 * store. The RunData owns everything that it points to; the functions copy what they are given.
 */
#pragma once

#include "store/run-spec.h"
#include "store/store.h"

/* The reason of a visit that `resume` has made again. */
#define UNFINISHED_ROUND "the run was cut short in this round, which was then begun again"

/* How much of the end of each stream of a failed execution is kept in memory. */
#define FAILURE_OUTPUT_BYTES 4096

typedef struct {
    ConfigurationRecord record;
    guint position;  /* in the run's configurations */
    bool is_dropped; /* it could not be had, and the run went on without it */
} RunConfiguration;

typedef struct {
    const char *name;
    GPtrArray *executions; /* RunExecution */
    bool is_in_round;      /* as of the host's last reboot */
    WorkClass work_class;
    bool is_classified; /* its source has said what its class is, if only that it has none */
} RunWorkload;

typedef struct {
    SampleStatus status;
    const char *reason; /* may be NULL; of an ok visit, what disturbed it */
    const char *state;  /* JSON text, or NULL; a store gives each configuration's first ok one */
    int segment;        /* which uninterrupted part of the run it belongs to */
} VisitOutcome;

typedef struct {
    VisitRecord record;
    VisitOutcome outcome;
    const RunConfiguration *configuration;
    GPtrArray *executions;  /* RunExecution */
    const GPtrArray *round; /* RunVisit: all of its round, itself too; NULL without a round */
} RunVisit;

/*
 * An ExecutionRecord with only what comes again and again, and what executions therefore share: its
 * texts, its origin and, if it failed, its output.
 */
typedef ExecutionRecord RunInvocation;

/* With the rest of an ExecutionRecord, but for the evidence. */
typedef struct {
    const RunInvocation *invocation;
    const RunVisit *visit;
    int64_t duration_ns;
    int64_t elapsed_ms;
    CounterList counters; /* only those that were available */
    double stated_mean;
    SampleStatus status;
    guint value_count;
    ValueRecord values[];
} RunExecution;

struct RunData {
    RunRecord record;
    RunSpec *spec;        /* what the JSON in `record` says; never NULL */
    int64_t number;       /* 0 if it is not from a store */
    const char *source;   /* the store that an import copies it from; else NULL */
    const char *sorts_at; /* the time that it is ordered by, if that is not its start */
    const char *file;     /* what an import has read it from, for messages; else NULL */
    RunStatus status;
    RunProgress progress;
    bool is_accepted;        /* its levels are normal, to later checks */
    const char *reason;      /* may be NULL */
    const char *given_label; /* by `vmtax label`, unlike the record's; may be NULL */
    GPtrArray *notes;        /* RunNote, oldest first */
    bool left_unrestored;
    RunExtension extension;    /* the latest */
    GPtrArray *configurations; /* RunConfiguration, in the study's order */
    GPtrArray *workloads;      /* RunWorkload, in the study's order */
    GPtrArray *visits;         /* RunVisit, in the order that they were made */
    GPtrArray *warnings;       /* char */
    GPtrArray *counter_names;  /* char: of all counters that any execution has */

    GStringChunk *strings;
    Arena arena;
    GHashTable *workloads_by_name;
    GHashTable *visits_by_round;
};

RunData *run_data_new(const RunRecord *record, RunStatus status, const char *reason);
/* A copy that lasts as long as the run. NULL stays NULL. */
const char *run_data_keep(RunData *run, const char *text);
/* Sets the content's hash, and from it the uuid of a run that has none. */
void run_data_identify(RunData *run, GChecksum *content);
void run_data_add_warning(RunData *run, const char *warning);
void run_data_add_note(RunData *run, const RunNote *note);
/* The latest reason that was given for accepting it, or NULL. */
const char *run_data_why_accepted(const RunData *run);
/* These two return the one of that name if it is there already. */
RunConfiguration *run_data_add_configuration(RunData *run, const ConfigurationRecord *record);
RunWorkload *run_data_add_workload(RunData *run, const char *name);
/* Adds another run's workload in that way. It gives its class to one that has none. */
void run_data_copy_workload(RunData *run, const RunWorkload *original);
/* A configuration or workload that the run lacks is added. */
RunVisit *run_data_add_visit(RunData *run, const VisitRecord *record, const VisitOutcome *outcome);
void run_data_add_execution(RunData *run, RunVisit *visit, const ExecutionRecord *record,
                            SampleStatus status);

/* The names of the table's counters, and then of the others that any of these runs has. */
GPtrArray *run_data_list_counters(const RunData *const *runs, guint count);

/* It points into the run. */
ExecutionRecord execution_record(const RunExecution *execution);

/* What its source calls it. */
const char *run_data_id(const RunData *run);
/* Its study's, or NULL. */
const char *run_data_title(const RunData *run);
/* Whether it came with a name or a uuid, rather than being given one by its content. */
bool run_data_has_own_id(const RunData *run);
bool run_data_is_from_pts(const RunData *run);
bool run_data_reached_end(const RunData *run);
/* A run is emulated if any part is. Its configurations on a real host are not. */
bool run_data_is_emulated_in(const RunData *run, const RunConfiguration *configuration);
/* Whether the two are of the same study on the same host, and so of one history. */
bool run_data_share_history(const RunRecord *run, const RunRecord *other);
/* For sorting an array of them. Those without a time come last. */
int run_data_compare_starts(gconstpointer first, gconstpointer second);
/* Sorts RunData. One that is stamped in the future goes before those that follow it and are not. */
void run_data_sort_by_time(GPtrArray *runs);
/* Whether it is void only because the run was stopped, which is no fault of the visit's. */
bool visit_was_cut_short(const RunVisit *visit);
/* Only the last segment that reached a round made it whole, or is making it. */
bool visit_is_of_last_segment(const RunVisit *visit);

/* NULL if the run has none of that name. */
const RunConfiguration *run_data_configuration(const RunData *run, const char *name);
const RunWorkload *run_data_workload(const RunData *run, const char *name);

/*
 * Whether the execution is ok and not superseded, either by its round being begun again after an
 * interruption or by an ok execution of its workload in a later attempt at its visit. So a round
 * has one boot of each configuration, and no pair spans an interruption.
 */
bool execution_counts(const RunExecution *execution);
/* A stored run may mark only the visit as disturbed, and none of its samples. */
bool visit_names_disturbed_samples(const RunVisit *visit);
/* Whether any of its samples is in the figures. */
bool visit_counts(const RunVisit *visit);
/* The same of the configuration at that position. */
bool run_data_has_sample(const RunData *run, guint position);
/* Whether it was disturbed, and a second sample in the same visit took its place. */
bool execution_was_replaced(const RunExecution *execution);
