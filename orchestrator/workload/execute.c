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
#include "study/template.h"
#include "workload/output.h"

#include <poll.h>

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%"
/* Otherwise PowerShell goes on after an error, and makes 0 or 1 of a program's status. */
#define POWERSHELL_START "$ErrorActionPreference = 'Stop'\n"
#define POWERSHELL_END "\nexit $LASTEXITCODE"
#define LONGEST_VERSION 120
#define FIRST_PAUSE_MS 5
#define LONGEST_PAUSE_MS 250
#define PATH_REQUEST_LIMIT_S 600

/* One execution under way: what its steps share. */
typedef struct {
    const Workload *workload;
    const ExecutionSite *site;
    Execution *execution;
    char *directory; /* ${scratch}: inside the site's, so that only our own files are removed */
    Bindings bindings;
} Attempt;

/* A Step with its variables filled in. */
typedef struct {
    Command command; /* points into the members below */
    GStrv argv;
    GStrv environment;
    char *shown; /* quoted to read */
} Invocation;

typedef struct {
    Link *link;
    Invocation *start;
    const char *role;
    int job;
    bool started; /* and not yet stopped */
} RunningServer;

static GStrv make_argv(const Attempt *attempt, const Step *step, GError **error)
{
    if (step->shell == SHELL_SH)
        return g_strdupv((char *[]){ "sh", "-euc", step->script, NULL });
    if (step->shell == SHELL_BASH)
        return g_strdupv((char *[]){ "bash", "-o", "pipefail", "-euc", step->script, NULL });
    if (step->shell == SHELL_POWERSHELL) {
        g_autofree char *script = g_strconcat(POWERSHELL_START, step->script, POWERSHELL_END, NULL);
        return g_strdupv(
            (char *[]){ "powershell", "-NoProfile", "-NonInteractive", "-Command", script, NULL });
    }
    return template_expand_words(TEXTS(step->words), &attempt->bindings, error);
}

static bool add_expanded(GStrv *environment, GHashTable *templates, const Attempt *attempt,
                         GError **error)
{
    table_foreach(name, template, templates) {
        g_autofree char *value = template_expand(template, &attempt->bindings, error);
        if (!value)
            return false;
        *environment = g_environ_setenv(*environment, name, value, true);
    }
    return true;
}

/* A script is not a template, so it gets the variables in its environment. */
static GStrv make_environment(const Attempt *attempt, const Step *step, GError **error)
{
    g_auto(GStrv) environment = NULL;
    for_each_text(name, attempt->workload->system->scratch_variables)
        environment = g_environ_setenv(environment, name, attempt->directory, true);
    if (step->shell != SHELL_NONE) {
        const char *peer = attempt->site->peer_address;
        g_autofree char *threads = g_strdup_printf("%d", attempt->site->threads);
        environment = g_environ_setenv(environment, "scratch", attempt->directory, true);
        environment = g_environ_setenv(environment, "peer", text_or(peer, LOOPBACK_PEER), true);
        environment = g_environ_setenv(environment, "threads", threads, true);
        g_autofree char *memory = g_strdup_printf("%" PRIu64, attempt->site->memory_mib);
        environment = g_environ_setenv(environment, "memory_mib", memory, true);
        if (!add_expanded(&environment, attempt->workload->variables, attempt, error))
            return NULL;
    }
    if (!add_expanded(&environment, attempt->workload->environment, attempt, error))
        return NULL;
    return g_steal_pointer(&environment);
}

static int64_t attempt_limit_ms(const Attempt *attempt, int64_t limit_s)
{
    return limit_s * 1000 * MAX(attempt->site->patience, 1);
}

static void invocation_free(Invocation *invocation)
{
    g_strfreev(invocation->argv);
    g_strfreev(invocation->environment);
    g_free(invocation->shown);
    g_free(invocation);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)

static Invocation *invocation_new(const Attempt *attempt, const Step *step, GError **error)
{
    g_autoptr(Invocation) invocation = g_new0(Invocation, 1);
    invocation->argv = make_argv(attempt, step, error);
    invocation->environment = invocation->argv ? make_environment(attempt, step, error) : NULL;
    if (!invocation->environment)
        return NULL;
    GString *shown = g_string_new(NULL);
    for_each_text(word, invocation->argv) {
        bool plain = *word && !word[strspn(word, PLAIN_CHARACTERS)];
        g_autofree char *quoted = plain ? g_strdup(word) : g_shell_quote(word);
        text_append_item(shown, " ", "%s", quoted);
    }
    invocation->shown = g_string_free(shown, false);
    invocation->command = (Command){
        .argv = TEXTS(invocation->argv),
        .environment = TEXTS(invocation->environment),
        .directory = attempt->directory,
        .timeout_ms = attempt_limit_ms(attempt, attempt->workload->time_limit_s),
    };
    return g_steal_pointer(&invocation);
}

/* Makes this the Execution's command and result. Takes `result`, which may be NULL. */
static void attempt_record(Attempt *attempt, const char *shown, CommandResult *result)
{
    Execution *execution = attempt->execution;
    g_free(execution->command);
    g_clear_pointer(&execution->result, command_result_free);
    execution->command = g_strdup(shown);
    execution->result = result;
}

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
    g_autofree char *end = command_describe_end(result);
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
        g_autofree char *end = early ? command_describe_end(early) : NULL;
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

typedef bool PathRequest(Link *link, const char *path, int64_t timeout_ms, GError **error);

/* A server on the host has a scratch directory of its own, at the same path. */
static bool request_on_each_link(const Attempt *attempt, PathRequest *request, const char *path,
                                 GError **error)
{
    const ExecutionSite *site = attempt->site;
    int64_t limit_ms = attempt_limit_ms(attempt, PATH_REQUEST_LIMIT_S);
    return request(site->link, path, limit_ms, error) &&
           (!site->peer || !workload_needs_peer(attempt->workload) ||
            request(site->peer, path, limit_ms, error));
}

/* Otherwise what was written earlier would reach the disk in the middle of a sample. */
static bool sync_disk(const Attempt *attempt, GError **error)
{
    return attempt->workload->scratch_mib == 0 ||
           request_on_each_link(attempt, link_sync, attempt->site->scratch, error);
}

/* Any status but 0 is an error, which calls the step `role`, and is recorded. */
static bool run_steps(Attempt *attempt, const GPtrArray *steps, const char *role, GError **error)
{
    for_each(const Step, step, steps) {
        g_autoptr(Invocation) invocation = invocation_new(attempt, step, error);
        if (!invocation)
            return false;
        g_autoptr(CommandResult) result =
            link_run(attempt->site->link, &invocation->command, error);
        if (result && command_succeeded(result))
            continue;
        g_autofree char *end = result ? command_describe_end(result) : NULL;
        attempt_record(attempt, invocation->shown, g_steal_pointer(&result));
        return end && fail(error, "%s %s", role, end);
    }
    return true;
}

static bool set_up(Attempt *attempt, GError **error)
{
    const Workload *workload = attempt->workload;
    if (!request_on_each_link(attempt, link_renew_directory, attempt->directory, error))
        return fail_prefix(error, "cannot make the scratch directory");
    for_each(const WorkloadFile, file, workload->files) {
        g_autoptr(GBytes) expanded = NULL;
        if (file->is_template) {
            char *text =
                template_expand(g_bytes_get_data(file->content, NULL), &attempt->bindings, error);
            if (!text)
                return false;
            expanded = g_bytes_new_take(text, strlen(text));
        }
        g_autofree char *path = g_build_filename(attempt->directory, file->name, NULL);
        if (!link_write_file(attempt->site->link, path, expanded ? expanded : file->content,
                             file->executable ? 0755 : 0644, error))
            return false;
    }
    if (!run_steps(attempt, workload->setup, "the set-up", error))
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
    if (!run_steps(attempt, workload->prepare, "the preparation", error) ||
        !sync_disk(attempt, error))
        return false;

    if (site->before_command)
        site->before_command(site->context);
    CommandResult *result = link_run(site->link, &command->command, error);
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
        g_autofree char *end = command_describe_end(result);
        return fail(error, "the command %s", end);
    }
    if (workload->log && !take_log(attempt, error))
        return false;
    attempt->execution->values = metrics_read(workload, result, error);
    return attempt->execution->values && run_steps(attempt, workload->checks, "the check", error);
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
        /* This fails only with the link, and an agent that loses its link ends its jobs itself. */
        if (running[i].started)
            command_result_free(link_stop_job(running[i].link, running[i].job, NULL));
        g_clear_pointer(&running[i].start, invocation_free);
    }
    GError **later = done ? error : NULL;
    if (!request_on_each_link(attempt, link_remove_tree, attempt->directory, later))
        return fail_prefix(later, "cannot empty the scratch directory");
    return sync_disk(attempt, later) && done;
}

Execution *workload_execute(const Workload *workload, const ExecutionSite *site, GError **error)
{
    g_autoptr(Execution) execution = g_new0(Execution, 1);
    const char *separator = workload->system->separator;
    g_autofree char *directory = g_build_path(separator, site->scratch, WORKLOAD_DIRECTORY, NULL);
    Attempt attempt = { workload, site, execution, directory,
                        .bindings = { workload->variables, directory, site->threads,
                                      .peer = site->peer_address,
                                      .memory_mib = site->memory_mib } };
    g_autoptr(GError) cause = NULL;
    if (run_attempt(&attempt, &cause))
        return g_steal_pointer(&execution);

    if (!interrupt_check(error))
        return NULL;
    g_clear_pointer(&execution->values, g_free);
    g_assert(cause);
    execution->failure = text_printable(cause->message, -1);
    return g_steal_pointer(&execution);
}

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    g_free(execution->version);
    g_free(execution->command);
    g_clear_pointer(&execution->result, command_result_free);
    g_free(execution->failure);
    g_free(execution->values);
    g_free(execution);
}
