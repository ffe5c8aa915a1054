/*
 * A run's side of the lease. A thread renews it, and every reply of the guardian's is empty until
 * the last one, which says why the lease ended and how restoring the host went. If the guardian
 * dies instead, a fresh agent replays its journal.
 *
 * The lease has a link of its own, since the host's link may be busy with a command for longer than
 * a lease lasts. That link ignores signals: a change or a restoration is always seen through.
 */
#include "link/guardian.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "link/transport.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Taking hundreds of CPUs offline, or bringing them back, is slow. */
#define CHANGE_TIME_MS (10 * 60 * 1000)
#define RENEWALS_PER_LEASE 4
#define HANDOVER_TIMEOUT_US (60 * G_TIME_SPAN_SECOND)
#define HANDOVER_POLL_US (50 * G_TIME_SPAN_MILLISECOND)

struct Guardian {
    char *holder;
    int renewal_interval_ms;
    int longest_hang_s;
    int lost_fd;
    GThread *heartbeat;

    GMutex mutex; /* for all that follows */
    Link *link;
    bool has_hung;
    char *ending; /* why the lease is over; NULL while it lasts */
    bool is_rebooting;
    GPtrArray *remarks;
    GPtrArray *kept;
    GError *not_restored;
};

/* Takes the rest of a reply. Fails with the lines that say what still differs. */
static bool read_report(Link *link, WireReader *reader, bool with_changes, GPtrArray *notes,
                        GPtrArray *kept, GError **error)
{
    g_autoptr(GString) differences = g_string_new(NULL);
    while (wire_has_more(reader)) {
        WireLine kind = wire_get_int_between(reader, 0, WIRE_LINE_KEPT);
        g_autofree char *line = text_printable(wire_get_text(reader), -1);
        if (kind == WIRE_LINE_DIFFERENCE)
            g_string_append_printf(differences, "\n    %s", line);
        else if (kind == WIRE_LINE_KEPT && kept)
            g_ptr_array_add(kept, g_steal_pointer(&line));
        else if (notes && (kind == WIRE_LINE_REMARK || (kind == WIRE_LINE_CHANGE && with_changes)))
            g_ptr_array_add(notes, g_steal_pointer(&line));
    }
    if (!link_check_reply(link, error))
        return false;
    return differences->len == 0 ||
           fail_as(error, ERROR_NOT_RESTORED,
                   "the host is not restored:%s\nRun 'vmtax restore' to try again, or reboot. To "
                   "keep the flush mode and SMT as they are, remove /run/vmtax/journal and "
                   "/var/lib/vmtax/journal",
                   differences->str);
}

bool guardian_restore(Link *host, GPtrArray *notes, GError **error)
{
    g_autoptr(Link) link = link_open_uninterruptible(host, error);
    if (!link)
        return false;
    WireReader *reply = link_call(link, WIRE_GUARDIAN_RESTORE, NULL, CHANGE_TIME_MS);
    return read_report(link, reply, true, notes, NULL, error);
}

bool guardian_inspect(Link *host, GuardianState *state, char **holder, GError **error)
{
    WireReader *reply = link_call(host, WIRE_GUARDIAN_INSPECT, NULL, 0);
    GuardianState found = wire_get_int_between(reply, 0, GUARDIAN_ABANDONED);
    const char *name = wire_get_text(reply);
    if (!link_check_reply(host, error))
        return false;
    *state = found;
    if (holder)
        *holder = found == GUARDIAN_IDLE ? NULL : text_printable(name, -1);
    return true;
}

static void note_ending(Guardian *guardian, const char *reason)
{
    guardian->ending = text_printable(reason, -1);
    eventfd_write(guardian->lost_fd, 1);
}

/* A guardian that is only cut off from us is restoring the host itself, and is given time to. */
static void take_over(Guardian *guardian)
{
    note_ending(guardian, "the guardian died or was cut off");
    /* If the guardian still lives, the end of its link makes it restore the host. */
    link_hang_up(guardian->link);
    GError **error = &guardian->not_restored;
    g_autoptr(Link) link = link_open_uninterruptible(guardian->link, error);
    if (!link)
        return;
    int64_t deadline_us = g_get_monotonic_time() + HANDOVER_TIMEOUT_US;
    for (;; g_usleep(HANDOVER_POLL_US)) {
        GuardianState state;
        g_autofree char *holder = NULL;
        if (!guardian_inspect(link, &state, &holder, error))
            return;
        /* No other run gets the lock before our journal has been replayed. */
        if (state == GUARDIAN_ACTIVE && !g_str_equal(holder, guardian->holder))
            return;
        if (state != GUARDIAN_ACTIVE || g_get_monotonic_time() > deadline_us)
            break;
    }
    WireReader *reply = link_call(link, WIRE_GUARDIAN_RESTORE, NULL, CHANGE_TIME_MS);
    read_report(link, reply, false, guardian->remarks, guardian->kept, error);
}

/* Whatever ends the lease, the host has been restored, or that has failed, when this returns. */
static bool call_guardian(Guardian *guardian, WireType type, const Buffer *request, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guardian->mutex);
    if (!guardian->ending) {
        g_autoptr(GError) problem = NULL;
        int64_t work_ms = type == WIRE_LEASE_RENEW || type == WIRE_SET_CPUS ? 0 : CHANGE_TIME_MS;
        WireReader *reply = link_call(guardian->link, type, request, work_ms);
        if (wire_has_more(reply)) {
            WireLeaseEnd end = wire_get_int_between(reply, 0, WIRE_HOST_REBOOTING);
            guardian->is_rebooting = end == WIRE_HOST_REBOOTING;
            const char *reason = wire_get_text(reply);
            if (guardian->has_hung)
                reason = "vmtax hung, as it does on a stuck libvirt or a blocked terminal";
            note_ending(guardian, reason);
            read_report(guardian->link, reply, false, guardian->remarks, guardian->kept,
                        &guardian->not_restored);
        } else if (link_check_reply(guardian->link, &problem)) {
            return true;
        } else if (link_is_broken(guardian->link)) {
            take_over(guardian);
        } else {
            return fail_with(error, &problem);
        }
    }
    return fail(error, "lost the lease on the host: %s", guardian->ending);
}

static bool should_renew(Guardian *guardian)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guardian->mutex);
    guardian->has_hung =
        guardian->longest_hang_s > 0 &&
        progress_heartbeat_overdue_us() > guardian->longest_hang_s * G_TIME_SPAN_SECOND;
    return !guardian->has_hung && interrupt_check(NULL);
}

/*
 * Also wakes when the guardian speaks unasked or dies, and then learns why by renewing. A signal
 * ends the lease from here, since the run may be in a long call to libvirt.
 */
static gpointer keep_lease(gpointer data)
{
    Guardian *guardian = data;
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    do {
        g_mutex_lock(&guardian->mutex);
        struct pollfd fds[] = {
            link_awaited(guardian->link),
            { .fd = guardian->lost_fd, .events = POLLIN },
            { .fd = interrupt_fd(), .events = POLLIN },
        };
        g_mutex_unlock(&guardian->mutex);
        poll(fds, G_N_ELEMENTS(fds), guardian->renewal_interval_ms);
    } while (call_guardian(guardian, should_renew(guardian) ? WIRE_LEASE_RENEW : WIRE_LEASE_RELEASE,
                           NULL, NULL));
    return NULL;
}

Guardian *guardian_start(Link *host, const GuardianTerms *terms, GError **error)
{
    if (!interrupt_check(error))
        return NULL;
    ScopedBuffer request = { 0 };
    wire_put_text(&request, terms->holder);
    wire_put_text(&request, text_or(terms->own_guest, ""));
    wire_put_int(&request, terms->lease_s);
    g_autoptr(Link) link = link_open_uninterruptible(host, error);
    if (!link)
        return NULL;
    WireReader *reply = link_call(link, WIRE_GUARDIAN_START, &request, CHANGE_TIME_MS);
    g_autofree char *systemd_problem = text_printable(wire_get_text(reply), -1);
    if (!link_check_reply(link, error))
        return NULL;
    if (*systemd_problem)
        progress_tell(PROGRESS_WARNING,
                      "the guardian runs outside systemd, since %s; if it and vmtax are both "
                      "killed, the host stays changed until 'vmtax restore'",
                      systemd_problem);
    int lost_fd = eventfd(0, EFD_CLOEXEC);
    if (lost_fd < 0)
        return null_after(fail_errno(error, "cannot watch the lease"));

    Guardian *guardian = g_new0(Guardian, 1);
    guardian->holder = text_printable(terms->holder, (gssize)strcspn(terms->holder, "\n"));
    guardian->renewal_interval_ms = terms->lease_s * 1000 / RENEWALS_PER_LEASE;
    guardian->longest_hang_s = terms->longest_hang_s;
    guardian->lost_fd = lost_fd;
    guardian->link = g_steal_pointer(&link);
    guardian->remarks = texts_new();
    guardian->kept = texts_new();
    g_mutex_init(&guardian->mutex);
    guardian->heartbeat = g_thread_new("lease", keep_lease, guardian);
    return guardian;
}

bool guardian_write_several(Guardian *guardian, const char *const *writes, GError **error)
{
    while (*writes) {
        ScopedBuffer request = { 0 };
        /* The last pair may pass this mark, so room is left for one. */
        for (; *writes && request.length < WIRE_LEASE_REQUEST_LIMIT - PATH_MAX; writes += 2) {
            wire_put_text(&request, writes[0]);
            wire_put_text(&request, writes[1]);
        }
        if (!interrupt_check(error) || !call_guardian(guardian, WIRE_LEASE_WRITE, &request, error))
            return false;
    }
    return true;
}

bool guardian_write(Guardian *guardian, const char *path, const char *value, GError **error)
{
    return guardian_write_several(guardian, (const char *[]){ path, value, NULL }, error);
}

bool guardian_set_cpus(Guardian *guardian, const CpuSet *cpus, GError **error)
{
    ScopedBuffer request = { 0 };
    cpuset_foreach(cpu, cpus)
        wire_put_int(&request, cpu);
    if (call_guardian(guardian, WIRE_SET_CPUS, &request, error))
        return true;
    g_autofree char *list = cpuset_format(cpus);
    return fail_prefix(error, "cannot move the guardian to CPUs %s", list);
}

/* It asks the guardian each time, so that it cannot pass while the host is being restored. */
bool guardian_check(Guardian *guardian, GError **error)
{
    return call_guardian(guardian, WIRE_LEASE_RENEW, NULL, error);
}

int guardian_lost_fd(const Guardian *guardian)
{
    return guardian->lost_fd;
}

static void guardian_free(Guardian *guardian)
{
    g_thread_join(guardian->heartbeat);
    link_close(guardian->link);
    close(guardian->lost_fd);
    g_mutex_clear(&guardian->mutex);
    g_ptr_array_unref(guardian->remarks);
    g_ptr_array_unref(guardian->kept);
    g_clear_error(&guardian->not_restored);
    g_free(guardian->ending);
    g_free(guardian->holder);
    g_free(guardian);
}

bool guardian_release(Guardian *guardian, GPtrArray *notes, GPtrArray *kept, GError **error)
{
    call_guardian(guardian, WIRE_LEASE_RELEASE, NULL, NULL);
    g_mutex_lock(&guardian->mutex);
    if (!guardian->ending)
        take_over(guardian);
    g_mutex_unlock(&guardian->mutex);

    for (guint i = 0; notes && i < guardian->remarks->len; i++)
        g_ptr_array_add(notes, g_strdup(guardian->remarks->pdata[i]));
    for (guint i = 0; kept && i < guardian->kept->len; i++)
        g_ptr_array_add(kept, g_strdup(guardian->kept->pdata[i]));
    g_autoptr(GError) problem = g_steal_pointer(&guardian->not_restored);
    guardian_free(guardian);
    if (problem && !error_is(problem, ERROR_NOT_RESTORED))
        return fail_as(error, ERROR_NOT_RESTORED,
                       "the host may not be restored: %s; run 'vmtax restore'", problem->message);
    return !problem || fail_with(error, &problem);
}

void boot_order_clear(BootOrder *order)
{
    g_strfreev(order->entry);
    g_free(order->program);
    g_strfreev(order->environment);
    g_strfreev(order->arguments);
}

GuardianResult guardian_reboot(Guardian *guardian, const BootOrder *order, GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_text(&request, order->method);
    wire_put_text(&request, order->directory);
    wire_put_texts(&request, TEXTS(order->entry));
    wire_put_int(&request, order->lease_s);
    wire_put_text(&request, text_or(order->program, ""));
    wire_put_texts(&request, TEXTS(order->environment));
    wire_put_texts(&request, TEXTS(order->arguments));
    if (!interrupt_check(error))
        return GUARDIAN_FAILED;
    g_autoptr(GError) ended = NULL;
    if (call_guardian(guardian, WIRE_LEASE_REBOOT, &request, &ended))
        fail(&ended, "the guardian kept the lease instead of rebooting");
    g_mutex_lock(&guardian->mutex);
    bool is_rebooting = guardian->is_rebooting;
    g_mutex_unlock(&guardian->mutex);
    if (!is_rebooting) {
        fail(error, "%s", ended->message);
        return GUARDIAN_FAILED;
    }
    guardian_free(guardian);
    return GUARDIAN_REBOOTING;
}
