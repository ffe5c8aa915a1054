/*
 * Each loss is worked out for each CPU, and is judged twice: on the CPU that lost most, since one
 * slow thread holds up a parallel workload, and over all the CPUs. Where the counters leave doubt,
 * the smaller loss is taken.
 *
 * The kernel's threads work for the workload too, on its disks and its network. So their time
 * counts only as far as a vCPU on the same CPU had to wait. vCPUs that float share their CPUs with
 * those threads by design, so for them only programs count.
 */
#include "host/disturbance.h"

#include "base/base.h"

#include <math.h>

/* At 100 Hz, a tick count over S seconds has a standard deviation of at most 0.05 * sqrt(S). */
#define TICK_NOISE 0.15
/* The kernel rounds each counter down to a hundredth. This allows for the two of one CPU. */
#define ROUNDING_S 0.02
#define MOST_THROTTLED 0.05 /* as a share of the time */

/* Unlike fmin() and fmax(), these two keep a NAN. */
static double smaller(double first, double second)
{
    return isnan(first) || first < second ? first : second;
}

static double at_least_zero(double value)
{
    return value < 0 ? 0 : value;
}

static double whole(CpuTime time)
{
    return time.user_s + time.system_s;
}

static void note_worst(Loss *loss, int cpu, double seconds)
{
    if (seconds > loss->worst_s) {
        loss->worst_s = seconds;
        loss->worst_cpu = cpu;
    }
}

static void add_loss(Loss *loss, int cpu, double seconds)
{
    loss->total_s += at_least_zero(seconds);
    note_worst(loss, cpu, seconds);
}

/* A task that wakes in step with the tick is counted far too high, but the idle time is exact. */
static double busy_s(const CpuLoad *cpu)
{
    return fmin(whole(cpu->busy), cpu->awake_s);
}

static double busy_user_s(const CpuLoad *cpu)
{
    double counted_s = whole(cpu->busy);
    return counted_s > 0 ? cpu->busy.user_s * busy_s(cpu) / counted_s : counted_s;
}

/* The CPUs' errors keep their signs here, so that they cancel in the sum. */
static void add_totals(Disturbance *disturbance, const Load *load, bool is_guest)
{
    CpuTime own = load->unpinned;
    double all_s = 0;
    double user_s = 0;
    double throttles = 0;
    for (const CpuLoad *cpu = load->cpus; cpu < load->cpus + load->count; cpu++) {
        own.user_s += cpu->vcpus.user_s;
        own.system_s += cpu->vcpus.system_s;
        all_s += busy_s(cpu);
        user_s += busy_user_s(cpu);
        throttles += cpu->throttles;
    }
    double programs_s = smaller(user_s - own.user_s, all_s - whole(own));
    /* A child that nobody waits for takes its time with it, so the sandbox's may be too low. */
    if (load->outsiders_s < programs_s)
        programs_s = load->outsiders_s;
    disturbance->programs.total_s = programs_s;
    disturbance->own_s = at_least_zero(is_guest ? whole(own) : own.user_s);
    disturbance->other_s = at_least_zero(is_guest ? all_s - whole(own) : user_s - own.user_s);
    disturbance->throttles = throttles >= 0 && throttles < 1e15 ? (int64_t)throttles : -1;
}

/* A thread may have worked on a spare CPU between the readings, so the CPUs must bear it out. */
static void add_outsiders(Loss *programs, const Load *load)
{
    double all_s = 0;
    double variance = 0;
    for (const CpuLoad *cpu = load->cpus; cpu < load->cpus + load->count; cpu++) {
        all_s += fmax(whole(cpu->busy), cpu->awake_s);
        /* The ticks of a CPU that was always busy or always idle have no noise. */
        double share = CLAMP(busy_s(cpu) / load->window_s, 0, 1);
        variance += 4 * share * (1 - share) * load->window_s;
    }
    /* The most that the CPUs can have done beside the sandbox's work. */
    double most_s = all_s - whole(load->unpinned) + TICK_NOISE * sqrt(variance) +
                    ROUNDING_S * sqrt(load->count);

    double seen_s = 0;
    for (const CpuLoad *cpu = load->cpus; cpu < load->cpus + load->count; cpu++) {
        double here_s = smaller(cpu->outsiders_s, busy_s(cpu));
        note_worst(programs, cpu->cpu, smaller(here_s, most_s));
        seen_s += here_s;
    }
    programs->total_s = fmax(programs->total_s, smaller(seen_s, most_s));
}

static void add_floating_delay(Disturbance *disturbance, const Load *load)
{
    disturbance->delay_s += at_least_zero(load->floating_delay_s);
    disturbance->displaced.total_s +=
        at_least_zero(smaller(load->floating_delay_s, disturbance->programs.total_s));
}

Disturbance disturbance_between(const LoadReading *before, const LoadReading *after,
                                const LoadScope *scope)
{
    g_auto(Load) load = load_between(before, after, scope);
    Disturbance disturbance = { load.seconds, load.window_s, .cpus = load.count };
    for (const CpuLoad *cpu = load.cpus; cpu < load.cpus + load.count; cpu++) {
        /* All of the workload's unpinned time may have been spent on this CPU. */
        bool is_shared = scope->shared && cpuset_has(scope->shared, cpu->cpu);
        CpuTime unpinned = is_shared ? load.unpinned : (CpuTime){ 0 };
        double other_s = busy_s(cpu) - whole(cpu->vcpus) - whole(unpinned);
        double user_s = smaller(busy_user_s(cpu) - cpu->vcpus.user_s - unpinned.user_s, other_s);
        if (load.outsiders_s < user_s)
            user_s = load.outsiders_s;
        note_worst(&disturbance.programs, cpu->cpu, user_s);
        /* A vCPU also waits to be woken, and behind another where the configuration overcommits. */
        add_loss(&disturbance.displaced, cpu->cpu, smaller(cpu->delay_s, other_s));
        add_loss(&disturbance.stolen, cpu->cpu, cpu->stolen_s);
        add_loss(&disturbance.throttled, cpu->cpu, cpu->throttled_s);
        disturbance.delay_s += at_least_zero(cpu->delay_s);
    }
    add_totals(&disturbance, &load, scope->owners->qemu_pid != 0);
    add_outsiders(&disturbance.programs, &load);
    if (scope->owners->qemu_pid && !scope->owners->host_cpu)
        add_floating_delay(&disturbance, &load);
    return disturbance;
}

char *disturbance_judge(const Disturbance *disturbance)
{
    const Loss *throttled = &disturbance->throttled;
    if (throttled->worst_s > MOST_THROTTLED * fmax(disturbance->window_s, SHORTEST_JUDGED_S))
        return g_strdup_printf("CPU %d was throttled for heat for %.0f ms", throttled->worst_cpu,
                               1000 * throttled->worst_s);
    if (disturbance->seconds < SHORTEST_JUDGED_S)
        return NULL;

    const struct {
        const Loss *loss;
        double of_one; /* the share that one CPU may lose */
        double of_all;
        const char *cause;
    } limits[] = {
        { &disturbance->programs, 0.25, 0.1, "other work took" },
        { &disturbance->stolen, 0.25, 0.1, "the hypervisor around the host took" },
        { &disturbance->displaced, 0.1, 0.05, "vCPUs waited while other work took" },
    };
    double one_s = disturbance->window_s;
    double all_s = one_s * disturbance->cpus;
    for_each_row(limit, limits) {
        const Loss *loss = limit->loss;
        if (loss->total_s > limit->of_all * all_s + TICK_NOISE * sqrt(all_s))
            return g_strdup_printf("%s %.0f%% of the workload's CPUs", limit->cause,
                                   fmin(100 * loss->total_s / all_s, 100));
        if (loss->worst_s > limit->of_one * one_s + TICK_NOISE * sqrt(one_s))
            return g_strdup_printf("%s %.0f%% of CPU %d", limit->cause,
                                   fmin(100 * loss->worst_s / one_s, 100), loss->worst_cpu);
    }
    return NULL;
}

static json_t *rounded(double value)
{
    return isfinite(value) ? json_real(round(value * 1e4) / 1e4) : json_null();
}

/* `mhz` is a documented member. No file of the kernel's tells the clock during a sample. */
json_t *disturbance_to_json(const Disturbance *disturbance)
{
    const Loss *throttled = &disturbance->throttled;
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:n, s:o, s:o}", "seconds", rounded(disturbance->seconds),
        "own_cpu_s", rounded(disturbance->own_s), "run_queue_delay_s",
        rounded(disturbance->delay_s), "other_cpu_s", rounded(disturbance->other_s), "stolen_s",
        rounded(disturbance->stolen.total_s), "mhz", "throttles",
        disturbance->throttles < 0 ? json_null() : json_integer(disturbance->throttles),
        "throttled_s", rounded(isnan(throttled->total_s) ? NAN : throttled->worst_s));
}
