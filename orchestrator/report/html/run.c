/* One run: its title, what must be known first, and its sections in order. */
#include "report/figures.h"
#include "report/html/sections.h"
#include "report/repeat.h"

#define LONGEST_SHORT_NAME 20
#define UUID_SHOWN 8

static void write_configuration_choice(const Comparison *comparison, GString *out)
{
    html(out, "<label>Configuration <select name=\"column\" autocomplete=\"off\">"
              "<option value=\"\">all</option>");
    for (guint i = 0; i < comparison->configurations->len; i++) {
        const RunConfiguration *configuration = comparison->configurations->pdata[i];
        if (configuration != comparison->baseline)
            html(out, "<option value=\"%u\">%s</option>", configuration->position,
                 configuration->record.name);
    }
    html(out, "</select></label>\n");
}

/* A ratio without an interval has no verdict, but it still is a cost or a gain. */
static void write_verdict_choice(const Comparison *comparison, GString *out)
{
    static const Verdict verdicts[] = { VERDICT_SLOWER, VERDICT_FASTER, VERDICT_SAME,
                                        VERDICT_UNCLEAR };
    bool has_verdicts = html_has_intervals(comparison);
    html(out, "<label>Show <select name=\"verdict\" autocomplete=\"off\">"
              "<option value=\"\">all</option>");
    for (size_t i = 0; has_verdicts && i < G_N_ELEMENTS(verdicts); i++)
        html(out, "<option value=\"%s\">%s</option>", verdict_names[verdicts[i]],
             figure_verdict(verdicts[i], comparison->margin).text);
    html(out, "<option value=\"cost\">costs, by ratio</option>"
              "<option value=\"gain\">gains, by ratio</option></select></label>\n");
}

static bool has_choices(const Report *report)
{
    const Comparison *comparison = report->comparison;
    if (comparison->results->len == 1)
        return comparison->configurations->len > 2 || report->failures->len > 1;
    return comparison->results->len > 1;
}

static void write_controls(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    html(out,
         "<div class=\"controls\" role=\"search\" data-baseline=\"%u\" hidden>\n"
         "<label>Find <input name=\"words\" type=\"search\" autocomplete=\"off\"></label>\n",
         comparison->baseline->position);
    if (comparison->configurations->len > 2)
        write_configuration_choice(comparison, out);
    if (html_has_ratios(report))
        write_verdict_choice(comparison, out);
    html(out, "<label>Sort <select name=\"order\" autocomplete=\"off\">"
              "<option value=\"study\">as in the study</option>"
              "<option value=\"cost\">greatest cost first</option>"
              "<option value=\"gain\">greatest gain first</option>"
              "<option value=\"name\">by name</option></select></label>\n"
              "<output></output></div>\n");
}

static void write_command(const Report *report, GString *out)
{
    g_autofree char *command = repeat_command(report->run);
    const char *source = repeat_source(report->run);
    if (!command)
        return;
    html(out,
         "<pre class=\"block command\">%s</pre>\n<p class=\"key\">A study that changes the host "
         "needs root there, and asks before it does.</p>\n",
         command);
    if (source)
        html(out,
             "<details><summary>The study’s file, as it was</summary>"
             "<pre class=\"block\">%s</pre></details>\n",
             source);
}

static void write_record(const Report *report, GString *out)
{
    const RunRecord *record = &report->run->record;
    html(out, "<dl>\n");
    html_fact("run", run_data_id(report->run), out);
    html_fact("status", run_status_names[report->run->status], out);
    html_fact("command line", report->run->spec->host.command_line, out);
    text_map_foreach(name, version, report->run->spec->software.all)
        html_fact(name, version, out);
    html_fact("image", record->image_hash, out);
    html(out, "</dl>\n");
}

static const struct {
    const char *id;
    const char *title;
    void (*write)(const Report *report, GString *out);
    bool is_by_result;                      /* these are neighbours, and the controls act on them */
    bool (*is_there)(const Report *report); /* NULL: it is written ahead, to see */
} sections[] = {
    { "answer", "What it costs", html_answer, false, NULL },
    { "warnings", "Warnings", html_warnings, false, NULL },
    { "ratios", "Ratios", html_ratios, true, html_has_ratios },
    { "samples", "Samples", html_samples, true, html_has_samples },
    { "counters", "Exits and flushes", html_counters, true, NULL },
    { "history", "History", html_history, true, NULL },
    { "differences", "What differed", html_differences, false, NULL },
    { "places", "Guest and host", html_places, false, NULL },
    { "failures", "Failures", html_failures, false, NULL },
    { "disturbances", "Disturbances", html_disturbances, false, NULL },
    { "repeat", "Repeat this run", write_command, false, NULL },
    { "record", "Record", write_record, false, NULL },
};

void html_name_run(const RunData *run, GString *out)
{
    const RunRecord *record = &run->record;
    html(out, "%s", record->study ? record->study : "Results");
    if (record->host_name)
        html(out, " on %s", record->host_name);
}

void html_title_run(const RunData *run, GString *out)
{
    if (run_data_title(run))
        html(out, "%s", run_data_title(run));
    else
        html_name_run(run, out);
}

/* Which run it is, without what the heading has said. */
static void write_subtitle(const RunData *run, GString *out)
{
    const RunRecord *record = &run->record;
    const char *cpu = run->spec->host.cpu_model;
    g_autofree char *number = g_strdup_printf(" %" G_GINT64_FORMAT, run->number);
    g_autofree char *id =
        record->label ? g_strdup(record->label) : g_strndup(record->uuid, UUID_SHOWN);
    html(out, "<p class=\"key\">%s%s", record->imported ? "Imported run" : "Run",
         run->number > 0 ? number : "");
    if (id)
        html(out, " (%s)", id);
    if (run_data_title(run))
        html_name_run(run, g_string_append(out, " of "));
    if (record->started)
        html(out, ", %s", record->started);
    if (cpu && *cpu)
        html(out, " · %s", cpu);
    html(out, "</p>\n");
}

static void write_caveats(const Report *report, guint number, GString *out)
{
    bool has_failures = report->failures->len > 0 || report->void_visits->len > 0;
    for (guint i = 0; i < report->caveats->len; i++) {
        /* That the run is not complete is the last of them. */
        bool is_of_status = report->run->status != RUN_COMPLETE && i + 1 == report->caveats->len;
        html(out, "<p class=\"caveat\">%s", (const char *)report->caveats->pdata[i]);
        if (is_of_status && has_failures)
            html(out, " See the <a href=\"#failures-%u\">failures</a>.", number);
        html(out, "</p>\n");
    }
}

static void write_alarms(const History *history, guint number, GString *out)
{
    guint regressed = history_count(history, TREND_REGRESSED);
    if (regressed > 0) {
        html_count(g_string_append(out, "<p class=\"caveat\">A regression in "), regressed,
                   "figure");
        html(out, ", against the <a href=\"#history-%u\">earlier runs</a>.</p>\n", number);
    }
    if (history->vanished->len > 0) {
        html_count(g_string_append(out, "<p class=\"caveat\">The run lacks "),
                   history->vanished->len, "figure");
        html(out, " that <a href=\"#history-%u\">earlier runs</a> had.</p>\n", number);
    }
}

static void write_header(const Report *report, guint number, GString *const *bodies, GString *out)
{
    const RunData *run = report->run;
    const char *rest = run->spec->rest_of_title;
    html_title_run(run, g_string_append(out, "<header><h1>"));
    html(out, "</h1>\n");
    if (rest)
        html(out, "<p class=\"rest\">%s</p>\n", rest);
    write_subtitle(run, out);
    html(out, "<nav>");
    for (size_t i = 1; i < G_N_ELEMENTS(sections); i++)
        if (bodies[i])
            html(out, "<a class=\"to-%s\" href=\"#%s-%u\">%s</a> ", sections[i].id, sections[i].id,
                 number, sections[i].title);
    html(out, "</nav></header>\n");
    write_caveats(report, number, out);
    if (report->history)
        write_alarms(report->history, number, out);
}

static bool has_long_names(const Comparison *comparison)
{
    for (guint i = 0; i < comparison->configurations->len; i++)
        if (strlen(((const RunConfiguration *)comparison->configurations->pdata[i])->record.name) >
            LONGEST_SHORT_NAME)
            return true;
    return false;
}

/* NULL if the section has nothing to say, and empty if it is written in its place. */
static GString *write_ahead(const Report *report, size_t index)
{
    if (sections[index].is_there)
        return sections[index].is_there(report) ? g_string_new(NULL) : NULL;
    g_autoptr(GString) body = g_string_new(NULL);
    sections[index].write(report, body);
    return body->len > 0 ? g_steal_pointer(&body) : NULL;
}

void html_run(const Report *report, guint number, GString *out)
{
    GString *bodies[G_N_ELEMENTS(sections)];
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        bodies[i] = write_ahead(report, i);
    html(out, "<article id=\"run-%u\" class=\"%s-names\">\n", number,
         has_long_names(report->comparison) ? "long" : "short");
    write_header(report, number, bodies, out);
    bool is_controlled = false;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        g_autoptr(GString) body = bodies[i];
        bool needs_controls = sections[i].is_by_result && has_choices(report);
        if (needs_controls && !is_controlled)
            write_controls(report, g_string_append(out, "<div>\n"));
        else if (is_controlled && !needs_controls)
            html(out, "</div>\n");
        is_controlled = needs_controls;
        if (!body)
            continue;
        html(out, "<section id=\"%s-%u\"><h2>%s</h2>\n", sections[i].id, number, sections[i].title);
        if (sections[i].is_there)
            sections[i].write(report, out);
        html(g_string_append_len(out, body->str, (gssize)body->len), "</section>\n");
    }
    html(out, "</article>\n");
}
