/* Every sample as a row of CSV, whatever its status. Columns may be added, and none changed. */
#include "report/contents.h"
#include "report/figures.h"

#define HEADER                                                                                     \
    "host,study,run,time,configuration,baseline,place,round,workload,version,metric,unit,better,"  \
    "value,status,emulated,origin,exits,flushes,run_status,seconds,image,kernel,microcode,qemu,"   \
    "libvirt,class,in_summary,may_be_zero,"

static bool is_unprintable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

static bool needs_guard(const char *text)
{
    /* Spreadsheets take the full-width forms of these signs for formulas too. */
    static const char starters[] = "'=+-@\uFF1D\uFF0B\uFF0D\uFF20";
    const char *first = text;
    while (g_unichar_isspace(g_utf8_get_char(first)))
        first = g_utf8_next_char(first);
    if (*first && g_utf8_strchr(starters, -1, g_utf8_get_char(first)))
        return true;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        if (is_unprintable(g_utf8_get_char(at)) || *at == ';')
            return true;
    return false;
}

/*
 * An apostrophe, then the text with \\ and \u{HEX} as escapes: inert, and yet nothing is lost. A
 * semicolon is escaped because some spreadsheets begin a new cell after one, even within quotes.
 */
static GString *guard(const char *text)
{
    GString *guarded = g_string_new("'");
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (is_unprintable(character) || character == ';')
            g_string_append_printf(guarded, "\\u{%x}", character);
        else if (character == '\\')
            g_string_append(guarded, "\\\\");
        else
            g_string_append_unichar(guarded, character);
    }
    return guarded;
}

/* Each of these writes a field and the comma after it. */
static void add_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text_or(text, ""), -1);
    g_autoptr(GString) field = needs_guard(valid) ? guard(valid) : g_string_new(valid);
    bool quoted =
        strpbrk(field->str, ",\"") || *field->str == ' ' || g_str_has_suffix(field->str, " ");
    g_string_replace(field, "\"", "\"\"", 0);
    g_string_append(g_string_append(out, quoted ? "\"" : ""), field->str);
    g_string_append(out, quoted ? "\"," : ",");
}

static void add_flag(GString *out, bool flag)
{
    g_string_append(out, flag ? "true," : "false,");
}

static void add_integer(GString *out, bool is_known, int64_t value)
{
    if (is_known)
        g_string_append_printf(out, "%" PRId64, value);
    g_string_append_c(out, ',');
}

static void add_counter(GString *out, const RunExecution *execution, const char *name)
{
    int64_t value = counter_value(execution->counters, name);
    add_integer(out, value != COUNTER_UNAVAILABLE, value);
}

static void add_real(GString *out, double value)
{
    g_string_append_printf(out, "%s,", figure_exact(value).text);
}

/* Only what counts here may count when the file is read back. */
static const char *status_of(const RunExecution *execution)
{
    if (execution_was_replaced(execution) ||
        (execution->status == SAMPLE_OK && !execution_counts(execution)))
        return "superseded";
    return sample_status_names[execution->status];
}

/* Read back, a pair is two runs again, and each needs a baseline among its own rows. */
static const char *name_baseline(const Comparison *comparison,
                                 const RunConfiguration *configuration)
{
    const RunConfiguration *baseline = comparison->baseline;
    if (comparison->pair)
        baseline = pair_on_side(comparison->pair, baseline, pair_side_of(configuration));
    return baseline->record.name;
}

/* The version that ran the configuration's guests. */
static void add_qemu(GString *out, const RunSpec *spec, const char *name)
{
    g_autofree char *other = NULL;
    for (guint i = 0; i < spec->configuration_count; i++)
        if (g_strcmp0(spec->configurations[i].name, name) == 0)
            other = run_spec_other_qemu(spec, &spec->configurations[i]);
    add_text(out, text_or(other, spec->software.qemu));
}

/* `value` is NULL for an execution that gave none. */
static void add_row(GString *out, const Report *report, const RunExecution *execution,
                    const ValueRecord *value)
{
    const RunVisit *visit = execution->visit;
    const RunData *source = report_run_of(report, visit->configuration);
    const RunRecord *run = &source->record;
    const RunInvocation *invocation = execution->invocation;
    add_text(out, run->host_name);
    add_text(out, run->study);
    add_text(out, run_data_id(source));
    add_text(out, run->started);
    add_text(out, visit->record.configuration);
    add_text(out, name_baseline(report->comparison, visit->configuration));
    add_text(out, place_names[visit->configuration->record.place]);
    add_integer(out, visit->record.round > 0, visit->record.round);
    add_text(out, invocation->workload);
    add_text(out, invocation->version);
    if (value) {
        add_text(out, value->metric);
        add_text(out, value->unit);
        add_text(out, better_names[value->better]);
        add_real(out, value->value);
    } else {
        g_string_append(out, ",,,,");
    }
    add_text(out, status_of(execution));
    add_flag(out, report_is_emulated_in(report, visit->configuration));
    add_text(out, workload_origin_names[invocation->origin]);
    add_counter(out, execution, COUNTER_EXITS);
    add_counter(out, execution, COUNTER_FLUSHES);
    add_text(out, run_status_names[source->status]);
    if (execution->duration_ns > 0)
        add_real(out, (double)execution->duration_ns / 1e9);
    else
        g_string_append_c(out, ',');
    add_text(out, run->image_hash);
    const SoftwareRecord *software = &source->spec->software;
    add_text(out, software->kernel);
    add_text(out, software->microcode);
    add_qemu(out, source->spec, visit->configuration->record.name);
    add_text(out, software->libvirt);
    const RunWorkload *workload = run_data_workload(report->run, invocation->workload);
    add_text(out, work_class_names[workload->work_class]);
    if (value) {
        add_flag(out, !value->is_aside);
        add_flag(out, value->may_be_zero);
    } else {
        g_string_append(out, ",,");
    }
    for_each(const char, name, report->counter_names)
        if (!counter_is_witness(name))
            add_counter(out, execution, name);
    out->str[out->len - 1] = '\n';
}

void report_csv(const Report *report, GString *out)
{
    if (out->len == 0) {
        g_string_append(out, HEADER);
        for_each(const char, name, report->counter_names) {
            g_autofree char *column = g_strconcat(COUNTER_COLUMN_PREFIX, name, NULL);
            if (!counter_is_witness(name))
                add_text(out, column);
        }
        out->str[out->len - 1] = '\n';
    }
    for_each(const RunExecution, execution, report->executions) {
        if (execution->status == SAMPLE_FAILED)
            add_row(out, report, execution, NULL);
        for (size_t j = 0; j < execution->value_count; j++)
            add_row(out, report, execution, &execution->values[j]);
    }
}
