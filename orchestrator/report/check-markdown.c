/* A check as Markdown, for a merge request or a job's summary. */
#include "report/check.h"
#include "report/escape.h"

/* Takes `text`. */
static void add_text(GString *out, const char *before, char *text, const char *after)
{
    g_autofree char *escaped = escape_markdown(text);
    g_string_append_printf(out, "%s%s%s", before, escaped, after);
    g_free(text);
}

void check_markdown(const History *history, GString *out)
{
    add_text(out, "## ", check_heading(history), "\n\n");
    add_text(out, "", check_conclude(history), "\n");
    const char *header = "\n| Verdict | Figure | Change | Start |\n|---|---|---|---|\n";
    for (guint i = 0; i < history->vanished->len; i++, header = "") {
        g_string_append_printf(out, "%s| vanished ", header);
        add_text(out, "| ", check_title_vanished(history->vanished->pdata[i]), " | ");
        add_text(out, "| ", check_describe_vanished(history, history->vanished->pdata[i]), " |\n");
    }
    for (int trend = TREND_REGRESSED; trend >= TREND_NEW; trend--) {
        for (guint i = 0; i < history->watched->len; i++) {
            const Watched *watched = &g_array_index(history->watched, Watched, i);
            if (!check_is_listed(watched, trend))
                continue;
            g_string_append_printf(out, "%s| %s ", header, trend_names[trend]);
            add_text(out, "| ", check_title(history, watched), " ");
            add_text(out, "| ", check_describe(watched), " ");
            add_text(out, "| ", check_describe_start(history, watched), " |\n");
            header = "";
        }
    }
}
