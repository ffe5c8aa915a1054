/* The bytes of a user's file, and the text that they spell. All errors are ERROR_REFUSED. */
#pragma once

#include <glib.h>
#include <stdbool.h>

GBytes *source_read(const char *path, size_t limit_mib, GError **error);
/*
 * Takes UTF-8, UTF-16, UTF-32, the encoding that an XML declaration names, or Windows-1252. Gives
 * UTF-8 with \n line ends and no byte-order mark. `name` is for messages.
 */
char *source_decode(const char *name, GBytes *bytes, GError **error);
/* The line of `text` that `at` points into, from 1. */
int source_line(const char *text, const char *at);
/* Blames a line of a file. The message stays one line, whatever it quotes. Returns false. */
bool source_refuse(const char *name, int line, GError **error, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* `path` as seen from the directory of the file `beside`. */
char *source_resolve(const char *beside, const char *path);
