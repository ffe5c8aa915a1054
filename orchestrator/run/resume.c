#include "run/resume.h"

#include "base/base.h"
#include "run/record.h"

Study *resume_load_study(const RunData *earlier, GError **error)
{
    const RunSpec *spec = earlier->spec;
    if (run_data_reached_end(earlier) && !earlier->extension.is_new)
        return null_after(refuse(error,
                                 "run %" PRId64
                                 " has reached its end, so there is nothing to resume; 'vmtax "
                                 "list runs' shows the others, and 'vmtax extend' adds rounds",
                                 earlier->number));
    if (!spec->file || !spec->source)
        return null_after(refuse(
            error, "run %" PRId64 " did not record enough of its study to go on", earlier->number));
    StudyOverrides overrides = spec->options;
    overrides.size = run_spec_common_size(spec);
    overrides.baseline = earlier->record.baseline;
    overrides.precision = earlier->record.precision;
    if (earlier->extension.last_round > 0) {
        overrides.rounds = earlier->extension.last_round;
        overrides.budget_s = earlier->extension.budget_s;
    }
    if (!overrides.guest_boots)
        overrides.guest_boots = guest_boots_names[GUEST_BOOTS_EACH];
    if (overrides.is_null)
        overrides.configurations = NULL;
    Study *study = study_load_text(spec->file, spec->source, &overrides, error);
    if (!study)
        return null_after(
            fail_prefix(error, "the study of run %" PRId64 " no longer loads", earlier->number));
    plan_keep_memory(spec, study);
    /* A run that recorded no I/O threads had none, and its later samples must be like the others.
     */
    for (guint i = 0; i < MIN(study->configurations->len, spec->configuration_count); i++)
        if (!text_map_get(spec->configurations[i].devices, "io_threads"))
            ((Configuration *)study->configurations->pdata[i])->guest.io_threads = 0;
    return study;
}

bool resume_open_image(Run *run, GError **error)
{
    const RunData *earlier = run->request.earlier;
    const ImageSources sources = sources_of_study(run->study);
    if (!sources_find_cached(&sources))
        return true;
    const char *hash = text_or(earlier->record.image_hash, "");
    g_autoptr(GPtrArray) images = sources_list_images();
    for (guint i = 0; i < images->len && !run->image; i++)
        if (g_str_equal(((const Image *)images->pdata[i])->hash, hash))
            run->image = g_ptr_array_steal_index(images, i);
    return run->image ||
           refuse(error,
                  "the guest image has changed: the cache no longer has the one of run %" PRId64
                  " (SHA-256 %.16s); start a new run",
                  earlier->number, hash);
}

/* A run that reboots the host checks its kernel by itself. */
static void compare_software(GString *differences, const Run *run, const RunData *earlier,
                             bool with_kernel)
{
    const RunSpec *then = earlier->spec;
    g_auto(Arena) arena = { 0 };
    SoftwareRecord software = record_describe_software(run, &arena);
    if (!with_kernel)
        software.kernel = then->software.kernel;
    facts_list_changes(then->software.all,
                       arena_keep_json(&arena, run_spec_write_software(&software)), differences);
    facts_list_change("emulated", earlier->record.emulated ? "yes" : "no",
                      run->plan->is_emulated ? "yes" : "no", differences);
    for (guint i = 0; i < run->study->workloads->len; i++) {
        const Workload *workload = run->study->workloads->pdata[i];
        if (i >= then->workload_count || g_strcmp0(then->workloads[i].hash, workload->hash) != 0)
            g_string_append_printf(differences, "\n    the workload %s has changed%s",
                                   workload->name,
                                   run_spec_workload(then, workload->name)->copied.json
                                       ? ", or a file that it copies in"
                                       : "");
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

bool resume_check(const Run *run, GError **error)
{
    const RunData *earlier = run->request.earlier;
    const Facts *found = run->host.found;
    if (g_strcmp0(earlier->record.host_uuid, found->machine_id) != 0)
        return refuse(error,
                      "run %" PRId64 " was made on %s, and %s is another machine; name that one "
                      "with --connect",
                      earlier->number, earlier->record.host_name, found->name);
    g_autoptr(GString) differences = g_string_new(NULL);
    g_autoptr(GError) spoilt = NULL;
    if (!sources_check_unchanged(&run->plan->sources, run->image, run->host.link, &spoilt))
        g_string_append_printf(differences, "\n    %s", spoilt->message);
    g_autoptr(json_t) facts = facts_to_json(found);
    facts_list_changes(earlier->spec->host.all, (TextMap){ facts }, differences);
    compare_software(differences, run, earlier, true);
    return refuse_differences(earlier, differences, error);
}

bool resume_check_after_boot(const Run *run, GError **error)
{
    g_autoptr(RunData) stored = store_load_run(run->store, run->number, error);
    if (!stored)
        return false;
    g_autoptr(GString) differences = g_string_new(NULL);
    facts_list_change("the machine", stored->record.host_uuid, run->host.found->machine_id,
                      differences);
    compare_software(differences, run, stored, false);
    return refuse_differences(stored, differences, error);
}

/* The cores are known only once the host has been taken. */
static bool check_cores(const Run *run, GError **error)
{
    const GPtrArray *layouts = run->plan->layouts;
    const RunSpec *spec = run->request.earlier->spec;
    g_autoptr(GString) differences = g_string_new(NULL);
    for (guint i = 0; i < layouts->len && differences->len == 0; i++) {
        g_auto(Arena) arena = { 0 };
        const char *const *cores = record_describe_cores(layouts->pdata[i], &arena);
        const char *const *earlier =
            i < spec->configuration_count ? spec->configurations[i].cores : NULL;
        g_autofree char *now = g_strjoinv(" ", (char **)cores);
        g_autofree char *then = earlier ? g_strjoinv(" ", (char **)earlier) : NULL;
        facts_list_change("the list of cores", then, now, differences);
    }
    return refuse_differences(run->request.earlier, differences, error);
}

void resume_recall(Run *run)
{
    const RunData *earlier = run->request.earlier;
    run->number = earlier->number;
    run->spec = run_spec_ref(earlier->spec);
    run->progress = earlier->progress;
    if (!run->request.is_after_boot)
        run->progress.visits = 0;
    run->guests_booted = (int)earlier->visits->len;
    int last_round = run->progress.rounds + (run->progress.visits > 0);
    tally_add_run(&run->tally, earlier, last_round, run->request.is_after_boot);
}

bool resume_take_up(Run *run, GError **error)
{
    const RunData *earlier = run->request.earlier;
    bool extends = earlier->extension.is_new;
    if (!check_cores(run, error) || (extends && !store_extend_run(run->store, earlier, error)) ||
        !store_resume_run(run->store, earlier, error))
        return false;
    resume_recall(run);
    if (extends)
        return record_warn(run, error,
                           "The run was extended after round %d, when its result was known. Each "
                           "such look is another chance, of up to 5%%, of a false 'slower' or "
                           "'faster'. A new run can confirm one.",
                           run->progress.rounds);
    return record_warn(run, error,
                       "The run was interrupted, and resumed from the start of round %d.",
                       run->progress.rounds + 1);
}
