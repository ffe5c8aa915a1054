#include "advice/pricing.h"

#include "mitigation/parameters.h"
#include "report/decision.h"
#include "study/catalog.h"
#include "study/own-command.h"

/*
 * A trial boot starts without any word of the host's that the study's words could clash with, so
 * each configuration has all of its own. Where it has none, it names the default.
 */
static void add_configuration(GString *study, const char *name, const GPtrArray *first,
                              const GPtrArray *second, const char *smt, const char *flush)
{
    g_autoptr(GString) words = g_string_new(NULL);
    for_each(const char, word, first)
        text_append_item(words, " ", "%s", word);
    for_each(const char, word, second)
        text_append_item(words, " ", "%s", word);
    g_string_append(study, "  <configuration");
    xml_append_attribute(study, "name", name);
    xml_append_attribute(study, "host-parameters", words->len ? words->str : DEFAULT_PARAMETER);
    xml_append_attribute(study, "smt", smt);
    xml_append_attribute(study, "flush", flush);
    g_string_append(study, "/>\n");
}

GString *pricing_write_study(const Advice *advice)
{
    const Facts *facts = advice->facts;
    g_autofree char *model = trust_describe(advice->trust);
    g_autofree char *title = g_strconcat("What the advice for ", model, " costs", NULL);
    GString *study = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<study");
    xml_append_attribute(study, "name", "advice");
    xml_append_attribute(study, "title", title);
    g_string_append(study, ">\n");

    /* Every trial boot keeps SMT off if it was found so. */
    const char *smt_on = g_str_equal(facts->smt_control, "off") ? "on" : NULL;
    const char *flush =
        facts->knobs.values[KNOB_FLUSH] == FLUSH_AS_FOUND ? NULL : facts->flush_mode;
    g_autoptr(GPtrArray) none = texts_new();
    g_autoptr(GPtrArray) all_off = texts_new();
    texts_add(all_off, ALL_OFF_PARAMETER);
    add_configuration(study, "as-found", advice->kept, advice->removed, NULL, flush);
    add_configuration(study, "advice", advice->kept, advice->added,
                      advice->is_smt_off ? NULL : smt_on, NULL);
    bool is_all_off = !trust_needs(advice->trust) && advice->unknown->len == 0;
    if (!is_all_off)
        add_configuration(study, "all-off", all_off, none, smt_on, NULL);
    /* Its workloads were chosen to pay for every mitigation. */
    const char *workloads = strstr(catalog_study_source("mitigations"), "  <workload ");
    return g_string_append(g_string_append_c(study, '\n'), workloads);
}

static bool is_as_now(const Advice *advice, const FactsRecord *then)
{
    const FactsRecord *now = &advice->record;
    if (g_strcmp0(then->kernel, now->kernel) != 0 ||
        g_strcmp0(then->microcode, now->microcode) != 0 || then->smt_active != now->smt_active)
        return false;
    /* The line on iTLB multihit changes with whether a VM runs. */
    text_map_foreach(file, line, now->vulnerabilities)
        if (!g_str_equal(file, "itlb_multihit") &&
            g_strcmp0(text_map_get(then->vulnerabilities, file), line) != 0)
            return false;
    return true;
}

static const ReportColumn *find_present(const Report *report, const Advice *advice)
{
    bool has_guests = comparison_has_guests(report->comparison);
    for_each_struct(const ReportColumn, column, report->columns)
        if ((column->configuration->record.place == PLACE_GUEST) == has_guests &&
            is_as_now(advice, &column->state->facts[PLACE_HOST]))
            return column;
    return NULL;
}

/* A gain that comes from another guest, or from tuning, is none of the advice's. */
static bool differs_in_mitigations_alone(const ReportColumn *first, const ReportColumn *second,
                                         const Advice *advice)
{
    const VisitState *one = first->state;
    const VisitState *other = second->state;
    const FactsRecord *guest = &one->facts[PLACE_GUEST];
    const FactsRecord *other_guest = &other->facts[PLACE_GUEST];
    g_autoptr(GPtrArray) inside = exposed_list_in_guest(first);
    g_autoptr(GPtrArray) other_inside = exposed_list_in_guest(second);
    return !is_as_now(advice, &other->facts[PLACE_HOST]) && inside->len == 0 &&
           other_inside->len == 0 &&
           g_strcmp0(one->facts[PLACE_HOST].kernel, other->facts[PLACE_HOST].kernel) == 0 &&
           g_strcmp0(guest->kernel, other_guest->kernel) == 0 &&
           text_map_equal(one->devices, other->devices);
}

static void read_gain(const RunData *run, const Advice *advice, MeasuredGain *gain)
{
    g_autoptr(Report) whole = report_new(run, &(ReportOptions){ 0 }, NULL);
    const ReportColumn *present = find_present(whole, advice);
    if (!present)
        return;
    GPtrArray *list = texts_new();
    for_each_struct(const ReportColumn, column, whole->columns)
        if (column == present || differs_in_mitigations_alone(present, column, advice))
            texts_add(list, "%s", column->configuration->record.name);
    g_auto(GStrv) names = texts_end(list);
    const ReportOptions options = { .baseline = present->configuration->record.name,
                                    .configurations = TEXTS(names) };
    g_autoptr(Report) report = report_new(run, &options, NULL);
    g_autoptr(Decision) decision = decision_new(report, advice->trust);
    const RunConfiguration *chosen =
        decision->chosen ? decision->chosen->column->configuration : NULL;
    if (!chosen || chosen == present->configuration)
        return;
    *gain = (MeasuredGain){
        run->number,
        g_strdup(options.baseline),
        g_strdup(chosen->record.name),
        comparison_overall(report->comparison, chosen)->estimate,
        report->comparison->margin,
        run_data_is_emulated_in(run, chosen),
    };
}

bool pricing_find_gain(Store *store, const Advice *advice, MeasuredGain *gain, GError **error)
{
    g_autoptr(GPtrArray) runs = store_list_runs(store, error);
    for (guint i = runs ? runs->len : 0; i-- > 0 && gain->run == 0;) {
        const RunListing *listing = runs->pdata[i];
        if (g_strcmp0(listing->host_uuid, advice->facts->machine_id) != 0 ||
            g_strcmp0(listing->kernel, advice->facts->kernel) != 0)
            continue;
        /* A store may have years of nightly runs, and one round tells whether a run can serve. */
        g_autoptr(RunData) start = store_load_round(store, listing->number, 1, error);
        if (!start)
            return false;
        g_autoptr(Report) first = report_new(start, &(ReportOptions){ 0 }, NULL);
        const ReportColumn *present = find_present(first, advice);
        bool has_other = false;
        for_each_struct(const ReportColumn, column, first->columns)
            has_other |= present && differs_in_mitigations_alone(present, column, advice);
        g_autoptr(RunData) run = has_other ? store_load_run(store, listing->number, error) : NULL;
        if (has_other && !run)
            return false;
        if (run)
            read_gain(run, advice, gain);
    }
    return runs != NULL;
}

void measured_gain_clear(MeasuredGain *gain)
{
    g_free(gain->present);
    g_free(gain->configuration);
}
