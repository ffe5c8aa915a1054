#include "run/resume.h"

#include "base/error.h"
#include "run/cpu-flags.h"
#include "run/record.h"
#include "run/sample.h"

#include <inttypes.h>

static bool check_unfinished(const RunData *earlier, GError **error)
{
    if (run_data_reached_end(earlier))
        return refuse(error,
                      "run %" PRId64 " has reached its end, so there is nothing to resume; 'vmtax "
                      "list runs' shows the others",
                      earlier->number);
    return (earlier->spec->file && earlier->spec->source) ||
           refuse(error, "run %" PRId64 " did not record enough of its study to be resumed",
                  earlier->number);
}

Study *resume_load_study(const RunData *earlier, GError **error)
{
    if (!check_unfinished(earlier, error))
        return NULL;
    const RunSpec *spec = earlier->spec;
    StudyOverrides overrides = spec->options;
    overrides.baseline = earlier->record.baseline;
    overrides.precision = earlier->record.precision;
    if (overrides.is_null)
        overrides.configurations = NULL;
    Study *study = study_load_text(spec->file, spec->source, &overrides, error);
    if (!study) {
        fail_prefix(error, "the study of run %" PRId64 " no longer loads", earlier->number);
        return NULL;
    }
    record_read_memory(spec, study);
    return study;
}

const char *resume_uri(const RunData *earlier)
{
    return earlier->spec->connect;
}

const char *resume_boot_method(const RunData *earlier)
{
    return earlier->spec->boot_method;
}

Image *resume_open_image(const RunData *earlier, GError **error)
{
    const char *hash = earlier->record.image_hash ? earlier->record.image_hash : "";
    g_autoptr(GPtrArray) images = sources_list_images();
    for (guint i = 0; i < images->len; i++)
        if (g_str_equal(((const Image *)images->pdata[i])->hash, hash))
            return g_ptr_array_steal_index(images, i);
    refuse(error,
           "the guest image has changed: the cache no longer has the one of run %" PRId64
           " (SHA-256 %.16s); start a new run",
           earlier->number, hash);
    return NULL;
}

/* A run that reboots the host checks its kernel by itself. */
static void compare_software(GString *differences, const RunRequest *request,
                             const RunData *earlier, bool with_kernel)
{
    const Preflight *preflight = request->preflight;
    g_auto(Arena) arena = { 0 };
    SoftwareRecord software = record_describe_software(request, &arena);
    if (!with_kernel)
        software.kernel = earlier->spec->software.kernel;
    facts_list_changes(earlier->spec->software.all,
                       arena_keep_json(&arena, run_spec_write_software(&software)), differences);
    facts_list_change("emulated", earlier->record.emulated ? "yes" : "no",
                      preflight_is_emulated(preflight, preflight->hypervisor) ? "yes" : "no",
                      differences);
}

static void compare_workloads(GString *differences, const Study *study, const RunData *earlier)
{
    const RunSpec *then = earlier->spec;
    for (guint i = 0; i < study->workloads->len; i++) {
        const Workload *workload = study->workloads->pdata[i];
        if (i >= then->workload_count || g_strcmp0(then->workloads[i].hash, workload->hash) != 0)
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
    if (!sources_check_unchanged(&request->preflight->sources, request->image,
                                 request->preflight->host, &spoilt))
        g_string_append_printf(differences, "\n    %s", spoilt->message);
    g_autoptr(json_t) facts = facts_to_json(found);
    facts_list_changes(earlier->spec->host.all, (TextMap){ facts }, differences);
    compare_software(differences, request, earlier, true);
    compare_workloads(differences, request->preflight->study, earlier);
    return refuse_differences(earlier, differences, error);
}

bool resume_check_after_boot(const RunRequest *request, const RunData *run, GError **error)
{
    g_autoptr(GString) differences = g_string_new(NULL);
    facts_list_change("the machine", run->record.host_uuid, request->preflight->found->machine_id,
                      differences);
    compare_software(differences, request, run, false);
    compare_workloads(differences, request->preflight->study, run);
    return refuse_differences(run, differences, error);
}

bool resume_check_cores(const Run *run, GError **error)
{
    const GPtrArray *placements = run->preflight->placements;
    const RunSpec *spec = run->earlier->spec;
    g_autoptr(GString) differences = g_string_new(NULL);
    for (guint i = 0; i < placements->len && differences->len == 0; i++) {
        g_auto(Arena) arena = { 0 };
        const char *const *cores = record_describe_cores(placements->pdata[i], &arena);
        const char *const *earlier =
            i < spec->configuration_count ? spec->configurations[i].cores : NULL;
        g_autofree char *now = g_strjoinv(" ", (char **)cores);
        g_autofree char *then = earlier ? g_strjoinv(" ", (char **)earlier) : NULL;
        facts_list_change("the list of cores", then, now, differences);
    }
    return refuse_differences(run->earlier, differences, error);
}

static void count_failure(Run *run, const RunExecution *execution)
{
    guint position = execution->visit->configuration->position;
    if (position >= run->study->configurations->len)
        return;
    RunPlace *place = places_find(run, run->study->configurations->pdata[position]);
    for (guint i = 0; i < run->study->workloads->len; i++)
        if (g_str_equal(run->workloads[i].workload->name, execution->invocation->workload))
            sample_count_failure(place, &run->workloads[i], execution->invocation->failure);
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
    g_autoptr(VisitState) state = visit_state_parse(visit->outcome.state);
    cpu_flags_note(run, run->study->configurations->pdata[position], state);
}

void resume_recall(Run *run)
{
    const RunData *earlier = run->earlier;
    run->number = earlier->number;
    run->spec = run_spec_ref(earlier->spec);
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
