#include "run/evidence.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/pattern.h"
#include "host/usage.h"
#include "run/record.h"

#include <math.h>

#define PROBE_TRIES 3
#define PROBE_TIMEOUT_MS (60 * 1000)

static GArray *count_reasons(const Company *company, guint guests, GError **error)
{
    g_autofree int *pids = g_new(int, guests + 1);
    for (guint i = 0; i < guests; i++)
        pids[i] = company->surroundings.owners[i].qemu_pid;
    return link_count_exits(company->place->run->host.link, pids, guests, error);
}

static bool start_counting(const Company *company, GError **error)
{
    g_autoptr(GArray) earlier = count_reasons(company, company->measured, error);
    return earlier != NULL;
}

/* Lowers `least_ns` to the time of an exit in the first guest. */
static bool time_exit(const Company *company, double *least_ns, GError **error)
{
    const Machine *machine = company->machines->pdata[0];
    const char *argv[] = { LINK_AGENT_PROGRAM, "bench", "vm-exit", "seconds=0.05", NULL };
    const Command command = { argv, .timeout_ms = PROBE_TIMEOUT_MS * machine->patience };
    g_autofree char *output = link_run_checked(machine->link, &command, error);
    g_autofree char *figure = pattern_capture("^ns-per-exit (\\S+)", output);
    if (figure)
        *least_ns = fmin(*least_ns, g_ascii_strtod(figure, NULL));
    return figure || (output && fail(error, "the guest did not tell the time of an exit"));
}

static bool measure_cost(const Company *company, double *cost_ns, GError **error)
{
    double plain_ns = INFINITY;
    double counted_ns = INFINITY;
    for (int try = 0; try < PROBE_TRIES; try++) {
        if (!start_counting(company, error))
            return false;
        bool is_timed = time_exit(company, &counted_ns, error);
        g_autoptr(GArray) counts = count_reasons(company, 0, NULL);
        if (!is_timed || !time_exit(company, &plain_ns, error))
            return false;
    }
    *cost_ns = fmax(counted_ns - plain_ns, LEAST_COUNTING_NS);
    return true;
}

static const char *why_not_countable(const Run *run)
{
    if (run->host.hypervisor->why_emulated)
        return "the guests do not run under KVM";
    if (link_uid(run->host.link) != 0)
        return "only root can count KVM's tracepoint";
    /* The program runs at the exits of every VM, which nobody has consented to. */
    g_autofree char *others = session_other_vms(&run->host, NULL);
    return others && !*others ? NULL : "that would slow the other VMs on the host";
}

/* Leaves the budget with a cost, or else unavailable. Only who has asked for counts is told why. */
static bool settle_cost(const Company *company, GError **error)
{
    Run *run = company->place->run;
    ExitBudget *budget = &run->exit_budget;
    g_autoptr(GError) problem = NULL;
    const char *obstacle = why_not_countable(run);
    if (!obstacle && !measure_cost(company, &budget->cost_ns, &problem))
        obstacle = problem->message;
    budget->is_unavailable = obstacle != NULL;
    if (!interrupt_check(error))
        return false;
    if (!run->study->method.counts_exits)
        return true;
    if (obstacle)
        return record_warn(run, error, "Exits were not counted by reason: %s.", obstacle);
    return record_warn(run, error,
                       "Exits were counted by reason, which added about %.0f ns to each in every "
                       "guest. A workload that exits often was slower for it.",
                       budget->cost_ns);
}

static bool wants_reasons(const Run *run, const Workload *workload)
{
    if (run->study->method.counts_exits)
        return !run->exit_budget.is_unavailable;
    return workload->size != SIZE_SMOKE &&
           exit_budget_allows(&run->exit_budget, workload->name, run->progress.rounds + 1);
}

bool evidence_prepare(Evidence *evidence, Company *company, const Workload *workload,
                      GError **error)
{
    const Run *run = company->place->run;
    *evidence = (Evidence){ .company = company, .workload = workload };
    if (!company->place->operations->uses_libvirt || !wants_reasons(run, workload))
        return true;
    if (run->exit_budget.cost_ns == 0 && !settle_cost(company, error))
        return false;
    evidence->counts_reasons = wants_reasons(run, workload);
    return true;
}

/* libvirt's daemon may gather the counters on a guest's CPU, so that is kept out of the load. */
void evidence_start(gpointer context)
{
    Evidence *evidence = context;
    Company *company = evidence->company;
    evidence->counts_reasons = evidence->counts_reasons && start_counting(company, NULL);
    evidence->before = company_read_counters(company);
    g_auto(LoadReading) last = company->load;
    company->load = load_read_before(company->place->run->host.link, &company->surroundings, &last);
}

static void put_usage(Counters *counters, const Usage *usage)
{
    const struct {
        const char *name;
        double value;
    } parts[] = {
        { COUNTER_VCPU_NS, usage->vcpu_ns },       { COUNTER_VCPU_WAIT_NS, usage->vcpu_wait_ns },
        { COUNTER_QEMU_NS, usage->qemu_ns },       { COUNTER_VHOST_NS, usage->vhost_ns },
        { COUNTER_PACKAGE_UJ, usage->package_uj }, { COUNTER_DRAM_UJ, usage->dram_uj },
    };
    for_each_row(part, parts)
        if (part->value >= 0 && part->value < (double)INT64_MAX)
            counters_put(counters, part->name, llround(part->value));
}

/* From inside a container the kernel knows QEMU by another id, and then nothing is counted. */
static void put_reasons(Evidence *evidence)
{
    const Company *company = evidence->company;
    g_autoptr(GArray) counts = count_reasons(company, 0, NULL);
    evidence->counts_reasons = false;
    if (counts && counts->len > 0)
        counters_put_reasons(&evidence->change, counts,
                             facts_has_cpu_flag(company->place->run->host.found, "svm"));
}

void evidence_stop(gpointer context)
{
    Evidence *evidence = context;
    const Company *company = evidence->company;
    Run *run = company->place->run;
    const LoadScope *surroundings = &company->surroundings;
    g_auto(LoadReading) after = load_read_after(run->host.link, surroundings, &company->load);
    const Counters counted = company_read_counters(company);
    evidence->change = counters_between(&evidence->before, &counted);
    if (evidence->counts_reasons)
        put_reasons(evidence);
    evidence->disturbance = disturbance_between(&company->load, &after, surroundings);
    const Usage usage = usage_between(&company->load, &after, surroundings, (int)company->measured);
    put_usage(&evidence->change, &usage);
    int64_t exits = counter_value(counters_list(&evidence->change), COUNTER_EXITS);
    if (exits != COUNTER_UNAVAILABLE)
        exit_budget_add(&run->exit_budget, evidence->workload->name, run->progress.rounds + 1,
                        (double)exits / (usage.vcpu_ns / 1e9));
}

void evidence_finish(Evidence *evidence)
{
    if (evidence->counts_reasons) {
        g_autoptr(GArray) unused = count_reasons(evidence->company, 0, NULL);
    }
    evidence->counts_reasons = false;
}
