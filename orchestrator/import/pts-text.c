/* PTS's text export as it is printed: a title, the systems, then a heading and rows per result. */
#include "import/pts-text.h"

#include "base/error.h"
#include "base/pattern.h"
#include "import/formats.h"
#include "import/pts.h"

#include <math.h>
#include <string.h>

/* The name, the dots that pad it, the value and the bar. */
#define ROW "^(.+?) +(\\.+)(?: +(-?\\d[-+.,\\deE]*|MIN: .*MAX: .*|PASS|FAIL) *(\\|=*)?)?$"
#define ESCAPES "\\x1b\\[[0-9;?]*[A-Za-z]|\\x1b\\][^\\x07\\n]*\\x07"
#define NO_BAR (-1)
#define MOST_EXPORTS 100
/* What a terminal shows around an export: PTS's questions and last words, and a shell's prompts. */
#define PROMPT                                                                                     \
    "\\([Yy]/[Nn]\\):|^Results Uploaded To:|phoronix-test-suite result-file-to-text|"              \
    "^(?:\\(\\S+\\) )?(?:[-\\w.]+@[-\\w.]+(?:: ?[~/].*?| \\S+ )[$#%>]|\\[\\S+@[^]]+\\][$#]|"       \
    "(?:ba)?sh-[\\d.]+[$#]|PS [A-Z]:.*>|\\$|#$)(?: |$)"

/* Of one result. The bar of its largest value ends at the width of the page. */
typedef struct {
    size_t name_width; /* with the dots */
    size_t value_width;
    double largest;
    int longest_bar;
    double last;
    int last_bar;
} Chart;

typedef struct {
    PtsFile *file;    /* the export at hand */
    GPtrArray *lines; /* char: those with text since the last row */
    GArray *charts;   /* Chart */
    bool has_lines;   /* whether the numbers of lines are the file's */
    int line;
    int exports;
    bool is_in_rows;
    bool is_after_prompt; /* there has been one since the last heading or system */
    bool lacks_line_end;
} Reading;

bool pts_is_text(const char *text)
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
            const PtsSystem system = { pts_keep(file, name), lines[i + 1],
                                       lines[i + 1 + has_software], "", "" };
            g_array_append_val(file->systems, system);
        } else if (file->systems->len == 0) {
            file->title = lines[0];
            g_string_append_printf(description, "%s ", lines[i]);
        }
    }
    file->description = pts_keep(file, description->str);
}

/* A heading is the title, a description unless that is empty, and the scale. */
static bool has_description(const Reading *reading)
{
    guint count = reading->lines->len;
    const char *before = count >= 2 ? reading->lines->pdata[count - 2] : NULL;
    return before && (reading->file->results->len > 0 ||
                      (!is_system_line(before) && !g_str_has_suffix(before, ":")));
}

static void start_result(Reading *reading)
{
    PtsFile *file = reading->file;
    const char *scale = take_last(reading);
    const char *description = has_description(reading) ? take_last(reading) : "";
    const char *title = take_last(reading);
    g_autofree char *unit = pattern_replace(" *" DIRECTION "$", scale, "");
    g_autofree char *version = pattern_fetch(" (" VERSION_WORD ")$", title, 1);
    g_autofree char *name = g_strndup(title, strlen(title) - (version ? strlen(version) : 0));
    const PtsResult result = {
        .title = pts_keep(file, g_strchomp(name)),
        .version = pts_keep(file, version),
        .description = description,
        .scale = pts_keep(file, unit),
        .proportion = g_str_has_suffix(scale, "Lower Is Better")    ? "LIB"
                      : g_str_has_suffix(scale, "Higher Is Better") ? "HIB"
                                                                    : "",
        .format = "",
        .entries = g_array_new(false, false, sizeof(PtsEntry)),
    };
    if (file->results->len == 0)
        read_preamble(reading);
    g_ptr_array_set_size(reading->lines, 0);
    pts_add_result(file, result);
    g_array_append_val(reading->charts, ((Chart){ .longest_bar = NO_BAR }));
    reading->is_in_rows = true;
    reading->is_after_prompt = false;
}

static void measure_row(Chart *chart, const GMatchInfo *row, const char *value)
{
    chart->name_width = match_end(row, 2);
    chart->value_width = MAX(chart->value_width, strlen(value));
    chart->last = g_ascii_strtod(value, NULL);
    chart->last_bar =
        match_start(row, 4) < 0 ? NO_BAR : match_end(row, 4) - match_start(row, 4) - 1;
    chart->largest = fmax(chart->largest, chart->last);
    chart->longest_bar = MAX(chart->longest_bar, chart->last_bar);
}

static void add_row(Reading *reading, const GMatchInfo *row)
{
    PtsFile *file = reading->file;
    PtsResult *result = &g_array_index(file->results, PtsResult, file->results->len - 1);
    g_autofree char *name = g_match_info_fetch(row, 1);
    g_autofree char *value = g_match_info_fetch(row, 3);
    const PtsEntry entry = { pts_keep(file, name), pts_keep(file, value), "", "",
                             reading->has_lines ? reading->line : 1 };
    if (g_str_has_prefix(entry.value, "MIN:"))
        result->format = "LINE_GRAPH";
    else if (g_ascii_isalpha(*entry.value))
        result->format = "PASS_FAIL";
    g_array_append_val(result->entries, entry);
    measure_row(&g_array_index(reading->charts, Chart, reading->charts->len - 1), row, entry.value);
}

static size_t page_width(const Chart *chart)
{
    return chart->name_width + chart->value_width + (size_t)chart->longest_bar;
}

/* The format has no end mark, but a cut shows in a last bar that is missing or too short. */
static bool last_bar_is_cut(const GArray *charts)
{
    const Chart *last = &g_array_index(charts, Chart, charts->len - 1);
    size_t width = 0;
    bool is_regular = true;
    for (guint i = 0; i + 1 < charts->len; i++) {
        const Chart *chart = &g_array_index(charts, Chart, i);
        if (chart->longest_bar <= 0)
            continue;
        is_regular &= !width || width == page_width(chart);
        width = page_width(chart);
    }
    if (last->last <= 0)
        return false;
    if (last->last_bar == NO_BAR)
        return width > 0 || last->longest_bar != NO_BAR;
    double room = (double)width - (double)(last->name_width + last->value_width);
    return is_regular && last->last_bar + 2 < room * last->last / last->largest;
}

/* A system that is described after results belongs to another export. */
static bool starts_export(const Reading *reading, const char *line)
{
    const GPtrArray *lines = reading->lines;
    return reading->file->results->len > 0 && lines->len > 0 &&
           g_str_has_suffix(lines->pdata[lines->len - 1], ":") && is_system_line(line);
}

static bool start_export(Reading *reading, GError **error)
{
    PtsFile *ended = reading->file;
    if (++reading->exports > MOST_EXPORTS)
        return refuse(error, "%s has more than the limit of %d exports; split it", ended->name,
                      MOST_EXPORTS);
    if (last_bar_is_cut(reading->charts))
        return refuse_at(ended->name, reading->has_lines ? reading->line : 1, error,
                         "the export before this one ends early, within a result; copy it again");
    reading->file = ended->next = pts_file_new(ended->name);
    g_array_set_size(reading->charts, 0);
    reading->is_after_prompt = false;
    return true;
}

/* The lines since the last row are the session's too, unless a system is among them. */
static void skip_prompt(Reading *reading)
{
    reading->is_in_rows = false;
    for (guint i = 0; i < reading->lines->len; i++)
        if (is_system_line(reading->lines->pdata[i]))
            return;
    g_ptr_array_set_size(reading->lines, 0);
    reading->is_after_prompt = true;
}

static bool read_line(Reading *reading, const char *line, GError **error)
{
    if (starts_export(reading, line) && !start_export(reading, error))
        return false;
    g_autoptr(GMatchInfo) row = pattern_find(ROW, line);
    bool has_value = row && match_start(row, 3) >= 0;
    if (has_value && !reading->is_in_rows)
        start_result(reading);
    if (row && reading->is_in_rows) {
        add_row(reading, row);
        return true;
    }
    if (pattern_matches(PROMPT, line)) {
        skip_prompt(reading);
        return true;
    }
    if (reading->file->results->len > 0 && pattern_matches("\\|=+$", line))
        return refuse_at(reading->file->name, reading->has_lines ? reading->line : 1, error,
                         "cannot read '%.60s'; expected a name, dots, a number and its bar", line);
    reading->is_in_rows = false;
    g_ptr_array_add(reading->lines, (char *)pts_keep(reading->file, line));
    if (pattern_matches(DIRECTION "$", line))
        start_result(reading);
    return true;
}

/* Cut after its dots, a row would pass for a failure, and cut in its value for a smaller one. */
static bool last_row_is_cut(const Reading *reading)
{
    const GArray *results = reading->file->results;
    const GArray *entries = g_array_index(results, PtsResult, results->len - 1).entries;
    const char *value =
        entries->len ? g_array_index(entries, PtsEntry, entries->len - 1).value : "";
    if (!*value)
        return reading->lacks_line_end || !reading->has_lines;
    const Chart *chart = &g_array_index(reading->charts, Chart, reading->charts->len - 1);
    return reading->has_lines && reading->lacks_line_end && chart->last > 0 &&
           chart->last_bar == NO_BAR;
}

static bool check_ending(const Reading *reading, GError **error)
{
    const char *name = reading->file->name;
    int line = reading->has_lines ? reading->line : 1;
    if (reading->charts->len == 0)
        return refuse_at(name, line, error,
                         "this text export of PTS ends before its first result; copy it again");
    if (reading->lines->len > 0 && !reading->is_after_prompt)
        return refuse_at(name, line, error,
                         "the file ends early, or '%.40s' is no part of the export; copy it again",
                         (const char *)reading->lines->pdata[0]);
    bool is_row_cut = !reading->is_after_prompt && last_row_is_cut(reading);
    return (!is_row_cut && !last_bar_is_cut(reading->charts)) ||
           refuse_at(name, line, error, "the file ends early, within a result; copy it again");
}

static bool read_lines(Reading *reading, char *text, GError **error)
{
    int number = 1;
    for (char *line; (line = strsep(&text, "\n")); number++) {
        if (!*g_strstrip(line))
            continue;
        reading->line = number;
        if (!read_line(reading, line, error))
            return false;
    }
    return check_ending(reading, error);
}

PtsFile *pts_read_text(const char *name, const char *text, GError **error)
{
    g_autofree char *uncoloured = pattern_replace(ESCAPES, text, "");
    g_autofree char *plain = pts_plain_spaces(uncoloured);
    bool has_lines = !pattern_matches(DIRECTION "[ \\t]+[^ \\t\\n]|: Processor: ", plain);
    g_autofree char *printed = has_lines ? g_steal_pointer(&plain) : pts_restore_lines(plain);
    g_autoptr(PtsFile) file = pts_file_new(name);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_autoptr(GArray) charts = g_array_new(false, false, sizeof(Chart));
    Reading reading = { .file = file,
                        .lines = lines,
                        .charts = charts,
                        .has_lines = has_lines,
                        .exports = 1,
                        .lacks_line_end = !g_str_has_suffix(text, "\n") };
    return read_lines(&reading, printed, error) ? g_steal_pointer(&file) : NULL;
}
