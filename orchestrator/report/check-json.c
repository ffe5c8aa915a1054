/* A check as JSON. Scripts depend on it: members may be added, and none changed. */
#include "report/check.h"
#include "report/json-values.h"

#include <math.h>

static json_t *mark_json(const RunMark *mark, const char *workload)
{
    if (!mark)
        return json_null();
    g_auto(GStrv) changes = run_mark_changes(mark, workload);
    return json_pack("{s:o, s:o, s:o, s:o}", "id", json_text(mark->id), "number",
                     json_positive(mark->number), "started", json_text(mark->started), "changes",
                     json_text_array((const char *const *)changes));
}

static json_t *former_json(const Watched *watched)
{
    double level = watched_former_level(watched);
    if (isnan(level))
        return json_null();
    return json_pack("{s:o, s:o}", "normal", json_finite(watched_plain(watched, level)), "version",
                     json_text(watched->former->version));
}

static json_t *vanished_json(const History *history)
{
    json_t *array = json_array();
    for (guint i = 0; i < history->vanished->len; i++) {
        const Vanished *value = history->vanished->pdata[i];
        json_t *object = json_object();
        json_put(object, "workload", json_text(value->workload));
        json_put(object, "metric", json_text(value->metric));
        json_put(object, "unit", json_text(value->unit));
        json_put(object, "configuration", json_text(value->configuration));
        json_put(object, "kind", json_text(value->is_cost ? "cost" : "value"));
        json_put(object, "last", mark_json(history_mark(history, value->last_mark), NULL));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *figure_json(const History *history, const Watched *watched)
{
    const Series *series = watched->series;
    const Nights *nights = &watched->nights;
    json_t *object = json_object();
    json_put(object, "workload", json_text(series->workload));
    json_put(object, "metric", json_text(series->metric));
    json_put(object, "unit", json_text(series->unit));
    json_put(object, "version", json_text(series->version));
    json_put(object, "configuration", json_text(watched->configuration->record.name));
    json_put(object, "kind", json_text(watched->is_cost ? "cost" : "value"));
    json_put(object, "verdict", json_text(trend_names[nights->trend]));
    json_put(object, "latest", json_finite(watched_plain(watched, nights->latest)));
    json_put(object, "normal", json_finite(watched_plain(watched, nights->mean)));
    json_put(object, "change", json_finite(watched_change(watched)));
    json_put(object, "spread", json_finite(nights->spread));
    json_put(object, "history", json_integer(watched->earlier));
    json_put(object, "began", mark_json(check_start_of(history, watched), series->workload));
    const RunConfiguration *mover = check_mover(history, watched);
    json_put(object, "drifted", json_boolean(nights->has_drifted));
    json_put(object, "moved", json_text(mover ? mover->record.name : NULL));
    json_put(object, "former", former_json(watched));
    return object;
}

void check_json(const History *history, GString *out)
{
    Trend worst = TREND_NEW;
    json_t *figures = json_array();
    for (guint i = 0; i < history->watched->len; i++) {
        const Watched *watched = &g_array_index(history->watched, Watched, i);
        json_array_append_new(figures, figure_json(history, watched));
        worst = MAX(worst, watched->nights.trend);
    }
    const RunConfiguration *baseline = history->comparison->baseline;
    g_autofree char *conclusion = check_conclude(history);
    g_autoptr(json_t) document = json_object();
    json_put(document, "schema", json_integer(1));
    json_put(document, "run", json_of_run(history->run));
    json_put(document, "baseline", json_text(baseline ? baseline->record.name : NULL));
    json_put(document, "verdict", json_text(trend_names[worst]));
    json_put(document, "conclusion", json_text(conclusion));
    json_put(document, "accepted", json_boolean(history->run->is_accepted));
    json_put(document, "history", json_integer(history->marks.list->len - 1));
    json_put(document, "figures", figures);
    json_put(document, "vanished", vanished_json(history));
    json_write(document, out);
}
