/* `list` and `show`: what is built in, and what the store has. */
#include "base/base.h"
#include "base/json.h"
#include "cli/commands.h"
#include "cli/run-list.h"
#include "cli/terminal.h"
#include "study/catalog.h"

static bool list_studies(GError **error)
{
    g_auto(GStrv) names = catalog_study_names();
    for (char **name = names; *name; name++) {
        g_autoptr(Study) study = study_load_built_in(*name, error);
        if (!study)
            return false;
        printf("%-16s %s\n", *name, study->title);
    }
    return true;
}

static json_t *describe_workload(const Workload *workload)
{
    json_t *metrics = json_array();
    for_each(const Metric, metric, workload->metrics)
        json_array_append_new(metrics,
                              json_pack("{s:s, s:s, s:s}", "name", metric->name, "unit",
                                        metric->unit, "better", better_names[metric->better]));
    json_t *references = json_array();
    for_each(const Reference, reference, workload->references)
        json_array_append_new(references,
                              json_pack("{s:s, s:s, s:s}", "study", reference->study, "result",
                                        reference->result, "metric", reference->metric->name));
    json_t *names = json_array();
    for (const Workload *each = workload; each; each = each->next)
        json_array_append_new(names, json_string(each->system->name));
    json_t *places = workload->guest_only || !workload->system->runs_on_host
                         ? json_pack("[s]", "guest")
                         : json_pack("[s, s]", "guest", "host");
    return json_pack("{s:s, s:s, s:s, s:s, s:I, s:s, s:o, s:o, s:s, s:o, s:o, s:o}", "name",
                     workload->name, "family", workload->family, "title", workload->title, "class",
                     work_class_names[workload->work_class], "typical_seconds",
                     (json_int_t)workload->typical_s, "origin",
                     workload_origin_names[workload->origin], "places", places, "systems", names,
                     "hash", workload->hash, "packages", json_text_array(TEXTS(workload->packages)),
                     "metrics", metrics, "references", references);
}

static void print_workload(const Workload *workload, int name_width)
{
    g_autofree char *duration = text_format_duration(workload->typical_s);
    printf("%-*s  %6s  %s", name_width, workload->name, duration, workload->title);
    if (workload->origin != ORIGIN_PROGRAM)
        printf(" (%s)", workload_origin_names[workload->origin]);
    for (const Workload *each = workload; each; each = each->next)
        if (!each->system->is_implied)
            printf(" [%s %s]", each->system->title, each == workload ? "only" : "too");
    putchar('\n');
}

/* Every built-in workload has a class. */
static void print_by_class(const GPtrArray *workloads)
{
    static const char *const meanings[CLASS_COUNT] = {
        [CLASS_PARALLEL] = "work that keeps all vCPUs busy",
        [CLASS_SERIAL] = "work for one vCPU, or a few",
        [CLASS_SCHEDULER] = "waking, switching and messages between tasks",
        [CLASS_SERVICE] = "a server under its clients' load",
        [CLASS_STORAGE] = "work that waits for the disk",
        [CLASS_NETWORK] = "packets and streams",
        [CLASS_MECHANISM] = "a loop around one exit, kernel entry or instruction",
        [CLASS_CONTROL] = "work that no setting should move",
    };
    int width = 0;
    for_each(const Workload, workload, workloads)
        width = MAX(width, (int)strlen(workload->name));
    for (WorkClass kind = CLASS_NONE + 1; kind < CLASS_COUNT; kind++) {
        int count = 0;
        for_each(const Workload, workload, workloads) {
            if (workload->work_class != kind)
                continue;
            if (count++ == 0)
                printf("Class %s: %s\n", work_class_names[kind], meanings[kind]);
            print_workload(workload, width);
        }
        if (count > 0)
            putchar('\n');
    }
    const Workload *first = workloads->pdata[0];
    printf("Each duration is an estimate of one sample at size %s, with its set-up.\n",
           workload_size_names[first->size]);
}

static bool list_workloads(const Options *options, GError **error)
{
    g_autoptr(GPtrArray) workloads = options_built_in_workloads(options, error);
    if (!workloads)
        return false;
    if (g_strcmp0(options->format, "json") == 0) {
        g_autoptr(json_t) list = json_array();
        for (guint i = 0; i < workloads->len; i++)
            json_array_append_new(list, describe_workload(workloads->pdata[i]));
        json_dumpf(list, stdout, JSON_INDENT(2));
        putchar('\n');
        return true;
    }
    print_by_class(workloads);
    return true;
}

static bool list(const Options *options, GError **error)
{
    static const char *const kinds[] = { "studies", "workloads", "runs", NULL };
    const char *kind = options->arguments[0];
    if (g_str_equal(kind, "runs"))
        return run_list_show(options, error);
    if (run_filter_is_given(options) && g_strv_contains(kinds, kind))
        return refuse(error, "that filter is for 'list runs'; leave it out");
    bool has_json = g_str_equal(kind, "workloads") && g_strcmp0(options->format, "json") == 0;
    if (options->format && !g_str_equal(options->format, "text") && !has_json)
        return refuse(error, "lists come as text, and those of workloads and runs as json too");
    if (g_str_equal(kind, "studies"))
        return list_studies(error);
    if (g_str_equal(kind, "workloads"))
        return list_workloads(options, error);
    g_autofree char *suggestion = text_suggest(kind, kinds);
    return refuse(error, "cannot list '%s'; %s", kind, suggestion);
}

const Subcommand list_command = {
    .name = "list",
    .arguments = "studies|workloads|runs",
    .summary = "List the built-in studies or workloads, or the stored runs",
    .examples = "  vmtax list workloads\n"
                "  vmtax list runs --store lab1.db\n"
                "  vmtax list runs --study l1tf --kernel '6.1.*' --since 30d --format json\n",
    .groups = TAKES_STORE | TAKES_PLAN_FORMAT | TAKES_RUN_FILTER | TAKES_WORKLOAD | TAKES_SIZE,
    .fewest_arguments = 1,
    .most_arguments = 1,
    .run = list,
};

static bool show(const Options *options, GError **error)
{
    const char *source = catalog_source(options->arguments[0], error);
    if (!source || !output_check(options->output, NULL, error))
        return false;
    g_autoptr(GString) text = g_string_new(source);
    return output_write(options->output, text, error);
}

const Subcommand show_command = {
    .name = "show",
    .arguments = "NAME",
    .summary = "Print a built-in study or workload, to copy and edit",
    .examples = "  vmtax show l1tf -o my-study.xml\n"
                "  vmtax show redis\n",
    .groups = TAKES_OUTPUT,
    .fewest_arguments = 1,
    .most_arguments = 1,
    .run = show,
};
