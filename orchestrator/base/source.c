#include "base/source.h"

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* Out of 100. ICU gives UTF-16 as much as 20 for one stray NUL. */
#define LEAST_CONFIDENCE 30

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UCharsetDetector, ucsdet_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UConverter, ucnv_close)

GBytes *source_read(const char *path, size_t limit_mib, GError **error)
{
    /* A pipe has no size to ask for, so the bytes are counted too. */
    struct stat status;
    bool is_too_large = stat(path, &status) == 0 && (size_t)status.st_size > limit_mib << 20;
    g_autoptr(FILE) file = fopen(path, "rbe");
    g_autoptr(GByteArray) content = g_byte_array_new();
    guint8 block[16384];
    while (file && !feof(file) && !ferror(file) && !is_too_large) {
        g_byte_array_append(content, block, fread(block, 1, sizeof(block), file));
        is_too_large = content->len > limit_mib << 20;
    }
    if (!file || ferror(file)) {
        fail_errno(error, "cannot read %s", path);
        fail_recode(error, ERROR_REFUSED);
        return NULL;
    }
    if (is_too_large)
        return null_after(refuse(error, "%s is larger than the limit of %zu MiB", path, limit_mib));
    return g_byte_array_free_to_bytes(g_steal_pointer(&content));
}

/*
 * ICU decides among the forms of Unicode. Its choice among code pages is not asked for: it goes by
 * language, and takes a table of numbers for Russian. Editors convert a file and leave its XML
 * declaration alone, so that counts only for bytes that are no Unicode.
 */
static char *find_encoding(const char *data, int size)
{
    UErrorCode status = U_ZERO_ERROR;
    g_autoptr(UCharsetDetector) detector = ucsdet_open(&status);
    ucsdet_setText(detector, data, size, &status);
    int count = 0;
    const UCharsetMatch **matches = ucsdet_detectAll(detector, &count, &status);
    for (int i = 0; i < count && ucsdet_getConfidence(matches[i], &status) >= LEAST_CONFIDENCE; i++)
        if (g_str_has_prefix(ucsdet_getName(matches[i], &status), "UTF-"))
            return g_strdup(ucsdet_getName(matches[i], &status));

    const char *end = NULL;
    g_utf8_validate_len(data, size, &end);
    g_autofree char *valid_start = g_strndup(data, end - data);
    char *declared = pattern_fetch(
        "^\\s*<\\?xml[^>]*encoding\\s*=\\s*[\"'](?!(?i)utf)([-\\w]{1,40})", valid_start, 1);
    if (declared)
        return declared;
    /* A file that began as UTF-8 is damaged, and would be garbled if it were read as Windows'. */
    return g_strdup(*end && g_str_is_ascii(valid_start) ? "WINDOWS-1252" : "UTF-8");
}

int source_line(const char *text, const char *at)
{
    int line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

bool source_refuse(const char *name, int line, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = g_strdelimit(text_printable(message, -1), "\n", ' ');
    return refuse(error, "%s:%d: %s", name, line, printable);
}

/* Files that were joined have a byte-order mark at the start of a later line too. */
static char *make_plain(char *text)
{
    if (!strchr(text, '\r') && !strstr(text, BYTE_ORDER_MARK))
        return text;
    char *to = text;
    for (const char *from = text; *from; from++) {
        if ((to == text || to[-1] == '\n') && strncmp(from, BYTE_ORDER_MARK, 3) == 0)
            from += 2;
        else if (from[0] != '\r')
            *to++ = *from;
        else if (from[1] != '\n')
            *to++ = '\n';
    }
    *to = '\0';
    return text;
}

char *source_decode(const char *name, GBytes *bytes, GError **error)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size == 0)
        return g_strdup("");
    if (g_utf8_validate_len(data, size, NULL))
        return make_plain(g_strndup(data, size));

    g_autofree char *encoding = find_encoding(data, (int)size);
    UErrorCode status = U_ZERO_ERROR;
    g_autoptr(UConverter) converter = ucnv_open(encoding, &status);
    ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &status);
    g_autofree UChar *wide = g_new0(UChar, size + 1);
    int length = ucnv_toUChars(converter, wide, (int)size, data, (int)size, &status);
    /* ICU stops at the first bad byte and GLib at the first NUL, so the text ends at the fault. */
    glong converted = 0;
    g_autofree char *text = g_utf16_to_utf8(wide, length, &converted, NULL, NULL);
    if (U_FAILURE(status) || converted < length)
        return null_after(refuse(error, "%s:%d: this is not %s text; save the file as UTF-8", name,
                                 text ? source_line(text, text + strlen(text)) : 1, encoding));
    return make_plain(g_steal_pointer(&text));
}

char *source_resolve(const char *beside, const char *path)
{
    if (g_path_is_absolute(path) || !strchr(beside, '/'))
        return g_strdup(path);
    g_autofree char *directory = g_path_get_dirname(beside);
    return g_build_filename(directory, path, NULL);
}
