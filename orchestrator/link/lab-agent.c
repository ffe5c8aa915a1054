/*
 * The scripts here pass through the login's shell, which may be csh or fish, so each is one line
 * with no single quote, backslash or exclamation mark.
 */
#include "link/lab-agent.h"

#include "base/error.h"
#include "base/progress.h"
#include "base/resource.h"
#include "base/texts.h"
#include "link/link.h"

#define PLATFORM "Linux x86_64"

static const char survey_script[] =
    "uname -sm; if [ $(id -u) = 0 ]; then echo root; "
    "elif sudo -n sh -c : 2>/dev/null; then echo sudo; else echo user; fi; "
    "echo \"${XDG_CACHE_HOME:-$HOME/.cache}\"";

/* Arguments: the hash, then paths. An agent that was sent is marked as wanted just now. */
static const char search_script[] =
    "sum=$1; shift; for path; do "
    "[ -x \"$path\" ] && [ \"$(sha256sum <\"$path\")\" = \"$sum  -\" ] || continue; "
    "case $path in */agents/*) touch -c \"${path%/*}\" 2>/dev/null;; esac; "
    "echo \"$path\"; break; done; exit 0";

/* Arguments: the hash and the directory. The agent appears only once it is whole and runs. */
static const char upload_script[] =
    "umask 022; mkdir -p \"$2\" && cd \"$2\" || exit; new=.new-$$; "
    "cat >$new && [ \"$(sha256sum <$new)\" = \"$1  -\" ] && chmod 755 $new && "
    "./$new --version >/dev/null && sync $new && mv $new " LINK_AGENT_PROGRAM " && exit; "
    "rm -f $new; rmdir \"$2\"; exit 1";

/*
 * Arguments: directories of the present agent, whose siblings go. A run has a process of its agent
 * for as long as it is logged in. The ten minutes cover one that has yet to start that process.
 */
static const char sweep_script[] =
    "for own; do for old in \"${own%/*}\"/????????????????; do "
    "[ \"$old\" = \"$own\" ] && continue; "
    "[ -n \"$(find \"$old\" -maxdepth 0 -type d -mmin +10 2>/dev/null)\" ] || continue; "
    "for program in /proc/[0-9]*/exe; do "
    "[ $program -ef \"$old\"/" LINK_AGENT_PROGRAM " ] && continue 2; done; "
    "rm -f \"$old\"/" LINK_AGENT_PROGRAM " \"$old\"/.new-*; rmdir \"$old\"; "
    "done; done; exit 0";

static const char *const installed_paths[] = {
    "/usr/libexec/vmtax/" LINK_AGENT_PROGRAM,
    "/usr/local/libexec/vmtax/" LINK_AGENT_PROGRAM,
};

static char *make_line(LabPrivilege privilege, const char *program, const char *const *arguments)
{
    g_autofree char *quoted_program = g_shell_quote(program);
    GString *line = g_string_new(privilege == LAB_SUDO ? "exec sudo -n " : "exec ");
    g_string_append(line, quoted_program);
    for (; *arguments; arguments++) {
        g_autofree char *quoted = g_shell_quote(*arguments);
        g_string_append_printf(line, " %s", quoted);
    }
    return g_string_free(line, false);
}

char *lab_agent_command(const LabAgent *agent, const char *const *arguments)
{
    return make_line(agent->privilege, agent->path, arguments);
}

static bool survey(const OpenSsh *ssh, LabAgent *agent, GError **error)
{
    const char *name = openssh_destination(ssh);
    g_autofree char *line =
        make_line(LAB_USER, "sh", (const char *[]){ "-c", survey_script, NULL });
    g_autofree char *output = openssh_run(ssh, line, NULL, error);
    if (!output)
        return error_is(*error, ERROR_FAILED) ? fail_prefix(error, "cannot run sh on %s", name)
                                              : false;
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    if (g_strv_length(lines) != 3)
        return refuse(error,
                      "the login on %s prints '%.60s' by itself; its shell's start-up files must "
                      "be silent when there is no terminal",
                      name, *lines ? *lines : "");
    if (!g_str_equal(lines[0], PLATFORM))
        return refuse(error, "%s is %.60s, and vmtax drives " PLATFORM " alone", name, lines[0]);
    agent->privilege = g_str_equal(lines[1], "root")   ? LAB_ROOT
                       : g_str_equal(lines[1], "sudo") ? LAB_SUDO
                                                       : LAB_USER;
    agent->cache =
        g_build_filename(agent->privilege == LAB_USER ? lines[2] : "/var/cache", "vmtax", NULL);
    return true;
}

/* Root runs nothing from a place that others can write to. /run serves when the disk is full. */
static GStrv list_directories(const LabAgent *agent, const char *hash)
{
    const char *for_root[] = { "/var/lib/vmtax", "/usr/local/libexec/vmtax", "/run/vmtax", NULL };
    const char *for_user[] = { agent->cache, NULL };
    GPtrArray *directories = g_ptr_array_new();
    for (const char **top = agent->privilege == LAB_USER ? for_user : for_root; *top; top++)
        g_ptr_array_add(directories, g_strdup_printf("%s/agents/%.16s", *top, hash));
    return texts_end(directories);
}

static bool search(const OpenSsh *ssh, LabAgent *agent, const char *hash, GError **error)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    const char *const start[] = { "-c", search_script, "sh", hash };
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        g_ptr_array_add(arguments, g_strdup(start[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(installed_paths); i++)
        g_ptr_array_add(arguments, g_strdup(installed_paths[i]));
    g_auto(GStrv) directories = list_directories(agent, hash);
    for (char **directory = directories; *directory; directory++)
        g_ptr_array_add(arguments, g_build_filename(*directory, LINK_AGENT_PROGRAM, NULL));
    g_ptr_array_add(arguments, NULL);

    g_autofree char *line = make_line(agent->privilege, "sh", (const char **)arguments->pdata);
    g_autofree char *path = openssh_run(ssh, line, NULL, error);
    if (path && *path)
        agent->path = g_strdup(path);
    return path != NULL;
}

char *lab_agent_sweep_command(LabPrivilege privilege, const char *const *directories)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "-c");
    g_strv_builder_add(builder, sweep_script);
    g_strv_builder_add(builder, "sh");
    for (; *directories; directories++)
        g_strv_builder_add(builder, *directories);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    return make_line(privilege, "sh", (const char *const *)arguments);
}

/* Agents pile up only by being sent, so that is when the old ones go. */
static bool upload(const OpenSsh *ssh, LabAgent *agent, const char *hash, GBytes *program,
                   GError **error)
{
    progress_tell(PROGRESS_STEP, "sending the agent to %s", openssh_destination(ssh));
    g_autoptr(GString) reasons = g_string_new(NULL);
    g_auto(GStrv) directories = list_directories(agent, hash);
    g_autofree char *sweep =
        lab_agent_sweep_command(agent->privilege, (const char *const *)directories);
    g_free(openssh_run(ssh, sweep, NULL, NULL));
    for (char **directory = directories; *directory; directory++) {
        const char *arguments[] = { "-c", upload_script, "sh", hash, *directory, NULL };
        g_autofree char *line = make_line(agent->privilege, "sh", arguments);
        g_autoptr(GError) problem = NULL;
        g_autofree char *output = openssh_run(ssh, line, program, &problem);
        if (output) {
            agent->path = g_build_filename(*directory, LINK_AGENT_PROGRAM, NULL);
            return true;
        }
        if (!error_is(problem, ERROR_FAILED)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        g_string_append_printf(reasons, "\n    %s: %.*s", *directory,
                               (int)strcspn(problem->message, "\n"), problem->message);
    }
    return refuse(error,
                  "the agent can run from nowhere on %s; make room in one of these, or mount it "
                  "without noexec:%s",
                  openssh_destination(ssh), reasons->str);
}

bool lab_agent_provide(const OpenSsh *ssh, LabAgent *agent, GError **error)
{
    const Resource *resource = resource_find(LINK_AGENT_PROGRAM);
    g_autoptr(GBytes) program = g_bytes_new_static(resource->data, resource_size(resource));
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, program);
    return survey(ssh, agent, error) && search(ssh, agent, hash, error) &&
           (agent->path || upload(ssh, agent, hash, program, error));
}

void lab_agent_clear(LabAgent *agent)
{
    g_free(agent->path);
    g_free(agent->cache);
}
