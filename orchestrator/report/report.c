#include "report/report.h"

#include "base/error.h"
#include "base/text.h"
#include "report/contents.h"

typedef struct {
    const char *name;
    void (*write)(const Report *report, GString *out);
    const char *opening; /* these three stand around and between the reports of several runs */
    const char *separator;
    const char *closing;
} ReportFormat;

/* The first is the default. */
static const ReportFormat formats[] = {
    { "text", report_text, "", "\n", "" },
    { "json", report_json, "[\n", ",\n", "]\n" },
    { "csv", report_csv, "", "", "" },
};

static const ReportFormat *find_format(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(formats) + 1] = { NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!name || g_ascii_strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
        names[i] = formats[i].name;
    }
    g_autofree char *known = g_strjoinv(", ", (char **)names);
    g_autofree char *printable = text_printable(name, -1);
    refuse(error, "unknown format '%s'; expected one of: %s", printable, known);
    return NULL;
}

bool report_check_format(const char *format, GError **error)
{
    return find_format(format, error) != NULL;
}

GString *report_render_all(const RunData *const *runs, guint count, const ReportOptions *options,
                           GError **error)
{
    const ReportFormat *format = find_format(options->format, error);
    if (!format)
        return NULL;
    g_autoptr(GString) out = g_string_new(count > 1 ? format->opening : "");
    for (guint i = 0; i < count; i++) {
        g_autoptr(Report) report = report_new(runs[i], options, error);
        if (!report)
            return NULL;
        format->write(report, out);
        if (count > 1)
            g_string_append(out, i + 1 < count ? format->separator : format->closing);
    }
    return g_steal_pointer(&out);
}

GString *report_render(const RunData *run, const ReportOptions *options, GError **error)
{
    return report_render_all(&run, 1, options, error);
}
