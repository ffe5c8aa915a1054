#include "run/boots.h"

#include "base/base.h"
#include "base/files.h"
#include "base/progress.h"
#include "host/boot-line.h"
#include "host/boot.h"
#include "host/read-back.h"
#include "run/places.h"
#include "run/resume.h"

#include <unistd.h>

#define LEASES_PER_BOOT 10
#define BOOT_RECORD_DIRECTORY "/var/lib/vmtax"

/* `mounts` is from boot_survival_read(), here and below. A NULL path passes. */
static bool check_path(const Run *run, GHashTable *mounts, const char *path, const char *what,
                       GError **error)
{
    if (!path)
        return true;
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    if (strchr(whole, '\n'))
        return refuse(error, "the path of %s has a line break; choose another", what);
    return boot_survival_check(run->host.link, mounts, whole, what, error);
}

static bool check_source(const Run *run, GHashTable *mounts, const ImageSource *source,
                         GError **error)
{
    const ImageKind *kind = source->kind;
    if (!kind->list_files)
        return true;
    if (kind->lives_in_pool && run->host.hypervisor->driver == DRIVER_SYSTEM &&
        !check_path(run, mounts, STORAGE_POOL_PATH, "libvirt's pool", error))
        return false;
    g_auto(GStrv) paths = kind->list_files(source, run->study, run->host.hypervisor, error);
    for (char **path = paths; path && *path; path++)
        if (!check_path(run, mounts, *path, kind->noun, error))
            return false;
    return paths != NULL;
}

/* The run has a copy of the study's text, and reads all that the study names anew. */
static bool check_study_files(const Run *run, GHashTable *mounts, GError **error)
{
    const Study *study = run->study;
    g_autofree char *directory = g_path_get_dirname(study->file);
    for_each(const char, path, study->quota.paths) {
        /* A path that climbs out of the study's directory still needs that directory. */
        bool climbs = strstr(path, "../") && g_path_is_absolute(study->file);
        if (!check_path(run, mounts, path, "a workload's file", error) ||
            (climbs && !check_path(run, mounts, directory, "the study", error)))
            return false;
    }
    return check_path(run, mounts, study->profiles, "the profiles", error);
}

/* These are on the controller, which a lab host's reboot does not touch. */
static bool check_own_files(const Run *run, GHashTable *mounts, GError **error)
{
    sources_foreach(source, &run->plan->sources) {
        if (!source->kind->find_key)
            continue;
        const char *key = source->kind->find_key(source, error);
        if (!key || !check_path(run, mounts, key, "the key", error))
            return false;
    }
    g_autofree char *images = files_cache_path("images");
    return check_path(run, mounts, run->request.store_path, "the store", error) &&
           check_path(run, mounts, images, "the images", error) &&
           check_path(run, mounts, run->request.output, "the output", error) &&
           check_study_files(run, mounts, error);
}

bool boots_check_files(const Run *run, GError **error)
{
    if (!run->plan->boot_method)
        return true;
    g_autoptr(GHashTable) mounts = boot_survival_read(run->host.link, error);
    if (!mounts || (!run->host.is_lab && !check_own_files(run, mounts, error)) ||
        !check_path(run, mounts, BOOT_RECORD_DIRECTORY, "the boot record", error))
        return false;
    sources_foreach(source, &run->plan->sources)
        if (!check_source(run, mounts, source, error))
            return false;
    return true;
}

/* The command by which the unit carries the run on. */
static void add_own_command(const Run *run, BootOrder *order)
{
    const RunRequest *request = &run->request;
    g_autofree char *cache = files_cache_path(NULL);
    g_autofree char *variable = g_strconcat("VMTAX_CACHE_DIR=", cache, NULL);
    g_autofree char *proof = g_strconcat(AFTER_BOOT_VARIABLE "=", run->uuid, NULL);
    order->program = g_strdup_printf("/proc/%d/exe", getpid());
    order->environment = g_strdupv((char *[]){ variable, proof, NULL });

    g_autofree char *store = g_canonicalize_filename(store_path(run->store), NULL);
    g_autofree char *output =
        request->output ? g_canonicalize_filename(request->output, NULL) : NULL;
    GPtrArray *words = texts_new();
    texts_add(words, "resume");
    texts_add(words, "%" PRId64, run->number);
    texts_add(words, "--after-boot");
    texts_add(words, "--store=%s", store);
    texts_add(words, "--lease=%ds", run->host.terms.lease_s);
    if (output)
        texts_add(words, "--output=%s", output);
    if (request->format)
        texts_add(words, "--format=%s", request->format);
    order->arguments = texts_end(words);
}

static NormalBoot recall_normal_boot(const RunSpec *spec)
{
    const FactsRecord *found = &spec->host;
    return (NormalBoot){ text_or(found->kernel, ""), text_or(found->command_line, ""),
                         text_or(found->smt_control, ""), text_or(found->flush_mode, ""),
                         text_or(text_map_get(found->all, "nx_huge_pages"), "") };
}

static bool compose_order(const Run *run, const Configuration *configuration, BootOrder *order,
                          GError **error)
{
    const BootMethod *method = run->plan->boot_method;
    const NormalBoot normal = recall_normal_boot(run->spec);
    const char *kernel = boot_line_kernel_for(&normal, configuration);
    g_autofree char *marker = boot_line_marker(run->uuid, run->progress.host_boots);
    g_autofree char *line = boot_line_for(&normal, run->study, configuration, marker, error);
    g_autoptr(BootFacts) facts = line ? boot_facts_read(run->host.link, error) : NULL;
    if (!facts || !boot_facts_check_no_autostart(facts, error) ||
        !boot_method_check(method, facts, error) ||
        !method->describe(facts, kernel, line, order, error))
        return false;
    order->lease_s = run->host.terms.lease_s * LEASES_PER_BOOT;
    if (!run->host.is_lab)
        add_own_command(run, order);
    return true;
}

static bool go_down(Run *run, const Configuration *configuration, const char *const *in_round,
                    GError **error)
{
    g_auto(BootOrder) order = { 0 };
    run->progress.host_boots++;
    if (!compose_order(run, configuration, &order, error) ||
        !store_set_round(run->store, run->number, in_round, error) ||
        !store_set_progress(run->store, run->number, &run->progress, error))
        return false;
    places_clear(run);
    return session_reboot(&run->host, &order, error);
}

bool boots_reboot(Run *run, const Configuration *configuration, const char *label,
                  const char *const *in_round, GError **error)
{
    progress_tell(PROGRESS_STEP, "%s: rebooting the host", label);
    if (!go_down(run, configuration, in_round, error))
        return fail_prefix(error, "cannot boot the host for '%s'", configuration->name);
    if (!run->host.is_lab) {
        run->rebooting_for = g_strdup(label);
        return true;
    }
    progress_tell(PROGRESS_STEP, "%s: waiting for the host", label);
    return boots_arrive(run, error);
}

bool boots_arrive(Run *run, GError **error)
{
    if (!session_rejoin(&run->host, run->host.terms.lease_s * LEASES_PER_BOOT, error))
        return false;
    plan_free(run->plan);
    run->plan = plan_for_boot(run->study, &run->host, run->spec, error);
    return run->plan && resume_check_after_boot(run, error) && places_prepare(run, error);
}

bool boots_verify(const Run *run, const Configuration *configuration, GError **failure,
                  GError **error)
{
    const Facts *found = run->host.found;
    const NormalBoot normal = recall_normal_boot(run->spec);
    const char *kernel = boot_line_kernel_for(&normal, configuration);
    g_autofree char *marker = boot_line_marker(run->uuid, run->progress.host_boots);
    g_autoptr(GPtrArray) doubts = texts_new();
    if (!facts_has_parameter(found, marker))
        fail(failure, "the host fell back to its normal boot, as it does when the trial's kernel "
                      "panics or is reset; its console may say which");
    else if (!g_str_equal(found->kernel, kernel))
        fail(failure, "the host booted the kernel %s rather than %s", found->kernel, kernel);
    else if (!read_back_check_boot(run->host.link, TEXTS(configuration->host_parameters), found,
                                   "host", doubts, failure, error))
        return false;
    for_each(const char, doubt, doubts)
        if (!store_add_warning(run->store, run->number, doubt, error))
            return false;
    /* A kernel's package may be upgraded under the same release. */
    g_auto(Arena) arena = { 0 };
    const FactsRecord now = facts_describe(found, &arena);
    return *failure || g_strcmp0(now.kernel, run->spec->host.kernel) != 0 ||
           g_strcmp0(now.kernel_build, run->spec->host.kernel_build) == 0 ||
           fail(error,
                "the kernel %s has been replaced by another build, so later samples could not be "
                "compared with earlier ones",
                found->kernel);
}

bool boots_return(Run *run, GError **error)
{
    places_clear(run);
    if (!session_await_normal(&run->host, error))
        return false;
    const char *line = run->host.found->command_line;
    if (!g_str_equal(line, recall_normal_boot(run->spec).command_line))
        progress_tell(PROGRESS_NOTE, "The host's normal boot has changed meanwhile, to: %s", line);
    return true;
}
