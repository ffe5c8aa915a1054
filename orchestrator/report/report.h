/* Reports of a run. Every format is written from the same computed comparison. */
#pragma once

#include "host/exposure.h"
#include "stats/history.h"
#include "store/store.h"

/* Where the start of a long report goes as it is written, so that it is never in memory whole. */
typedef struct {
    void (*take)(const GString *text, void *context); /* NULL: nowhere */
    void *context;
} ReportDrain;

typedef struct {
    const char *format;                /* NULL: text */
    const char *baseline;              /* NULL: the run's own */
    const char *const *workload_globs; /* NULL: all */
    const char *const *configurations; /* NULL: all */
    bool colour;                       /* of the text format */
    Store *store;       /* where HTML finds the history; NULL: among the runs it is given */
    const Pair *pair;   /* NULL unless the one run that is reported is this pair's joined one */
    const Trust *trust; /* NULL unless the page for a decision is wanted, in place of the report */
    ReportDrain drain;  /* is given nothing if the report is refused */
} ReportOptions;

/* These refuse an unknown format of a report or a check, and name the known ones. NULL is text. */
bool report_validate_format(const char *format, GError **error);
bool report_validate_check_format(const char *format, GError **error);
/*
 * What the drain has not taken. Runs follow each other; several in JSON are an array, and in HTML
 * one page. Refuses a baseline, configuration or workload that a run lacks.
 */
GString *report_render(const RunData *const *runs, guint count, const ReportOptions *options,
                       GError **error);
/* What `vmtax check` says of a run against its history. */
GString *report_render_check(const History *history, const char *format, GError **error);
