/*
 * Suggestions for misspelt names, text from guests and files made safe to print, durations and
 * sizes, and lists of texts. Nothing here depends on the locale.
 */
#include "base/text.h"

#include "base/error.h"

#include <string.h>

#define LONGEST_NAME 80
#define LONGEST_LIST 500 /* more than any list of our own; an imported file may have any number */
#define LONGEST_TAIL_LINE 300
#define ZERO_WIDTH_NON_JOINER 0x200c
#define ZERO_WIDTH_JOINER 0x200d

int text_edit_distance(const char *from, const char *to)
{
    int rows = (int)strnlen(from, LONGEST_NAME);
    int columns = (int)strnlen(to, LONGEST_NAME);
    int cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = { { 0 } };
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int differs = g_ascii_tolower(from[i - 1]) != g_ascii_tolower(to[j - 1]);
            cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *name, const char *const *candidates)
{
    const char *nearest = NULL;
    int limit = MAX(1, ((int)strnlen(name, LONGEST_NAME) + 1) / 3);
    for (const char *const *candidate = candidates; *candidate; candidate++) {
        int distance = text_edit_distance(name, *candidate);
        if (distance <= limit) {
            nearest = *candidate;
            limit = distance - 1;
        }
    }
    return nearest;
}

char *text_suggest(const char *name, const char *const *candidates)
{
    const char *nearest = text_nearest(name, candidates);
    if (nearest)
        return g_strdup_printf("did you mean '%s'?", nearest);

    GString *text = g_string_new("expected one of: ");
    for (int i = 0; candidates[i]; i++) {
        if (i == LONGEST_LIST) {
            g_string_append_printf(text, ", and %u more", g_strv_length((char **)candidates) - i);
            break;
        }
        g_string_append_printf(text, "%s%s", i ? ", " : "", candidates[i]);
    }
    return g_string_free(text, false);
}

/* Most texts are printable ASCII, and need not be taken apart into characters. */
static bool is_plain(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ' || text[i] > '~')
            return false;
    return true;
}

/* Joiners are invisible too, but emoji and scripts such as Persian are spelled with them. */
static bool is_shown(gunichar character)
{
    if (character == '\n' || character == '\t' || character == ZERO_WIDTH_JOINER ||
        character == ZERO_WIDTH_NON_JOINER)
        return true;
    GUnicodeType type = g_unichar_type(character);
    bool is_noncharacter =
        (character & 0xfffe) == 0xfffe || (character >= 0xfdd0 && character <= 0xfdef);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR &&
           !is_noncharacter;
}

char *text_printable(const char *text, gssize length)
{
    if (!text)
        return g_strdup("");
    size_t size = length < 0 ? strlen(text) : (size_t)length;
    if (is_plain(text, size))
        return g_strndup(text, size);
    g_autofree char *valid = g_utf8_make_valid(text, length);
    GString *printable = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '\r' && at[1] == '\n')
            continue;
        g_string_append_unichar(printable, is_shown(character) ? character : '?');
    }
    return g_string_free(printable, false);
}

char *text_one_line(const char *text)
{
    return g_strdelimit(text_printable(text, -1), "\n\t", ' ');
}

void text_disarm_commands(char *text)
{
    for (char *line = text; *line; line += strcspn(line, "\n")) {
        while (g_unichar_isspace(g_utf8_get_char(line)))
            line = g_utf8_next_char(line);
        if (line[0] == ':' && line[1] == ':' && memmem(line + 2, strcspn(line + 2, "\n"), "::", 2))
            *line = '?';
    }
    for (char *at = text; (at = strstr(at, "##")); at++)
        if (at[2 + strspn(at + 2, G_CSET_a_2_z G_CSET_A_2_Z)] == '[')
            at[1] = '?';
}

char *text_tail(const char *text, gssize length, int lines)
{
    g_autofree char *printable = g_strchomp(text_printable(text, length));
    g_auto(GStrv) all = g_strsplit(printable, "\n", -1);
    int count = (int)g_strv_length(all);
    GString *tail = g_string_new(NULL);
    for (int i = MAX(0, count - lines); i < count; i++) {
        glong shown = MIN(g_utf8_strlen(all[i], -1), LONGEST_TAIL_LINE);
        g_autofree char *line = g_utf8_substring(all[i], 0, shown);
        g_string_append_printf(tail, "%s    %s", tail->len ? "\n" : "", line);
    }
    return g_string_free(tail, false);
}

char *text_uuid_from_hash(const char *hex)
{
    return g_strdup_printf("%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8, hex + 13, hex + 17,
                           hex + 20);
}

typedef struct {
    const char *name;
    int64_t factor;
} Unit;

/* Reads one number and its unit, and moves `text` past them. Longer names must come first. */
static bool read_quantity(const char **text, const Unit *units, double *value)
{
    size_t digits = strspn(*text, "0123456789.");
    g_autofree char *number = g_strndup(*text, digits);
    char *end = NULL;
    double amount = g_ascii_strtod(number, &end);
    if (digits == 0 || digits > 12 || *end)
        return false;

    const char *rest = *text + digits + strspn(*text + digits, " ");
    for (const Unit *unit = units; unit->name; unit++) {
        size_t length = strlen(unit->name);
        if (length ? g_ascii_strncasecmp(rest, unit->name, length) == 0 : !*rest) {
            *value = amount * (double)unit->factor;
            *text = rest + length + strspn(rest + length, " ");
            return true;
        }
    }
    return false;
}

bool text_parse_duration(const char *text, int64_t *seconds, GError **error)
{
    static const Unit units[] = {
        { "d", 86400 }, { "h", 3600 }, { "min", 60 }, { "m", 60 }, { "s", 1 }, { "", 1 }, { 0 },
    };
    double total = 0;
    double part = 0;
    const char *rest = text;
    /* A bare number after a unit, as in "1h30", would be a guess. */
    while (*rest && (rest == text || rest[strspn(rest, "0123456789. ")]) &&
           read_quantity(&rest, units, &part))
        total += part;
    if (*rest || total < 1 || total > 366 * 86400.0)
        return refuse(error, "'%.40s' is not a duration such as 90s, 15m or 1h30m", text);
    *seconds = (int64_t)total;
    return true;
}

char *text_format_duration(int64_t seconds)
{
    if (seconds < 100)
        return g_strdup_printf("%d s", (int)seconds);
    int minutes = (int)((seconds + 30) / 60);
    if (minutes < 60)
        return g_strdup_printf("%d min", minutes);
    if (minutes % 60 == 0)
        return g_strdup_printf("%d h", minutes / 60);
    return g_strdup_printf("%d h %d min", minutes / 60, minutes % 60);
}

bool text_parse_mib(const char *text, uint64_t *mib, GError **error)
{
    static const Unit units[] = {
        { "MiB", 1 },  { "MB", 1 },        { "M", 1 },        { "GiB", 1024 },  { "GB", 1024 },
        { "G", 1024 }, { "TiB", 1 << 20 }, { "TB", 1 << 20 }, { "T", 1 << 20 }, { 0 },
    };
    double value = 0;
    const char *rest = text;
    if (!read_quantity(&rest, units, &value) || *rest || value < 1 || value > 1 << 30)
        return refuse(error, "'%.40s' is not a size such as 512M or 4G", text);
    *mib = (uint64_t)value;
    return true;
}

int text_find_name(const char *const *names, const char *text)
{
    for (int i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(names[i], text) == 0)
            return i;
    return -1;
}

const char *text_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

void text_append_item(GString *list, const char *separator, const char *format, ...)
{
    if (list->len > 0)
        g_string_append(list, separator);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

GPtrArray *texts_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void texts_add(GPtrArray *texts, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(texts, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

void texts_add_once(GPtrArray *texts, const char *text)
{
    if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL))
        g_ptr_array_add(texts, g_strdup(text));
}

GStrv texts_end(GPtrArray *texts)
{
    g_ptr_array_add(texts, NULL);
    return (GStrv)g_ptr_array_free(texts, false);
}

char *texts_join(GPtrArray *texts, const char *separator)
{
    g_auto(GStrv) list = texts_end(texts);
    return g_strjoinv(separator, list);
}

static int compare_texts(gconstpointer first, gconstpointer second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

GStrv texts_end_sorted(GPtrArray *texts)
{
    g_ptr_array_sort(texts, compare_texts);
    return texts_end(texts);
}
