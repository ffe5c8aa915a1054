#include "workload/attempt.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "workload/diagnosis.h"
#include "workload/transfer.h"

#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%"
/* Otherwise PowerShell goes on after an error, and makes 0 or 1 of a program's status. */
#define POWERSHELL_START "$ErrorActionPreference = 'Stop'\n"
#define POWERSHELL_END "\nexit $LASTEXITCODE"
#define PATH_REQUEST_LIMIT_S 600

Attempt attempt_new(const Workload *workload, const ExecutionSite *site)
{
    const char *separator = workload->system->separator;
    char *directory = g_build_path(separator, site->scratch, WORKLOAD_DIRECTORY, NULL);
    return (Attempt){ workload, site, g_new0(Execution, 1), directory,
                      .bindings = { workload->variables, directory, site->threads,
                                    .peer = site->peer_address, .memory_mib = site->memory_mib } };
}

void attempt_clear(Attempt *attempt)
{
    execution_free(attempt->execution);
    g_free(attempt->directory);
}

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

int64_t attempt_limit_ms(const Attempt *attempt, int64_t limit_s)
{
    return limit_s * 1000 * MAX(attempt->site->patience, 1);
}

void invocation_free(Invocation *invocation)
{
    g_strfreev(invocation->argv);
    g_strfreev(invocation->environment);
    g_free(invocation->shown);
    g_free(invocation);
}

Invocation *invocation_new(const Attempt *attempt, const Step *step, GError **error)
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

void attempt_record(Attempt *attempt, const char *shown, CommandResult *result)
{
    Execution *execution = attempt->execution;
    g_free(execution->command);
    g_clear_pointer(&execution->result, command_result_free);
    execution->command = g_strdup(shown);
    execution->result = result;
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

bool attempt_sync_disk(const Attempt *attempt, GError **error)
{
    return attempt->workload->scratch_mib == 0 ||
           request_on_each_link(attempt, link_sync, attempt->site->scratch, error);
}

void attempt_announce(const Attempt *attempt, const char *role, const Invocation *invocation)
{
    OutputSink sink = attempt->site->live_output;
    g_autofree char *line = g_strdup_printf("--- %s: %s\n", role, invocation->shown);
    if (sink)
        sink(line, strlen(line));
}

CommandResult *attempt_run(const Attempt *attempt, const char *role, const Invocation *invocation,
                           GError **error)
{
    const ExecutionSite *site = attempt->site;
    if (!site->live_output)
        return link_run(site->link, &invocation->command, error);
    attempt_announce(attempt, role, invocation);
    CommandResult *result =
        link_run_live(site->link, &invocation->command, site->live_output, error);
    site->live_output(NULL, 0);
    return result;
}

bool attempt_run_steps(Attempt *attempt, const GPtrArray *steps, const char *role, GError **error)
{
    for_each(const Step, step, steps) {
        g_autoptr(Invocation) invocation = invocation_new(attempt, step, error);
        if (!invocation)
            return false;
        g_autoptr(CommandResult) result = attempt_run(attempt, role, invocation, error);
        if (result && command_succeeded(result))
            continue;
        g_autofree char *end = result ? diagnosis_describe_end(result) : NULL;
        attempt_record(attempt, invocation->shown, g_steal_pointer(&result));
        return end && fail(error, "%s %s", role, end);
    }
    return true;
}

bool attempt_place_files(const Attempt *attempt, GError **error)
{
    if (!request_on_each_link(attempt, link_renew_directory, attempt->directory, error))
        return fail_prefix(error, "cannot make the scratch directory");
    return transfer_in(attempt->site->link, attempt->workload, &attempt->bindings, error);
}

void attempt_keep_files(const Attempt *attempt)
{
    const ExecutionSite *site = attempt->site;
    if (!site->kept_directory || attempt->workload->kept->len == 0 || link_is_broken(site->link))
        return;
    g_autoptr(GError) problem = NULL;
    if (!transfer_back(site->link, attempt->workload, attempt->directory, site->kept_directory,
                       attempt_limit_ms(attempt, PATH_REQUEST_LIMIT_S), &problem) &&
        interrupt_check(NULL))
        progress_tell(PROGRESS_WARNING, "not all the files of %s were brought back: %s",
                      attempt->workload->name, problem->message);
}

bool attempt_remove_files(const Attempt *attempt, GError **error)
{
    return request_on_each_link(attempt, link_remove_tree, attempt->directory, error) ||
           fail_prefix(error, "cannot empty the scratch directory");
}

void execution_free(Execution *execution)
{
    if (!execution)
        return;
    g_free(execution->version);
    g_free(execution->command);
    g_clear_pointer(&execution->result, command_result_free);
    g_free(execution->failure);
    g_free(execution->server_output);
    g_free(execution->values);
    g_free(execution);
}
