/*
 * Regular expressions that the program itself writes. They must be valid, they match bytes, and
 * each is compiled once and kept. Options go inside, as in (?m). Nothing matches a NULL text.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

const GRegex *pattern_compiled(const char *pattern);
bool pattern_matches(const char *pattern, const char *text);
/* The first match, or NULL. It points into `text`. */
GMatchInfo *pattern_find(const char *pattern, const char *text);
/* A group of the first match, or NULL if nothing matches. */
char *pattern_fetch(const char *pattern, const char *text, int group);
char *pattern_replace(const char *pattern, const char *text, const char *replacement);
/* The pieces between the matches, and what their groups took. */
GStrv pattern_split(const char *pattern, const char *text);
/* The first group of the first match, with ^ and $ at each line. NULL if nothing matches. */
char *pattern_capture(const char *pattern, const char *text);

/* Where a group starts and ends in the text; -1 if it took no part. */
int pattern_group_start(const GMatchInfo *match, int group);
int pattern_group_end(const GMatchInfo *match, int group);
