#include "import/samples-row.h"

#include "base/error.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

#define MOST_ROUNDS 1000000
#define LONGEST_SAMPLE_S 1e9

const char *const column_names[] = {
    "configuration", "workload", "value",     "host",    "study",   "run",        "time",
    "baseline",      "place",    "round",     "version", "metric",  "unit",       "better",
    "status",        "emulated", "origin",    "exits",   "flushes", "run_status", "seconds",
    "image",         "kernel",   "microcode", "qemu",    "libvirt", NULL,
};
G_STATIC_ASSERT(G_N_ELEMENTS(column_names) == COLUMNS + 1);

static int find_name(const char *const *names, const char *text)
{
    for (int i = 0; names[i]; i++)
        if (g_ascii_strcasecmp(names[i], text) == 0)
            return i;
    return -1;
}

bool header_read(GStrv fields, Header *header, GError **error)
{
    memset(header->index, -1, sizeof header->index);
    header->field_count = g_strv_length(fields);
    for (int i = 0; fields[i]; i++) {
        int column = find_name(column_names, fields[i]);
        if (column >= 0 && header->index[column] >= 0)
            return refuse(error, "the header has the column '%s' twice", column_names[column]);
        if (column >= 0)
            header->index[column] = i;
    }
    for (Column column = 0; column <= COLUMN_VALUE; column++)
        if (header->index[column] < 0)
            return refuse(error,
                          "the header lacks the column '%s'; expected a vmtax store, or samples as "
                          "CSV with at least configuration, workload and value",
                          column_names[column]);
    return true;
}

/* No escape is shorter than what it stands for. */
static void unguard(char *field)
{
    char *to = field;
    for (const char *from = field + 1; *from;) {
        char *end = NULL;
        guint64 code = g_str_has_prefix(from, "\\u{") ? g_ascii_strtoull(from + 3, &end, 16) : 0;
        if (code > 0 && code <= 0x10ffff && *end == '}' && g_unichar_validate((gunichar)code)) {
            to += g_unichar_to_utf8((gunichar)code, to);
            from = end + 1;
        } else {
            from += g_str_has_prefix(from, "\\\\");
            *to++ = *from++;
        }
    }
    *to = '\0';
}

static bool refuse_field(const SampleRow *row, Column column, const char *expected, GError **error)
{
    g_autofree char *shown = text_printable(row->text[column] ? row->text[column] : "", -1);
    return refuse(error, "%s cannot be '%.40s'; %s", column_names[column],
                  g_strdelimit(shown, "\n", ' '), expected);
}

/* Leaves `choice` alone for an empty field. */
static bool read_choice(const SampleRow *row, Column column, const char *const *names, int *choice,
                        GError **error)
{
    if (!row->text[column] || (*choice = find_name(names, row->text[column])) >= 0)
        return true;
    g_autofree char *hint = text_suggest(row->text[column], names);
    return refuse_field(row, column, hint, error);
}

static bool read_choices(SampleRow *row, GError **error)
{
    static const char *const truths[] = { "false", "true", "0", "1", "no", "yes", NULL };
    int place = PLACE_GUEST, better = BETTER_HIGHER, origin = ORIGIN_PROGRAM, emulated = 0;
    if (!read_choice(row, COLUMN_PLACE, place_names, &place, error) ||
        !read_choice(row, COLUMN_BETTER, better_names, &better, error) ||
        !read_choice(row, COLUMN_ORIGIN, workload_origin_names, &origin, error) ||
        !read_choice(row, COLUMN_EMULATED, truths, &emulated, error) ||
        !read_choice(row, COLUMN_RUN_STATUS, run_status_names, &row->run_status, error))
        return false;
    row->place = place;
    row->better = better;
    row->origin = origin;
    row->emulated = emulated % 2;
    const char *status = row->text[COLUMN_STATUS];
    int known = status ? find_name(sample_status_names, status) : SAMPLE_OK;
    row->status = known == SAMPLE_OK || known == SAMPLE_FAILED ? known : SAMPLE_VOID;
    return true;
}

static bool read_whole(const SampleRow *row, Column column, int64_t most, int64_t *number,
                       GError **error)
{
    const char *text = row->text[column];
    if (!text)
        return true;
    /* pandas writes a column with gaps so. */
    g_autofree char *digits =
        g_strndup(text, strlen(text) - (g_str_has_suffix(text, ".0") ? 2 : 0));
    return g_ascii_string_to_signed(digits, 10, 0, most, number, NULL) ||
           refuse_field(row, column, "expected a whole number", error);
}

static bool parse_positive(const char *text, double *number)
{
    char *end = NULL;
    *number = text ? g_ascii_strtod(text, &end) : 0;
    return text && !*end && !strpbrk(text, "xX") && isnormal(*number) && *number > 0;
}

static bool read_numbers(SampleRow *row, GError **error)
{
    int64_t round = 0;
    double seconds = 0;
    if (!read_whole(row, COLUMN_ROUND, MOST_ROUNDS, &round, error) ||
        !read_whole(row, COLUMN_EXITS, INT64_MAX, &row->exits, error) ||
        !read_whole(row, COLUMN_FLUSHES, INT64_MAX, &row->flushes, error))
        return false;
    row->round = (int)round;
    if (parse_positive(row->text[COLUMN_SECONDS], &seconds) && seconds < LONGEST_SAMPLE_S)
        row->duration_ns = llround(seconds * 1e9);
    row->has_value = parse_positive(row->text[COLUMN_VALUE], &row->value);
    return row->has_value || row->status != SAMPLE_OK ||
           refuse_field(row, COLUMN_VALUE,
                        "expected a number above 0 with a point for decimals, or a status other "
                        "than ok",
                        error);
}

static bool read_time(SampleRow *row, GError **error)
{
    const char *text = row->text[COLUMN_TIME];
    if (!text)
        return true;
    /* GLib insists on a time of day, and on its seconds. */
    g_autoptr(GString) whole = g_string_new(text);
    if (whole->len == strlen("2026-01-15"))
        g_string_append(whole, "T00:00:00");
    else if (g_regex_match_simple("^.{11}\\d\\d:\\d\\d(?!:)", text, G_REGEX_RAW, 0))
        g_string_insert(whole, strlen("2026-01-15T02:00"), ":00");
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole->str, utc);
    g_autoptr(GDateTime) universal = time ? g_date_time_to_utc(time) : NULL;
    g_autofree char *formatted = universal ? g_date_time_format(universal, "%FT%TZ") : NULL;
    if (!formatted)
        return refuse_field(row, COLUMN_TIME, "expected ISO 8601, as in 2026-01-15T02:00:00Z",
                            error);
    g_strlcpy(row->time, formatted, sizeof row->time);
    return true;
}

bool sample_row_read(const Header *header, GStrv fields, SampleRow *row, GError **error)
{
    guint count = g_strv_length(fields);
    if (count != header->field_count)
        return refuse(error, "the row has %u fields and the header %u; quote text with a separator",
                      count, header->field_count);
    *row = (SampleRow){ .run_status = -1,
                        .exits = COUNTER_UNAVAILABLE,
                        .flushes = COUNTER_UNAVAILABLE };
    for (Column column = 0; column < COLUMNS; column++) {
        char *field = header->index[column] >= 0 ? fields[header->index[column]] : NULL;
        if (field && *field == '\'')
            unguard(field);
        row->text[column] = field && *field ? field : NULL;
        if (column < COLUMN_VALUE && !row->text[column])
            return refuse(error, "%s is empty; every row needs one", column_names[column]);
    }
    return read_choices(row, error) && read_numbers(row, error) && read_time(row, error);
}
