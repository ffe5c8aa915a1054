/*
 * The wording of a check, which its formats and the HTML report's history share. The verdicts are
 * those of stats/history.c; nothing is judged here.
 */
#include "report/check.h"

#include "report/answer.h"

#include <math.h>

int check_id_length(const RunMark *mark, int longest_label)
{
    return g_uuid_string_is_valid(mark->id) ? UUID_SHOWN : longest_label;
}

static char *name_run(const RunMark *mark)
{
    GString *name = g_string_new("run");
    if (mark->number > 0)
        g_string_append_printf(name, " %" PRId64, mark->number);
    g_string_append_printf(name, " (%.*s%s%s)", check_id_length(mark, LABEL_SHOWN), mark->id,
                           mark->started ? ", " : "", text_or(mark->started, ""));
    return g_string_free(name, false);
}

char *check_title(const History *history, const Watched *watched)
{
    g_autofree char *title = answer_name_series(watched->series);
    const char *name = watched->configuration->record.name;
    if (!watched->is_cost)
        return g_strdup_printf("%s in %s", title, name);
    return g_strdup_printf("%s, %s against %s", title, name,
                           history->comparison->baseline->record.name);
}

static Figure show(const Watched *watched, double logarithm)
{
    double value = watched_plain(watched, logarithm);
    return watched->is_cost ? figure_ratio(value) : figure_mean(value);
}

Figure check_step(const Watched *watched, double from, double to)
{
    double change = exp(nights_gain(&watched->nights, from, to));
    const char *direction = change < 1 ? "worse" : "better";
    Figure step;
    if (watched->series->may_be_zero)
        g_strlcpy(step.text, from == to ? "unchanged" : direction, sizeof step.text);
    else
        g_snprintf(step.text, sizeof step.text, "%s %s", figure_percent(fabs(change - 1)).text,
                   direction);
    return step;
}

char *check_describe(const Watched *watched)
{
    const Nights *nights = &watched->nights;
    const char *unit = watched->is_cost ? "" : watched->series->unit;
    GString *text = g_string_new(NULL);
    if (nights->trend != TREND_NEW)
        g_string_printf(text, "%s: ", check_step(watched, nights->mean, nights->latest).text);
    g_string_append_printf(text, "%s%s%s%s", watched->is_cost ? "the ratio " : "",
                           show(watched, nights->latest).text, *unit ? " " : "", unit);

    double former = watched_former_level(watched);
    if (!isnan(former)) {
        const char *version = watched->former->version;
        g_string_append_printf(text, ", where %s was normal ", show(watched, former).text);
        if (version && g_strcmp0(version, watched->series->version) != 0)
            g_string_append_printf(text, "with version %s", version);
        else
            g_string_append(text, "before the workload was changed");
    }
    const Figure normal = show(watched, nights->mean);
    if (nights->trend == TREND_NEW)
        g_string_append_printf(text, "; it has %d of the %d earlier runs that are needed",
                               watched->earlier, FEWEST_NIGHTS);
    else if (nights->has_drifted)
        g_string_append_printf(text, ", to which it has drifted from %s", normal.text);
    else if (watched->series->may_be_zero)
        g_string_append_printf(text, ", where %s is normal", normal.text);
    else
        g_string_append_printf(text, ", where %s is normal, give or take %s", normal.text,
                               figure_percent(nights->spread).text);
    return g_string_free(text, false);
}

const RunMark *check_start_of(const History *history, const Watched *watched)
{
    return watched->nights.trend >= TREND_IMPROVED ? history_mark(history, watched->nights.began)
                                                   : NULL;
}

const RunConfiguration *check_mover(const History *history, const Watched *watched)
{
    if (!watched->is_cost || !check_start_of(history, watched))
        return NULL;
    const Movement movement = history_movement(history, watched);
    if (isnan(movement.own) || isnan(movement.baseline))
        return NULL;
    return fabs(log(movement.own)) >= fabs(log(movement.baseline)) ? watched->configuration
                                                                   : history->comparison->baseline;
}

static char *describe_move(const RunConfiguration *configuration, double change)
{
    return g_strdup_printf("%s %s %s", configuration->record.name, change < 1 ? "lost" : "gained",
                           figure_percent(fabs(change - 1)).text);
}

char *check_describe_start(const History *history, const Watched *watched)
{
    const RunMark *mark = check_start_of(history, watched);
    if (!mark)
        return NULL;
    g_autofree char *name = name_run(mark);
    g_auto(GStrv) list = history_mark_changes(mark, watched->series->workload);
    g_autofree char *changes = g_strjoinv("; ", list);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "It began %swith %s, which %s%s.",
                    watched->nights.has_drifted ? "at the latest " : "", name,
                    *changes ? "changed " : "recorded no change of software", changes);

    const RunConfiguration *mover = check_mover(history, watched);
    if (!mover)
        return g_string_free(text, false);
    const Movement movement = history_movement(history, watched);
    g_autofree char *own = describe_move(watched->configuration, movement.own);
    g_autofree char *baseline = describe_move(history->comparison->baseline, movement.baseline);
    bool own_leads = mover == watched->configuration;
    g_string_append_printf(text, " The gap has %s since: %s, while %s.",
                           watched->nights.trend == TREND_IMPROVED ? "narrowed" : "widened",
                           own_leads ? own : baseline, own_leads ? baseline : own);
    return g_string_free(text, false);
}

bool check_is_listed(const Watched *watched, Trend trend)
{
    return watched->nights.trend == trend &&
           (trend >= TREND_IMPROVED || !isnan(watched_former_level(watched)));
}

char *check_title_vanished(const Vanished *value)
{
    return g_strdup_printf("%s%s%s%s %s", value->workload, *value->metric ? ": " : "",
                           value->metric, value->is_cost ? ", the ratio of" : " in",
                           value->configuration);
}

char *check_describe_vanished(const History *history, const Vanished *value)
{
    g_autofree char *name = name_run(history_mark(history, value->last_mark));
    bool has_unit = *value->unit && !value->is_cost;
    return g_strdup_printf("The last to have it%s%s was %s.", has_unit ? " in " : "",
                           has_unit ? value->unit : "", name);
}

char *check_what_lacks(const History *history)
{
    const RunData *run = history->run;
    const char *baseline = history_empty_baseline(history);
    guint vanished = history->vanished->len;
    if (run->status != RUN_COMPLETE)
        return g_strdup_printf("its status is %s", run_status_names[run->status]);
    if (baseline)
        return g_strdup_printf("its baseline, %s, has no sample", baseline);
    if (vanished > 0)
        return g_strdup_printf("it lacks %u figure%s that earlier runs had", vanished,
                               text_plural(vanished));
    return NULL;
}

char *check_conclude(const History *history)
{
    const RunData *run = history->run;
    GString *text = g_string_new(NULL);
    guint all = history->watched->len;
    guint regressed = history_count(history, TREND_REGRESSED);
    guint suspect = history_count(history, TREND_SUSPECT);
    guint improved = history_count(history, TREND_IMPROVED);
    guint fresh = history_count(history, TREND_NEW);
    if (regressed > 0)
        g_string_append_printf(text,
                               "Regression in %u of %u figure%s. If the new level is right, run "
                               "'vmtax check --accept'.",
                               regressed, all, text_plural(all));
    else if (fresh < all)
        g_string_append_printf(text, "No regression in %u figure%s.", all - fresh,
                               text_plural(all - fresh));
    if (suspect > 0)
        g_string_append_printf(text, " %u suspect, until the next run tells.", suspect);
    if (improved > 0)
        g_string_append_printf(text, " %u improved.", improved);
    if (fresh > 0)
        g_string_append_printf(text,
                               " The history is too short for %u figure%s: each needs %d earlier "
                               "runs with the same benchmark version.",
                               fresh, text_plural(fresh), FEWEST_NIGHTS);

    if (all == 0)
        g_string_append(text, "The run has no verified sample.");
    const char *reason = run_data_why_accepted(run);
    if (run->is_accepted)
        g_string_append_printf(text, " This run's levels are accepted as normal%s%s%s.",
                               reason ? " (" : "", text_or(reason, ""), reason ? ")" : "");
    g_autofree char *lack = check_what_lacks(history);
    if (lack)
        g_string_append_printf(text, " The run is not complete: %s.", lack);
    if (lack && run->status == RUN_COMPLETE)
        g_string_append(text, " If that is meant, run 'vmtax check --accept'.");
    if (run->record.emulated)
        g_string_append(text, " These figures are emulated.");
    return g_strstrip(g_string_free(text, false));
}

char *check_heading(const History *history)
{
    const RunRecord *record = &history->run->record;
    guint earlier = history->marks.list->len - 1;
    g_autofree char *name = name_run(history_mark(history, earlier));
    return g_strdup_printf("Check of %s%s%s%s%s against %u earlier run%s", name,
                           record->study ? " of " : "", text_or(record->study, ""),
                           record->host_name ? " on " : "", text_or(record->host_name, ""), earlier,
                           text_plural(earlier));
}

static void clear_finding(gpointer data)
{
    CheckFinding *finding = data;
    g_free(finding->title);
    g_free(finding->description);
    g_free(finding->start);
}

GArray *check_list_findings(const History *history)
{
    GArray *findings = g_array_new(false, false, sizeof(CheckFinding));
    g_array_set_clear_func(findings, clear_finding);
    for_each(const Vanished, value, history->vanished) {
        const CheckFinding finding = { "vanished", check_title_vanished(value), NULL,
                                       check_describe_vanished(history, value) };
        g_array_append_val(findings, finding);
    }
    for (int trend = TREND_REGRESSED; trend >= TREND_NEW; trend--) {
        for_each_struct(const Watched, watched, history->watched) {
            if (!check_is_listed(watched, trend))
                continue;
            const CheckFinding finding = { trend_names[trend], check_title(history, watched),
                                           check_describe(watched),
                                           check_describe_start(history, watched) };
            g_array_append_val(findings, finding);
        }
    }
    return findings;
}
