/* Text for a terminal: printable, and never wider than the page, whatever it is given. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define PAGE_COLUMNS 80

typedef enum {
    TONE_PLAIN,
    TONE_STRONG,
    TONE_WARNING,
    TONE_WORSE,
    TONE_BETTER,
} Tone;

/* Colours the lines of `out` from the offset `start` on. */
void layout_colour(GString *out, gsize start, Tone tone);
/* Wraps at spaces where it can. Lines after the first are indented by `hanging`. */
void layout_paragraph(GString *out, int indent, int hanging, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Keeps the text's own line breaks, and indents every line. */
void layout_lines(GString *out, int indent, const char *text);

/* Rows of a name and figures, with paragraphs between them. */
typedef struct Table Table;

/* `alignment` has a letter for each column after the name: 'l' or 'r'. */
Table *table_new(const char *alignment);
/* `cells` ends with NULL, and may end early. A name too long for its column gets its own line. */
void table_add_row(Table *table, const char *name, const char *const *cells);
void table_colour_row(Table *table, Tone tone);
/* Where to lay out text that comes after the rows so far. */
GString *table_prose(Table *table);
void table_write(const Table *table, GString *out);
void table_free(Table *table);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)
