/*
 * Only what the workload format cannot check is checked here. The rest is left to the reader of
 * that format, so that options and files have the same rules.
 */
#include "study/own-command.h"

#include "base/base.h"
#include "base/pattern.h"
#include "study/document.h"
#include "study/workload.h"

#define PLAIN "[\\w./,:+@%=-]"
#define LONGEST_NAME 24 /* so that it fits into a study's name too */
#define LONGEST_TITLE 100
#define USUAL_SCRATCH "512M"

void xml_append_attribute(GString *out, const char *name, const char *value)
{
    if (!value)
        return;
    g_autofree char *escaped = g_markup_escape_text(value, -1);
    g_string_append_printf(out, " %s=\"%s\"", name, escaped);
}

/* Quotes stay as they are, since people read and edit the result. */
static void append_element(GString *out, const char *element, const char *shell, const char *text)
{
    g_autofree char *markup = g_markup_escape_text(text, -1);
    g_autoptr(GString) escaped = g_string_new(markup);
    g_string_replace(escaped, "&apos;", "'", 0);
    g_string_replace(escaped, "&quot;", "\"", 0);
    g_string_append_printf(out, "    <%s", element);
    xml_append_attribute(out, "shell", shell);
    g_string_append_printf(out, ">%s</%s>\n", escaped->str, element);
}

/* A line of plain words needs no shell, whose start would count as the command's time. */
static void append_line(GString *out, const char *element, const char *line)
{
    bool is_plain = pattern_matches(
        "^(?!\\S*=|(?:cd|exec|exit|:|\\.)(?: |$))" PLAIN "+(?: +" PLAIN "+)*\\z", line);
    append_element(out, element, is_plain ? NULL : "sh", line);
}

static char *join_words(const char *const *words)
{
    GString *line = g_string_new(NULL);
    for_each_text(word, words) {
        g_autofree char *quoted =
            pattern_matches("^" PLAIN "+\\z", word) ? g_strdup(word) : g_shell_quote(word);
        text_append_item(line, " ", "%s", quoted);
    }
    return g_string_free(line, false);
}

static void append_command(GString *out, const OwnCommand *command)
{
    if (command->line) {
        append_line(out, "command", command->line);
        return;
    }
    g_autofree char *joined = join_words(command->words);
    g_autoptr(GString) line = g_string_new(joined);
    g_string_replace(line, "${", "$${", 0);
    if (strchr(command->words[0], '='))
        g_string_prepend(line, "env ");
    append_element(out, "command", NULL, line->str);
}

/* None if the line is more than quoting can explain. */
static GStrv split_line(const char *line)
{
    GStrv words = NULL;
    return line && g_shell_parse_argv(line, NULL, &words, NULL) ? words : g_new0(char *, 1);
}

static GStrv words_of(const OwnCommand *command)
{
    return command->line ? split_line(command->line) : g_strdupv((char **)command->words);
}

char *own_command_name(const OwnCommand *command)
{
    if (command->name)
        return g_strdup(command->name);
    g_auto(GStrv) words = words_of(command);
    for_each_text(word, words) {
        char *name = pattern_fetch(
            "^(?:[^=]*/)?([A-Za-z0-9][A-Za-z0-9._-]{0," G_STRINGIFY(LONGEST_NAME) "})[^/=]*\\z",
            word, 1);
        if (name)
            return name;
    }
    return g_strdup("command");
}

char *own_command_title(const OwnCommand *command)
{
    g_autofree char *whole = command->line ? g_strdup(command->line) : join_words(command->words);
    g_autofree char *line = text_one_line(whole);
    GString *title = g_string_new(NULL);
    const char *at = line;
    for (int length = 0; *at && length < LONGEST_TITLE; at = g_utf8_next_char(at), length++)
        if (g_unichar_isprint(g_utf8_get_char(at)))
            g_string_append_unichar(title, g_utf8_get_char(at));
    return g_string_free(g_string_append(title, *at ? "..." : ""), false);
}

/* Its path from the working directory, or NULL if it is not under that. */
static char *find_relative(const char *path)
{
    g_autofree char *here = g_canonicalize_filename(".", NULL);
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    if (g_str_equal(whole, here))
        return g_strdup(".");
    g_autofree char *inside = g_build_filename(here, "/", NULL);
    return g_str_has_prefix(whole, inside) ? g_strdup(whole + strlen(inside)) : NULL;
}

static bool is_covered(const GPtrArray *names, const char *name)
{
    for_each(const char, other, names)
        if (g_str_equal(other, ".") ||
            (g_str_has_prefix(name, other) && strchr("/", name[strlen(other)])))
            return true;
    return false;
}

static void append_copy(GString *out, GPtrArray *names, const char *name, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    texts_add(names, "%s", name);
    g_string_append(out, "    <file");
    xml_append_attribute(out, "name", name);
    xml_append_attribute(out, "from", whole);
    g_string_append(out, "/>\n");
}

/* Only regular files, since "." or "src" as an argument could bring in far more than was meant. */
static void append_named_files(GString *out, GPtrArray *names, GStrv taken)
{
    g_auto(GStrv) words = taken;
    for_each_text(word, words) {
        /* As in "--input=data" and "if=data". */
        const char *value = strchr(word, '=');
        const char *path = value && !g_file_test(word, G_FILE_TEST_EXISTS) ? value + 1 : word;
        g_autofree char *name = g_path_is_absolute(path) ? NULL : find_relative(path);
        if (name && g_file_test(path, G_FILE_TEST_IS_REGULAR) && !is_covered(names, name))
            append_copy(out, names, name, path);
    }
}

static bool append_files(GString *out, const OwnCommand *command, GError **error)
{
    g_autoptr(GPtrArray) names = texts_new();
    for_each_text(path, command->copies) {
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            return refuse(error, "--copy: there is no file or directory '%s'", path);
        g_autofree char *whole = g_canonicalize_filename(path, NULL);
        g_autofree char *name = find_relative(path);
        bool is_outside = !name;
        if (is_outside)
            name = g_path_get_basename(whole);
        if (is_outside && g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            return refuse(error, "--copy: two paths would both become '%s'; rename one", name);
        if (is_outside || !is_covered(names, name))
            append_copy(out, names, name, path);
    }
    for_each_text(line, command->setups)
        append_named_files(out, names, split_line(line));
    append_named_files(out, names, split_line(command->server));
    append_named_files(out, names, split_line(command->ready));
    append_named_files(out, names, words_of(command));
    return true;
}

static bool append_server(GString *out, const OwnCommand *command, GError **error)
{
    if (!command->server != !command->ready)
        return refuse(error, "--server and --ready go together: the first starts a server, and the "
                             "second is its TCP port, or a command that succeeds once it answers");
    if (!command->server)
        return true;
    g_string_append(out, "    <server>\n  ");
    append_line(out, "start", command->server);
    g_string_append(out, "  ");
    if (pattern_matches("^\\d+\\z", command->ready)) {
        if (!g_ascii_string_to_unsigned(command->ready, 10, 1, G_MAXUINT16, NULL, NULL))
            return refuse(error, "--ready takes a port from 1 to 65535, or a command");
        g_autofree char *probe = g_strconcat(": </dev/tcp/localhost/", command->ready, NULL);
        append_element(out, "probe", "bash", probe);
    } else {
        append_line(out, "probe", command->ready);
    }
    g_string_append(out, "    </server>\n");
    return true;
}

static bool append_figure(GString *out, const char *figure, GError **error)
{
    g_auto(GStrv) fields = g_strsplit(figure, ",", 4);
    if (g_strv_length(fields) != 4 || text_find_name(better_names, g_strstrip(fields[2])) < 0)
        return refuse(
            error,
            "--figure takes a name, a unit, 'lower' or 'higher' for what is better, and a "
            "pattern, as in 'p99,ms,lower,p99: (\\S+)', not '%s'",
            figure);
    g_autoptr(GString) pattern = g_string_new(fields[3]);
    g_string_replace(pattern, "${", "$${", 0);
    g_string_append(out, "    <metric");
    xml_append_attribute(out, "name", g_strstrip(fields[0]));
    xml_append_attribute(out, "unit", g_strstrip(fields[1]));
    xml_append_attribute(out, "better", fields[2]);
    xml_append_attribute(out, "pattern", pattern->str);
    g_string_append(out, "/>\n");
    return true;
}

bool own_command_write(const OwnCommand *command, GString *out, GError **error)
{
    g_autofree char *name = own_command_name(command);
    g_string_append(out, "  <own-workload");
    xml_append_attribute(out, "name", name);
    xml_append_attribute(out, "scratch", text_or(command->scratch, USUAL_SCRATCH));
    xml_append_attribute(out, "time-limit", command->time_limit);
    g_string_append(out, ">\n");
    for_each_text(list, command->packages) {
        g_autofree char *spaced = g_strdelimit(g_strdup(list), ",", ' ');
        append_element(out, "packages", NULL, spaced);
    }
    if (!append_files(out, command, error))
        return false;
    for_each_text(line, command->setups)
        append_line(out, "setup", line);
    if (!append_server(out, command, error))
        return false;
    append_command(out, command);
    for_each_text(figure, command->figures)
        if (!append_figure(out, figure, error))
            return false;
    if (!command->figures)
        g_string_append(out, "    <metric name=\"time\" wall-time=\"true\"/>\n");
    for_each_text(pattern, command->kept) {
        g_string_append(out, "    <keep");
        xml_append_attribute(out, "name", pattern);
        g_string_append(out, "/>\n");
    }
    g_string_append(out, "  </own-workload>\n");
    return true;
}
