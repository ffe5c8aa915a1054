#include "stats/stopping.h"

#include <math.h>

#define BISECTIONS 30

static bool is_precise(Certainty certainty, double precision)
{
    return certainty.rounds >= MINIMUM_ROUNDS && certainty.width <= precision;
}

/* An interval narrows with the root of the rounds. */
static double rounds_to_reach(Certainty certainty, double width, int rounds_left)
{
    double needed = isinf(certainty.width) ? 0 : certainty.rounds * pow(certainty.width / width, 2);
    double more = ceil(fmax(needed, MINIMUM_ROUNDS)) - certainty.rounds;
    return CLAMP(more, isinf(certainty.width) ? 1 : 0, rounds_left);
}

static double time_to_reach(const GPtrArray *bids, const Outlook *outlook, double width)
{
    double total_s = 0;
    double most_rounds = 0;
    for (guint i = 0; i < bids->len; i++) {
        Contender *bid = bids->pdata[i];
        double rounds =
            rounds_to_reach(bid->certainty, width, MAXIMUM_ROUNDS - outlook->rounds_done);
        total_s += rounds * bid->round_s;
        most_rounds = fmax(most_rounds, rounds);
    }
    return total_s + most_rounds * outlook->boots_s;
}

/* The narrowest width that the budget can give them all. Those that have it already must wait. */
static double affordable_width(const GPtrArray *bids, const Outlook *outlook)
{
    double narrow = outlook->method->precision;
    double wide = 10;
    if (outlook->method->rounds || time_to_reach(bids, outlook, narrow) <= outlook->left_s)
        return 0;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = sqrt(narrow * wide);
        *(time_to_reach(bids, outlook, middle) <= outlook->left_s ? &wide : &narrow) = middle;
    }
    return narrow;
}

/* Those that lack their first rounds go first, and then the widest. */
static int compare_bids(gconstpointer first, gconstpointer second)
{
    Certainty one = (*(const Contender *const *)first)->certainty;
    Certainty other = (*(const Contender *const *)second)->certainty;
    int by_rounds = MIN(one.rounds, MINIMUM_ROUNDS) - MIN(other.rounds, MINIMUM_ROUNDS);
    return by_rounds ? by_rounds : (one.width < other.width) - (one.width > other.width);
}

static bool fill_round(const GPtrArray *bids, const Outlook *outlook)
{
    double width = affordable_width(bids, outlook);
    double left_s = outlook->left_s - outlook->boots_s;
    bool has_any = false;
    for (guint i = 0; i < bids->len; i++) {
        Contender *bid = bids->pdata[i];
        bool can_wait = has_any && width > 0 && is_precise(bid->certainty, width);
        /* What a first round takes is only a guess, so it is always tried. */
        bool fits = bid->round_s <= left_s || (!has_any && outlook->rounds_done == 0);
        if (can_wait || !fits)
            continue;
        bid->is_chosen = has_any = true;
        left_s -= bid->round_s;
    }
    return has_any;
}

RoundChoice stopping_choose(const Outlook *outlook, Contender *contenders, guint count)
{
    const Method *method = outlook->method;
    g_autoptr(GPtrArray) bids = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        contenders[i].is_chosen = false;
        if (!contenders[i].is_wanted)
            continue;
        if (!method->rounds && is_precise(contenders[i].certainty, method->precision))
            contenders[i].is_wanted = false;
        else
            g_ptr_array_add(bids, &contenders[i]);
    }
    if (bids->len == 0 ||
        outlook->rounds_done >= (method->rounds ? method->rounds : MAXIMUM_ROUNDS))
        return ROUNDS_DONE;
    g_ptr_array_sort(bids, compare_bids);
    return fill_round(bids, outlook) ? ROUND_FOLLOWS : BUDGET_SPENT;
}
