/* One row of the samples' CSV, checked. For import/ alone. */
#pragma once

#include "import/dates.h"
#include "import/numbers.h"
#include "store/records.h"

#define TIME_BYTES 24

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
    COLUMN_KERNEL, /* the rest are software */
    COLUMN_MICROCODE,
    COLUMN_QEMU,
    COLUMN_LIBVIRT,
    COLUMNS,
} Column;

extern const char *const column_names[];

#define COUNTER_COLUMN_BYTES 72

/* A column whose name begins with COUNTER_COLUMN_PREFIX. */
typedef struct {
    char name[COUNTER_COLUMN_BYTES]; /* with that prefix */
    int index;
} CounterColumn;

typedef struct {
    int index[COLUMNS]; /* of the field; -1 for a column that the file lacks */
    guint field_count;
    CounterColumn counters[MOST_COUNTERS - 2]; /* by name; `exits` and `flushes` are in `index` */
    size_t counter_count;
} Header;

/* How a file writes what could be read in two ways. The first row that shows it decides. */
typedef struct {
    char separator;
    DecimalMark mark;
    DateOrder order;
    char *last_time; /* the rows of a run repeat it, and it is dear to read */
    char last_time_read[TIME_BYTES];
    Counter counters[MOST_COUNTERS]; /* of the row that was read last */
} Habits;

typedef struct {
    const char *text[COLUMNS]; /* NULL where empty; the fields' own */
    const Header *header;
    GStrv fields;
    char time[TIME_BYTES]; /* in UTC; "" without one */
    SampleStatus status;
    bool has_value;
    double value;
    int round;
    Place place;
    Better better;
    WorkloadOrigin origin;
    int run_status; /* a RunStatus, or -1 */
    bool emulated;
    CounterList counters; /* it points into the `habits` that the row was read with */
    int64_t duration_ns;
} SampleRow;

/* How many of the three required columns these fields name. */
int header_score(GStrv fields);
bool header_read(GStrv fields, Header *header, GError **error);
/* Undoes, in place, what the export does to keep text inert. Fills only the row's `text`. */
bool sample_row_split(const Header *header, GStrv fields, SampleRow *row, GError **error);
void habits_learn(Habits *habits, const SampleRow *row);
/* Fills the rest of the row. */
bool sample_row_read(SampleRow *row, Habits *habits, GError **error);
