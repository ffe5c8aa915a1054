/* The comparison as JSON. Scripts depend on it: members may be added, and none changed. */
#include "base/json.h"

#include "report/contents.h"
#include "report/places.h"

#include <math.h>

#define SCHEMA 1
/* More would show the rounding of the machine's mathematics library. The CSV is exact. */
#define DIGITS 12

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *positive(int64_t value)
{
    return value > 0 ? json_integer(value) : json_null();
}

static json_t *output(const GString *bytes)
{
    if (!bytes)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(bytes->str, (gssize)bytes->len);
    return json_string(valid);
}

static void set(json_t *object, const char *name, json_t *value)
{
    json_object_set_new(object, name, value ? value : json_null());
}

static json_t *run_json(const RunData *run)
{
    json_t *object = json_object();
    set(object, "id", json_text(run->record.uuid));
    set(object, "study", json_text(run->record.study));
    set(object, "host", json_text(run->record.host_name));
    set(object, "status", json_text(run_status_names[run->status]));
    set(object, "emulated", json_boolean(run->record.emulated));
    set(object, "number", positive(run->number));
    set(object, "started", json_text(run->record.started));
    set(object, "reason", json_text(run->reason));
    set(object, "imported", json_boolean(run->record.imported));
    set(object, "seed", run->record.imported ? NULL : json_integer(run->record.seed));
    set(object, "image", json_text(run->record.image_hash));
    set(object, "software", json_incref(run->record.software));
    return object;
}

static json_t *configuration_json(const RunData *run, const RunConfiguration *configuration,
                                  const json_t *state)
{
    json_t *vulnerabilities = json_object();
    set(vulnerabilities, "host", json_incref(state_member(state, "host", "vulnerabilities")));
    set(vulnerabilities, "guest", json_incref(state_member(state, "guest", "vulnerabilities")));

    json_t *object = json_object();
    set(object, "name", json_text(configuration->record.name));
    set(object, "place", json_text(place_names[configuration->record.place]));
    set(object, "emulated", json_boolean(configuration_is_emulated(run, configuration)));
    set(object, "vcpus", json_incref(state_member(state, "pinning", "vcpus")));
    set(object, "overcommit", json_incref(state_member(state, "pinning", "overcommit")));
    set(object, "guest_parameters", json_incref(json_object_get(state, "guest_parameters")));
    set(object, "guest_features", json_incref(json_object_get(state, "guest_features")));
    set(object, "guest_kernel", json_incref(state_member(state, "guest", "kernel")));
    set(object, "host_parameters", json_incref(json_object_get(state, "host_parameters")));
    set(object, "host_kernel", json_incref(state_member(state, "host", "kernel")));
    set(object, "vulnerabilities", vulnerabilities);
    return object;
}

static void set_estimate(json_t *object, const Estimate *estimate)
{
    set(object, "ratio", number(estimate->ratio));
    set(object, "low", number(estimate->low));
    set(object, "high", number(estimate->high));
    set(object, "verdict", json_text(verdict_names[estimate->verdict]));
}

static json_t *value_json(const ComparedValue *value)
{
    json_t *object = json_object();
    set(object, "configuration", json_text(value->configuration->record.name));
    set(object, "mean", number(cell_mean(value->cell)));
    set(object, "rounds", json_integer(value->estimate.rounds));
    set_estimate(object, &value->estimate);
    set(object, "samples", json_integer(value->cell->samples));
    set(object, "exits", number(cell_exits(value->cell)));
    set(object, "flushes", number(cell_flushes(value->cell)));
    set(object, "flushes_per_exit", number(cell_flushes_per_exit(value->cell)));
    return object;
}

static json_t *result_json(const ComparedResult *result)
{
    json_t *values = json_array();
    for (guint i = 0; i < result->values->len; i++)
        json_array_append_new(values, value_json(&g_array_index(result->values, ComparedValue, i)));

    const Series *series = result->series;
    json_t *object = json_object();
    set(object, "workload", json_text(series->workload));
    set(object, "metric", json_text(series->metric));
    set(object, "unit", json_text(series->unit));
    set(object, "better", json_text(better_names[series->better]));
    set(object, "origin", json_text(workload_origin_names[series->origin]));
    set(object, "version", json_text(series->version));
    set(object, "values", values);
    return object;
}

static json_t *summary_json(const Comparison *comparison)
{
    json_t *array = json_array();
    for (guint i = 0; i < comparison->summary->len; i++) {
        const OverallValue *overall = &g_array_index(comparison->summary, OverallValue, i);
        json_t *object = json_object();
        set(object, "configuration", json_text(overall->configuration->record.name));
        set_estimate(object, &overall->estimate);
        set(object, "results", json_integer(comparison->summarized));
        json_array_append_new(array, object);
    }
    return array;
}

static void add_left_out(json_t *array, const char *workload, const char *metric)
{
    json_t *object = json_object();
    set(object, "workload", json_text(workload));
    set(object, "metric", json_text(metric));
    json_array_append_new(array, object);
}

static json_t *left_out_json(const Comparison *comparison)
{
    json_t *array = json_array();
    for (guint i = 0; i < comparison->results->len; i++) {
        const ComparedResult *result = &g_array_index(comparison->results, ComparedResult, i);
        if (!result->in_summary)
            add_left_out(array, result->series->workload, result->series->metric);
    }
    for (guint i = 0; i < comparison->empty_workloads->len; i++)
        add_left_out(array, ((RunWorkload *)comparison->empty_workloads->pdata[i])->name, NULL);
    return array;
}

static json_t *visit_json(const RunVisit *visit)
{
    json_t *object = json_object();
    set(object, "configuration", json_text(visit->record.configuration));
    set(object, "round", positive(visit->record.round));
    set(object, "attempt", json_integer(visit->record.attempt));
    return object;
}

static json_t *failures_json(const GPtrArray *failures)
{
    json_t *array = json_array();
    for (guint i = 0; i < failures->len; i++) {
        const RunExecution *execution = failures->pdata[i];
        json_t *object = visit_json(execution->visit);
        set(object, "workload", json_text(execution->record.workload));
        set(object, "reason", json_text(execution->record.failure));
        set(object, "command", json_text(execution->record.command));
        set(object, "ending", json_text(execution->record.ending));
        set(object, "stdout", output(execution->record.out));
        set(object, "stderr", output(execution->record.err));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *void_visits_json(const GPtrArray *visits)
{
    json_t *array = json_array();
    for (guint i = 0; i < visits->len; i++) {
        const RunVisit *visit = visits->pdata[i];
        json_t *object = visit_json(visit);
        set(object, "status", json_text(sample_status_names[visit->outcome.status]));
        set(object, "reason", json_text(visit->outcome.reason));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *warnings_json(const Report *report)
{
    json_t *array = json_array();
    for (guint i = 0; i < report->caveats->len; i++)
        json_array_append_new(array, json_text(report->caveats->pdata[i]));
    for (guint i = 0; i < report->warnings->len; i++)
        json_array_append_new(array, json_text(report->warnings->pdata[i]));
    return array;
}

static int append(const char *text, size_t length, void *out)
{
    /* DEL is the one control character that Jansson leaves as it is. */
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\x7f')
            g_string_append(out, "\\u007F");
        else
            g_string_append_c(out, text[i]);
    }
    return 0;
}

void report_json(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    json_t *configurations = json_array();
    for (guint i = 0; i < comparison->configurations->len; i++)
        json_array_append_new(configurations,
                              configuration_json(report->run, comparison->configurations->pdata[i],
                                                 report->states->pdata[i]));
    json_t *results = json_array();
    for (guint i = 0; i < comparison->results->len; i++)
        json_array_append_new(results,
                              result_json(&g_array_index(comparison->results, ComparedResult, i)));

    g_autoptr(json_t) document = json_object();
    set(document, "schema", json_integer(SCHEMA));
    set(document, "run", run_json(report->run));
    set(document, "baseline",
        json_text(comparison->baseline ? comparison->baseline->record.name : NULL));
    set(document, "margin", number(comparison->margin));
    set(document, "configurations", configurations);
    set(document, "places", places_json(report));
    set(document, "results", results);
    set(document, "summary", summary_json(comparison));
    set(document, "left_out", left_out_json(comparison));
    set(document, "warnings", warnings_json(report));
    set(document, "failures", failures_json(report->failures));
    set(document, "void_visits", void_visits_json(report->void_visits));
    json_dump_callback(document, append, out,
                       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(DIGITS));
    g_string_append_c(out, '\n');
}
