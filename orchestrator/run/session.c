#include "run/session.h"

#include "base/base.h"
#include "base/files.h"
#include "base/progress.h"
#include "host/boot.h"
#include "host/setting.h"
#include "host/survey.h"
#include "run/closing-check.h"
#include "run/takeover.h"
#include "sandbox/sandbox.h"

#include <errno.h>
#include <sched.h>

#define LEASE_S 30
#define EMULATED_LEASE_S 120
#define LEASES_PER_HANG 10 /* libvirt can take minutes to give a guest its memory */

HostSession session_new(const char *uri, const Study *study, int lease_s)
{
    return (HostSession){ .uri = g_strdup(uri),
                          .purpose = study ? g_strconcat("study ", study->name, NULL) : NULL,
                          .lease_s = lease_s };
}

static bool claim(HostSession *host, GError **error)
{
    if (!host->terms.holder)
        host->terms.holder = takeover_name_holder(host->link, host->purpose);
    int lease_s = host->lease_s ? host->lease_s : CLAIM_LEASE_S;
    host->claim = claim_take(host->link, host->terms.holder, lease_s, CLAIM_FOR_RUN, error);
    return host->claim != NULL;
}

/* Takes `facts`, which are NULL after an error. */
static bool replace_found(HostSession *host, Facts *facts)
{
    if (!facts)
        return false;
    facts_free(host->found);
    host->found = facts;
    return true;
}

bool session_open(HostSession *host, GError **error)
{
    host->link = link_open_host(host->uri, error);
    if (!host->link)
        return false;
    host->is_lab = link_lab(host->link) != NULL;
    if (host->purpose &&
        !(claim(host, error) && takeover_settle(host->link, host->claim, host->uri, error)))
        return false;
    return replace_found(host, survey_read(host->link, error));
}

bool session_connect(HostSession *host, GError **error)
{
    host->hypervisor = hypervisor_open(host->uri, host->link, host->found, error);
    if (!host->hypervisor)
        return false;
    /* After a reboot the run needs the driver that was chosen now. */
    g_free(host->uri);
    host->uri = g_strdup(host->hypervisor->uri);
    hypervisor_survey(host->hypervisor, host->found);
    return true;
}

static void disconnect(HostSession *host)
{
    g_clear_pointer(&host->hypervisor, hypervisor_close);
    g_clear_pointer(&host->claim, claim_release);
    g_clear_pointer(&host->link, link_close);
}

void session_close(HostSession *host)
{
    disconnect(host);
    facts_free(host->found);
    g_free((char *)host->terms.holder);
    g_free(host->purpose);
    g_free(host->uri);
}

bool session_survey_sandbox(HostSession *host, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (!sandbox_check_available(host->link, &problem) && !error_is(problem, ERROR_REFUSED))
        return fail_with(error, &problem);
    survey_set(host->found, SURVEY_SANDBOX, problem ? problem->message : SURVEY_YES);
    return true;
}

static void add_other_vm(const HostSession *host, GPtrArray *names, const char *name)
{
    g_autofree char *printable = text_printable(name, -1);
    if (!host->terms.own_guest || !g_str_has_prefix(name, host->terms.own_guest))
        texts_add_once(names, printable);
}

char *session_other_vms(const HostSession *host, GError **error)
{
    g_autoptr(GPtrArray) processes = link_list_vms(host->link, error);
    if (!processes)
        return NULL;
    g_auto(GStrv) domains =
        host->hypervisor ? hypervisor_list_running(host->hypervisor, error) : g_new0(char *, 1);
    if (!domains)
        return NULL;
    GPtrArray *names = texts_new();
    for_each(const RunningVm, vm, processes)
        add_other_vm(host, names, vm->name);
    for (char **domain = domains; *domain; domain++)
        add_other_vm(host, names, *domain);
    return texts_join(names, ", ");
}

void session_set_terms(HostSession *host, const char *own_guest, bool is_emulated)
{
    int usual_lease_s = is_emulated ? EMULATED_LEASE_S : LEASE_S;
    host->terms.own_guest = own_guest;
    host->terms.lease_s = host->lease_s ? host->lease_s : usual_lease_s;
    host->terms.longest_hang_s = LEASES_PER_HANG * MAX(host->terms.lease_s, usual_lease_s);
}

static bool check_same(const char *what, const char *before, const char *now, GError **error)
{
    return g_str_equal(before, now) || fail(error, "%s changed from %s to %s", what, before, now);
}

static bool compare_with_found(const Facts *found, const Facts *now, const Study *except,
                               GError **error)
{
    g_autoptr(GPtrArray) changed = setting_find_mismatches(&(Setting){ 0 }, found, now);
    for_each(const KnobMismatch, file, changed)
        if (!except || !setting_moves_knob(except, file->id))
            return check_same(knob_title(file->id), file->expected, file->actual, error);
    g_autofree char *found_cpus = cpuset_format(&found->topology.online);
    g_autofree char *cpus = cpuset_format(&now->topology.online);
    return except || check_same("the list of online CPUs", found_cpus, cpus, error);
}

/* With a study as `except`, its own knobs and the online CPUs may differ. */
static bool check_as_found(const HostSession *host, const Study *except, GError **error)
{
    g_autoptr(Facts) now = facts_read(host->link, error);
    if (!now)
        return false;
    return compare_with_found(host->found, now, except, error) ||
           fail_prefix(error, "someone else has changed the host, and vmtax will not undo that");
}

bool session_guard(HostSession *host, const Study *study, GError **error)
{
    host->guardian = guardian_start(host->link, &host->terms, error);
    if (!host->guardian || !check_as_found(host, NULL, error))
        return false;
    host->may_be_changed = true;
    return setting_survey_smt(host->link, host->guardian, study, host->found, error);
}

Facts *session_apply(HostSession *host, const Study *study, const Configuration *configuration,
                     GError **error)
{
    if (host->guardian &&
        !(guardian_check(host->guardian, error) && check_as_found(host, study, error)))
        return NULL;
    Facts *facts =
        setting_apply(host->link, host->guardian, &configuration->setting, host->found, error);
    if (!facts)
        fail_prefix(error, "the host is not in the setting of '%s'", configuration->name);
    return facts;
}

bool session_check_held(const HostSession *host, GError **error)
{
    return (!host->guardian || guardian_check(host->guardian, error)) &&
           claim_check(host->claim, error);
}

bool session_check_software(const HostSession *host, const Facts *now, GError **error)
{
    return check_same("the host's kernel", host->found->kernel, now->kernel, error) &&
           check_same("the microcode", host->found->microcode, now->microcode, error) &&
           (!host->hypervisor || hypervisor_check_unchanged(host->hypervisor, error));
}

CpuSet session_own_cpus(const HostSession *host, const CpuSet *housekeeping)
{
    CpuSet outside = survey_outside_own_cpuset(host->found);
    CpuSet beside_qemu = cpuset_difference(housekeeping, &outside);
    if (cpuset_count(&beside_qemu) > 0)
        return beside_qemu;
    CpuSet own = cpuset_difference(&host->found->topology.online, &outside);
    CpuSet without_guests = survey_outside_libvirt_cpuset(host->found);
    CpuSet apart = cpuset_intersection(&own, &without_guests);
    return cpuset_count(&apart) > 0 ? apart : own;
}

bool session_leave_guest_cpus(const HostSession *host, const CpuSet *housekeeping, GError **error)
{
    CpuSet own = session_own_cpus(host, housekeeping);
    g_auto(GStrv) threads = host->is_lab ? NULL : files_list("/proc/self/task");
    for_each_text(thread, threads) {
        pid_t id = (pid_t)g_ascii_strtoll(thread, NULL, 10);
        /* A CpuSet has the layout of the kernel's mask. */
        if (sched_setaffinity(id, sizeof(own), (const cpu_set_t *)&own) != 0 && errno != ESRCH)
            return fail_errno(error, "cannot move vmtax off the guest's CPUs");
    }
    if (!link_set_cpus(host->link, &own, error))
        return false;
    /* The guardian's unit may have a cpuset without any of ours, and then it stays where it is. */
    return !host->guardian || guardian_set_cpus(host->guardian, &own, NULL) ||
           guardian_check(host->guardian, error);
}

bool session_reboot(HostSession *host, const BootOrder *order, GError **error)
{
    g_clear_pointer(&host->hypervisor, hypervisor_close);
    host->has_rebooted = true;
    if (guardian_reboot(host->guardian, order, error) != GUARDIAN_REBOOTING)
        return false;
    host->guardian = NULL;
    return true;
}

/* The lease comes first: from then on, whatever goes wrong ends with the host restored. */
bool session_rejoin(HostSession *host, int patience_s, GError **error)
{
    disconnect(host);
    host->has_rebooted = true;
    host->link = host->is_lab ? boot_wait_for_next(host->uri, host->found, patience_s, error)
                              : link_open_local(error);
    if (!host->link || !claim(host, error))
        return false;
    host->guardian = guardian_start(host->link, &host->terms, error);
    return host->guardian && boot_wait_until_quiet(host->link, error) &&
           replace_found(host, survey_read(host->link, error)) &&
           takeover_clear_files(host->link, error);
}

/* A trial boot is given back by a reboot, and the host can be read back only after that. */
bool session_restore(HostSession *host, GError **error)
{
    if (!host->guardian)
        return true;
    progress_tell(PROGRESS_STEP, "restoring the host");
    g_autoptr(GPtrArray) notes = texts_new();
    g_autoptr(GPtrArray) kept = texts_new();
    bool restored = guardian_release(g_steal_pointer(&host->guardian), notes, kept, error);
    for_each(const char, note, notes)
        progress_tell(PROGRESS_NOTE, "%s", note);
    host->has_kept_others_changes = kept->len > 0;
    if (!restored)
        return fail_recode(error, ERROR_NOT_RESTORED);
    return !host->may_be_changed || host->has_rebooted ||
           closing_check(host->link, host->found, kept, error);
}

bool session_is_connected(const HostSession *host)
{
    return host->hypervisor && !link_is_broken(host->link) && claim_check(host->claim, NULL) &&
           hypervisor_is_alive(host->hypervisor);
}

bool session_clear_up_anew(HostSession *host, GError **error)
{
    disconnect(host);
    host->link = link_open_host(host->uri, error);
    return host->link && takeover_clear_up(host->link, host->uri, host->purpose, error);
}

bool session_await_normal(HostSession *host, GError **error)
{
    disconnect(host);
    return replace_found(host, boot_wait_for_normal(host->uri, host->found, &host->terms, error));
}
