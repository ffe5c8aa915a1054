/* Loops over GLib's arrays. */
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
/* NOLINTEND(bugprone-macro-parentheses) */
