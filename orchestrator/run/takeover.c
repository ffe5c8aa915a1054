#include "run/takeover.h"

#include "base/base.h"
#include "base/progress.h"
#include "guest/storage.h"
#include "guest/sweep.h"
#include "host/boot-line.h"
#include "link/guardian.h"

#include <unistd.h>

#define RESTORING_TIMEOUT_US (10 * G_TIME_SPAN_SECOND)
#define RESTORING_POLL_US (100 * G_TIME_SPAN_MILLISECOND)

char *takeover_name_holder(const Link *host, const char *purpose)
{
    bool is_remote = link_lab(host) != NULL;
    return g_strdup_printf("%s, process %d%s%s", purpose, getpid(), is_remote ? " on " : "",
                           is_remote ? g_get_host_name() : "");
}

Claim *takeover_claim(const Link *host, const char *purpose, GError **error)
{
    g_autofree char *holder = takeover_name_holder(host, purpose);
    return claim_take(host, holder, CLAIM_LEASE_S, CLAIM_FOR_CHORE, error);
}

static bool tell(GStrv removed, const char *kind)
{
    g_auto(GStrv) names = removed;
    for (char **name = names; name && *name; name++)
        progress_tell(PROGRESS_NOTE, "Removed the %s %s, which a dead run left.", kind, *name);
    return names != NULL;
}

bool takeover_clear_files(Link *host, GError **error)
{
    g_autofree char *runs = link_cache_path(host, "runs");
    const char *parents[] = { runs, "/tmp", STORAGE_POOL_PATH, NULL };
    return tell(workspace_sweep(host, parents, error), "directory");
}

bool takeover_clear_guests(const Hypervisor *hypervisor, GError **error)
{
    if (!tell(sweep_guests(hypervisor, error), "guest"))
        return false;
    sweep_logs(hypervisor);
    return tell(storage_pool_sweep(hypervisor, true, error), "volume");
}

bool takeover_clear_daemon(Link *host, const char *uri, GError **error)
{
    g_autoptr(Hypervisor) hypervisor = NULL;
    return hypervisor_open_daemon(uri, host, &hypervisor, error) &&
           (!hypervisor || takeover_clear_guests(hypervisor, error));
}

bool takeover_clear_up(Link *host, const char *uri, const char *purpose, GError **error)
{
    g_autoptr(Claim) claim = takeover_claim(host, purpose, error);
    return claim && takeover_clear_files(host, error) && takeover_clear_daemon(host, uri, error);
}

static bool restore_abandoned(Link *host, const char *holder, GError **error)
{
    /* Restoring that is a reboot, which nobody expects of the next run. */
    g_autofree char *line = link_read_file(host, "/proc/cmdline", NULL);
    if (line && boot_line_is_trial(line))
        return fail_as(error, ERROR_NOT_RESTORED,
                       "a run that has ended (%s) left the host on a trial boot; 'vmtax restore', "
                       "as root, reboots it to normal",
                       holder);
    if (link_uid(host) != 0)
        return fail_as(error, ERROR_NOT_RESTORED,
                       "a run that died (%s) left the host changed; run 'vmtax restore' as root",
                       holder);
    progress_tell(PROGRESS_WARNING, "a run that died (%s) left the host changed; restoring it",
                  holder);
    g_autoptr(GPtrArray) notes = texts_new();
    bool restored = guardian_restore(host, notes, error);
    for_each(const char, note, notes)
        progress_tell(PROGRESS_NOTE, "%s", note);
    return restored;
}

/* A guardian whose run has no claim is most likely restoring the host, and soon done. */
static bool settle_guardian(Link *host, GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + RESTORING_TIMEOUT_US;
    for (;; g_usleep(RESTORING_POLL_US)) {
        GuardianState state = GUARDIAN_IDLE;
        g_autofree char *holder = NULL;
        if (!guardian_inspect(host, &state, &holder, error))
            return false;
        if (state != GUARDIAN_ACTIVE)
            return state == GUARDIAN_IDLE || restore_abandoned(host, holder, error);
        if (g_get_monotonic_time() > deadline_us)
            return fail_as(error, ERROR_BUSY, "the host is busy with another run (%s); wait for it",
                           holder);
    }
}

/* A run that has been stopped does not end its own guest, which would then keep root's run out. */
static bool end_displaced_guest(Link *host, const Claim *claim, const RunningVm *vm, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", vm->pid);
    PathFacts process;
    if (!link_inspect_path(host, path, &process, error))
        return false;
    if (!process.exists || process.owner != claim_displaced_user(claim))
        return true;
    progress_tell(PROGRESS_WARNING, "ending that run's guest, %s", vm->name);
    g_autoptr(Link) owner = link_open_beside(host, error);
    if (owner)
        link_own_process(owner, vm->pid, NULL);
    return owner != NULL;
}

bool takeover_settle(Link *host, const Claim *claim, const char *uri, GError **error)
{
    if (!settle_guardian(host, error) || !takeover_clear_files(host, error))
        return false;
    g_autoptr(GPtrArray) vms = link_list_vms(host, error);
    if (!vms)
        return false;
    bool has_guests = false;
    for_each(const RunningVm, vm, vms) {
        if (!sweep_knows_name(vm->name))
            continue;
        has_guests = true;
        if (!end_displaced_guest(host, claim, vm, error))
            return false;
    }
    return !has_guests || takeover_clear_daemon(host, uri, error);
}
