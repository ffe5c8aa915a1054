/*
 * The two formats in XML. A report is the Phoronix Test Suite's composite.xml, with a system for
 * each configuration. A check is JUnit's, with a test for each figure and one for the run's being
 * complete.
 */
#include "report/answer.h"
#include "report/changes.h"
#include "report/check.h"
#include "report/classes.h"
#include "report/differences.h"

/* The limit in PTS's schema. */
#define DESCRIPTION_CHARACTERS 2048

/* XML has no way to hold a control character, U+FFFE or U+FFFF. */
static char *escape_xml(const char *text)
{
    g_autofree char *printable = text_printable(text, -1);
    return g_markup_escape_text(printable, -1);
}

static void write_element(GString *out, int depth, const char *name, const char *text)
{
    g_autofree char *escaped = escape_xml(text);
    g_string_append_printf(out, "%*s<%s>%s</%s>\n", 2 * depth, "", name, escaped, name);
}

/* XML cannot hold every character, and PTS trims names. It keeps unknown keys of its JSON. */
static void keep_exact(json_t *extras, const char *key, const char *name)
{
    g_autofree char *printable = g_strstrip(text_printable(name, -1));
    if (name && (!g_str_equal(printable, name) || strstr(name, "\xef\xbf")))
        json_object_set_new(extras, key, json_text(name));
}

static void write_extras(GString *out, int depth, const json_t *extras)
{
    if (json_object_size(extras) == 0)
        return;
    g_autofree char *dumped = json_dumps(extras, JSON_COMPACT | JSON_ENSURE_ASCII);
    g_autoptr(GString) text = g_string_new(dumped);
    /* PTS strips what looks like a tag, and Jansson leaves this control character as it is. */
    g_string_replace(text, "<", "\\u003c", 0);
    g_string_replace(text, "\x7f", "\\u007f", 0);
    write_element(out, depth, "JSON", text->str);
}

/* These lists have no escapes: PTS splits them at ", " and then at ": ". */
static void append_item(GString *list, const char *key, const char *value)
{
    if (!value)
        return;
    g_autofree char *plain = g_strdelimit(g_strdup(value), ",:", ' ');
    text_append_item(list, ", ", "%s: %s", key, plain);
}

static void write_system(const Report *report, const ReportColumn *column, const char *time,
                         GString *out)
{
    const RunConfiguration *configuration = column->configuration;
    const VisitState *state = column->state;
    g_autoptr(GString) hardware = g_string_new(NULL);
    g_autoptr(GString) software = g_string_new(NULL);
    append_item(hardware, "Processor", state->facts[PLACE_HOST].cpu_model);
    append_item(software, "Kernel", state->facts[configuration->record.place].kernel);
    GPtrArray *lines = classes_describe(report, column);
    g_ptr_array_extend_and_steal(lines, differences_describe(report, column));
    if (report->comparison->pair && pair_side_of(configuration) == PAIR_B)
        g_ptr_array_extend_and_steal(lines, changes_describe(report));
    g_autofree char *notes = texts_join(lines, " + ");
    g_autoptr(json_t) extras =
        json_pack("{ss ss*}", "vmtax-place", place_names[configuration->record.place], "vmtax-role",
                  configuration == report->comparison->baseline ? "baseline" : NULL);
    keep_exact(extras, "vmtax-Identifier", configuration->record.name);
    keep_exact(extras, "vmtax-Title", report->run->record.study);

    g_string_append(out, "  <System>\n");
    write_element(out, 2, "Identifier", configuration->record.name);
    write_element(out, 2, "Hardware", hardware->str);
    write_element(out, 2, "Software", software->str);
    write_element(out, 2, "User", "");
    write_element(out, 2, "TimeStamp", time);
    write_element(out, 2, "TestClientVersion", VMTAX_VERSION);
    write_element(out, 2, "Notes", notes);
    write_extras(out, 2, extras);
    g_string_append(out, "  </System>\n");
}

static void write_entry(const Series *series, const ComparedValue *value, GString *out)
{
    /* A result has no JSON of its own, so each entry has its names. */
    g_autoptr(json_t) extras = json_object();
    keep_exact(extras, "vmtax-Identifier", value->configuration->record.name);
    keep_exact(extras, "vmtax-Title", series->workload);
    keep_exact(extras, "vmtax-AppVersion", series->version);
    keep_exact(extras, "vmtax-Description", series->metric);
    keep_exact(extras, "vmtax-Scale", series->unit);
    if (series->work_class != CLASS_NONE)
        json_object_set_new(extras, "vmtax-class", json_text(work_class_names[series->work_class]));
    if (series->is_aside)
        json_object_set_new(extras, "vmtax-aside",
                            json_text(series->may_be_zero ? "may-be-zero" : "true"));
    const Cell *cell = value->cell;
    g_autoptr(GString) raw = g_string_new(NULL);
    for (int i = 0; cell->samples > 1 && i < cell->samples; i++)
        g_string_append_printf(raw, "%s%s", i ? ":" : "", figure_exact(cell->values[i].value).text);
    g_string_append(out, "      <Entry>\n");
    write_element(out, 4, "Identifier", value->configuration->record.name);
    write_element(out, 4, "Value", figure_exact(cell_mean(value->cell)).text);
    write_element(out, 4, "RawString", raw->str);
    write_extras(out, 4, extras);
    g_string_append(out, "      </Entry>\n");
}

void report_xml_pts(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    const char *started = report->run->record.started;
    g_autoptr(GDateTime) start = started ? g_date_time_new_from_iso8601(started, NULL) : NULL;
    g_autofree char *time = start ? g_date_time_format(start, "%Y-%m-%d %H:%M:%S") : NULL;
    g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<PhoronixTestSuite>\n");

    g_autofree char *title = answer_title_report(report);
    g_autoptr(GString) about = g_string_append_c(g_string_new(title), '.');
    for_each(const char, caveat, report->caveats)
        g_string_append_printf(about, " %s", caveat);
    for_each(const char, warning, report->warnings)
        g_string_append_printf(about, " %s", warning);
    g_autofree char *valid = g_utf8_make_valid(about->str, -1);
    g_autofree char *description =
        g_utf8_substring(valid, 0, MIN(DESCRIPTION_CHARACTERS, g_utf8_strlen(valid, -1)));
    g_string_append(out, "  <Generated>\n");
    write_element(out, 2, "Title", text_or(report->run->record.study, "vmtax"));
    write_element(out, 2, "LastModified", time);
    write_element(out, 2, "TestClient", "vmtax " VMTAX_VERSION);
    write_element(out, 2, "Description", description);
    g_string_append(out, "  </Generated>\n");

    for_each_struct(const ReportColumn, column, report->columns)
        write_system(report, column, time, out);
    for_each_struct(const ComparedResult, result, comparison->results) {
        const Series *series = result->series;
        g_string_append(out, "  <Result>\n");
        write_element(out, 2, "Identifier", "");
        write_element(out, 2, "Title", series->workload);
        write_element(out, 2, "AppVersion", series->version);
        write_element(out, 2, "Arguments", "");
        write_element(out, 2, "Description", series->metric);
        write_element(out, 2, "Scale", series->unit);
        write_element(out, 2, "Proportion", series->better == BETTER_HIGHER ? "HIB" : "LIB");
        write_element(out, 2, "DisplayFormat", "BAR_GRAPH");
        g_string_append(out, "    <Data>\n");
        for_each_struct(const ComparedValue, value, result->values)
            write_entry(series, value, out);
        g_string_append(out, "    </Data>\n  </Result>\n");
    }
    g_string_append(out, "</PhoronixTestSuite>\n");
}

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

void report_xml_junit(const History *history, GString *out)
{
    const RunRecord *record = &history->run->record;
    g_autofree char *lack = check_what_lacks(history);
    g_autofree char *group = g_strjoin(".", "vmtax", record->study, NULL);
    g_autofree char *safe_group = escape_xml(group);
    g_autofree char *host = escape_xml(record->host_name);
    g_autofree char *conclusion = check_conclude(history);
    g_string_append_printf(out,
                           "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                           "  <testsuite name=\"%s\" hostname=\"%s\" tests=\"%u\" failures=\"%u\" "
                           "errors=\"%d\" skipped=\"%u\">\n",
                           safe_group, host, history->watched->len + 1,
                           history_count(history, TREND_REGRESSED), lack != NULL,
                           history_count(history, TREND_NEW));
    add_case(out, group, "the run is complete", lack ? "error" : NULL, conclusion);
    for_each_struct(const Watched, watched, history->watched) {
        Trend trend = watched->nights.trend;
        g_autofree char *title = check_title(history, watched);
        g_autofree char *description = check_describe(watched);
        g_autofree char *start = check_describe_start(history, watched);
        g_autofree char *text = g_strdup_printf("%s: %s.%s%s", trend_names[trend], description,
                                                start ? " " : "", text_or(start, ""));
        static const char *const elements[] = {
            [TREND_NEW] = "skipped", [TREND_REGRESSED] = "failure"
        };
        add_case(out, group, title, elements[trend], text);
    }
    g_string_append(out, "  </testsuite>\n</testsuites>\n");
}
