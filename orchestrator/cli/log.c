/*
 * `log`: what samples ran and printed. All of it is untrusted, so it is made printable, and is
 * indented so that it cannot pass for a line of vmtax's own.
 */
#include "base/base.h"
#include "base/json.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "report/figures.h"
#include "store/logs.h"
#include "store/run-data.h"

#define ANY_STATUS (-1)

typedef struct {
    const char *const *workloads; /* globs; these two are NULL for all */
    const char *const *configurations;
    int round;  /* 0 for all */
    int status; /* a SampleStatus, or ANY_STATUS */
} LogFilter;

static bool parse_filter(const Options *options, LogFilter *filter, GError **error)
{
    guint64 round = 0;
    if (options->round &&
        !g_ascii_string_to_unsigned(options->round, 10, 1, G_MAXINT, &round, NULL))
        return refuse(error, "--round takes a round's number, from 1, not '%s'", options->round);
    bool is_narrowed = options->workloads || options->configurations || round > 0;
    const char *status = text_or(options->status, is_narrowed ? "all" : "failed");
    *filter = (LogFilter){ TEXTS(options->workloads), TEXTS(options->configurations), (int)round,
                           text_find_name(sample_status_names, status) };
    return filter->status != ANY_STATUS || g_ascii_strcasecmp(status, "all") == 0 ||
           refuse(error, "--status takes failed, void, ok, pending or all, not '%s'", status);
}

static bool passes(const LogFilter *filter, const LogEntry *entry)
{
    bool has_workload =
        !filter->workloads ||
        (entry->workload && results_match_workload(filter->workloads, entry->workload));
    return has_workload && (filter->round == 0 || entry->round == filter->round) &&
           (filter->status == ANY_STATUS || (int)entry->status == filter->status) &&
           (!filter->configurations ||
            g_strv_contains(filter->configurations, entry->configuration));
}

/* `text` may be NULL. One of several lines, or a stream, begins below its title. */
static void add_field(GString *out, const char *title, const char *text, gssize length)
{
    if (!text)
        return;
    g_autofree char *printable = g_strchomp(text_printable(text, length));
    if (length < 0 && !strchr(printable, '\n')) {
        g_string_append_printf(out, "  %s: %s\n", title, printable);
        return;
    }
    g_string_append_printf(out, "  %s:\n    ", title);
    for (const char *at = printable; *at; at++) {
        g_string_append_c(out, *at);
        if (*at == '\n')
            g_string_append(out, "    ");
    }
    g_string_append_c(out, '\n');
}

static void add_heading(GString *out, int64_t run, const LogEntry *entry)
{
    g_autoptr(GString) heading = g_string_new(NULL);
    g_string_printf(heading, "Run %" PRId64, run);
    if (entry->round > 0)
        g_string_append_printf(heading, ", round %d", entry->round);
    if (entry->attempt > 1)
        g_string_append_printf(heading, ", attempt %d", entry->attempt);
    g_string_append_printf(heading, ", %s: %s (%s)", entry->configuration,
                           text_or(entry->workload, "the whole visit"),
                           sample_status_names[entry->status]);
    g_autofree char *line = text_one_line(heading->str);
    g_string_append_printf(out, "%s\n", line);
}

static void add_text(GString *out, int64_t run, const LogEntry *entry, const SampleLog *log)
{
    add_heading(out, run, entry);
    add_field(out, "Reason", entry->reason, -1);
    add_field(out, "Command", log->command, -1);
    g_autoptr(GString) ending = g_string_new(log->ending);
    if (log->duration_ns > 0)
        text_append_item(ending, ", ", "after %s s",
                         figure_mean((double)log->duration_ns / 1e9).text);
    add_field(out, "Ending", ending->len > 0 ? ending->str : NULL, -1);
    for_each_struct(const ValueRecord, value, log->values) {
        g_autofree char *text =
            g_strjoin(" ", value->metric, figure_mean(value->value).text, value->unit, NULL);
        add_field(out, "Value", g_strchug(text), -1);
    }
    for_each_struct(const LogStream, stream, log->streams)
        add_field(out, stream->title, stream->bytes->str, (gssize)stream->bytes->len);
    if (entry->execution && log->streams->len == 0)
        g_string_append(out, "  The store has no output of it.\n");
    text_disarm_commands(out->str);
}

static json_t *json_count(int64_t count)
{
    return count > 0 ? json_integer(count) : json_null();
}

static void add_json(GString *out, int64_t run, const LogEntry *entry, const SampleLog *log)
{
    json_t *values = json_array();
    for_each_struct(const ValueRecord, value, log->values)
        json_array_append_new(values,
                              json_pack("{s:o, s:o, s:f}", "metric", json_text(value->metric),
                                        "unit", json_text(value->unit), "value", value->value));
    json_t *streams = json_object();
    for_each_struct(const LogStream, stream, log->streams) {
        g_autofree char *valid = g_utf8_make_valid(stream->bytes->str, (gssize)stream->bytes->len);
        json_object_set_new(streams, stream->name, json_string(valid));
    }
    g_autoptr(json_t) object = json_pack(
        "{s:I, s:o, s:i, s:o, s:o, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "run", (json_int_t)run,
        "round", json_count(entry->round), "attempt", entry->attempt, "configuration",
        json_text(entry->configuration), "workload", json_text(entry->workload), "status",
        sample_status_names[entry->status], "reason", json_text(entry->reason), "command",
        json_text(log->command), "ending", json_text(log->ending), "duration_ns",
        json_count(log->duration_ns), "values", values, "output", streams);
    results_add_json(out, object);
}

static bool print_entries(Store *store, int64_t run, const GPtrArray *entries, bool as_json,
                          GError **error)
{
    Output output = { 0 };
    g_autoptr(GString) out = g_string_new(as_json ? "[" : "");
    for (guint i = 0; i < entries->len && !output.error_number; i++) {
        g_autoptr(SampleLog) log = store_load_log(store, entries->pdata[i], error);
        if (!log)
            return false;
        if (i > 0)
            g_string_append(out, as_json ? ",\n" : "\n");
        if (as_json)
            add_json(out, run, entries->pdata[i], log);
        else
            add_text(out, run, entries->pdata[i], log);
        output_append(&output, out);
        g_string_truncate(out, 0);
    }
    g_string_append(out, as_json ? "]\n" : "");
    return output_finish(&output, out, error);
}

static void tell_of_nothing(int64_t run, const LogFilter *filter, bool has_any)
{
    if (!has_any)
        terminal_say("Run %" PRId64 " has no samples.", run);
    else if (filter->status == ANY_STATUS)
        terminal_say("Run %" PRId64 " has no such sample.", run);
    else
        terminal_say("Run %" PRId64 " has no %s sample%s; --status all shows the others.", run,
                     sample_status_names[filter->status],
                     filter->workloads || filter->configurations || filter->round ? " of those"
                                                                                  : "");
}

static bool show_log(const Options *options, GError **error)
{
    LogFilter filter = { 0 };
    bool as_json = false;
    if (!parse_filter(options, &filter, error) || !options_wants_json(options, &as_json, error))
        return false;
    g_autofree char *path = options_store_path(options);
    g_autoptr(Store) store = results_open(path, error);
    int64_t number = 0;
    if (!store || !store_find_run(store, options->arguments[0], &number, error))
        return false;
    /* One round brings the run's names along. */
    g_autoptr(RunData) run = store_load_round(store, number, 1, error);
    if (!run || !results_check_names(options, run, error))
        return false;
    g_autoptr(GPtrArray) all = store_list_log(store, number, error);
    if (!all)
        return false;
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for_each(LogEntry, entry, all)
        if (passes(&filter, entry))
            g_ptr_array_add(chosen, entry);
    if (chosen->len == 0)
        tell_of_nothing(number, &filter, all->len > 0);
    return print_entries(store, number, chosen, as_json, error);
}

const Subcommand log_command = {
    .name = "log",
    .arguments = "[RUN]",
    .summary = "Show what samples ran and printed, by default the failed ones",
    .examples = "  vmtax log\n"
                "  vmtax log 12 --workload redis --configuration full --round 3\n"
                "  vmtax log --status void\n"
                "  vmtax log --format json | jq -r '.[0].output.stderr'\n",
    .groups = TAKES_STORE | TAKES_PLAN_FORMAT | TAKES_WORKLOAD | TAKES_SAMPLE_FILTER,
    .most_arguments = 1,
    .run = show_log,
};
