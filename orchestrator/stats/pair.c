/*
 * Copies what two runs have in common into one, so that every format can report it as it reports a
 * run. A workload whose definition differs is another benchmark and stays out, since a ratio would
 * show the change of the work. Another version of its program, or of a file that it copies in, is
 * what the user wants to compare.
 */
#include "stats/pair.h"

#include "base/base.h"

#include <math.h>

const char *const pair_side_names[PAIR_SIDES] = { "a", "b" };

PairSide pair_side_of(const RunConfiguration *configuration)
{
    return configuration->position % PAIR_SIDES;
}

const RunConfiguration *pair_on_side(const Pair *pair, const RunConfiguration *configuration,
                                     PairSide side)
{
    guint first = configuration->position - pair_side_of(configuration);
    return pair->joined->configurations->pdata[first + side];
}

const RunConfiguration *pair_original(const Pair *pair, const RunConfiguration *configuration)
{
    return pair->originals->pdata[configuration->position];
}

const RunInvocation *pair_find_sample(const RunData *run, const char *workload)
{
    const RunWorkload *found = run_data_workload(run, workload);
    if (!found)
        return NULL;
    for_each(const RunExecution, execution, found->executions)
        if (execution_counts(execution))
            return execution->invocation;
    return NULL;
}

/* An import has no definition, and is taken at its word. */
static bool is_redefined(const RunData *one, const RunData *other, const char *workload)
{
    const RunInvocation *first = pair_find_sample(one, workload);
    const RunInvocation *second = pair_find_sample(other, workload);
    if (!first || !second || !first->definition_hash || !second->definition_hash ||
        g_str_equal(first->definition_hash, second->definition_hash))
        return false;
    const char *lineage = run_spec_workload(one->spec, workload)->lineage;
    return !lineage || g_strcmp0(lineage, run_spec_workload(other->spec, workload)->lineage) != 0;
}

static void add_configuration(Pair *pair, PairSide side, const RunConfiguration *original)
{
    g_autofree char *name = g_strconcat(original->record.name, "@", pair_side_names[side], NULL);
    run_data_add_configuration(pair->joined,
                               &(ConfigurationRecord){ name, original->record.place });
    g_ptr_array_add(pair->originals, (RunConfiguration *)original);
}

static char *list_configurations(const RunData *run)
{
    GPtrArray *names = texts_new();
    for_each(const RunConfiguration, configuration, run->configurations)
        texts_add(names, "'%s'", configuration->record.name);
    return texts_join(names, ", ");
}

static bool join_configurations(Pair *pair, GError **error)
{
    const RunData *a = pair->runs[PAIR_A];
    const RunData *b = pair->runs[PAIR_B];
    /* Two results of PTS are usually named after what tells them apart. */
    bool are_single = a->configurations->len == 1 && b->configurations->len == 1;
    for_each(const RunConfiguration, own, a->configurations) {
        const RunConfiguration *other =
            are_single ? b->configurations->pdata[0] : run_data_configuration(b, own->record.name);
        if (!other)
            continue;
        add_configuration(pair, PAIR_A, own);
        add_configuration(pair, PAIR_B, other);
    }
    if (pair->originals->len > 0)
        return true;
    g_autofree char *first = list_configurations(a);
    g_autofree char *second = list_configurations(b);
    return refuse(error,
                  "the runs have no configuration in common: the first has %s, and the second %s; "
                  "name two runs of one study",
                  *first ? first : "none", *second ? second : "none");
}

static bool join_workloads(Pair *pair, GError **error)
{
    for_each(RunWorkload, own, pair->runs[PAIR_A]->workloads) {
        const RunWorkload *other = run_data_workload(pair->runs[PAIR_B], own->name);
        if (!other)
            continue;
        if (is_redefined(pair->runs[PAIR_A], pair->runs[PAIR_B], own->name)) {
            g_ptr_array_add(pair->redefined, own);
            continue;
        }
        run_data_copy_workload(pair->joined, other);
        run_data_copy_workload(pair->joined, own);
    }
    if (pair->joined->workloads->len > 0)
        return true;
    if (pair->redefined->len == 0)
        return refuse(error, "the runs have no workload in common; name two runs of one study");
    return refuse(error,
                  "every workload that the runs share, such as '%s', has another definition or "
                  "size in the second, so a ratio would show only that; repeat one of the runs "
                  "with the other's workloads and --size",
                  ((const RunWorkload *)pair->redefined->pdata[0])->name);
}

static void copy_visits(Pair *pair, PairSide side)
{
    RunData *joined = pair->joined;
    /* Each run's rounds stay its own, or a resumed round of one would supersede the other's. */
    g_hash_table_remove_all(joined->visits_by_round);
    for_each(const RunVisit, visit, pair->runs[side]->visits) {
        guint position = side;
        while (position < pair->originals->len &&
               pair->originals->pdata[position] != visit->configuration)
            position += PAIR_SIDES;
        if (position >= pair->originals->len)
            continue;
        const RunConfiguration *configuration = joined->configurations->pdata[position];
        VisitRecord record = visit->record;
        record.configuration = configuration->record.name;
        RunVisit *copy = run_data_add_visit(joined, &record, &visit->outcome);
        for_each(const RunExecution, execution, visit->executions) {
            const ExecutionRecord sample = execution_record(execution);
            if (run_data_workload(joined, sample.workload))
                run_data_add_execution(joined, copy, &sample, execution->status);
        }
    }
}

static const char *keep_if_equal(const char *first, const char *second)
{
    return g_strcmp0(first, second) == 0 ? first : NULL;
}

Pair *pair_new(const RunData *a, const RunData *b, GError **error)
{
    const RunRecord record = {
        .host_name = keep_if_equal(a->record.host_name, b->record.host_name),
        .study = keep_if_equal(a->record.study, b->record.study),
        .started = b->record.started,
        .precision = fmax(a->record.precision, b->record.precision),
        .emulated = a->record.emulated || b->record.emulated,
        .imported = a->record.imported && b->record.imported,
    };
    g_autoptr(Pair) pair = g_new(Pair, 1);
    *pair = (Pair){
        .runs = { a, b },
        .joined = run_data_new(&record, RUN_COMPLETE, NULL),
        .originals = g_ptr_array_new(),
        .redefined = g_ptr_array_new(),
        .nights =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref),
    };
    if (!join_configurations(pair, error) || !join_workloads(pair, error))
        return NULL;
    copy_visits(pair, PAIR_A);
    copy_visits(pair, PAIR_B);
    return g_steal_pointer(&pair);
}

void pair_free(Pair *pair)
{
    if (!pair)
        return;
    run_data_free(pair->joined);
    g_ptr_array_unref(pair->originals);
    g_ptr_array_unref(pair->redefined);
    g_hash_table_unref(pair->nights);
    g_free(pair);
}

/* The lengths keep names that run into each other apart. */
static char *key_of(const Series *series, guint position)
{
    return g_strdup_printf("%u %d %zu %zu %s%s%s", position, series->better,
                           strlen(series->workload), strlen(series->metric), series->workload,
                           series->metric, series->unit);
}

static void add_cell(Pair *pair, const Series *series, const RunConfiguration *joined,
                     const Cell *cell)
{
    const RoundLog night = { .round = pair->history[pair_side_of(joined)],
                             .samples = (int)cell->rounds->len,
                             .log = rounds_mean(cell->rounds) };
    if (!isfinite(night.log) || series->has_namesake)
        return;
    g_autofree char *key = key_of(series, joined->position);
    GArray *nights = g_hash_table_lookup(pair->nights, key);
    if (!nights) {
        nights = g_array_new(false, false, sizeof(RoundLog));
        g_hash_table_insert(pair->nights, g_steal_pointer(&key), nights);
    }
    g_array_append_val(nights, night);
}

void pair_add_night(Pair *pair, PairSide side, const RunData *night)
{
    g_assert(pair->history[side] < MOST_PAIR_NIGHTS);
    for_each(const RunWorkload, workload, night->workloads) {
        if (!run_data_workload(pair->joined, workload->name) ||
            is_redefined(night, pair->runs[side], workload->name))
            continue;
        g_autoptr(GPtrArray) collection = series_collect(night, workload);
        for_each(const RunConfiguration, joined, pair->joined->configurations) {
            const RunConfiguration *own =
                run_data_configuration(night, pair_original(pair, joined)->record.name);
            if (!own || pair_side_of(joined) != side)
                continue;
            for_each(const Series, series, collection)
                add_cell(pair, series, joined, &series->cells[own->position]);
        }
    }
    pair->history[side]++;
}

static bool has_namesakes(const RunData *run, const char *workload)
{
    g_autoptr(GPtrArray) collection = series_collect(run, run_data_workload(run, workload));
    for_each(const Series, series, collection)
        if (series->has_namesake)
            return true;
    return false;
}

GPtrArray *pair_collect(const Pair *pair, const RunWorkload *workload)
{
    bool by_version = has_namesakes(pair->runs[PAIR_A], workload->name) ||
                      has_namesakes(pair->runs[PAIR_B], workload->name);
    GPtrArray *collection = series_collect_by(pair->joined, workload, by_version);
    for_each(Series, series, collection) {
        for (guint i = 0; i < series->cell_count; i++) {
            g_autofree char *key = key_of(series, i);
            series->cells[i].nights = g_hash_table_lookup(pair->nights, key);
        }
    }
    return collection;
}
