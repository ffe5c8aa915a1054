/* What each configuration of a report exposes, by the lines that its visits verified. */
#pragma once

#include "host/exposure.h"
#include "report/contents.h"

#define EXPOSED_HEADING "What is exposed"

typedef struct {
    char *subject; /* "In every configuration", "In full, also" */
    GPtrArray *sentences;
} ExposedGroup;

/* Gap, of the host. NULL if the run has no verified lines for the column. */
GArray *exposed_find(const Report *report, const ReportColumn *column);
/* char: the attacks that are open inside the guest because the configuration has asked for that. */
GPtrArray *exposed_list_in_guest(const ReportColumn *column);
/* Whether the column has core scheduling, and that leaves a weakness across threads open. */
bool exposed_has_partial_core_scheduling(const ReportColumn *column, const GArray *gaps);
/* All of a column's sentences. */
GPtrArray *exposed_describe(const Report *report, const ReportColumn *column);
/* ExposedGroup: what all configurations share, and then what each has beyond that. */
GArray *exposed_group(const Report *report);
/* An array with the "vulnerability" and the "vector" of each gap that is known to be open. */
json_t *exposed_to_json(const GArray *gaps);
/* The files of the gaps of one cause. */
json_t *exposed_files_to_json(const GArray *gaps, GapCause cause);
