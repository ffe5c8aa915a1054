/*
 * Every line passes through wrap(), which makes it printable and keeps a CI runner from taking it
 * for a command. A table keeps its rows until it is written, when the columns' widths are known.
 */
#include "report/layout.h"

#include "base/base.h"

#define GAP 2

static int character_width(const char *at)
{
    if (*at >= ' ' && *at <= '~')
        return 1;
    gunichar character = g_utf8_get_char(at);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

static int text_width(const char *text)
{
    int width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        width += character_width(at);
    return width;
}

/* Where to end a line that starts at `text`: at the last space that fits, else mid-word. */
static const char *line_end(const char *text, int room)
{
    const char *space = NULL;
    const char *at = text;
    for (; *at; at = g_utf8_next_char(at)) {
        if (*at == ' ' && at > text && at[-1] != ' ')
            space = at;
        room -= character_width(at);
        if (room < 0)
            return space ? space : at;
    }
    return at;
}

static void append_spaces(GString *out, int count)
{
    for (int i = 0; i < count; i++)
        g_string_append_c(out, ' ');
}

static void wrap(GString *out, int indent, int hanging, const char *text)
{
    g_autofree char *line = g_strchomp(text_one_line(text));
    gsize start = out->len;
    if (!*line)
        g_string_append_c(out, '\n');
    for (const char *rest = line; *rest; indent = hanging) {
        const char *end = line_end(rest, PAGE_COLUMNS - indent);
        append_spaces(out, indent);
        g_string_append_c(g_string_append_len(out, rest, end - rest), '\n');
        rest = end + strspn(end, " ");
    }
    /* Only now is it known what starts a line. */
    text_disarm_commands(out->str + start);
}

void layout_paragraph(GString *out, int indent, int hanging, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    wrap(out, indent, hanging, text);
}

void layout_lines(GString *out, int indent, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        wrap(out, indent, indent + (int)MIN(strspn(*line, " "), 8) + GAP, *line);
}

/* Line by line, so that a pager or grep can show any one of them. */
void layout_colour(GString *out, gsize start, Tone tone)
{
    static const char *const codes[] = {
        [TONE_STRONG] = "1",
        [TONE_WARNING] = "33",
        [TONE_WORSE] = "31",
        [TONE_BETTER] = "32",
    };
    if (tone == TONE_PLAIN)
        return;
    g_auto(GStrv) lines = g_strsplit(out->str + start, "\n", -1);
    g_string_truncate(out, start);
    for (char **line = lines; line[0] && line[1]; line++)
        g_string_append_printf(out, "\033[%sm%s\033[m\n", codes[tone], *line);
}

typedef struct {
    gsize name;  /* where it starts in the table's texts; its cells follow it */
    gsize prose; /* how much of the table's comes before it */
    int cell_count;
    Tone tone;
} Row;

struct Table {
    const char *alignment;
    int *widths;
    GString *texts; /* one after the other, each with its NUL */
    GString *prose; /* all that stands between the rows */
    GArray *rows;   /* Row */
};

Table *table_new(const char *alignment)
{
    Table *table = g_new(Table, 1);
    *table = (Table){
        .alignment = alignment,
        .widths = g_new0(int, strlen(alignment)),
        .texts = g_string_new(NULL),
        .prose = g_string_new(NULL),
        .rows = g_array_new(false, false, sizeof(Row)),
    };
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->rows);
    g_string_free(table->prose, true);
    g_string_free(table->texts, true);
    g_free(table->widths);
    g_free(table);
}

static void keep_text(Table *table, const char *text)
{
    g_string_append_len(table->texts, text, (gssize)strlen(text) + 1);
}

void table_add_row(Table *table, const char *name, const char *const *cells)
{
    Row row = { .name = table->texts->len, .prose = table->prose->len };
    g_autofree char *printable = text_one_line(name);
    keep_text(table, printable);
    for (int i = 0; cells[i]; i++, row.cell_count++) {
        keep_text(table, cells[i]);
        table->widths[i] = MAX(table->widths[i], text_width(cells[i]));
    }
    g_array_append_val(table->rows, row);
}

void table_colour_row(Table *table, Tone tone)
{
    g_array_index(table->rows, Row, table->rows->len - 1).tone = tone;
}

GString *table_prose(Table *table)
{
    return table->prose;
}

static void write_row(const Table *table, const Row *row, int name_width, GString *out)
{
    const char *text = table->texts->str + row->name;
    const char *name = text;
    if (text_width(name) > name_width) {
        wrap(out, GAP, GAP, name);
        name = "";
    }
    g_autoptr(GString) line = g_string_new(name);
    append_spaces(line, name_width - text_width(name));
    for (int i = 0; i < row->cell_count; i++) {
        text += strlen(text) + 1;
        int width = table->widths[i];
        int padding = MAX(width - (int)strlen(text), 0);
        append_spaces(line, (width ? GAP : 0) + (table->alignment[i] == 'l' ? 0 : padding));
        append_spaces(g_string_append(line, text), table->alignment[i] == 'l' ? padding : 0);
    }
    wrap(out, GAP, 2 * GAP, line->str);
}

void table_write(const Table *table, GString *out)
{
    /* The names' column is as wide as the longest name that leaves room for the figures. */
    int room = PAGE_COLUMNS - GAP;
    for (size_t i = 0; table->alignment[i]; i++)
        room -= table->widths[i] ? GAP + table->widths[i] : 0;
    int name_width = MIN(room, GAP);
    for_each_struct(const Row, row, table->rows) {
        int width = text_width(table->texts->str + row->name);
        if (width <= room)
            name_width = MAX(name_width, width);
    }

    gsize written = 0;
    for_each_struct(const Row, row, table->rows) {
        g_string_append_len(out, table->prose->str + written, (gssize)(row->prose - written));
        written = row->prose;
        gsize start = out->len;
        write_row(table, row, name_width, out);
        layout_colour(out, start, row->tone);
    }
    g_string_append(out, table->prose->str + written);
}
