/* `label` and `annotate`: a user's own words on a run. */
#include "base/base.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "store/manage.h"

/* The run is found by reading, so that a mistake neither makes a store nor migrates one. */
static Store *open_run(const Options *options, const char *noun, int64_t *number, GError **error)
{
    if (!options->clear == !options->arguments[1])
        return null_after(refuse(error, "give either a %s or --clear after the run", noun));
    g_autofree char *path = options_store_path(options);
    g_autoptr(Store) reader = results_open(path, error);
    if (!reader || !store_find_run(reader, options->arguments[0], number, error))
        return NULL;
    g_clear_pointer(&reader, store_close);
    return store_open_for_writing(path, error);
}

static bool label(const Options *options, GError **error)
{
    const char *text = options->arguments[1];
    int64_t number = 0;
    g_autoptr(Store) store = open_run(options, "label", &number, error);
    if (!store || !store_label_run(store, number, text, error))
        return false;
    if (text)
        terminal_say("Run %" PRId64 " has the label '%s'.", number, text);
    else
        terminal_say("Run %" PRId64 " has no label now.", number);
    return true;
}

const Subcommand label_command = {
    .name = "label",
    .arguments = "RUN [LABEL]",
    .summary = "Give a run a name, which every command takes for RUN",
    .examples = "  vmtax label 12 before-microcode\n"
                "  vmtax label before-microcode --clear\n",
    .groups = TAKES_STORE | TAKES_CLEAR,
    .fewest_arguments = 1,
    .most_arguments = 2,
    .run = label,
};

static bool annotate(const Options *options, GError **error)
{
    const char *text = options->arguments[1];
    if (text && !text[strspn(text, " \t\r\n")])
        return refuse(error, "the note is empty; --clear removes a run's notes");
    int64_t number = 0;
    g_autoptr(Store) store = open_run(options, "note", &number, error);
    if (!store || !(text ? store_add_note(store, number, NOTE_PLAIN, text, error)
                         : store_clear_notes(store, number, error)))
        return false;
    terminal_say(text ? "Added the note to run %" PRId64 "."
                      : "Removed the notes of run %" PRId64 ".",
                 number);
    return true;
}

const Subcommand annotate_command = {
    .name = "annotate",
    .arguments = "RUN ['NOTE']",
    .summary = "Add a note to a run, which its reports show",
    .examples = "  vmtax annotate 12 'A fan failed during this one.'\n"
                "  vmtax annotate 12 --clear\n",
    .groups = TAKES_STORE | TAKES_CLEAR,
    .fewest_arguments = 1,
    .most_arguments = 2,
    .run = annotate,
};
