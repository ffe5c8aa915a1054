/* Samples as CSV: samples-row.c checks a row, samples-csv.c makes runs. For import/ alone. */
#pragma once

#include "import/fields.h"

typedef enum {
    COLUMN_CONFIGURATION, /* the first three are required */
    COLUMN_WORKLOAD,
    COLUMN_VALUE,
    COLUMN_HOST,
    COLUMN_STUDY,
    COLUMN_RUN,
    COLUMN_TIME,
    COLUMN_BASELINE,
    COLUMN_PLACE,
    COLUMN_ROUND,
    COLUMN_VERSION,
    COLUMN_METRIC,
    COLUMN_UNIT,
    COLUMN_BETTER,
    COLUMN_STATUS,
    COLUMN_EMULATED,
    COLUMN_ORIGIN,
    COLUMN_EXITS,
    COLUMN_FLUSHES,
    COLUMN_RUN_STATUS,
    COLUMN_SECONDS,
    COLUMN_IMAGE,
    COLUMN_KERNEL, /* these four are software */
    COLUMN_MICROCODE,
    COLUMN_QEMU,
    COLUMN_LIBVIRT,
    COLUMN_CLASS,
    COLUMN_IN_SUMMARY,
    COLUMN_MAY_BE_ZERO,
    COLUMNS,
} Column;

extern const char *const column_names[];

/* A column whose name begins with COUNTER_COLUMN_PREFIX. */
typedef struct {
    char name[72]; /* that prefix, and up to 63 bytes */
    int index;
} CounterColumn;

typedef struct {
    int index[COLUMNS]; /* of the field; -1 for a column that the file lacks */
    guint field_count;
    CounterColumn counters[MOST_COUNTERS - 2]; /* by name; `exits` and `flushes` are in `index` */
    size_t counter_count;
} Header;

typedef struct {
    const char *text[COLUMNS]; /* NULL where empty; the fields' own */
    const Header *header;
    GStrv fields;
    const char *time; /* in UTC; NULL without one */
    SampleStatus status;
    bool has_value;
    double value;
    int64_t round; /* from 1; 0 without one */
    Place place;
    Better better;
    WorkloadOrigin origin;
    WorkClass work_class; /* CLASS_NONE also for a word that names no class */
    bool is_aside;
    bool may_be_zero;
    int run_status; /* a RunStatus, or -1 */
    bool emulated;
    CounterList counters; /* it points into `counter_items` */
    Counter counter_items[MOST_COUNTERS];
    int64_t duration_ns;
} SampleRow;

/* How many of the three required columns these fields name. */
int sample_header_score(GStrv fields);
bool sample_header_read(GStrv fields, Header *header, GError **error);
/* Undoes, in place, what the export does to keep text inert. Fills only the row's `text`. */
bool sample_row_split(const Header *header, GStrv fields, SampleRow *row, GError **error);
/* `times` owns the times seen so far and their readings: rows repeat them, and reading is slow. */
void sample_row_survey(const SampleRow *row, Dialect *dialect, GHashTable *times);
/* Fills the rest of the row. */
bool sample_row_read(SampleRow *row, const Dialect *dialect, GHashTable *times, GError **error);

/* Whether a line near the start names the columns that are required. */
bool samples_csv_has_header(const char *text);
/* Adds at least one RunData to the empty `runs`, oldest first. `name` is for messages. */
bool samples_csv_read(const char *name, const char *text, GPtrArray *runs, GError **error);
