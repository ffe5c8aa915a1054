#include "run/resume.h"

#include "base/error.h"
#include "base/json.h"
#include "run/cpu-flags.h"
#include "run/own-image.h"
#include "run/record.h"
#include "run/sample.h"

#include <inttypes.h>
#include <string.h>

static const json_t *recorded(const RunData *earlier, const char *key)
{
    return json_object_get(earlier->record.resolved_study, key);
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* The texts of an array, or of one key of its objects. They stay the array's. */
static const char **list_texts(const json_t *array, const char *key)
{
    const char **texts = g_new0(const char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        texts[i] = key ? text_at(item, key) : json_string_value(item);
    }
    return texts;
}

static const json_t *recorded_guest(const RunData *earlier, guint configuration, const char *key)
{
    const json_t *entry = json_array_get(recorded(earlier, "configurations"), configuration);
    return json_object_get(json_object_get(entry, "guest"), key);
}

static bool check_unfinished(const RunData *earlier, GError **error)
{
    if (run_data_reached_end(earlier))
        return refuse(error,
                      "run %" PRId64 " has reached its end, so there is nothing to resume; 'vmtax "
                      "list runs' shows the others",
                      earlier->number);
    return (text_at(earlier->record.resolved_study, "file") && recorded(earlier, "source")) ||
           refuse(error, "run %" PRId64 " did not record enough of its study to be resumed",
                  earlier->number);
}

Study *resume_load_study(const RunData *earlier, GError **error)
{
    if (!check_unfinished(earlier, error))
        return NULL;
    const json_t *method = recorded(earlier, "method");
    g_autofree const char **workloads = list_texts(recorded(earlier, "workloads"), "name");
    g_autofree const char **configurations =
        list_texts(recorded(earlier, "configurations"), "name");
    g_autofree const char **places = list_texts(recorded(earlier, "places"), NULL);
    g_autofree const char **sides = list_texts(recorded(earlier, "sides"), NULL);
    g_autofree const char **kernels = list_texts(recorded(earlier, "kernels"), NULL);
    bool is_null = json_is_true(recorded(earlier, "null"));
    const StudyOverrides overrides = {
        .baseline = earlier->record.baseline,
        .workload_names = workloads,
        .configurations = is_null ? NULL : configurations,
        .is_null = is_null,
        .places = places,
        .sides = sides,
        .kernels = kernels,
        .profiles = text_at(earlier->record.resolved_study, "profiles"),
        .windows = text_at(earlier->record.resolved_study, "windows"),
        .size = text_at(method, "size"),
        .rounds = (int)json_integer_value(json_object_get(method, "rounds")),
        .precision = earlier->record.precision,
        .budget_s = json_integer_value(json_object_get(method, "budget_s")),
    };
    const json_t *resolved = earlier->record.resolved_study;
    Study *study =
        study_load_text(text_at(resolved, "file"), text_at(resolved, "source"), &overrides, error);
    if (!study) {
        fail_prefix(error, "the study of run %" PRId64 " no longer loads", earlier->number);
        return NULL;
    }
    record_read_memory(resolved, study);
    return study;
}

const char *resume_uri(const RunData *earlier)
{
    return text_at(earlier->record.resolved_study, "connect");
}

const char *resume_boot_method(const RunData *earlier)
{
    return text_at(recorded(earlier, "boots"), "method");
}

Image *resume_open_image(const RunData *earlier, GError **error)
{
    const char *hash = earlier->record.image_hash ? earlier->record.image_hash : "";
    g_autoptr(GPtrArray) images = image_list();
    for (guint i = 0; i < images->len; i++)
        if (g_str_equal(((const Image *)images->pdata[i])->hash, hash))
            return g_ptr_array_steal_index(images, i);
    refuse(error,
           "the guest image has changed: the cache no longer has the one of run %" PRId64
           " (SHA-256 %.16s); start a new run",
           earlier->number, hash);
    return NULL;
}

/* Some facts are recorded in two places, and are named once. */
static void compare(GString *differences, const char *what, const char *then, const char *now)
{
    if (g_strcmp0(then, now) == 0)
        return;
    g_autofree char *line =
        g_strdup_printf("\n    %s was '%s' and is '%s'", what, then ? then : "", now ? now : "");
    if (!strstr(differences->str, line))
        g_string_append(differences, line);
}

static void compare_objects(GString *differences, const json_t *then, const json_t *now)
{
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)then, key, value) {
        compare(differences, key, json_string_value(value), text_at(now, key));
    }
}

static void name_missing(GString *differences, const char *what, const char *verb,
                         const json_t *list, const json_t *other_list)
{
    g_autofree const char **words = list_texts(list, NULL);
    g_autofree const char **others = list_texts(other_list, NULL);
    for (const char **word = words; *word; word++)
        if (!g_strv_contains(others, *word))
            g_string_append_printf(differences, "\n    %s has %s '%s'", what, verb, *word);
}

static const char *fact_text(const json_t *fact)
{
    if (json_is_boolean(fact))
        return json_is_true(fact) ? "yes" : "no";
    return json_string_value(fact);
}

/* The record says which facts are compared, so a run from before a fact was added still resumes. */
static void compare_host(GString *differences, const RunRequest *request)
{
    g_autoptr(json_t) facts = facts_to_json(request->preflight->found);
    const char *key;
    const json_t *then;
    json_object_foreach((json_t *)recorded(request->earlier, "host_as_found"), key, then) {
        const json_t *now = json_object_get(facts, key);
        if (json_is_object(then)) {
            compare_objects(differences, then, now);
        } else if (json_is_array(then)) {
            name_missing(differences, key, "lost", then, now);
            name_missing(differences, key, "gained", now, then);
        } else if (!g_str_equal(key, "boot_id")) {
            compare(differences, key, fact_text(then), fact_text(now));
        }
    }
}

/* A run that reboots the host checks its kernel by itself. */
static void compare_software(GString *differences, const RunRequest *request,
                             const RunData *earlier, bool with_kernel)
{
    const Preflight *preflight = request->preflight;
    g_autoptr(json_t) software = record_describe_software(request);
    if (!with_kernel)
        json_object_set(software, "kernel", json_object_get(earlier->record.software, "kernel"));
    compare_objects(differences, earlier->record.software, software);
    compare(differences, "emulated", earlier->record.emulated ? "yes" : "no",
            preflight_is_emulated(preflight, preflight->hypervisor) ? "yes" : "no");
}

static void compare_workloads(GString *differences, const Study *study, const RunData *earlier)
{
    const GPtrArray *workloads = study->workloads;
    const json_t *then = recorded(earlier, "workloads");
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        if (g_strcmp0(text_at(json_array_get(then, i), "hash"), workload->hash) != 0)
            g_string_append_printf(differences, "\n    the workload %s has changed",
                                   workload->name);
    }
}

static bool refuse_differences(const RunData *earlier, const GString *differences, GError **error)
{
    return differences->len == 0 ||
           refuse(error,
                  "run %" PRId64 " cannot go on, since new samples could not be compared with its "
                  "own:%s\nUndo that, or start a new run",
                  earlier->number, differences->str);
}

bool resume_check(const RunRequest *request, GError **error)
{
    const RunData *earlier = request->earlier;
    const Facts *found = request->preflight->found;
    if (g_strcmp0(earlier->record.host_uuid, found->machine_id) != 0)
        return refuse(error,
                      "run %" PRId64 " was made on %s, and %s is another machine; name that one "
                      "with --connect",
                      earlier->number, earlier->record.host_name, found->name);
    g_autoptr(GString) differences = g_string_new(NULL);
    g_autoptr(GError) spoilt = NULL;
    if (request->image &&
        !own_image_check_unchanged(request->image, request->preflight->host, &spoilt))
        g_string_append_printf(differences, "\n    %s", spoilt->message);
    compare_host(differences, request);
    compare_software(differences, request, earlier, true);
    compare_workloads(differences, request->preflight->study, earlier);
    return refuse_differences(earlier, differences, error);
}

bool resume_check_after_boot(const RunRequest *request, const RunData *run, GError **error)
{
    g_autoptr(GString) differences = g_string_new(NULL);
    compare(differences, "the machine", run->record.host_uuid,
            request->preflight->found->machine_id);
    compare_software(differences, request, run, false);
    compare_workloads(differences, request->preflight->study, run);
    return refuse_differences(run, differences, error);
}

bool resume_check_cores(const Run *run, GError **error)
{
    const GPtrArray *placements = run->preflight->placements;
    g_autoptr(GString) differences = g_string_new(NULL);
    for (guint i = 0; i < placements->len && differences->len == 0; i++) {
        g_autoptr(json_t) cores = record_describe_cores(placements->pdata[i]);
        g_autofree const char **now = list_texts(cores, NULL);
        g_autofree const char **then = list_texts(recorded_guest(run->earlier, i, "cores"), NULL);
        g_autofree char *now_text = g_strjoinv(" ", (char **)now);
        g_autofree char *then_text = g_strjoinv(" ", (char **)then);
        compare(differences, "the list of cores", then_text, now_text);
    }
    return refuse_differences(run->earlier, differences, error);
}

static void count_failure(Run *run, const RunExecution *execution)
{
    guint position = execution->visit->configuration->position;
    if (position >= run->study->configurations->len)
        return;
    Site site = site_of(run->study->configurations->pdata[position]);
    for (guint i = 0; i < run->study->workloads->len; i++)
        if (g_str_equal(run->workloads[i].workload->name, execution->invocation->workload))
            sample_count_failure(run, &run->workloads[i], site, execution->invocation->failure);
}

/* As check_void_streak() and open_place() would have left it. */
static void recall_visit(Run *run, const RunVisit *visit)
{
    bool has_failed_sample = false;
    for (guint i = 0; i < visit->executions->len; i++) {
        const RunExecution *execution = visit->executions->pdata[i];
        has_failed_sample |= execution->status == SAMPLE_FAILED;
        if (execution->status == SAMPLE_FAILED)
            count_failure(run, execution);
    }
    bool is_void = visit->outcome.status != SAMPLE_OK;
    run->void_visits += is_void && !visit->configuration->is_dropped;
    if (!run->request->is_after_boot ||
        visit->configuration->position >= run->study->configurations->len)
        return;
    ConfigurationState *state = &run->configurations[visit->configuration->position];
    state->has_opened |= visit->executions->len > 0;
    if (!is_void || !has_failed_sample)
        state->void_streak = is_void ? state->void_streak + 1 : 0;
}

static void recall_cpu_flags(const Run *run, const RunVisit *visit)
{
    guint position = visit->configuration->position;
    if (!visit->outcome.state || position >= run->study->configurations->len)
        return;
    g_autoptr(json_t) state = json_loads(visit->outcome.state, JSON_ALLOW_NUL, NULL);
    cpu_flags_note(run, run->study->configurations->pdata[position], state);
}

void resume_recall(Run *run)
{
    const RunData *earlier = run->earlier;
    run->number = earlier->number;
    run->resolved_study = json_incref(earlier->record.resolved_study);
    run->progress = earlier->progress;
    if (!run->request->is_after_boot)
        run->progress.visits = 0;
    run->boots = (int)earlier->visits->len;
    for (guint i = 0; i < run->study->configurations->len && i < earlier->configurations->len;
         i++) {
        run->configurations[i].is_dropped =
            ((const RunConfiguration *)earlier->configurations->pdata[i])->is_dropped;
        run->void_visits += run->configurations[i].is_dropped;
    }
    for (guint i = 0; i < run->study->workloads->len && i < earlier->workloads->len; i++)
        run->workloads[i].is_in_round =
            ((const RunWorkload *)earlier->workloads->pdata[i])->is_in_round;
    for (guint i = 0; i < earlier->visits->len; i++) {
        const RunVisit *visit = earlier->visits->pdata[i];
        recall_cpu_flags(run, visit);
        if (visit_is_of_last_stretch(visit) &&
            visit->record.round <= run->progress.rounds + (run->progress.visits > 0))
            recall_visit(run, visit);
    }
}

bool resume_take_up(Run *run, GError **error)
{
    if (!store_resume_run(run->store, run->earlier, error))
        return false;
    resume_recall(run);
    g_autofree char *warning =
        g_strdup_printf("The run was interrupted, and resumed from the start of round %d.",
                        run->progress.rounds + 1);
    return run_warn(run, warning, error);
}
