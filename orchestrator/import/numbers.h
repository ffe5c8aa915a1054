/* Numbers as programs and spreadsheets write them. For import/ alone. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define AMBIGUOUS_NUMBER                                                                           \
    "no row shows whether that marks decimals or thousands, so write it with a fourth decimal or " \
    "without the mark"

typedef enum {
    MARK_UNKNOWN,
    MARK_POINT,
    MARK_COMMA,
} DecimalMark;

/* A finite decimal number with a point, and nothing else. */
bool number_parse(const char *text, double *number);
/* The decimal mark, if the text is a number under only one of the two. */
DecimalMark number_mark(const char *text);
/* `shown` is the mark that a file's other numbers show. Without one, its separator decides. */
DecimalMark number_usual_mark(DecimalMark shown, char separator);
/* Whether it is like 1.020, and neither the file's other numbers nor its separator explain it. */
bool number_is_ambiguous(const char *text, DecimalMark shown, char separator);
/* With that mark, and digits that may be grouped by the other, by spaces or by apostrophes. */
bool number_parse_local(const char *text, DecimalMark mark, double *number);
