#include "run/exit-budget.h"

#include <math.h>

/* The highest rates of one workload, over all configurations. NAN without a sample. */
typedef struct {
    int round; /* of its latest sample */
    double before_round;
    double so_far;
} Rates;

void exit_budget_add(ExitBudget *budget, const char *workload, int round, double exits_per_s)
{
    if (!budget->rates)
        budget->rates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Rates *rates = g_hash_table_lookup(budget->rates, workload);
    if (!rates) {
        rates = g_memdup2(&(Rates){ round, NAN, NAN }, sizeof(Rates));
        g_hash_table_insert(budget->rates, g_strdup(workload), rates);
    }
    if (round != rates->round)
        *rates = (Rates){ round, rates->so_far, rates->so_far };
    rates->so_far = fmax(rates->so_far, exits_per_s);
}

bool exit_budget_allows(const ExitBudget *budget, const char *workload, int round)
{
    const Rates *rates = budget->rates ? g_hash_table_lookup(budget->rates, workload) : NULL;
    if (!rates || budget->is_unavailable)
        return false;
    double per_s = round == rates->round ? rates->before_round : rates->so_far;
    return per_s * fmax(budget->cost_ns, LEAST_COUNTING_NS) / 1e9 <= NEGLIGIBLE_SHARE;
}

void exit_budget_clear(ExitBudget *budget)
{
    g_clear_pointer(&budget->rates, g_hash_table_unref);
}
