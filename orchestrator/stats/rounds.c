#include "stats/rounds.h"

#include "plan/schedule.h"

static bool choose_workloads(Rounds *rounds, RoundChoice *choice, GError **error)
{
    guint columns = rounds->configuration_count;
    g_autofree double *sample_s = g_new0(double, rounds->workload_count);
    g_autofree bool *runs = g_new0(bool, (gsize)rounds->workload_count *columns);
    Outlook outlook = { .method = rounds->method, .rounds_done = rounds->progress->rounds };
    if (!rounds->operations->look_ahead(rounds, &outlook, sample_s, error))
        return false;
    for (guint i = 0; i < rounds->workload_count; i++) {
        Contender *contender = &rounds->contenders[i];
        bool *runs_in = runs + (gsize)i * columns;
        int samples = 0;
        for (guint j = 0; j < columns; j++) {
            runs_in[j] = rounds->operations->runs_in(rounds, i, j);
            samples += runs_in[j];
        }
        contender->round_s = samples * sample_s[i];
        contender->is_wanted &= samples > 0;
        contender->certainty = sums_certainty(rounds->sums, contender->name, runs_in);
    }
    *choice = stopping_choose(&outlook, rounds->contenders, rounds->workload_count);
    for (guint i = 0; *choice != ROUNDS_DONE && i < rounds->workload_count; i++)
        rounds->was_short |= rounds->contenders[i].is_wanted && !rounds->contenders[i].is_chosen;
    return true;
}

static bool make_round(Rounds *rounds, GError **error)
{
    RunProgress *progress = rounds->progress;
    int round = progress->rounds + 1;
    g_autofree guint *configurations =
        schedule_configurations(rounds->seed, round, rounds->configuration_count);
    g_autofree guint *order = schedule_workloads(rounds->seed, round, rounds->workload_count);
    for (; progress->visits < (int)rounds->configuration_count; progress->visits++) {
        guint configuration = configurations[progress->visits];
        g_autoptr(GArray) workloads = g_array_new(false, false, sizeof(guint));
        for (guint i = 0; i < rounds->workload_count; i++)
            if (rounds->contenders[order[i]].is_chosen &&
                rounds->operations->runs_in(rounds, order[i], configuration))
                g_array_append_val(workloads, order[i]);
        if (!rounds->operations->visit(rounds, configuration, workloads, error))
            return false;
    }
    progress->rounds++;
    progress->visits = 0;
    return !rounds->operations->end_round || rounds->operations->end_round(rounds, error);
}

bool rounds_make(Rounds *rounds, RoundChoice *ending, GError **error)
{
    while (!rounds->is_out_of_time) {
        *ending = ROUND_FOLLOWS;
        if (!rounds->is_in_round && !choose_workloads(rounds, ending, error))
            return false;
        if (*ending != ROUND_FOLLOWS)
            return true;
        rounds->is_in_round = false;
        if (!make_round(rounds, error))
            return false;
    }
    *ending = BUDGET_SPENT;
    return true;
}
