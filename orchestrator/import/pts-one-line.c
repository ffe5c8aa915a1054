/*
 * Puts the line breaks back into a text export that has lost them. Rows and their values are
 * certain. The borders within a heading are guessed from the shape of its words, and a wrong guess
 * only moves a word from one name to the next.
 */
#include "base/pattern.h"
#include "import/pts-text.h"

#include <string.h>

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
    "^(?:.*(?: OS|, (?:Kernel|Desktop|Display Server|Display "                                     \
    "Driver|OpenGL|OpenCL|Vulkan|Compiler|"                                                        \
    "File-System|Screen Resolution|System Layer))|.*? Kernel): "
#define SOFTWARE_VALUE                                                                             \
    "^[^ ]+(?: (?:\\([^)]*\\)|\\d+\\.[^ ]+|\\+ [^ ]+|VMware|QEMU|Xen|HVM|domU|Hypervisor|"         \
    "Hyper-V|Server)(?= |$))*"

typedef struct {
    GString *out;
    const char *text;
    GPtrArray *declarations; /* char: the text before each system's hardware */
    GHashTable *names;       /* of the systems, as far as their rows show them */
} Restoring;

static bool ends_with_words(const char *text, const char *words)
{
    size_t rest = strlen(text) - strlen(words);
    return g_str_has_suffix(text, words) && (rest == 0 || text[rest - 1] == ' ');
}

static bool is_declared(const Restoring *restoring, const char *name)
{
    for (guint i = 0; i < restoring->declarations->len; i++)
        if (ends_with_words(restoring->declarations->pdata[i], name))
            return true;
    return false;
}

/* The longest system's name that the text ends with, or NULL. */
static const char *find_name(const Restoring *restoring, const char *text, bool may_be_new)
{
    size_t length = strlen(text);
    for (const char *at = text + length - MIN(length, LONGEST_NAME); *at; at++)
        if ((at == text || at[-1] == ' ') && (g_hash_table_contains(restoring->names, at) ||
                                              (may_be_new && is_declared(restoring, at))))
            return at;
    return NULL;
}

static void add_line(Restoring *restoring, const char *start, const char *end)
{
    g_string_append_c(g_string_append_len(restoring->out, start, end - start), '\n');
}

static void add_heading(Restoring *restoring, const char *heading, const char *direction)
{
    g_autofree char *scale = pattern_fetch(SCALE, heading, 0);
    g_autofree char *names = g_strndup(heading, strlen(heading) - (scale ? strlen(scale) : 0));
    g_autofree char *title = pattern_fetch(TITLE, names, 0);
    g_string_append_printf(restoring->out, "%s\n%s\n%s %s\n", title ? title : "",
                           names + (title ? strlen(title) : 0), scale ? scale : "", direction);
}

/* One or more, since a result that failed everywhere has no rows. */
static void add_headings(Restoring *restoring, const char *text)
{
    g_auto(GStrv) pieces = g_regex_split(pattern_compiled("(" DIRECTION ")"), text, 0);
    for (char **piece = pieces; *piece && *g_strstrip(*piece); piece += piece[1] ? 2 : 1)
        add_heading(restoring, piece[0], piece[1] ? piece[1] : "");
}

/* The title runs into the description, so it is cut short at a word. */
static void add_title(Restoring *restoring, const char *start, const char *end)
{
    const char *cut = end - start > LONGEST_TITLE ? memrchr(start, ' ', LONGEST_TITLE) : NULL;
    if (cut)
        g_string_append_printf(restoring->out, "%.*s...\n", (int)(cut - start), start);
    add_line(restoring, start, end);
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
    const char *value = last + (key ? match_end(key, 0) : 0);
    g_autofree char *guess = pattern_fetch(SOFTWARE_VALUE, value, 0);
    const char *earlier = earlier_key ? previous + match_end(earlier_key, 0) : "";
    size_t length = g_str_has_prefix(value, earlier) ? strlen(earlier) : 0;
    return value + MAX(length && value[length] == ' ' ? length : 0, guess ? strlen(guess) : 0);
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
        (start == text ? add_title : add_system)(restoring, piece, end);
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
        last[match_start(direction, 0)] = '\0';
    const char *end = end_of_systems(last, previous);
    add_system(restoring, last, end);
    return start + (end - last);
}

/* The name at the end of what comes before a row's dots, or NULL if they are no row's. */
static const char *name_of_row(const Restoring *restoring, const char *before, bool has_value,
                               bool is_first)
{
    const char *direction = g_strrstr(before, " Is Better ");
    const char *name = find_name(restoring, before, true);
    if (name || !has_value)
        return name;
    if (direction)
        return direction + strlen(" Is Better ");
    /* Dots and a number in the description are no row. */
    return is_first ? NULL : before;
}

typedef void TakeRow(Restoring *restoring, const char *headings, const char *name, const char *end,
                     bool is_first);

/* Returns what follows the last row. */
static const char *walk_rows(Restoring *restoring, TakeRow *take)
{
    const char *text = restoring->text;
    const char *start = text;
    g_autoptr(GMatchInfo) match = pattern_find(ROW_END, text);
    for (bool more = match != NULL; more; more = g_match_info_next(match, NULL)) {
        const char *dots = text + match_start(match, 0);
        g_autofree char *before = g_strchug(g_strndup(start, dots - start));
        const char *name =
            name_of_row(restoring, before, match_start(match, 1) >= 0, start == text);
        if (!name)
            continue;
        g_autofree char *headings = g_strndup(before, name - before);
        g_autofree char *end = g_match_info_fetch(match, 0);
        take(restoring, headings, name, end, start == text);
        start = text + match_end(match, 0);
    }
    return start;
}

static void note_name(Restoring *restoring, const char *headings G_GNUC_UNUSED, const char *name,
                      const char *end G_GNUC_UNUSED, bool is_first G_GNUC_UNUSED)
{
    g_hash_table_add(restoring->names, g_strdup(name));
}

static void add_row(Restoring *restoring, const char *headings, const char *name, const char *end,
                    bool is_first)
{
    bool starts_export = is_first || strstr(headings, HARDWARE);
    add_headings(restoring, starts_export ? add_preamble(restoring, headings) : headings);
    g_string_append_printf(restoring->out, "%s%s\n", name, end);
}

char *pts_restore_lines(const char *collapsed)
{
    g_autofree char *text = g_strstrip(pattern_replace("[ \\t\\n]{2,}|[\\t\\n]", collapsed, " "));
    g_autoptr(GPtrArray) declarations = g_ptr_array_new_with_free_func(g_free);
    for (const char *at = text; (at = strstr(at, HARDWARE)); at++) {
        size_t length = MIN(at - text, LONGEST_NAME);
        g_ptr_array_add(declarations, g_strndup(at - length, length));
    }
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Restoring restoring = { g_string_new(NULL), text, declarations, names };
    walk_rows(&restoring, note_name);
    const char *rest = walk_rows(&restoring, add_row);
    if (rest != text && pattern_matches(DIRECTION "$", rest))
        add_headings(&restoring, rest);
    else if (rest != text)
        g_string_append(restoring.out, rest);
    return g_string_free(restoring.out, false);
}
