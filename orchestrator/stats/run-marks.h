/* What a history keeps of each run: its name, and what it changed since the run before. */
#pragma once

#include "stats/series.h"

typedef struct {
    const char *workload; /* NULL for a change that concerns them all */
    const char *text;     /* "kernel from 6.1.0-1 to 6.1.0-2" */
} RunChange;

typedef struct {
    int64_t number; /* 0 if it is not from a store */
    const char *id;
    const char *started;
    GArray *changes; /* RunChange; NULL without any */
} RunMark;

typedef struct {
    GArray *list; /* RunMark, oldest first */
    GStringChunk *texts;
    RunSpec *last_spec;
    const char *last_image;    /* the start of its hash */
    GHashTable *last_versions; /* workload -> version */
} RunMarks;

RunMarks run_marks_new(void);
void run_marks_clear(RunMarks *marks);
/* Keeps no pointer to the run. */
void run_marks_add(RunMarks *marks, const RunData *run);
/* Notes the version of a workload of the run that was added last. */
void run_marks_note_version(RunMarks *marks, const Series *series);
/* The texts of the changes that concern this workload, or with NULL those that concern all. */
GStrv run_mark_changes(const RunMark *mark, const char *workload);
