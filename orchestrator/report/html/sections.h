/*
 * The parts of one run's page. Each appends the body of its section, or nothing if it has nothing
 * to say.
 *
 * For the script: a result's element has data-result, its index in the comparison, and a row in it
 * has data-column, its configuration's position. So has the card of a failure.
 */
#pragma once

#include "report/answer.h"

#define SCRIPT "orchestrator/report/html/script.js"

/*
 * markup.c. Appends `format` as markup; all else is text, and stays text. It may hold only these:
 *   %s  text, made printable and escaped for an element or a quoted attribute; NULL is nothing
 *   %u  an unsigned int
 *   %f  a coordinate, to a tenth, the same in every locale
 *   %%  itself
 */
void html(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Text of any bytes, NUL among them. */
void html_bytes(GString *out, const char *text, gsize length);
/* "1 result", "2 results". */
void html_count(GString *out, guint count, const char *noun);
/* An entry of a <dl>; nothing if the value is NULL or empty. */
void html_fact(const char *name, const char *value, GString *out);

/* head.c. Up to <main>, with the style sheet. `title` is markup. */
void html_open_page(const char *title, GString *out);

/* ratios.c */
void html_answer(const Report *report, GString *out);
/* The overall figures of one run, on a line. */
void html_answer_briefly(const Report *report, GString *out);
void html_warnings(const Report *report, GString *out);
bool html_has_intervals(const Comparison *comparison);
/* The ratios and the samples can be long, and drain `out`. So they are asked first. */
bool html_has_ratios(const Report *report);
void html_ratios(const Report *report, GString *out);
/* A result's name, with the unit and version that may be all that tells it from another. */
void html_name_result(const Report *report, const Series *series, GString *out);

/* samples.c */
bool html_has_samples(const Report *report);
void html_samples(const Report *report, GString *out);
/* Opens a result's card, a <figure>, with its name, unit and direction. */
void html_open_card(const Comparison *comparison, guint index, GString *out);
void html_counters(const Report *report, GString *out);

/* history.c */
void html_history(const Report *report, GString *out);

/* evidence.c */
void html_exposed(const Report *report, GString *out);
void html_why(const Report *report, GString *out);
void html_changes(const Report *report, GString *out);
void html_differences(const Report *report, GString *out);
void html_places(const Report *report, GString *out);
void html_failures(const Report *report, GString *out);
void html_disturbances(const Report *report, GString *out);

static inline const ComparedResult *result_at(const Comparison *comparison, guint index)
{
    return &g_array_index(comparison->results, ComparedResult, index);
}
