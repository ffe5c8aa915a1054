/* Rows of CSV as RFC 4180 has them, with any line ends, and with commas, semicolons or tabs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *next;
    char separator;
    int line; /* where the last row began */
    int next_line;
} CsvReader;

/* The separator is the one that the first line has most of. */
CsvReader csv_reader(const char *text);
/* The fields of the next row that has any text. NULL at the end, or with an error. */
GStrv csv_read_row(CsvReader *reader, GError **error);
