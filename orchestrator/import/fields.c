/*
 * A field such as 1.234 or 02/03/2026 can be read in two ways. Nothing here guesses: a reader first
 * learns the file's Dialect from the fields that have only one reading, and refuses a field that is
 * still ambiguous after that.
 */
#include "import/fields.h"

#include "base/base.h"
#include "base/pattern.h"

#include <math.h>

#define MOST_CONFIGURATIONS 1000
#define MOST_CELLS 2000000
#define MOST_FIELDS 4096
#define LONGEST_FIELD_KIB 16

/* Between groups of digits: the other mark, a space, an apostrophe, or their typographic forms. */
#define GAP(other) "(?:" other "|[ ']|\\xc2\\xa0|\\xe2\\x80[\\x89\\xaf\\x99])"
/* India groups by two, but for the last three. */
#define GROUPED(other, mark)                                                                       \
    "^\\+?[1-9]\\d{0,2}(?:(?:" GAP(other) "\\d{3})*|(?:" GAP(other) "\\d\\d)+)" GAP(               \
        other) "\\d{3}(?:" mark "\\d*)?$"

/* Hour, minute, second, half of the day, offset. */
#define CLOCK                                                                                      \
    "(?i)(?:T|\\bat )?(\\d\\d?):(\\d\\d)(?::(\\d\\d)(?:[.,]\\d+)?)?(?:(?: |\\xe2\\x80\\xaf)?"      \
    "([ap])\\.?m\\.?)? ?(?:Z|UTC|GMT)? ?([-+]\\d\\d(?::?\\d\\d)?)?(?: UTC)?"
#define WEEKDAY "(?i)\\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\\d)(?:st|nd|rd|th)\\b"
#define PART "(\\d{1,4}|[A-Za-z]{3,9})"
#define THREE_PARTS "^[ ,.]*" PART "([-/., ]+)" PART "[-/., ]+" PART "[ ,.]*$"

/* A spreadsheet counts days from the end of 1899. */
#define DAYS_BEFORE_UNIX 25569

static bool check_length(size_t length, GError **error)
{
    return length <= (size_t)LONGEST_FIELD_KIB << 10 ||
           refuse(error, "a field is longer than the limit of %d KiB", LONGEST_FIELD_KIB);
}

static char *read_field(CsvReader *reader, GError **error)
{
    reader->next += strspn(reader->next, " ");
    if (*reader->next != '"') {
        const char ends[] = { reader->separator, '\n', '\0' };
        size_t length = strcspn(reader->next, ends);
        if (!check_length(length, error))
            return NULL;
        reader->next += length;
        return g_strstrip(g_strndup(reader->next - length, length));
    }

    g_autoptr(GString) field = g_string_new(NULL);
    for (reader->next++; *reader->next != '"' || reader->next[1] == '"'; reader->next++) {
        if (!*reader->next)
            return null_after(refuse(error, "a quote is never closed"));
        if (!check_length(field->len, error))
            return null_after(fail_prefix(error, "a quote may be left open"));
        reader->next += *reader->next == '"';
        reader->next_line += *reader->next == '\n';
        g_string_append_c(field, *reader->next);
    }
    reader->next += 1 + strspn(reader->next + 1, " ");
    if (*reader->next != reader->separator && !strchr("\n", *reader->next))
        return null_after(
            refuse(error, "text follows a closing quote; write \"\" for a quote inside quotes"));
    return g_string_free(g_steal_pointer(&field), false);
}

GStrv fields_read_row(CsvReader *reader, GError **error)
{
    while (*reader->next) {
        g_autoptr(GPtrArray) fields = texts_new();
        bool has_text = false;
        reader->line = reader->next_line++;
        for (bool more = true; more; reader->next += more) {
            if (fields->len == MOST_FIELDS)
                return null_after(
                    refuse(error, "the row has more than the limit of %d fields", MOST_FIELDS));
            char *field = read_field(reader, error);
            if (!field)
                return NULL;
            has_text |= *field != '\0';
            g_ptr_array_add(fields, field);
            more = *reader->next == reader->separator;
        }
        reader->next += *reader->next == '\n';
        if (has_text)
            return texts_end(g_steal_pointer(&fields));
    }
    return NULL;
}

guint fields_count_filled(GStrv fields)
{
    guint count = g_strv_length(fields);
    while (count > 0 && !*fields[count - 1])
        count--;
    return count;
}

bool field_parse_number(const char *text, double *number)
{
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    return end != text && !*end && !strpbrk(text, "xX") && (isnormal(*number) || *number == 0);
}

bool field_parse_local(const char *text, DecimalMark mark, double *number)
{
    if (mark != MARK_COMMA && field_parse_number(text, number))
        return true;
    bool has_comma = mark == MARK_COMMA;
    if (pattern_matches(has_comma ? GROUPED("\\.", ",") : GROUPED(",", "\\."), text)) {
        g_autofree char *plain = pattern_replace(has_comma ? "[^\\d,]" : "[^\\d.]", text, "");
        return field_parse_number(g_strdelimit(plain, ",", '.'), number);
    }
    g_autofree char *with_point = g_strdelimit(g_strdup(text), ",", '.');
    return has_comma && !strchr(text, '.') && field_parse_number(with_point, number);
}

DecimalMark field_decimal_mark(const char *text)
{
    double number = 0;
    if (!strpbrk(text, ".,"))
        return MARK_UNKNOWN;
    bool with_point = field_parse_local(text, MARK_POINT, &number);
    bool with_comma = field_parse_local(text, MARK_COMMA, &number);
    if (with_point == with_comma)
        return MARK_UNKNOWN;
    return with_point ? MARK_POINT : MARK_COMMA;
}

/* Semicolons are there to leave commas free. */
DecimalMark field_usual_mark(const Dialect *dialect)
{
    if (dialect->mark != MARK_UNKNOWN)
        return dialect->mark;
    return dialect->separator == ';' ? MARK_COMMA : MARK_POINT;
}

/* Tabs and bars are used with either mark, so they vouch for neither. */
bool field_is_ambiguous(const char *text, const Dialect *dialect)
{
    const char *doubtful = ".,";
    if (dialect->separator == ',')
        doubtful = ",";
    else if (dialect->separator == ';')
        doubtful = ".";
    double number = 0;
    return text && dialect->mark == MARK_UNKNOWN && strpbrk(text, doubtful) &&
           field_parse_local(text, MARK_POINT, &number) &&
           field_parse_local(text, MARK_COMMA, &number);
}

static int group_number(const GMatchInfo *match, int group)
{
    g_autofree char *text = match ? g_match_info_fetch(match, group) : NULL;
    return text ? (int)g_ascii_strtoll(text, NULL, 10) : 0;
}

/* 0 if it is no month's name. */
static int month_named(const char *word)
{
    static const char *const names[] = { "january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (strlen(word) >= 3 && g_ascii_strncasecmp(word, names[i], strlen(word)) == 0)
            return (int)i + 1;
    return 0;
}

/* Gives YYYY-MM-DD, which may be no day of the calendar. NULL if the text has no date's shape. */
static char *read_day(const char *text, DateOrder order)
{
    g_autofree char *bare = pattern_replace(WEEKDAY, text, "");
    g_autoptr(GMatchInfo) match = pattern_find(THREE_PARTS, bare);
    if (!match)
        return NULL;
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    bool is_year_first = g_ascii_isdigit(*parts[1]) && strlen(parts[1]) == 4;
    /* Nobody puts the month first between points. */
    bool is_month_first = month_named(parts[1]) || (order == ORDER_MONTH_FIRST &&
                                                    !month_named(parts[3]) && *parts[2] != '.');
    /* The parts are groups 1, 3 and 4. Before a year, the day has the one that the month leaves. */
    int month_part = !is_year_first && is_month_first ? 1 : 3;
    int month = month_named(parts[month_part]) + group_number(match, month_part);
    int day = group_number(match, is_year_first ? 4 : 4 - month_part);
    int year = group_number(match, is_year_first ? 1 : 4);
    /* 26-01-15 may have its year at either end. */
    if (!is_year_first && !pattern_matches("^\\d\\d(\\d\\d)?$", parts[4]))
        return NULL;
    if (year < 100 && *parts[2] == '-' && !month_named(parts[month_part]))
        return NULL;
    return g_strdup_printf("%04d-%02d-%02d", year < 100 ? 2000 + year : year, month, day);
}

static GDateTime *read_time(const char *text, DateOrder order)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    GDateTime *time = g_date_time_new_from_iso8601(text, utc);
    if (time)
        return time;

    /* Seconds or milliseconds since 1970, or a spreadsheet's days. For recent times they differ. */
    g_autofree char *plain = g_strdelimit(g_strdup(text), ",", '.');
    double count = g_ascii_strtod(plain, NULL);
    if (pattern_matches("^[12]\\d{9}(\\.\\d+)?$", plain))
        return g_date_time_new_from_unix_utc((gint64)count);
    if (pattern_matches("^[12]\\d{12}$", plain))
        return g_date_time_new_from_unix_utc((gint64)(count / 1000));
    if (pattern_matches("^[3-6]\\d{4}(\\.\\d+)?$", plain))
        return g_date_time_new_from_unix_utc(llround((count - DAYS_BEFORE_UNIX) * 86400));

    g_autofree char *rest = pattern_replace(CLOCK, text, " ");
    g_autofree char *day =
        pattern_matches("^\\d{8}$", text) ? g_strdup(text) : read_day(rest, order);
    if (!day)
        return NULL;
    g_autoptr(GMatchInfo) clock = pattern_find(CLOCK, text);
    g_autofree char *half = clock ? g_match_info_fetch(clock, 4) : NULL;
    g_autofree char *offset = clock ? g_match_info_fetch(clock, 5) : NULL;
    int hour = group_number(clock, 1);
    if (half && *half && hour <= 12)
        hour = hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);
    g_autofree char *whole =
        g_strdup_printf("%sT%02d:%02d:%02d%s", day, hour, group_number(clock, 2),
                        group_number(clock, 3), text_or(offset, ""));
    return g_date_time_new_from_iso8601(whole, utc);
}

static char *format_time(const char *text, DateOrder order)
{
    g_autoptr(GDateTime) time = read_time(text, order);
    g_autoptr(GDateTime) universal = time ? g_date_time_to_utc(time) : NULL;
    /* Times are sorted as text, and GLib does not pad a year. */
    bool is_usable = universal && g_date_time_get_year(universal) >= 1000;
    return is_usable ? g_date_time_format(universal, "%FT%TZ") : NULL;
}

DateOrder field_date_order(const char *text)
{
    g_autofree char *day_first = format_time(text, ORDER_DAY_FIRST);
    g_autofree char *month_first = format_time(text, ORDER_MONTH_FIRST);
    if (!day_first == !month_first)
        return ORDER_UNKNOWN;
    return day_first ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
}

char *field_parse_date(const char *text, DateOrder order, GError **error)
{
    g_autofree char *time = format_time(text, order);
    g_autofree char *other =
        format_time(text, order == ORDER_MONTH_FIRST ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST);
    if (order == ORDER_UNKNOWN && time && other && !g_str_equal(time, other))
        refuse(error, "it may be %.10s or %.10s, so write it as one of these", time, other);
    else if (time || (order == ORDER_UNKNOWN && other))
        return time ? g_steal_pointer(&time) : g_steal_pointer(&other);
    else if (other)
        refuse(error, "an earlier row has day and month the other way round, so write %.10s",
               other);
    else
        refuse(error, "expected a time such as 2026-01-15T02:00:00Z");
    return NULL;
}

bool fields_check_width(const char *name, const RunData *run, GError **error)
{
    return run->configurations->len <= MOST_CONFIGURATIONS ||
           refuse(error, "%s has more than the limit of %d configurations in one run; split it",
                  name, MOST_CONFIGURATIONS);
}

bool fields_check_cells(const char *name, size_t results, size_t configurations, GError **error)
{
    return results * configurations <= MOST_CELLS ||
           refuse(error, "%s has more than the limit of %d results times configurations; split it",
                  name, MOST_CELLS);
}
