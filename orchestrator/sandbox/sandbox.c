#include "sandbox/sandbox.h"

#include "base/error.h"
#include "host/process.h"
#include "sandbox/identity.h"
#include "sandbox/tree.h"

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
    if (identity_choose(host, &trial.id, &problem) &&
        link_enter_sandbox(link, &trial, &confined, &problem))
        return tree_check_tools(host, error);
    if (error_is(problem, ERROR_INTERRUPTED))
        return fail_as(error, ERROR_INTERRUPTED, "%s", problem->message);
    return refuse(error, "place host needs a sandbox, and there can be none here (%s); " WAY_OUT,
                  problem->message);
}

/* Only root can write to the pool. */
static bool choose_scratch_parent(SandboxBase *base, const char *pool_copy, GError **error)
{
    base->scratch_parent = link_cache_path(base->host, "runs");
    if (!pool_copy)
        return true;
    g_autofree char *pool = g_path_get_dirname(pool_copy);
    PathFacts of_pool, of_cache;
    if (!link_inspect_path(base->host, pool, &of_pool, error) ||
        !link_inspect_path(base->host, base->scratch_parent, &of_cache, error))
        return false;
    if (of_pool.is_writable) {
        g_free(base->scratch_parent);
        base->scratch_parent = g_steal_pointer(&pool);
    }
    base->is_apart_from_pool = !of_pool.is_writable && of_pool.device != of_cache.device;
    return true;
}

SandboxBase *sandbox_prepare(Link *host, const Image *image, const char *pool_copy, GError **error)
{
    g_autoptr(SandboxBase) base = g_new0(SandboxBase, 1);
    base->host = host;
    if (!identity_choose(host, &base->id, error) || !choose_scratch_parent(base, pool_copy, error))
        return NULL;
    base->tree = tree_ensure(host, image, pool_copy, base->id, error);
    return base->tree ? g_steal_pointer(&base) : NULL;
}

void sandbox_base_free(SandboxBase *base)
{
    if (!base)
        return;
    g_free(base->tree);
    g_free(base->scratch_parent);
    g_free(base);
}

Sandbox *sandbox_open(const SandboxRequest *request, GError **error)
{
    const SandboxBase *base = request->base;
    g_autoptr(Sandbox) sandbox = g_new0(Sandbox, 1);
    sandbox->host = base->host;
    sandbox->link = link_open_beside(base->host, error);
    /* Owned by the sandbox's supervisor, which removes it only once no workload can change it. */
    sandbox->workspace =
        sandbox->link ? workspace_new(sandbox->link, base->scratch_parent, error) : NULL;
    if (!sandbox->workspace)
        return NULL;
    sandbox->workspace->owner = NULL;

    const Confinement confinement = { base->tree, sandbox->workspace->path, base->id,
                                      request->memory_mib };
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
    g_autofree char *process = g_strdup_printf("%d", sandbox->pid);
    return process_read_field(sandbox->host, process, name, pattern, error);
}

bool sandbox_read_cpus(const Sandbox *sandbox, CpuSet *cpus, GError **error)
{
    g_autofree char *list = read_field(sandbox, "status", PROCESS_CPUS_PATTERN, error);
    return list && cpuset_parse(list, cpus, error);
}

char *sandbox_read_file_system(const Sandbox *sandbox, GError **error)
{
    return read_field(sandbox, "mounts", "^[^ ]+ " SANDBOX_SCRATCH " ([^ ]+) ", error);
}
