#include "cli/terminal.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define COLUMNS 80
#define ROWS 24
#define ERASE_DOWN "\r\033[J"

static bool redraws;
static bool step_is_shown;
static TerminalPanel panel;
static char *last_result;

void terminal_clear_step(void)
{
    if (step_is_shown)
        fputs(ERASE_DOWN, stderr);
    step_is_shown = false;
}

void terminal_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_printable(text, -1);
    text_disarm_commands(printable);
    terminal_clear_step();
    fflush(stdout);
    fprintf(stderr, "%s\n", printable);
}

void terminal_set_panel(TerminalPanel new_panel)
{
    panel = new_panel;
    g_clear_pointer(&last_result, g_free);
}

const char *terminal_last_result(void)
{
    return last_result;
}

/* A terminal may give a combining character no column, and then a line is only shorter. */
static int width_of(gunichar character)
{
    return g_unichar_iswide(character) ? 2 : 1;
}

int terminal_width(const char *text)
{
    g_autofree char *printable = text_one_line(text);
    int width = 0;
    for (const char *at = printable; *at; at = g_utf8_next_char(at))
        width += width_of(g_utf8_get_char(at));
    return width;
}

char *terminal_cut(const char *text, int columns)
{
    char *printable = text_one_line(text);
    if (terminal_width(printable) <= columns)
        return printable;
    char *end = printable;
    for (int width = 0; (width += width_of(g_utf8_get_char(end))) < columns;)
        end = g_utf8_next_char(end);
    end[0] = '~';
    end[1] = '\0';
    return printable;
}

/*
 * A line that wrapped could not be erased. The cursor goes back to the first line, so that erasing
 * works whatever has been typed or resized since. One write draws it all.
 */
static void redraw_step(const char *text, const char *ending)
{
    struct winsize window = { 0 };
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    int columns = MAX(1, (window.ws_col ? window.ws_col : COLUMNS) - 1);
    int rows = MAX(0, (window.ws_row ? window.ws_row : ROWS) - 2);
    g_autoptr(GPtrArray) lines = texts_new();
    if (panel)
        panel(lines, columns, rows);
    /* A panel has the time left. */
    if (lines->len > 0 || (int)strlen(ending) > columns / 2)
        ending = "";
    g_autofree char *step = terminal_cut(text, columns - (int)strlen(ending));
    g_autoptr(GString) screen = g_string_new(NULL);
    g_string_printf(screen, ERASE_DOWN "%s%s", step, ending);
    int count = MIN((int)lines->len, rows);
    for (int i = 0; i < count; i++) {
        g_autofree char *line = terminal_cut(lines->pdata[i], columns);
        g_string_append_printf(screen, "\r\n%s", line);
    }
    if (count > 0)
        g_string_append_printf(screen, "\r\033[%dA", count);
    fputs(screen->str, stderr);
    step_is_shown = true;
}

static void show_progress(ProgressKind kind, const char *text, int64_t remaining_s)
{
    if (kind == PROGRESS_RESULT && redraws) {
        g_free(last_result);
        last_result = g_strdup(text);
        return;
    }
    if (kind != PROGRESS_STEP) {
        terminal_say("%s%s", kind == PROGRESS_WARNING ? "warning: " : "", text);
        return;
    }
    g_autofree char *remaining = text_format_duration(MAX(remaining_s, 0));
    g_autofree char *ending =
        remaining_s < 0 ? g_strdup("") : g_strdup_printf(" (about %s left)", remaining);
    if (redraws)
        redraw_step(text, ending);
    else
        terminal_say("%s%s", text, ending);
}

static bool is_capable_terminal(int fd)
{
    return isatty(fd) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void terminal_install(void)
{
    redraws = is_capable_terminal(STDERR_FILENO);
    progress_set_sink(show_progress);
}

void print_hanging(FILE *stream, const char *label, const char *text)
{
    g_autofree char *printable = text_printable(text, -1);
    g_auto(GStrv) words = g_strsplit_set(printable, " \n", -1);
    int indent = (int)strlen(label);
    int column = indent;
    fputs(label, stream);
    for (char **word = words; *word; word++) {
        int length = (int)g_utf8_strlen(*word, -1);
        if (column > indent && column + 1 + length > COLUMNS)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        else if (column > indent)
            column += fprintf(stream, " ");
        fputs(*word, stream);
        column += length;
    }
    fputc('\n', stream);
}

void print_row(const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *padded = g_strdup_printf("%-16s ", label);
    print_hanging(stdout, padded, text);
}

bool terminal_can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

bool terminal_ask(const char *question)
{
    terminal_clear_step();
    fprintf(stderr, "%s [y/N] ", question);
    struct pollfd waits[] = {
        { .fd = STDIN_FILENO, .events = POLLIN },
        { .fd = interrupt_fd(), .events = POLLIN },
    };
    while (poll(waits, G_N_ELEMENTS(waits), -1) < 0)
        continue;
    char answer[64];
    if (waits[1].revents || !fgets(answer, sizeof(answer), stdin)) {
        fputc('\n', stderr);
        return false;
    }
    g_strstrip(answer);
    return g_ascii_strcasecmp(answer, "y") == 0 || g_ascii_strcasecmp(answer, "yes") == 0;
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat first_status, second_status;
    if (stat(first, &first_status) == 0 && stat(second, &second_status) == 0)
        return first_status.st_dev == second_status.st_dev &&
               first_status.st_ino == second_status.st_ino;
    g_autofree char *first_absolute = g_canonicalize_filename(first, NULL);
    g_autofree char *second_absolute = g_canonicalize_filename(second, NULL);
    return g_str_equal(first_absolute, second_absolute);
}

bool output_check(const char *path, const char *store_path, GError **error)
{
    if (!path || g_str_equal(path, "-"))
        return true;
    if (store_path && is_same_file(path, store_path))
        return refuse(error, "--output would overwrite the store %s; name another file", path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return refuse(error, "--output takes a file, and %s is a directory", path);
    g_autofree char *directory = g_path_get_dirname(path);
    if (access(access(path, F_OK) == 0 ? path : directory, W_OK) != 0) {
        fail_errno(error, "cannot write %s", path);
        return fail_recode(error, ERROR_REFUSED);
    }
    return true;
}

bool output_takes_colour(const char *path)
{
    const char *no_colour = g_getenv("NO_COLOR");
    return (!path || g_str_equal(path, "-")) && is_capable_terminal(STDOUT_FILENO) &&
           !(no_colour && *no_colour);
}

static bool is_file(const Output *output)
{
    return output->path && !g_str_equal(output->path, "-");
}

void output_append(Output *output, const GString *text)
{
    terminal_clear_step();
    if (output->error_number)
        return;
    if (!output->stream)
        output->stream = is_file(output) ? fopen(output->path, "we") : stdout;
    if (!output->stream || fwrite(text->str, 1, text->len, output->stream) != text->len)
        output->error_number = errno;
}

bool output_finish(Output *output, const GString *text, GError **error)
{
    output_append(output, text);
    FILE *stream = g_steal_pointer(&output->stream);
    if (stream && (is_file(output) ? fclose(stream) : fflush(stream)) != 0)
        output->error_number = errno;
    errno = output->error_number;
    return errno == 0 || fail_errno(error, "cannot write %s",
                                    is_file(output) ? output->path : "to standard output");
}

bool output_write(const char *path, const GString *text, GError **error)
{
    return output_finish(&(Output){ .path = path }, text, error);
}
