#include "base/base.h"
#include "cli/commands.h"
#include "cli/memory.h"
#include "cli/terminal.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <unistd.h>

typedef enum {
    EXIT_DONE = 0,
    EXIT_FINDING = 1,
    EXIT_REFUSED = 2,
    EXIT_INCOMPLETE = 3,
    EXIT_NOT_RESTORED = 4,
    EXIT_BUSY = 5,
} ExitStatus;

static const Subcommand *const commands[] = {
    &doctor_command, &snapshot_command, &list_command,   &show_command,     &plan_command,
    &try_command,    &shell_command,    &run_command,    &status_command,   &resume_command,
    &extend_command, &restore_command,  &report_command, &compare_command,  &log_command,
    &import_command, &check_command,    &label_command,  &annotate_command, &remove_command,
    &prune_command,  &image_command,    &watch_command,  &advise_command,   &decide_command,
};

static void print_usage(FILE *stream)
{
    fputs("vmtax measures what CPU-vulnerability mitigations cost KVM guests.\n\n"
          "Usage: vmtax COMMAND [OPTION...]\n\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with 'vmtax run quick', which changes nothing on the host.\n"
          "'vmtax COMMAND --help' gives a command's options, and 'vmtax --version' the version.\n",
          stream);
}

static const Subcommand *find_command(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = { NULL };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(commands[i]->name, name))
            return commands[i];
        names[i] = commands[i]->name;
    }
    g_autofree char *suggestion = text_suggest(name, names);
    refuse(error, "there is no command '%s'; %s", name, suggestion);
    return NULL;
}

static bool dispatch(char **argv, GError **error)
{
    if (g_str_equal(argv[0], "--version")) {
        puts("vmtax " VMTAX_VERSION);
        return true;
    }
    bool wants_help = g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[0]);
    if (wants_help && !argv[1]) {
        print_usage(stdout);
        return true;
    }
    char *help_argv[] = { argv[1], "--help", NULL };
    if (wants_help)
        argv = help_argv;
    const Subcommand *command = find_command(argv[0], error);
    g_auto(Options) options = { 0 };
    return command && options_parse(command, argv, &options, error) &&
           command->run(&options, error);
}

static ExitStatus status_of(const GError *error)
{
    if (error_is(error, ERROR_REFUSED) || error_is(error, ERROR_NOT_FOUND))
        return EXIT_REFUSED;
    if (error_is(error, ERROR_REGRESSION) || error_is(error, ERROR_NOT_SAFE))
        return EXIT_FINDING;
    if (error_is(error, ERROR_NOT_RESTORED))
        return EXIT_NOT_RESTORED;
    return error_is(error, ERROR_BUSY) ? EXIT_BUSY : EXIT_INCOMPLETE;
}

int main(int argc, char **argv)
{
    memory_exit_when_exhausted(EXIT_INCOMPLETE);
    /* Otherwise the store or a link could be given a closed stream's number, and be printed into.
     */
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
    /* Only the character set: numbers must read and print alike everywhere. */
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_REFUSED;
    }
    terminal_install();
    g_autoptr(GError) error = NULL;
    if (dispatch(argv + 1, &error) && (fflush(stdout) != 0 || ferror(stdout)))
        fail_errno(&error, "cannot write to standard output");
    terminal_clear_step();
    if (!error)
        return EXIT_DONE;
    terminal_say("vmtax: %s", error->message);
    return status_of(error);
}
