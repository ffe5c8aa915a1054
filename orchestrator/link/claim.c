#include "link/claim.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "link/transport.h"

#define RENEWALS_PER_LEASE 4
/* The agent of a run that has just been killed needs a moment to notice. */
#define HANDOVER_TIMEOUT_US G_TIME_SPAN_SECOND
#define HANDOVER_POLL_US (100 * G_TIME_SPAN_MILLISECOND)

struct Claim {
    int64_t renewal_interval_us;
    GThread *heartbeat;
    GCond released;

    GMutex mutex; /* for all that follows */
    Link *link;
    bool is_released;
};

static bool renew(const Claim *claim, GError **error)
{
    int64_t unused_ns = 0;
    return link_monotonic_ns(claim->link, &unused_ns, error);
}

static gpointer keep_claim(gpointer data)
{
    Claim *claim = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&claim->mutex);
    while (!claim->is_released && renew(claim, NULL))
        g_cond_wait_until(&claim->released, &claim->mutex,
                          g_get_monotonic_time() + claim->renewal_interval_us);
    return NULL;
}

static bool request_claim(Link *link, const char *holder, int lease_s, GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_text(&request, holder);
    wire_put_int(&request, lease_s);
    int64_t deadline_us = g_get_monotonic_time() + HANDOVER_TIMEOUT_US;
    for (; interrupt_check(error); g_usleep(HANDOVER_POLL_US)) {
        ScopedBuffer reply = { 0 };
        g_autoptr(GError) problem = NULL;
        if (link_call(link, WIRE_CLAIM, &request, 0, &reply, &problem))
            return true;
        if (!error_is(problem, ERROR_BUSY))
            return fail(error, "%s", problem->message);
        if (g_get_monotonic_time() > deadline_us)
            return fail_as(error, ERROR_BUSY, "the host is busy with another run (%s); wait for it",
                           problem->message);
    }
    return false;
}

Claim *claim_take(const Link *host, const char *holder, int lease_s, GError **error)
{
    g_autoptr(Link) link = link_open_another(host, false, error);
    if (!link || !request_claim(link, holder, link_lab(host) ? lease_s : 0, error))
        return NULL;
    Claim *claim = g_new0(Claim, 1);
    claim->renewal_interval_us = lease_s * G_TIME_SPAN_SECOND / RENEWALS_PER_LEASE;
    claim->link = g_steal_pointer(&link);
    g_mutex_init(&claim->mutex);
    g_cond_init(&claim->released);
    if (link_lab(host))
        claim->heartbeat = g_thread_new("claim", keep_claim, claim);
    return claim;
}

bool claim_check(Claim *claim, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&claim->mutex);
    return renew(claim, error) || fail_prefix(error, "this run no longer has the host to itself");
}

void claim_release(Claim *claim)
{
    if (!claim)
        return;
    g_mutex_lock(&claim->mutex);
    claim->is_released = true;
    g_cond_signal(&claim->released);
    g_mutex_unlock(&claim->mutex);
    if (claim->heartbeat)
        g_thread_join(claim->heartbeat);
    link_close(claim->link);
    g_cond_clear(&claim->released);
    g_mutex_clear(&claim->mutex);
    g_free(claim);
}
