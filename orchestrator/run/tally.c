#include "run/tally.h"

#include "base/base.h"

/* A cause that voids every visit would keep the host exposed all night, for nothing. */
#define MOST_VOIDS_IN_A_ROW 3

static const struct {
    bool has_opened;
    NextStep next;
    NextStep next_if_never_opened;
} policy[] = {
    [VISIT_VERIFIED] = { true, NEXT_GO_ON },
    [VISIT_VOID] = { true, NEXT_GO_ON },
    [VISIT_LOST_IN_WORKLOAD] = { true, NEXT_REPEAT_WITHOUT_WORKLOAD },
    [VISIT_LOST_LIBVIRT] = { true, NEXT_REPEAT },
    [VISIT_LOST_LIBVIRT_AT_START] = { false, NEXT_REPEAT, NEXT_REPEAT },
    [VISIT_NOT_STARTED] = { false, NEXT_REPEAT, NEXT_END_RUN },
    [VISIT_IGNORED] = { false, NEXT_REPEAT, NEXT_DROP_CONFIGURATION },
    [VISIT_UNREACHABLE] = { false, NEXT_DROP_CONFIGURATION, NEXT_DROP_CONFIGURATION },
    [VISIT_ABORTED] = { false, NEXT_END_RUN, NEXT_END_RUN },
};

VisitHistory tally_judge(VisitHistory before, VisitResult result)
{
    VisitHistory after = before;
    after.has_opened |= policy[result].has_opened;
    after.next = after.has_opened ? policy[result].next : policy[result].next_if_never_opened;
    /* A workload that kills its guest is dropped by its own rule, so it makes no streak. */
    if (result == VISIT_VERIFIED)
        after.void_streak = 0;
    else if (result != VISIT_LOST_IN_WORKLOAD)
        after.void_streak++;
    if (after.void_streak >= MOST_VOIDS_IN_A_ROW &&
        (after.next == NEXT_GO_ON || after.next == NEXT_REPEAT))
        after.next = NEXT_END_RUN_FOR_VOIDS;
    return after;
}

static guint count_cells(const Study *study)
{
    return study->configurations->len * study->workloads->len;
}

Tally tally_new(const Study *study)
{
    return (Tally){ .study = study,
                    .histories = g_new0(VisitHistory, study->configurations->len),
                    .cells = g_new0(TallyCell, count_cells(study)) };
}

void tally_clear(Tally *tally)
{
    for (guint i = 0; tally->cells && i < count_cells(tally->study); i++)
        g_free(tally->cells[i].last_failure);
    g_free(tally->cells);
    g_free(tally->histories);
}

static VisitHistory *history_of(const Tally *tally, const Configuration *configuration)
{
    guint position = 0;
    g_ptr_array_find(tally->study->configurations, configuration, &position);
    return &tally->histories[position];
}

static TallyCell *cell_of(const Tally *tally, const Configuration *configuration,
                          const Workload *workload)
{
    guint column = 0;
    g_ptr_array_find(tally->study->workloads, workload, &column);
    ptrdiff_t row = history_of(tally, configuration) - tally->histories;
    return &tally->cells[row * tally->study->workloads->len + column];
}

VisitHistory tally_add_visit(Tally *tally, const Configuration *configuration, VisitResult result)
{
    VisitHistory *history = history_of(tally, configuration);
    tally->void_visits += result != VISIT_VERIFIED;
    *history = tally_judge(*history, result);
    return *history;
}

/* What cannot run in one place, or on one system, may still run in another. */
bool tally_add_failure(Tally *tally, const Configuration *configuration, const Workload *workload,
                       const char *failure)
{
    tally->failed_samples++;
    for_each(const Configuration, other, tally->study->configurations) {
        if (other->place != configuration->place || other->system != configuration->system)
            continue;
        TallyCell *cell = cell_of(tally, other, workload);
        cell->is_dropped |= g_strcmp0(cell->last_failure, failure) == 0;
        g_free(cell->last_failure);
        cell->last_failure = g_strdup(failure);
    }
    return cell_of(tally, configuration, workload)->is_dropped;
}

void tally_add_state(Tally *tally, const Configuration *configuration, const VisitState *state)
{
    const FactsRecord *facts = &state->facts[configuration->place];
    bool is_any_left = false;
    for_each(const Workload, workload, tally->study->workloads) {
        bool lacks = workload->cpu_flag && facts_record_lacks_flag(facts, workload->cpu_flag);
        cell_of(tally, configuration, workload)->lacks_cpu_flag = lacks;
        is_any_left |= !lacks && configuration_can_run(configuration, workload);
    }
    /* With nothing else to measure they are tried anyway, so that the run does not pass empty. */
    for_each(const Workload, workload, tally->study->workloads)
        cell_of(tally, configuration, workload)->lacks_cpu_flag &= is_any_left;
}

void tally_drop_workload(Tally *tally, const Workload *workload)
{
    for_each(const Configuration, configuration, tally->study->configurations)
        cell_of(tally, configuration, workload)->is_dropped = true;
}

/* The store has a visit's status and its samples, which tell as much as the policy needs. */
static VisitResult recall_result(const RunVisit *visit)
{
    if (visit->outcome.status == SAMPLE_OK)
        return VISIT_VERIFIED;
    for_each(const RunExecution, execution, visit->executions)
        if (execution->status == SAMPLE_FAILED)
            return VISIT_LOST_IN_WORKLOAD;
    return visit->executions->len > 0 ? VISIT_VOID : VISIT_NOT_STARTED;
}

static void recall_failures(Tally *tally, const Configuration *configuration, const RunVisit *visit)
{
    for_each(const RunExecution, execution, visit->executions)
        for_each(const Workload, workload, tally->study->workloads)
            if (execution->status == SAMPLE_FAILED &&
                g_str_equal(workload->name, execution->invocation->workload))
                tally_add_failure(tally, configuration, workload, execution->invocation->failure);
}

void tally_add_run(Tally *tally, const RunData *run, int last_round, bool is_after_boot)
{
    const GPtrArray *configurations = tally->study->configurations;
    for_each(const RunVisit, visit, run->visits) {
        if (visit->configuration->position >= configurations->len)
            continue;
        const Configuration *configuration = configurations->pdata[visit->configuration->position];
        if (visit->outcome.state) {
            g_autoptr(VisitState) state = visit_state_parse(visit->outcome.state);
            tally_add_state(tally, configuration, state);
        }
        if (!visit_is_of_last_segment(visit) || visit->record.round > last_round)
            continue;
        recall_failures(tally, configuration, visit);
        if (!visit->configuration->is_dropped)
            tally_add_visit(tally, configuration, recall_result(visit));
    }
    for (guint i = 0; i < MIN(configurations->len, run->configurations->len); i++) {
        if (((const RunConfiguration *)run->configurations->pdata[i])->is_dropped)
            tally_add_visit(tally, configurations->pdata[i], VISIT_UNREACHABLE);
        else if (!is_after_boot)
            tally->histories[i] = (VisitHistory){ 0 };
    }
}

bool tally_lacks_cpu_flag(const Tally *tally, const Configuration *configuration,
                          const Workload *workload)
{
    return cell_of(tally, configuration, workload)->lacks_cpu_flag;
}

bool tally_allows(const Tally *tally, const Configuration *configuration, const Workload *workload)
{
    const TallyCell *cell = cell_of(tally, configuration, workload);
    return history_of(tally, configuration)->next != NEXT_DROP_CONFIGURATION &&
           configuration_can_run(configuration, workload) && !cell->is_dropped &&
           !cell->lacks_cpu_flag;
}
