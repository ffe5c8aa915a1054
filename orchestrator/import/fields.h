/* Rows of CSV, and numbers and times as programs and people write them. For import/ alone. */
#pragma once

#include <glib.h>
#include <stdbool.h>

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
