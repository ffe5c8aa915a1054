/* The header and the rows of the samples' CSV. An error names the column, but not the line. */
#include "import/samples.h"

#include "base/base.h"
#include "base/pattern.h"

#include <math.h>

#define MOST_ROUNDS 1000000
#define LONGEST_SAMPLE_S 1e9

const char *const column_names[] = {
    "configuration", "workload",   "value",   "host",       "study",       "run",
    "time",          "baseline",   "place",   "round",      "version",     "metric",
    "unit",          "better",     "status",  "emulated",   "origin",      "exits",
    "flushes",       "run_status", "seconds", "image",      "kernel",      "microcode",
    "qemu",          "libvirt",    "class",   "in_summary", "may_be_zero", NULL,
};
G_STATIC_ASSERT(G_N_ELEMENTS(column_names) == COLUMNS + 1);

/* Text that was pasted from a page has no-break spaces in it. */
static char *plain_spaces(char *field)
{
    for (char *at = field; (at = strstr(at, "\xc2\xa0"));) {
        *at = ' ';
        memmove(at + 1, at + 2, strlen(at + 1));
    }
    return g_strstrip(field);
}

static char *name_column(const char *field)
{
    return g_strdelimit(plain_spaces(g_ascii_strdown(field + (*field == '#'), -1)), " -", '_');
}

static int find_column(const char *field)
{
    g_autofree char *name = name_column(field);
    return text_find_name(column_names, name);
}

int sample_header_score(GStrv fields)
{
    bool is_named[COLUMNS] = { false };
    for (; *fields; fields++) {
        int column = find_column(*fields);
        if (column >= 0)
            is_named[column] = true;
    }
    return is_named[COLUMN_CONFIGURATION] + is_named[COLUMN_WORKLOAD] + is_named[COLUMN_VALUE];
}

/* Any counter's name is taken, so that a file from a newer vmtax loses nothing. */
static bool note_counter_column(Header *header, const char *field, int index, GError **error)
{
    g_autofree char *name = name_column(field);
    if (!g_str_has_prefix(name, COUNTER_COLUMN_PREFIX))
        return true;
    if (!pattern_matches("^[a-z0-9_]{1,63}\\z", name + strlen(COUNTER_COLUMN_PREFIX)) ||
        counter_is_witness(name + strlen(COUNTER_COLUMN_PREFIX)))
        return refuse(
            error,
            "the column '%.80s' names no counter; after '" COUNTER_COLUMN_PREFIX
            "' come up to 63 letters, digits and underscores, other than exits and flushes",
            field);
    if (header->counter_count == G_N_ELEMENTS(header->counters))
        return refuse(error, "the header has more than the limit of %d counters", MOST_COUNTERS);
    for (size_t i = 0; i < header->counter_count; i++)
        if (g_str_equal(header->counters[i].name, name))
            return refuse(error, "the header has the column '%s' twice", name);
    CounterColumn *column = &header->counters[header->counter_count++];
    g_strlcpy(column->name, name, sizeof column->name);
    column->index = index;
    return true;
}

static int compare_counter_columns(const void *one, const void *other)
{
    return strcmp(((const CounterColumn *)one)->name, ((const CounterColumn *)other)->name);
}

bool sample_header_read(GStrv fields, Header *header, GError **error)
{
    memset(header->index, -1, sizeof header->index);
    header->field_count = fields_count_filled(fields);
    header->counter_count = 0;
    for (int i = 0; fields[i]; i++) {
        int column = find_column(fields[i]);
        if (column >= 0 && header->index[column] >= 0)
            return refuse(error, "the header has the column '%s' twice", column_names[column]);
        if (column >= 0)
            header->index[column] = i;
        else if (!note_counter_column(header, fields[i], i, error))
            return false;
    }
    /* The hash of a file's content must not depend on the order of its columns. */
    qsort(header->counters, header->counter_count, sizeof(CounterColumn), compare_counter_columns);
    for (Column column = 0; column <= COLUMN_VALUE; column++)
        if (header->index[column] < 0)
            return refuse(error,
                          "the header lacks the column '%s'; expected samples as CSV with at least "
                          "configuration, workload and value",
                          column_names[column]);
    return true;
}

/*
 * The export puts a ' before text that a spreadsheet would take for a formula, and escapes what is
 * not printable. This undoes both in place, since no escape is shorter than what it stands for.
 */
static void unescape(char *field)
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
    return refuse(error, "%s cannot be '%.40s'; %s", column_names[column],
                  text_or(row->text[column], ""), expected);
}

/* Leaves `choice` alone for an empty field. */
static bool read_choice(const SampleRow *row, Column column, const char *const *names, int *choice,
                        GError **error)
{
    if (!row->text[column] || (*choice = text_find_name(names, row->text[column])) >= 0)
        return true;
    g_autofree char *hint = text_suggest(row->text[column], names);
    return refuse_field(row, column, hint, error);
}

/* An odd index is true. */
static const char *const truths[] = { "false", "true", "0", "1", "no", "yes", NULL };

/* Reads what the row says of its part in the summaries. */
static bool read_role(SampleRow *row, GError **error)
{
    int may_be_zero = 0;
    if (!read_choice(row, COLUMN_MAY_BE_ZERO, truths, &may_be_zero, error))
        return false;
    row->may_be_zero = may_be_zero % 2;
    int in_summary = !row->may_be_zero;
    if (!read_choice(row, COLUMN_IN_SUMMARY, truths, &in_summary, error))
        return false;
    row->is_aside = in_summary % 2 == 0;
    if (row->may_be_zero && !row->is_aside)
        return refuse_field(row, COLUMN_IN_SUMMARY,
                            "a value that may be zero is in no summary, so write false", error);
    int named = text_find_name(work_class_names, text_or(row->text[COLUMN_CLASS], ""));
    row->work_class = named < 0 ? CLASS_NONE : named;
    return true;
}

static bool read_choices(SampleRow *row, GError **error)
{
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
    int known = status ? text_find_name(sample_status_names, status) : SAMPLE_OK;
    row->status = known == SAMPLE_OK || known == SAMPLE_FAILED ? known : SAMPLE_VOID;
    return true;
}

/* Leaves `number` alone for an empty field. */
static bool read_whole(const char *column, const char *text, const Dialect *dialect, int64_t most,
                       int64_t *number, GError **error)
{
    if (!text || !*text || g_ascii_string_to_signed(text, 10, 0, most, number, NULL))
        return true;
    /* A count of 2.000 is two thousand, since nothing writes a count with three decimals. */
    DecimalMark mark = field_usual_mark(dialect);
    if (field_is_ambiguous(text, dialect))
        mark = strchr(text, '.') ? MARK_COMMA : MARK_POINT;
    /* pandas writes 3.0 in a column with gaps, and a spreadsheet 1.2E+10. */
    const DecimalMark marks[] = { mark, mark == MARK_COMMA ? MARK_POINT : MARK_COMMA };
    for_each_row(tried, marks) {
        double real = 0;
        if (field_parse_local(text, *tried, &real) && real == floor(real) && real >= 0 &&
            real < (double)most + 1) {
            *number = (int64_t)real;
            return true;
        }
    }
    return refuse(error,
                  "%s cannot be '%.40s'; expected a whole number from 0 to the limit of %" PRId64,
                  column, text, most);
}

static bool read_counters(SampleRow *row, const Dialect *dialect, GError **error)
{
    Counter *next = row->counter_items;
    for (Column column = COLUMN_EXITS; column <= COLUMN_FLUSHES; column++, next++) {
        *next = (Counter){ column_names[column], COUNTER_UNAVAILABLE };
        if (!read_whole(next->name, row->text[column], dialect, INT64_MAX, &next->value, error))
            return false;
    }
    for (size_t i = 0; i < row->header->counter_count; i++, next++) {
        const CounterColumn *column = &row->header->counters[i];
        const char *text = plain_spaces(row->fields[column->index]);
        *next = (Counter){ column->name + strlen(COUNTER_COLUMN_PREFIX), COUNTER_UNAVAILABLE };
        if (!read_whole(column->name, text, dialect, INT64_MAX, &next->value, error))
            return false;
    }
    row->counters = (CounterList){ row->counter_items, (size_t)(next - row->counter_items) };
    return true;
}

static bool read_value(SampleRow *row, const Dialect *dialect, GError **error)
{
    const char *text = text_or(row->text[COLUMN_VALUE], "");
    DecimalMark mark = field_usual_mark(dialect);
    bool is_number = field_parse_local(text, mark, &row->value);
    row->has_value = is_number && (row->value > 0 || (row->value == 0 && row->may_be_zero));
    row->value = fabs(row->value); /* for "-0" */
    if (field_is_ambiguous(text, dialect))
        return refuse_field(row, COLUMN_VALUE, AMBIGUOUS_NUMBER, error);
    if (row->has_value || row->status != SAMPLE_OK)
        return true;
    if (!is_number && field_decimal_mark(text) != MARK_UNKNOWN)
        return refuse_field(row, COLUMN_VALUE,
                            mark == MARK_COMMA ? "an earlier number has a comma for decimals"
                                               : "an earlier number has a point for decimals",
                            error);
    if (row->may_be_zero)
        return refuse_field(row, COLUMN_VALUE, "expected 0 or more, or a status other than ok",
                            error);
    if (is_number && row->value == 0)
        return refuse_field(row, COLUMN_VALUE,
                            "expected a number above 0, or a status other than ok, or true in a "
                            "column may_be_zero",
                            error);
    return refuse_field(row, COLUMN_VALUE, "expected a number above 0, or a status other than ok",
                        error);
}

void sample_row_survey(const SampleRow *row, Dialect *dialect, GHashTable *times)
{
    const char *round = row->text[COLUMN_ROUND];
    const char *time = row->text[COLUMN_TIME];
    dialect->counts_from_zero |= round && !round[strspn(round, "+0.,")];
    if (dialect->mark == MARK_UNKNOWN && row->text[COLUMN_VALUE])
        dialect->mark = field_decimal_mark(row->text[COLUMN_VALUE]);
    if (dialect->mark == MARK_UNKNOWN && row->text[COLUMN_SECONDS])
        dialect->mark = field_decimal_mark(row->text[COLUMN_SECONDS]);
    if (dialect->order == ORDER_UNKNOWN && time && g_hash_table_insert(times, g_strdup(time), NULL))
        dialect->order = field_date_order(time);
}

bool sample_row_split(const Header *header, GStrv fields, SampleRow *row, GError **error)
{
    /* Names are kept to the letter, with their no-break spaces. */
    static const bool holds_name[COLUMNS] = {
        [COLUMN_CONFIGURATION] = true, [COLUMN_WORKLOAD] = true, [COLUMN_HOST] = true,
        [COLUMN_STUDY] = true,         [COLUMN_RUN] = true,      [COLUMN_BASELINE] = true,
        [COLUMN_VERSION] = true,       [COLUMN_METRIC] = true,   [COLUMN_UNIT] = true,
    };
    guint count = g_strv_length(fields);
    if (count < header->field_count || fields_count_filled(fields) > header->field_count)
        return refuse(error, "the row has %u fields and the header %u; %s", count,
                      header->field_count,
                      count < header->field_count ? "complete it, or copy the file again"
                                                  : "quote text with a separator");
    *row = (SampleRow){ .header = header, .fields = fields, .run_status = -1 };
    for (Column column = 0; column < COLUMNS; column++) {
        char *field = header->index[column] >= 0 ? fields[header->index[column]] : NULL;
        if (field && *field == '\'')
            unescape(field);
        if (field && !holds_name[column])
            plain_spaces(field);
        row->text[column] = field && *field ? field : NULL;
        if (column < COLUMN_VALUE && !row->text[column])
            return refuse(error, "%s is empty; every row needs one", column_names[column]);
    }
    return true;
}

bool sample_row_read(SampleRow *row, const Dialect *dialect, GHashTable *times, GError **error)
{
    if (!read_choices(row, error) || !read_role(row, error) ||
        !read_whole(column_names[COLUMN_ROUND], row->text[COLUMN_ROUND], dialect, MOST_ROUNDS,
                    &row->round, error) ||
        !read_counters(row, dialect, error))
        return false;
    row->round += row->text[COLUMN_ROUND] && dialect->counts_from_zero;

    const char *duration = row->text[COLUMN_SECONDS];
    double seconds = 0;
    if (field_is_ambiguous(duration, dialect))
        return refuse_field(row, COLUMN_SECONDS, AMBIGUOUS_NUMBER, error);
    if (duration && field_parse_local(duration, field_usual_mark(dialect), &seconds) &&
        seconds > 0 && seconds < LONGEST_SAMPLE_S)
        row->duration_ns = llround(seconds * 1e9);
    if (!read_value(row, dialect, error))
        return false;

    const char *time = row->text[COLUMN_TIME];
    if (!time || (row->time = g_hash_table_lookup(times, time)))
        return true;
    g_autoptr(GError) problem = NULL;
    row->time = field_parse_date(time, dialect->order, &problem);
    if (!row->time)
        return refuse_field(row, COLUMN_TIME, problem->message, error);
    g_hash_table_insert(times, g_strdup(time), (char *)row->time);
    return true;
}
