/*
 * `remove` and `prune`. Both choose their runs from a store that is only read, and close it before
 * they ask, so that an open question holds nobody up. `remove` takes what it is told to, and warns.
 * `prune` keeps whatever something still rests on.
 */
#include "base/base.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/run-list.h"
#include "cli/terminal.h"
#include "stats/reliance.h"
#include "store/manage.h"

#include <sys/stat.h>

static GHashTable *numbers_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void numbers_add(GHashTable *numbers, int64_t number)
{
    g_hash_table_add(numbers, g_memdup2(&number, sizeof(number)));
}

/* The history of `latest`, the last of `numbers`, without the runs in `going`, which may be NULL.
 */
static History *replay(Store *store, const RunData *latest, const GArray *numbers,
                       GHashTable *going, GError **error)
{
    g_autoptr(History) history = history_new(latest);
    for_each_struct(const int64_t, number, numbers) {
        if (*number == latest->number || (going && g_hash_table_contains(going, number)))
            continue;
        g_autoptr(RunData) earlier = store_load_figures(store, *number, error);
        if (!earlier)
            return NULL;
        history_add(history, earlier);
    }
    history_add(history, latest);
    return g_steal_pointer(&history);
}

/*
 * Adds to `needed` those of one history's `candidates` that its gate rests on. A replay without the
 * others proves that they can go. If it comes out otherwise, all are needed.
 */
static bool find_needed_in(Store *store, const GArray *numbers, GHashTable *candidates,
                           GHashTable *needed, GError **error)
{
    g_autoptr(RunData) latest =
        store_load_figures(store, g_array_index(numbers, int64_t, numbers->len - 1), error);
    g_autoptr(History) whole = latest ? replay(store, latest, numbers, NULL, error) : NULL;
    if (!whole)
        return false;
    g_autofree bool *is_needed = g_new(bool, numbers->len);
    reliance_find(whole, is_needed);
    g_autoptr(GHashTable) going = numbers_new();
    for (guint i = 0; i < numbers->len; i++)
        if (!is_needed[i] && g_hash_table_contains(candidates, &g_array_index(numbers, int64_t, i)))
            numbers_add(going, g_array_index(numbers, int64_t, i));
    if (g_hash_table_size(going) > 0) {
        g_autoptr(History) part = replay(store, latest, numbers, going, error);
        if (!part)
            return false;
        if (!reliance_is_alike(whole, part))
            g_hash_table_remove_all(going);
    }
    for_each_struct(const int64_t, number, numbers)
        if (!g_hash_table_contains(going, number))
            numbers_add(needed, *number);
    return true;
}

/* A set that has the number of each of these RunListing that `vmtax check` rests on. */
static GHashTable *find_needed(Store *store, const GPtrArray *runs, GError **error)
{
    g_autoptr(GHashTable) candidates = numbers_new();
    g_autoptr(GHashTable) seen = numbers_new();
    g_autoptr(GHashTable) needed = numbers_new();
    for_each(const RunListing, run, runs)
        numbers_add(candidates, run->number);
    for_each(const RunListing, run, runs) {
        if (g_hash_table_contains(seen, &run->number))
            continue;
        const RunRecord record = { .host_uuid = run->host_uuid,
                                   .host_name = run->host,
                                   .study = run->study,
                                   .emulated = run->emulated };
        g_autoptr(GArray) numbers = store_list_history(store, &record, 0, error);
        if (!numbers)
            return NULL;
        bool is_new = false;
        for_each_struct(const int64_t, number, numbers) {
            is_new |= !g_hash_table_contains(seen, number);
            numbers_add(seen, *number);
        }
        if (is_new && numbers->len >= FEWEST_NIGHTS &&
            !find_needed_in(store, numbers, candidates, needed, error))
            return NULL;
    }
    return g_steal_pointer(&needed);
}

static uint64_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* The runs are gone whether or not this works. Takes the store, since closing empties its log. */
static void give_space_back(Store *store, const char *path)
{
    uint64_t before = size_of(path);
    g_autoptr(GError) problem = NULL;
    store_compact(store, &problem);
    store_close(store);
    if (problem)
        terminal_say("The file keeps its size for now, since %s. New runs will use the space, and "
                     "the next 'vmtax prune' gives it back.",
                     problem->message);
    if (size_of(path) >= before)
        return;
    g_autofree char *from = g_format_size_full(before, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *to = g_format_size_full(size_of(path), G_FORMAT_SIZE_IEC_UNITS);
    terminal_say("The store has shrunk from %s to %s.", from, to);
}

/* The runs have been shown. */
static bool ask_and_remove(const char *path, const GPtrArray *runs, const Options *options,
                           GError **error)
{
    g_autofree char *what = g_strdup_printf("%u run%s", runs->len, text_plural(runs->len));
    if (options->dry_run) {
        terminal_say("Without --dry-run, this removes %s from %s.", what, path);
        return true;
    }
    if (!options->yes && !terminal_can_ask())
        return refuse(error, "there is no terminal to ask on; add --yes to remove %s for good",
                      what);
    g_autofree char *question = g_strdup_printf("Remove %s for good?", what);
    if (!options->yes && !terminal_ask(question))
        return refuse(error, "nothing was removed");
    g_autoptr(Store) store = store_open_for_writing(path, error);
    if (!store || !store_remove_runs(store, runs, error))
        return false;
    for_each(const RunListing, run, runs) {
        g_autofree char *kept = files_kept_of_run(path, run->uuid);
        g_autoptr(GError) problem = NULL;
        if (!files_remove_tree(kept, &problem))
            terminal_say("warning: %s", problem->message);
    }
    terminal_say("Removed %s from %s.", what, path);
    give_space_back(g_steal_pointer(&store), path);
    return true;
}

static void print_runs(const GPtrArray *runs)
{
    run_list_print(stdout, runs);
    fflush(stdout);
}

/* Those of `all` that the arguments name, borrowed. */
static GPtrArray *find_named(Store *store, const GPtrArray *all, const Options *options,
                             GError **error)
{
    g_autoptr(GHashTable) numbers = numbers_new();
    for_each_text(name, options->arguments) {
        int64_t number = 0;
        if (!store_find_run(store, name, &number, error))
            return NULL;
        numbers_add(numbers, number);
    }
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    for_each(RunListing, run, all) {
        if (!g_hash_table_contains(numbers, &run->number))
            continue;
        if (run->is_live)
            return null_after(fail_as(error, ERROR_BUSY,
                                      "run %" PRId64 " is still going on; let it end, or stop it "
                                      "first",
                                      run->number));
        g_ptr_array_add(runs, run);
    }
    return g_steal_pointer(&runs);
}

static bool remove_named(const Options *options, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_autoptr(Store) store = results_open(path, error);
    g_autoptr(GPtrArray) all = store ? store_list_runs(store, error) : NULL;
    g_autoptr(GPtrArray) runs = all ? find_named(store, all, options, error) : NULL;
    g_autoptr(GHashTable) needed = runs ? find_needed(store, runs, error) : NULL;
    if (!needed)
        return false;
    g_clear_pointer(&store, store_close);
    print_runs(runs);
    g_autoptr(GString) in_history = g_string_new(NULL);
    for_each(const RunListing, run, runs) {
        if (run->is_accepted)
            terminal_say("warning: the levels of run %" PRId64 " were accepted; without it, 'vmtax "
                         "check' goes by the levels before it",
                         run->number);
        else if (g_hash_table_contains(needed, &run->number))
            text_append_item(in_history, ", ", "%" PRId64, run->number);
    }
    if (in_history->len > 0)
        terminal_say("warning: 'vmtax check' rests on run %s, so its verdicts may change",
                     in_history->str);
    return ask_and_remove(path, runs, options, error);
}

const Subcommand remove_command = {
    .name = "remove",
    .arguments = "RUN...",
    .summary = "Remove runs from the store, after asking",
    .examples = "  vmtax remove 12 13\n"
                "  vmtax remove first-try --store lab1.db --yes\n",
    .groups = TAKES_STORE | TAKES_REMOVAL,
    .fewest_arguments = 1,
    .most_arguments = G_MAXUINT,
    .run = remove_named,
};

typedef enum {
    KEEP_LIVE,
    KEEP_LABELLED,
    KEEP_ACCEPTED,
    KEEP_NEEDED,
    KEEP_NOT,
} Keeping;

static Keeping why_keep(const RunListing *run, const Options *options, GHashTable *needed)
{
    if (run->is_live)
        return KEEP_LIVE;
    if (run->label && !options->label)
        return KEEP_LABELLED;
    if (options->forget_history)
        return KEEP_NOT;
    if (run->is_accepted)
        return KEEP_ACCEPTED;
    return needed && g_hash_table_contains(needed, &run->number) ? KEEP_NEEDED : KEEP_NOT;
}

/* Takes out of `runs` those to keep, and counts them. `needed` may be NULL. */
static void spare(GPtrArray *runs, const Options *options, GHashTable *needed, guint *kept)
{
    for (guint i = runs->len; i-- > 0;) {
        Keeping reason = why_keep(runs->pdata[i], options, needed);
        if (reason == KEEP_NOT)
            continue;
        kept[reason]++;
        g_ptr_array_remove_index(runs, i);
    }
}

static void tell_kept(const guint *kept)
{
    static const char *const reasons[KEEP_NOT] = {
        [KEEP_LIVE] = "still going on",
        [KEEP_LABELLED] = "with a label; --label or 'vmtax remove' takes such runs",
        [KEEP_ACCEPTED] = "whose levels were accepted; --forget-history takes such runs",
        [KEEP_NEEDED] = "that 'vmtax check' rests on; --forget-history takes such runs",
    };
    for (Keeping reason = 0; reason < KEEP_NOT; reason++)
        if (kept[reason] > 0)
            terminal_say("Keeping %u run%s %s.", kept[reason], text_plural(kept[reason]),
                         reasons[reason]);
}

static bool prune(const Options *options, GError **error)
{
    if (!options->older_than)
        return refuse(error, "'prune' needs an age, such as --older-than 90d");
    RunFilter filter;
    if (!run_filter_parse(options, &filter, error))
        return false;
    g_autofree char *path = options_store_path(options);
    g_autoptr(Store) store = store_open_for_reading(path, error);
    g_autoptr(GPtrArray) all = store ? store_list_runs(store, error) : NULL;
    if (!all)
        return false;
    g_autoptr(GPtrArray) runs = run_filter_apply(&filter, all);
    guint kept[KEEP_NOT] = { 0 };
    spare(runs, options, NULL, kept);
    g_autoptr(GHashTable) needed =
        options->forget_history ? numbers_new() : find_needed(store, runs, error);
    if (!needed)
        return false;
    g_clear_pointer(&store, store_close);
    spare(runs, options, needed, kept);
    if (runs->len > 0)
        print_runs(runs);
    tell_kept(kept);
    if (runs->len > 0)
        return ask_and_remove(path, runs, options, error);
    terminal_say("There is nothing from before %s to remove.", filter.before);
    Store *writer = options->dry_run ? NULL : store_open_for_writing(path, NULL);
    if (writer)
        give_space_back(writer, path);
    return true;
}

const Subcommand prune_command = {
    .name = "prune",
    .arguments = "--older-than AGE",
    .summary = "Remove old runs that nothing rests on, after asking",
    .examples = "  vmtax prune --older-than 90d --dry-run\n"
                "  vmtax prune --older-than 2026-01-01 --study quick --forget-history\n"
                "  sudo vmtax prune --older-than 7d --status interrupted --yes\n",
    .groups = TAKES_STORE | TAKES_RUN_FILTER | TAKES_REMOVAL | TAKES_PRUNING,
    .run = prune,
};
