#include "import/import.h"
#include "base/base.h"
#include "cli/commands.h"
#include "cli/terminal.h"

/* `told` is the set of warnings that have been printed. */
static void warn_of_run(const RunData *run, GHashTable *told)
{
    if (run->source && run->status == RUN_RUNNING)
        terminal_say("warning: run %" PRId64 " has not ended in %s; import that again once it has",
                     run->number, run->source);
    for (guint i = 0; !run->source && i < run->warnings->len; i++)
        if (g_hash_table_add(told, run->warnings->pdata[i]))
            terminal_say("warning: %s", (const char *)run->warnings->pdata[i]);
}

/* A run that came in several parts is counted once. */
static void tell_outcomes(const GPtrArray *runs, const ImportOutcome *outcomes, const char *path)
{
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) all = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) changed = g_hash_table_new(g_int64_hash, g_int64_equal);
    guint added = 0;
    for (guint i = 0; i < runs->len; i++) {
        RunData *run = runs->pdata[i];
        g_hash_table_add(all, &run->number);
        if (outcomes[i] == IMPORT_KNOWN)
            continue;
        added += outcomes[i] == IMPORT_ADDED;
        if (g_hash_table_add(changed, &run->number))
            printf("%" PRId64 "\n", run->number);
        warn_of_run(run, told);
    }
    guint updated = g_hash_table_size(changed) - added;
    guint known = g_hash_table_size(all) - g_hash_table_size(changed);
    if (updated > 0)
        terminal_say("Added %u run(s) to %s and brought %u up to date; it had %u more already.",
                     added, path, updated, known);
    else
        terminal_say("Added %u run(s) to %s, which had %u already.", added, path, known);
}

static bool import(const Options *options, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    for_each_text(file, options->arguments) {
        GPtrArray *more = import_file(file, error);
        if (!more)
            return false;
        g_ptr_array_extend_and_steal(runs, more);
    }
    run_data_sort_by_time(runs);
    g_autoptr(Store) store = store_open_for_import(path, error);
    g_autofree ImportOutcome *outcomes = g_new0(ImportOutcome, runs->len);
    if (!store || !store_import(store, runs, outcomes, error))
        return false;
    tell_outcomes(runs, outcomes, path);
    return true;
}

const Subcommand import_command = {
    .name = "import",
    .arguments = "FILE...",
    .summary = "Add the runs of CSV files, PTS results or other stores to the store",
    .examples = "  vmtax import nights/*.csv\n"
                "  vmtax import composite.xml --store lab.db\n"
                "  vmtax import lab1.db lab2.db\n",
    .groups = TAKES_STORE,
    .fewest_arguments = 1,
    .most_arguments = G_MAXUINT,
    .run = import,
};
