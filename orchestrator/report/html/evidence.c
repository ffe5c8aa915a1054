/*
 * The sections with a run's evidence: why it lost, what differed between the configurations and
 * between guest and host, what failed, and what was disturbed. A value that differed is given once,
 * with the configurations that had it, so the table is as narrow for dozens of them as for two.
 */
#include "report/backtest.h"
#include "report/changes.h"
#include "report/exposed.h"
#include "report/html/sections.h"
#include "report/why.h"

/* One value of a fact, and the configurations that had it. */
typedef struct {
    const char *label;
    const char *value;
    GString *tags; /* markup */
} FactRow;

typedef struct {
    GArray *rows;        /* FactRow, in the order first met; those of one label are neighbours */
    GStringChunk *texts; /* each once, so the rows' texts can be compared by their addresses */
    const char *configuration; /* whose facts are being added */
} FactTable;

static FactRow *row_at(const FactTable *table, guint index)
{
    return &g_array_index(table->rows, FactRow, index);
}

static void clear_row(gpointer row)
{
    g_string_free(((FactRow *)row)->tags, true);
}

static void add_fact(const char *label, const char *value, void *context)
{
    FactTable *table = context;
    FactRow row = { g_string_chunk_insert_const(table->texts, label),
                    g_string_chunk_insert_const(table->texts, value), NULL };
    guint at = 0;
    while (at < table->rows->len && row_at(table, at)->label != row.label)
        at++;
    for (; !row.tags && at < table->rows->len && row_at(table, at)->label == row.label; at++)
        if (row_at(table, at)->value == row.value)
            row.tags = row_at(table, at)->tags;
    if (!row.tags) {
        row.tags = g_string_new(NULL);
        g_array_insert_val(table->rows, at, row);
    }
    html(row.tags, "<b class=\"tag\">%s</b> ", table->configuration);
}

/* Of the hundred flags of a CPU, those that some other configuration lacks. */
static void add_flags(FactTable *table, const Report *report, Place side)
{
    g_autofree char *label = g_strconcat(place_names[side], " CPU flags that not all have", NULL);
    guint start = table->rows->len;
    for_each_struct(const ReportColumn, column, report->columns) {
        const VisitState *state = column->state;
        if (!state->facts[side].cpu_flags || !state->facts[side].cpu_flags[0])
            continue;
        g_autoptr(GString) rare = g_string_new(NULL);
        for_each_text(flag, state->facts[side].cpu_flags) {
            bool is_rare = false;
            for_each_struct(const ReportColumn, other, report->columns)
                is_rare |= facts_record_lacks_flag(&other->state->facts[side], flag);
            if (is_rare)
                text_append_item(rare, " ", "%s", flag);
        }
        table->configuration = column->configuration->record.name;
        add_fact(label, rare->len ? rare->str : "none", table);
    }
    if (table->rows->len == start + 1)
        g_array_remove_index(table->rows, start);
}

static void write_different(const FactRow *rows, guint count, GString *out)
{
    html(out, "<tbody><tr><th scope=\"rowgroup\" rowspan=\"%u\">%s</th>", count, rows->label);
    for (guint i = 0; i < count; i++) {
        g_string_append_printf(out, "%s<td>%s", i ? "<tr>" : "", rows[i].tags->str);
        html(out, "</td><td><samp>%s</samp></td></tr>\n", rows[i].value);
    }
    html(out, "</tbody>");
}

/* All three are markup. `head` has the cells of the table's head. */
static void write_lists(const char *head, const GString *different, const GString *same,
                        GString *out)
{
    if (different->len > 0)
        g_string_append_printf(out,
                               "<table class=\"facts\"><thead><tr>%s</tr></thead>\n%s</table>\n",
                               head, different->str);
    else if (same->len > 0)
        html(out, "<p class=\"key\">Nothing that was recorded differed.</p>\n");
    if (same->len > 0)
        g_string_append_printf(
            out, "<details><summary>What did not differ</summary><dl>\n%s</dl></details>\n",
            same->str);
}

void html_exposed(const Report *report, GString *out)
{
    g_autoptr(GArray) groups = exposed_group(report);
    if (groups->len == 0)
        return;
    html(out, "<dl>\n");
    for_each_struct(const ExposedGroup, group, groups) {
        html(out, "<dt>%s</dt><dd>", group->subject);
        for_each(const char, sentence, group->sentences)
            html(out, "%s ", sentence);
        html(out, "</dd>\n");
    }
    html(out, "</dl>\n");
}

void html_why(const Report *report, GString *out)
{
    g_autoptr(GArray) explanations = why_explain(report);
    g_autoptr(GString) items = g_string_new(NULL);
    for_each_struct(const Explanation, explanation, explanations) {
        g_autofree char *title = answer_name_series(explanation->series);
        html(items, "<dt>%s in %s</dt><dd><b>%s</b>: %s</dd>\n", title,
             explanation->value->configuration->record.name,
             figure_cost(&explanation->value->estimate).text, explanation->text);
    }
    if (items->len > 0)
        g_string_append_printf(out, "<dl>\n%s</dl>\n", items->str);
    g_autoptr(GPtrArray) lines = backtest_describe(report);
    for_each(const char, line, lines)
        html(out, "<p class=\"key\">%s</p>\n", line);
}

void html_changes(const Report *report, GString *out)
{
    if (!report->comparison->pair)
        return;
    g_autoptr(GPtrArray) changes = changes_list(report);
    g_autoptr(GString) different = g_string_new(NULL);
    g_autoptr(GString) same = g_string_new(NULL);
    for_each(const Change, change, changes) {
        g_autofree char *name = changes_name(change);
        html(different,
             "<tbody><tr><th scope=\"row\">%s</th><td><samp>%s</samp></td>"
             "<td><samp>%s</samp></td></tr></tbody>\n",
             name, change->values[PAIR_A], change->values[PAIR_B]);
    }
    write_lists("<th>What</th><th>In a</th><th>In b</th>", different, same, out);
    if (changes->len == 0)
        html(out, "<p class=\"key\">" NO_CHANGES "</p>\n");
}

void html_differences(const Report *report, GString *out)
{
    /* A pair has its changes instead. */
    if (report->comparison->pair)
        return;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(FactRow));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(4096);
    g_array_set_clear_func(rows, clear_row);
    FactTable table = { .rows = rows, .texts = texts };
    bool has_host = false;
    for_each_struct(const ReportColumn, column, report->columns)
        has_host |= column->configuration->record.place == PLACE_HOST;
    bool has_two_places = has_host && comparison_has_guests(report->comparison);
    for_each_struct(const ReportColumn, column, report->columns) {
        table.configuration = column->configuration->record.name;
        if (has_two_places)
            add_fact("place", place_names[column->configuration->record.place], &table);
        visit_state_list(column->state, add_fact, &table);
    }
    add_flags(&table, report, PLACE_HOST);
    add_flags(&table, report, PLACE_GUEST);

    g_autoptr(GString) different = g_string_new(NULL);
    g_autoptr(GString) same = g_string_new(NULL);
    for (guint first = 0, end = 1; first < rows->len; first = end++) {
        const FactRow *row = row_at(&table, first);
        while (end < rows->len && row_at(&table, end)->label == row->label)
            end++;
        if (end - first > 1)
            write_different(row, end - first, different);
        else
            html_fact(row->label, row->value, same);
    }
    write_lists("<th>What</th><th>In</th><th>Was</th>", different, same, out);
}

void html_places(const Report *report, GString *out)
{
    g_autoptr(GPtrArray) aspects = places_compare(report);
    g_autoptr(GString) different = g_string_new(NULL);
    g_autoptr(GString) same = g_string_new(NULL);
    for_each(const PlaceAspect, aspect, aspects) {
        if (aspect->is_same)
            html_fact(aspect->label, aspect->joined[PLACE_GUEST], same);
        else
            html(different,
                 "<tbody><tr><th scope=\"row\">%s</th><td data-place=\"guest\"><samp>%s</samp></td>"
                 "<td data-place=\"host\"><samp>%s</samp></td></tr></tbody>\n",
                 aspect->label, aspect->joined[PLACE_GUEST], aspect->joined[PLACE_HOST]);
    }
    write_lists("<th>What still differs</th><th>In the guest</th><th>On the host</th>", different,
                same, out);
}

static void write_output(const char *name, const GString *output, GString *out)
{
    if (!output || output->len == 0)
        return;
    html(out, "<dt>End of %s</dt><dd><pre class=\"block\">", name);
    html_bytes(out, output->str, output->len);
    html(out, "</pre></dd>\n");
}

static void open_failure(const RunVisit *visit, const char *prefix, const char *name, GString *out)
{
    html(out, "<div class=\"card failure\" data-column=\"%u\"><h3>%s%s</h3><dl>\n",
         visit->configuration->position, prefix, name);
}

void html_failures(const Report *report, GString *out)
{
    for_each(const GPtrArray, group, report->failure_groups) {
        const RunExecution *first = group->pdata[0];
        g_autofree char *name = answer_name_failures(group);
        open_failure(first->visit, "", name, out);
        html_fact("Reason", first->invocation->failure, out);
        html_fact("Command", first->invocation->command, out);
        html_fact("Ending", first->invocation->ending, out);
        write_output("stdout", first->invocation->out, out);
        write_output("stderr", first->invocation->err, out);
        html(out, "</dl></div>\n");
    }
    for_each(const RunVisit, visit, report->void_visits) {
        g_autofree char *name = answer_name_visit(visit);
        open_failure(visit, "Void visit: ", name, out);
        html_fact("Reason", visit->outcome.reason, out);
        html(out, "</dl></div>\n");
    }
}

static void write_disturbance(const RunVisit *visit, const char *reason, bool counts, GString *out)
{
    g_autofree char *name = answer_name_visit(visit);
    html(out, "%s</dt><dd>%s <small>(%s the figures)</small></dd>\n", name, reason,
         counts ? "in" : "left out of");
}

void html_disturbances(const Report *report, GString *out)
{
    g_autoptr(GString) items = g_string_new(NULL);
    for_each(const RunExecution, execution, report->disturbed_samples) {
        html(items, "<dt>%s in ", execution->invocation->workload);
        write_disturbance(execution->visit, execution->invocation->disturbance,
                          execution_counts(execution), items);
    }
    for_each(const RunVisit, visit, report->disturbed_visits)
        if (!visit_names_disturbed_samples(visit))
            write_disturbance(visit, visit->outcome.reason, visit_counts(visit),
                              g_string_append(items, "<dt>"));
    if (items->len > 0)
        g_string_append_printf(out, "<dl>\n%s</dl>\n", items->str);
}
