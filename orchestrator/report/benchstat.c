/*
 * Go's benchmark format, for `benchstat -col configuration`. benchstat takes lines to be
 * independent, so a round's samples, which share a boot, make one line.
 */
#include "report/changes.h"
#include "report/classes.h"

/*
 * With %HH for each byte of what is `reserved`, unprintable or, unless it is allowed, a space.
 * So no name ends its field, and each can be read back.
 */
static char *encode(const char *text, const char *reserved, bool allows_spaces)
{
    g_autofree char *valid = g_utf8_make_valid(text_or(text, ""), -1);
    GString *encoded = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        bool is_inner_space = *at == ' ' && allows_spaces && at > valid && at[1];
        gunichar character = g_utf8_get_char(at);
        bool is_plain =
            g_unichar_isprint(character) && !g_unichar_isspace(character) && !strchr(reserved, *at);
        for (const char *byte = at; byte < g_utf8_next_char(at); byte++)
            g_string_append_printf(encoded, is_plain || is_inner_space ? "%c" : "%%%02X",
                                   (guchar)*byte);
    }
    return g_string_free(encoded, false);
}

/* An empty value takes back that of an earlier run. */
static void write_key(const char *key, const char *value, GString *out)
{
    g_autofree char *encoded = encode(value, "%", true);
    g_string_append_printf(out, "%s:%s%s\n", key, *encoded ? " " : "", encoded);
}

static char *unit_of(const Series *series)
{
    g_autofree char *unit = encode(*series->unit ? series->unit : "value", "%=", false);
    /* A unit has one direction, and "ms" or "score" may be used in both. */
    return g_strconcat(unit, series->better == BETTER_HIGHER ? "(+)" : "(-)", NULL);
}

static void append_part(GString *name, const char *key, const char *text)
{
    g_autofree char *encoded = encode(text, "%/", false);
    if (*encoded)
        g_string_append_printf(name, "/%s=%s", key, encoded);
}

static void write_configuration(const Report *report, const RunConfiguration *configuration,
                                GString *out)
{
    g_string_append_c(out, '\n');
    write_key("configuration", configuration->record.name, out);
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        const Series *series = result->series;
        g_autoptr(GString) name = g_string_new("Benchmark");
        append_part(name, "workload", series->workload);
        append_part(name, "metric", series->metric);
        if (report->run->record.imported)
            append_part(name, "version", series->version);
        g_autofree char *unit = unit_of(series);
        const Cell *cell = &series->cells[configuration->position];
        const Sample *samples = cell->values;
        for (int first = 0, end = 0; first < cell->samples; first = end) {
            long double sum = samples[first].value;
            for (end = first + 1; end < cell->samples && samples[first].round > 0 &&
                                  samples[end].round == samples[first].round;
                 end++)
                sum += samples[end].value;
            g_string_append_printf(out, "%s %d %s %s\n", name->str, end - first,
                                   figure_exact((double)(sum / (end - first))).text, unit);
        }
    }
}

/* benchstat skips a line that is neither a key nor a benchmark. */
static void write_comments(const Report *report, GString *out)
{
    for_each_struct(const ReportColumn, column, report->columns) {
        g_autofree char *name = encode(column->configuration->record.name, "%", true);
        g_autoptr(GPtrArray) lines = classes_describe(report, column);
        for_each(const char, line, lines) {
            g_autofree char *encoded = encode(line, "", true);
            g_string_append_printf(out, "# %s, %s\n", name, encoded);
        }
    }
}

static void write_changes(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) lines = changes_name_runs(report->comparison->pair);
    for_each(const char, caveat, report->caveats)
        texts_add(lines, "%s", caveat);
    texts_add(lines, CHANGES_HEADING ":");
    g_ptr_array_extend_and_steal(lines, changes_describe(report));
    for_each(const char, line, lines) {
        g_autofree char *encoded = encode(line, "", true);
        g_string_append_printf(out, "# %s\n", encoded);
    }
}

/* The baseline comes first, since benchstat compares with its first column. */
void report_benchstat(const Report *report, GString *out)
{
    const Comparison *comparison = report->comparison;
    const RunRecord *record = &report->run->record;
    if (comparison->pair)
        write_changes(report, out);
    write_comments(report, out);
    write_key("host", record->host_name, out);
    write_key("study", record->study, out);
    write_key("run", run_data_id(report->run), out);
    write_key("emulated", record->emulated ? "true" : "false", out);

    g_autoptr(GHashTable) told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for_each_struct(const ComparedResult, result, comparison->results) {
        const Series *series = result->series;
        char *unit = unit_of(series);
        if (g_hash_table_add(told, unit))
            g_string_append_printf(out, "Unit %s better=%s\n", unit, better_names[series->better]);
    }

    if (comparison->baseline)
        write_configuration(report, comparison->baseline, out);
    for_each(const RunConfiguration, configuration, comparison->configurations)
        if (configuration != comparison->baseline)
            write_configuration(report, configuration, out);
}
