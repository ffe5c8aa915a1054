#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"

static bool report(const Options *options, GError **error)
{
    const char *name = options->arguments[0];
    bool names_file = name && g_file_test(name, G_FILE_TEST_IS_REGULAR);
    g_autofree char *path = names_file ? g_strdup(name) : options_store_path(options);
    if (!output_check(options->output, path, error))
        return false;
    g_autoptr(Store) store = results_open(path, error);
    int64_t run = 0;
    if (!store || !store_find_run(store, names_file ? NULL : name, &run, error))
        return false;
    const ReportOptions choices = {
        .format = options->format,
        .baseline = options->baseline,
        .workload_globs = (const char *const *)options->workloads,
        .configurations = (const char *const *)options->configurations,
    };
    return results_print(store, run, &choices, options->output, error);
}

const Subcommand report_command = {
    .name = "report",
    .arguments = "[RUN | FILE]",
    .summary = "Compare the configurations of a run, by default the newest",
    .examples = "  vmtax report\n"
                "  vmtax report 3 --baseline default --workload 'redis*'\n"
                "  vmtax report lab1.db --format csv -o samples.csv\n",
    .groups = TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_COLUMNS | TAKES_WORKLOAD,
    .most_arguments = 1,
    .run = report,
};
