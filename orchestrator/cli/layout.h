/* Labelled text that fits 80 columns. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* Prints `text` wrapped to 80 columns, after `label` and then indented as far. */
void print_hanging(FILE *stream, const char *label, const char *text);
/* The same on standard output, with the label padded to a column. */
void print_row(const char *label, const char *format, ...) G_GNUC_PRINTF(2, 3);
