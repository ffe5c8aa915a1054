/*
 * A loss is explained by time that the slower configuration spent, and the baseline did not, on the
 * same work: further flushes and exits at their prices, and waits for a CPU. Each is taken as a
 * share of the vCPUs' time. That share is the loss where the vCPUs bound the work. For a latency it
 * is only a guide. What has no price is named if it has risen, and explains no part.
 */
#include "report/why.h"

#include "report/figures.h"
#include "report/prices.h"

#include <math.h>

#define NS_PER_S 1e9
/* A kind of exit is named from this share of all exits, and a cause from this share of the loss. */
#define NOTABLE_SHARE 0.1
#define MOST_KINDS_NAMED 2
#define MOST_RISES_NAMED 3
#define NOTABLE_RISE 2.0
#define NOTABLE_PER_S 100
#define NOTABLE_CPUS 0.02
#define NOTABLE_POWER_CHANGE 0.03

/* One result in a configuration and in its baseline. */
typedef struct {
    const Cell *own;
    const Cell *base;
    const VisitState *own_state;
    const VisitState *base_state;
    bool has_guest_baseline;
    double ratio;
    double busy_cpus; /* of the configuration's vCPUs; NAN in a run that did not record it */
    const Prices *prices;
    double exit_ns; /* by the run's own `vm-exit`; NAN without that */
} Loss;

/* Where the tracepoint was not counted, KVM's own counters tell these kinds apart. */
static const ExitReason counted_kinds[] = {
    { .name = COUNTER_HALT_EXITS, .plural = "halts" },
    { .name = COUNTER_IRQ_EXITS, .plural = "the host's interrupts" },
    { .name = "io_exits", .plural = "port I/O" },
    { .name = "mmio_exits", .plural = "MMIO" },
    { .name = NULL },
};

/* In the order in which they are worth naming. A name that ends in _ns is of CPU time. */
static const struct {
    const char *name;
    const char *label;
} watched[] = {
    { COUNTER_QEMU_NS, "QEMU's other threads" },
    { COUNTER_VHOST_NS, "vhost" },
    { COUNTER_QEMU_RETURNS, "returns to QEMU" },
    { "pf_taken", "faults on the guest's memory" },
    { "insn_emulation", "emulated instructions" },
    { "halt_wakeup", "wake-ups of a sleeping vCPU" },
    { "failed_poll_ns", "polling in vain" },
    { "directed_yield_attempted", "yields of a spinning vCPU" },
    { "preemption_reported", "preemptions of a vCPU" },
    { "tlb_flush", "TLB flushes" },
    { "nested_run", "entries to a nested guest" },
};

static double rate_of(const Cell *cell, const char *name)
{
    return cell_counter(cell, name).per_s;
}

/* What the baseline counts in a second. The host has no exits, and a guest without vhost no time.
 */
static double base_rate(const Loss *loss, const char *name)
{
    double per_s = rate_of(loss->base, name);
    bool is_none = !loss->has_guest_baseline || g_str_equal(name, COUNTER_VHOST_NS);
    return isnan(per_s) && is_none ? 0 : per_s;
}

/* In a second of the slower configuration, beyond what the baseline needs for as much work. */
static double count_further(const Loss *loss, const char *name)
{
    return rate_of(loss->own, name) - base_rate(loss, name) * loss->ratio;
}

static void describe_exits(const Loss *loss, GString *text)
{
    g_string_append_printf(text, "%s exits a second",
                           figure_rate(rate_of(loss->own, COUNTER_EXITS)).text);
    bool has_reasons = !isnan(cell_counter(loss->own, exit_reasons[0].name).per_exit);
    const ExitReason *kinds = has_reasons ? exit_reasons : counted_kinds;
    double ceiling = INFINITY;
    for (int named = 0; named < MOST_KINDS_NAMED; named++) {
        const ExitReason *largest = NULL;
        double most = NOTABLE_SHARE;
        for (const ExitReason *kind = kinds; kind->name; kind++) {
            double share = cell_counter(loss->own, kind->name).per_exit;
            if (share >= most && share < ceiling) {
                largest = kind;
                most = share;
            }
        }
        if (!largest)
            break;
        g_string_append_printf(text, named ? " and %.0f%% %s" : ", %.0f%% of them %s",
                               100 * fmin(most, 1), largest->plural);
        ceiling = most;
    }
    g_string_append_c(text, '.');
}

/* "1.2", or "1.2 to 2.0" */
static Figure format_span(Bounds bounds, double scale)
{
    Figure span;
    g_snprintf(span.text, sizeof span.text, "%.1f", bounds.low * scale);
    if (round(10 * bounds.low * scale) != round(10 * bounds.high * scale))
        g_snprintf(span.text, sizeof span.text, "%.1f to %.1f", bounds.low * scale,
                   bounds.high * scale);
    return span;
}

static Bounds limit_to(Bounds bounds, double most)
{
    return (Bounds){ fmin(bounds.low, most), fmin(bounds.high, most) };
}

/* Takes `cause`, which begins a sentence that "explains ..." can end. */
static void add_cause(const Loss *loss, Bounds share, char *cause, Bounds *sum, GString *text)
{
    double lost = 1 - loss->ratio;
    if (share.high > 0)
        *sum = (Bounds){ sum->low + fmax(share.low, 0), sum->high + share.high };
    if (share.high >= NOTABLE_SHARE * lost)
        g_string_append_printf(
            text, " %s explains %s of the %.1f points.", cause,
            format_span(limit_to((Bounds){ fmax(share.low, 0), share.high }, lost), 100).text,
            100 * lost);
    g_free(cause);
}

static Bounds share_of_time(const Loss *loss, double per_s, Bounds ns)
{
    double scale = per_s / NS_PER_S / loss->busy_cpus;
    return (Bounds){ ns.low * scale, ns.high * scale };
}

static void add_charges(const Loss *loss, Bounds *sum, GString *text)
{
    const Price *flush = &loss->prices->of[CHARGE_FLUSH];
    double flushes = count_further(loss, COUNTER_FLUSHES);
    add_cause(loss, share_of_time(loss, flushes, flush->ns),
              g_strdup_printf("It has %s more flushes a second; at %s us a flush%s, that",
                              figure_rate(flushes).text, format_span(flush->ns, 1e-3).text,
                              flush->is_measured ? "" : " (not measured here)"),
              sum, text);

    const Defences own = forecast_read_defences(&loss->own_state->facts[PLACE_HOST]);
    const Defences base = forecast_read_defences(&loss->base_state->facts[PLACE_HOST]);
    const Activity activity = forecast_read_activity(loss->own);
    switched_charge_foreach(charge) {
        const Price *price = &loss->prices->of[charge];
        if (!forecast_pays(&own, charge) || forecast_pays(&base, charge) ||
            !loss->base_state->facts[PLACE_HOST].all.json)
            continue;
        add_cause(loss, share_of_time(loss, activity.per_s[charge_kinds[charge].event], price->ns),
                  g_strdup_printf("At %.0f to %.0f ns%s, %s", price->ns.low, price->ns.high,
                                  price->is_measured ? "" : " (not measured here)",
                                  charge_kinds[charge].description),
                  sum, text);
    }
}

static double share_waiting(const Cell *cell)
{
    double waiting = rate_of(cell, COUNTER_VCPU_WAIT_NS);
    return waiting / (waiting + rate_of(cell, COUNTER_VCPU_NS));
}

/* Against the host, the time of an exit has its flush and all other charges in it. */
static Bounds add_causes(const Loss *loss, GString *text)
{
    Bounds sum = { 0, 0 };
    if (loss->has_guest_baseline)
        add_charges(loss, &sum, text);
    double exits = count_further(loss, COUNTER_EXITS);
    add_cause(
        loss, share_of_time(loss, exits, (Bounds){ loss->exit_ns, loss->exit_ns }),
        g_strdup_printf("It has %s more exits a second; at %.1f us for the cheapest exit, that",
                        figure_rate(exits).text, loss->exit_ns / 1000),
        &sum, text);
    double waiting = share_waiting(loss->own);
    double more = waiting - (loss->has_guest_baseline ? share_waiting(loss->base) : 0);
    add_cause(loss, (Bounds){ more, more },
              g_strdup_printf("The vCPUs waited for a CPU for %.0f%% of their time, which",
                              100 * waiting),
              &sum, text);
    return limit_to(sum, 1 - loss->ratio);
}

static void describe_rises(const Loss *loss, GString *text)
{
    g_autoptr(GString) list = g_string_new(NULL);
    int named = 0;
    for_each_row(row, watched) {
        bool is_time = g_str_has_suffix(row->name, "_ns");
        double own = rate_of(loss->own, row->name);
        double base = base_rate(loss, row->name);
        if (!(own >= NOTABLE_RISE * base) ||
            own < (is_time ? NOTABLE_CPUS * NS_PER_S : NOTABLE_PER_S) || ++named > MOST_RISES_NAMED)
            continue;
        if (is_time)
            text_append_item(list, "; ", "%s, from %.2f to %.2f CPUs", row->label, base / NS_PER_S,
                             own / NS_PER_S);
        else
            text_append_item(list, "; ", "%s, from %s to %s a second", row->label,
                             figure_rate(base).text, figure_rate(own).text);
    }
    if (list->len > 0)
        g_string_append_printf(text, " These rose: %s.", list->str);
    double own_watts = rate_of(loss->own, COUNTER_PACKAGE_UJ) / 1e6;
    double base_watts = rate_of(loss->base, COUNTER_PACKAGE_UJ) / 1e6;
    if (fabs(own_watts - base_watts) > NOTABLE_POWER_CHANGE * base_watts)
        g_string_append_printf(text, " The host's CPUs drew %.0f W, against %.0f W.", own_watts,
                               base_watts);
}

/* What may be the cause where the counters show none. */
static const char *suggest_cause(const Loss *loss)
{
    const FactsRecord *guest = &loss->own_state->facts[PLACE_GUEST];
    const FactsRecord *base_guest = &loss->base_state->facts[PLACE_GUEST];
    if (guest->vulnerabilities.json && base_guest->vulnerabilities.json &&
        !text_map_equal(guest->vulnerabilities, base_guest->vulnerabilities))
        return " The guest's own mitigations differ, and they cause no exits.";
    if (loss->own_state->facts[PLACE_HOST].smt_active == FLAG_NO &&
        loss->base_state->facts[PLACE_HOST].smt_active == FLAG_YES)
        return " It has fewer threads, without SMT.";
    if (cell_counter(loss->own, COUNTER_HALT_EXITS).per_exit >= 2 * NOTABLE_SHARE)
        return " A vCPU that has halted is slow to wake; the study 'tuning' shows what polling and "
               "idle states do about that.";
    return isnan(loss->exit_ns) ? " With the workload vm-exit, they would price the exits." : "";
}

static Explanation explain(const Series *series, const ComparedValue *value, const Loss *loss)
{
    GString *text = g_string_new(NULL);
    describe_exits(loss, text);
    Bounds explained = add_causes(loss, text);
    describe_rises(loss, text);
    if (isnan(loss->busy_cpus)) {
        explained = (Bounds){ NAN, NAN };
        g_string_append(text, " Without the vCPUs' time, what that explains is unknown.");
    }
    bool explains_little = explained.high < (1 - loss->ratio) / 2;
    if (explains_little)
        g_string_append_printf(
            text, " The counters explain %s of the loss.%s",
            explained.high < NOTABLE_SHARE * (1 - loss->ratio) ? "little" : "less than half",
            suggest_cause(loss));
    return (Explanation){ series, value, explained, explains_little, g_string_free(text, false) };
}

/* From all of the run's workloads, whichever the report shows. */
static double time_exit(const Report *report, const RunConfiguration *configuration)
{
    const RunWorkload *workload = run_data_workload(report->run, "vm-exit");
    if (!workload)
        return NAN;
    g_autoptr(GPtrArray) all = series_collect(report->run, workload);
    for_each(const Series, series, all)
        if (g_str_equal(series->unit, "ns") && !series->is_aside)
            return cell_mean(&series->cells[configuration->position]);
    return NAN;
}

static void clear_explanation(gpointer data)
{
    g_free(((Explanation *)data)->text);
}

GArray *why_explain(const Report *report)
{
    const Comparison *comparison = report->comparison;
    GArray *explanations = g_array_new(false, false, sizeof(Explanation));
    g_array_set_clear_func(explanations, clear_explanation);
    Prices prices = forecast_published_prices();
    for_each_struct(const ComparedResult, result, comparison->results) {
        for_each_struct(const ComparedValue, value, result->values) {
            if (value->estimate.verdict != VERDICT_SLOWER || !(value->estimate.ratio < 1) ||
                isnan(rate_of(value->cell, COUNTER_EXITS)))
                continue;
            /* A price is a difference within one run. */
            if (explanations->len == 0 && !comparison->pair)
                prices = prices_of_run(report->run);
            const RunConfiguration *baseline =
                comparison_baseline_of(comparison, value->configuration);
            bool is_guest = baseline->record.place == PLACE_GUEST;
            const Loss loss = {
                .own = value->cell,
                .base = &result->series->cells[baseline->position],
                .own_state = report_column_of(report, value->configuration)->state,
                .base_state = report_column_of(report, baseline)->state,
                .has_guest_baseline = is_guest,
                .ratio = value->estimate.ratio,
                .busy_cpus = rate_of(value->cell, COUNTER_VCPU_NS) / NS_PER_S,
                .prices = &prices,
                .exit_ns = time_exit(report, is_guest ? baseline : value->configuration),
            };
            const Explanation explanation = explain(result->series, value, &loss);
            g_array_append_val(explanations, explanation);
        }
    }
    return explanations;
}

const char *why_find(const GArray *explanations, const ComparedValue *value)
{
    for_each_struct(const Explanation, explanation, explanations)
        if (explanation->value == value)
            return explanation->text;
    return NULL;
}
