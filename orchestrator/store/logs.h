/* What a run's samples ran and printed, read one at a time since each may have megabytes. */
#pragma once

#include "store/store.h"

/* A sample, or a visit that was void or failed. */
typedef struct {
    int64_t execution; /* 0 for a visit */
    int round;         /* 0 without one */
    int attempt;
    char *configuration;
    char *workload; /* NULL for a visit */
    SampleStatus status;
    char *reason; /* why it failed or is void; may be NULL */
} LogEntry;

typedef struct {
    const char *name; /* for scripts */
    const char *title;
    GString *bytes; /* untrusted */
} LogStream;

typedef struct {
    char *command; /* these two may be NULL */
    char *ending;
    int64_t duration_ns; /* 0 if unknown */
    GArray *values;      /* ValueRecord */
    GArray *streams;     /* LogStream: those that are not empty */
    GStringChunk *texts;
} SampleLog;

/* LogEntry, in the order that they were made. A visit follows its samples. */
GPtrArray *store_list_log(Store *store, int64_t run, GError **error);
/* That of a visit is empty. */
SampleLog *store_load_log(Store *store, const LogEntry *entry, GError **error);
void sample_log_free(SampleLog *log);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleLog, sample_log_free)
