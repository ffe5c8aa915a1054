/* The comparison as JSON. Scripts depend on it: members may be added, and none changed. */
#include "report/contents.h"
#include "report/differences.h"
#include "report/json-values.h"
#include "report/json-writer.h"
#include "report/places.h"

#define SCHEMA 1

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
    json_put(object, "system", json_text(state->system));
    json_put(object, "emulated", json_boolean(run_data_is_emulated_in(report->run, configuration)));
    json_put(object, "vcpus", json_positive(pinning->vcpus));
    json_put(object, "overcommit", pinning->overcommit > 0 ? json_real(pinning->overcommit) : NULL);
    json_put(object, "memory_mib", json_positive(pinning->memory_mib));
    json_put(object, "devices", json_incref(state->devices.json));
    json_put(object, "guest_parameters", words_json(state->parameters[PLACE_GUEST]));
    json_put(object, "guest_features", words_json(state->guest_features));
    json_put(object, "guest_kernel", json_text(guest->kernel));
    json_put(object, "host_parameters", words_json(state->parameters[PLACE_HOST]));
    json_put(object, "host_kernel", json_text(host->kernel));
    json_put(object, "flush_ns", json_finite(differences_flush_ns(report, configuration)));
    json_put(object, "vulnerabilities",
             json_pack("{sO?sO?}", "host", host->vulnerabilities.json, "guest",
                       guest->vulnerabilities.json));
    return object;
}

static void write_estimate(JsonWriter *writer, const Estimate *estimate)
{
    writer_real(writer, "ratio", estimate->ratio);
    writer_real(writer, "low", estimate->low);
    writer_real(writer, "high", estimate->high);
    writer_text(writer, "verdict", verdict_names[estimate->verdict]);
}

static void write_counters(JsonWriter *writer, const Cell *cell)
{
    for (const CounterKind *kind = counter_kinds; kind->name; kind++)
        writer_real(writer, kind->name, cell_counter(cell, kind->name).per_sample);
    writer_real(writer, "flushes_per_exit", cell_counter(cell, COUNTER_FLUSHES).per_exit);
    for (const CounterKind *kind = counter_kinds; kind->name; kind++) {
        g_autofree char *name = g_strconcat(kind->name, "_per_second", NULL);
        writer_real(writer, name, cell_counter(cell, kind->name).per_s);
    }
}

/* Those that the table lacks stand apart, since they could be named like any other member. */
static void write_other_counters(JsonWriter *writer, const RunData *run, const Cell *cell)
{
    json_t *others = NULL;
    for (guint i = 0; i < run->counter_names->len; i++) {
        const char *name = run->counter_names->pdata[i];
        if (counter_kind(name))
            continue;
        const CounterRates rates = cell_counter(cell, name);
        others = others ? others : json_object();
        /* json_real() gives NULL for NAN, which "o?" turns into null. */
        json_object_set_new(others, name,
                            json_pack("{so?so?}", "mean", json_real(rates.per_sample), "per_second",
                                      json_real(rates.per_s)));
    }
    if (others)
        writer_tree(writer, "other_counters", others);
}

static void write_value(JsonWriter *writer, const RunData *run, const ComparedValue *value)
{
    writer_open(writer, NULL, '{');
    writer_text(writer, "configuration", value->configuration->record.name);
    writer_real(writer, "mean", cell_mean(value->cell));
    writer_integer(writer, "rounds", value->estimate.rounds);
    write_estimate(writer, &value->estimate);
    writer_integer(writer, "samples", value->cell->samples);
    write_counters(writer, value->cell);
    write_other_counters(writer, run, value->cell);
    writer_close(writer, '}');
}

static void write_result(JsonWriter *writer, const RunData *run, const ComparedResult *result)
{
    const Series *series = result->series;
    writer_open(writer, NULL, '{');
    writer_text(writer, "workload", series->workload);
    writer_text(writer, "metric", series->metric);
    writer_text(writer, "unit", series->unit);
    writer_text(writer, "better", better_names[series->better]);
    writer_text(writer, "origin", workload_origin_names[series->origin]);
    writer_text(writer, "version", series->version);
    writer_open(writer, "values", '[');
    for (guint i = 0; i < result->values->len; i++)
        write_value(writer, run, &g_array_index(result->values, ComparedValue, i));
    writer_close(writer, ']');
    writer_close(writer, '}');
}

static void write_results(JsonWriter *writer, const Report *report)
{
    const GArray *results = report->comparison->results;
    writer_open(writer, "results", '[');
    for (guint i = 0; i < results->len; i++) {
        write_result(writer, report->run, &g_array_index(results, ComparedResult, i));
        report_drain(report, writer->out);
    }
    writer_close(writer, ']');
}

static void write_summary(JsonWriter *writer, const Comparison *comparison)
{
    writer_open(writer, "summary", '[');
    for (guint i = 0; i < comparison->summary->len; i++) {
        const OverallValue *overall = &g_array_index(comparison->summary, OverallValue, i);
        writer_open(writer, NULL, '{');
        writer_text(writer, "configuration", overall->configuration->record.name);
        write_estimate(writer, &overall->shared);
        writer_integer(writer, "results", (int)comparison->summarized);
        writer_open(writer, "headline", '{');
        write_estimate(writer, &overall->estimate);
        writer_integer(writer, "results", (int)overall->results);
        writer_close(writer, '}');
        writer_close(writer, '}');
    }
    writer_close(writer, ']');
}

static void add_left_out(json_t *array, const char *workload, const char *metric)
{
    json_t *object = json_object();
    json_put(object, "workload", json_text(workload));
    json_put(object, "metric", json_text(metric));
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
    json_put(object, "configuration", json_text(visit->record.configuration));
    json_put(object, "round", json_positive(visit->record.round));
    json_put(object, "attempt", json_integer(visit->record.attempt));
    return object;
}

static json_t *failures_json(const GPtrArray *failures)
{
    json_t *array = json_array();
    for (guint i = 0; i < failures->len; i++) {
        const RunExecution *execution = failures->pdata[i];
        json_t *object = visit_json(execution->visit);
        json_put(object, "workload", json_text(execution->invocation->workload));
        json_put(object, "reason", json_text(execution->invocation->failure));
        json_put(object, "command", json_text(execution->invocation->command));
        json_put(object, "ending", json_text(execution->invocation->ending));
        json_put(object, "stdout", output(execution->invocation->out));
        json_put(object, "stderr", output(execution->invocation->err));
        json_array_append_new(array, object);
    }
    return array;
}

/* Those that were void or disturbed. */
static json_t *troubled_visits_json(const GPtrArray *visits)
{
    json_t *array = json_array();
    for (guint i = 0; i < visits->len; i++) {
        const RunVisit *visit = visits->pdata[i];
        json_t *object = visit_json(visit);
        json_put(object, "status", json_text(sample_status_names[visit->outcome.status]));
        json_put(object, "reason", json_text(visit->outcome.reason));
        json_put(object, "counts", json_boolean(visit_counts(visit)));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *disturbed_samples_json(const GPtrArray *executions)
{
    json_t *array = json_array();
    for (guint i = 0; i < executions->len; i++) {
        const RunExecution *execution = executions->pdata[i];
        json_t *object = visit_json(execution->visit);
        json_put(object, "workload", json_text(execution->invocation->workload));
        json_put(object, "reason", json_text(execution->invocation->disturbance));
        json_put(object, "counts", json_boolean(execution_counts(execution)));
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

void report_json(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    json_t *configurations = json_array();
    for (guint i = 0; i < comparison->configurations->len; i++)
        json_array_append_new(configurations,
                              configuration_json(report, comparison->configurations->pdata[i],
                                                 report->states->pdata[i]));

    JsonWriter writer = { .out = out };
    writer_open(&writer, NULL, '{');
    writer_integer(&writer, "schema", SCHEMA);
    writer_tree(&writer, "run", json_of_run(report->run));
    writer_text(&writer, "baseline",
                comparison->baseline ? comparison->baseline->record.name : NULL);
    writer_real(&writer, "margin", comparison->margin);
    writer_tree(&writer, "configurations", configurations);
    writer_tree(&writer, "places", places_json(report));
    write_results(&writer, report);
    write_summary(&writer, comparison);
    writer_tree(&writer, "left_out", left_out_json(comparison));
    writer_tree(&writer, "warnings", warnings_json(report));
    writer_tree(&writer, "failures", failures_json(report->failures));
    writer_tree(&writer, "void_visits", troubled_visits_json(report->void_visits));
    writer_tree(&writer, "disturbed_visits", troubled_visits_json(report->disturbed_visits));
    writer_tree(&writer, "disturbed_samples", disturbed_samples_json(report->disturbed_samples));
    writer_close(&writer, '}');
}
