/* The SQLite file of results. Each call that writes is one durable transaction. For one thread. */
#pragma once

#include "store/records.h"

typedef struct Store Store;

/* Makes the file and its directory if needed. The first write migrates an older format. */
Store *store_open_for_writing(const char *path, GError **error);
/* The same, but no reader delays it, and store_begin_run() locks the run that it adds. */
Store *store_open_for_run(const char *path, GError **error);
/* As for writing, but first waits for as long as another import has the store open. */
Store *store_open_for_import(const char *path, GError **error);
/*
 * Never changes what the store holds. ERROR_NOT_FOUND if there is none. A store of an older format
 * is copied whole, so it stays as it was at this call.
 */
Store *store_open_for_reading(const char *path, GError **error);
/* The same, but no file is opened for writing. It lacks what a run that is under way has added. */
Store *store_open_untouched(const char *path, GError **error);
/* Makes the store one file again if no other program has it open. It never waits. */
void store_close(Store *store);
const char *store_path(const Store *store);

/*
 * From now on no reader can delay a write. One that is in a transaction already has to be waited
 * for, so this comes before the host is changed.
 */
bool store_start_log(Store *store, int patience_s, GError **error);
/* Closing will leave the log in use, so that a run need not wait for readers after a reboot. */
void store_keep_log(Store *store);
/*
 * Lasts until the store is closed or the process ends. ERROR_BUSY if another has the run. The
 * process must have closed its other Stores of this file before it closes this one.
 */
bool store_lock_run(Store *store, int64_t run, GError **error);
/* Fails once the file has left its path. Every write ends with this check. */
bool store_check_in_place(Store *store, GError **error);
/* Copies a store that has vanished to a new file in the directory, and returns that file's path. */
char *store_rescue(Store *store, const char *directory, GError **error);

/* `number` is the run's number in this store. Configurations and workloads keep their order. */
bool store_begin_run(Store *store, const RunRecord *run, const ConfigurationRecord *configurations,
                     size_t configuration_count, const char *const *workloads, int64_t *number,
                     GError **error);
/* `workloads` holds the run's, as Workload. */
bool store_set_classes(Store *store, int64_t run, const GPtrArray *workloads, GError **error);
/* A sentence for every report of the run. Adding one twice keeps one. */
bool store_add_warning(Store *store, int64_t run, const char *warning, GError **error);
/* `reason` may be NULL. Visits that are still pending become void. */
bool store_end_run(Store *store, int64_t run, RunStatus status, const char *reason, GError **error);
bool store_set_progress(Store *store, int64_t run, const RunProgress *progress, GError **error);
/* The workloads of the round that is being made, for the process that carries it on. */
bool store_set_round(Store *store, int64_t run, const char *const *workloads, GError **error);
bool store_drop_configuration(Store *store, int64_t run, const char *name, GError **error);
/*
 * Begins a new segment of a run, and voids what it has of an unfinished round. Refuses a run that
 * has gone on since it was loaded.
 */
bool store_resume_run(Store *store, const RunData *run, GError **error);
/* Stores the run's new extension. The run is then unfinished, for store_resume_run() to take up. */
bool store_extend_run(Store *store, const RunData *run, GError **error);

bool store_begin_visit(Store *store, int64_t run, const VisitRecord *visit, int64_t *id,
                       GError **error);
/* The verified state: {"host": facts, "guest": facts, "pinning": {...}}. */
bool store_set_visit_state(Store *store, int64_t visit, const json_t *state, GError **error);
/* Pending, or failed where the record has a failure. The sample that a retake replaces is void. */
bool store_add_execution(Store *store, int64_t visit, const ExecutionRecord *execution,
                         GError **error);
/* Its pending executions become ok with SAMPLE_OK, and void otherwise. `reason` may be NULL. */
bool store_end_visit(Store *store, int64_t visit, SampleStatus status, const char *reason,
                     GError **error);

typedef enum {
    IMPORT_KNOWN,   /* the store had all of it */
    IMPORT_UPDATED, /* it has completed a run of the store */
    IMPORT_ADDED,
} ImportOutcome;

/*
 * Takes all of the RunData or none, and gives each the number of its run in the store. `outcomes`
 * has room for one for each. A RunData that contradicts the store is refused.
 */
bool store_import(Store *store, const GPtrArray *runs, ImportOutcome *outcomes, GError **error);
bool store_accept_run(Store *store, int64_t run, GError **error);

typedef struct {
    int64_t number;
    char *uuid;
    char *started;
    /* Each of these texts may be NULL. */
    char *host;
    char *host_uuid;
    char *study;
    char *kernel;
    char *label;
    char *imported_as;
    RunStatus status;
    int rounds;
    int64_t samples;
    bool emulated;
    bool is_live; /* a process has it */
    bool is_accepted;
    bool left_unrestored;
    GPtrArray *notes; /* RunNote */
    GStringChunk *texts;
} RunListing;

/* RunListing, oldest first. */
GPtrArray *store_list_runs(Store *store, GError **error);
/* The same with only the newest run that was measured on that host, if there is one. */
GPtrArray *store_list_last_run(Store *store, const char *host_uuid, GError **error);
/*
 * By number, label, imported name or the uuid's start; NULL is the newest.
 * ERROR_NOT_FOUND in an empty store.
 */
bool store_find_run(Store *store, const char *name, int64_t *number, GError **error);
/* The newest, but for runs of `vmtax try` that have ended, which would hide one that was cut short.
 */
bool store_find_resumable_run(Store *store, int64_t *number, GError **error);
/*
 * By its time rather than its number, since an import can bring older ones. A run of `vmtax try` is
 * taken only if there is no other, so that it cannot pass a nightly gate in another's place.
 */
bool store_find_latest_run(Store *store, int64_t *number, GError **error);
/*
 * int64_t, oldest first: the runs of the record's study on its host that reached their end, and
 * come before the run `number`. With 0 for that, all of them.
 */
GArray *store_list_history(Store *store, const RunRecord *run, int64_t number, GError **error);
typedef void (*RunTaker)(const RunData *run, gpointer taker);
/* Hands over the figures of those runs, one at a time. */
bool store_read_history(Store *store, const RunData *run, RunTaker take, gpointer taker,
                        GError **error);
/* A run that was stored without classes gets those of the built-in workloads. */
RunData *store_load_run(Store *store, int64_t number, GError **error);
/* With the visits of that round alone. */
RunData *store_load_round(Store *store, int64_t number, int round, GError **error);
/* Only what its figures rest on: no states, commands, failures' texts, times or counters. */
RunData *store_load_figures(Store *store, int64_t number, GError **error);
void run_data_free(RunData *run);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunData, run_data_free)
