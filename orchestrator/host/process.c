#include "host/process.h"

#include "base/error.h"

char *process_read_field(Link *host, const char *process, const char *file, const char *pattern,
                         GError **error)
{
    g_autofree char *path = g_build_filename("/proc", process, file, NULL);
    g_autofree char *content = link_read_file(host, path, error);
    if (!content)
        return NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, content, 0, &match))
        return g_match_info_fetch(match, 1);
    fail(error, "cannot make sense of %s", path);
    return NULL;
}
