/*
 * The HTML report: one file that loads nothing, for any number of runs. A run has its title, what
 * must be known first, and then the sections of the table below. The short ones are written ahead,
 * so that the navigation lists only those that have something to say.
 */
#include "base/resource.h"
#include "report/changes.h"
#include "report/html/sections.h"
#include "report/repeat.h"

#define LONGEST_SHORT_NAME 20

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
    /* The script keeps one baseline beside the chosen column, and a pair has several. */
    if (comparison->configurations->len > 2 && !comparison->pair) {
        html(out, "<label>Configuration <select name=\"column\" autocomplete=\"off\">"
                  "<option value=\"\">all</option>");
        for_each(const RunConfiguration, configuration, comparison->configurations)
            if (configuration != comparison->baseline)
                html(out, "<option value=\"%u\">%s</option>", configuration->position,
                     configuration->record.name);
        html(out, "</select></label>\n");
    }
    if (html_has_ratios(report)) {
        /* A ratio without an interval has no verdict, but it still is a cost or a gain. */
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
    if (report->comparison->pair)
        return;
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
    { "changes", "What changed", html_changes, false, NULL },
    { "warnings", "Warnings", html_warnings, false, NULL },
    { "exposed", "What is exposed", html_exposed, false, NULL },
    { "why", "Why", html_why, false, NULL },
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

/* "l1tf on lab1" */
static void write_run_name(const RunData *run, GString *out)
{
    const RunRecord *record = &run->record;
    html(out, "%s", text_or(record->study, "Results"));
    if (record->host_name)
        html(out, " on %s", record->host_name);
}

static void write_run_title(const RunData *run, GString *out)
{
    if (run_data_title(run))
        html(out, "%s", run_data_title(run));
    else
        write_run_name(run, out);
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

    const History *history = report->history;
    if (!history)
        return;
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

static void write_pair_heading(const Report *report, GString *out)
{
    g_autofree char *title = answer_title_report(report);
    g_autoptr(GPtrArray) runs = changes_name_runs(report->comparison->pair);
    html(out, "<h1>%s</h1>\n", title);
    for_each(const char, run, runs)
        html(out, "<p class=\"key\">%s</p>\n", run);
}

static void write_run_heading(const Report *report, GString *out)
{
    const RunData *run = report->run;
    const char *rest = run->spec->rest_of_title;
    write_run_title(run, g_string_append(out, "<h1>"));
    html(out, "</h1>\n");
    if (rest)
        html(out, "<p class=\"rest\">%s</p>\n", rest);

    /* Which run it is, without what the heading has said. */
    const RunRecord *record = &run->record;
    const char *cpu = run->spec->host.cpu_model;
    g_autofree char *name = answer_name_run(run, -1);
    html(out, "<p class=\"key\">%s", name);
    if (run_data_title(run))
        write_run_name(run, g_string_append(out, " of "));
    if (record->started)
        html(out, ", %s", record->started);
    if (cpu && *cpu)
        html(out, " · %s", cpu);
    html(out, "</p>\n");

    g_autoptr(GPtrArray) notes = answer_notes(run);
    for_each(const char, note, notes)
        html(out, "<p class=\"key\">%s</p>\n", note);
}

static void write_header(const Report *report, guint number, GString *const *bodies, GString *out)
{
    html(out, "<header>");
    if (report->comparison->pair)
        write_pair_heading(report, out);
    else
        write_run_heading(report, out);
    html(out, "<nav>");
    for (size_t i = 1; i < G_N_ELEMENTS(sections); i++)
        if (bodies[i])
            html(out, "<a class=\"to-%s\" href=\"#%s-%u\">%s</a> ", sections[i].id, sections[i].id,
                 number, sections[i].title);
    html(out, "</nav></header>\n");
    write_caveats(report, number, out);
}

/* `number` is the run's place on the page, from 1. */
static void write_run(const Report *report, guint number, GString *out)
{
    /* NULL if the section has nothing to say, and empty if it is written in its place. */
    GString *bodies[G_N_ELEMENTS(sections)];
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        g_autoptr(GString) body = g_string_new(NULL);
        if (!sections[i].is_there)
            sections[i].write(report, body);
        bool is_there = sections[i].is_there ? sections[i].is_there(report) : body->len > 0;
        bodies[i] = is_there ? g_steal_pointer(&body) : NULL;
    }
    bool has_long_names = false;
    for_each(const RunConfiguration, configuration, report->comparison->configurations)
        has_long_names |= strlen(configuration->record.name) > LONGEST_SHORT_NAME;

    html(out, "<article id=\"run-%u\" class=\"%s-names\">\n", number,
         has_long_names ? "long" : "short");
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

/* Runs of one study on several hosts have its title. */
static void write_title(const GPtrArray *latest, GString *out)
{
    const char *shared = NULL;
    for (guint i = 0; i < latest->len; i++) {
        const char *title = run_data_title(((const Report *)latest->pdata[i])->run);
        shared = i == 0 || g_strcmp0(title, shared) == 0 ? title : NULL;
    }
    if (latest->len == 1)
        write_run_title(((const Report *)latest->pdata[0])->run, out);
    else if (shared)
        html(out, "%s: %u runs", shared, latest->len);
    else
        html_count(out, latest->len, "run");
}

static void write_index(const GPtrArray *latest, GString *out)
{
    write_title(latest, g_string_append(out, "<header><h1>"));
    html(out, "</h1>\n<p class=\"key\">The latest of each study on each host. Hosts "
              "are never pooled.</p></header>\n<table class=\"facts index\"><thead><tr><th>Run</th>"
              "<th>Overall</th></tr></thead>\n");
    for (guint i = 0; i < latest->len; i++) {
        const Report *report = latest->pdata[i];
        html(out, "<tbody><tr><th scope=\"row\"><a href=\"#run-%u\">", i + 1);
        write_run_name(report->run, out);
        html(out, "</a><br><small>%s</small></th><td>", report->run->record.started);
        html_answer_briefly(report, out);
        html(out, "</td></tr></tbody>\n");
    }
    html(out, "</table>\n");
}

void report_html(const GPtrArray *reports, GString *out)
{
    g_autoptr(GPtrArray) latest = g_ptr_array_new();
    for_each(Report, report, reports)
        if (!report->has_successor)
            g_ptr_array_add(latest, report);

    g_autoptr(GString) markup = g_string_new(NULL);
    write_title(latest, markup);
    html_open_page(markup->str, out);
    if (latest->len > 1)
        write_index(latest, out);
    for (guint i = 0; i < latest->len; i++)
        write_run(latest->pdata[i], i + 1, out);
    if (latest->len < reports->len) {
        guint number = latest->len;
        html(out, "<section class=\"earlier\"><h2>Earlier runs</h2>\n");
        for (guint i = reports->len; i-- > 0;) {
            const Report *report = reports->pdata[i];
            if (!report->has_successor)
                continue;
            g_autofree char *title = answer_title(report->run);
            html(out, "<details><summary>%s ", title);
            html_answer_briefly(report, out);
            html(out, "</summary>\n");
            write_run(report, ++number, out);
            html(out, "</details>\n");
        }
        html(out, "</section>\n");
    }
    html(out, "</main>\n<footer>Written by vmtax %s</footer>\n", VMTAX_VERSION);
    g_string_append_printf(out, "<script>%s</script>\n</body>\n</html>\n",
                           resource_find(SCRIPT)->data);
}
