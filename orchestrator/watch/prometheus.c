/*
 * A watch in Prometheus's text format. All are gauges, in base units. What is unknown has no
 * sample. A forecast has "forecast" in its name, and a sample for each of its two bounds.
 */
#include "watch/outlook.h"

#include "base/base.h"

#include <math.h>
#include <stddef.h>

#define PREFIX "vmtax_watch_"

/* The samples of one metric must stand together, after its description. */
typedef struct {
    GString *out;
    const char *name;
    const char *help;
    bool is_described;
} Family;

static void add_sample(Family *family, const char *labels, double value)
{
    if (!isfinite(value))
        return;
    if (!family->is_described)
        g_string_append_printf(family->out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s gauge\n",
                               family->name, family->help, family->name);
    family->is_described = true;
    g_string_append_printf(family->out, PREFIX "%s", family->name);
    if (*labels)
        g_string_append_printf(family->out, "{%s}", labels);
    g_string_append_printf(family->out, " %.9g\n", value);
}

/* `labels` may be empty. A value is valid UTF-8 on one line already. */
static char *add_label(const char *labels, const char *name, const char *value)
{
    GString *all = g_string_new(labels);
    text_append_item(all, ",", "%s=\"", name);
    for (const char *at = value; *at; at++)
        g_string_append_printf(all, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    return g_string_free(g_string_append_c(all, '"'), false);
}

static void add_labelled(Family *family, const char *labels, const char *name, const char *text,
                         double value)
{
    g_autofree char *all = add_label(labels, name, text);
    add_sample(family, all, value);
}

static void add_bounds(Family *family, const char *labels, Bounds bounds)
{
    add_labelled(family, labels, "bound", "low", bounds.low);
    add_labelled(family, labels, "bound", "high", bounds.high);
}

static void write_single(GString *out, const char *name, const char *help, double value)
{
    add_sample(&(Family){ out, name, help, false }, "", value);
}

static void write_host(const Outlook *outlook, GString *out)
{
    const Watch *watch = outlook->watch;
    write_single(out, "seconds", "How long the host was watched.", watch->seconds);
    write_single(out, "warnings", "How many warnings the text and JSON formats have.",
                 outlook->warnings->len);
    write_single(out, "host_emulated", "1 if the host is emulated, so that its times are not real.",
                 watch->facts->is_emulated);
    write_single(out, "host_cores", "Cores that are online.", outlook->load.cores);
    write_single(out, "host_threads", "Threads that are online.", outlook->load.threads);
    write_single(out, "host_mean_cpus", "Measured: busy threads, on average.", outlook->mean_cpus);
    write_single(out, "host_peak_cpus", "Measured: busy threads, in the busiest few seconds.",
                 outlook->load.peak_cpus);
    if (watch->defences.flushing != FLUSHING_NONE)
        add_labelled(&(Family){ out, "host_flush_mode", "1 for KVM's L1D flush mode.", false }, "",
                     "mode", flushing_names[watch->defences.flushing], 1);
    add_bounds(&(Family){ out, "forecast_cores_without_smt",
                          "Forecast: cores that the peak would need without SMT.", false },
               "", outlook->smt.cores_needed);
    add_labelled(&(Family){ out, "forecast_fit_without_smt",
                            "Forecast: 1 for the verdict on the load without SMT.", false },
                 "", "verdict", fit_names[outlook->smt.fit], 1);

    Family prices = { out, "price_seconds", "What the forecasts take one event to cost.", false };
    for (Charge charge = 0; charge < CHARGE_KINDS; charge++) {
        const Price *price = &watch->prices.of[charge];
        g_autofree char *setting = add_label("", "setting", charge_kinds[charge].name);
        g_autofree char *labels =
            add_label(setting, "source", price->is_measured ? "measured" : "published");
        if (watch->defences.charges[charge] != CHARGE_ABSENT)
            add_bounds(&prices, labels, (Bounds){ price->ns.low / 1e9, price->ns.high / 1e9 });
    }
}

static void write_measurements(const Outlook *outlook, GString *out)
{
    Family vcpus = { out, "vm_vcpus", "The VM's vCPUs.", false };
    for_each_struct(const VmOutlook, vm, outlook->vms)
        add_labelled(&vcpus, "", "vm", vm->vm->name,
                     vm->vm->vcpus > 0 ? (double)vm->vm->vcpus : NAN);
    Family cpus = { out, "vm_cpus", "Measured: seconds of CPU time in each second.", false };
    for_each_struct(const VmOutlook, vm, outlook->vms)
        add_labelled(&cpus, "", "vm", vm->vm->name, vm->activity.cpus);

    static const struct {
        Event event;
        const char *name;
        const char *help;
    } rates[] = {
        { EVENT_EXIT, "vm_exits_per_second", "Measured: exits." },
        { EVENT_RETURN, "vm_returns_per_second", "Measured: returns to QEMU." },
        { EVENT_FLUSH, "vm_flushes_per_second", "Measured: L1D flushes." },
    };
    for_each_row(rate, rates) {
        Family family = { out, rate->name, rate->help, false };
        for_each_struct(const VmOutlook, vm, outlook->vms)
            add_labelled(&family, "", "vm", vm->vm->name, vm->activity.per_s[rate->event]);
    }
    Family kinds = { out, "vm_exits_by_kind_per_second", "Measured: exits of one kind.", false };
    for_each_struct(const VmOutlook, vm, outlook->vms) {
        g_autofree char *labels = add_label("", "vm", vm->vm->name);
        for (ExitKind kind = 0; kind < EXIT_KINDS; kind++)
            add_labelled(&kinds, labels, "kind", exit_kind_names[kind], vm->exits_per_s[kind]);
    }
}

static void write_forecasts(const Outlook *outlook, GString *out)
{
    static const struct {
        size_t offset; /* of its Bounds in a Forecast */
        const char *name;
        const char *help;
    } parts[] = {
        { offsetof(Forecast, flushes_per_s), "forecast_flushes_per_second",
          "Forecast: L1D flushes under that setting." },
        { offsetof(Forecast, added_cpus), "forecast_added_cpus",
          "Forecast: further CPU time for the work of one second. It leaves out the guest's own "
          "mitigations, and says nothing of latency." },
        { offsetof(Forecast, added_share), "forecast_added_cpu_ratio",
          "Forecast: that time over the VM's present CPU time." },
    };
    for_each_row(part, parts) {
        Family family = { out, part->name, part->help, false };
        for_each_struct(const VmOutlook, vm, outlook->vms) {
            for (int i = 0; i < outlook->scenario_count; i++) {
                const Scenario *scenario = &outlook->scenarios[i];
                g_autofree char *name = add_label("", "vm", vm->vm->name);
                g_autofree char *setting =
                    add_label(name, "setting", charge_kinds[scenario->charge].name);
                g_autofree char *labels = add_label(setting, "value", scenario->value);
                add_bounds(&family, labels,
                           G_STRUCT_MEMBER(Bounds, &vm->forecasts[i], part->offset));
            }
        }
    }
}

void outlook_write_prometheus(const Outlook *outlook, GString *out)
{
    write_host(outlook, out);
    write_measurements(outlook, out);
    write_forecasts(outlook, out);
}
