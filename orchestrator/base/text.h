/* Small helpers for text that people read and write. Every `char *` result is the caller's. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The index of a name, in any case, or -1. The list ends with NULL. */
int text_find_name(const char *const *names, const char *text);
/* Edits from one name to the other. A swap of neighbours is one, and a change of case is none. */
int text_edit_distance(const char *from, const char *to);
/* The candidate that `name` is probably a misspelling of, or NULL. The list ends with NULL. */
const char *text_nearest(const char *name, const char *const *candidates);
/* "did you mean 'x'?" where one is near, else "expected one of: a, b, c". */
char *text_suggest(const char *name, const char *const *candidates);

/*
 * Valid UTF-8 that cannot steer a terminal: control characters but \n and \t become '?', as do
 * Unicode's own line breaks, its noncharacters and its marks of direction.
 */
char *text_printable(const char *text, gssize length);
/* Printable, with a space for each line break and tab. */
char *text_one_line(const char *text);
/*
 * CI runners take "::name::" at the start of a line for a command, and "##[" or "##name[" anywhere.
 * This puts a '?' for one character of each, in printable text.
 */
void text_disarm_commands(char *text);
/* The last lines of untrusted text, printable, each indented by four spaces. */
char *text_tail(const char *text, gssize length, int lines);

/* The uuid that the first 32 digits of a hexadecimal hash spell. */
char *text_uuid_from_hash(const char *hex);

/* "90s", "15m", "8h", "1h30m", "2d"; a bare number is seconds. */
bool text_parse_duration(const char *text, int64_t *seconds, GError **error);
/* Rounded for reading: "45 s", "12 min", "3 h 20 min". */
char *text_format_duration(int64_t seconds);
/* "512M", "2G", "2GiB", "64 MiB"; units are powers of 1024, and one is required. */
bool text_parse_mib(const char *text, uint64_t *mib, GError **error);

/* `text`, unless it is NULL. */
const char *text_or(const char *text, const char *fallback);
/* "s", unless `count` is 1. */
const char *text_plural(int64_t count);
/* Appends to a list in running text, after `separator` unless the list is empty. */
void text_append_item(GString *list, const char *separator, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* C does not turn a GStrv into a list of constant texts by itself. */
#define TEXTS(list) ((const char *const *)(list))

/* A list of texts that is being built, and that owns them. */
GPtrArray *texts_new(void);
void texts_add(GPtrArray *texts, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds a copy, unless the list has an equal text. */
void texts_add_once(GPtrArray *texts, const char *text);
/* Takes the list. */
char *texts_join(GPtrArray *texts, const char *separator);
/* These take the list, and give it as one that ends with NULL. */
GStrv texts_end(GPtrArray *texts);
GStrv texts_end_sorted(GPtrArray *texts);
