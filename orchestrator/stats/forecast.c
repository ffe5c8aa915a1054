/*
 * A mitigation costs a price each time that an event happens. So a change of setting adds the
 * change in the rate of each paid event, times its price, to the CPU time of the same work. Rates
 * and prices are both known only within bounds, and every step keeps the widest outcome.
 *
 * What is not known is NAN, and makes all that rests on it NAN. It never counts as 0.
 */
#include "stats/forecast.h"

#include "base/base.h"
#include "base/pattern.h"

#include <math.h>

/* A load is never quite steady, and a measured price is never exact. */
#define ALLOWANCE 0.05
/* Published costs are in cycles of other CPUs. */
#define SLOWEST_GHZ 2.0
#define FASTEST_GHZ 4.0
/* The 512 lines of a 32 KiB cache, at 14 cycles each from the next level. */
#define REFILL_CYCLES (512 * 14)
/* The highest CONFIG_HZ. */
#define MOST_TICKS_PER_S 1000
/* No saving is taken to make a VM more than ten times as fast. */
#define LEAST_TIME_LEFT 0.1
/* Of the work of a thread that has its core to itself. */
#define LEAST_SHARED_PACE 0.6
/* Above this share of the cores, vCPUs begin to wait for each other. */
#define COMFORTABLE_LOAD 0.8

#define THESIS "Behrens's MIT thesis, on other CPUs"
#define CLEARING "^Mitigation: Clear (CPU buffers|Register File)"

static const Bounds unknown = { NAN, NAN };

const char *const event_statistics[EVENT_KINDS] = {
    [EVENT_EXIT] = "exits",
    [EVENT_FLUSH] = "l1d_flush",
    [EVENT_RETURN] = "fpu_reload",
    [EVENT_RELOAD] = "host_state_reload",
    [EVENT_EMULATION] = "insn_emulation",
    [EVENT_NESTED_RUN] = "nested_run",
    [EVENT_HALT] = "halt_exits",
    [EVENT_PORT] = "io_exits",
    [EVENT_MMIO] = "mmio_exits",
    [EVENT_INTERRUPT] = "irq_exits",
};

const char *const flushing_names[FLUSHING_MODES + 1] = { "never", "cond", "always", NULL };

const ChargeKind charge_kinds[CHARGE_KINDS] = {
    [CHARGE_FLUSH] = {
        .name = "flush", .label = "flush", .description = "an L1D flush",
        .event = EVENT_FLUSH, .published_cycles = { 256, 1024 + REFILL_CYCLES },
        .source = "an unmeasured estimate on Intel's forum, with an assumed refill",
        .probe = "vm-exit", .files = { "l1tf" },
    },
    [CHARGE_BUFFER_CLEAR] = {
        .name = "buffer_clear", .label = "VERW",
        .description = "clearing the CPU's buffers (VERW) at each exit",
        .event = EVENT_EXIT, .published_cycles = { 458, 610 }, .source = THESIS,
        .probe = "vm-exit", .files = { "mds", "tsx_async_abort", "reg_file_data_sampling", "tsa" },
        .on_pattern = CLEARING, .off_pattern = "^Vulnerable",
    },
    [CHARGE_RSB_FILL] = {
        .name = "rsb_fill", .label = "RSB fill",
        .description = "filling the return stack buffer at each exit",
        .event = EVENT_EXIT, .published_cycles = { 40, 130 }, .source = THESIS,
        .files = { "spectre_v2" },
        .on_pattern = "RSB filling", .off_pattern = "^Vulnerable",
    },
    [CHARGE_EXIT_IBPB] = {
        .name = "exit_ibpb", .label = "exit IBPB",
        .description = "a branch predictor barrier (IBPB) at each exit",
        .event = EVENT_EXIT, .published_cycles = { 340, 7370 }, .source = THESIS,
        .files = { "spec_rstack_overflow", "retbleed", "vmscape" },
        .on_pattern = "^Mitigation: IBPB( on VMEXIT|;|$)",
    },
    [CHARGE_RETURN_IBPB] = {
        .name = "return_ibpb", .label = "VMSCAPE",
        .description = "VMSCAPE's barrier (IBPB) at each return to QEMU",
        .event = EVENT_RETURN, .published_cycles = { 340, 7370 }, .source = THESIS,
        .probe = "exit-port-io", .files = { "vmscape" },
        .on_pattern = "^Mitigation: IBPB before exit", .off_pattern = "^Vulnerable",
    },
};

bool bounds_are_known(Bounds bounds)
{
    return isfinite(bounds.low) && isfinite(bounds.high);
}

bool bounds_hold(Bounds bounds, double value)
{
    return bounds.low <= value && value <= bounds.high;
}

static Bounds exactly(double value)
{
    return (Bounds){ value, value };
}

static Bounds add(Bounds first, Bounds second)
{
    return (Bounds){ first.low + second.low, first.high + second.high };
}

static Bounds subtract(Bounds first, Bounds second)
{
    return (Bounds){ first.low - second.high, first.high - second.low };
}

/* `factor` is never negative. */
static Bounds multiply(Bounds bounds, Bounds factor)
{
    if (!bounds_are_known(bounds) || !bounds_are_known(factor))
        return unknown;
    return (Bounds){ bounds.low * (bounds.low < 0 ? factor.high : factor.low),
                     bounds.high * (bounds.high < 0 ? factor.low : factor.high) };
}

static Bounds widen(Bounds bounds)
{
    return multiply(bounds, (Bounds){ 1 - ALLOWANCE, 1 + ALLOWANCE });
}

Activity forecast_read_activity(const Cell *cell)
{
    Activity activity = { .cpus = cell_counter(cell, COUNTER_VCPU_NS).per_s / 1e9 };
    for (Event event = 0; event < EVENT_KINDS; event++)
        activity.per_s[event] =
            cell_counter(cell, counter_name_of_statistic(event_statistics[event])).per_s;
    return activity;
}

/*
 * The counts are sums over all vCPUs of all measured guests, while each guest runs one loop. So the
 * loop's vCPU gets an even share of what the loops did not cause.
 */
double forecast_events_per_turn(const Cell *probe, Event event, const PinningRecord *pinning)
{
    double in_all = forecast_read_activity(probe).per_s[event] * cell_mean(probe) / 1e9;
    double in_each_guest = in_all / MAX(pinning->guests, 1);
    /* fmax() leaves out a count that is not known. */
    return 1 + fmax(in_each_guest - 1, 0) / MAX(pinning->vcpus, 1);
}

static ChargeState read_charge(const FactsRecord *host, const ChargeKind *kind)
{
    ChargeState state = CHARGE_ABSENT;
    for_each_text(file, kind->files) {
        const char *line = text_map_get(host->vulnerabilities, file);
        if (pattern_matches(kind->on_pattern, line))
            return CHARGE_ON;
        if (kind->off_pattern && pattern_matches(kind->off_pattern, line))
            state = CHARGE_OFF;
    }
    return state;
}

Defences forecast_read_defences(const FactsRecord *host)
{
    int mode = text_find_name(flushing_names, text_or(host->flush_mode, ""));
    Defences defences = { .flushing = mode < 0 ? FLUSHING_NONE : (Flushing)mode };
    defences.charges[CHARGE_FLUSH] = mode < 0 ? CHARGE_ABSENT : CHARGE_ON;
    switched_charge_foreach(charge)
        defences.charges[charge] = read_charge(host, &charge_kinds[charge]);
    /* The change that made KVM always clear them came with RFDS's file. */
    defences.clears_only_under_never =
        mode >= 0 && !text_map_get(host->vulnerabilities, "reg_file_data_sampling");
    return defences;
}

Defences forecast_with_flushing(const Defences *now, Flushing flushing)
{
    Defences then = *now;
    then.flushing = flushing;
    return then;
}

Defences forecast_with_switched(const Defences *now, Charge charge)
{
    Defences then = *now;
    then.charges[charge] = now->charges[charge] == CHARGE_ON ? CHARGE_OFF : CHARGE_ON;
    return then;
}

Prices forecast_published_prices(void)
{
    Prices prices = { 0 };
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++) {
        Bounds cycles = charge_kinds[charge].published_cycles;
        prices.of[charge].ns = (Bounds){ cycles.low / FASTEST_GHZ, cycles.high / SLOWEST_GHZ };
    }
    return prices;
}

Price forecast_price_flush(double bare_ns, double refill_ns)
{
    Price price = { .is_measured = true, .has_assumed_refill = !(refill_ns > 0) };
    if (price.has_assumed_refill)
        refill_ns = bare_ns + REFILL_CYCLES / SLOWEST_GHZ;
    price.ns = (Bounds){ MIN(bare_ns, refill_ns), MAX(bare_ns, refill_ns) };
    return price;
}

/*
 * Under `cond` KVM flushes at an entry if any of these has happened since the last. They may all
 * coincide, or none may. An interrupt that comes while the host handles another exit also causes a
 * flush, and nothing counts it. The bound allows as many as were counted, and the host's ticks.
 */
static Bounds estimate_cond(const Activity *activity)
{
    const double *per_s = activity->per_s;
    /* Kernels before 5.13 do not count nested entries. */
    const double causes[] = { per_s[EVENT_RELOAD], per_s[EVENT_EMULATION], per_s[EVENT_INTERRUPT],
                              isnan(per_s[EVENT_NESTED_RUN]) ? 0 : per_s[EVENT_NESTED_RUN] };
    double largest = 0;
    double sum = per_s[EVENT_INTERRUPT] + MOST_TICKS_PER_S * activity->cpus;
    for_each_row(cause, causes) {
        largest = fmax(largest, *cause);
        sum += *cause;
    }
    if (isnan(per_s[EVENT_EXIT]))
        return unknown;
    /* fmin() leaves out a sum that is not known. */
    return (Bounds){ fmin(largest, per_s[EVENT_EXIT]), fmin(sum, per_s[EVENT_EXIT]) };
}

/* For the work of one second under `now`. */
static Bounds count_flushes(const Activity *activity, Flushing now, Flushing mode)
{
    if (mode == FLUSHING_NEVER || mode == FLUSHING_NONE)
        return exactly(0);
    if (mode == FLUSHING_ALWAYS)
        return exactly(activity->per_s[EVENT_EXIT]);
    if (now == FLUSHING_COND && !isnan(activity->per_s[EVENT_FLUSH]))
        return exactly(fmin(activity->per_s[EVENT_FLUSH], activity->per_s[EVENT_EXIT]));
    return estimate_cond(activity);
}

bool forecast_pays(const Defences *defences, Charge charge)
{
    if (charge == CHARGE_BUFFER_CLEAR && defences->clears_only_under_never &&
        defences->flushing != FLUSHING_NEVER)
        return false;
    return defences->charges[charge] == CHARGE_ON;
}

static Bounds count_added_ns(const Activity *activity, const Prices *prices, const Defences *now,
                             const Defences *then)
{
    Bounds added_ns = exactly(0);
    if (then->flushing != now->flushing) {
        Bounds more = subtract(count_flushes(activity, now->flushing, then->flushing),
                               count_flushes(activity, now->flushing, now->flushing));
        added_ns = multiply(more, widen(prices->of[CHARGE_FLUSH].ns));
    }
    switched_charge_foreach(charge) {
        int sign = forecast_pays(then, charge) - forecast_pays(now, charge);
        Bounds more = exactly(sign * activity->per_s[charge_kinds[charge].event]);
        if (sign != 0)
            added_ns = add(added_ns, multiply(more, widen(prices->of[charge].ns)));
    }
    return added_ns;
}

/* A paced VM does the same work in each second, and one that is bound by its CPUs less or more. */
static Bounds bound_pace(Bounds added_share)
{
    if (!bounds_are_known(added_share))
        return exactly(1);
    return (Bounds){ 1 / (1 + fmax(added_share.high, 0)),
                     1 / fmax(1 + fmin(added_share.low, 0), LEAST_TIME_LEFT) };
}

Forecast forecast_change(const Activity *activity, const Prices *prices, const Defences *now,
                         const Defences *then)
{
    Forecast forecast = { unknown, unknown, unknown };
    if (isnan(activity->per_s[EVENT_EXIT]))
        return forecast;
    Bounds added = multiply(count_added_ns(activity, prices, now, then), exactly(1e-9));
    if (bounds_are_known(added) && activity->cpus > 0) {
        /* Nothing can save more than is spent. */
        added = (Bounds){ fmax(added.low, -activity->cpus), fmax(added.high, -activity->cpus) };
        forecast.added_share = (Bounds){ added.low / activity->cpus, added.high / activity->cpus };
    }
    forecast.added_cpus = added;
    Bounds flushes = count_flushes(activity, now->flushing, then->flushing);
    forecast.flushes_per_s = widen(multiply(flushes, bound_pace(forecast.added_share)));
    return forecast;
}

SmtForecast forecast_without_smt(const HostLoad *load)
{
    if (load->threads <= load->cores)
        return (SmtForecast){ unknown, FIT_WITHOUT_SMT_ALREADY };
    if (isnan(load->peak_cpus))
        return (SmtForecast){ unknown, FIT_UNKNOWN };
    const Bounds needed = { LEAST_SHARED_PACE * load->peak_cpus, load->peak_cpus };
    if (needed.low > load->cores || load->most_vcpus > load->cores)
        return (SmtForecast){ needed, FIT_NO };
    return (SmtForecast){ needed,
                          needed.high <= COMFORTABLE_LOAD * load->cores ? FIT_YES : FIT_DOUBTFUL };
}
