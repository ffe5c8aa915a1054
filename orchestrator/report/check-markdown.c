/* A check as Markdown, for a merge request or a job's summary. */
#include "base/text.h"
#include "report/check.h"

#include <string.h>

/* Takes `text`. No markup, link or mention comes of it. */
static void add_text(GString *out, const char *before, char *text, const char *after)
{
    g_autofree char *own = text;
    g_autofree char *printable = g_strdelimit(text_printable(own, -1), "\n\t", ' ');
    g_string_append(out, before);
    for (const char *at = printable; *at; at++) {
        bool starts_link = g_str_has_prefix(at, "://") ||
                           (*at == '.' && at - printable >= 3 && g_str_has_prefix(at - 3, "www"));
        if (starts_link || strchr("\\`*_[]<>|&~#!@$", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    g_string_append(out, after);
}

void check_markdown(const History *history, GString *out)
{
    add_text(out, "## ", check_heading(history), "\n\n");
    add_text(out, "", check_conclude(history), "\n");
    const char *header = "\n| Verdict | Figure | Change | Start |\n|---|---|---|---|\n";
    for (Trend trend = TREND_REGRESSED; trend >= TREND_IMPROVED; trend--) {
        for (guint i = 0; i < history->watched->len; i++) {
            const Watched *watched = &g_array_index(history->watched, Watched, i);
            if (watched->nights.trend != trend)
                continue;
            g_string_append_printf(out, "%s| %s ", header, trend_names[trend]);
            add_text(out, "| ", check_title(history, watched), " ");
            add_text(out, "| ", check_describe(watched), " ");
            add_text(out, "| ", check_describe_start(history, watched), " |\n");
            header = "";
        }
    }
}
