/* The one place where a run's text enters a page, so the one place that escapes it. */
#include "report/html/sections.h"

#include <math.h>

void html_bytes(GString *out, const char *text, gsize length)
{
    static const char *const entities[256] = {
        ['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['"'] = "&quot;", ['\''] = "&#39;",
    };
    g_autofree char *printable = text_printable(text, (gssize)length);
    for (const char *at = printable; *at; at++) {
        if (entities[(guchar)*at])
            g_string_append(out, entities[(guchar)*at]);
        else
            g_string_append_c(out, *at);
    }
}

static void append_whole(GString *out, guint number)
{
    char digits[16];
    g_string_append_len(out, digits, g_snprintf(digits, sizeof(digits), "%u", number));
}

static void append_coordinate(GString *out, double value)
{
    guint tenths = value > 0 ? (guint)lround(10 * fmin(value, 1e6)) : 0;
    append_whole(out, tenths / 10);
    if (tenths % 10)
        append_whole(g_string_append_c(out, '.'), tenths % 10);
}

void html(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
        g_string_append_len(out, format, mark - format);
        if (mark[1] == 's') {
            const char *text = va_arg(arguments, const char *);
            html_bytes(out, text, text ? strlen(text) : 0);
        } else if (mark[1] == 'u') {
            append_whole(out, va_arg(arguments, guint));
        } else if (mark[1] == 'f') {
            append_coordinate(out, va_arg(arguments, double));
        } else {
            g_assert(mark[1] == '%');
            g_string_append_c(out, '%');
        }
    }
    g_string_append(out, format);
    va_end(arguments);
}

void html_count(GString *out, guint count, const char *noun)
{
    html(out, "%u %s%s", count, noun, text_plural(count));
}

void html_fact(const char *name, const char *value, GString *out)
{
    if (value && *value)
        html(out, "<dt>%s</dt><dd><samp>%s</samp></dd>\n", name, value);
}
