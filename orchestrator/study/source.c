#include "study/source.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

GBytes *source_read(const char *path, size_t limit_mib, GError **error)
{
    /* The size is not asked beforehand, so that a pipe will do. */
    g_autoptr(FILE) file = fopen(path, "rbe");
    g_autoptr(GByteArray) content = g_byte_array_new();
    guint8 block[16384];
    while (file && !feof(file) && !ferror(file) && content->len <= limit_mib << 20)
        g_byte_array_append(content, block, fread(block, 1, sizeof(block), file));
    if (!file || ferror(file)) {
        fail_errno(error, "cannot read %s", path);
        fail_recode(error, ERROR_REFUSED);
        return NULL;
    }
    if (content->len > limit_mib << 20) {
        refuse(error, "%s is larger than the limit of %zu MiB", path, limit_mib);
        return NULL;
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&content));
}

/* Editors convert a file and leave its declaration alone, so the bytes are believed first. */
static char *find_encoding(const char *data, size_t size)
{
    if (size >= 2 && (memcmp(data, "\xff\xfe", 2) == 0 || (data[0] && !data[1])))
        return g_strdup("UTF-16LE");
    if (size >= 2 && (memcmp(data, "\xfe\xff", 2) == 0 || (!data[0] && data[1])))
        return g_strdup("UTF-16BE");
    if (g_utf8_validate_len(data, size, NULL))
        return g_strdup("UTF-8");

    g_autoptr(GRegex) declaration =
        g_regex_new("^\\s*<\\?xml[^>]*encoding\\s*=\\s*[\"']([-\\w]{1,40})", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match_full(declaration, data, (gssize)size, 0, 0, &match, NULL))
        return g_match_info_fetch(match, 1);
    return g_strdup("UTF-8");
}

static int count_lines(const char *data, size_t size)
{
    int lines = 1;
    for (size_t i = 0; i < size; i++)
        lines += data[i] == '\n';
    return lines;
}

char *source_decode(const char *name, GBytes *bytes, GError **error)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size == 0)
        return g_strdup("");

    g_autofree char *encoding = find_encoding(data, size);
    size_t good = 0;
    size_t length = 0;
    g_autofree char *text = g_convert(data, (gssize)size, "UTF-8", encoding, &good, &length, NULL);
    const char *end = NULL;
    if (!text || good < size || !g_utf8_validate_len(text, length, &end)) {
        refuse(error, "%s:%d: this is not %s text; save the file as UTF-8", name,
               end ? count_lines(text, end - text) : count_lines(data, good), encoding);
        return NULL;
    }

    GString *plain = g_string_sized_new(length);
    for (const char *at = text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0); *at; at++) {
        if (at[0] != '\r' || at[1] != '\n')
            g_string_append_c(plain, *at == '\r' ? '\n' : *at);
    }
    return g_string_free(plain, false);
}

char *source_resolve(const char *beside, const char *path)
{
    if (g_path_is_absolute(path) || !strchr(beside, '/'))
        return g_strdup(path);
    g_autofree char *directory = g_path_get_dirname(beside);
    return g_build_filename(directory, path, NULL);
}
