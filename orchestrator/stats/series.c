/*
 * Sorts a workload's samples into cells, one for each metric and configuration. Only samples that
 * count get in. A cell also has each round's mean logarithm, which is what the estimates compare.
 */
#include "stats/series.h"

#include "base/base.h"

#include <math.h>

#define SAMPLES_AT_FIRST 4
#define ROUNDS_AT_FIRST 8

typedef struct {
    double dividend;
    double divisor;
} Quotient;

/* One counter in one cell. Each quotient is summed over the samples that have its divisor. */
typedef struct {
    const char *name;
    Quotient per_sample;
    Quotient per_s;
    Quotient per_exit;
} CounterSums;

static void free_series(gpointer data)
{
    Series *series = data;
    for (guint i = 0; i < series->cell_count; i++) {
        g_array_unref(series->cells[i].rounds);
        g_free(series->cells[i].values);
        g_clear_pointer(&series->cells[i].counters, g_array_unref);
    }
    g_free(series->cells);
    g_free(series);
}

/* A run keeps equal texts once, so their addresses can be compared. */
static guint hash_name(gconstpointer data)
{
    const Series *series = data;
    return g_direct_hash(series->metric) * 31 + g_direct_hash(series->unit);
}

static gboolean have_one_name(gconstpointer first, gconstpointer second)
{
    const Series *one = first;
    const Series *other = second;
    return one->metric == other->metric && one->unit == other->unit && one->better == other->better;
}

static gboolean have_one_version(gconstpointer first, gconstpointer second)
{
    return have_one_name(first, second) &&
           ((const Series *)first)->version == ((const Series *)second)->version;
}

/* Adds the series to `all` and `index` if it is new. */
static Series *series_of(GPtrArray *all, GHashTable *index, const RunData *run,
                         const RunInvocation *invocation, const ValueRecord *value)
{
    const Series wanted = {
        .workload = invocation->workload,
        .version = invocation->version,
        .definition = invocation->definition_hash,
        .origin = invocation->origin,
        .metric = value->metric,
        .unit = value->unit,
        .better = value->better,
        .cell_count = run->configurations->len,
    };
    Series *series = g_hash_table_lookup(index, &wanted);
    if (!series) {
        series = g_memdup2(&wanted, sizeof wanted);
        series->cells = g_new0(Cell, series->cell_count);
        /* Most cells of a large import have no rounds, so the empty ones share an array. */
        g_autoptr(GArray) no_rounds = g_array_new(false, false, sizeof(RoundLog));
        for (guint i = 0; i < series->cell_count; i++)
            series->cells[i].rounds = g_array_ref(no_rounds);
        g_ptr_array_add(all, series);
        g_hash_table_add(index, series);
    }
    series->is_aside |= value->is_aside || value->may_be_zero;
    series->may_be_zero |= value->may_be_zero;
    /* Linux and Windows may have different ones, and which ran first is chance. */
    if (!series->version ||
        (invocation->version && strcmp(invocation->version, series->version) < 0))
        series->version = invocation->version;
    return series;
}

static int compare_rounds(gconstpointer first, gconstpointer second)
{
    return ((const Sample *)first)->round - ((const Sample *)second)->round;
}

/* The samples are sorted first, since an import may have its rounds in any order. */
static void collect_rounds(Cell *cell, bool may_be_zero)
{
    if (cell->samples == cell->samples_without_round)
        return;
    g_autoptr(GArray) sorted = g_array_sized_new(false, false, sizeof(Sample), cell->samples);
    g_array_sort(g_array_append_vals(sorted, cell->values, cell->samples), compare_rounds);
    g_array_unref(cell->rounds);
    GArray *rounds = cell->rounds =
        g_array_sized_new(false, false, sizeof(RoundLog), ROUNDS_AT_FIRST);
    RoundLog *entry = NULL;
    for_each_struct(const Sample, sample, sorted) {
        bool is_valid = sample->value > 0 || (may_be_zero && sample->value == 0);
        if (sample->round <= 0 || !is_valid)
            continue;
        if (!entry || entry->round != sample->round) {
            g_array_append_val(rounds, ((RoundLog){ .round = sample->round }));
            entry = &g_array_index(rounds, RoundLog, rounds->len - 1);
        }
        entry->samples++;
        double logarithm = sample->value > 0 ? log(sample->value) : NAN;
        entry->log += (logarithm - entry->log) / entry->samples;
        entry->mean += (sample->value - entry->mean) / entry->samples;
    }
}

static void add_value(Cell *cell, int round, double value, double stated_mean)
{
    /* The room doubles, so it is used up whenever the count is a power of two. */
    size_t count = cell->samples++;
    if (count == 0 || (count >= SAMPLES_AT_FIRST && (count & (count - 1)) == 0))
        cell->values = g_renew(Sample, cell->values, MAX(2 * count, SAMPLES_AT_FIRST));
    cell->values[count] = (Sample){ round, value };
    /* A mean that an import states is the one to report, to its last digit. */
    cell->sum += stated_mean > 0 ? stated_mean : value;
    cell->samples_without_round += round <= 0;
}

static void add_to_quotient(Quotient *quotient, double dividend, double divisor)
{
    quotient->dividend += dividend;
    quotient->divisor += divisor;
}

/* `name` is the run's own copy, so its address identifies it. */
static CounterSums *sums_of(Cell *cell, const char *name)
{
    if (!cell->counters)
        cell->counters = g_array_new(false, false, sizeof(CounterSums));
    for_each_struct(CounterSums, sums, cell->counters)
        if (sums->name == name)
            return sums;
    g_array_append_val(cell->counters, ((CounterSums){ .name = name }));
    return &g_array_index(cell->counters, CounterSums, cell->counters->len - 1);
}

static void add_counters(Cell *cell, const RunExecution *execution)
{
    int64_t exits = counter_value(execution->counters, COUNTER_EXITS);
    for (size_t i = 0; i < execution->counters.count; i++) {
        CounterSums *sums = sums_of(cell, execution->counters.items[i].name);
        double value = (double)execution->counters.items[i].value;
        add_to_quotient(&sums->per_sample, value, 1);
        if (execution->duration_ns > 0)
            add_to_quotient(&sums->per_s, value, (double)execution->duration_ns / 1e9);
        if (exits != COUNTER_UNAVAILABLE)
            add_to_quotient(&sums->per_exit, value, (double)exits);
    }
}

GPtrArray *series_collect(const RunData *run, const RunWorkload *workload)
{
    /* Only in an import does another version mean another result. */
    return series_collect_by(run, workload, run->record.imported);
}

GPtrArray *series_collect_by(const RunData *run, const RunWorkload *workload, bool by_version)
{
    GPtrArray *all = g_ptr_array_new_with_free_func(free_series);
    g_autoptr(GHashTable) index =
        g_hash_table_new(hash_name, by_version ? have_one_version : have_one_name);
    for_each(const RunExecution, execution, workload->executions) {
        if (!execution_counts(execution))
            continue;
        for (guint j = 0; j < execution->value_count; j++) {
            const ValueRecord *value = &execution->values[j];
            Series *series = series_of(all, index, run, execution->invocation, value);
            Cell *cell = &series->cells[execution->visit->configuration->position];
            add_value(cell, execution->visit->record.round, value->value, execution->stated_mean);
            add_counters(cell, execution);
        }
    }
    for_each(Series, series, all) {
        series->work_class = workload->work_class;
        for (guint j = 0; j < series->cell_count; j++)
            collect_rounds(&series->cells[j], series->may_be_zero);
    }
    if (by_version) {
        g_autoptr(GHashTable) names = g_hash_table_new(hash_name, have_one_name);
        for_each(Series, series, all) {
            Series *earlier = g_hash_table_lookup(names, series);
            if (earlier)
                earlier->has_namesake = series->has_namesake = true;
            else
                g_hash_table_add(names, series);
        }
    }
    return all;
}

bool series_is_mechanism(const Series *series)
{
    return series->work_class == CLASS_MECHANISM && !series->is_aside;
}

double cell_mean(const Cell *cell)
{
    return cell->samples ? (double)(cell->sum / cell->samples) : NAN;
}

Spread cell_spread(const Cell *cell)
{
    Spread spread = { NAN, NAN, NAN };
    long double squares = 0;
    for (int i = 0; i < cell->samples; i++) {
        spread.least = fmin(spread.least, cell->values[i].value);
        spread.most = fmax(spread.most, cell->values[i].value);
        squares += powl((long double)cell->values[i].value - cell_mean(cell), 2);
    }
    if (cell->samples > 1)
        spread.deviation = (double)sqrtl(squares / (cell->samples - 1));
    return spread;
}

double rounds_mean(const GArray *rounds)
{
    double sum = 0;
    for_each_struct(const RoundLog, round, rounds)
        sum += round->log;
    return rounds->len ? sum / rounds->len : NAN;
}

static double divide(Quotient quotient)
{
    return quotient.divisor > 0 ? quotient.dividend / quotient.divisor : NAN;
}

CounterRates cell_counter(const Cell *cell, const char *name)
{
    for (guint i = 0; cell->counters && i < cell->counters->len; i++) {
        const CounterSums *sums = &g_array_index(cell->counters, CounterSums, i);
        if (g_str_equal(sums->name, name))
            return (CounterRates){ divide(sums->per_sample), divide(sums->per_s),
                                   divide(sums->per_exit) };
    }
    return (CounterRates){ NAN, NAN, NAN };
}
