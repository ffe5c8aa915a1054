/*
 * From runs to a document: makes a Report of each, and hands that to a format. All options are
 * checked before anything is written, so a refused report leaves no part of itself behind.
 */
#include "report/decision.h"

typedef struct {
    const char *name;
    void (*write)(const Report *report, GString *out);
    /* These three stand around and between the reports of several runs. */
    const char *opening;
    const char *separator; /* NULL: a file of this format holds one run */
    const char *closing;
    /* In place of all those, for a format that sets the runs against each other. */
    void (*write_all)(const GPtrArray *reports, GString *out);
    /* Before the reports of a fleet's hosts. May be NULL. */
    void (*write_fleet)(const GPtrArray *reports, GString *out);
    void (*write_check)(const History *history, GString *out);
    void (*write_decision)(const Decision *decision, GString *out);
} Format;

/* The first is the default. */
static const Format formats[] = {
    { "text", report_text, "", "\n", "", .write_fleet = report_text_fleet,
      .write_check = report_text_check, .write_decision = decision_write_text },
    { "json", report_json, "[\n", ",\n", "]\n", .write_check = report_json_check,
      .write_decision = decision_write_json },
    { "csv", report_csv, "", "", .closing = "" },
    { "html", .write_all = report_html, .write_decision = decision_write_html },
    { "junit", .write_check = report_xml_junit },
    { "markdown", report_markdown, "", "\n", "", .write_fleet = report_markdown_fleet,
      .write_check = report_markdown_check, .write_decision = decision_write_markdown },
    { "benchstat", report_benchstat, "", "\n", .closing = "" },
    { "pts", .write = report_xml_pts },
};

static const Format *find_format(const char *name, bool is_for_check, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for_each_row(format, formats) {
        if (is_for_check ? !format->write_check : !format->write && !format->write_all)
            continue;
        if (!name || g_ascii_strcasecmp(name, format->name) == 0)
            return format;
        text_append_item(known, ", ", "%s", format->name);
    }
    g_autofree char *printable = text_printable(name, -1);
    return null_after(
        refuse(error, "unknown format '%s'; expected one of: %s", printable, known->str));
}

bool report_validate_format(const char *format, GError **error)
{
    return find_format(format, false, error) != NULL;
}

bool report_validate_check_format(const char *format, GError **error)
{
    return find_format(format, true, error) != NULL;
}

static void add_earlier(const RunData *earlier, gpointer data)
{
    Report *report = data;
    if (!report->history)
        report->history = history_of_comparison(report->run, report->comparison);
    history_add(report->history, earlier);
}

static int compare_starts(gconstpointer first, gconstpointer second)
{
    return run_data_compare_starts(&(*(const Report *const *)first)->run,
                                   &(*(const Report *const *)second)->run);
}

/*
 * Sorts the reports, oldest first. Only the latest of each study on each host gets a history: from
 * `store`, or where that is NULL from the other reports.
 */
static bool add_histories(GPtrArray *reports, Store *store, GError **error)
{
    g_ptr_array_sort(reports, compare_starts);
    for (guint i = reports->len; i-- > 0;) {
        Report *report = reports->pdata[i];
        if (report->has_successor)
            continue;
        if (store && !store_read_history(store, report->run, add_earlier, report, error))
            return false;
        for (guint j = 0; !store && j < i; j++) {
            Report *earlier = reports->pdata[j];
            if (!run_data_share_history(&report->run->record, &earlier->run->record))
                continue;
            earlier->has_successor = true;
            if (run_data_reached_end(earlier->run))
                add_earlier(earlier->run, report);
        }
        if (report->history)
            history_add(report->history, report->run);
    }
    return true;
}

/* Whether there are several runs, and each is of another host. */
static bool is_fleet(const RunData *const *runs, guint count)
{
    for (guint i = 0; i < count; i++) {
        const RunRecord *record = &runs[i]->record;
        if (!record->host_name)
            return false;
        for (guint j = 0; j < i; j++)
            if (g_str_equal(record->host_name, runs[j]->record.host_name) &&
                g_strcmp0(record->host_uuid, runs[j]->record.host_uuid) == 0)
                return false;
    }
    return count > 1;
}

/* The options must have been checked. */
static GPtrArray *make_reports(const RunData *const *runs, guint count,
                               const ReportOptions *options)
{
    GPtrArray *reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free);
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(reports, report_new(runs[i], options, NULL));
    return reports;
}

static GString *render_decision(const RunData *const *runs, guint count, const Format *format,
                                const ReportOptions *options, GError **error)
{
    if (!format->write_decision)
        return null_after(refuse(
            error, "a decision's format is text, html, markdown or json, not %s", format->name));
    if (count != 1)
        return null_after(refuse(error,
                                 "a decision rests on one run, not %u; import them, and name one "
                                 "by its number",
                                 count));
    g_autoptr(Report) report = report_new(runs[0], options, error);
    if (!report)
        return NULL;
    g_autoptr(Decision) decision = decision_new(report, *options->trust);
    GString *out = g_string_new(NULL);
    format->write_decision(decision, out);
    return out;
}

GString *report_render(const RunData *const *runs, guint count, const ReportOptions *options,
                       GError **error)
{
    const Format *format = find_format(options->format, false, error);
    if (!format)
        return NULL;
    if (options->trust)
        return render_decision(runs, count, format, options, error);
    if (count > 1 && !format->write_all && !format->separator)
        return null_after(refuse(
            error,
            "the format %s holds one run, not %u; import them, and report each by its number",
            format->name, count));
    for (guint i = 0; i < count; i++)
        if (!report_check_options(runs[i], options, error))
            return NULL;

    g_autoptr(GString) out = g_string_new(count > 1 ? format->opening : "");
    if (format->write_all) {
        g_autoptr(GPtrArray) reports = make_reports(runs, count, options);
        if (!add_histories(reports, options->store, error))
            return NULL;
        format->write_all(reports, out);
        return g_steal_pointer(&out);
    }
    if (format->write_fleet && is_fleet(runs, count)) {
        g_autoptr(GPtrArray) reports = make_reports(runs, count, options);
        format->write_fleet(reports, out);
    }
    g_autoptr(GPtrArray) counter_names = run_data_list_counters(runs, count);
    for (guint i = 0; i < count; i++) {
        g_autoptr(Report) report = report_new(runs[i], options, NULL);
        report->counter_names = counter_names;
        format->write(report, out);
        if (count > 1)
            g_string_append(out, i + 1 < count ? format->separator : format->closing);
    }
    return g_steal_pointer(&out);
}

GString *report_render_check(const History *history, const char *format, GError **error)
{
    const Format *found = find_format(format, true, error);
    if (!found)
        return NULL;
    GString *out = g_string_new(NULL);
    found->write_check(history, out);
    return out;
}
