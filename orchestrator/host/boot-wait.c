/*
 * A controller cannot see its lab host reboot, so it tries to connect until the host answers, and
 * tells boots apart by their ids. A host that is silent is not a fault until the time is up.
 */
#include "host/boot.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "host/boot-line.h"

#include <poll.h>

/* A large server's firmware alone can take ten minutes, and a fall-back passes through it twice. */
#define LONGEST_SILENCE_S (30 * 60)
#define RETRY_MS 2000
#define START_UP_TIMEOUT_MS (5 * 60 * 1000)

static bool pause_before_retry(GError **error)
{
    poll(&(struct pollfd){ .fd = interrupt_fd(), .events = POLLIN }, 1, RETRY_MS);
    return interrupt_check(error);
}

static int64_t seconds_since(int64_t start_us)
{
    return (g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
}

static bool fail_silent(const GError *last, GError **error)
{
    return fail(error, "the host has not come back in %d minutes; a reset boots it as normal (%s)",
                LONGEST_SILENCE_S / 60, last->message);
}

/* No other machine is ever taken for the host, whatever answers. */
static Link *connect_to_host(const char *uri, const char *machine_id, Facts **facts, GError **error)
{
    g_autoptr(Link) host = link_open_host(uri, error);
    g_autoptr(Facts) seen = host ? facts_read(host, error) : NULL;
    if (!seen)
        return NULL;
    if (!g_str_equal(seen->machine_id, machine_id))
        return null_after(fail(error, "another machine, %s, answers in its place", seen->name));
    *facts = g_steal_pointer(&seen);
    return g_steal_pointer(&host);
}

Link *boot_wait_for_next(const char *uri, const Facts *before, int limit_s, GError **error)
{
    for (int64_t start_us = g_get_monotonic_time(); pause_before_retry(error);) {
        g_autoptr(GError) silence = NULL;
        g_autoptr(Facts) facts = NULL;
        g_autoptr(Link) host = connect_to_host(uri, before->machine_id, &facts, &silence);
        if (facts && !g_str_equal(facts->boot_id, before->boot_id))
            return g_steal_pointer(&host);
        if (facts && seconds_since(start_us) > limit_s)
            return null_after(
                fail(error, "the host did not reboot in %d s; see its 'journalctl -b'", limit_s));
        if (!facts && seconds_since(start_us) > LONGEST_SILENCE_S)
            return null_after(fail_silent(silence, error));
    }
    return NULL;
}

/* Its status says only whether some unit has failed. */
bool boot_wait_until_quiet(Link *host, GError **error)
{
    const Command command = { (const char *[]){ "systemctl", "is-system-running", "--wait", NULL },
                              .timeout_ms = START_UP_TIMEOUT_MS };
    g_autoptr(CommandResult) result = link_run(host, &command, error);
    return result != NULL;
}

/*
 * Only ERROR_NOT_RESTORED is final. `asked_in` keeps the id of the trial boot in which the host was
 * first told to return.
 */
static Facts *try_return(const char *uri, const Facts *before, const GuardianTerms *terms,
                         char **asked_in, GError **error)
{
    g_autoptr(Facts) facts = NULL;
    g_autoptr(Link) host = connect_to_host(uri, before->machine_id, &facts, error);
    GuardianState state = GUARDIAN_IDLE;
    g_autofree char *holder = NULL;
    if (!facts || !guardian_inspect(host, &state, &holder, error))
        return NULL;
    bool is_trial = boot_line_is_trial(facts->command_line);
    /* No other run gets the host before ours has been cleared away. */
    bool is_taken =
        state == GUARDIAN_ACTIVE && terms && !is_trial && !g_str_equal(holder, terms->holder);
    if (state == GUARDIAN_IDLE || is_taken)
        return boot_wait_until_quiet(host, error) ? facts_read(host, error) : NULL;
    if (is_trial && *asked_in && !g_str_equal(*asked_in, facts->boot_id))
        return null_after(
            fail_as(error, ERROR_NOT_RESTORED,
                    "a reboot gave the host a trial's command line again; see what boots it: %s",
                    facts->command_line));

    g_autoptr(GPtrArray) notes = texts_new();
    if (state == GUARDIAN_ABANDONED) {
        if (!guardian_restore(host, notes, error))
            return NULL;
    } else if (terms) {
        Guardian *guardian = guardian_start(host, terms, error);
        if (!guardian || !guardian_release(guardian, notes, NULL, error))
            return NULL;
    } else {
        return null_after(fail_as(error, ERROR_BUSY, "a run still has the host"));
    }
    if (is_trial && !*asked_in)
        *asked_in = g_strdup(facts->boot_id);
    return null_after(fail(error, "it is still on the way"));
}

Facts *boot_wait_for_normal(const char *uri, const Facts *before, const GuardianTerms *terms,
                            GError **error)
{
    progress_tell(PROGRESS_STEP, "waiting for the host's normal boot");
    g_autofree char *asked_in = NULL;
    for (int64_t start_us = g_get_monotonic_time();;) {
        g_autoptr(GError) problem = NULL;
        Facts *facts = try_return(uri, before, terms, &asked_in, &problem);
        if (facts)
            return facts;
        if (error_is(problem, ERROR_NOT_RESTORED))
            fail_with(error, &problem);
        else if (seconds_since(start_us) > LONGEST_SILENCE_S)
            fail_silent(problem, error);
        else if (!pause_before_retry(NULL))
            fail(error, "the host was not seen back on its normal boot. It returns by itself, and "
                        "'vmtax doctor' tells when it has");
        else
            continue;
        return null_after(fail_recode(error, ERROR_NOT_RESTORED));
    }
}
