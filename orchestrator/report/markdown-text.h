/* Text for Markdown. */
#pragma once

#include <glib.h>

/* Writes `text` as one line, which may stand in a table's cell, between two pieces of markup. */
void markdown_add(GString *out, const char *before, const char *text, const char *after);
