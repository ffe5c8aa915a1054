/* All that the user sees: progress and questions, labelled text, and the file of the result. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

/* Progress becomes one line that redraws itself on a terminal, and plain lines elsewhere. */
void terminal_install(void);
void terminal_clear_step(void);
/* Adds the lines that go below each step. Those that pass that room are cut, or left out. */
typedef void (*TerminalPanel)(GPtrArray *lines, int columns, int rows);
/* NULL takes it away. */
void terminal_set_panel(TerminalPanel panel);
/* The text of the latest PROGRESS_RESULT since then, or NULL. */
const char *terminal_last_result(void);
/* How many columns the text takes once it is printable. */
int terminal_width(const char *text);
/* Printable, on one line, and ending in '~' if that took more columns. */
char *terminal_cut(const char *text, int columns);
/* A line on standard error, made safe for a terminal. */
void terminal_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints `text` wrapped to 80 columns, after `label` and then indented as far. */
void print_hanging(FILE *stream, const char *label, const char *text);
/* The same on standard output, with the label padded to a column. */
void print_row(const char *label, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool terminal_can_ask(void);
/* Only "y" or "yes" is a yes. */
bool terminal_ask(const char *question);

/* Refuses a place for the result that cannot be written, or that is the store. NULL is stdout. */
bool output_check(const char *path, const char *store_path, GError **error);
/* Only a terminal does, and not under NO_COLOR. */
bool output_takes_colour(const char *path);
bool output_write(const char *path, const GString *text, GError **error);

/* The same in parts. The file is opened for the first, and a failure is told after the last. */
typedef struct {
    const char *path;
    FILE *stream;
    int error_number;
} Output;

void output_append(Output *output, const GString *text);
bool output_finish(Output *output, const GString *text, GError **error);
