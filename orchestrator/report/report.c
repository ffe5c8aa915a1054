#include "report/report.h"

#include "base/error.h"
#include "report/contents.h"
#include "report/fleet.h"
#include "report/format.h"
#include "report/recall.h"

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
} ReportFormat;

/* The first is the default. */
static const ReportFormat formats[] = {
    { "text", report_text, "", "\n", "", .write_fleet = fleet_text },
    { "json", report_json, "[\n", ",\n", .closing = "]\n" },
    { "csv", report_csv, "", "", .closing = "" },
    { "html", .write_all = report_html },
    { "markdown", report_markdown, "", "\n", "", .write_fleet = fleet_markdown },
    { "benchstat", report_benchstat, "", "\n", .closing = "" },
    { "pts", report_pts, "", NULL, .closing = "" },
};

static const ReportFormat *find_format(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = { NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        names[i] = formats[i].name;
    size_t index = 0;
    return format_find(name, names, &index, error) ? &formats[index] : NULL;
}

bool report_check_format(const char *format, GError **error)
{
    return find_format(format, error) != NULL;
}

static GPtrArray *make_reports(const RunData *const *runs, guint count,
                               const ReportOptions *options, GError **error)
{
    g_autoptr(GPtrArray) reports = g_ptr_array_new_with_free_func((GDestroyNotify)report_free);
    for (guint i = 0; i < count; i++) {
        Report *report = report_new(runs[i], options, error);
        if (!report)
            return NULL;
        g_ptr_array_add(reports, report);
    }
    return g_steal_pointer(&reports);
}

static GString *render_together(const ReportFormat *format, const RunData *const *runs, guint count,
                                const ReportOptions *options, GError **error)
{
    g_autoptr(GPtrArray) reports = make_reports(runs, count, options, error);
    if (!reports || !reports_recall(reports, options->store, error))
        return NULL;
    GString *out = g_string_new(NULL);
    format->write_all(reports, out);
    return out;
}

GString *report_render(const RunData *const *runs, guint count, const ReportOptions *options,
                       GError **error)
{
    const ReportFormat *format = find_format(options->format, error);
    if (!format)
        return NULL;
    if (format->write_all)
        return render_together(format, runs, count, options, error);
    if (count > 1 && !format->separator) {
        refuse(error,
               "the format %s holds one run, not %u; import them, and report each by its number",
               format->name, count);
        return NULL;
    }
    for (guint i = 0; i < count; i++)
        if (!report_check_options(runs[i], options, error))
            return NULL;
    g_autoptr(GString) out = g_string_new(count > 1 ? format->opening : "");
    if (format->write_fleet && fleet_is_formed_by(runs, count)) {
        g_autoptr(GPtrArray) reports = make_reports(runs, count, options, error);
        if (!reports)
            return NULL;
        format->write_fleet(reports, out);
    }
    g_autoptr(GPtrArray) counter_names = runs_list_counters(runs, count);
    for (guint i = 0; i < count; i++) {
        g_autoptr(Report) report = report_new(runs[i], options, error);
        if (!report)
            return NULL;
        report->counter_names = counter_names;
        format->write(report, out);
        if (count > 1)
            g_string_append(out, i + 1 < count ? format->separator : format->closing);
    }
    return g_steal_pointer(&out);
}
