#include "sandbox/sandbox.h"

#include "base/error.h"
#include "base/files.h"
#include "sandbox/identity.h"
#include "sandbox/tree.h"

#include <sys/statvfs.h>

#define WAY_OUT                                                                                    \
    "allow user namespaces (the sysctls user.max_user_namespaces, "                                \
    "kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns), run as "  \
    "root outside any container, or use --place guest"

bool sandbox_check_available(Link *host, GError **error)
{
    Confinement trial = { .root = "", .workspace = "" };
    g_autoptr(GError) problem = NULL;
    g_autoptr(Link) link = link_open_beside(host, error);
    if (!link)
        return false;
    Confined confined;
    if (identity_choose(&trial.id, &problem) &&
        link_enter_sandbox(link, &trial, &confined, &problem))
        return tree_check_tools(error);
    if (error_is(problem, ERROR_INTERRUPTED))
        return fail_as(error, ERROR_INTERRUPTED, "%s", problem->message);
    return refuse(error, "place host needs a sandbox, and there can be none here (%s); " WAY_OUT,
                  problem->message);
}

static bool check_executable(const char *directory, GError **error)
{
    struct statvfs system;
    if (statvfs(directory, &system) == 0 && system.f_flag & ST_NOEXEC)
        return refuse(error,
                      "place host runs programs from %s, which is mounted noexec; set "
                      "VMTAX_CACHE_DIR to a directory that is not",
                      directory);
    return true;
}

bool sandbox_prepare(const Image *image, GError **error)
{
    unsigned id = 0;
    if (!check_executable(image->directory, error) || !identity_choose(&id, error))
        return false;
    g_autofree char *tree = tree_ensure(image, id, error);
    return tree != NULL;
}

Sandbox *sandbox_open(const SandboxRequest *request, GError **error)
{
    Confinement confinement = { .memory_mib = request->memory_mib };
    if (!identity_choose(&confinement.id, error))
        return NULL;
    g_autofree char *tree = tree_ensure(request->image, confinement.id, error);
    if (!tree)
        return NULL;
    g_autofree char *runs = files_cache_path("runs");
    g_autoptr(Sandbox) sandbox = g_new0(Sandbox, 1);
    sandbox->host = request->host;
    sandbox->link = link_open_beside(request->host, error);
    /* Owned by the sandbox's supervisor, which removes it only once no workload can change it. */
    const char *parent = request->scratch_parent ? request->scratch_parent : runs;
    sandbox->workspace = sandbox->link ? workspace_new(sandbox->link, parent, error) : NULL;
    if (!sandbox->workspace)
        return NULL;

    confinement.root = tree;
    confinement.workspace = sandbox->workspace->path;
    Confined confined;
    if (!link_enter_sandbox(sandbox->link, &confinement, &confined, error)) {
        fail_prefix(error, "cannot start the sandbox");
        return NULL;
    }
    sandbox->pid = confined.pid;
    sandbox->memory_mib = confined.has_memory_limit ? request->memory_mib : 0;
    link_set_abort_fd(sandbox->link, request->abort_fd);
    return link_set_cpus(sandbox->link, request->cpus, error) ? g_steal_pointer(&sandbox) : NULL;
}

void sandbox_close(Sandbox *sandbox)
{
    if (!sandbox)
        return;
    link_close(sandbox->link);
    workspace_free(sandbox->workspace);
    g_free(sandbox);
}

/* What `pattern` captures in a file of process 1, as the host sees it: the inside is untrusted. */
static char *read_field(const Sandbox *sandbox, const char *name, const char *pattern,
                        GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", sandbox->pid, name);
    g_autofree char *content = link_read_file(sandbox->host, path, error);
    if (!content)
        return NULL;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, content, 0, &match))
        return g_match_info_fetch(match, 1);
    fail(error, "cannot make sense of %s", path);
    return NULL;
}

bool sandbox_read_cpus(const Sandbox *sandbox, CpuSet *cpus, GError **error)
{
    g_autofree char *list = read_field(sandbox, "status", "^Cpus_allowed_list:\t(.*)$", error);
    return list && cpuset_parse(list, cpus, error);
}

char *sandbox_read_file_system(const Sandbox *sandbox, GError **error)
{
    return read_field(sandbox, "mounts", "^[^ ]+ " SANDBOX_SCRATCH " ([^ ]+) ", error);
}
