#include "run/boots.h"

#include "base/array.h"
#include "base/error.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/texts.h"
#include "host/boot-line.h"
#include "host/boot-wait.h"
#include "host/read-back.h"
#include "host/setting.h"
#include "run/host-setup.h"
#include "run/places.h"
#include "run/record.h"
#include "run/resume.h"

#include <inttypes.h>
#include <unistd.h>

#define LEASES_PER_BOOT 10

static GStrv list_arguments(const Run *run)
{
    g_autofree char *number = g_strdup_printf("%" PRId64, run->number);
    g_autofree char *lease = g_strdup_printf("%ds", run->terms.lease_s);
    g_autofree char *store = g_canonicalize_filename(store_path(run->store), NULL);
    const char *const own[] = { "resume", number,    "--after-boot", "--store",
                                store,    "--lease", lease,          NULL };
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (const char *const *word = own; *word; word++)
        g_strv_builder_add(arguments, *word);
    for (const char *const *word = run->request->report_options; word && *word; word++)
        g_strv_builder_add(arguments, *word);
    return g_strv_builder_end(arguments);
}

static void add_own_command(const Run *run, BootOrder *order)
{
    g_autofree char *cache = files_cache_path(NULL);
    g_autofree char *variable = g_strconcat("VMTAX_CACHE_DIR=", cache, NULL);
    g_autofree char *proof = g_strconcat("VMTAX_AFTER_BOOT=", run->uuid, NULL);
    order->program = g_strdup_printf("/proc/%d/exe", getpid());
    order->environment = g_strdupv((char *[]){ variable, proof, NULL });
    order->arguments = list_arguments(run);
}

static bool compose_order(const Run *run, const Configuration *configuration, BootOrder *order,
                          GError **error)
{
    const Preflight *preflight = run->preflight;
    const NormalBoot normal = record_normal_boot(run->spec);
    const char *kernel = boot_kernel_for(&normal, configuration);
    g_autofree char *marker = boot_line_marker(run->uuid, run->progress.host_boots);
    g_autofree char *line = boot_line_for(&normal, run->study, configuration, marker, error);
    g_autoptr(BootFacts) facts = line ? boot_facts_read(preflight->host, error) : NULL;
    if (!facts || !boot_check_no_autostart(facts, error) ||
        !boot_method_check(preflight->boot_method, facts, error) ||
        !preflight->boot_method->describe(facts, kernel, line, order, error))
        return false;
    order->lease_s = run->terms.lease_s * LEASES_PER_BOOT;
    if (!link_lab(preflight->host))
        add_own_command(run, order);
    return true;
}

static bool leave(Run *run, const Configuration *configuration, GError **error)
{
    g_auto(BootOrder) order = { 0 };
    run->progress.host_boots++;
    g_autofree const char **in_round = g_new0(const char *, run->study->workloads->len + 1);
    for (guint i = 0, count = 0; i < run->study->workloads->len; i++)
        if (run->workloads[i].is_in_round)
            in_round[count++] = run->workloads[i].workload->name;
    if (!compose_order(run, configuration, &order, error) ||
        !store_set_round(run->store, run->number, in_round, error) ||
        !store_set_progress(run->store, run->number, &run->progress, error))
        return false;
    places_clear(run);
    run->hypervisor = NULL;
    g_clear_pointer(&run->preflight->hypervisor, hypervisor_close);
    run->has_rebooted = true;
    if (!guardian_reboot(run->guardian, &order, error))
        return false;
    run->guardian = NULL;
    return true;
}

/* The lease comes first: from then on, whatever goes wrong ends with the host restored. */
bool boots_arrive(Run *run, Link *host, GError **error)
{
    Preflight *preflight = run->preflight;
    if (!preflight_rejoin(preflight, host, run->terms.holder, run->request->lease_s, error))
        return false;
    run->guardian = guardian_start(preflight->host, &run->terms, error);
    if (!run->guardian || !boot_await_quiet(preflight->host, error) ||
        !preflight_survey_boot(preflight, run->request->uri, error))
        return false;
    run->hypervisor = preflight->hypervisor;
    g_autoptr(RunData) recorded = store_load_run(run->store, run->number, error);
    if (!recorded || !resume_check_after_boot(run->request, recorded, error))
        return false;
    g_auto(Topology) first = { 0 };
    g_autoptr(GPtrArray) cores = record_read_cores(run->spec, &first);
    if (!cores || cores->len != run->study->configurations->len)
        return fail(error, "the run did not record which cores its guest had");
    return setting_survey_smt(preflight->host, run->guardian, run->study, preflight->found,
                              error) &&
           preflight_place_again(preflight, &first, cores, error) && places_prepare(run, error);
}

static bool verify_boot(const Run *run, const Configuration *configuration, GError **failure)
{
    const Facts *found = run->preflight->found;
    const NormalBoot normal = record_normal_boot(run->spec);
    const char *kernel = boot_kernel_for(&normal, configuration);
    g_autofree char *marker = boot_line_marker(run->uuid, run->progress.host_boots);
    if (!facts_has_parameter(found, marker))
        return fail(failure, "the host fell back to its normal boot, as it does when the trial's "
                             "kernel panics or is reset; its console may say which");
    if (!g_str_equal(found->kernel, kernel))
        return fail(failure, "the host booted the kernel %s rather than %s", found->kernel, kernel);
    return true;
}

static bool reboot_and_wait(Run *run, const Configuration *configuration, const char *label,
                            GError **error)
{
    Preflight *preflight = run->preflight;
    progress_tell(PROGRESS_STEP, "%s: rebooting the host", label);
    if (!leave(run, configuration, error))
        return fail_prefix(error, "cannot boot the host for '%s'", configuration->name);
    if (!run->is_on_lab)
        return fail_as(error, ERROR_REBOOTING, "the host reboots now, for %s", label);
    progress_tell(PROGRESS_STEP, "%s: waiting for the host", label);
    preflight_leave(preflight);
    Link *host = boot_await_next(run->request->uri, preflight->found,
                                 run->terms.lease_s * LEASES_PER_BOOT, error);
    return host && boots_arrive(run, host, error);
}

/* A kernel's package may be upgraded under the same release. */
static bool check_same_build(const Run *run, GError **error)
{
    g_auto(Arena) arena = { 0 };
    const FactsRecord now = facts_describe(run->preflight->found, &arena);
    const FactsRecord *then = &run->spec->host;
    return g_strcmp0(now.kernel, then->kernel) != 0 ||
           g_strcmp0(now.kernel_build, then->kernel_build) == 0 ||
           fail(error,
                "the kernel %s has been replaced by another build, so later samples could "
                "not be compared with earlier ones",
                run->preflight->found->kernel);
}

bool boots_enter(Run *run, const Configuration *configuration, const char *label, GError **failure,
                 GError **error)
{
    if (!run->has_just_arrived && !reboot_and_wait(run, configuration, label, error))
        return false;
    run->has_just_arrived = false;
    if (!verify_boot(run, configuration, failure))
        return true;
    g_autoptr(GPtrArray) doubts = texts_new();
    if (!read_back_check_boot(run->preflight->host,
                              (const char *const *)configuration->host_parameters,
                              run->preflight->found, "host", doubts, failure, error))
        return false;
    for_each(const char, doubt, doubts)
        if (!store_add_warning(run->store, run->number, doubt, error))
            return false;
    return *failure || check_same_build(run, error);
}

void boots_return(Run *run, GError **not_restored)
{
    Preflight *preflight = run->preflight;
    if (!run->has_rebooted || !run->is_on_lab)
        return;
    /* The link may have gone with a reset. What the host shows once it is back settles it. */
    g_clear_error(not_restored);
    places_clear(run);
    run->hypervisor = NULL;
    preflight_leave(preflight);
    Facts *normal =
        boot_await_normal(run->request->uri, preflight->found, &run->terms, not_restored);
    if (!normal)
        return;
    if (!g_str_equal(normal->command_line, record_normal_boot(run->spec).command_line))
        progress_tell(PROGRESS_NOTE, "The host's normal boot has changed meanwhile, to: %s",
                      normal->command_line);
    facts_free(preflight->found);
    preflight->found = normal;
}
