/*
 * A report as JSON, in ASCII. Scripts depend on it: members may be added, and none
 * changed. What is not known is null. A report's results are dumped one by one into the rest of it,
 * since the tree of a large import would be many times its size.
 */
#include "report/json.h"

#include "report/backtest.h"
#include "report/changes.h"
#include "report/classes.h"
#include "report/differences.h"
#include "report/exercise.h"
#include "report/exposed.h"
#include "report/prices.h"
#include "report/why.h"

#include <math.h>

/* More would show the rounding of the machine's mathematics library. The CSV is exact. */
#define DIGITS 12
/* No text has a bare line break, so these are found only where they are meant. */
#define RESULTS_OPENING "\n  \"results\": ["
#define VALUE_CLOSING "\n        }"

void json_put(json_t *object, const char *name, json_t *value)
{
    json_object_set_new(object, name, value ? value : json_null());
}

json_t *json_add_object(json_t *array)
{
    json_t *object = json_object();
    json_array_append_new(array, object);
    return object;
}

void json_put_result_name(json_t *object, const char *workload, const char *metric)
{
    json_put(object, "workload", json_text(workload));
    json_put(object, "metric", json_text(metric));
}

static json_t *class_json(WorkClass work_class)
{
    return work_class == CLASS_NONE ? NULL : json_string(work_class_names[work_class]);
}

json_t *json_positive(int64_t value)
{
    return value > 0 ? json_integer(value) : json_null();
}

GString *json_dump_text(const json_t *value)
{
    g_autofree char *dumped =
        json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    GString *text = g_string_new(dumped);
    /* The one control character that Jansson leaves as it is. */
    g_string_replace(text, "\x7f", "\\u007F", 0);
    return text;
}

json_t *json_of_run(const RunData *run)
{
    json_t *object = json_object();
    json_put(object, "id", json_text(run_data_id(run)));
    json_put(object, "study", json_text(run->record.study));
    json_put(object, "title", json_text(run_data_title(run)));
    json_put(object, "host", json_text(run->record.host_name));
    json_put(object, "status", json_text(run_status_names[run->status]));
    json_put(object, "emulated", json_boolean(run->record.emulated));
    json_put(object, "number", json_positive(run->number));
    json_put(object, "started", json_text(run->record.started));
    json_put(object, "reason", json_text(run->reason));
    json_put(object, "imported", json_boolean(run->record.imported));
    json_put(object, "seed", run->record.imported ? NULL : json_integer(run->record.seed));
    json_put(object, "image", json_text(run->record.image_hash));
    json_put(object, "software", json_incref(run->spec->software.all.json));
    json_put(object, "label", json_text(run->given_label));
    json_t *notes = json_array();
    for_each(const RunNote, note, run->notes)
        json_array_append_new(notes, run_note_to_json(note));
    json_put(object, "notes", notes);
    json_put(object, "left_unrestored", json_boolean(run->left_unrestored));
    return object;
}

static json_t *output(const GString *bytes)
{
    if (!bytes)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(bytes->str, (gssize)bytes->len);
    return json_string(valid);
}

static json_t *words_json(const char *const *words)
{
    return words ? json_text_array(words) : NULL;
}

static json_t *configuration_json(const Report *report, const RunConfiguration *configuration,
                                  const VisitState *state)
{
    const FactsRecord *host = &state->facts[PLACE_HOST];
    const FactsRecord *guest = &state->facts[PLACE_GUEST];
    const PinningRecord *pinning = &state->pinning;
    json_t *object = json_object();
    json_put(object, "name", json_text(configuration->record.name));
    json_put(object, "place", json_text(place_names[configuration->record.place]));
    if (report->comparison->pair)
        json_put(object, "baseline",
                 json_text(comparison_baseline_of(report->comparison, configuration)->record.name));
    json_put(object, "system", json_text(state->system));
    json_put(object, "emulated", json_boolean(report_is_emulated_in(report, configuration)));
    if (pinning->guests > 0) {
        json_put(object, "guests", json_integer(pinning->guests));
        json_put(object, "neighbours", json_integer(pinning->neighbours));
    }
    json_put(object, "vcpus", json_positive(pinning->vcpus));
    json_put(object, "overcommit", pinning->overcommit > 0 ? json_real(pinning->overcommit) : NULL);
    if (pinning->is_floating)
        json_put(object, "floating", json_true());
    if (pinning->is_unpinned)
        json_put(object, "unpinned", json_true());
    json_put(object, "memory_mib", json_positive(pinning->memory_mib));
    json_put(object, "devices", json_incref(state->devices.json));
    json_put(object, "guest_parameters", words_json(state->parameters[PLACE_GUEST]));
    json_put(object, "guest_features", words_json(state->guest_features));
    json_put(object, "guest_kernel", json_text(guest->kernel));
    json_put(object, "host_parameters", words_json(state->parameters[PLACE_HOST]));
    json_put(object, "host_kernel", json_text(host->kernel));
    json_put(object, "flush_ns", json_real(differences_flush_ns(report, configuration)));
    json_put(object, "flush_refill_ns",
             json_real(differences_flush_refill_ns(report, configuration)));
    json_put(object, "vulnerabilities",
             json_pack("{sO?sO?}", "host", host->vulnerabilities.json, "guest",
                       guest->vulnerabilities.json));
    return object;
}

json_t *json_append_texts(json_t *array, const GPtrArray *texts)
{
    for_each(const char, text, texts)
        json_array_append_new(array, json_text(text));
    return array;
}

static json_t *exposed_json(const Report *report, const ReportColumn *column)
{
    g_autoptr(GArray) gaps = exposed_find(report, column);
    if (!gaps)
        return NULL;
    g_autoptr(GPtrArray) sentences = exposed_describe(report, column);
    return json_pack("{so so so so}", "open", exposed_to_json(gaps), "untold",
                     exposed_files_to_json(gaps, GAP_UNTOLD), "unknown",
                     exposed_files_to_json(gaps, GAP_UNKNOWN), "text",
                     json_append_texts(json_array(), sentences));
}

static json_t *places_json(const Report *report)
{
    g_autoptr(GPtrArray) aspects = places_compare(report);
    json_t *array = json_array();
    for_each(const PlaceAspect, aspect, aspects) {
        json_t *object = json_add_object(array);
        json_put(object, "aspect", json_text(aspect->key));
        json_put(object, "name", json_text(aspect->name));
        json_put(object, "same", json_boolean(aspect->is_same));
        json_put(object, "guest", json_append_texts(json_array(), aspect->values[PLACE_GUEST]));
        json_put(object, "host", json_append_texts(json_array(), aspect->values[PLACE_HOST]));
    }
    return array;
}

static void put_estimate(json_t *object, const Estimate *estimate)
{
    json_put(object, "ratio", json_real(estimate->ratio));
    json_put(object, "low", json_real(estimate->low));
    json_put(object, "high", json_real(estimate->high));
    json_put(object, "verdict", json_string(verdict_names[estimate->verdict]));
}

static json_t *difference_json(const Difference *difference)
{
    if (!isfinite(difference->mean))
        return NULL;
    return json_pack("{so so? so?}", "mean", json_real(difference->mean), "low",
                     json_real(difference->low), "high", json_real(difference->high));
}

static void put_counters(json_t *object, const RunData *run, const Cell *cell)
{
    for (const CounterKind *kind = counter_kinds; kind->name; kind++)
        json_put(object, kind->name, json_real(cell_counter(cell, kind->name).per_sample));
    json_put(object, "flushes_per_exit", json_real(cell_counter(cell, COUNTER_FLUSHES).per_exit));
    for (const CounterKind *kind = counter_kinds; kind->name; kind++) {
        g_autofree char *name = g_strconcat(kind->name, "_per_second", NULL);
        json_put(object, name, json_real(cell_counter(cell, kind->name).per_s));
    }
    /* Those that the table lacks stand apart, since they could be named like any other member. */
    g_autoptr(json_t) others = json_object();
    for_each(const char, name, run->counter_names) {
        const CounterRates rates = cell_counter(cell, name);
        if (!counter_kind(name))
            json_put(others, name,
                     json_pack("{so?so?}", "mean", json_real(rates.per_sample), "per_second",
                               json_real(rates.per_s)));
    }
    if (json_object_size(others) > 0)
        json_object_set(object, "other_counters", others);
}

/* How each value ends in a run without counters: a comma, the null counters and a brace. */
static char *dump_null_counters(const RunData *run)
{
    json_t *counters = json_object();
    put_counters(counters, run, &(Cell){ 0 });
    g_autoptr(json_t) nested = json_pack("[[[[o]]]]", counters);
    g_autoptr(GString) text = json_dump_text(nested);
    const char *members = strchr(text->str, '{') + 1;
    return g_strdup_printf(",%.*s}", (int)strcspn(members, "}"), members);
}

/*
 * Appends the elements of "results". All have the same members, so one tree is filled again for
 * each, which is much quicker than a new one. Two arrays around it make Jansson indent it as deep
 * as it stands in the report.
 */
static void dump_results(const Report *report, GString *out)
{
    json_t *object = json_object();
    g_autoptr(json_t) nested = json_pack("[[o]]", object);
    g_autoptr(json_t) values = json_array();
    /* An import from PTS has none. They would be half of Jansson's work, and always the same. */
    bool has_counters = report->run->counter_names->len > 0;
    g_autofree char *null_counters = has_counters ? NULL : dump_null_counters(report->run);
    const char *separator = "";
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        const Series *series = result->series;
        json_put_result_name(object, series->workload, series->metric);
        json_put(object, "unit", json_text(series->unit));
        json_put(object, "better", json_text(better_names[series->better]));
        json_put(object, "origin", json_text(workload_origin_names[series->origin]));
        json_put(object, "version", json_text(series->version));
        json_put(object, "class", class_json(series->work_class));
        json_put(object, "in_summary", json_boolean(result->counts_overall));
        json_put(object, "may_be_zero", json_boolean(series->may_be_zero));
        json_object_set(object, "values", values);
        while (json_array_size(values) > result->values->len)
            json_array_remove(values, json_array_size(values) - 1);
        for (guint i = 0; i < result->values->len; i++) {
            const ComparedValue *value = &g_array_index(result->values, ComparedValue, i);
            json_t *entry =
                i < json_array_size(values) ? json_array_get(values, i) : json_add_object(values);
            json_put(entry, "configuration", json_text(value->configuration->record.name));
            json_put(entry, "mean", json_real(cell_mean(value->cell)));
            json_put(entry, "rounds", json_integer(value->estimate.rounds));
            put_estimate(entry, &value->estimate);
            if (report->comparison->pair)
                json_put(entry, "nights", json_integer(value->estimate.nights));
            json_put(entry, "difference", difference_json(&value->difference));
            json_put(entry, "samples", json_integer(value->cell->samples));
            if (has_counters)
                put_counters(entry, report->run, value->cell);
        }

        g_autoptr(GString) text = json_dump_text(nested);
        if (!has_counters)
            g_string_replace(text, VALUE_CLOSING, null_counters, 0);
        g_string_truncate(text, text->len - strlen("\n  ]\n]"));
        g_string_append(g_string_append(out, separator), text->str + strlen("[\n  ["));
        separator = ",";
        report_drain(report, out);
    }
    if (report->comparison->results->len > 0)
        g_string_append(out, "\n  ");
}

/* `summarized` is how many results every configuration has. */
static void put_summary(json_t *object, const OverallValue *overall, guint summarized)
{
    json_t *headline = json_object();
    put_estimate(headline, &overall->estimate);
    json_put(headline, "results", json_integer(overall->results));
    json_put(headline, "least", json_real(overall->least));
    json_put(headline, "most", json_real(overall->most));
    json_put(object, "configuration", json_text(overall->configuration->record.name));
    put_estimate(object, &overall->shared);
    json_put(object, "results", json_integer(summarized));
    json_put(object, "not_exercised", json_boolean(overall->is_unexercised));
    json_put(object, "headline", headline);
}

static json_t *summary_json(const Comparison *comparison)
{
    json_t *array = json_array();
    for_each_struct(const OverallValue, overall, comparison->summary)
        put_summary(json_add_object(array), overall, comparison->summarized);
    return array;
}

static json_t *classes_json(const Comparison *comparison)
{
    json_t *array = json_array();
    for_each_struct(const ClassSummary, summary, comparison->classes) {
        for_each_struct(const OverallValue, value, summary->values) {
            json_t *object = json_add_object(array);
            json_put(object, "class", class_json(summary->work_class));
            put_summary(object, value, summary->summarized);
        }
    }
    return array;
}

static json_t *mechanisms_json(const Comparison *comparison)
{
    json_t *array = json_array();
    for_each_struct(const ComparedResult, result, comparison->results) {
        const Series *series = result->series;
        for_each_struct(const ComparedValue, value, result->values) {
            if (!series_is_mechanism(series) ||
                comparison_is_baseline(comparison, value->configuration))
                continue;
            const Difference added = classes_added_ns(series, value);
            json_t *object = json_add_object(array);
            json_put_result_name(object, series->workload, series->metric);
            json_put(object, "configuration", json_text(value->configuration->record.name));
            json_put(object, "added_ns", json_real(added.mean));
            json_put(object, "low_ns", json_real(added.low));
            json_put(object, "high_ns", json_real(added.high));
            json_put(object, "verdict", json_string(verdict_names[value->estimate.verdict]));
        }
    }
    return array;
}

static json_t *explanations_json(const Report *report)
{
    g_autoptr(GArray) explanations = why_explain(report);
    json_t *array = json_array();
    for_each_struct(const Explanation, explanation, explanations) {
        json_t *object = json_add_object(array);
        json_put_result_name(object, explanation->series->workload, explanation->series->metric);
        json_put(object, "configuration",
                 json_text(explanation->value->configuration->record.name));
        json_put(object, "loss", json_real(1 - explanation->value->estimate.ratio));
        json_put(object, "explained", bounds_to_json(explanation->explained));
        json_put(object, "explains_little", json_boolean(explanation->explains_little));
        json_put(object, "text", json_text(explanation->text));
    }
    return array;
}

static json_t *unexercised_json(const Report *report)
{
    json_t *array = json_array();
    for_each_struct(const ReportColumn, column, report->columns) {
        for_each_struct(const Unexercised, unexercised, column->unexercised) {
            g_autofree char *workload = exercise_suggest(unexercised);
            json_t *object = json_add_object(array);
            json_put(object, "configuration", json_text(column->configuration->record.name));
            json_put(object, "mitigation", json_text(unexercised->mitigation->name));
            json_put(object, "verdict", json_string(NOT_EXERCISED));
            json_put(object, "needs", json_text(workload));
            json_put(object, "unless_by",
                     json_append_texts(json_array(), column->unknown_workloads));
        }
    }
    return array;
}

/* Adds an object that names the visit, for the caller to say more of it. */
static json_t *add_visit(json_t *array, const RunVisit *visit)
{
    json_t *object = json_add_object(array);
    json_put(object, "configuration", json_text(visit->record.configuration));
    json_put(object, "round", json_positive(visit->record.round));
    json_put(object, "attempt", json_integer(visit->record.attempt));
    return object;
}

static json_t *failures_json(const GPtrArray *failures)
{
    json_t *array = json_array();
    for_each(const RunExecution, execution, failures) {
        json_t *object = add_visit(array, execution->visit);
        json_put(object, "workload", json_text(execution->invocation->workload));
        json_put(object, "reason", json_text(execution->invocation->failure));
        json_put(object, "command", json_text(execution->invocation->command));
        json_put(object, "ending", json_text(execution->invocation->ending));
        json_put(object, "stdout", output(execution->invocation->out));
        json_put(object, "stderr", output(execution->invocation->err));
    }
    return array;
}

static json_t *visits_json(const GPtrArray *visits)
{
    json_t *array = json_array();
    for_each(const RunVisit, visit, visits) {
        json_t *object = add_visit(array, visit);
        json_put(object, "status", json_text(sample_status_names[visit->outcome.status]));
        json_put(object, "reason", json_text(visit->outcome.reason));
        json_put(object, "counts", json_boolean(visit_counts(visit)));
    }
    return array;
}

static json_t *disturbed_samples_json(const GPtrArray *executions)
{
    json_t *array = json_array();
    for_each(const RunExecution, execution, executions) {
        json_t *object = add_visit(array, execution->visit);
        json_put(object, "workload", json_text(execution->invocation->workload));
        json_put(object, "reason", json_text(execution->invocation->disturbance));
        json_put(object, "counts", json_boolean(execution_counts(execution)));
    }
    return array;
}

json_t *json_of_baseline(const Comparison *comparison)
{
    return json_text(comparison->baseline ? comparison->baseline->record.name : NULL);
}

static json_t *changes_json(const Report *report)
{
    json_t *array = json_array();
    g_autoptr(GPtrArray) changes = changes_list(report);
    for_each(const Change, change, changes) {
        json_t *object = json_add_object(array);
        json_put(object, "what", json_text(change->what));
        for (PairSide side = 0; side < PAIR_SIDES; side++)
            json_put(object, pair_side_names[side], json_text(change->values[side]));
        json_put(object, "configurations", json_append_texts(json_array(), change->configurations));
    }
    return array;
}

/* Of a pair, "run" is the one that is judged. It is emulated if any figure of the document is. */
static void put_runs(json_t *document, const Report *report)
{
    const Pair *pair = report->comparison->pair;
    json_t *run = json_of_run(pair ? pair->runs[PAIR_B] : report->run);
    json_put(run, "emulated", json_boolean(report->run->record.emulated));
    json_put(document, "run", run);
    if (!pair)
        return;
    json_put(document, "runs",
             json_pack("{so so}", "a", json_of_run(pair->runs[PAIR_A]), "b",
                       json_of_run(pair->runs[PAIR_B])));
    json_put(document, "changes", changes_json(report));
}

void report_json(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    json_t *configurations = json_array();
    for_each_struct(const ReportColumn, column, report->columns) {
        json_t *object = configuration_json(report, column->configuration, column->state);
        json_put(object, "exposed", exposed_json(report, column));
        json_array_append_new(configurations, object);
    }
    json_t *left_out = json_array();
    for_each_struct(const ComparedResult, result, comparison->results)
        if (compared_result_is_left_out(result))
            json_put_result_name(json_add_object(left_out), result->series->workload,
                                 result->series->metric);
    for_each(const RunWorkload, workload, comparison->empty_workloads)
        json_put_result_name(json_add_object(left_out), workload->name, NULL);

    g_autoptr(json_t) document = json_object();
    json_put(document, "schema", json_integer(JSON_SCHEMA));
    put_runs(document, report);
    json_put(document, "baseline", json_of_baseline(comparison));
    json_put(document, "margin", json_real(comparison->margin));
    json_put(document, "classes", classes_json(comparison));
    json_put(document, "mechanisms", mechanisms_json(comparison));
    json_put(document, "not_exercised", unexercised_json(report));
    json_put(document, "configurations", configurations);
    json_put(document, "places", places_json(report));
    json_put(document, "results", json_array());
    json_put(document, "summary", summary_json(comparison));
    json_put(document, "explanations", explanations_json(report));
    json_put(document, "forecast_test", backtest_to_json(report));
    json_put(document, "left_out", left_out);
    json_put(document, "warnings",
             json_append_texts(json_append_texts(json_array(), report->caveats), report->warnings));
    json_put(document, "failures", failures_json(report->failures));
    json_put(document, "void_visits", visits_json(report->uncounted_visits));
    json_put(document, "disturbed_visits", visits_json(report->disturbed_visits));
    json_put(document, "disturbed_samples", disturbed_samples_json(report->disturbed_samples));

    g_autoptr(GString) text = json_dump_text(document);
    const char *rest = strstr(text->str, RESULTS_OPENING) + strlen(RESULTS_OPENING);
    g_string_append_len(out, text->str, rest - text->str);
    dump_results(report, out);
    g_string_append_printf(out, "%s\n", rest);
}
