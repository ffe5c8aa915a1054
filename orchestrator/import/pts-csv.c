/*
 * PTS's CSV export: a title, a table of components, then one of results, each with a column per
 * system. PTS escapes nothing, so the export is read a line at a time. Its versions differ:
 *
 *   Up to 8.0   The table of components lacks the empty second column.
 *   Up to 8.6   A result is named by its profile and arguments, not by title and description.
 *   Up to 9.4   A result has no unit, and a series is written out, commas and all.
 *   Up to 10.8  The title has no comma before it. From 9 a description follows it.
 */
#include "base/error.h"
#include "base/pattern.h"
#include "import/csv-reader.h"
#include "import/formats.h"
#include "import/numbers.h"
#include "import/pts.h"
#include "study/source.h"

#include <string.h>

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
    char separator;
    guint first_component; /* the field of the first system in that table */
    GArray *results;       /* Row */
    int headers;           /* so far */
    bool has_units;
    DecimalMark mark;
} Reading;

bool pts_is_csv(const char *text)
{
    return pattern_matches(HEADER, text);
}

static void clear_row(gpointer data)
{
    g_strfreev(((Row *)data)->fields);
}

/* NULL for a line without text, or with an error. */
static GStrv split_line(const char *line, char separator, GError **error)
{
    GStrv fields = csv_read_row(&(CsvReader){ .next = line, .separator = separator }, NULL);
    if (fields)
        return fields;
    /* A quote within a heading is not doubled. */
    g_autofree char *heading = pattern_fetch(QUOTED_HEADING, line, 1);
    g_autoptr(GString) mended = g_string_new(heading ? heading : line);
    if (heading) {
        g_string_replace(mended, "\"", "\"\"", 0);
        g_string_append(g_string_prepend_c(mended, '"'), line + 1 + strlen(heading));
    }
    return csv_read_row(&(CsvReader){ .next = mended->str, .separator = separator }, error);
}

/* A spreadsheet fills each row up to its widest. */
static guint count_filled(GStrv fields)
{
    guint count = g_strv_length(fields);
    while (count > 0 && !*fields[count - 1])
        count--;
    return count;
}

static void read_title(Reading *reading, const char *above)
{
    g_autofree char *line = g_strndup(above, strcspn(above, "\n"));
    const char separators[] = { reading->separator, '\0' };
    g_autofree char *trimmed = g_strdup(line + strspn(line, separators));
    for (size_t end = strlen(trimmed); end > 0 && trimmed[end - 1] == reading->separator; end--)
        trimmed[end - 1] = '\0';
    g_autofree char *unquoted = pattern_fetch("^\"([^\"]*)\"$", trimmed, 1);
    reading->file->title = pts_keep(reading->file, g_strstrip(unquoted ? unquoted : trimmed));
    reading->file->description = pts_keep(reading->file, above + strlen(line));
}

static void read_systems(Reading *reading, GStrv fields)
{
    PtsFile *file = reading->file;
    guint count = count_filled(fields);
    reading->first_component = *fields[1] ? 1 : FIRST_VALUE;
    for (guint i = reading->first_component; i < count; i++)
        g_array_append_val(file->systems,
                           ((PtsSystem){ pts_keep(file, fields[i]), "", "", "", "" }));
}

/* The table does not say which are hardware, so both lists get them all. */
static void read_component(const Reading *reading, GStrv fields)
{
    PtsFile *file = reading->file;
    for (guint i = 0; i < file->systems->len; i++) {
        PtsSystem *system = &g_array_index(file->systems, PtsSystem, i);
        const char *value = fields[reading->first_component + i];
        g_autofree char *items = g_strconcat(system->software, *system->software ? ", " : "",
                                             fields[0], ": ", value, NULL);
        if (*value)
            system->hardware = system->software = pts_keep(file, items);
    }
}

static bool refuse_width(guint count, guint wanted, GError **error)
{
    return refuse(error, "the row has %u fields and the header %u; copy the file again", count,
                  wanted);
}

/* Results are kept for later, since only all of them show the version and the decimal mark. */
static bool read_line(Reading *reading, const char *line, int number, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) fields = split_line(line, reading->separator, &problem);
    if (problem)
        return refuse(error, "%s", problem->message);
    if (!fields)
        return true;
    if (!*g_strstrip(fields[0]) && pattern_matches(HEADER, line)) {
        if (++reading->headers == 1)
            read_systems(reading, fields);
        return reading->headers <= 2 ||
               refuse(error, "another export begins here; give each in a file of its own");
    }
    if (reading->headers > 1) {
        g_array_append_val(reading->results, ((Row){ g_steal_pointer(&fields), number }));
        return true;
    }
    guint wanted = reading->first_component + reading->file->systems->len;
    if (g_strv_length(fields) < wanted)
        return refuse_width(g_strv_length(fields), wanted, error);
    if (number > LAST_COMPONENT_LINE)
        return refuse(error, "the table of components is longer than the limit of %d lines",
                      LAST_COMPONENT_LINE);
    /* After a comma within a component, nothing tells which system has which. */
    if (count_filled(fields) <= wanted)
        read_component(reading, fields);
    return true;
}

static void survey_results(Reading *reading)
{
    reading->has_units = true;
    reading->mark = reading->separator == ',' ? MARK_POINT : MARK_UNKNOWN;
    for (guint i = 0; i < reading->results->len; i++) {
        GStrv fields = g_array_index(reading->results, Row, i).fields;
        reading->has_units &= g_str_has_suffix(fields[0], ")");
        for (char **field = fields + 1; *field && reading->mark == MARK_UNKNOWN; field++)
            reading->mark = number_mark(*field);
    }
}

static bool read_heading(const Reading *reading, const char *text, PtsResult *result,
                         GError **error)
{
    PtsFile *file = reading->file;
    g_autofree char *heading = g_strstrip(g_strdup(text));
    g_autoptr(GMatchInfo) unit = reading->has_units ? pattern_find(UNIT, heading) : NULL;
    g_autofree char *scale = unit ? g_match_info_fetch(unit, 1) : NULL;
    g_autofree char *names =
        g_strchomp(unit ? g_strndup(heading, match_start(unit, 0)) : g_strdup(heading));
    g_autoptr(GMatchInfo) match = pattern_find(HEADING, names);
    if (!match)
        return refuse(error, "cannot read '%.60s'; expected 'Title - Description (unit)'", text);
    g_autofree char *title = g_match_info_fetch(match, 1);
    g_autofree char *description = g_match_info_fetch(match, 2);
    result->title = pts_keep(file, title);
    result->description = pts_keep(file, description);
    result->scale = pts_keep(file, scale);
    /* What PTS computes has no profile, and so no name in the oldest exports. */
    result->has_parent = !*result->title;
    /* Only its name tells a sensor's mean from a measurement. */
    if (pattern_matches(" Monitor( - |$)", result->description) ||
        g_str_has_suffix(result->title, " Monitor"))
        result->format = "LINE_GRAPH";
    return true;
}

/* Gives it as PTS would write it. */
static bool read_value(const Reading *reading, const char *text, PtsEntry *entry, GError **error)
{
    char plain[G_ASCII_DTOSTR_BUF_SIZE];
    double value = 0;
    DecimalMark mark = number_usual_mark(reading->mark, reading->separator);
    if (number_is_ambiguous(text, reading->mark, reading->separator))
        return refuse(error, "a value cannot be '%.40s'; " AMBIGUOUS_NUMBER, text);
    if (reading->separator != ',' && number_parse_local(text, mark, &value))
        text = g_ascii_formatd(plain, sizeof plain, "%.15g", value);
    entry->value = pts_keep(reading->file, text);
    return true;
}

static bool read_result(const Reading *reading, const Row *row, GError **error)
{
    PtsFile *file = reading->file;
    guint wanted = FIRST_VALUE + file->systems->len;
    bool is_series = count_filled(row->fields) > wanted;
    if (g_strv_length(row->fields) < wanted || (is_series && reading->has_units))
        return refuse_width(g_strv_length(row->fields), wanted, error);
    PtsResult result = {
        .version = "",
        .proportion = pts_keep(file, row->fields[1]),
        .format = is_series ? "LINE_GRAPH" : "",
    };
    if (!read_heading(reading, row->fields[0], &result, error))
        return false;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(PtsEntry));
    for (guint i = 0; i < file->systems->len; i++) {
        PtsEntry entry = { g_array_index(file->systems, PtsSystem, i).name, "", "", "", row->line };
        if (!read_value(reading, row->fields[FIRST_VALUE + i], &entry, error))
            return false;
        if (pattern_matches("^(PASS|FAIL)", entry.value))
            result.format = "PASS_FAIL";
        if (*entry.value)
            g_array_append_val(entries, entry);
    }
    result.entries = g_steal_pointer(&entries);
    pts_add_result(file, result);
    return true;
}

/* `text` starts at the first header. `line` follows the reading, for the error. */
static bool read_tables(Reading *reading, char *text, int *line, GError **error)
{
    for (const char *next; (next = strsep(&text, "\n")); ++*line)
        if (!read_line(reading, next, *line, error))
            return false;
    survey_results(reading);
    for (guint i = 0; i < reading->results->len; i++) {
        const Row *row = &g_array_index(reading->results, Row, i);
        *line = row->line;
        if (!read_result(reading, row, error))
            return false;
    }
    return true;
}

PtsFile *pts_read_csv(const char *name, const char *text, GError **error)
{
    g_autoptr(PtsFile) file = pts_file_new(name);
    g_autofree char *plain = pts_plain_spaces(text);
    g_autoptr(GMatchInfo) header = pattern_find(HEADER, plain);
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Row));
    g_array_set_clear_func(results, clear_row);
    Reading reading = { .file = file,
                        .separator = plain[match_start(header, 1)],
                        .results = results };
    char *tables = plain + match_start(header, 0);
    g_autofree char *above = g_strndup(plain, tables - plain);
    read_title(&reading, above + strspn(above, "\n"));

    g_autoptr(GError) problem = NULL;
    int line = source_line(plain, tables);
    if (!read_tables(&reading, tables, &line, &problem) && problem)
        refuse_at(name, line, error, "%s", problem->message);
    return problem ? NULL : g_steal_pointer(&file);
}
