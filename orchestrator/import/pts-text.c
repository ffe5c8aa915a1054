/*
 * PTS's text export: a title, the systems, then a heading and rows for each result.
 *
 * An export that was pasted from a web page has lost its line breaks, and the first half of this
 * file puts them back. Its rows and their values are certain. The borders within a heading are
 * guessed from the shape of its words, and a wrong guess only moves a word from one name to the
 * next. The second half reads the lines.
 */
#include "base/base.h"
#include "base/pattern.h"
#include "base/source.h"
#include "import/pts.h"

#include <math.h>

/* Longer text is no heading, row or prompt, and could keep their patterns busy for hours. */
#define LONGEST_LINE (PTS_LONGEST_NAMES_KIB << 10)
/* The direction follows the scale. */
#define DIRECTION "(?:> Higher|< Lower) Is Better"
#define VERSION_WORD "[vrR]?\\d+(?:[-._]\\d[^ ]*|[a-z]\\d*)?"
#define HARDWARE ": Processor: "
#define LONGEST_NAME 400
#define LONGEST_TITLE 60

/* All of a row but its name. A box plot may follow a series. */
#define ROW_END                                                                                    \
    " \\.+( (?:-?\\d[-+.,\\deE]*(?: ?\\|=*)?|PASS|FAIL|"                                           \
    "MIN: [^ ]+ AVG: [^ ]+ MAX: [^ ]+(?: (?:\\.+|[-.|#X]*[|#][-.|#X]*)(?= |$))*))?(?= |$)"
/* A word, or words joined by "per", and what may qualify them if it is no option's value. */
#define SCALE                                                                                      \
    "(?<!:) (?:(?:Bogo|Total|Real|Average|Overall|Final|Weighted|Geometric|M|Million|Billion) )+"  \
    "[^ ]+(?: (?:[Pp]er|/) [^ ]+)*$| [^ ]+(?: (?:[Pp]er|/) [^ ]+)*$"
/* The title ends with its version, else before its first option or after its first word. */
#define TITLE                                                                                      \
    "^(?:[^:]+? [vrR]?\\d+[-._]\\d[^ :]*|[^:]+? " VERSION_WORD "|[^:]+?(?= [^ ]+: | Time To )|"    \
    "[^ ]+)(?= |$)"
/* The last item of a system's software, which runs into the first heading. */
#define SOFTWARE_KEY                                                                               \
    "^(?:.*(?: OS|, (?:Kernel|Desktop|Display Server|Display Driver|OpenGL|OpenCL|Vulkan|"         \
    "Compiler|File-System|Screen Resolution|System Layer))|.*? Kernel): "
#define SOFTWARE_VALUE                                                                             \
    "^[^ ]+(?: (?:\\([^)]*\\)|\\d+\\.[^ ]+|\\+ [^ ]+|VMware|QEMU|Xen|HVM|domU|Hypervisor|"         \
    "Hyper-V|Server)(?= |$))*"

typedef struct {
    const PtsFile *file;
    GString *out; /* NULL in the first of two passes, which only learns the names */
    const char *text;
    GPtrArray *declarations; /* char: the text before each system's hardware */
    GHashTable *names;       /* of the systems, as far as their rows show them */
} Restoring;

/* The longest system's name that the text ends with, or NULL. A new one must have been declared. */
static const char *find_name(const Restoring *restoring, const char *text, bool may_be_new)
{
    size_t length = strlen(text);
    for (const char *at = text + length - MIN(length, LONGEST_NAME); *at; at++) {
        if (at != text && at[-1] != ' ')
            continue;
        if (g_hash_table_contains(restoring->names, at))
            return at;
        for (guint i = 0; may_be_new && i < restoring->declarations->len; i++) {
            const char *declaration = restoring->declarations->pdata[i];
            size_t rest = strlen(declaration) - strlen(at);
            if (g_str_has_suffix(declaration, at) && (rest == 0 || declaration[rest - 1] == ' '))
                return at;
        }
    }
    return NULL;
}

static void add_line(Restoring *restoring, const char *start, const char *end)
{
    g_string_append_c(g_string_append_len(restoring->out, start, end - start), '\n');
}

/* One or more, since a result that failed everywhere has no rows. */
static void add_headings(Restoring *restoring, const char *text)
{
    g_auto(GStrv) pieces = pattern_split("(" DIRECTION ")", text);
    for (char **piece = pieces; *piece && *g_strstrip(*piece); piece += piece[1] ? 2 : 1) {
        const char *heading = piece[0];
        bool can_split = strlen(heading) <= LONGEST_LINE && pts_check_time(restoring->file, NULL);
        g_autofree char *scale = can_split ? pattern_fetch(SCALE, heading, 0) : NULL;
        g_autofree char *names = g_strndup(heading, strlen(heading) - (scale ? strlen(scale) : 0));
        g_autofree char *title = can_split ? pattern_fetch(TITLE, names, 0) : NULL;
        g_string_append_printf(restoring->out, "%s\n%s\n%s %s\n", text_or(title, ""),
                               names + (title ? strlen(title) : 0), text_or(scale, ""),
                               text_or(piece[1], ""));
    }
}

static void add_system(Restoring *restoring, const char *start, const char *end)
{
    const char *software = g_strstr_len(start, end - start, " OS: ");
    g_string_append(restoring->out, "Processor: ");
    add_line(restoring, start, software ? software : end);
    if (software)
        add_line(restoring, software, end);
}

/* Where the last system ends. An earlier one shows how long the last value may be. */
static const char *end_of_systems(const char *last, const char *previous)
{
    g_autoptr(GMatchInfo) key = pattern_find(SOFTWARE_KEY, last);
    g_autoptr(GMatchInfo) earlier_key = previous ? pattern_find(SOFTWARE_KEY, previous) : NULL;
    const char *value = last + (key ? pattern_group_end(key, 0) : 0);
    g_autofree char *guess = pattern_fetch(SOFTWARE_VALUE, value, 0);
    const char *earlier = earlier_key ? previous + pattern_group_end(earlier_key, 0) : "";
    bool is_repeated = g_str_has_prefix(value, earlier) && value[strlen(earlier)] == ' ';
    size_t guessed = guess ? strlen(guess) : 0;
    return value + (is_repeated ? MAX(strlen(earlier), guessed) : guessed);
}

/* Takes the text up to the first direction or name, and returns where its first heading starts. */
static const char *add_preamble(Restoring *restoring, const char *text)
{
    g_autofree char *previous = NULL;
    const char *start = text;
    for (const char *next; (next = strstr(start, HARDWARE)); start = next + strlen(HARDWARE)) {
        g_autofree char *piece = g_strndup(start, next - start);
        const char *name = find_name(restoring, piece, false);
        const char *end = name ? name : piece + strlen(piece);
        if (start == text) {
            /* The title runs into the description, so it is cut short at a word. */
            const char *cut =
                end - piece > LONGEST_TITLE ? memrchr(piece, ' ', LONGEST_TITLE) : NULL;
            if (cut)
                g_string_append_printf(restoring->out, "%.*s...\n", (int)(cut - piece), piece);
            add_line(restoring, piece, end);
        } else {
            add_system(restoring, piece, end);
        }
        if (name)
            g_string_append_printf(restoring->out, "%s:\n", name);
        g_free(previous);
        previous = name && start != text ? g_strchomp(g_strndup(piece, end - piece)) : NULL;
    }
    if (start == text)
        return text;
    g_autofree char *last = g_strdup(start);
    g_autoptr(GMatchInfo) direction = pattern_find(DIRECTION, start);
    if (direction)
        last[pattern_group_start(direction, 0)] = '\0';
    const char *end = end_of_systems(last, previous);
    add_system(restoring, last, end);
    return start + (end - last);
}

/* Returns what follows the last row. */
static const char *walk_rows(Restoring *restoring)
{
    const char *text = restoring->text;
    const char *start = text;
    g_autoptr(GMatchInfo) match = pattern_find(ROW_END, text);
    for (bool more = match != NULL; more && pts_check_time(restoring->file, NULL);
         more = g_match_info_next(match, NULL)) {
        const char *dots = text + pattern_group_start(match, 0);
        g_autofree char *before = g_strchug(g_strndup(start, dots - start));
        const char *name = find_name(restoring, before, true);
        if (!name && pattern_group_start(match, 1) >= 0) {
            const char *direction = g_strrstr(before, " Is Better ");
            if (direction)
                name = direction + strlen(" Is Better ");
            else if (start != text) /* dots and a number in the description are no row */
                name = before;
        }
        if (!name)
            continue;
        if (restoring->out) {
            g_autofree char *headings = g_strndup(before, name - before);
            bool starts_export = start == text || strstr(headings, HARDWARE);
            add_headings(restoring, starts_export ? add_preamble(restoring, headings) : headings);
            g_string_append(restoring->out, name);
            add_line(restoring, dots, text + pattern_group_end(match, 0));
        } else {
            g_hash_table_add(restoring->names, g_strdup(name));
        }
        start = text + pattern_group_end(match, 0);
    }
    return start;
}

/* When the time is up it gives only a part, and pts_text_read() then refuses the file. */
static char *restore_lines(const PtsFile *file, const char *collapsed)
{
    g_autofree char *text = g_strstrip(pattern_replace("[ \\t\\n]{2,}|[\\t\\n]", collapsed, " "));
    g_autoptr(GPtrArray) declarations = texts_new();
    for (const char *at = text; (at = strstr(at, HARDWARE)); at++) {
        size_t length = MIN(at - text, LONGEST_NAME);
        g_ptr_array_add(declarations, g_strndup(at - length, length));
    }
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Restoring restoring = { file, NULL, text, declarations, names };
    walk_rows(&restoring);
    restoring.out = g_string_new(NULL);
    const char *rest = walk_rows(&restoring);
    if (rest != text && pattern_matches(DIRECTION "$", rest))
        add_headings(&restoring, rest);
    else if (rest != text)
        g_string_append(restoring.out, rest);
    return g_string_free(restoring.out, false);
}

/* The name, the dots that pad it, the value and the bar. */
#define ROW "^(.+?) +(\\.+)(?: +(-?\\d[-+.,\\deE]*|MIN: .*MAX: .*|PASS|FAIL) *(\\|=*)?)?$"
#define ESCAPES "\\x1b\\[[0-9;?]*[A-Za-z]|\\x1b\\][^\\x07\\x1b\\n]*\\x07"
#define NO_BAR (-1)
#define MOST_EXPORTS 100
/* What a terminal shows around an export: PTS's questions and last words, and a shell's prompts. */
#define PROMPT                                                                                     \
    "\\([Yy]/[Nn]\\):|^Results Uploaded To:|phoronix-test-suite result-file-to-text|"              \
    "^(?:\\(\\S+\\) )?(?:[-\\w.]+@[-\\w.]+(?:: ?[~/].*?| \\S+ )[$#%>]|\\[\\S+@[^]]+\\][$#]|"       \
    "(?:ba)?sh-[\\d.]+[$#]|PS [A-Z]:.*>|\\$|#$)(?: |$)"

/* The measures of one result's bars. The bar of its largest value ends at the page's width. */
typedef struct {
    size_t name_width; /* with the dots */
    size_t value_width;
    double largest;
    int longest_bar;
    double last;
    int last_bar;
} Chart;

typedef struct {
    PtsFile *file;     /* the export at hand */
    GPtrArray *lines;  /* char: those with text since the last row */
    PtsResult *result; /* the last of the export; NULL before its first */
    Chart chart;       /* of that result */
    size_t page_width; /* as the charts before it show; 0 if none has bars */
    bool has_uneven_charts;
    bool has_lines; /* whether the numbers of lines are the file's */
    int line;       /* 1 without them */
    int exports;
    bool is_in_rows;
    bool is_after_prompt; /* there has been one since the last heading or system */
    bool lacks_line_end;
} Reading;

bool pts_text_matches(const char *text)
{
    return pattern_matches("[<>]\\W+(?:Higher|Lower)\\W+Is\\W+Better|:\\s+Processor: ", text);
}

static const char *take_last(Reading *reading)
{
    GPtrArray *lines = reading->lines;
    return lines->len ? g_ptr_array_steal_index(lines, lines->len - 1) : "";
}

static bool is_system_line(const char *line)
{
    return pattern_matches("^(Processor|OS|Kernel): ", line);
}

/* The title, the description and the systems. */
static void read_preamble(Reading *reading)
{
    PtsFile *file = reading->file;
    const char *const *lines = (const char *const *)reading->lines->pdata;
    guint count = reading->lines->len;
    g_autoptr(GString) description = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        if (g_str_has_suffix(lines[i], ":") && i + 1 < count && is_system_line(lines[i + 1])) {
            g_autofree char *name = g_strchomp(g_strndup(lines[i], strlen(lines[i]) - 1));
            bool has_software = i + 2 < count && !g_str_has_suffix(lines[i + 2], ":");
            pts_add_system(
                file, (PtsSystem){ name, lines[i + 1], .software = lines[i + 1 + has_software] });
        } else if (file->systems->len == 0) {
            file->title = lines[0];
            g_string_append_printf(description, "%s ", lines[i]);
        }
    }
    file->description = pts_keep(file, description->str);
}

/* A heading is the title, a description unless that is empty, and the scale. */
static void start_result(Reading *reading)
{
    const char *scale = take_last(reading);
    guint count = reading->lines->len;
    const char *before = count >= 2 ? reading->lines->pdata[count - 2] : NULL;
    bool has_description =
        before && (reading->result || (!is_system_line(before) && !g_str_has_suffix(before, ":")));
    const char *description = has_description ? take_last(reading) : "";
    const char *title = take_last(reading);
    g_autofree char *unit = g_strchomp(pattern_replace(DIRECTION "$", scale, ""));
    g_autofree char *version = pattern_fetch(" (" VERSION_WORD ")$", title, 1);
    g_autofree char *name = g_strndup(title, strlen(title) - (version ? strlen(version) : 0));
    if (!reading->result)
        read_preamble(reading);
    g_ptr_array_set_size(reading->lines, 0);
    PtsResult result = {
        .title = g_strchomp(name), .version = version, .description = description, .scale = unit
    };
    if (g_str_has_suffix(scale, "Lower Is Better"))
        result.proportion = "LIB";
    else if (g_str_has_suffix(scale, "Higher Is Better"))
        result.proportion = "HIB";
    reading->result = pts_add_result(reading->file, result);
    reading->is_in_rows = true;
    reading->is_after_prompt = false;

    const Chart *ended = &reading->chart;
    if (ended->longest_bar > 0) {
        size_t width = ended->name_width + ended->value_width + (size_t)ended->longest_bar;
        reading->has_uneven_charts |= reading->page_width && reading->page_width != width;
        reading->page_width = width;
    }
    reading->chart = (Chart){ .longest_bar = NO_BAR };
}

static void add_row(Reading *reading, const GMatchInfo *row)
{
    g_autofree char *name = g_match_info_fetch(row, 1);
    g_autofree char *value =
        pattern_group_start(row, 3) < 0 ? g_strdup("") : g_match_info_fetch(row, 3);
    pts_add_entry(reading->file, reading->result->entries,
                  (PtsEntry){ name, value, .line = reading->line });
    if (g_str_has_prefix(value, "MIN:"))
        reading->result->format = "LINE_GRAPH";
    else if (g_ascii_isalpha(*value))
        reading->result->format = "PASS_FAIL";

    Chart *chart = &reading->chart;
    chart->name_width = pattern_group_end(row, 2);
    chart->value_width = MAX(chart->value_width, strlen(value));
    chart->last = g_ascii_strtod(value, NULL);
    chart->last_bar = pattern_group_start(row, 4) < 0
                          ? NO_BAR
                          : pattern_group_end(row, 4) - pattern_group_start(row, 4) - 1;
    chart->largest = fmax(chart->largest, chart->last);
    chart->longest_bar = MAX(chart->longest_bar, chart->last_bar);
}

/* The format has no end mark, but a cut shows in a last bar that is missing or too short. */
static bool last_bar_is_cut(const Reading *reading)
{
    const Chart *chart = &reading->chart;
    if (chart->last <= 0)
        return false;
    if (chart->last_bar == NO_BAR)
        return reading->page_width > 0 || chart->longest_bar != NO_BAR;
    double room = (double)reading->page_width - (double)(chart->name_width + chart->value_width);
    return !reading->has_uneven_charts && chart->last_bar + 2 < room * chart->last / chart->largest;
}

static bool start_export(Reading *reading, GError **error)
{
    PtsFile *ended = reading->file;
    if (++reading->exports > MOST_EXPORTS)
        return refuse(error, "%s has more than the limit of %d exports; split it", ended->name,
                      MOST_EXPORTS);
    if (last_bar_is_cut(reading))
        return source_refuse(
            ended->name, reading->line, error,
            "the export before this one ends early, within a result; copy it again");
    reading->file = ended->next = pts_file_new(ended->name);
    reading->result = NULL;
    reading->chart = (Chart){ 0 };
    reading->page_width = 0;
    reading->has_uneven_charts = false;
    reading->is_after_prompt = false;
    return true;
}

static bool read_line(Reading *reading, const char *line, GError **error)
{
    /* A system that is described after results belongs to another export. */
    GPtrArray *lines = reading->lines;
    if (reading->result && lines->len > 0 && g_str_has_suffix(lines->pdata[lines->len - 1], ":") &&
        is_system_line(line) && !start_export(reading, error))
        return false;
    bool is_short = strlen(line) <= LONGEST_LINE;
    g_autoptr(GMatchInfo) row = is_short ? pattern_find(ROW, line) : NULL;
    bool has_value = row && pattern_group_start(row, 3) >= 0;
    if (has_value && !reading->is_in_rows)
        start_result(reading);
    if (row && reading->is_in_rows) {
        add_row(reading, row);
        return true;
    }

    reading->is_in_rows = false;
    if (is_short && pattern_matches(PROMPT, line)) {
        /* The lines since the last row are the terminal's too, unless a system is among them. */
        for_each(const char, earlier, lines)
            if (is_system_line(earlier))
                return true;
        g_ptr_array_set_size(lines, 0);
        reading->is_after_prompt = true;
        return true;
    }
    if (reading->result && pattern_matches("\\|=+$", line))
        return source_refuse(reading->file->name, reading->line, error,
                             "cannot read '%.60s'; expected a name, dots, a number and its bar",
                             line);
    g_ptr_array_add(lines, (char *)pts_keep(reading->file, line));
    if (pattern_matches(DIRECTION "$", line))
        start_result(reading);
    return true;
}

static bool check_ending(const Reading *reading, GError **error)
{
    const char *name = reading->file->name;
    int line = reading->line;
    if (!reading->result)
        return source_refuse(name, line, error,
                             "this text export of PTS ends before its first result; copy it again");
    if (reading->lines->len > 0 && !reading->is_after_prompt)
        return source_refuse(
            name, line, error,
            "the file ends early, or '%.40s' is no part of the export; copy it again",
            (const char *)reading->lines->pdata[0]);

    /* Cut after its dots, a row would pass for a failure, and cut in its value for a smaller one.
     */
    const GPtrArray *entries = reading->result->entries;
    const PtsEntry *last = entries->len ? entries->pdata[entries->len - 1] : NULL;
    bool is_row_cut = reading->lacks_line_end || !reading->has_lines;
    if (last && *last->value)
        is_row_cut = reading->has_lines && reading->lacks_line_end && reading->chart.last > 0 &&
                     reading->chart.last_bar == NO_BAR;
    return ((reading->is_after_prompt || !is_row_cut) && !last_bar_is_cut(reading)) ||
           source_refuse(name, line, error, "the file ends early, within a result; copy it again");
}

PtsFile *pts_text_read(const char *name, const char *text, GError **error)
{
    g_autofree char *uncoloured = pattern_replace(ESCAPES, text, "");
    g_autofree char *plain = pts_plain_spaces(uncoloured);
    bool has_lines = !pattern_matches(DIRECTION "[ \\t]+[^ \\t\\n]|: Processor: ", plain);
    g_autoptr(PtsFile) file = pts_file_new(name);
    g_autofree char *printed = has_lines ? g_steal_pointer(&plain) : restore_lines(file, plain);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    Reading reading = { .file = file,
                        .lines = lines,
                        .has_lines = has_lines,
                        .line = 1,
                        .exports = 1,
                        .lacks_line_end = !g_str_has_suffix(text, "\n") };
    int number = 1;
    for (char *rest = printed, *line; (line = strsep(&rest, "\n")); number++) {
        if (!pts_check_time(file, error))
            return NULL;
        if (!*g_strstrip(line))
            continue;
        reading.line = has_lines ? number : 1;
        if (!read_line(&reading, line, error))
            return NULL;
    }
    return check_ending(&reading, error) ? g_steal_pointer(&file) : NULL;
}
