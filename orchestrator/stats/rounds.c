/*
 * The round loop and its stopping rule. A workload is measured until its widest interval is as
 * narrow as the study's precision, within the least and the most rounds. A configuration that gets
 * there first leaves the workload, and the baseline stays for the others. Significance plays no
 * part, since stopping on it would produce false findings. Nor does the width of a metric that is
 * kept out of the summaries. Where the budget cannot give every workload that precision, the time
 * goes to the least certain ones.
 */
#include "stats/rounds.h"

#include "base/base.h"
#include "plan/schedule.h"
#include "stats/comparison.h"

#include <math.h>

#define BISECTIONS 30

/* Welford's running mean and sum of squares. */
typedef struct {
    int count;
    double mean;
    double squares;
} Moments;

typedef struct {
    Moments own;    /* of the rounds' logarithms */
    Moments paired; /* of their differences from the baseline's */
    bool is_aside;  /* the metric needs its first rounds, but no precision */
} CellSums;

struct Sums {
    GHashTable *workloads; /* name -> (metric and unit -> CellSums, by configuration) */
    guint configurations;
    guint baseline;
};

Sums *sums_new(void)
{
    Sums *sums = g_new0(Sums, 1);
    sums->workloads =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    return sums;
}

void sums_free(Sums *sums)
{
    if (sums)
        g_hash_table_unref(sums->workloads);
    g_free(sums);
}

static void add_rounds(Moments *moments, const GArray *rounds)
{
    for_each_struct(const RoundLog, round, rounds) {
        double step = round->log - moments->mean;
        moments->mean += step / ++moments->count;
        moments->squares += step * (round->log - moments->mean);
    }
}

static void add_series(Sums *sums, const Series *series)
{
    GHashTable *metrics = g_hash_table_lookup(sums->workloads, series->workload);
    if (!metrics) {
        metrics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        g_hash_table_insert(sums->workloads, g_strdup(series->workload), metrics);
    }
    g_autofree char *key = g_strjoin("\n", series->metric, series->unit, NULL);
    if (!g_hash_table_contains(metrics, key))
        g_hash_table_insert(metrics, g_strdup(key), g_new0(CellSums, sums->configurations));
    CellSums *cells = g_hash_table_lookup(metrics, key);
    for (guint i = 0; i < MIN(series->cell_count, sums->configurations); i++) {
        g_autoptr(GArray) pairs =
            estimate_pair_rounds(&series->cells[i], &series->cells[sums->baseline], series->better);
        add_rounds(&cells[i].own, series->cells[i].rounds);
        add_rounds(&cells[i].paired, pairs);
        cells[i].is_aside = series->is_aside;
    }
}

void sums_add(Sums *sums, const RunData *rounds)
{
    if (sums->configurations == 0 && rounds->configurations->len > 0) {
        sums->configurations = rounds->configurations->len;
        sums->baseline = comparison_default_baseline(rounds)->position;
    }
    for_each(const RunWorkload, workload, rounds->workloads) {
        g_autoptr(GPtrArray) collection = series_collect(rounds, workload);
        for_each(const Series, series, collection)
            add_series(sums, series);
    }
}

static void include(Certainty *least, const Moments *moments, bool is_aside)
{
    least->rounds = MIN(least->rounds, moments->count);
    if (is_aside)
        return;
    /* More rounds would not undo what rounding hides, so that plays no part here. */
    Estimate estimate = estimate_from_spread(moments->mean, moments->squares, moments->count, 0);
    least->width =
        fmax(least->width, isnan(estimate.high) ? INFINITY : estimate.high / estimate.ratio - 1);
}

Certainty sums_certainty(const Sums *sums, const char *workload, const bool *runs_in)
{
    GHashTable *metrics = g_hash_table_lookup(sums->workloads, workload);
    Certainty least = { 0, INT_MAX };
    g_autoptr(GList) all = metrics ? g_hash_table_get_values(metrics) : NULL;
    for (const GList *metric = all; metric; metric = metric->next) {
        const CellSums *cells = metric->data;
        const Moments *base = &cells[sums->baseline].own;
        bool has_base = runs_in[sums->baseline] && base->count > 0;
        bool compared = false;
        for (guint i = 0; i < sums->configurations; i++) {
            /* A column that no longer runs gets no more certain. Some places lack a metric. */
            if (i == sums->baseline || !runs_in[i] || cells[i].own.count == 0)
                continue;
            compared = true;
            include(&least, has_base ? &cells[i].paired : &cells[i].own, cells[i].is_aside);
        }
        /* With nothing to compare, it is the value itself that must be known. */
        if (!compared && has_base)
            include(&least, base, cells[sums->baseline].is_aside);
    }
    return least.rounds == INT_MAX ? (Certainty){ INFINITY, 0 } : least;
}

static bool is_precise(Certainty certainty, double precision)
{
    return certainty.rounds >= MINIMUM_ROUNDS && certainty.width <= precision;
}

static double time_to_reach(const GPtrArray *wanted, const RoundBudget *outlook, double width)
{
    double total_s = 0;
    double most_rounds = 0;
    for_each(RoundCandidate, candidate, wanted) {
        /* An interval narrows with the root of the rounds. */
        const Certainty now = candidate->certainty;
        double needed = isinf(now.width) ? 0 : now.rounds * pow(now.width / width, 2);
        double more = ceil(fmax(needed, MINIMUM_ROUNDS)) - now.rounds;
        double rounds =
            CLAMP(more, isinf(now.width) ? 1 : 0, MAXIMUM_ROUNDS - outlook->rounds_done);
        total_s += rounds * candidate->round_s;
        most_rounds = fmax(most_rounds, rounds);
    }
    return total_s + most_rounds * outlook->boots_s;
}

/* The narrowest width that the budget can give all the workloads; 0 if it limits none. */
static double affordable_width(const GPtrArray *wanted, const RoundBudget *outlook)
{
    double narrow = outlook->method->precision;
    double wide = 10;
    if (outlook->method->rounds || time_to_reach(wanted, outlook, narrow) <= outlook->left_s)
        return 0;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = sqrt(narrow * wide);
        if (time_to_reach(wanted, outlook, middle) <= outlook->left_s)
            wide = middle;
        else
            narrow = middle;
    }
    return narrow;
}

/* Workloads that lack their first rounds go first, and then those with the widest interval. */
static int compare_urgency(gconstpointer first, gconstpointer second)
{
    Certainty one = (*(const RoundCandidate *const *)first)->certainty;
    Certainty other = (*(const RoundCandidate *const *)second)->certainty;
    int by_rounds = MIN(one.rounds, MINIMUM_ROUNDS) - MIN(other.rounds, MINIMUM_ROUNDS);
    return by_rounds ? by_rounds : (one.width < other.width) - (one.width > other.width);
}

RoundChoice rounds_choose(const RoundBudget *outlook, RoundCandidate *candidates, guint count)
{
    const Method *method = outlook->method;
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        candidates[i].is_chosen = false;
        if (!candidates[i].is_wanted)
            continue;
        if (!method->rounds && is_precise(candidates[i].certainty, method->precision))
            candidates[i].is_wanted = false;
        else
            g_ptr_array_add(wanted, &candidates[i]);
    }
    if (wanted->len == 0 ||
        outlook->rounds_done >= (method->rounds ? method->rounds : MAXIMUM_ROUNDS))
        return ROUNDS_DONE;
    g_ptr_array_sort(wanted, compare_urgency);

    double width = affordable_width(wanted, outlook);
    double left_s = outlook->left_s - outlook->boots_s;
    bool has_any = false;
    for_each(RoundCandidate, candidate, wanted) {
        bool can_wait = has_any && width > 0 && is_precise(candidate->certainty, width);
        /* What a first round takes is only a guess, so it is always tried. */
        bool fits = candidate->round_s <= left_s || (!has_any && outlook->rounds_done == 0);
        if (can_wait || !fits)
            continue;
        candidate->is_chosen = has_any = true;
        left_s -= candidate->round_s;
    }
    return has_any ? ROUND_FOLLOWS : BUDGET_SPENT;
}

/*
 * Whether the configuration needs no more samples of the workload. Its pairs then stay as they are,
 * so it stays closed, and a resumed run finds the same.
 */
static bool is_closed(const Rounds *rounds, guint workload, guint configuration)
{
    guint baseline = rounds->sums->baseline;
    if (!rounds->closes_configurations || rounds->method->rounds || configuration == baseline)
        return false;
    g_autofree bool *pair = g_new0(bool, rounds->configuration_count);
    pair[configuration] = true;
    pair[baseline] = rounds->operations->runs_in(rounds, workload, baseline);
    Certainty certainty = sums_certainty(rounds->sums, rounds->candidates[workload].name, pair);
    return certainty.rounds >= ROUNDS_TO_LEAVE && is_precise(certainty, rounds->method->precision);
}

static bool choose_workloads(Rounds *rounds, RoundChoice *choice, GError **error)
{
    guint columns = rounds->configuration_count;
    g_autofree double *sample_s = g_new0(double, rounds->workload_count);
    g_autofree bool *runs = g_new0(bool, (gsize)columns * rounds->workload_count);
    RoundBudget outlook = { .method = rounds->method, .rounds_done = rounds->progress->rounds };
    if (!rounds->operations->look_ahead(rounds, &outlook, sample_s, error))
        return false;
    for (guint i = 0; i < rounds->workload_count; i++) {
        RoundCandidate *candidate = &rounds->candidates[i];
        bool *runs_in = runs + (gsize)i * columns;
        int samples = 0;
        bool runs_anywhere = false;
        for (guint j = 0; j < columns; j++) {
            runs_in[j] = rounds->operations->runs_in(rounds, i, j);
            runs_anywhere |= runs_in[j];
            samples += candidate->is_wanted && runs_in[j] && !is_closed(rounds, i, j);
        }
        candidate->round_s = samples * sample_s[i];
        candidate->is_wanted &= runs_anywhere;
        candidate->certainty = sums_certainty(rounds->sums, candidate->name, runs_in);
    }
    *choice = rounds_choose(&outlook, rounds->candidates, rounds->workload_count);
    for (guint i = 0; *choice != ROUNDS_DONE && i < rounds->workload_count; i++)
        rounds->was_short |= rounds->candidates[i].is_wanted && !rounds->candidates[i].is_chosen;
    return true;
}

/* The round that a process joins needs the sums, though its workloads are chosen. */
static bool catch_up(Rounds *rounds, GError **error)
{
    g_autofree double *sample_s = g_new0(double, rounds->workload_count);
    return rounds->operations->look_ahead(rounds, &(RoundBudget){ 0 }, sample_s, error);
}

/* By workload, then by configuration. */
static bool *list_open(Rounds *rounds)
{
    guint columns = rounds->configuration_count;
    bool *is_open = g_new0(bool, (gsize)columns * rounds->workload_count);
    rounds->is_uneven = false;
    for (guint i = 0; i < rounds->workload_count; i++) {
        for (guint j = 0; rounds->candidates[i].is_chosen && j < columns; j++) {
            bool has_left = is_closed(rounds, i, j);
            is_open[i * columns + j] = !has_left;
            rounds->is_uneven |= has_left && rounds->operations->runs_in(rounds, i, j);
        }
    }
    return is_open;
}

static bool make_round(Rounds *rounds, GError **error)
{
    RunProgress *progress = rounds->progress;
    int round = progress->rounds + 1;
    guint columns = rounds->configuration_count;
    g_autofree bool *is_open = list_open(rounds);
    g_autofree guint *configurations = schedule_visits(rounds->seed, round, rounds->boots, columns);
    g_autofree guint *order = schedule_workloads(rounds->seed, round, rounds->workload_count);
    for (; progress->visits < (int)columns; progress->visits++) {
        guint configuration = configurations[progress->visits];
        g_autoptr(GArray) workloads = g_array_new(false, false, sizeof(guint));
        for (guint i = 0; i < rounds->workload_count; i++)
            if (is_open[order[i] * columns + configuration] &&
                rounds->operations->runs_in(rounds, order[i], configuration))
                g_array_append_val(workloads, order[i]);
        if (!rounds->operations->visit(rounds, configuration, workloads, error))
            return false;
        if (rounds->is_suspended)
            return true;
    }
    progress->rounds++;
    progress->visits = 0;
    return !rounds->operations->end_round || rounds->operations->end_round(rounds, error);
}

bool rounds_make(Rounds *rounds, RoundChoice *ending, GError **error)
{
    while (!rounds->is_out_of_time) {
        *ending = ROUND_FOLLOWS;
        if (rounds->is_in_round ? !catch_up(rounds, error)
                                : !choose_workloads(rounds, ending, error))
            return false;
        if (*ending != ROUND_FOLLOWS)
            return true;
        rounds->is_in_round = false;
        if (!make_round(rounds, error))
            return false;
        if (rounds->is_suspended)
            return true;
    }
    *ending = BUDGET_SPENT;
    return true;
}
