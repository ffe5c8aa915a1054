/* `vmtax compare`: finds the two runs and their histories, and reports the one against the other.
 */
#include "base/base.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "import/import.h"

/* One of the two runs, with where its history is. */
typedef struct {
    Store *store;    /* NULL for a file that is no store */
    GPtrArray *runs; /* RunData, oldest first: all of such a file, or else the one */
    const RunData *run;
} Operand;

static void operand_clear(Operand *operand)
{
    g_clear_pointer(&operand->runs, g_ptr_array_unref);
    g_clear_pointer(&operand->store, store_close);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Operand, operand_clear)

/* Of one study's runs on one host the latest is meant, as for `check`. Any other mix is unclear. */
static bool read_file(const char *path, Operand *operand, GError **error)
{
    operand->runs = import_file(path, error);
    if (!operand->runs)
        return false;
    operand->run = operand->runs->pdata[operand->runs->len - 1];
    for_each(const RunData, run, operand->runs)
        if (!run_data_share_history(&operand->run->record, &run->record))
            return refuse(error,
                          "%s holds %u runs of different hosts or studies; 'vmtax import' it, and "
                          "name the run by its number",
                          path, operand->runs->len);
    return true;
}

static bool read_operand(const Options *options, const char *name, Operand *operand, GError **error)
{
    bool names_file = g_file_test(name, G_FILE_TEST_EXISTS);
    g_autofree char *path = names_file ? import_resolve(name) : options_store_path(options);
    if (!output_check(options->output, path, error))
        return false;
    if (names_file && !import_is_store(path))
        return read_file(path, operand, error);
    operand->store = results_open(path, error);
    int64_t number = 0;
    if (!operand->store ||
        !store_find_run(operand->store, names_file ? NULL : name, &number, error))
        return !names_file && strpbrk(name, "./") &&
               fail_prefix(error, "there is no file %s", name);
    RunData *run = store_load_run(operand->store, number, error);
    if (!run)
        return false;
    if (names_file)
        run->file = run_data_keep(run, path);
    operand->runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    g_ptr_array_add(operand->runs, run);
    operand->run = run;
    return true;
}

/* The two runs differ by what is being asked, so neither is a night of the other's history. */
static void add_night(Pair *pair, PairSide side, const RunData *night)
{
    for (PairSide either = 0; either < PAIR_SIDES; either++)
        if (g_strcmp0(night->record.uuid, pair->runs[either]->record.uuid) == 0)
            return;
    pair_add_night(pair, side, night);
}

static guint first_night(guint count)
{
    return count > MOST_PAIR_NIGHTS ? count - MOST_PAIR_NIGHTS : 0;
}

/* Only earlier runs count, so that the answer stays the same as the store grows. */
static bool add_history(Pair *pair, PairSide side, const Operand *operand, GError **error)
{
    const RunData *run = operand->run;
    if (!operand->store) {
        for (guint i = first_night(operand->runs->len - 1); i + 1 < operand->runs->len; i++)
            if (run_data_reached_end(operand->runs->pdata[i]))
                add_night(pair, side, operand->runs->pdata[i]);
        return true;
    }
    g_autoptr(GArray) numbers =
        store_list_history(operand->store, &run->record, run->number, error);
    if (!numbers)
        return false;
    for (guint i = first_night(numbers->len); i < numbers->len; i++) {
        g_autoptr(RunData) night =
            store_load_figures(operand->store, g_array_index(numbers, int64_t, i), error);
        if (!night)
            return false;
        add_night(pair, side, night);
    }
    return true;
}

static bool compare(const Options *options, GError **error)
{
    g_auto(Operand) a = { 0 };
    g_auto(Operand) b = { 0 };
    if (!read_operand(options, options->arguments[0], &a, error) ||
        !read_operand(options, options->arguments[1], &b, error))
        return false;
    g_autoptr(Pair) pair = pair_new(a.run, b.run, error);
    if (!pair || !add_history(pair, PAIR_A, &a, error) || !add_history(pair, PAIR_B, &b, error))
        return false;
    const ReportOptions choices = {
        .format = options->format,
        .workload_globs = TEXTS(options->workloads),
        .configurations = TEXTS(options->configurations),
        .colour = output_takes_colour(options->output),
        .pair = pair,
    };
    return results_write((const RunData *[]){ pair->joined }, 1, &choices, options->output, error);
}

const Subcommand compare_command = {
    .name = "compare",
    .arguments = "A B",
    .summary = "Compare two runs or files, such as before and after an update",
    .examples = "  vmtax compare 3 4\n"
                "  vmtax compare 3 4 --configuration default --workload 'redis*'\n"
                "  vmtax compare lab1.db lab2.db -o hosts.html\n"
                "  vmtax compare before.csv after.csv --format json\n",
    .groups = TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_CONFIGURATION | TAKES_WORKLOAD,
    .fewest_arguments = 2,
    .most_arguments = 2,
    .run = compare,
};
