/*
 * A sandbox's root is the image's files, unpacked once to a tree on the host, since an ordinary
 * user cannot mount a disk. Its workloads are never root to the host: they run as the user, or for
 * root as an id that nobody has. The agent makes the namespaces, and ends with the link.
 */
#include "sandbox/sandbox.h"

#include "base/base.h"
#include "base/pattern.h"
#include "base/progress.h"
#include "base/resource.h"
#include "host/capacity.h"
#include "host/process.h"

#define UNMAPPED_ID 65534
#define LOOKUP_TIMEOUT_MS (120 * 1000)
#define TOOL_TIMEOUT_MS (600 * 1000)
#define PROGRESS_POLL_US (100 * G_TIME_SPAN_MILLISECOND)
#define WAY_OUT                                                                                    \
    "allow user namespaces (the sysctls user.max_user_namespaces, "                                \
    "kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns), run as "  \
    "root outside any container, or use --place guest"

/* Ranges that systemd and the distributions leave unused. Containers have only the second. */
static const struct {
    unsigned first;
    unsigned count;
} spare_ranges[] = { { 2000000000, 64 }, { 65520, 14 } };

/* Whether a line of the file has a range with `id`. `pattern` captures its start and its length. */
static bool is_in_a_range(GHashTable *files, const char *path, const char *pattern, unsigned id)
{
    g_autoptr(GMatchInfo) match = pattern_find(pattern, g_hash_table_lookup(files, path));
    for (; match && g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *start = g_match_info_fetch(match, 1);
        g_autofree char *length = g_match_info_fetch(match, 2);
        guint64 first = g_ascii_strtoull(start, NULL, 10);
        if (id >= first && id - first < g_ascii_strtoull(length, NULL, 10))
            return true;
    }
    return false;
}

static bool choose_spare(Link *host, unsigned *id, GError **error)
{
    static const char mapped[] = "(?m)^ *(\\d+) +\\d+ +(\\d+)$";
    static const char delegated[] = "(?m)^[^:\n]*:(\\d+):(\\d+)";
    const char *paths[] = { "/proc/self/[ug]id_map", "/etc/sub[ug]id", NULL };
    g_autoptr(GHashTable) files = link_read_files(host, paths, error);
    if (!files)
        return false;
    for_each_row(range, spare_ranges) {
        for (*id = range->first; *id < range->first + range->count; ++*id) {
            if (!is_in_a_range(files, "/proc/self/uid_map", mapped, *id) ||
                !is_in_a_range(files, "/proc/self/gid_map", mapped, *id) ||
                is_in_a_range(files, "/etc/subuid", delegated, *id) ||
                is_in_a_range(files, "/etc/subgid", delegated, *id))
                continue;
            /* The static agent cannot ask a directory service itself. */
            g_autofree char *script =
                g_strdup_printf("getent passwd %u || getent group %u", *id, *id);
            const Command look_up = { (const char *[]){ "sh", "-c", script, NULL },
                                      .timeout_ms = LOOKUP_TIMEOUT_MS };
            g_autoptr(CommandResult) result = link_run(host, &look_up, error);
            if (!result || !command_succeeded(result))
                return result != NULL;
        }
    }
    return refuse(error, "root has no spare user id to become");
}

/* An ordinary user's own id. For root, one that no user, group or container of the host has. */
static bool choose_identity(Link *host, unsigned *id, GError **error)
{
    *id = link_uid(host);
    if (*id == 0)
        return choose_spare(host, id, error);
    /* A user namespace can give root another number, which the kernel's own files then show too. */
    PathFacts kernels;
    return link_inspect_path(host, "/proc/version", &kernels, error) &&
           (kernels.owner != *id || *id == UNMAPPED_ID ||
            refuse(error, "this user is the host's root"));
}

static char *directory_of(const Link *host, const Image *image)
{
    g_autofree char *name = g_strdup_printf("trees/%.16s", image->hash);
    return link_lab(host) ? link_cache_path(host, name) : g_strdup(image->directory);
}

static bool remove_path(Link *host, const char *path, GError **error)
{
    const char *argv[] = { "rm", "-rf", "--one-file-system", "--", path, NULL };
    return link_run_tool(host, argv, TOOL_TIMEOUT_MS, error);
}

static bool unpack(Link *host, const char *disk, const char *tree, unsigned owner, GError **error)
{
    g_autofree char *id = g_strdup_printf("%u", owner);
    const char *script = resource_find("images/guest/unpack.sh")->data;
    const char *argv[] = { "sh", "-c", script, "unpack.sh", disk, tree, id, NULL };
    int job = 0;
    if (!link_start_job(host, &(Command){ .argv = argv }, &job, error))
        return false;
    /* The script writes a line for each tenth. */
    g_autofree char *path = g_strconcat(tree, ".progress", NULL);
    uint64_t told = 0;
    for (bool running = true; running; g_usleep(PROGRESS_POLL_US)) {
        if (!link_job_is_running(host, job, &running, error))
            return false;
        g_autofree char *lines = link_read_file(host, path, NULL);
        uint64_t tenths = 0;
        for (const char *at = lines; at && *at; at++)
            tenths += *at == '\n';
        progress_advance("unpacking the image", told, tenths, 10);
        told = MAX(told, tenths);
    }
    g_autoptr(CommandResult) result = link_stop_job(host, job, error);
    if (!result || command_succeeded(result))
        return result != NULL;
    g_autofree char *complaint = text_tail(result->err->str, (gssize)result->err->len, 5);
    return fail(error, "cannot unpack the image into %s:\n%s", tree, g_strchomp(complaint));
}

/* All of a tree's files are `owner`'s. The pool's copy saves sending a lab host the disk again. */
static char *ensure_tree(Link *host, const Image *image, const char *pool_copy, unsigned owner,
                         GError **error)
{
    g_autofree char *directory = directory_of(host, image);
    g_autofree char *tree = g_strdup_printf("%s/tree-%u", directory, owner);
    PathFacts place;
    PathFacts copy = { 0 };
    if (!link_inspect_path(host, tree, &place, error) ||
        (pool_copy && !link_inspect_path(host, pool_copy, &copy, error)))
        return NULL;
    if (!place.allows_programs)
        return null_after(refuse(
            error, "place host runs programs from %s, which is mounted noexec; %s", directory,
            link_lab(host) ? "mount it without that, or use --place guest"
                           : "set VMTAX_CACHE_DIR to a directory that is not"));
    if (place.exists)
        return g_steal_pointer(&tree);

    const char *disk = image->disk_path;
    if (link_lab(host))
        disk = copy.exists && copy.is_readable ? pool_copy : NULL;
    if (!capacity_check_disk(host, directory, (image->disk_bytes >> 20) * (disk ? 1 : 2),
                             "the image", error))
        return NULL;
    progress_tell(PROGRESS_NOTE, "Unpacking the image %s for place host; this is done once.",
                  image->id);
    if (disk)
        return unpack(host, disk, tree, owner, error) ? g_steal_pointer(&tree) : NULL;

    g_autoptr(GMappedFile) file = g_mapped_file_new(image->disk_path, false, error);
    if (!file)
        return NULL;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    g_autofree char *sent = g_strconcat(tree, ".disk", NULL);
    bool unpacked = link_send_file(host, sent, content, "sending the image", error) &&
                    unpack(host, sent, tree, owner, error);
    bool is_removed = remove_path(host, sent, unpacked ? error : NULL);
    return unpacked && is_removed ? g_steal_pointer(&tree) : NULL;
}

bool sandbox_forget_image(Link *host, const Image *image, GError **error)
{
    g_autofree char *directory = directory_of(host, image);
    return !link_lab(host) || remove_path(host, directory, error);
}

bool sandbox_check_available(Link *host, GError **error)
{
    Confinement trial = { .root = "", .workspace = "" };
    g_autoptr(GError) problem = NULL;
    g_autoptr(Link) link = link_open_beside(host, error);
    if (!link)
        return false;
    Confined confined;
    if (choose_identity(host, &trial.id, &problem) &&
        link_enter_sandbox(link, &trial, &confined, &problem)) {
        const Command version = { (const char *[]){ "debugfs", "-V", NULL },
                                  .timeout_ms = TOOL_TIMEOUT_MS };
        g_autoptr(CommandResult) result = link_run(host, &version, error);
        return result && (command_succeeded(result) ||
                          refuse(error, "place host needs the program debugfs; install e2fsprogs"));
    }
    if (error_is(problem, ERROR_INTERRUPTED))
        return fail_with(error, &problem);
    return refuse(error, "place host needs a sandbox, and there can be none here (%s); " WAY_OUT,
                  problem->message);
}

SandboxBase *sandbox_prepare(Link *host, const Image *image, const char *pool_copy, GError **error)
{
    g_autoptr(SandboxBase) base = g_new0(SandboxBase, 1);
    base->host = host;
    if (!choose_identity(host, &base->id, error))
        return NULL;
    base->scratch_parent = link_cache_path(host, "runs");
    if (pool_copy) {
        g_autofree char *pool = g_path_get_dirname(pool_copy);
        PathFacts of_pool, of_cache;
        if (!link_inspect_path(host, pool, &of_pool, error) ||
            !link_inspect_path(host, base->scratch_parent, &of_cache, error))
            return NULL;
        /* Only root can write to the pool. */
        if (of_pool.is_writable) {
            g_free(base->scratch_parent);
            base->scratch_parent = g_steal_pointer(&pool);
        }
        base->is_apart_from_pool = !of_pool.is_writable && of_pool.device != of_cache.device;
    }
    base->tree = ensure_tree(host, image, pool_copy, base->id, error);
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
    if (!link_enter_sandbox(sandbox->link, &confinement, &confined, error))
        return null_after(fail_prefix(error, "cannot start the sandbox"));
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
