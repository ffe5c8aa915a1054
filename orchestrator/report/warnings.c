/*
 * The sentences that qualify a report's figures. A caveat must be known before any figure is read,
 * and every format puts it first. A warning follows the answer.
 */
#include "report/contents.h"

#include "report/changes.h"
#include "report/differences.h"
#include "report/figures.h"

#include <math.h>

/* The chance that a run whose controls are steady is warned of, however many it compares. */
#define FALSE_ALARM_OF_CONTROLS 0.01

static void warn_of_emulation(Report *report)
{
    const Pair *pair = report->comparison->pair;
    /* changes_warn() tells of a pair in which only one run is emulated. */
    if (!report->run->record.emulated ||
        (pair && pair->runs[PAIR_A]->record.emulated != pair->runs[PAIR_B]->record.emulated))
        return;
    const GPtrArray *configurations = report->comparison->configurations;
    guint real = 0;
    for_each(const RunConfiguration, configuration, configurations)
        real += !report_is_emulated_in(report, configuration);
    if (real == 0)
        texts_add(report->caveats,
                  "These figures are emulated: they come from a CPU in software, and do "
                  "not tell what real hardware would do.");
    else if (real < configurations->len)
        texts_add(report->caveats,
                  "The guest's figures are emulated: they come from a CPU in software. "
                  "The host's do not, so a ratio between the two shows what emulation "
                  "costs, not what KVM would.");
}

static void warn_of_status(Report *report, const RunData *run, const char *name)
{
    static const char *const endings[] = {
        [RUN_RUNNING] = "it is still running, or it was killed",
        [RUN_INCOMPLETE] = "some samples are missing",
        [RUN_INTERRUPTED] = "it was interrupted",
        [RUN_FAILED] = "it failed",
    };
    /* A reason may go on with the end of a console, which the void visit shows. */
    const char *why = text_or(run->reason, endings[run->status]);
    if (run->status != RUN_COMPLETE)
        texts_add(report->caveats, "%s is not complete: %.*s.", name, (int)strcspn(why, "\n"), why);
}

static void add_caveats(Report *report)
{
    const Pair *pair = report->comparison->pair;
    warn_of_emulation(report);
    if (!pair) {
        if (report->run->left_unrestored)
            texts_add(report->caveats, "The host was not restored when this run ended; 'vmtax "
                                       "doctor' shows its state now.");
        warn_of_status(report, report->run, "The run");
        return;
    }
    changes_warn(report);
    warn_of_status(report, pair->runs[PAIR_A], "Run a");
    warn_of_status(report, pair->runs[PAIR_B], "Run b");
}

static void warn_of_origin(Report *report, WorkloadOrigin origin, const char *sentence)
{
    g_autoptr(GString) names = g_string_new(NULL);
    const char *previous = NULL;
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        const Series *series = result->series;
        if (series->origin == origin && g_strcmp0(series->workload, previous) != 0) {
            g_string_append_printf(names, "%s%s", previous ? ", " : "", series->workload);
            previous = series->workload;
        }
    }
    if (previous)
        texts_add(report->warnings, "%s: %s.", sentence, names->str);
}

static void warn_of_disturbed_samples(Report *report)
{
    const RunExecution *example = NULL;
    guint kept = 0;
    guint replaced = 0;
    for_each(const RunExecution, execution, report->disturbed_samples) {
        replaced += execution_was_replaced(execution);
        if (execution_counts(execution) && kept++ == 0)
            example = execution;
    }
    if (replaced > 0)
        texts_add(report->warnings, "%u disturbed %s taken again, and left out of the figures.",
                  replaced, replaced == 1 ? "sample was" : "samples were");
    if (example)
        texts_add(report->warnings,
                  "%u disturbed %s in the figures. In round %d of %s, during %s, %s.", kept,
                  kept == 1 ? "sample is" : "samples are", example->visit->record.round,
                  example->visit->record.configuration, example->invocation->workload,
                  example->invocation->disturbance);
}

static void warn_of_disturbed_visits(Report *report)
{
    const RunVisit *example = NULL;
    guint kept = 0;
    guint redone = 0;
    for_each(const RunVisit, visit, report->disturbed_visits) {
        if (visit_names_disturbed_samples(visit))
            continue;
        if (!visit_counts(visit))
            redone++;
        else if (kept++ == 0)
            example = visit;
    }
    if (redone > 0)
        texts_add(report->warnings, "%u disturbed %s made again, and left out of the figures.",
                  redone, redone == 1 ? "visit was" : "visits were");
    if (example)
        texts_add(report->warnings, "%u disturbed %s in the figures. In round %d of %s, %s.", kept,
                  kept == 1 ? "visit is" : "visits are", example->record.round,
                  example->record.configuration, example->outcome.reason);
}

static void warn_of_missing_intervals(Report *report)
{
    const Comparison *comparison = report->comparison;
    bool has_no_rounds = false;
    bool has_one_round = false;
    for_each_struct(const ComparedResult, result, comparison->results) {
        for_each_struct(const ComparedValue, value, result->values) {
            const Estimate *estimate = &value->estimate;
            bool is_ratio = estimate->verdict != VERDICT_BASELINE && !isnan(estimate->ratio);
            has_no_rounds |= is_ratio && estimate->rounds == 0;
            has_one_round |= is_ratio && estimate->rounds == 1;
        }
    }
    if (has_no_rounds)
        texts_add(report->warnings,
                  "Samples without rounds do not show how much boots differ, so a ratio "
                  "that rests on any has no interval, nor has a summary that includes it.");
    if (has_one_round)
        texts_add(report->warnings,
                  "One round cannot tell an effect from noise, so a ratio that rests "
                  "on one has no interval, nor has a summary that includes it.");
    if (!comparison->pair && comparison->results->len > 0 &&
        !comparison_overall(comparison, comparison->baseline))
        texts_add(report->warnings,
                  "The baseline, %s, has no samples, so there are no ratios; choose another with "
                  "--baseline.",
                  comparison->baseline->record.name);
}

static void warn_of_equal_states(Report *report)
{
    for_each_struct(const ReportColumn, column, report->columns) {
        const ReportColumn *earlier = &g_array_index(report->columns, ReportColumn, 0);
        while (earlier < column && !differences_had_no_effect(earlier->state, column->state))
            earlier++;
        if (earlier < column)
            texts_add(
                report->warnings,
                "The kernels report the same state under '%s' and '%s', so their ratio is not the "
                "cost of a mitigation.",
                earlier->configuration->record.name, column->configuration->record.name);
    }
}

/* The first configuration's state in which the mitigation is so on that side, or NULL. */
static const VisitState *find_state(const Report *report, Place side, const Mitigation *mitigation,
                                    MitigationState wanted)
{
    for_each_struct(const ReportColumn, column, report->columns)
        if (differences_mitigation(&column->state->facts[side], mitigation) == wanted)
            return column->state;
    return NULL;
}

/* Coupled mitigations share a mechanism. Only the first of them that costs anything is named. */
static bool follows_coupled(const FactsRecord *facts, const Mitigation *mitigation)
{
    for (const Mitigation *row = mitigation_rows; row < mitigation; row++)
        if (mitigation_is_coupled(row, mitigation) &&
            mitigation_state_costs(differences_mitigation(facts, row)))
            return true;
    return false;
}

/* A guest's instructions meet the host's microcode, whatever the guest is told of it. */
static char *describe_attempt(const VisitState *state, const Mitigation *mitigation)
{
    MitigationState on_host = differences_mitigation(&state->facts[PLACE_HOST], mitigation);
    if (on_host == STATE_ATTEMPTED || on_host == STATE_UNAVAILABLE)
        return mitigation_warn_of_microcode(mitigation);
    bool lacks_flag =
        mitigation->group && facts_record_lacks_flag(&state->facts[PLACE_GUEST], "md_clear");
    return g_strdup_printf(
        "The guest's kernel sees no microcode for %s%s. It makes the attempt, "
        "which protects and costs in full only if the real CPU has the microcode.",
        mitigation->title, lacks_flag ? ": its CPU lacks md_clear" : "");
}

/* Warns of each mitigation whose price the report gives, and that ran without its microcode. */
static void warn_of_microcode(Report *report)
{
    static const Place sides[] = { PLACE_HOST, PLACE_GUEST };
    mitigation_foreach(row) {
        for_each_row(side, sides) {
            const VisitState *state = find_state(report, *side, row, STATE_ATTEMPTED);
            if (!state || !find_state(report, *side, row, STATE_OFF) ||
                follows_coupled(&state->facts[*side], row))
                continue;
            g_autofree char *warning = describe_attempt(state, row);
            texts_add_once(report->warnings, warning);
        }
    }
}

/* NULL unless it is a control's ratio that tells something of the run. */
static const Estimate *find_control(const Report *report, const ComparedResult *result,
                                    const ComparedValue *value)
{
    /* Between an emulated CPU and a real one, everything moves. */
    bool is_alike = report_is_emulated_in(report, value->configuration) ==
                    report_is_emulated_in(
                        report, comparison_baseline_of(report->comparison, value->configuration));
    bool is_control = result->series->work_class == CLASS_CONTROL && !result->series->is_aside;
    return is_control && is_alike && !isnan(value->estimate.low) ? &value->estimate : NULL;
}

/*
 * Among many true differences the verdicts let a few false ones through, so the controls have a
 * test of their own. A move must also exceed the precision. Between the places it must exceed the
 * margin, since even arithmetic pays a little for a guest's timer ticks.
 */
static void warn_of_controls(Report *report)
{
    const Comparison *comparison = report->comparison;
    guint tests = 0;
    for_each_struct(const ComparedResult, result, comparison->results)
        for_each_struct(const ComparedValue, value, result->values)
            tests += find_control(report, result, value) != NULL;

    g_autoptr(GString) moves = g_string_new(NULL);
    for_each_struct(const ComparedResult, result, comparison->results) {
        for_each_struct(const ComparedValue, value, result->values) {
            const Estimate *estimate = find_control(report, result, value);
            const ConfigurationRecord *record = &value->configuration->record;
            bool is_elsewhere =
                record->place !=
                comparison_baseline_of(comparison, value->configuration)->record.place;
            double least = is_elsewhere ? comparison->margin : comparison->margin / 2;
            if (estimate && estimate_is_established(estimate) &&
                estimate->p <= FALSE_ALARM_OF_CONTROLS / tests && fabs(estimate->ratio - 1) > least)
                text_append_item(moves, "; ", "%s is %s in %s", result->series->workload,
                                 figure_sized_verdict(estimate, comparison->margin).text,
                                 record->name);
        }
    }
    if (moves->len > 0 && comparison->pair)
        texts_add(report->warnings,
                  "A control moved: %s. The CPU's own speed differs between the runs, and that is "
                  "in the other figures too.",
                  moves->str);
    else if (moves->len > 0)
        texts_add(report->warnings,
                  "A control moved, which no setting should cause: %s. Something else differed, "
                  "such as the CPU's clock or the host's load, and the other figures may be off "
                  "by as much.",
                  moves->str);
}

void warnings_add(Report *report)
{
    add_caveats(report);
    warn_of_controls(report);
    for_each(const char, warning, report->run->warnings)
        texts_add(report->warnings, "%s", warning);
    warn_of_origin(report, ORIGIN_STAND_IN, "Measured by a stand-in, not the program named");
    warn_of_origin(report, ORIGIN_REIMPLEMENTATION,
                   "Measured by a re-implementation, not the original program");
    if (!report->comparison->pair) {
        warn_of_equal_states(report);
        warn_of_microcode(report);
    }

    guint failures = report->failures->len;
    guint visits = report->void_visits->len;
    if (failures > 0)
        texts_add(report->warnings, "%u execution%s failed, and %s left out of the figures.",
                  failures, text_plural(failures), failures == 1 ? "is" : "are");
    if (visits > 0)
        texts_add(report->warnings, "%u %s void, and left out of the figures.", visits,
                  visits == 1 ? "visit is" : "visits are");

    warn_of_disturbed_samples(report);
    warn_of_disturbed_visits(report);
    warn_of_missing_intervals(report);
}
