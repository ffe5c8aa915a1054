#include "import/import.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

bool import_is_store(const char *path)
{
    static const char magic[] = "SQLite format 3";
    char start[sizeof magic] = "";
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    bool matches =
        file && fread(start, sizeof start, 1, file) == 1 && memcmp(start, magic, sizeof magic) == 0;
    if (file)
        fclose(file);
    return matches;
}

/* Spreadsheets write UTF-8 with or without a mark, UTF-16 with one, or Windows's own. */
static char *decode(const char *bytes, gsize size)
{
    gsize length = size;
    g_autofree char *text = NULL;
    if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
        text = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &length, NULL);
    else if (g_utf8_validate_len(bytes, size, NULL))
        text = g_strdup(bytes);
    else
        text = g_convert(bytes, (gssize)size, "UTF-8", "WINDOWS-1252", NULL, &length, NULL);
    if (!text || strlen(text) != length)
        return NULL;
    return g_strdup(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0));
}

GPtrArray *import_file(const char *path, GError **error)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) problem = NULL;
    if (import_is_store(path)) {
        refuse(error, "%s is a store; export its run with 'vmtax report --format csv'", path);
        return NULL;
    }
    if (!g_file_get_contents(path, &bytes, &size, &problem)) {
        refuse(error, "%s", problem->message);
        return NULL;
    }
    g_autofree char *text = decode(bytes, size);
    if (!text) {
        refuse(error, "%s is neither a vmtax store nor text; expected samples as CSV", path);
        return NULL;
    }
    return import_samples_csv(path, text, error);
}
