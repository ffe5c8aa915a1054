#include "run/host-setup.h"

#include "base/array.h"
#include "base/error.h"
#include "base/files.h"
#include "host/setting.h"

#include <errno.h>
#include <sched.h>

static bool check_same(const char *what, const char *before, const char *now, GError **error)
{
    return g_str_equal(before, now) || fail(error, "%s changed from %s to %s", what, before, now);
}

bool host_setup_check_held(const Run *run, GError **error)
{
    return (!run->guardian || guardian_check(run->guardian, error)) &&
           claim_check(run->preflight->claim, error);
}

bool host_setup_check_run(const Run *run, const Facts *now, GError **error)
{
    if (!host_setup_check_held(run, error) ||
        (run->hypervisor && !hypervisor_revive(run->hypervisor, error)))
        return false;
    const Facts *found = run->preflight->found;
    if (sources_check_unchanged(&run->preflight->sources, run->image, run->preflight->host,
                                error) &&
        check_same("the host's kernel", found->kernel, now->kernel, error) &&
        check_same("the microcode", found->microcode, now->microcode, error) &&
        (!run->hypervisor || hypervisor_check_unchanged(run->hypervisor, error)))
        return true;
    return fail_prefix(error, "later samples could not be compared with earlier ones");
}

static bool check_knobs_as_found(const Run *run, const Facts *now, bool wholly, GError **error)
{
    g_autoptr(GPtrArray) changed =
        setting_find_mismatches(&(Setting){ 0 }, run->preflight->found, now);
    for_each(const KnobMismatch, file, changed)
        if (wholly || !study_sets_knob(run->study, file->id))
            return check_same(knob_title(file->id), file->expected, file->actual, error);
    return true;
}

bool host_setup_check_as_found(const Run *run, bool wholly, GError **error)
{
    const Facts *found = run->preflight->found;
    g_autoptr(Facts) now = facts_read(run->preflight->host, error);
    if (!now)
        return false;
    g_autofree char *found_cpus = cpuset_format(&found->topology.online);
    g_autofree char *cpus = cpuset_format(&now->topology.online);
    if (check_knobs_as_found(run, now, wholly, error) &&
        (!wholly || check_same("the list of online CPUs", found_cpus, cpus, error)))
        return true;
    return fail_prefix(error, "someone else has changed the host, and vmtax will not undo that");
}

bool host_setup_note_other_vms(const Run *run, GError **error)
{
    if (run->guardian)
        return true;
    g_autofree char *others =
        preflight_other_vms(run->preflight->host, run->hypervisor, run->guest_name_prefix, error);
    if (!others || !*others)
        return others != NULL;
    return store_add_warning(run->store, run->number,
                             "Other VMs ran on the host, and may have disturbed the samples.",
                             error);
}

Facts *host_setup_apply(Run *run, const Configuration *configuration, GError **error)
{
    if (run->guardian &&
        !(guardian_check(run->guardian, error) && host_setup_check_as_found(run, false, error)))
        return NULL;
    const Preflight *preflight = run->preflight;
    g_autoptr(Facts) facts = setting_apply(preflight->host, run->guardian, &configuration->setting,
                                           preflight->found, error);
    if (!facts) {
        fail_prefix(error, "the host is not in the setting of '%s'", configuration->name);
        return NULL;
    }
    return host_setup_check_run(run, facts, error) ? g_steal_pointer(&facts) : NULL;
}

bool host_setup_watch(const Run *run, GError **error)
{
    const char *knobs[MOST_KNOBS + 2] = { EACH_CPU "/online" };
    knob_foreach(id)
        knobs[id + 1] = knob_table[id].path;
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) earlier = link_watch_writes(run->preflight->host, knobs, &problem);
    if (earlier)
        return true;
    if (link_is_broken(run->preflight->host) || error_is(problem, ERROR_INTERRUPTED)) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    g_autofree char *warning = g_strdup_printf(
        "A setting that was changed and put back within a visit would have gone unseen: %s.",
        problem->message);
    return store_add_warning(run->store, run->number, warning, error);
}

bool host_setup_check_unwritten(const Run *run, GError **error)
{
    g_auto(GStrv) written =
        link_watch_writes(run->preflight->host, (const char *[]){ NULL }, error);
    return written && (!*written || fail(error, "someone else wrote to %s meanwhile", *written));
}

static bool move_own_threads(const CpuSet *housekeeping, GError **error)
{
    g_auto(GStrv) threads = files_list("/proc/self/task");
    for (char **thread = threads; *thread; thread++) {
        pid_t id = (pid_t)g_ascii_strtoll(*thread, NULL, 10);
        /* A CpuSet has the layout of the kernel's mask. */
        if (sched_setaffinity(id, sizeof(*housekeeping), (const cpu_set_t *)housekeeping) != 0 &&
            errno != ESRCH)
            return fail_errno(error, "cannot move vmtax off the guest's CPUs");
    }
    return true;
}

bool host_setup_step_aside(const Run *run, const CpuSet *housekeeping, GError **error)
{
    CpuSet own = preflight_own_cpus(run->preflight, housekeeping);
    if (!(link_lab(run->preflight->host) || move_own_threads(&own, error)) ||
        !link_set_cpus(run->preflight->host, &own, error))
        return false;
    if (!run->guardian || guardian_set_cpus(run->guardian, &own, NULL))
        return true;
    /* The guardian's unit may have a cpuset without any of ours, and then it stays where it is. */
    return guardian_check(run->guardian, error);
}
