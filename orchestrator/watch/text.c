/* A watch as text. What was measured and what is forecast never share a table. */
#include "watch/outlook.h"

#include "report/figures.h"
#include "report/layout.h"
#include "report/prices.h"

#include <math.h>

#define MOST_CELLS 9
#define TOTAL_NAME "(together)"

typedef struct {
    Figure figures[MOST_CELLS];
    int count;
} Cells;

/* Makes the cells of one VM's row. */
typedef Cells (*RowMaker)(const Outlook *outlook, const VmOutlook *vm);

static const Figure unknown = { "-" };

static Figure format_rate(double per_s)
{
    return isnan(per_s) ? unknown : figure_rate(per_s);
}

static Figure format_cpus(double cpus)
{
    Figure figure = unknown;
    if (!isnan(cpus))
        g_snprintf(figure.text, sizeof figure.text, "%.2f", cpus);
    return figure;
}

static Figure format_change(double share)
{
    Figure figure = figure_percent(share);
    if (g_ascii_isdigit(figure.text[0]) && share >= 0.0005)
        g_snprintf(figure.text, sizeof figure.text, "+%.60s", figure_percent(share).text);
    return figure;
}

static Figure format_bounds(Bounds bounds, Figure (*format)(double))
{
    if (!bounds_are_known(bounds))
        return unknown;
    const Figure low = format(bounds.low);
    const Figure high = format(bounds.high);
    Figure both = low;
    if (!g_str_equal(low.text, high.text))
        g_snprintf(both.text, sizeof both.text, "%.28s to %.28s", low.text, high.text);
    return both;
}

static void add_cell(Cells *cells, Figure figure)
{
    cells->figures[cells->count++] = figure;
}

static Cells make_load_row(const Outlook *outlook, const VmOutlook *vm)
{
    const double *per_s = vm->activity.per_s;
    Cells cells = { 0 };
    add_cell(&cells, vm->vm && vm->vm->vcpus > 0 ? figure_plain(vm->vm->vcpus) : unknown);
    add_cell(&cells, format_cpus(vm->activity.cpus));
    add_cell(&cells, format_rate(per_s[EVENT_EXIT]));
    add_cell(&cells, format_rate(per_s[EVENT_RETURN]));
    if (outlook->watch->defences.flushing != FLUSHING_NONE)
        add_cell(&cells, format_rate(per_s[EVENT_FLUSH]));
    return cells;
}

static Cells make_exits_row(const Outlook *outlook G_GNUC_UNUSED, const VmOutlook *vm)
{
    Cells cells = { 0 };
    for_each_row(per_s, vm->exits_per_s)
        add_cell(&cells, format_rate(*per_s));
    return cells;
}

static Cells make_flush_row(const Outlook *outlook, const VmOutlook *vm)
{
    Cells cells = { 0 };
    for (int i = 0; i < outlook->scenario_count; i++) {
        const Scenario *scenario = &outlook->scenarios[i];
        if (scenario->charge != CHARGE_FLUSH)
            continue;
        if (scenario->defences.flushing != FLUSHING_NEVER)
            add_cell(&cells, format_bounds(vm->forecasts[i].flushes_per_s, format_rate));
        add_cell(&cells, format_bounds(vm->forecasts[i].added_share, format_change));
    }
    return cells;
}

static Cells make_charges_row(const Outlook *outlook, const VmOutlook *vm)
{
    Cells cells = { 0 };
    for (int i = 0; i < outlook->scenario_count; i++)
        if (outlook->scenarios[i].charge != CHARGE_FLUSH)
            add_cell(&cells, format_bounds(vm->forecasts[i].added_share, format_change));
    return cells;
}

static void add_row(Table *table, const char *name, Cells cells)
{
    const char *texts[MOST_CELLS + 1] = { NULL };
    for (int i = 0; i < cells.count; i++)
        texts[i] = cells.figures[i].text;
    table_add_row(table, name, texts);
}

static bool has_counters(const VmOutlook *vm)
{
    return !isnan(vm->activity.per_s[EVENT_EXIT]);
}

static void write_paragraph(GString *out, const char *text)
{
    layout_paragraph(g_string_append_c(out, '\n'), 0, 0, "%s", text);
}

/* Only the table of loads has the VMs without counters. */
static void write_table(const Outlook *outlook, const char *title, Cells headings, RowMaker make,
                        GString *out)
{
    g_autoptr(Table) table = table_new("rrrrrrrrr");
    add_row(table, "", headings);
    int rows = 0;
    for_each_struct(const VmOutlook, vm, outlook->vms) {
        if (make != make_load_row && !has_counters(vm))
            continue;
        add_row(table, vm->vm->name, make(outlook, vm));
        rows++;
    }
    if (outlook->summed > 1)
        add_row(table, TOTAL_NAME, make(outlook, &outlook->total));
    if (rows == 0 || headings.count == 0)
        return;
    write_paragraph(out, title);
    table_write(table, g_string_append_c(out, '\n'));
}

static void write_measurements(const Outlook *outlook, GString *out)
{
    Cells load = { { { "vCPUs" }, { "CPUs busy" }, { "exits/s" }, { "to QEMU/s" } }, 4 };
    if (outlook->watch->defences.flushing != FLUSHING_NONE)
        add_cell(&load, (Figure){ "flushes/s" });
    write_table(outlook, "Measured:", load, make_load_row, out);
    const Cells kinds = { { { "halt" }, { "port I/O" }, { "MMIO" }, { "interrupt" }, { "other" } },
                          EXIT_KINDS };
    write_table(outlook,
                "Measured exits a second, by kind. CPUID, MSRs and timers are 'other':", kinds,
                make_exits_row, out);
}

static Figure join_words(const char *first, const char *second)
{
    Figure words;
    g_snprintf(words.text, sizeof words.text, "%s %s", first, second);
    return words;
}

static void write_forecasts(const Outlook *outlook, GString *out)
{
    Cells modes = { 0 };
    Cells charges = { 0 };
    for (int i = 0; i < outlook->scenario_count; i++) {
        const Scenario *scenario = &outlook->scenarios[i];
        if (scenario->charge != CHARGE_FLUSH) {
            add_cell(&charges, join_words(charge_kinds[scenario->charge].label, scenario->value));
            continue;
        }
        if (scenario->defences.flushing != FLUSHING_NEVER)
            add_cell(&modes, join_words(scenario->value, "flushes/s"));
        add_cell(&modes, join_words(scenario->value, "CPU"));
    }
    write_table(outlook,
                "Forecast, not measured: the flushes, and the change in CPU time for the same "
                "work, under each other flush mode:",
                modes, make_flush_row, out);
    write_table(outlook,
                "Forecast, not measured: the change in CPU time for the same work, if a cost of "
                "each exit or each return to QEMU were switched:",
                charges, make_charges_row, out);
}

static void write_prices(const Outlook *outlook, GString *out)
{
    const Watch *watch = outlook->watch;
    bool is_used = false;
    for_each_struct(const VmOutlook, vm, outlook->vms)
        is_used |= has_counters(vm) && outlook->scenario_count > 0;
    if (!is_used)
        return;
    write_paragraph(out, "The forecasts rest on these prices:");
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++) {
        if (watch->defences.charges[charge] == CHARGE_ABSENT)
            continue;
        g_autofree char *price = prices_describe(&watch->prices, charge);
        layout_paragraph(out, 2, 4, "- %s: %s", charge_kinds[charge].description, price);
    }
    if (watch->defences.flushing != FLUSHING_NONE && !watch->prices.of[CHARGE_FLUSH].is_measured)
        write_paragraph(out,
                        "To measure a flush, run \"vmtax run l1tf --workload vm-exit\" on an "
                        "idle host with this CPU and microcode, and give its store to --store.");
}

static void write_smt(const Outlook *outlook, GString *out)
{
    static const char *const verdicts[] = {
        [FIT_YES] = "fits", [FIT_DOUBTFUL] = "may not fit", [FIT_NO] = "does not fit"
    };
    const HostLoad *load = &outlook->load;
    if (outlook->smt.fit == FIT_WITHOUT_SMT_ALREADY) {
        write_paragraph(out, "The host runs without SMT already.");
        return;
    }
    if (outlook->smt.fit == FIT_UNKNOWN) {
        write_paragraph(out, "The watch was too short to tell whether the load fits without SMT.");
        return;
    }
    layout_paragraph(g_string_append_c(out, '\n'), 0, 0,
                     "Forecast, not measured: without SMT the host's load %s. Its peak would need "
                     "%s of its %d core%s.",
                     verdicts[outlook->smt.fit],
                     format_bounds(outlook->smt.cores_needed, format_cpus).text, load->cores,
                     text_plural(load->cores));
    if (load->most_vcpus > load->cores)
        layout_paragraph(out, 0, 0, "A VM has %d vCPUs, which is more than that.",
                         load->most_vcpus);
}

void outlook_write_text(const Outlook *outlook, GString *out)
{
    const Watch *watch = outlook->watch;
    g_autofree char *duration = text_format_duration(llround(watch->seconds));
    layout_paragraph(out, 0, 0, "Watched %u VM%s on %s for %s.", outlook->vms->len,
                     text_plural(outlook->vms->len), watch->facts->name, duration);
    layout_paragraph(out, 0, 0, "Of its %d CPUs, %s were busy on average and %s at the peak.",
                     outlook->load.threads, format_cpus(outlook->mean_cpus).text,
                     format_cpus(outlook->load.peak_cpus).text);
    if (watch->defences.flushing == FLUSHING_NONE)
        layout_paragraph(out, 0, 0, "KVM has no flush mode here.");
    else
        layout_paragraph(out, 0, 0, "The flush mode is '%s'.", watch->facts->flush_mode);
    write_measurements(outlook, out);
    write_forecasts(outlook, out);
    write_prices(outlook, out);
    write_smt(outlook, out);
    write_paragraph(out, "vmtax cannot see:");
    for_each_text(spot, outlook_blind_spots)
        layout_paragraph(out, 2, 4, "- %s", spot);
    if (outlook->warnings->len > 0)
        g_string_append_c(out, '\n');
    for_each(const char, warning, outlook->warnings)
        layout_paragraph(out, 0, 2, "Warning: %s", warning);
}
