#include "cli/commands.h"
#include "cli/terminal.h"
#include "study/catalog.h"

static bool show(const Options *options, GError **error)
{
    const char *source = catalog_source(options->arguments[0], error);
    if (!source || !output_check(options->output, NULL, error))
        return false;
    g_autoptr(GString) text = g_string_new(source);
    return output_write(options->output, text, error);
}

const Subcommand show_command = {
    .name = "show",
    .arguments = "NAME",
    .summary = "Print a built-in study or workload, to copy and edit",
    .examples = "  vmtax show l1tf -o my-study.xml\n"
                "  vmtax show redis\n",
    .groups = TAKES_OUTPUT,
    .fewest_arguments = 1,
    .most_arguments = 1,
    .run = show,
};
