/* One execution of a study: its rounds, from taking the host to giving it back. */
#pragma once

#include "run/preflight.h"
#include "store/store.h"

typedef struct {
    Preflight *preflight;
    const char *uri;    /* by which to reach the host again; NULL for no libvirt, here */
    const Image *image; /* NULL if no source of the study has one */
    Store *store;
    uint32_t seed;
    int lease_s;                       /* 0 for the usual */
    const char *downloads;             /* the directory that --downloads named; may be NULL */
    const RunData *earlier;            /* the run to go on with; NULL for a new one */
    bool is_after_boot;                /* it goes on where it rebooted this very machine */
    const char *const *report_options; /* for the process that does so; may be NULL */
} RunRequest;

typedef struct {
    int64_t number; /* in the store; 0 if the run ended before it had one */
    bool reached_end;
    bool has_kept_others_changes; /* to the host, which thus differs from how it was found */
    bool is_returning;            /* this very machine is about to boot back to normal */
} RunOutcome;

/* Any run that is not complete is an error, and ERROR_NOT_RESTORED wins over the others. */
bool run_study(const RunRequest *request, RunOutcome *outcome, GError **error);
