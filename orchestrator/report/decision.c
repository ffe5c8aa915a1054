/*
 * Safety comes from the verified lines alone, and speed from the overall figure. Only guests are
 * candidates, unless the run has none: the host being faster than its guest decides nothing.
 */
#include "report/decision.h"

#include "host/exposure-words.h"
#include "report/answer.h"

#include <math.h>

const char *const safety_names[] = { "unverified", "open", "at_best", "safe" };
const char *const safety_words[] = { "unverified", "no", "at best", "yes" };

static bool is_beyond_settings(const Gap *gap)
{
    return gap->cause == GAP_MICROCODE || gap->cause == GAP_OTHER || gap->cause == GAP_UNTOLD;
}

/* An unknown text may well be one that a setting has caused. */
static Safety judge(const GArray *gaps)
{
    for_each_struct(const Gap, gap, gaps)
        if (!is_beyond_settings(gap))
            return SAFETY_OPEN;
    return gaps->len > 0 ? SAFETY_AT_BEST : SAFETY_SAFE;
}

static bool has_gap(const DecisionRow *row, const Gap *gap)
{
    for_each_struct(const Gap, own, row->gaps)
        if (gaps_equal(own, gap))
            return true;
    return false;
}

static bool is_shared(const Decision *decision, const Gap *gap)
{
    for_each_struct(const DecisionRow, row, decision->rows)
        if (row->gaps && !has_gap(row, gap))
            return false;
    return is_beyond_settings(gap);
}

static GArray *select_gaps(const Decision *decision, const DecisionRow *row, bool shared)
{
    GArray *selected = g_array_new(false, false, sizeof(Gap));
    for_each_struct(const Gap, gap, row->gaps)
        if (is_shared(decision, gap) == shared)
            g_array_append_val(selected, *gap);
    return selected;
}

static char *describe_row(const Decision *decision, const DecisionRow *row)
{
    if (!row->gaps)
        return g_strdup("");
    g_autoptr(GArray) own = select_gaps(decision, row, false);
    g_autofree char *list = exposure_list(own);
    GString *text = g_string_new(list);
    if (exposed_has_partial_core_scheduling(row->column, row->gaps))
        text_append_item(text, "; ", "core scheduling is partial");
    g_autofree char *inside = texts_join(exposed_list_in_guest(row->column), ", ");
    if (*inside)
        text_append_item(text, "; ", "inside the guest: %s", inside);
    return g_string_free(text, false);
}

static void add_rows(Decision *decision)
{
    const Report *report = decision->report;
    bool has_guests = comparison_has_guests(report->comparison);
    for_each_struct(const ReportColumn, column, report->columns) {
        if (has_guests && column->configuration->record.place != PLACE_GUEST)
            continue;
        g_autoptr(GArray) all = exposed_find(report, column);
        DecisionRow row = { .column = column };
        if (all) {
            row.gaps = exposure_narrow(all, trust_needs(decision->trust));
            row.safety = judge(row.gaps);
        }
        g_array_append_val(decision->rows, row);
    }
    for_each_struct(DecisionRow, row, decision->rows)
        row->exposes = describe_row(decision, row);
    for_each_struct(const ClassSummary, summary, report->comparison->classes)
        if (summary->work_class != CLASS_NONE && summary->work_class != CLASS_CONTROL &&
            summary->work_class != CLASS_MECHANISM)
            g_array_append_val(decision->classes, summary->work_class);
}

static const char *name_of(const DecisionRow *row)
{
    return row->column->configuration->record.name;
}

/* Over the results that all have, so that no configuration gains by lacking a slow one. */
static double speed_of(const Decision *decision, const DecisionRow *row)
{
    const Comparison *comparison = decision->report->comparison;
    const OverallValue *overall = comparison_overall(comparison, row->column->configuration);
    return overall ? overall->shared.ratio : NAN;
}

static const DecisionRow *choose(const Decision *decision)
{
    const DecisionRow *best = NULL;
    for_each_struct(const DecisionRow, row, decision->rows) {
        if (row->safety < SAFETY_AT_BEST || isnan(speed_of(decision, row)))
            continue;
        if (!best || row->safety > best->safety ||
            (row->safety == best->safety && speed_of(decision, row) > speed_of(decision, best)))
            best = row;
    }
    return best;
}

/* Those that are as safe, and that the run has not shown to be slower. */
static char *list_rivals(const Decision *decision)
{
    const Report *report = decision->report;
    g_autoptr(GPtrArray) workloads = g_ptr_array_new();
    for_each(RunWorkload, workload, report->run->workloads)
        if (g_hash_table_contains(report->comparison->collections, workload))
            g_ptr_array_add(workloads, workload);
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    for_each_struct(const DecisionRow, row, decision->rows)
        if (row->safety == decision->chosen->safety && !isnan(speed_of(decision, row)))
            g_ptr_array_add(peers, (RunConfiguration *)row->column->configuration);
    const RunConfiguration *chosen = decision->chosen->column->configuration;
    g_autoptr(Comparison) among = comparison_new(report->run, chosen, peers, workloads);
    GString *names = g_string_new(NULL);
    for_each_struct(const OverallValue, overall, among->summary)
        if (overall->configuration != chosen && overall->estimate.verdict != VERDICT_SLOWER)
            text_append_item(names, ", ", "%s", overall->configuration->record.name);
    return g_string_free(names, false);
}

static void add_answer(Decision *decision)
{
    const DecisionRow *chosen = decision->chosen;
    const Comparison *comparison = decision->report->comparison;
    if (!chosen) {
        texts_add(decision->answer, "No configuration that this run has measured is known to be "
                                    "safe for this trust model.");
        texts_add(decision->answer, "'vmtax advise --print-study' writes a study that has one.");
        return;
    }
    if (chosen->safety == SAFETY_SAFE)
        texts_add(decision->answer, "The fastest that is safe for this trust model is %s.",
                  name_of(chosen));
    else
        texts_add(decision->answer,
                  "None is safe for this trust model, for reasons that no setting can change. The "
                  "fastest that leaves nothing else open is %s.",
                  name_of(chosen));
    const RunConfiguration *configuration = chosen->column->configuration;
    if (!comparison_is_baseline(comparison, configuration)) {
        const Headline headline = answer_headline(comparison, configuration);
        g_autofree char *words = figure_join_headline(&headline);
        texts_add(decision->answer, "Against %s: %s.", comparison_name_baseline(comparison), words);
    }
    g_autofree char *rivals = list_rivals(decision);
    if (*rivals)
        texts_add(decision->answer, "As safe, and not shown to be slower: %s.", rivals);
    g_autoptr(GPtrArray) inside = exposed_list_in_guest(chosen->column);
    if (inside->len > 0)
        texts_add(decision->answer, "It also weakens the guest's own kernel, which the trust model "
                                    "does not cover.");
}

static void add_notes(Decision *decision)
{
    const Report *report = decision->report;
    for_each_struct(const DecisionRow, row, decision->rows) {
        if (!row->gaps)
            continue;
        g_autoptr(GArray) shared = select_gaps(decision, row, true);
        g_autoptr(GPtrArray) sentences = exposure_describe(shared);
        for_each(const char, sentence, sentences)
            texts_add(decision->notes, "In every row: %s", sentence);
        break;
    }
    texts_add(decision->notes,
              "Figures are performance against %s; one with ~ is no established difference.",
              comparison_name_baseline(report->comparison));
    if (!decision->trust.trusts_guests && decision->trust.trusts_host_users)
        texts_add(decision->notes,
                  "Trusting the host's users assumes that no guest breaks into QEMU.");
    if (report->warnings->len > 0)
        texts_add(decision->notes, "'vmtax report' has the intervals, and %u warning%s.",
                  report->warnings->len, text_plural(report->warnings->len));
}

static void clear_row(gpointer data)
{
    DecisionRow *row = data;
    g_clear_pointer(&row->gaps, g_array_unref);
    g_free(row->exposes);
}

Decision *decision_new(const Report *report, Trust trust)
{
    g_autofree char *model = trust_describe(trust);
    Decision *decision = g_new(Decision, 1);
    *decision = (Decision){
        .report = report,
        .trust = trust,
        .rows = g_array_new(false, false, sizeof(DecisionRow)),
        .classes = g_array_new(false, false, sizeof(WorkClass)),
        .question = g_strdup_printf("Which setting, for %s?", model),
        .answer = texts_new(),
        .notes = texts_new(),
    };
    g_array_set_clear_func(decision->rows, clear_row);
    add_rows(decision);
    decision->chosen = choose(decision);
    add_answer(decision);
    add_notes(decision);
    return decision;
}

void decision_free(Decision *decision)
{
    g_array_unref(decision->rows);
    g_array_unref(decision->classes);
    g_free(decision->question);
    g_ptr_array_unref(decision->answer);
    g_ptr_array_unref(decision->notes);
    g_free(decision);
}

Figure decision_cost(const Decision *decision, const DecisionRow *row, WorkClass work_class)
{
    const Comparison *comparison = decision->report->comparison;
    const RunConfiguration *configuration = row->column->configuration;
    const OverallValue *value =
        work_class == CLASS_NONE ? comparison_overall(comparison, configuration) : NULL;
    for_each_struct(const ClassSummary, summary, comparison->classes)
        if (work_class != CLASS_NONE && summary->work_class == work_class)
            value = class_summary_value(summary, configuration);
    Figure figure = { "" };
    if (comparison_is_baseline(comparison, configuration))
        return work_class == CLASS_NONE ? (Figure){ "baseline" } : figure;
    if (value && isfinite(value->estimate.ratio))
        g_snprintf(figure.text, sizeof figure.text, "%s%+.1f%%",
                   estimate_is_established(&value->estimate) ? "" : "~",
                   100 * (value->estimate.ratio - 1));
    return figure;
}
