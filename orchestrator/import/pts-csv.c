/*
 * PTS's CSV export: a title, a table of components, then one of results, each with a column per
 * system. PTS escapes nothing, so the export is read a line at a time. Its versions differ:
 *
 *   Up to 8.0   The table of components lacks the empty second column.
 *   Up to 8.6   A result is named by its profile and arguments, not by title and description.
 *   Up to 9.4   A result has no unit, and a series is written out, commas and all.
 *   Up to 10.8  The title has no comma before it. From 9 a description follows it.
 */
#include "base/base.h"
#include "base/pattern.h"
#include "base/source.h"
#include "import/pts.h"

/* A cell that holds one space, then the systems' names. A spreadsheet may change the separator. */
#define HEADER "(?m)^(?: *\" +\"| |\\xc2\\xa0) *([,;|\\t]) *(?:\\1 *)?[^,;|\\s]"
/* "Title - Description", either of which may be empty. */
#define HEADING "^(?:|(.+?) )-(?: +(.*))?$"
#define UNIT " ?\\(((?:[^()]|\\([^()]*\\))*)\\)$"
#define QUOTED_HEADING "^\"(.*)\"(,[A-Z]*,[^\"]*)$"
#define FIRST_VALUE 2
#define LAST_COMPONENT_LINE 100

typedef struct {
    GStrv fields;
    int line;
} Row;

typedef struct {
    PtsFile *file;
    Dialect dialect;
    guint first_component; /* the field of the first system in that table */
    GArray *results;       /* Row */
    int headers;           /* so far */
    bool has_units;
    Arena *arena; /* has the fields of the rows */
} Reading;

bool pts_csv_matches(const char *text)
{
    return pattern_matches(HEADER, text);
}

/* NULL for a line without text, or with an error. */
static GStrv split_line(const char *line, char separator, GError **error)
{
    GStrv fields = fields_read_row(&(CsvReader){ .next = line, .separator = separator }, NULL);
    if (fields)
        return fields;
    /* A quote within a heading is not doubled. */
    g_autofree char *heading = pattern_fetch(QUOTED_HEADING, line, 1);
    g_autoptr(GString) mended = g_string_new(heading ? heading : line);
    if (heading) {
        g_string_replace(mended, "\"", "\"\"", 0);
        g_string_append(g_string_prepend_c(mended, '"'), line + 1 + strlen(heading));
    }
    return fields_read_row(&(CsvReader){ .next = mended->str, .separator = separator }, error);
}

static bool refuse_width(guint count, guint wanted, GError **error)
{
    return refuse(error, "the row has %u fields and the header %u; copy the file again", count,
                  wanted);
}

/* Results are kept for later, since only all of them show the version and the decimal mark. */
static bool read_line(Reading *reading, const char *line, int number, GError **error)
{
    PtsFile *file = reading->file;
    g_autoptr(GError) problem = NULL;
    GStrv fields = split_line(line, reading->dialect.separator, &problem);
    if (!fields)
        return !problem || fail_with(error, &problem);
    arena_own(reading->arena, fields, (GDestroyNotify)g_strfreev);
    g_strstrip(fields[0]);
    guint filled = fields_count_filled(fields);
    if (!*fields[0] && pattern_matches(HEADER, line)) {
        if (++reading->headers == 1) {
            reading->first_component = *fields[1] ? 1 : FIRST_VALUE;
            for (guint i = reading->first_component; i < filled; i++)
                pts_add_system(file, (PtsSystem){ .name = fields[i] });
        }
        return reading->headers <= 2 ||
               refuse(error, "another export begins here; give each in a file of its own");
    }
    if (reading->headers > 1) {
        g_array_append_val(reading->results, ((Row){ fields, number }));
        return true;
    }
    guint wanted = reading->first_component + file->systems->len;
    if (g_strv_length(fields) < wanted)
        return refuse_width(g_strv_length(fields), wanted, error);
    if (number > LAST_COMPONENT_LINE)
        return refuse(error, "the table of components is longer than the limit of %d lines",
                      LAST_COMPONENT_LINE);
    /* After a comma within a component, nothing tells which system has which. */
    if (filled > wanted)
        return true;
    char **value = fields + reading->first_component;
    for_each(PtsSystem, system, file->systems) {
        g_autofree char *items = g_strconcat(system->software, *system->software ? ", " : "",
                                             fields[0], ": ", *value, NULL);
        /* The table does not say which are hardware, so both lists get them all. */
        if (**value++)
            system->hardware = system->software = pts_keep(file, items);
    }
    return true;
}

/* Adds the result that a row's first field names. NULL if that is no heading. */
static PtsResult *add_result(const Reading *reading, const char *text)
{
    g_autofree char *heading = g_strstrip(g_strdup(text));
    g_autoptr(GMatchInfo) unit = reading->has_units ? pattern_find(UNIT, heading) : NULL;
    g_autofree char *scale = unit ? g_match_info_fetch(unit, 1) : NULL;
    if (unit)
        heading[pattern_group_start(unit, 0)] = '\0';
    g_autoptr(GMatchInfo) match = pattern_find(HEADING, g_strchomp(heading));
    if (!match)
        return NULL;
    g_autofree char *title = g_match_info_fetch(match, 1);
    g_autofree char *description = g_match_info_fetch(match, 2);
    PtsResult *result = pts_add_result(
        reading->file, (PtsResult){ .title = title, .description = description, .scale = scale });
    /* What PTS computes has no profile, and so no name in the oldest exports. */
    result->has_parent = !title || !*title;
    /* Only its name tells a sensor's mean from a measurement. */
    if (pattern_matches(" Monitor( - |$)", result->description) ||
        g_str_has_suffix(result->title, " Monitor"))
        result->format = "LINE_GRAPH";
    return result;
}

static bool read_result(const Reading *reading, const Row *row, GError **error)
{
    PtsFile *file = reading->file;
    guint wanted = FIRST_VALUE + file->systems->len;
    bool is_series = fields_count_filled(row->fields) > wanted;
    if (g_strv_length(row->fields) < wanted || (is_series && reading->has_units))
        return refuse_width(g_strv_length(row->fields), wanted, error);
    PtsResult *result = add_result(reading, row->fields[0]);
    if (!result)
        return refuse(error, "cannot read '%.60s'; expected 'Title - Description (unit)'",
                      row->fields[0]);
    result->proportion = pts_keep(file, row->fields[1]);
    if (is_series)
        result->format = "LINE_GRAPH";

    const Dialect *dialect = &reading->dialect;
    char **field = row->fields + FIRST_VALUE;
    for_each(const PtsSystem, system, file->systems) {
        const char *text = *field++;
        if (field_is_ambiguous(text, dialect))
            return refuse(error, "a value cannot be '%.40s'; " AMBIGUOUS_NUMBER, text);
        /* The entry gets its value as PTS would write it. */
        char plain[G_ASCII_DTOSTR_BUF_SIZE];
        double value = 0;
        if (dialect->separator != ',' && field_parse_local(text, field_usual_mark(dialect), &value))
            text = g_ascii_formatd(plain, sizeof plain, "%.15g", value);
        if (pattern_matches("^(PASS|FAIL)", text))
            result->format = "PASS_FAIL";
        if (*text)
            pts_add_entry(file, result->entries,
                          (PtsEntry){ system->name, text, .line = row->line });
    }
    return true;
}

/* `text` starts at the first header. `line` follows the reading, for the error. */
static bool read_tables(Reading *reading, char *text, int *line, GError **error)
{
    for (const char *next; (next = strsep(&text, "\n")); ++*line)
        if (!pts_check_time(reading->file, error) || !read_line(reading, next, *line, error))
            return false;

    Dialect *dialect = &reading->dialect;
    dialect->mark = dialect->separator == ',' ? MARK_POINT : MARK_UNKNOWN;
    reading->has_units = true;
    for_each_struct(const Row, row, reading->results) {
        reading->has_units &= g_str_has_suffix(row->fields[0], ")");
        for (char **field = row->fields + 1; *field && dialect->mark == MARK_UNKNOWN; field++)
            dialect->mark = field_decimal_mark(*field);
    }
    for_each_struct(const Row, row, reading->results) {
        *line = row->line;
        if (!pts_check_time(reading->file, error) || !read_result(reading, row, error))
            return false;
    }
    return true;
}

PtsFile *pts_csv_read(const char *name, const char *text, GError **error)
{
    g_autoptr(PtsFile) file = pts_file_new(name);
    g_autofree char *plain = pts_plain_spaces(text);
    g_autoptr(GMatchInfo) header = pattern_find(HEADER, plain);
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Row));
    g_auto(Arena) arena = { 0 };
    Reading reading = { .file = file, .results = results, .arena = &arena };
    reading.dialect.separator = plain[pattern_group_start(header, 1)];
    char *tables = plain + pattern_group_start(header, 0);
    g_autofree char *above = g_strndup(plain, tables - plain);

    const char *start = above + strspn(above, "\n");
    size_t length = strcspn(start, "\n");
    file->description = pts_keep(file, start + length);
    for (; length > 0 && *start == reading.dialect.separator; length--)
        start++;
    while (length > 0 && start[length - 1] == reading.dialect.separator)
        length--;
    g_autofree char *title = g_strndup(start, length);
    g_autofree char *unquoted = pattern_fetch("^\"([^\"]*)\"$", title, 1);
    file->title = pts_keep(file, g_strstrip(unquoted ? unquoted : title));

    g_autoptr(GError) problem = NULL;
    int line = source_line(plain, tables);
    if (read_tables(&reading, tables, &line, &problem))
        return g_steal_pointer(&file);
    /* The time is no line's fault. */
    if (pts_check_time(file, error))
        source_refuse(name, line, error, "%s", problem->message);
    return NULL;
}
