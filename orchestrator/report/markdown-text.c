/* The one place where a run's text enters Markdown. No markup, link or mention comes of it. */
#include "report/markdown-text.h"

#include "base/base.h"

static bool starts_link(const char *line, const char *at)
{
    return g_str_has_prefix(at, "://") ||
           (*at == '.' && at - line >= 3 && g_ascii_strncasecmp(at - 3, "www", 3) == 0);
}

/* As in "- a", "+ a", "1. a" and "1) a". */
static bool starts_list(const char *line, const char *at)
{
    if (at == line)
        return *at == '-' || *at == '+';
    return (*at == '.' || *at == ')') && (at[1] == ' ' || !at[1]) &&
           at == line + strspn(line, "0123456789");
}

/* As in "GH-1". */
static bool joins_reference(const char *line, const char *at)
{
    return *at == '-' && g_ascii_isdigit(at[1]) && at - line >= 2 &&
           g_ascii_strncasecmp(at - 2, "GH", 2) == 0;
}

/*
 * The last colon of the emoji's name or the CI runner's command that starts here, as in ":smile:"
 * and "::error::", or NULL. A time of day has none.
 */
static const char *end_of_code(const char *line, const char *at)
{
    if (*at != ':' || (at > line && g_ascii_isdigit(at[-1])))
        return NULL;
    const char *end = at + 1 + strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_+-");
    return *end == ':' ? end : NULL;
}

void markdown_add(GString *out, const char *before, const char *text, const char *after)
{
    g_autofree char *line = g_strstrip(text_one_line(text_or(text, "")));
    g_string_append(out, before);
    const char *last_colon = NULL;
    for (const char *at = line; *at; at++) {
        const char *code_end = end_of_code(line, at);
        bool is_code = code_end || at == last_colon;
        if (code_end)
            last_colon = code_end;
        if (is_code || joins_reference(line, at) || starts_link(line, at) ||
            starts_list(line, at) || strchr("\\`*_[]<>|&~#!@$", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    g_string_append(out, after);
}
