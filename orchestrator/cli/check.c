#include "report/check.h"
#include "base/base.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "import/import.h"
#include "store/manage.h"

static bool conclude(History *history, const Options *options, GError **error)
{
    const RunData *run = history->run;
    history_add(history, run);
    g_autoptr(GString) text = report_render_check(history, options->format, error);
    if (!text || !output_write(options->output, text, error))
        return false;
    if (run->status != RUN_COMPLETE)
        return fail(error, "the run is not complete; 'vmtax report' shows what it lacks");
    g_autofree char *lack = check_what_lacks(history);
    if (lack)
        return fail(error, "the run is not complete: %s", lack);
    guint count = history_count(history, TREND_REGRESSED);
    return count == 0 || fail_as(error, ERROR_REGRESSION, "a regression in %u figure%s", count,
                                 text_plural(count));
}

static bool check_file(const char *path, const Options *options, GError **error)
{
    if (options->accept)
        return refuse(error, "--accept needs a store to remember it in; 'vmtax import' fills one");
    g_autoptr(GPtrArray) runs = import_file(path, error);
    if (!runs)
        return false;
    const RunData *run = runs->pdata[runs->len - 1];
    g_autoptr(History) history = history_new(run);
    for (guint i = 0; i + 1 < runs->len; i++) {
        const RunData *earlier = runs->pdata[i];
        if (run_data_share_history(&run->record, &earlier->record) && run_data_reached_end(earlier))
            history_add(history, earlier);
    }
    return conclude(history, options, error);
}

static void add_earlier(const RunData *earlier, gpointer history)
{
    history_add(history, earlier);
}

static bool check_stored(const char *path, const char *name, const Options *options, GError **error)
{
    g_autoptr(Store) store = results_open(path, error);
    int64_t number = 0;
    bool found = store && (name ? store_find_run(store, name, &number, error)
                                : store_find_latest_run(store, &number, error));
    g_autoptr(RunData) run = found ? store_load_run(store, number, error) : NULL;
    if (!run)
        return false;
    if (options->accept) {
        if (!run_data_reached_end(run))
            return refuse(error, "only a run that reached its end can be accepted; name another");
        g_autoptr(Store) writable = store_open_for_writing(path, error);
        if (!writable || !store_accept_run(writable, number, error))
            return false;
        run->is_accepted = true;
        if (options->reason) {
            g_autoptr(GDateTime) now = g_date_time_new_now_utc();
            g_autofree char *written = g_date_time_format(now, "%Y-%m-%dT%H:%M:%SZ");
            if (!store_add_note(writable, number, NOTE_ACCEPTED, options->reason, error))
                return false;
            run_data_add_note(run, &(RunNote){ NOTE_ACCEPTED, written, options->reason });
        }
    }
    g_autoptr(History) history = history_new(run);
    return store_read_history(store, run, add_earlier, history, error) &&
           conclude(history, options, error);
}

static bool check(const Options *options, GError **error)
{
    if (options->reason && !options->accept)
        return refuse(error,
                      "--reason goes with --accept; 'vmtax annotate' adds a note to any run");
    const char *name = options->arguments[0];
    bool names_file = name && g_file_test(name, G_FILE_TEST_EXISTS);
    g_autofree char *path = names_file ? import_resolve(name) : options_store_path(options);
    if (!report_validate_check_format(options->format, error) ||
        !output_check(options->output, path, error))
        return false;
    if (names_file && !import_is_store(path))
        return check_file(path, options, error);
    return check_stored(path, names_file ? NULL : name, options, error);
}

const Subcommand check_command = {
    .name = "check",
    .arguments = "[RUN | FILE]",
    .summary = "Compare a run with its study's earlier ones, and fail on a regression",
    .examples = "  vmtax check\n"
                "  vmtax check --format junit -o check.xml\n"
                "  vmtax check 42 --accept --reason 'the new microcode is here to stay'\n",
    .groups = TAKES_STORE | TAKES_OUTPUT | TAKES_GATE,
    .most_arguments = 1,
    .run = check,
};
