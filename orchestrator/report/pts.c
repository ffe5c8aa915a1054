/* The Phoronix Test Suite's composite.xml: a system for each configuration. */
#include "base/json.h"
#include "base/text.h"
#include "report/answer.h"
#include "report/differences.h"
#include "report/escape.h"
#include "report/figures.h"

#include <string.h>

/* The schema's limit. */
#define DESCRIPTION_CHARACTERS 2048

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

/* "2026-01-15 02:00:00", or empty. */
static char *time_of(const RunData *run)
{
    g_autoptr(GDateTime) time =
        run->record.started ? g_date_time_new_from_iso8601(run->record.started, NULL) : NULL;
    return time ? g_date_time_format(time, "%Y-%m-%d %H:%M:%S") : g_strdup("");
}

static void append_sentences(GString *text, const GPtrArray *sentences)
{
    for (guint i = 0; i < sentences->len; i++)
        g_string_append_printf(text, " %s", (const char *)sentences->pdata[i]);
}

static void write_generated(const Report *report, const char *time, GString *out)
{
    g_autofree char *title = answer_title(report->run);
    g_autoptr(GString) about = g_string_append_c(g_string_new(title), '.');
    append_sentences(about, report->caveats);
    append_sentences(about, report->warnings);
    g_autofree char *valid = g_utf8_make_valid(about->str, -1);
    g_autofree char *description =
        g_utf8_substring(valid, 0, MIN(DESCRIPTION_CHARACTERS, g_utf8_strlen(valid, -1)));
    g_string_append(out, "  <Generated>\n");
    write_element(out, 2, "Title", report->run->record.study ? report->run->record.study : "vmtax");
    write_element(out, 2, "LastModified", time);
    write_element(out, 2, "TestClient", "vmtax " VMTAX_VERSION);
    write_element(out, 2, "Description", description);
    g_string_append(out, "  </Generated>\n");
}

/* These lists have no escapes: PTS splits them at ", " and then at ": ". */
static void append_item(GString *list, const char *key, const char *value)
{
    if (!value)
        return;
    g_autofree char *plain = g_strdelimit(g_strdup(value), ",:", ' ');
    g_string_append_printf(list, "%s%s: %s", list->len ? ", " : "", key, plain);
}

static void write_system(const Report *report, guint index, const char *time, GString *out)
{
    const RunConfiguration *configuration = report->comparison->configurations->pdata[index];
    const VisitState *state = report->states->pdata[index];
    g_autoptr(GString) hardware = g_string_new(NULL);
    g_autoptr(GString) software = g_string_new(NULL);
    append_item(hardware, "Processor", state->facts[PLACE_HOST].cpu_model);
    append_item(software, "Kernel", state->facts[configuration->record.place].kernel);
    g_autoptr(GPtrArray) differences = differences_describe(report, index);
    g_ptr_array_add(differences, NULL);
    g_autofree char *notes = g_strjoinv(" + ", (char **)differences->pdata);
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

/* A result has no JSON of its own. */
static json_t *extras_of_entry(const Series *series, const ComparedValue *value)
{
    json_t *extras = json_object();
    keep_exact(extras, "vmtax-Identifier", value->configuration->record.name);
    keep_exact(extras, "vmtax-Title", series->workload);
    keep_exact(extras, "vmtax-AppVersion", series->version);
    keep_exact(extras, "vmtax-Description", series->metric);
    keep_exact(extras, "vmtax-Scale", series->unit);
    return extras;
}

static void write_entry(const Series *series, const ComparedValue *value, GString *out)
{
    g_autoptr(json_t) extras = extras_of_entry(series, value);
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

static void write_result(const ComparedResult *result, GString *out)
{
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
    for (guint i = 0; i < result->values->len; i++)
        write_entry(series, &g_array_index(result->values, ComparedValue, i), out);
    g_string_append(out, "    </Data>\n  </Result>\n");
}

void report_pts(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    g_autofree char *time = time_of(report->run);
    g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<PhoronixTestSuite>\n");
    write_generated(report, time, out);
    for (guint i = 0; i < comparison->configurations->len; i++)
        write_system(report, i, time, out);
    for (guint i = 0; i < comparison->results->len; i++)
        write_result(&g_array_index(comparison->results, ComparedResult, i), out);
    g_string_append(out, "</PhoronixTestSuite>\n");
}
