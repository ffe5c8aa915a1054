/* Loops over arrays, lists and tables. */
#pragma once

#include <glib.h>

/*
 * for_each(const Metric, metric, workload->metrics) declares `const Metric *metric` and runs the
 * next statement for each element, in order. `break` and `continue` work as in any loop. `array` is
 * evaluated at each turn. The outer loop runs once, and only declares the index.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type and a declared name cannot be in parentheses. */
#define for_each(Type, item, array)                                                                \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (Type *item = NULL;                                                                    \
             item##_index < (array)->len && ((item = (array)->pdata[item##_index]), TRUE);         \
             item##_index++)
/* The same over a GArray, with a pointer to each element. */
#define for_each_struct(Type, item, array)                                                         \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (Type *item = NULL; item##_index < (array)->len &&                                     \
                                ((item = &g_array_index(array, Type, item##_index)), TRUE);        \
             item##_index++)
/* The same over a C array whose size is known, with a pointer to each row. */
#define for_each_row(row, table)                                                                   \
    for (const __typeof__(*(table)) *row = (table); row < (table) + G_N_ELEMENTS(table); row++)
/* The same over a list of texts that ends with NULL, or that is NULL. `text` is a const char *. */
#define for_each_text(text, list)                                                                  \
    for (const char *const *text##_next = (const char *const *)(list), *text = NULL;               \
         text##_next && (text = *text##_next); text##_next++)
/* Runs the next statement for each entry of a GHashTable of texts, in no order. */
#define table_foreach(key, value, table)                                                           \
    for (GHashTableIter key##_entries,                                                             \
         *key##_once = (g_hash_table_iter_init(&key##_entries, table), &key##_entries);            \
         key##_once; key##_once = NULL)                                                            \
        for (gpointer key, value; g_hash_table_iter_next(&key##_entries, &key, &value);)
/* NOLINTEND(bugprone-macro-parentheses) */
