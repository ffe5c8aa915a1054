/*
 * Lists what differs between two runs: first what holds for a whole run, then what the visits of
 * each configuration verified, and last the workloads. What only one run recorded is no change.
 */
#include "report/changes.h"

#include "report/answer.h"
#include "stats/nights.h"

#include <math.h>

#define HASH_SHOWN 12
/* The CPUs of a large guest, or a command line, would fill the screen. JSON and HTML have all. */
#define LONGEST_VALUE_SHOWN 160
/* Shorter values, such as "on" or "2", can be equal by chance. */
#define SHORTEST_TELLING_VALUE 4

static void change_free(gpointer data)
{
    Change *change = data;
    g_free(change->what);
    g_free(change->values[PAIR_A]);
    g_free(change->values[PAIR_B]);
    g_ptr_array_unref(change->configurations);
    g_free(change);
}

/* `configuration` is NULL for a change of the whole run. */
static void add_change(GPtrArray *changes, const char *configuration, const char *what,
                       const char *a, const char *b)
{
    if (!a || !b || g_str_equal(a, b))
        return;
    a = *a ? a : "none";
    b = *b ? b : "none";
    Change *change = NULL;
    for_each(Change, known, changes) {
        if (!configuration || !g_str_equal(known->values[PAIR_A], a) ||
            !g_str_equal(known->values[PAIR_B], b))
            continue;
        /* A visit verifies the run's kernel and microcode again, under names of its own. */
        if (known->configurations->len == 0 && strlen(a) >= SHORTEST_TELLING_VALUE)
            return;
        if (g_str_equal(known->what, what))
            change = known;
    }
    if (!change) {
        change = g_new(Change, 1);
        *change = (Change){ g_strdup(what), { g_strdup(a), g_strdup(b) }, g_ptr_array_new() };
        g_ptr_array_add(changes, change);
    }
    if (configuration)
        g_ptr_array_add(change->configurations, (char *)configuration);
}

static void add_hashes(GPtrArray *changes, const char *what, const char *a, const char *b)
{
    g_autofree char *first = g_strndup(a, HASH_SHOWN);
    g_autofree char *second = g_strndup(b, HASH_SHOWN);
    add_change(changes, NULL, what, first, second);
}

static const char *name_cpu_kind(const RunData *run)
{
    return run->record.emulated ? "emulated" : "real";
}

static void add_runs(GPtrArray *changes, const RunData *a, const RunData *b)
{
    add_change(changes, NULL, "host", a->record.host_name, b->record.host_name);
    add_change(changes, NULL, "study", a->record.study, b->record.study);
    add_change(changes, NULL, "hardware", name_cpu_kind(a), name_cpu_kind(b));
    add_change(changes, NULL, "CPU", a->spec->host.cpu_model, b->spec->host.cpu_model);
    text_map_foreach(name, version, a->spec->software.all)
        add_change(changes, NULL, name, version, text_map_get(b->spec->software.all, name));
    add_change(changes, NULL, "command line", a->spec->host.command_line,
               b->spec->host.command_line);
    add_hashes(changes, "image", a->record.image_hash, b->record.image_hash);
    add_change(changes, NULL, "size", a->spec->options.size, b->spec->options.size);
}

static void keep_fact(const char *label, const char *value, void *facts)
{
    text_map_set(*(TextMap *)facts, label, value);
}

/* Those of the CPU's flags that the other lacks. */
static char *list_own_flags(const FactsRecord *own, const FactsRecord *other)
{
    GString *flags = g_string_new(NULL);
    for_each_text(flag, own->cpu_flags)
        if (facts_record_lacks_flag(other, flag))
            text_append_item(flags, " ", "%s", flag);
    return g_string_free(flags->len ? flags : g_string_append(flags, "none"), false);
}

static void add_states(GPtrArray *changes, const char *name, const ReportColumn *a,
                       const ReportColumn *b)
{
    add_change(changes, name, "place", place_names[a->configuration->record.place],
               place_names[b->configuration->record.place]);
    g_auto(Arena) arena = { 0 };
    TextMap before = arena_keep_json(&arena, json_object());
    TextMap after = arena_keep_json(&arena, json_object());
    visit_state_list(a->state, keep_fact, &before);
    visit_state_list(b->state, keep_fact, &after);
    text_map_foreach(label, value, before)
        add_change(changes, name, label, value, text_map_get(after, label));
    for (Place side = 0; side <= PLACE_HOST; side++) {
        g_autofree char *lost = list_own_flags(&a->state->facts[side], &b->state->facts[side]);
        g_autofree char *gained = list_own_flags(&b->state->facts[side], &a->state->facts[side]);
        g_autofree char *label =
            g_strconcat(place_names[side], " CPU flags that the other lacks", NULL);
        add_change(changes, name, label, lost, gained);
    }
}

static void add_workload(GPtrArray *changes, const Pair *pair, const RunWorkload *workload)
{
    const char *name = workload->name;
    const RunInvocation *a = pair_find_sample(pair->runs[PAIR_A], name);
    const RunInvocation *b = pair_find_sample(pair->runs[PAIR_B], name);
    if (!a || !b)
        return;
    g_autofree char *version = g_strconcat("version of ", name, NULL);
    add_change(changes, NULL, version, a->version, b->version);
    g_autofree char *definition = g_strconcat("definition of ", name, NULL);
    if (g_ptr_array_find(pair->redefined, workload, NULL))
        add_hashes(changes, definition, a->definition_hash, b->definition_hash);
    const WorkloadSpec *before = run_spec_workload(pair->runs[PAIR_A]->spec, name);
    const WorkloadSpec *after = run_spec_workload(pair->runs[PAIR_B]->spec, name);
    text_map_foreach(file, hash, before->copied) {
        g_autofree char *label = g_strdup_printf("file %s of %s", file, name);
        add_hashes(changes, label, hash, text_map_get(after->copied, file));
    }
}

GPtrArray *changes_list(const Report *report)
{
    const Pair *pair = report->comparison->pair;
    GPtrArray *changes = g_ptr_array_new_with_free_func(change_free);
    add_runs(changes, pair->runs[PAIR_A], pair->runs[PAIR_B]);
    for (guint i = 0; i < report->columns->len; i += PAIR_SIDES) {
        const ReportColumn *a = &g_array_index(report->columns, ReportColumn, i);
        add_states(changes, pair_original(pair, a->configuration)->record.name, a, a + 1);
    }
    for_each(Change, change, changes)
        if (change->configurations->len == report->columns->len / PAIR_SIDES)
            g_ptr_array_set_size(change->configurations, 0);
    for_each(const RunWorkload, workload, pair->runs[PAIR_A]->workloads) {
        const RunWorkload *joined = run_data_workload(pair->joined, workload->name);
        if (!joined || g_hash_table_contains(report->comparison->collections, joined))
            add_workload(changes, pair, workload);
    }
    return changes;
}

char *changes_name(const Change *change)
{
    GString *name = g_string_new(change->what);
    const char *separator = ", in ";
    for_each(const char, configuration, change->configurations) {
        g_string_append_printf(name, "%s%s", separator, configuration);
        separator = ", ";
    }
    return g_string_free(name, false);
}

static char *shorten(const char *value)
{
    g_autofree char *line = text_one_line(value);
    if (g_utf8_strlen(line, -1) <= LONGEST_VALUE_SHOWN)
        return g_steal_pointer(&line);
    g_autofree char *start = g_utf8_substring(line, 0, LONGEST_VALUE_SHOWN);
    return g_strconcat(start, "...", NULL);
}

GPtrArray *changes_describe(const Report *report)
{
    GPtrArray *lines = texts_new();
    g_autoptr(GPtrArray) changes = changes_list(report);
    for_each(const Change, change, changes) {
        g_autofree char *name = changes_name(change);
        g_autofree char *a = shorten(change->values[PAIR_A]);
        g_autofree char *b = shorten(change->values[PAIR_B]);
        const char *quote = strchr(a, ' ') || strchr(b, ' ') ? "'" : "";
        texts_add(lines, "%s: %s%s%s to %s%s%s", name, quote, a, quote, quote, b, quote);
    }
    if (lines->len == 0)
        texts_add(lines, NO_CHANGES);
    return lines;
}

GPtrArray *changes_name_runs(const Pair *pair)
{
    GPtrArray *lines = texts_new();
    for (PairSide side = 0; side < PAIR_SIDES; side++) {
        const RunData *run = pair->runs[side];
        g_autofree char *title = answer_title(run);
        g_autofree char *file = run->file ? g_path_get_basename(run->file) : NULL;
        texts_add(lines, "%s: %s%s%s", pair_side_names[side], title, file ? ", from " : "",
                  text_or(file, ""));
        g_autoptr(GPtrArray) notes = answer_notes(run);
        for_each(const char, note, notes)
            texts_add(lines, "%s: %s", pair_side_names[side], note);
    }
    return lines;
}

static void warn_of_drift(Report *report)
{
    guint intervals = 0;
    guint widened = 0;
    int nights = 0;
    for_each_struct(const ComparedResult, result, report->comparison->results) {
        for_each_struct(const ComparedValue, value, result->values) {
            intervals += !isnan(value->estimate.low);
            widened += value->estimate.nights > 0;
            nights = MAX(nights, value->estimate.nights);
        }
    }
    if (widened == 0)
        texts_add(report->caveats,
                  "The runs were not interleaved, and drift between runs is not in the intervals: "
                  "a host that differs from day to day shows as a difference too. They allow for "
                  "that once the store has %d earlier runs of the study on that host.",
                  FEWEST_NIGHTS);
    else if (widened < intervals)
        texts_add(report->caveats,
                  "The runs were not interleaved. %u of the %u results' intervals allow for the "
                  "spread between nights, from a history of up to %d runs. Drift between runs is "
                  "not in the others.",
                  widened, intervals, nights);
    else
        texts_add(report->caveats,
                  "The runs were not interleaved. The intervals allow for the spread between "
                  "nights, from a history of %d runs, but not for slower drift.",
                  nights);
}

static const RunData *other_run(const Pair *pair, PairSide side)
{
    return pair->runs[side == PAIR_A ? PAIR_B : PAIR_A];
}

static void warn_of_unshared(Report *report, PairSide side)
{
    const Pair *pair = report->comparison->pair;
    const RunData *other = other_run(pair, side);
    g_autoptr(GString) configurations = g_string_new(NULL);
    g_autoptr(GString) workloads = g_string_new(NULL);
    for_each(const RunConfiguration, configuration, pair->runs[side]->configurations)
        if (!g_ptr_array_find(pair->originals, configuration, NULL))
            text_append_item(configurations, ", ", "%s", configuration->record.name);
    for_each(const RunWorkload, workload, pair->runs[side]->workloads)
        if (!run_data_workload(other, workload->name))
            text_append_item(workloads, ", ", "%s", workload->name);
    if (configurations->len > 0)
        texts_add(report->warnings, "Configurations that only run %s has are left out: %s.",
                  pair_side_names[side], configurations->str);
    if (workloads->len > 0)
        texts_add(report->warnings, "Workloads that only run %s has are left out: %s.",
                  pair_side_names[side], workloads->str);
}

static void pass_on_warnings(Report *report, PairSide side)
{
    const Pair *pair = report->comparison->pair;
    for_each(const char, warning, pair->runs[side]->warnings) {
        if (!g_ptr_array_find_with_equal_func(other_run(pair, side)->warnings, warning, g_str_equal,
                                              NULL))
            texts_add(report->warnings, "In run %s: %s", pair_side_names[side], warning);
        else if (side == PAIR_A)
            texts_add(report->warnings, "In both runs: %s", warning);
    }
}

void changes_warn(Report *report)
{
    const Pair *pair = report->comparison->pair;
    const RunData *a = pair->runs[PAIR_A];
    const RunData *b = pair->runs[PAIR_B];
    if (a->record.emulated != b->record.emulated)
        texts_add(report->caveats,
                  "Run %s is emulated: its figures come from a CPU in software. The other's do "
                  "not, so a ratio between the two shows what emulation costs.",
                  pair_side_names[a->record.emulated ? PAIR_A : PAIR_B]);
    if (a->record.content_hash || b->record.content_hash
            ? g_strcmp0(a->record.content_hash, b->record.content_hash) == 0
            : g_strcmp0(a->record.uuid, b->record.uuid) == 0)
        texts_add(report->caveats, "Both are the same run, which is compared with itself.");
    warn_of_drift(report);

    g_autoptr(GString) redefined = g_string_new(NULL);
    for_each(const RunWorkload, workload, pair->redefined)
        text_append_item(redefined, ", ", "%s", workload->name);
    if (redefined->len > 0)
        texts_add(report->warnings,
                  "Workloads whose definition or size changed are left out, since they did other "
                  "work: %s.",
                  redefined->str);
    for (PairSide side = 0; side < PAIR_SIDES; side++) {
        warn_of_unshared(report, side);
        pass_on_warnings(report, side);
    }
}
