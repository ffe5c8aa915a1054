#include "base/base.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "import/import.h"

/* `trust` is NULL for the report itself. */
static bool write_run(const Options *options, const Trust *trust, GError **error)
{
    const char *const *names = TEXTS(options->arguments);
    const ReportOptions choices = {
        .format = options->format,
        .baseline = options->baseline,
        .workload_globs = TEXTS(options->workloads),
        .configurations = TEXTS(options->configurations),
        .colour = output_takes_colour(options->output),
        .trust = trust,
    };
    bool names_file = names[0] && (names[1] || g_file_test(names[0], G_FILE_TEST_EXISTS));
    if (names_file && (names[1] || !import_is_store(names[0]))) {
        for_each_text(name, names) {
            g_autofree char *file = import_resolve(name);
            if (!output_check(options->output, file, error))
                return false;
        }
        g_autoptr(GPtrArray) runs = import_together(names, error);
        return runs && results_write((const RunData *const *)runs->pdata, runs->len, &choices,
                                     options->output, error);
    }
    g_autofree char *path = names_file ? g_strdup(names[0]) : options_store_path(options);
    const char *name = names_file ? NULL : names[0];
    if (!output_check(options->output, path, error))
        return false;
    g_autoptr(Store) store = results_open(path, error);
    int64_t run = 0;
    if (store && store_find_run(store, name, &run, error))
        return results_print(store, run, &choices, options->output, error);
    return name && strpbrk(name, "./") ? fail_prefix(error, "there is no file %s", name) : false;
}

static bool report(const Options *options, GError **error)
{
    return write_run(options, NULL, error);
}

static bool decide(const Options *options, GError **error)
{
    Trust trust;
    return options_trust(options, &trust, error) && write_run(options, &trust, error);
}

const Subcommand decide_command = {
    .name = "decide",
    .arguments = "[RUN | FILE]",
    .summary = "Name a run's fastest safe configuration, on one page",
    .examples = "  vmtax decide\n"
                "  vmtax decide 3 --host-users trusted -o decision.html\n",
    .groups =
        TAKES_STORE | TAKES_DECISION | TAKES_OUTPUT | TAKES_COLUMNS | TAKES_WORKLOAD | TAKES_TRUST,
    .most_arguments = 1,
    .run = decide,
};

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
