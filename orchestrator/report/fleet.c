#include "report/fleet.h"

#include "report/answer.h"
#include "report/escape.h"
#include "report/layout.h"

#define HEADING "Overall performance of %u hosts, each against its own baseline"

bool fleet_is_formed_by(const RunData *const *runs, guint count)
{
    for (guint i = 0; i < count; i++) {
        const RunRecord *record = &runs[i]->record;
        if (!record->host_name)
            return false;
        for (guint j = 0; j < i; j++)
            if (g_str_equal(record->host_name, runs[j]->record.host_name) &&
                g_strcmp0(record->host_uuid, runs[j]->record.host_uuid) == 0)
                return false;
    }
    return count > 1;
}

/* Hosts can differ in them, as in the mitigations that they use. The names stay the runs'. */
static GPtrArray *list_configurations(const GPtrArray *reports)
{
    GPtrArray *names = g_ptr_array_new();
    for (guint i = 0; i < reports->len; i++) {
        const Comparison *comparison = ((const Report *)reports->pdata[i])->comparison;
        for (guint j = 0; j < comparison->configurations->len; j++) {
            const RunConfiguration *configuration = comparison->configurations->pdata[j];
            const char *name = configuration->record.name;
            if (configuration != comparison->baseline &&
                !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, (char *)name);
        }
    }
    return names;
}

static char *name_host(const Report *report)
{
    const RunData *run = report->run;
    return g_strconcat(run->record.host_name, run->record.emulated ? ", emulated" : "",
                       run->status == RUN_COMPLETE ? "" : ", not complete", NULL);
}

static Standing find_standing(const Report *report, const char *name)
{
    return answer_standing(report->comparison, run_data_configuration(report->run, name));
}

void fleet_text(const GPtrArray *reports, GString *out)
{
    g_autoptr(GPtrArray) names = list_configurations(reports);
    g_autoptr(Table) table = table_new("lll");
    for (guint i = 0; i < names->len; i++) {
        layout_paragraph(table_interlude(table), 0, 4, "%s", (const char *)names->pdata[i]);
        for (guint j = 0; j < reports->len; j++) {
            g_autofree char *host = name_host(reports->pdata[j]);
            const Standing standing = find_standing(reports->pdata[j], names->pdata[i]);
            table_add_row(table, host,
                          (const char *[]){ standing.lead.text, standing.detail.text,
                                            standing.verdict.text, NULL });
        }
    }
    if (names->len == 0)
        return;
    layout_paragraph(out, 0, 0, HEADING ":", reports->len);
    g_string_append_c(out, '\n');
    table_write(table, out);
    g_string_append_c(out, '\n');
}

static void add_cell(GString *out, const char *text)
{
    g_autofree char *escaped = escape_markdown(text);
    g_string_append_printf(out, " %s |", escaped);
}

void fleet_markdown(const GPtrArray *reports, GString *out)
{
    g_autoptr(GPtrArray) names = list_configurations(reports);
    if (names->len == 0)
        return;
    g_string_append_printf(out, "## " HEADING "\n\n| Host |", reports->len);
    for (guint i = 0; i < names->len; i++)
        add_cell(out, names->pdata[i]);
    g_string_append(out, "\n|---|");
    for (guint i = 0; i < names->len; i++)
        g_string_append(out, "---|");
    for (guint j = 0; j < reports->len; j++) {
        g_autofree char *host = name_host(reports->pdata[j]);
        add_cell(g_string_append(out, "\n|"), host);
        for (guint i = 0; i < names->len; i++) {
            const Standing standing = find_standing(reports->pdata[j], names->pdata[i]);
            g_autofree char *text = standing_join(&standing);
            add_cell(out, text);
        }
    }
    g_string_append(out, "\n\n");
}
