/* The answer by class of work, with which every format leads. Each result is the caller's. */
#pragma once

#include "report/contents.h"
#include "report/figures.h"

/* One class in one configuration. */
typedef struct {
    WorkClass work_class;
    const char *name;
    const OverallValue *value;
    Figure ratio;
    Figure interval;
    Figure verdict; /* "27.6% slower" */
    Figure results; /* "22", or "20 of 22" */
    Figure range;   /* of its results' ratios; empty if there is one result */
} ClassLine;

/* ClassLine: for each class in which the configuration has a ratio. The baseline has none. */
GArray *classes_list(const Comparison *comparison, const RunConfiguration *configuration);
/* What the lines are. NULL if no configuration has one. */
char *classes_heading(const Comparison *comparison);
/* Lines on what each mechanism adds in the configuration. Of many, only those that have moved. */
GPtrArray *classes_describe_mechanisms(const Comparison *comparison,
                                       const RunConfiguration *configuration);
/* All of that, and what is not exercised or is exposed, for a format that has no tables. */
GPtrArray *classes_describe(const Report *report, const ReportColumn *column);

/* The nanoseconds that a mechanism's difference comes to. All NAN unless its unit is a time. */
Difference classes_added_ns(const Series *series, const ComparedValue *value);
/* "+120.3 ns (+110.1 to +130.5)". NULL if it has none, or if all samples of both are 0. */
char *classes_describe_difference(const Series *series, const ComparedValue *value);
