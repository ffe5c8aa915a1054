#include "base/base.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "import/import.h"

static bool report_files(const char *const *paths, const ReportOptions *choices, const char *output,
                         GError **error)
{
    for (const char *const *path = paths; *path; path++) {
        g_autofree char *file = import_resolve(*path);
        if (!output_check(output, file, error))
            return false;
    }
    g_autoptr(GPtrArray) runs = import_together(paths, error);
    return runs &&
           results_write((const RunData *const *)runs->pdata, runs->len, choices, output, error);
}

static bool report_stored(const char *path, const char *name, const ReportOptions *choices,
                          const char *output, GError **error)
{
    if (!output_check(output, path, error))
        return false;
    g_autoptr(Store) store = results_open(path, error);
    int64_t run = 0;
    if (store && store_find_run(store, name, &run, error))
        return results_print(store, run, choices, output, error);
    return name && strpbrk(name, "./") ? fail_prefix(error, "there is no file %s", name) : false;
}

static bool report(const Options *options, GError **error)
{
    const char *const *names = (const char *const *)options->arguments;
    const ReportOptions choices = {
        .format = options->format,
        .baseline = options->baseline,
        .workload_globs = (const char *const *)options->workloads,
        .configurations = (const char *const *)options->configurations,
        .colour = output_takes_colour(options->output),
    };
    bool names_file = names[0] && (names[1] || g_file_test(names[0], G_FILE_TEST_EXISTS));
    if (names_file && (names[1] || !import_is_store(names[0])))
        return report_files(names, &choices, options->output, error);
    g_autofree char *path = names_file ? g_strdup(names[0]) : options_store_path(options);
    return report_stored(path, names_file ? NULL : names[0], &choices, options->output, error);
}

const Subcommand report_command = {
    .name = "report",
    .arguments = "[RUN | FILE...]",
    .summary = "Compare the configurations of a run, by default the newest",
    .examples = "  vmtax report\n"
                "  vmtax report 3 --baseline default --workload 'redis*'\n"
                "  vmtax report lab1.db --format csv -o samples.csv\n"
                "  vmtax report samples.csv\n"
                "  vmtax report off/composite.xml on/composite.xml\n",
    .groups = TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_COLUMNS | TAKES_WORKLOAD,
    .most_arguments = G_MAXUINT,
    .run = report,
};
