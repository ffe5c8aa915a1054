/* A decision in each of its formats. */
#include "report/decision.h"

#include "base/json.h"
#include "report/html/sections.h"
#include "report/json.h"
#include "report/layout.h"
#include "report/markdown-text.h"

/* The classes that have columns, the overall figure, and whether it is safe. */
#define MOST_CELLS 12

static const char *name_of(const DecisionRow *row)
{
    return row->column->configuration->record.name;
}

/* char: the cells between a row's name and what it exposes. For NULL, their headings. */
static GPtrArray *list_cells(const Decision *decision, const DecisionRow *row)
{
    GPtrArray *cells = texts_new();
    texts_add(cells, "%s", row ? safety_words[row->safety] : "safe");
    texts_add(cells, "%s", row ? decision_cost(decision, row, CLASS_NONE).text : "overall");
    for_each_struct(const WorkClass, work_class, decision->classes)
        texts_add(cells, "%s",
                  row ? decision_cost(decision, row, *work_class).text
                      : work_class_names[*work_class]);
    return cells;
}

/* A terminal has no room for all the cells beside a name, so the classes get a table of their own.
 */
static void add_text_row(Table *table, const Decision *decision, const DecisionRow *row,
                         bool has_classes)
{
    g_autoptr(GPtrArray) cells = list_cells(decision, row);
    const char *texts[MOST_CELLS] = { NULL };
    guint first = has_classes ? 2 : 0;
    for (guint i = first; i < (has_classes ? cells->len : 2); i++)
        texts[i - first] = cells->pdata[i];
    table_add_row(table, row ? name_of(row) : "", texts);
}

void decision_write_text(const Decision *decision, GString *out)
{
    const Report *report = decision->report;
    g_autofree char *title = answer_title_report(report);
    layout_paragraph(out, 0, 2, "%s", decision->question);
    layout_paragraph(out, 0, 2, "%s", title);
    for_each(const char, caveat, report->caveats)
        layout_paragraph(out, 0, 2, "%s", caveat);
    g_string_append_c(out, '\n');
    for_each(const char, sentence, decision->answer)
        layout_paragraph(out, 0, 2, "%s", sentence);

    g_autoptr(Table) safety = table_new("lr");
    g_autoptr(Table) costs = table_new("rrrrrrrr");
    add_text_row(safety, decision, NULL, false);
    add_text_row(costs, decision, NULL, true);
    for_each_struct(const DecisionRow, row, decision->rows) {
        add_text_row(safety, decision, row, false);
        if (*row->exposes)
            layout_paragraph(table_prose(safety), 6, 8, "exposes %s", row->exposes);
        if (!comparison_is_baseline(report->comparison, row->column->configuration))
            add_text_row(costs, decision, row, true);
    }
    table_write(safety, g_string_append_c(out, '\n'));
    if (decision->classes->len > 0 && decision->rows->len > 1)
        table_write(costs, g_string_append_c(out, '\n'));
    g_string_append_c(out, '\n');
    for_each(const char, note, decision->notes)
        layout_paragraph(out, 0, 2, "%s", note);
}

static void add_markdown_row(const Decision *decision, const DecisionRow *row, GString *out)
{
    g_autoptr(GPtrArray) cells = list_cells(decision, row);
    bool is_chosen = row && row == decision->chosen;
    markdown_add(out, is_chosen ? "| **" : "| ", row ? name_of(row) : "Configuration",
                 is_chosen ? "** |" : " |");
    for_each(const char, cell, cells)
        markdown_add(out, " ", cell, " |");
    markdown_add(out, " ", row ? row->exposes : "exposes", " |\n");
}

void decision_write_markdown(const Decision *decision, GString *out)
{
    g_autofree char *title = answer_title_report(decision->report);
    markdown_add(out, "## ", decision->question, "\n\n");
    markdown_add(out, "", title, "\n");
    for_each(const char, caveat, decision->report->caveats)
        markdown_add(out, "\n> ", caveat, "\n");
    markdown_add(out, "\n**", decision->answer->pdata[0], "**\n");
    for (guint i = 1; i < decision->answer->len; i++)
        markdown_add(out, "", decision->answer->pdata[i], "\n");
    add_markdown_row(decision, NULL, g_string_append_c(out, '\n'));
    g_string_append(out, "|---|---|");
    for (guint i = 0; i <= decision->classes->len; i++)
        g_string_append(out, "--:|");
    g_string_append(out, "---|\n");
    for_each_struct(const DecisionRow, row, decision->rows)
        add_markdown_row(decision, row, out);
    for_each(const char, note, decision->notes)
        markdown_add(out, "\n", note, "\n");
}

static void add_html_row(const Decision *decision, const DecisionRow *row, GString *out)
{
    g_autoptr(GPtrArray) cells = list_cells(decision, row);
    const char *tag = row ? "td" : "th";
    html(out, "<tr class=\"%s\"><th>%s</th>", row && row == decision->chosen ? "chosen" : "",
         row ? name_of(row) : "");
    for_each(const char, cell, cells)
        html(out, "<%s>%s</%s>", tag, cell, tag);
    html(out, "<%s>%s</%s></tr>\n", tag, row ? row->exposes : "exposes", tag);
}

void decision_write_html(const Decision *decision, GString *out)
{
    g_autofree char *title = answer_title_report(decision->report);
    g_autoptr(GString) question = g_string_new(NULL);
    html(question, "%s", decision->question);
    html_open_page(question->str, out);
    html(out, "<header><h1>%s</h1>\n<p class=\"key\">%s</p></header>\n", decision->question, title);
    for_each(const char, caveat, decision->report->caveats)
        html(out, "<p class=\"caveat\">%s</p>\n", caveat);
    html(out, "<p class=\"choice\"><b>%s</b>", (const char *)decision->answer->pdata[0]);
    for (guint i = 1; i < decision->answer->len; i++)
        html(out, " %s", (const char *)decision->answer->pdata[i]);
    html(out, "</p>\n<table class=\"decision\"><thead>");
    add_html_row(decision, NULL, out);
    html(out, "</thead><tbody>\n");
    for_each_struct(const DecisionRow, row, decision->rows)
        add_html_row(decision, row, out);
    html(out, "</tbody></table>\n");
    for_each(const char, note, decision->notes)
        html(out, "<p class=\"key\">%s</p>\n", note);
    html(out, "</main>\n</body>\n</html>\n");
}

void decision_write_json(const Decision *decision, GString *out)
{
    json_t *rows = json_array();
    for_each_struct(const DecisionRow, row, decision->rows) {
        json_t *object = json_add_object(rows);
        json_put(object, "name", json_text(name_of(row)));
        json_put(object, "safety", json_string(safety_names[row->safety]));
        json_put(object, "open", row->gaps ? exposed_to_json(row->gaps) : NULL);
    }
    const DecisionRow *chosen = decision->chosen;
    g_autoptr(json_t) document = json_object();
    json_put(document, "schema", json_integer(JSON_SCHEMA));
    json_put(document, "run", json_of_run(decision->report->run));
    json_put(document, "guests", json_string(trust_name(decision->trust.trusts_guests)));
    json_put(document, "host_users", json_string(trust_name(decision->trust.trusts_host_users)));
    json_put(document, "chosen", json_text(chosen ? name_of(chosen) : NULL));
    json_put(document, "is_safe", json_boolean(chosen && chosen->safety == SAFETY_SAFE));
    json_put(document, "answer", json_append_texts(json_array(), decision->answer));
    json_put(document, "configurations", rows);
    g_autoptr(GString) text = json_dump_text(document);
    g_string_append_printf(out, "%s\n", text->str);
}
