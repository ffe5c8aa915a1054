#include "cli/run-list.h"

#include "base/base.h"
#include "base/json.h"
#include "cli/results.h"
#include "cli/terminal.h"

#include <fnmatch.h>

#define LEAST_NAME_WIDTH 10
#define MOST_DIGITS 5

bool run_filter_is_given(const Options *options)
{
    return options->study || options->host || options->label || options->kernel_glob ||
           options->status || options->since || options->older_than;
}

/* Minutes and bare numbers are refused: meant as months or days, they would prune nearly all. */
static GDateTime *parse_moment(const char *text)
{
    size_t digits = strspn(text, G_CSET_DIGITS);
    bool is_in_days = g_str_equal(text + digits, "d");
    if (digits > 0 && digits <= MOST_DIGITS && (is_in_days || g_str_equal(text + digits, "h"))) {
        int count = (int)g_ascii_strtoll(text, NULL, 10);
        g_autoptr(GDateTime) now = g_date_time_new_now_utc();
        return g_date_time_add_hours(now, is_in_days ? -24 * count : -count);
    }
    if (!text[digits])
        return NULL;
    g_autofree char *whole = g_strconcat(text, strchr(text, 'T') ? "" : "T00:00:00", NULL);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) given = g_date_time_new_from_iso8601(whole, utc);
    return given ? g_date_time_to_utc(given) : NULL;
}

static bool parse_time(const char *option, const char *text, char *time, size_t size,
                       GError **error)
{
    if (!text)
        return true;
    g_autoptr(GDateTime) moment = parse_moment(text);
    if (!moment)
        return refuse(error,
                      "--%s takes days or hours, such as 90d or 12h, or a date, such as "
                      "2026-01-31; not '%s'",
                      option, text);
    g_autofree char *rest = g_date_time_format(moment, "%m-%dT%H:%M:%SZ");
    g_snprintf(time, size, "%04d-%s", g_date_time_get_year(moment), rest);
    return true;
}

bool run_filter_parse(const Options *options, RunFilter *filter, GError **error)
{
    *filter = (RunFilter){ options, .status = -1 };
    if (options->status &&
        (filter->status = text_find_name(run_status_names, options->status)) < 0) {
        g_autofree char *suggestion = text_suggest(options->status, run_status_names);
        return refuse(error, "a run has no status '%s'; %s", options->status, suggestion);
    }
    return parse_time("since", options->since, filter->since, sizeof(filter->since), error) &&
           parse_time("older-than", options->older_than, filter->before, sizeof(filter->before),
                      error);
}

static bool matches(const char *glob, const char *text)
{
    return !glob || (text && (g_str_equal(glob, text) || fnmatch(glob, text, 0) == 0));
}

static const char *name_of(const RunListing *run)
{
    return text_or(run->label, run->imported_as);
}

static bool passes(const RunFilter *filter, const RunListing *run)
{
    const Options *options = filter->options;
    return matches(options->study, run->study) && matches(options->host, run->host) &&
           matches(options->label, name_of(run)) && matches(options->kernel_glob, run->kernel) &&
           (filter->status < 0 || (int)run->status == filter->status) &&
           strcmp(run->started, filter->since) >= 0 &&
           (!*filter->before || strcmp(run->started, filter->before) < 0);
}

GPtrArray *run_filter_apply(const RunFilter *filter, const GPtrArray *runs)
{
    GPtrArray *chosen = g_ptr_array_new();
    for_each(RunListing, run, runs)
        if (passes(filter, run))
            g_ptr_array_add(chosen, run);
    return chosen;
}

char *run_list_describe_status(const RunListing *run)
{
    return g_strconcat(run_status_names[run->status],
                       run->status == RUN_RUNNING && !run->is_live ? ", no process" : "",
                       run->emulated ? ", emulated" : "", run->is_accepted ? ", accepted" : "",
                       run->left_unrestored ? ", host not restored" : "", NULL);
}

enum {
    COLUMN_HOST,
    COLUMN_STUDY,
    COLUMN_STATUS,
    COLUMN_KERNEL,
    PADDED_COLUMNS
};

static GStrv list_padded_cells(const RunListing *run)
{
    g_autofree char *status = run_list_describe_status(run);
    const char *texts[PADDED_COLUMNS] = { run->host, run->study, status, run->kernel };
    GStrv cells = g_new0(char *, PADDED_COLUMNS + 1);
    for (int i = 0; i < PADDED_COLUMNS; i++)
        cells[i] = text_one_line(texts[i] && *texts[i] ? texts[i] : "-");
    return cells;
}

void run_list_print(FILE *stream, const GPtrArray *runs)
{
    int widths[PADDED_COLUMNS] = { LEAST_NAME_WIDTH, LEAST_NAME_WIDTH, sizeof("STATUS") - 1,
                                   sizeof("KERNEL") - 1 };
    int number_width = 3;
    for_each(const RunListing, run, runs) {
        g_auto(GStrv) cells = list_padded_cells(run);
        for (int i = 0; i < PADDED_COLUMNS; i++)
            widths[i] = MAX(widths[i], (int)strlen(cells[i]));
        number_width = MAX(number_width, g_snprintf(NULL, 0, "%" PRId64, run->number));
    }
    fprintf(stream, "%*s  %-8s  %-20s  %-*s  %-*s  %7s  %-*s  %-*s  LABEL\n", number_width, "RUN",
            "UUID", "STARTED", widths[COLUMN_HOST], "HOST", widths[COLUMN_STUDY], "STUDY",
            "SAMPLES", widths[COLUMN_STATUS], "STATUS", widths[COLUMN_KERNEL], "KERNEL");
    for_each(const RunListing, run, runs) {
        g_auto(GStrv) cells = list_padded_cells(run);
        g_autofree char *line =
            g_strdup_printf("%*" PRId64 "  %-8.8s  %-20s  %-*s  %-*s  %7" PRId64 "  %-*s  %-*s  %s",
                            number_width, run->number, run->uuid, run->started, widths[COLUMN_HOST],
                            cells[COLUMN_HOST], widths[COLUMN_STUDY], cells[COLUMN_STUDY],
                            run->samples, widths[COLUMN_STATUS], cells[COLUMN_STATUS],
                            widths[COLUMN_KERNEL], cells[COLUMN_KERNEL], text_or(name_of(run), ""));
        g_autofree char *printable = g_strchomp(text_one_line(line));
        text_disarm_commands(printable);
        fprintf(stream, "%s\n", printable);
    }
}

json_t *run_list_describe(const RunListing *run)
{
    json_t *notes = json_array();
    for_each(const RunNote, note, run->notes)
        json_array_append_new(notes, run_note_to_json(note));
    return json_pack(
        "{s:I, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:i, s:I, s:b, s:b, s:b, s:b, s:o}",
        "number", (json_int_t)run->number, "uuid", json_text(run->uuid), "label",
        json_text(run->label), "imported_as", json_text(run->imported_as), "started",
        json_text(run->started), "host", json_text(run->host), "study", json_text(run->study),
        "kernel", json_text(run->kernel), "status", run_status_names[run->status], "rounds",
        run->rounds, "samples", (json_int_t)run->samples, "live", run->is_live, "emulated",
        run->emulated, "accepted", run->is_accepted, "left_unrestored", run->left_unrestored,
        "notes", notes);
}

bool run_list_show(const Options *options, GError **error)
{
    RunFilter filter;
    bool as_json = false;
    if (!options_wants_json(options, &as_json, error) || !run_filter_parse(options, &filter, error))
        return false;
    g_autofree char *path = options_store_path(options);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Store) store = results_open(path, &problem);
    g_autoptr(GPtrArray) all = store ? store_list_runs(store, &problem) : NULL;
    if (!all && !error_is(problem, ERROR_NOT_FOUND))
        return fail_with(error, &problem);
    g_autoptr(GPtrArray) runs = all ? run_filter_apply(&filter, all) : g_ptr_array_new();
    if (!all)
        terminal_say("%s", problem->message);
    else if (runs->len == 0)
        terminal_say("No run in %s fits; it has %u.", path, all->len);
    if (!as_json) {
        if (runs->len > 0)
            run_list_print(stdout, runs);
        return true;
    }
    g_autoptr(json_t) list = json_array();
    for_each(const RunListing, run, runs)
        json_array_append_new(list, run_list_describe(run));
    return results_print_json(list, error);
}
