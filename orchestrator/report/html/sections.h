/*
 * The parts of one run's page. Each appends the body of its section, or nothing if it has nothing
 * to say.
 *
 * For the script: a result's element has data-result, its index in the comparison, and a row in it
 * has data-column, its configuration's position. So has the card of a failure.
 */
#pragma once

#include "report/contents.h"
#include "report/html/markup.h"

void html_answer(const Report *report, GString *out);
void html_warnings(const Report *report, GString *out);
void html_counters(const Report *report, GString *out);
void html_history(const Report *report, GString *out);
void html_differences(const Report *report, GString *out);
void html_places(const Report *report, GString *out);
void html_failures(const Report *report, GString *out);
void html_disturbances(const Report *report, GString *out);
/* These two can be long, and drain `out`. So they are asked first whether they have anything. */
bool html_has_ratios(const Report *report);
void html_ratios(const Report *report, GString *out);
bool html_has_samples(const Report *report);
void html_samples(const Report *report, GString *out);

/* The run's title, and all its sections. `number` is its place on the page, from 1. */
void html_run(const Report *report, guint number, GString *out);
/* What heads its page: the study's title, or else its name. */
void html_title_run(const RunData *run, GString *out);
/* "l1tf on lab1" */
void html_name_run(const RunData *run, GString *out);
/* The overall figures of one run, on a line. */
void html_answer_briefly(const Report *report, GString *out);
bool html_has_intervals(const Comparison *comparison);
/* The verdict in words, with a sign that needs no colour. */
void html_verdict(const Estimate *estimate, double margin, GString *out);
/* Why an estimate is unclear although its interval leaves out 1. NULL for any other. */
const char *html_why_unclear(const Estimate *estimate);
/* A result's name, with the unit and version that may be all that tells it from another. */
void html_name_result(const Report *report, const Series *series, GString *out);
/* Opens a result's card, a <figure>, with its name, unit and direction. */
void html_open_card(const Comparison *comparison, guint index, GString *out);

static inline const ComparedResult *result_at(const Comparison *comparison, guint index)
{
    return &g_array_index(comparison->results, ComparedResult, index);
}

static inline const ComparedValue *value_at(const ComparedResult *result, guint index)
{
    return &g_array_index(result->values, ComparedValue, index);
}
