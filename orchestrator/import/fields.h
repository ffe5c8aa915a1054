/*
 * What the readers share: rows of CSV, numbers and times as programs and people write them, and the
 * limits of a run. For import/ alone.
 */
#pragma once

#include "store/run-data.h"

#define EXPECTED_KINDS                                                                             \
    "expected a vmtax store, samples as CSV, or PTS's composite.xml or an export of it"
#define NO_DIRECTION "Some rows do not say which is better, so higher is taken to be."
#define AMBIGUOUS_NUMBER                                                                           \
    "no row shows whether that marks decimals or thousands, so write it with a fourth decimal or " \
    "without the mark"

/* Reads CSV as RFC 4180 has it, but with \n line ends and any separator. */
typedef struct {
    const char *next;
    char separator;
    int line; /* where the last row began */
    int next_line;
} CsvReader;

typedef enum {
    MARK_UNKNOWN,
    MARK_POINT,
    MARK_COMMA,
} DecimalMark;

typedef enum {
    ORDER_UNKNOWN,
    ORDER_DAY_FIRST,
    ORDER_MONTH_FIRST,
} DateOrder;

/* How a file writes what could be read in two ways. The first field that shows it decides. */
typedef struct {
    char separator;
    DecimalMark mark;
    DateOrder order;
    bool counts_from_zero; /* its rounds */
} Dialect;

/* The fields of the next row that has any text. NULL at the end, or with an error. */
GStrv fields_read_row(CsvReader *reader, GError **error);
/* Counts up to the last field with text, since a spreadsheet fills each row up to its widest. */
guint fields_count_filled(GStrv fields);

/* A finite decimal number with a point, and nothing else. */
bool field_parse_number(const char *text, double *number);
/* With that mark, and digits that may be grouped by the other, by spaces or by apostrophes. */
bool field_parse_local(const char *text, DecimalMark mark, double *number);
/* The decimal mark, if the text is a number under only one of the two. */
DecimalMark field_decimal_mark(const char *text);
/* The dialect's mark. If no field has shown one, the separator decides. */
DecimalMark field_usual_mark(const Dialect *dialect);
/* Whether it is like 1.020, and the dialect does not explain it. NULL is not ambiguous. */
bool field_is_ambiguous(const char *text, const Dialect *dialect);

/* The order, if the text is a date under only one of the two. */
DateOrder field_date_order(const char *text);
/* As ISO 8601 in UTC, the zone of a text that names none. The error says only what was expected. */
char *field_parse_date(const char *text, DateOrder order, GError **error);

/* Refuses a run with more configurations than can be compared. `name` is the file's. */
bool fields_check_width(const char *name, const RunData *run, GError **error);
/* A comparison has a cell for each result and configuration, whether or not that has a value. */
bool fields_check_cells(const char *name, size_t results, size_t configurations, GError **error);
