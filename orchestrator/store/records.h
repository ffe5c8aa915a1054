/*
 * What a run consists of, as it is written to the store and read back. When writing, the caller
 * owns every pointer; when read, the RunData does.
 */
#pragma once

#include "store/counter.h"
#include "study/study.h"

#include <jansson.h>

/* The member of an execution's evidence that says what disturbed it. */
#define DISTURBANCE_KEY "disturbance"
/* Those with what its servers printed if it failed, and with where its files were brought to. */
#define SERVER_OUTPUT_KEY "server"
#define KEPT_FILES_KEY "files"

typedef enum {
    RUN_RUNNING, /* or dead without a chance to say so */
    RUN_COMPLETE,
    RUN_INCOMPLETE, /* it reached its end, with failed samples or void visits */
    RUN_INTERRUPTED,
    RUN_FAILED,
} RunStatus;

/* Of visits and of executions. */
typedef enum {
    SAMPLE_PENDING,
    SAMPLE_OK,
    SAMPLE_VOID,
    SAMPLE_FAILED,
} SampleStatus;

typedef enum {
    NOTE_PLAIN,
    NOTE_ACCEPTED, /* why the run's levels were accepted */
} NoteKind;

/* Each list is indexed by its enum and ends with NULL. */
extern const char *const run_status_names[];
extern const char *const sample_status_names[];
extern const char *const note_kind_names[];

typedef struct {
    const char *uuid;
    const char *host_uuid;
    const char *host_name;
    const char *started; /* ISO 8601, UTC; the store sets it when NULL */
    const char *study;
    const char *baseline;
    const char *image_hash;
    uint32_t seed;
    double precision;
    bool emulated;
    json_t *resolved_study;   /* the study's text, the options, the placement */
    json_t *software;         /* name -> version: vmtax, kernel, microcode, qemu, libvirt */
    bool imported;            /* then the host may be NULL, and visits need no round */
    const char *label;        /* an import's own name for it, where that is no uuid; else NULL */
    const char *content_hash; /* of what was imported, which a store takes once; else NULL */
} RunRecord;

/* How far a run has come. */
typedef struct {
    int rounds; /* whole ones */
    int64_t spent_s;
    int visits;     /* of the next round, as of the host's last reboot */
    int host_boots; /* that were asked for */
} RunProgress;

typedef struct {
    NoteKind kind;
    const char *written; /* ISO 8601, UTC */
    const char *text;
} RunNote;

json_t *run_note_to_json(const RunNote *note);

/* Rounds that a run was given after its end. All zeros without any. */
typedef struct {
    int first_round;
    int last_round;
    int64_t budget_s;             /* of the whole run */
    const char *const *workloads; /* NULL for all */
    bool is_new;                  /* it is not in the store yet */
} RunExtension;

typedef struct {
    const char *name;
    Place place;
} ConfigurationRecord;

typedef struct {
    int round; /* from 1; 0 where samples have no rounds */
    const char *configuration;
    int attempt; /* from 1; the store counts on from those before an interruption */
    const char *boot_id;
} VisitRecord;

typedef struct {
    const char *metric;
    const char *unit;
    Better better;
    double value;
    bool is_aside;    /* it is part of no summary */
    bool may_be_zero; /* then it is aside too */
} ValueRecord;

/* One of several guests' part of a value. */
typedef struct {
    int guest; /* from 1 */
    const char *metric;
    double value;
} GuestValue;

typedef struct {
    const char *workload;
    const char *definition_hash;
    WorkloadOrigin origin;
    const char *version; /* may be NULL */
    const char *command;
    const char *ending;  /* "exited with status 0"; may be NULL */
    const char *failure; /* NULL unless it failed, and then there are no values */
    const GString *out;  /* may be NULL */
    const GString *err;
    int64_t duration_ns;
    int64_t elapsed_ms;   /* with all its other steps; 0 if unknown */
    CounterList counters; /* over the measured command */
    const ValueRecord *values;
    size_t value_count;
    const GArray *guest_values; /* GuestValue; may be NULL, and is not read back */
    double stated_mean; /* what an import gives as the values' mean, which it has rounded; else 0 */
    const json_t *evidence;  /* what else was seen meanwhile; may be NULL, and is not read back */
    const char *disturbance; /* read back from the evidence; NULL if there was none */
    bool is_retake; /* unless it failed, it replaces the visit's earlier sample of its workload */
} ExecutionRecord;

/* A whole run in memory, without the output of executions that succeeded: see run-data.h. */
typedef struct RunData RunData;
