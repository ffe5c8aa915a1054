/*
 * One execution of a workload: empty the scratch directory, write the files, run the set-up, start
 * the servers, prepare, run the measured command, read its output, and run the checks. The servers
 * are stopped and the directory is removed whichever step failed.
 *
 * A figure counts only if our own server gave it. So nothing may answer a probe before its server
 * starts, and the server must still be running once the probe has succeeded and again after the
 * command.
 */
#include "workload/execute.h"

#include "base/interrupt.h"
#include "workload/attempt.h"
#include "workload/diagnosis.h"
#include "workload/output.h"

#include <poll.h>

#define LONGEST_VERSION 120
#define FIRST_PAUSE_MS 5
#define LONGEST_PAUSE_MS 250

typedef struct {
    Link *link;
    Invocation *start;
    const char *role;
    int job;
    bool started; /* and not yet stopped */
} RunningServer;

/* Runs a step that is never recorded, whatever its status. */
static CommandResult *run_unrecorded(const Attempt *attempt, const Step *step, GError **error)
{
    g_autoptr(Invocation) invocation = invocation_new(attempt, step, error);
    return invocation ? link_run(attempt->site->link, &invocation->command, error) : NULL;
}

static char *first_line(const char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = MIN(strcspn(text, "\r\n"), LONGEST_VERSION);
    return length > 0 ? g_strchomp(text_printable(text, (gssize)length)) : NULL;
}

static char *ask_version(const Attempt *attempt, const Step *step, const Selector *pattern)
{
    g_autoptr(CommandResult) result = run_unrecorded(attempt, step, NULL);
    if (!result || (!pattern && !command_succeeded(result)))
        return NULL;
    if (!pattern)
        return first_line(result->out->len > 0 ? result->out->str : result->err->str);

    /* Some programs tell their version only in a usage message, with a status to match. */
    g_autoptr(GPtrArray) matches = output_select(pattern, result, false, NULL);
    return matches && matches->len > 0 ? first_line(((Match *)matches->pdata[0])->text) : NULL;
}

/* The version of the workload's program as one printable line, or NULL if it cannot be told. */
static char *version_find(const Attempt *attempt)
{
    const Workload *workload = attempt->workload;
    if (workload->version)
        return ask_version(attempt, workload->version, workload->version_pattern);
    if (workload->origin == ORIGIN_BUILT_IN || workload->origin == ORIGIN_REIMPLEMENTATION)
        return g_strdup(VMTAX_VERSION);
    if (!workload->packages[0])
        return NULL;
    char *words[] = { "dpkg-query", "--show", "--showformat=$${Version}\\n", workload->packages[0],
                      NULL };
    char *rpm_words[] = { "rpm", "--query", "--queryformat=%{VERSION}-%{RELEASE}\\n",
                          workload->packages[0], NULL };
    char *version = ask_version(attempt, &(Step){ .words = words }, NULL);
    return version ? version : ask_version(attempt, &(Step){ .words = rpm_words }, NULL);
}

/* Stops the server, and makes it the Execution's failed step. */
static const CommandResult *stop_and_record(Attempt *attempt, RunningServer *running,
                                            GError **error)
{
    running->started = false;
    CommandResult *result = link_stop_job(running->link, running->job, error);
    attempt_record(attempt, running->start->shown, result);
    return result;
}

/* Fails if the server has ended, and records what it printed. */
static bool server_check(Attempt *attempt, RunningServer *running, GError **error)
{
    bool alive = false;
    if (!link_job_is_running(running->link, running->job, &alive, error))
        return false;
    if (alive)
        return true;
    const CommandResult *result = stop_and_record(attempt, running, error);
    if (!result)
        return false;
    g_autofree char *end = diagnosis_describe_end(result);
    return fail(error, "%s %s%s", running->role, end,
                command_succeeded(result) ? "; it must stay in the foreground" : "");
}

static bool await_answer(Attempt *attempt, RunningServer *running, const Invocation *probe,
                         GError **error)
{
    int64_t limit_ms = probe->command.timeout_ms;
    int64_t deadline_ms = g_get_monotonic_time() / 1000 + limit_ms;
    Command command = probe->command;
    for (int pause_ms = FIRST_PAUSE_MS; command.timeout_ms > 0;
         pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        g_autoptr(CommandResult) result = link_run(attempt->site->link, &command, error);
        if (!result || !server_check(attempt, running, error))
            return false;
        if (command_succeeded(result))
            return true;
        poll(&(struct pollfd){ .fd = interrupt_fd(), .events = POLLIN }, 1, pause_ms);
        if (!interrupt_check(error))
            return false;
        command.timeout_ms = deadline_ms - g_get_monotonic_time() / 1000;
    }
    return stop_and_record(attempt, running, error) &&
           fail(error, "%s did not answer within %d s to: %s", running->role,
                (int)(limit_ms / 1000), probe->shown);
}

/* Returns once the server answers. The caller must stop it, whatever the outcome. */
static bool server_start(Attempt *attempt, const Server *server, RunningServer *running,
                         GError **error)
{
    running->link =
        server->on_host && attempt->site->peer ? attempt->site->peer : attempt->site->link;
    running->role = text_or(server->role, "the server");
    running->start = invocation_new(attempt, server->start, error);
    g_autoptr(Invocation) probe =
        running->start ? invocation_new(attempt, server->probe, error) : NULL;
    if (!probe)
        return false;
    probe->command.timeout_ms = attempt_limit_ms(attempt, server->time_limit_s);
    g_autoptr(CommandResult) early = link_run(attempt->site->link, &probe->command, error);
    if (!early || early->end != COMMAND_EXITED || early->code == 0) {
        g_autofree char *end = early ? diagnosis_describe_end(early) : NULL;
        if (early && command_succeeded(early))
            fail(error, "something answers the probe before the server is started");
        else if (early)
            fail(error, "the probe %s before the server was started", end);
        attempt_record(attempt, probe->shown, g_steal_pointer(&early));
        return false;
    }
    if (!link_start_job(running->link, &running->start->command, &running->job, error)) {
        attempt_record(attempt, running->start->shown, NULL);
        return fail_prefix(error, "cannot start the server");
    }
    running->started = true;
    return await_answer(attempt, running, probe, error);
}

static bool set_up(Attempt *attempt, GError **error)
{
    if (!attempt_place_files(attempt, error) ||
        !attempt_run_steps(attempt, attempt->workload->setup, "the set-up", error))
        return false;
    attempt->execution->version = version_find(attempt);
    return true;
}

/* A profile writes its figures to a log, which then replaces the command's output. */
static bool take_log(Attempt *attempt, GError **error)
{
    g_autoptr(CommandResult) log = run_unrecorded(attempt, attempt->workload->log, error);
    if (!log)
        return false;
    if (!command_succeeded(log))
        return fail(error, "cannot read the log");
    CommandResult *result = attempt->execution->result;
    GString *printed = result->out;
    result->out = log->out;
    result->truncated = log->truncated;
    log->out = printed;
    /* A profile's command may also write its version to a file, so that is asked again. */
    g_free(attempt->execution->version);
    attempt->execution->version = version_find(attempt);
    return true;
}

static bool run_with_servers(Attempt *attempt, const Invocation *command, RunningServer *running,
                             GError **error)
{
    const Workload *workload = attempt->workload;
    const ExecutionSite *site = attempt->site;
    guint server_count = workload->servers->len;
    for (guint i = 0; i < server_count; i++)
        if (!server_start(attempt, workload->servers->pdata[i], &running[i], error))
            return false;
    if (!attempt_run_steps(attempt, workload->prepare, "the preparation", error) ||
        !attempt_sync_disk(attempt, error))
        return false;

    if (site->before_command)
        site->before_command(site->context);
    CommandResult *result = attempt_run(attempt, "the command", command, error);
    if (site->after_command)
        site->after_command(site->context);
    attempt_record(attempt, command->shown, result);
    if (!result)
        return false;

    /* First, since a server's death is the cause of whatever the command made of it. */
    for (guint i = 0; i < server_count; i++)
        if (!server_check(attempt, &running[i], error))
            return false;
    if (!command_succeeded(result)) {
        g_autofree char *end = diagnosis_describe_end(result);
        return fail(error, "the command %s", end);
    }
    if (workload->log && !take_log(attempt, error))
        return false;
    attempt->execution->values = metrics_read(workload, result, error);
    return attempt->execution->values &&
           attempt_run_steps(attempt, workload->checks, "the check", error);
}

/* When a client fails, its server has often said why. */
static void server_stop(Attempt *attempt, const RunningServer *running, bool has_failed)
{
    /* This fails only with the link, and an agent that loses its link ends its jobs itself. */
    g_autoptr(CommandResult) result = link_stop_job(running->link, running->job, NULL);
    if (!result)
        return;
    g_autofree char *out = text_printable(result->out->str, (gssize)result->out->len);
    g_autofree char *err = text_printable(result->err->str, (gssize)result->err->len);
    g_autofree char *printed =
        g_strconcat(g_strchomp(out), *out ? "\n" : "", g_strchomp(err), *err ? "\n" : "", NULL);
    attempt_announce(attempt, running->role, running->start);
    if (attempt->site->live_output)
        attempt->site->live_output(printed, strlen(printed));
    if (!has_failed || !*printed)
        return;
    g_autofree char *later = attempt->execution->server_output;
    attempt->execution->server_output =
        g_strdup_printf("$ %s\n%s%s", running->start->shown, printed, text_or(later, ""));
}

static bool run_attempt(Attempt *attempt, GError **error)
{
    const Workload *workload = attempt->workload;
    g_autoptr(Invocation) command = invocation_new(attempt, workload->command, error);
    attempt_record(attempt, command ? command->shown : workload->name, NULL);
    if (!command)
        return false;

    g_autofree RunningServer *running = g_new0(RunningServer, workload->servers->len);
    bool done = set_up(attempt, error) && run_with_servers(attempt, command, running, error);
    for (guint i = workload->servers->len; i-- > 0;) {
        if (running[i].started)
            server_stop(attempt, &running[i], !done);
        g_clear_pointer(&running[i].start, invocation_free);
    }
    attempt_keep_files(attempt);
    GError **later = done ? error : NULL;
    return attempt_remove_files(attempt, later) && attempt_sync_disk(attempt, later) && done;
}

Execution *workload_execute(const Workload *workload, const ExecutionSite *site, GError **error)
{
    g_auto(Attempt) attempt = attempt_new(workload, site);
    g_autoptr(GError) cause = NULL;
    if (run_attempt(&attempt, &cause))
        return g_steal_pointer(&attempt.execution);

    if (!interrupt_check(error))
        return NULL;
    g_clear_pointer(&attempt.execution->values, g_free);
    g_assert(cause);
    attempt.execution->failure = text_printable(cause->message, -1);
    return g_steal_pointer(&attempt.execution);
}
