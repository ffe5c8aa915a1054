#include "import/import.h"
#include "cli/commands.h"
#include "cli/terminal.h"

#include <inttypes.h>
#include <stdio.h>

static GPtrArray *read_all(GStrv paths, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    for (char **path = paths; *path; path++) {
        GPtrArray *runs = import_file(*path, error);
        if (!runs)
            return NULL;
        g_ptr_array_extend_and_steal(all, runs);
    }
    runs_sort_by_time(all);
    return g_steal_pointer(&all);
}

static bool import(const Options *options, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_autoptr(GPtrArray) runs = read_all(options->arguments, error);
    g_autoptr(Store) store = runs ? store_open_for_writing(path, error) : NULL;
    if (!store || !store_import(store, runs, error))
        return false;
    guint added = 0;
    g_autoptr(GHashTable) told = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < runs->len; i++) {
        const RunData *run = runs->pdata[i];
        if (run->number == 0)
            continue;
        added++;
        printf("%" PRId64 "\n", run->number);
        if (run->source && run->status == RUN_RUNNING)
            terminal_say("warning: run %" PRId64 " has not ended in %s, and importing that again "
                         "will not bring it up to date",
                         run->number, run->source);
        for (guint j = 0; !run->source && j < run->warnings->len; j++)
            if (g_hash_table_add(told, run->warnings->pdata[j]))
                terminal_say("warning: %s", (const char *)run->warnings->pdata[j]);
    }
    terminal_say("Added %u run(s) to %s, which had %u already.", added, path, runs->len - added);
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
