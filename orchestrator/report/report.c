#include "report/report.h"

#include "base/error.h"
#include "base/text.h"
#include "report/contents.h"

typedef struct {
    const char *name;
    void (*write)(const Report *report, GString *out);
} ReportFormat;

/* The first is the default. */
static const ReportFormat formats[] = {
    { .name = "text", .write = report_text },
    { .name = "json", .write = report_json },
    { .name = "csv", .write = report_csv },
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

GString *report_render(const RunData *run, const ReportOptions *options, GError **error)
{
    const ReportFormat *format = find_format(options->format, error);
    g_autoptr(Report) report = format ? report_new(run, options, error) : NULL;
    if (!report)
        return NULL;
    GString *out = g_string_new(NULL);
    format->write(report, out);
    return out;
}
