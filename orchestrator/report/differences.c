/*
 * Compares the states that visits verified, never what the study asked for. A configuration is
 * compared only with those that have the same part of a state: a visit on the host has no guest,
 * and an import has next to nothing.
 */
#include "report/differences.h"

#include "base/pattern.h"
#include "mitigation/parameters.h"
#include "report/figures.h"
#include "stats/forecast.h"

#include <math.h>

/* Fewer would leave the time to the noise. */
#define FEWEST_MORE_FLUSHES_PER_TURN 0.5

VisitState *differences_load_state(const RunData *run, guint position)
{
    for_each(const RunVisit, visit, run->visits) {
        if (visit->configuration->position != position || visit->outcome.status != SAMPLE_OK ||
            !visit->outcome.state)
            continue;
        g_autoptr(VisitState) state = visit_state_parse(visit->outcome.state);
        if (state->all.json)
            return g_steal_pointer(&state);
    }
    return visit_state_read(NULL);
}

/* A list that was not recorded is NULL, and equals only another such. */
static bool lists_equal(const char *const *first, const char *const *second)
{
    return first && second ? g_strv_equal(first, second) : first == second;
}

static void add_list(GPtrArray *lines, Place side, const char *noun, const char *const *words)
{
    g_autofree char *joined = *words ? g_strjoinv(" ", (char **)words) : g_strdup("none");
    texts_add(lines, "%s %s: %s", place_names[side], noun, joined);
}

/* Whether a column that has facts of that side lacks this line on a vulnerability. */
static bool line_differs(const Report *report, Place side, const char *name, const char *line)
{
    for_each_struct(const ReportColumn, other, report->columns) {
        const FactsRecord *facts = &other->state->facts[side];
        if (facts->all.json && g_strcmp0(text_map_get(facts->vulnerabilities, name), line) != 0)
            return true;
    }
    return false;
}

static void add_side(GPtrArray *lines, const Report *report, const VisitState *own, Place side)
{
    const char *kernel = own->facts[side].kernel;
    const char *const *parameters = own->parameters[side];
    bool kernel_differs = false;
    bool parameters_differ = false;
    for_each_struct(const ReportColumn, other, report->columns) {
        const VisitState *state = other->state;
        kernel_differs |=
            state->facts[side].all.json && g_strcmp0(state->facts[side].kernel, kernel) != 0;
        parameters_differ |=
            state->parameters[side] && !lists_equal(state->parameters[side], parameters);
    }
    if (kernel && kernel_differs)
        texts_add(lines, "%s kernel: %s", place_names[side], kernel);

    guint before = lines->len;
    text_map_foreach(name, line, own->facts[side].vulnerabilities)
        if (line_differs(report, side, name, line))
            texts_add(lines, "%s %s: %s", place_names[side], name, line);
    /* The kernel's own words say more than the parameters that led to them. */
    if (parameters && parameters_differ && lines->len == before)
        add_list(lines, side, "parameters", parameters);
}

/* The flush mode and SMT show in the kernel's own lines, as does a knob that a boot has changed. */
static void add_knobs(GPtrArray *lines, const Report *report, const VisitState *own)
{
    const RunSpec *spec = report->run->spec;
    plain_knob_foreach(id) {
        const char *value = text_map_get(own->facts[PLACE_HOST].all, knob_key(id));
        bool is_set = false;
        for (guint i = 0; i < spec->configuration_count; i++)
            is_set |= text_map_get(spec->configurations[i].setting, knob_table[id].name) != NULL;
        bool differs = false;
        for_each_struct(const ReportColumn, other, report->columns) {
            TextMap facts = other->state->facts[PLACE_HOST].all;
            differs |= facts.json && g_strcmp0(text_map_get(facts, knob_key(id)), value) != 0;
        }
        if (value && is_set && differs)
            texts_add(lines, "host %s: %s", knob_table[id].name, value);
    }
}

static void add_cpus_and_memory(GPtrArray *lines, const Report *report, const VisitState *state,
                                const char *unit)
{
    const char *const *features = state->guest_features;
    const PinningRecord *own = &state->pinning;
    const char *each = own->guests > 0 ? " each" : "";
    bool features_differ = false;
    bool vcpus_differ = false;
    bool memory_differs = false;
    for_each_struct(const ReportColumn, other, report->columns) {
        features_differ |=
            other->state->guest_features && !lists_equal(other->state->guest_features, features);
        vcpus_differ |= other->state->pinning.all.json && other->state->pinning.vcpus != own->vcpus;
        memory_differs |= other->state->pinning.memory_mib > 0 &&
                          other->state->pinning.memory_mib != own->memory_mib;
    }
    if (features && features_differ)
        add_list(lines, PLACE_GUEST, "features", features);
    if (own->guests > 1)
        texts_add(lines, "%d %s at once: rates are their total, and times the worst one's",
                  own->guests, state->facts[PLACE_GUEST].all.json ? "guests" : "sandboxes");
    if (own->neighbours > 0)
        texts_add(lines, "%d neighbour%s with %s load", own->neighbours,
                  text_plural(own->neighbours), text_or(own->neighbour_load, "unknown"));
    if (own->overcommit > 1)
        texts_add(lines, "%d %s%s%s, overcommitted %s:1", own->vcpus, unit, text_plural(own->vcpus),
                  each, figure_plain(own->overcommit).text);
    else if (own->vcpus > 0 && (vcpus_differ || *each))
        texts_add(lines, "%d %s%s%s", own->vcpus, unit, text_plural(own->vcpus), each);
    if (own->is_unpinned)
        texts_add(lines, "%ss unpinned on %u CPU%s, memory on any node", unit, own->host_cpu_count,
                  text_plural(own->host_cpu_count));
    else if (own->is_floating)
        texts_add(lines, "%ss float on %u CPU%s", unit, own->host_cpu_count,
                  text_plural(own->host_cpu_count));
    if (own->memory_mib > 0 && memory_differs)
        texts_add(lines, "memory: %" PRId64 " MiB", own->memory_mib);
}

/* What runs a guest and serves its devices. A report names these even where they do not differ. */
static const struct {
    const char *key;
    const char *label;
} backends[] = {
    { "qemu_version", "QEMU" },         { "qemu", "QEMU's path" },
    { "io_threads", "I/O threads" },    { "disk_queues", "disk queues" },
    { "net_queues", "network queues" }, { "vhost", "vhost" },
};

static bool device_differs(const Report *report, const char *name, const char *value)
{
    for_each_struct(const ReportColumn, other, report->columns)
        if (other->state->devices.json &&
            g_strcmp0(text_map_get(other->state->devices, name), value) != 0)
            return true;
    return false;
}

static char *label_device(const char *name)
{
    for_each_row(row, backends)
        if (g_str_equal(name, row->key))
            return g_strdup(row->label);
    return g_strdelimit(g_strdup(name), "_", ' ');
}

char *differences_describe_shared(const Report *report)
{
    TextMap devices = { NULL };
    for_each_struct(const ReportColumn, column, report->columns)
        if (column->state->devices.json)
            devices = column->state->devices;
    g_autoptr(GString) list = g_string_new(NULL);
    for_each_row(row, backends) {
        const char *value = text_map_get(devices, row->key);
        if (value && !g_str_equal(value, "usual") && !device_differs(report, row->key, value))
            text_append_item(list, ", ", "%s %s", row->label, value);
    }
    return list->len ? g_strdup_printf("In every guest: %s.", list->str) : NULL;
}

GPtrArray *differences_describe(const Report *report, const ReportColumn *column)
{
    GPtrArray *lines = texts_new();
    /* A pair has its list of changes instead. */
    if (report->comparison->pair)
        return lines;
    bool in_guest = column->configuration->record.place == PLACE_GUEST;
    if (!in_guest && (!report->run->record.imported || comparison_has_guests(report->comparison)))
        texts_add(lines, "on the host, in no guest");
    add_side(lines, report, column->state, PLACE_HOST);
    add_knobs(lines, report, column->state);
    add_side(lines, report, column->state, PLACE_GUEST);
    add_cpus_and_memory(lines, report, column->state, in_guest ? "vCPU" : "thread");
    text_map_foreach(name, value, column->state->devices) {
        g_autofree char *label = label_device(name);
        if (device_differs(report, name, value))
            texts_add(lines, "%s: %s", label, value);
    }
    return lines;
}

/* In the kernel, the CPUs and the plain knobs. SMT shows in the CPUs that are online. */
static bool are_alike_but_for_flushing(const FactsRecord *first, const FactsRecord *second)
{
    plain_knob_foreach(id)
        if (g_strcmp0(text_map_get(first->all, knob_key(id)),
                      text_map_get(second->all, knob_key(id))) != 0)
            return false;
    return g_strcmp0(first->kernel, second->kernel) == 0 &&
           g_strcmp0(first->online_cpus, second->online_cpus) == 0;
}

/* Parameters of other kinds may well have an effect that no kernel reports. */
static bool asks_only_for_mitigations(const VisitState *state)
{
    for (Place side = 0; side <= PLACE_HOST; side++)
        for_each_text(word, state->parameters[side])
            if (!parameter_mitigation(word) && !g_str_has_prefix(word, "mitigations="))
                return false;
    return !state->guest_features || !state->guest_features[0];
}

bool differences_had_no_effect(const VisitState *first, const VisitState *second)
{
    bool was_asked_to_differ = false;
    for (Place side = 0; side <= PLACE_HOST; side++) {
        const FactsRecord *one = &first->facts[side];
        const FactsRecord *other = &second->facts[side];
        was_asked_to_differ |= !lists_equal(first->parameters[side], second->parameters[side]);
        if (!are_alike_but_for_flushing(one, other) ||
            g_strcmp0(one->flush_mode, other->flush_mode) != 0 ||
            !text_map_equal(one->vulnerabilities, other->vulnerabilities) ||
            !lists_equal(one->cpu_flags, other->cpu_flags))
            return false;
    }
    return was_asked_to_differ && first->facts[PLACE_HOST].cpu_flags &&
           asks_only_for_mitigations(first) && asks_only_for_mitigations(second);
}

MitigationState differences_mitigation(const FactsRecord *facts, const Mitigation *mitigation)
{
    if (!mitigation->vulnerability || mitigation->knob)
        return STATE_HIDDEN;
    const char *line = text_map_get(facts->vulnerabilities, mitigation->vulnerability);
    return line ? mitigation_classify(mitigation, line) : STATE_HIDDEN;
}

/*
 * Before Linux 6.8 and its backports, KVM cleared the buffers against MDS only under `never`, so
 * an exit there costs more than one that `cond` does not flush. Such a kernel has no RFDS file.
 */
static bool clears_in_place_of_flushing(const FactsRecord *host)
{
    return g_strcmp0(host->flush_mode, "never") == 0 &&
           mitigation_state_costs(differences_mitigation(host, mitigation_find("mds"))) &&
           !text_map_get(host->vulnerabilities, "reg_file_data_sampling");
}

/* Without those that set the flush mode. What `l1tf=` does to SMT shows in the state by itself. */
static char *join_other_host_parameters(const VisitState *state)
{
    GString *others = g_string_new(NULL);
    for_each_text(word, state->parameters[PLACE_HOST])
        if (!pattern_matches("^(l1tf|kvm[-_]intel\\.vmentry[-_]l1d[-_]flush)=", word))
            g_string_append_printf(others, "%s\n", word);
    return g_string_free(others, false);
}

bool differences_in_host_boot_alone(const VisitState *first, const VisitState *second)
{
    return are_alike_but_for_flushing(&first->facts[PLACE_HOST], &second->facts[PLACE_HOST]) &&
           first->facts[PLACE_HOST].smt_active == second->facts[PLACE_HOST].smt_active &&
           g_strcmp0(first->system, second->system) == 0 &&
           g_strcmp0(first->facts[PLACE_GUEST].kernel, second->facts[PLACE_GUEST].kernel) == 0 &&
           lists_equal(first->parameters[PLACE_GUEST], second->parameters[PLACE_GUEST]) &&
           lists_equal(first->guest_features, second->guest_features) &&
           text_map_equal(first->devices, second->devices) &&
           text_map_equal(first->pinning.all, second->pinning.all);
}

bool differences_in_flushing_alone(const VisitState *first, const VisitState *second)
{
    g_autofree char *parameters = join_other_host_parameters(first);
    g_autofree char *other_parameters = join_other_host_parameters(second);
    return g_str_equal(parameters, other_parameters) &&
           differences_in_host_boot_alone(first, second);
}

/*
 * The reference may be a configuration that the report does not show, so this asks the run.
 * Without their states, as after an import, nobody knows what else two configurations differ in.
 */
static bool serves_as_reference(const RunData *run, guint position, guint own_position)
{
    g_autoptr(VisitState) state = differences_load_state(run, position);
    g_autoptr(VisitState) own = differences_load_state(run, own_position);
    return state->all.json && own->all.json &&
           !clears_in_place_of_flushing(&state->facts[PLACE_HOST]) &&
           differences_in_flushing_alone(state, own);
}

static double flushes_per_exit(const Cell *cell)
{
    return cell_counter(cell, COUNTER_FLUSHES).per_exit;
}

static double flushes_per_turn(const Cell *cell, const VisitState *state)
{
    return flushes_per_exit(cell) * forecast_events_per_turn(cell, EVENT_EXIT, &state->pinning);
}

static double time_flush(const Report *report, const RunConfiguration *configuration,
                         const char *workload)
{
    const Comparison *comparison = report->comparison;
    for_each_struct(const ComparedResult, result, comparison->results) {
        const Series *series = result->series;
        if (!g_str_equal(series->workload, workload) || !g_str_equal(series->unit, "ns") ||
            series->is_aside)
            continue;
        const Cell *own = &series->cells[configuration->position];
        const Cell *fewest = own;
        for (guint j = 0; j < series->cell_count; j++)
            if (report_run_of(report, report->run->configurations->pdata[j]) ==
                    report_run_of(report, configuration) &&
                flushes_per_exit(&series->cells[j]) < flushes_per_exit(fewest) &&
                serves_as_reference(report->run, j, configuration->position))
                fewest = &series->cells[j];
        /* A reference has the same pinning, so one state serves for both. */
        g_autoptr(VisitState) state = differences_load_state(report->run, configuration->position);
        double more = flushes_per_turn(own, state) - flushes_per_turn(fewest, state);
        double lost_ns = cell_mean(own) - cell_mean(fewest);
        return more >= FEWEST_MORE_FLUSHES_PER_TURN && lost_ns > 0 ? lost_ns / more : NAN;
    }
    return NAN;
}

double differences_flush_ns(const Report *report, const RunConfiguration *configuration)
{
    return time_flush(report, configuration, "vm-exit");
}

double differences_flush_refill_ns(const Report *report, const RunConfiguration *configuration)
{
    return time_flush(report, configuration, "vm-exit-refill");
}
