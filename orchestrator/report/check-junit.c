/* A check as JUnit's XML: a test for each figure, and one for the run's being complete. */
#include "report/check.h"
#include "report/escape.h"

/* `element` is "failure", "error" or "skipped", or NULL for a test that passes. */
static void add_case(GString *out, const char *group, const char *name, const char *element,
                     const char *text)
{
    g_autofree char *safe_group = escape_xml(group);
    g_autofree char *safe_name = escape_xml(name);
    g_autofree char *safe_text = escape_xml(text);
    g_string_append_printf(out, "    <testcase classname=\"%s\" name=\"%s\">\n", safe_group,
                           safe_name);
    if (element)
        g_string_append_printf(out, "      <%s message=\"%s\">%s</%s>\n", element, safe_text,
                               safe_text, element);
    else
        g_string_append_printf(out, "      <system-out>%s</system-out>\n", safe_text);
    g_string_append(out, "    </testcase>\n");
}

static void add_figure(GString *out, const History *history, const Watched *watched,
                       const char *group)
{
    Trend trend = watched->nights.trend;
    g_autofree char *title = check_title(history, watched);
    g_autofree char *description = check_describe(watched);
    g_autofree char *start = check_describe_start(history, watched);
    g_autofree char *text = g_strdup_printf("%s: %s.%s%s", trend_names[trend], description,
                                            start ? " " : "", start ? start : "");
    static const char *const elements[] = {
        [TREND_NEW] = "skipped", [TREND_REGRESSED] = "failure"
    };
    add_case(out, group, title, elements[trend], text);
}

void check_junit(const History *history, GString *out)
{
    const RunRecord *record = &history->run->record;
    g_autofree char *lack = check_what_lacks(history);
    bool is_complete = lack == NULL;
    g_autofree char *group = g_strjoin(".", "vmtax", record->study, NULL);
    g_autofree char *safe_group = escape_xml(group);
    g_autofree char *host = escape_xml(record->host_name);
    g_autofree char *conclusion = check_conclude(history);
    g_string_append_printf(out,
                           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                           "  <testsuite name=\"%s\" hostname=\"%s\" tests=\"%u\" failures=\"%u\" "
                           "errors=\"%d\" skipped=\"%u\">\n",
                           safe_group, host, history->watched->len + 1,
                           history_count(history, TREND_REGRESSED), !is_complete,
                           history_count(history, TREND_NEW));
    add_case(out, group, "the run is complete", is_complete ? NULL : "error", conclusion);
    for (guint i = 0; i < history->watched->len; i++)
        add_figure(out, history, &g_array_index(history->watched, Watched, i), group);
    g_string_append(out, "  </testsuite>\n</testsuites>\n");
}
