/* The claim has an agent of its own, and goes with it. Renewing it is asking for it again. */
#include "link/claim.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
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
    Buffer request;
    char *progress; /* may be NULL */
    int64_t displaced_user;
    bool is_released;
};

/* Root may have given notice meanwhile, and another user may have taken what root could not. */
static bool renew(Claim *claim, GError **error)
{
    ScopedBuffer request = { 0 };
    buffer_append(&request, buffer_text(&claim->request), claim->request.length);
    wire_put_text(&request, text_or(claim->progress, ""));
    WireReader *reply = link_call(claim->link, WIRE_CLAIM, &request, 0);
    wire_get_text(reply);
    wire_get_int(reply);
    return link_check_reply(claim->link, error);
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

static bool request_claim(Claim *claim, GError **error)
{
    int64_t deadline_us = g_get_monotonic_time() + HANDOVER_TIMEOUT_US;
    for (; interrupt_check(error); g_usleep(HANDOVER_POLL_US)) {
        g_autoptr(GError) problem = NULL;
        WireReader *reply = link_call(claim->link, WIRE_CLAIM, &claim->request, 0);
        g_autofree char *displaced = text_one_line(wire_get_text(reply));
        claim->displaced_user = wire_get_int_between(reply, -1, G_MAXUINT);
        if (link_check_reply(claim->link, &problem)) {
            if (*displaced)
                progress_tell(PROGRESS_WARNING,
                              "an unprivileged user had claimed the host (%s); root goes first, "
                              "and that run ends",
                              displaced);
            return true;
        }
        if (!error_is(problem, ERROR_BUSY))
            return fail(error, "%s", problem->message);
        if (g_get_monotonic_time() > deadline_us)
            return fail_as(error, ERROR_BUSY, "the host is busy with another run (%s); wait for it",
                           problem->message);
    }
    return false;
}

Claim *claim_take(const Link *host, const char *holder, int lease_s, ClaimPurpose purpose,
                  GError **error)
{
    g_autoptr(Claim) claim = g_new0(Claim, 1);
    g_mutex_init(&claim->mutex);
    g_cond_init(&claim->released);
    bool can_lapse = link_lab(host) != NULL;
    wire_put_text(&claim->request, holder);
    wire_put_int(&claim->request, can_lapse ? lease_s : 0);
    wire_put_int(&claim->request, purpose == CLAIM_FOR_RUN);
    claim->link = link_open_uninterruptible(host, error);
    if (!claim->link || !request_claim(claim, error))
        return NULL;
    claim->renewal_interval_us = lease_s * G_TIME_SPAN_SECOND / RENEWALS_PER_LEASE;
    if (can_lapse)
        claim->heartbeat = g_thread_new("claim", keep_claim, claim);
    return g_steal_pointer(&claim);
}

int64_t claim_displaced_user(const Claim *claim)
{
    return claim->displaced_user;
}

void claim_set_progress(Claim *claim, const char *lines)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&claim->mutex);
    g_free(claim->progress);
    claim->progress = g_strdup(lines);
}

bool claim_check(Claim *claim, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&claim->mutex);
    if (renew(claim, error))
        return true;
    /* A busy host is a refusal before a run, and a failure in the middle of one. */
    if (error && error_is(*error, ERROR_BUSY))
        fail_recode(error, ERROR_FAILED);
    return fail_prefix(error, "this run no longer has the host to itself");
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
    buffer_clear(&claim->request);
    g_free(claim->progress);
    g_cond_clear(&claim->released);
    g_mutex_clear(&claim->mutex);
    g_free(claim);
}
