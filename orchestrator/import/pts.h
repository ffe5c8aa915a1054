/* A result file of the Phoronix Test Suite (PTS), in its own terms. For import/ alone. */
#pragma once

#include "store/run-data.h"

/* Texts are the file's, and "" where it has none, unless a comment says otherwise. */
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
    const char *profile;   /* NULL in the text and CSV exports */
    const char *arguments; /* NULL in those, and in the JSON before 10.8 */
    const char *title;
    const char *version;
    const char *description;
    const char *scale;
    const char *proportion;
    const char *format;
    bool has_parent;
    GArray *entries;    /* PtsEntry */
    const char *metric; /* set by pts_name_results() */
} PtsResult;

typedef struct PtsFile {
    const char *name; /* for messages */
    const char *title;
    const char *description;
    const char *modified;
    const char *baseline; /* NULL but in vmtax's own export */
    bool is_from_vmtax;
    bool guesses_directions; /* it has none, so its results' are taken from their units */
    GArray *systems;         /* PtsSystem */
    GArray *results;         /* PtsResult */
    GStringChunk *strings;
    struct PtsFile *next; /* a further export in the same text, which this one owns; or NULL */
} PtsFile;

PtsFile *pts_file_new(const char *name);
void pts_file_free(PtsFile *file);
/* A copy that lasts as long as the file. NULL gives "". */
const char *pts_keep(PtsFile *file, const char *text);

/* A copy with ordinary spaces for the no-break ones that text from a web page has. */
char *pts_plain_spaces(const char *text);

/* The file takes its entries. */
void pts_add_result(PtsFile *file, PtsResult result);

/* The readers take UTF-8 with \n line ends. */
PtsFile *pts_read_xml(const char *name, const char *text, GError **error);
PtsFile *pts_read_json(const char *name, const char *text, GError **error);
bool pts_is_csv(const char *text);
PtsFile *pts_read_csv(const char *name, const char *text, GError **error);
bool pts_is_text(const char *text);
PtsFile *pts_read_text(const char *name, const char *text, GError **error);

/* Title, version, description and scale as a text export has them, with single spaces. */
char *pts_result_heading(const PtsResult *result);
/* Gives the results of these PtsFile metrics that are equal only where they can be compared. */
void pts_name_results(const GPtrArray *files);
RunData *pts_make_run(const PtsFile *file, GError **error);
/* Adds the system's configuration, and the one visit that it stands for. */
RunVisit *pts_add_system(RunData *run, const PtsSystem *system);
/* PTS has no baseline, so the names decide, unless the run has one. */
void pts_choose_baseline(RunData *run);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PtsFile, pts_file_free)
