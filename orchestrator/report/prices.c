/*
 * A price is the time that a probe lost between two configurations that differ in that one charge.
 * It holds for any host with the same CPU and microcode, so an idle twin can measure it.
 */
#include "report/prices.h"

#include "base/interrupt.h"
#include "mitigation/parameters.h"
#include "report/differences.h"

#include <math.h>

static const char *const probes[] = { "vm-exit", "vm-exit-refill", "exit-port-io" };

/* MMIO's line follows those of MDS and TAA, and its buffers are cleared by the same instruction. */
static bool is_priced(const char *vulnerability, const Defences *first, const Defences *second)
{
    if (g_str_equal(vulnerability, "mmio_stale_data"))
        vulnerability = "mds";
    if (g_str_equal(vulnerability, "l1tf"))
        return true;
    /* The other charges are each only a part of what their mitigation does. */
    switched_charge_foreach(charge)
        if (charge_kinds[charge].probe && first->charges[charge] != second->charges[charge] &&
            g_strv_contains(charge_kinds[charge].files, vulnerability))
            return true;
    return false;
}

static bool boots_host_for_mitigations(const VisitState *state)
{
    for_each_text(word, state->parameters[PLACE_HOST])
        if (!parameter_mitigation(word))
            return false;
    return true;
}

bool prices_cover_difference(const VisitState *first, const VisitState *second)
{
    const FactsRecord *host = &first->facts[PLACE_HOST];
    const FactsRecord *other = &second->facts[PLACE_HOST];
    if (!host->all.json || !other->all.json)
        return false;
    const Defences defences = forecast_read_defences(host);
    const Defences others = forecast_read_defences(other);
    text_map_foreach(name, line, host->vulnerabilities)
        if (g_strcmp0(text_map_get(other->vulnerabilities, name), line) != 0 &&
            !is_priced(name, &defences, &others))
            return false;
    return differences_in_flushing_alone(first, second) ||
           (boots_host_for_mitigations(first) && boots_host_for_mitigations(second) &&
            differences_in_host_boot_alone(first, second));
}

static bool adds_only(const VisitState *with, const VisitState *without, Charge charge)
{
    const Defences on = forecast_read_defences(&with->facts[PLACE_HOST]);
    const Defences off = forecast_read_defences(&without->facts[PLACE_HOST]);
    switched_charge_foreach(other)
        if (other != charge && on.charges[other] != off.charges[other])
            return false;
    bool is_skipped = charge == CHARGE_BUFFER_CLEAR && on.clears_only_under_never &&
                      on.flushing != FLUSHING_NEVER;
    return on.charges[charge] == CHARGE_ON && off.charges[charge] == CHARGE_OFF && !is_skipped &&
           on.flushing == off.flushing && prices_cover_difference(with, without);
}

/* Leaves `price` as it is unless the probe was slower, beyond doubt where it has an interval. */
static void time_charge(const Report *report, const ReportColumn *with, const ReportColumn *without,
                        const ChargeKind *kind, Price *price)
{
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        const Series *series = result->series;
        if (!g_str_equal(series->workload, kind->probe) || !g_str_equal(series->unit, "ns") ||
            series->is_aside)
            continue;
        const Cell *charged = &series->cells[with->configuration->position];
        const Difference lost =
            estimate_difference(charged, &series->cells[without->configuration->position]);
        double events = forecast_events_per_turn(charged, kind->event, &with->state->pinning);
        const Bounds ns = { fmin(lost.low, lost.mean) / events,
                            fmax(lost.high, lost.mean) / events };
        if (ns.low > 0)
            *price = (Price){ .ns = ns, .is_measured = true };
    }
}

static void take_prices(const Report *report, const ReportColumn *column, Prices *prices)
{
    double bare_ns = differences_flush_ns(report, column->configuration);
    if (bare_ns > 0 && !prices->of[CHARGE_FLUSH].is_measured)
        prices->of[CHARGE_FLUSH] = forecast_price_flush(
            bare_ns, differences_flush_refill_ns(report, column->configuration));
    switched_charge_foreach(charge)
        for_each_struct(const ReportColumn, other, report->columns)
            if (charge_kinds[charge].probe && !prices->of[charge].is_measured &&
                adds_only(column->state, other->state, charge))
                time_charge(report, column, other, &charge_kinds[charge], &prices->of[charge]);
}

/* Emulated guests on a real host time the emulator, and not the CPU. */
static bool times_the_cpu(const Report *report, const ReportColumn *column)
{
    return column->configuration->record.place == PLACE_GUEST &&
           (!report_is_emulated_in(report, column->configuration) ||
            column->state->facts[PLACE_HOST].emulated == FLAG_YES);
}

static bool is_same_cpu(const FactsRecord *first, const FactsRecord *second)
{
    return g_strcmp0(first->cpu_model, second->cpu_model) == 0 &&
           g_strcmp0(first->microcode, second->microcode) == 0 &&
           (first->emulated == FLAG_YES) == (second->emulated == FLAG_YES);
}

/* With a `host`, only what was measured on its CPU counts. */
static Prices measure(const RunData *run, const FactsRecord *host)
{
    Prices prices = forecast_published_prices();
    const char *present[G_N_ELEMENTS(probes) + 1] = { NULL };
    size_t count = 0;
    for_each_row(probe, probes)
        if (run_data_workload(run, *probe))
            present[count++] = *probe;
    if (count == 0 || run->configurations->len < 2)
        return prices;
    g_autoptr(Report) report = report_new(run, &(ReportOptions){ .workload_globs = present }, NULL);
    for_each_struct(const ReportColumn, column, report->columns)
        if (times_the_cpu(report, column) &&
            (!host || is_same_cpu(host, &column->state->facts[PLACE_HOST])))
            take_prices(report, column, &prices);
    return prices;
}

Prices prices_of_run(const RunData *run)
{
    return measure(run, NULL);
}

static bool is_lacking(const Prices *prices, const Defences *defences, Charge charge)
{
    return charge_kinds[charge].probe && defences->charges[charge] != CHARGE_ABSENT &&
           (!prices->of[charge].is_measured || prices->of[charge].has_assumed_refill);
}

/* Returns whether the run had any that `prices` lacked. */
static bool adopt(const RunData *run, const FactsRecord *host, Prices *prices)
{
    const Defences defences = forecast_read_defences(host);
    const Prices found = measure(run, host);
    bool has_any = false;
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++) {
        const Price *price = &found.of[charge];
        if (!is_lacking(prices, &defences, charge) || !price->is_measured ||
            (price->has_assumed_refill && prices->of[charge].is_measured))
            continue;
        prices->of[charge] = *price;
        prices->of[charge].run = run->number;
        has_any = true;
    }
    return has_any;
}

static bool lacks_any(const Prices *prices, const FactsRecord *host)
{
    const Defences defences = forecast_read_defences(host);
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++)
        if (is_lacking(prices, &defences, charge))
            return true;
    return false;
}

bool prices_find_in_store(Store *store, const FactsRecord *host, Prices *prices, GError **error)
{
    g_autoptr(GPtrArray) runs = store_list_runs(store, error);
    if (!runs)
        return false;
    for (guint i = runs->len; i-- > 0 && lacks_any(prices, host);) {
        const RunListing *listing = runs->pdata[i];
        /* A store may have years of nightly runs, and one round tells whether a run can serve. */
        g_autoptr(RunData) start = store_load_round(store, listing->number, 1, error);
        if (!start || !interrupt_check(error))
            return false;
        Prices trial = *prices;
        if (!adopt(start, host, &trial))
            continue;
        g_autoptr(RunData) run = store_load_run(store, listing->number, error);
        if (!run)
            return false;
        adopt(run, host, prices);
    }
    return true;
}

static char *describe_source(const Price *price, Charge charge)
{
    if (!price->is_measured)
        return g_strconcat("published: ", charge_kinds[charge].source, NULL);
    const char *refill = price->has_assumed_refill ? ", with an assumed refill" : "";
    if (price->run == 0)
        return g_strconcat("measured by this run", refill, NULL);
    return g_strdup_printf("measured on this CPU and microcode by run %" PRId64 "%s", price->run,
                           refill);
}

char *prices_describe(const Prices *prices, Charge charge)
{
    const Price *price = &prices->of[charge];
    g_autofree char *source = describe_source(price, charge);
    return g_strdup_printf("%.0f to %.0f ns, %s", price->ns.low, price->ns.high, source);
}

json_t *bounds_to_json(Bounds bounds)
{
    if (!bounds_are_known(bounds))
        return json_null();
    return json_pack("{s:f, s:f}", "low", bounds.low, "high", bounds.high);
}

json_t *prices_to_json(const Prices *prices, Charge charge)
{
    const Price *price = &prices->of[charge];
    g_autofree char *source = describe_source(price, charge);
    return json_pack("{s:s, s:o, s:b, s:o?, s:s}", "name", charge_kinds[charge].name, "ns",
                     bounds_to_json(price->ns), "is_measured", price->is_measured, "run",
                     price->run > 0 ? json_integer(price->run) : NULL, "source", source);
}
