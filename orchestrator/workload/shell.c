/* A shell where a workload's steps would run, with its files, its set-up and its variables. */
#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "workload/attempt.h"

#define SHOWN_LINES 10

static void tell_step(const Attempt *attempt, const char *role, const Step *step)
{
    g_autoptr(Invocation) invocation = invocation_new(attempt, step, NULL);
    if (invocation)
        progress_tell(PROGRESS_NOTE, "  %-9s%s", role, invocation->shown);
}

static void tell_steps_left(const Attempt *attempt)
{
    const Workload *workload = attempt->workload;
    if (!workload->command)
        return;
    progress_tell(PROGRESS_NOTE, "A sample of %s would go on with:", workload->name);
    for_each(const Server, server, workload->servers)
        tell_step(attempt, "server", server->start);
    for_each(const Step, step, workload->prepare)
        tell_step(attempt, "prepare", step);
    tell_step(attempt, "command", workload->command);
    for_each(const Step, step, workload->checks)
        tell_step(attempt, "check", step);
}

/* A set-up that fails may be the very thing to look into, so the shell opens all the same. */
static bool set_up(Attempt *attempt, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (attempt_run_steps(attempt, attempt->workload->setup, "the set-up", &problem))
        return true;
    const CommandResult *result = attempt->execution->result;
    if (!result)
        return fail_with(error, &problem);
    g_autofree char *tail = text_tail(result->err->str, (gssize)result->err->len, SHOWN_LINES);
    progress_tell(PROGRESS_WARNING, "%s\n  %s\n%s", problem->message, attempt->execution->command,
                  g_strchomp(tail));
    return interrupt_check(error);
}

bool workload_open_shell(const Workload *workload, const ExecutionSite *site,
                         const UserTerminal *terminal, GError **error)
{
    g_auto(Attempt) attempt = attempt_new(workload, site);
    if (!attempt_place_files(&attempt, error) || !set_up(&attempt, error))
        return false;
    const Step step = { SHELL_SH, .script = "exec bash -i" };
    g_autoptr(Invocation) shell = invocation_new(&attempt, &step, error);
    if (!shell)
        return false;
    shell->environment = g_environ_setenv(shell->environment, "TERM", terminal->type, false);
    shell->command.environment = TEXTS(shell->environment);
    if (terminal->tells_steps)
        tell_steps_left(&attempt);
    progress_tell(PROGRESS_NOTE, "Leave with 'exit' or Ctrl-]. Nothing that you change is kept.");
    return link_run_on_terminal(site->link, &shell->command, terminal->keyboard, terminal->screen,
                                error);
}
