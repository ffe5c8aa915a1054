/* A check as JSON. Scripts depend on it: members may be added, and none changed. */
#include "report/check.h"
#include "report/json.h"

#include <math.h>

static json_t *mark_json(const RunMark *mark, const char *workload)
{
    if (!mark)
        return json_null();
    g_auto(GStrv) changes = history_mark_changes(mark, workload);
    return json_pack("{s:o, s:o, s:o, s:o}", "id", json_text(mark->id), "number",
                     json_positive(mark->number), "started", json_text(mark->started), "changes",
                     json_text_array(TEXTS(changes)));
}

static json_t *figure_json(const History *history, const Watched *watched)
{
    const Series *series = watched->series;
    const Nights *nights = &watched->nights;
    json_t *object = json_object();
    json_put_result_name(object, series->workload, series->metric);
    json_put(object, "unit", json_text(series->unit));
    json_put(object, "version", json_text(series->version));
    json_put(object, "configuration", json_text(watched->configuration->record.name));
    json_put(object, "kind", json_text(watched->is_cost ? "cost" : "value"));
    json_put(object, "verdict", json_text(trend_names[nights->trend]));
    json_put(object, "latest", json_real(watched_plain(watched, nights->latest)));
    json_put(object, "normal", json_real(watched_plain(watched, nights->mean)));
    json_put(object, "change", json_real(watched_change(watched)));
    json_put(object, "spread", series->may_be_zero ? NULL : json_real(nights->spread));
    json_put(object, "history", json_integer(watched->earlier));
    json_put(object, "began", mark_json(check_start_of(history, watched), series->workload));
    const RunConfiguration *mover = check_mover(history, watched);
    json_put(object, "drifted", json_boolean(nights->has_drifted));
    json_put(object, "moved", json_text(mover ? mover->record.name : NULL));
    double level = watched_former_level(watched);
    json_t *former = NULL;
    if (!isnan(level))
        former = json_pack("{s:o?, s:o}", "normal", json_real(watched_plain(watched, level)),
                           "version", json_text(watched->former->version));
    json_put(object, "former", former);
    return object;
}

void report_json_check(const History *history, GString *out)
{
    Trend worst = TREND_NEW;
    json_t *figures = json_array();
    for_each_struct(const Watched, watched, history->watched) {
        json_array_append_new(figures, figure_json(history, watched));
        worst = MAX(worst, watched->nights.trend);
    }
    json_t *vanished = json_array();
    for_each(const Vanished, value, history->vanished) {
        json_t *object = json_add_object(vanished);
        json_put_result_name(object, value->workload, value->metric);
        json_put(object, "unit", json_text(value->unit));
        json_put(object, "configuration", json_text(value->configuration));
        json_put(object, "kind", json_text(value->is_cost ? "cost" : "value"));
        json_put(object, "last", mark_json(history_mark(history, value->last_mark), NULL));
    }

    g_autofree char *conclusion = check_conclude(history);
    g_autoptr(json_t) document = json_object();
    json_put(document, "schema", json_integer(JSON_SCHEMA));
    json_put(document, "run", json_of_run(history->run));
    json_put(document, "baseline", json_of_baseline(history->comparison));
    json_put(document, "verdict", json_text(trend_names[worst]));
    json_put(document, "conclusion", json_text(conclusion));
    json_put(document, "accepted", json_boolean(history->run->is_accepted));
    json_put(document, "history", json_integer(history->marks.list->len - 1));
    json_put(document, "figures", figures);
    json_put(document, "vanished", vanished);
    g_autoptr(GString) text = json_dump_text(document);
    g_string_append_printf(out, "%s\n", text->str);
}
