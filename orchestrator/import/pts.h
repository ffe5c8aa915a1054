/*
 * A result file of the Phoronix Test Suite (PTS), in its own terms. For import/ alone.
 *
 * One reader for each of PTS's formats fills a PtsFile. The results of all files that are read
 * together are then named, and only then can each file become a run.
 */
#pragma once

#include "import/fields.h"

#include <time.h>

/* The most text that may describe one system or one result. */
#define PTS_LONGEST_NAMES_KIB 16

/* Texts belong to the file, and are "" where it has none, unless a comment says otherwise. */
typedef struct {
    const char *name;
    const char *hardware; /* "Key: value, Key: value" */
    const char *software;
    const char *security; /* "file: line + file: line" */
    const char *place;    /* from vmtax's own export */
} PtsSystem;

typedef struct {
    const char *system;
    const char *value; /* "" if the test failed */
    const char *samples;
    const char *error;
    int line;
} PtsEntry;

typedef struct {
    const char *profile;
    const char *arguments; /* NULL in the text and CSV exports, and in the JSON before 10.8 */
    const char *title;
    const char *version;
    const char *description;
    const char *scale;
    const char *proportion;
    const char *format;
    bool has_parent;
    WorkClass work_class; /* these three are from vmtax's own export */
    bool is_aside;
    bool may_be_zero;
    GPtrArray *entries; /* PtsEntry */
    const char *metric; /* set by pts_name_results() */
} PtsResult;

typedef struct PtsFile {
    const char *name; /* for messages */
    const char *title;
    const char *description;
    const char *modified;
    const char *baseline; /* NULL but in vmtax's own export */
    bool is_from_vmtax;
    bool guesses_directions; /* it has none, so they are taken from the results' units */
    GPtrArray *systems;      /* PtsSystem */
    GPtrArray *results;      /* PtsResult */
    GStringChunk *strings;
    Arena arena;
    clock_t deadline;     /* for reading it */
    struct PtsFile *next; /* a further export in the same text, which this one owns; or NULL */
} PtsFile;

PtsFile *pts_file_new(const char *name);
void pts_file_free(PtsFile *file);
/* A copy that lasts as long as the file. NULL gives "". */
const char *pts_keep(PtsFile *file, const char *text);
/* These three copy the texts in that way. A result's `entries` are a list of the file's arena. */
void pts_add_system(PtsFile *file, PtsSystem system);
PtsResult *pts_add_result(PtsFile *file, PtsResult result);
void pts_add_entry(PtsFile *file, GPtrArray *entries, PtsEntry entry);

/* A copy with ordinary spaces for the no-break ones that text from a web page has. */
char *pts_plain_spaces(const char *text);
/* Title, version, description and scale as a text export has them, with single spaces. */
char *pts_result_heading(const PtsResult *result);
/* Gives the results of these PtsFile metrics that are equal only where they can be compared. */
void pts_name_results(const GPtrArray *files);

/* Before parsing: refuses a text with too many of the two marks that begin a part of it. */
bool pts_check_parts(const char *name, const char *text, const char *mark, const char *other_mark,
                     const char *parts, GError **error);
/* While parsing: the readers of text and CSV use patterns, which odd lines can keep busy. */
bool pts_check_time(const PtsFile *file, GError **error);
/* After parsing: refuses a file that holds more than can be compared. */
bool pts_check_content(const PtsFile *file, GError **error);

/* The readers, each in the file of its name. They take UTF-8 with \n line ends. */
typedef PtsFile *PtsReader(const char *name, const char *text, GError **error);
PtsReader pts_xml_read, pts_json_read, pts_csv_read, pts_text_read;
bool pts_csv_matches(const char *text);
bool pts_text_matches(const char *text);

RunData *pts_run_new(const PtsFile *file, GError **error);
/* PTS has no baseline, so the configurations' names decide, unless the run has one. */
void pts_run_choose_baseline(RunData *run);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PtsFile, pts_file_free)
