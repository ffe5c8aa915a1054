/* One page for a decision: each configuration's cost and exposure, and the fastest safe one. */
#pragma once

#include "report/exposed.h"
#include "report/figures.h"

typedef enum {
    SAFETY_UNVERIFIED, /* the run has no lines for it */
    SAFETY_OPEN,
    SAFETY_AT_BEST, /* what is open or in doubt is beyond any setting of this host */
    SAFETY_SAFE,
} Safety;

/* Indexed by the enum: for scripts, and for a table. */
extern const char *const safety_names[];
extern const char *const safety_words[];

typedef struct {
    const ReportColumn *column;
    Safety safety;
    GArray *gaps;  /* Gap: those that the trust model cares about; NULL if it is unverified */
    char *exposes; /* in a few words, without what all rows share */
} DecisionRow;

/* It points into its report. */
typedef struct {
    const Report *report;
    Trust trust;
    GArray *rows;              /* DecisionRow */
    GArray *classes;           /* WorkClass: those that have a column */
    const DecisionRow *chosen; /* the fastest of the safest; NULL if all leave something open */
    char *question;
    GPtrArray *answer; /* char: sentences, the first of which names the choice */
    GPtrArray *notes;  /* char: what all rows expose, and how to read the page */
} Decision;

Decision *decision_new(const Report *report, Trust trust);
void decision_free(Decision *decision);
/* "-9.1%", "~-2.0%" if it is not established, or "" without a figure. CLASS_NONE is the overall
 * one. */
Figure decision_cost(const Decision *decision, const DecisionRow *row, WorkClass work_class);

void decision_write_text(const Decision *decision, GString *out);
void decision_write_markdown(const Decision *decision, GString *out);
void decision_write_html(const Decision *decision, GString *out);
void decision_write_json(const Decision *decision, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decision, decision_free)
