/* One row of the samples' CSV, checked. For import/ alone. */
#pragma once

#include "store/records.h"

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

typedef struct {
    int index[COLUMNS]; /* of the field; -1 for a column that the file lacks */
    guint field_count;
} Header;

typedef struct {
    const char *text[COLUMNS]; /* NULL where empty; the fields' own */
    char time[24];             /* in UTC; "" without one */
    SampleStatus status;
    bool has_value;
    double value;
    int round;
    Place place;
    Better better;
    WorkloadOrigin origin;
    int run_status; /* a RunStatus, or -1 */
    bool emulated;
    int64_t exits;
    int64_t flushes;
    int64_t duration_ns;
} SampleRow;

bool header_read(GStrv fields, Header *header, GError **error);
/* Undoes, in place, what the export does to keep text inert. */
bool sample_row_read(const Header *header, GStrv fields, SampleRow *row, GError **error);
