/* The sandbox's memory limit: a new cgroup of its own. No cgroup that exists is ever changed. */
#include "platform/linux-sandbox.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOUNT_POINT "/sys/fs/cgroup"
#define NAME_PREFIX "vmtax-sandbox-"

static int write_number(const Buffer *cgroup, const char *name, int64_t number)
{
    ScopedBuffer path = { 0 };
    ScopedBuffer value = { 0 };
    buffer_printf(&path, "%s/%s", buffer_text(cgroup), name);
    buffer_printf(&value, "%lld", (long long)number);
    return platform_write_setting(buffer_text(&path), buffer_text(&value));
}

/* Appends our own cgroup's path in the hierarchy whose line has `label`. */
static bool append_own_cgroup(const char *label, Buffer *path)
{
    ScopedBuffer lines = { 0 };
    buffer_printf(&lines, "\n");
    platform_read_file("/proc/self/cgroup", &lines);
    const char *own = strstr(buffer_text(&lines), label);
    if (!own)
        return false;
    own += strlen(label);
    buffer_append(path, own, strcspn(own, "\n"));
    return !path->failed;
}

static bool limits_its_children(const Buffer *cgroup)
{
    ScopedBuffer path = { 0 };
    ScopedBuffer controllers = { 0 };
    buffer_printf(&path, "%s/cgroup.subtree_control", buffer_text(cgroup));
    platform_read_file(buffer_text(&path), &controllers);
    return strstr(buffer_text(&controllers), "memory") != NULL;
}

/* In version 2 a cgroup with processes cannot limit its children, so an ancestor has to. */
static bool find_unified_parent(Buffer *parent)
{
    buffer_printf(parent, MOUNT_POINT);
    if (!append_own_cgroup("\n0::", parent))
        return false;
    while (!limits_its_children(parent)) {
        if (parent->length <= strlen(MOUNT_POINT))
            return false;
        buffer_truncate(parent, (size_t)(strrchr(parent->data, '/') - parent->data));
    }
    return true;
}

static bool is_abandoned(const char *name)
{
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
        return false;
    int owner = (int)strtol(name + strlen(NAME_PREFIX), NULL, 10);
    return owner == getpid() || (owner > 0 && kill(owner, 0) != 0 && errno == ESRCH);
}

/* Closes `fd`. The kernel keeps any cgroup that still has a process. */
static void remove_abandoned_below(int fd)
{
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
            continue;
        if (is_abandoned(entry->d_name))
            unlinkat(fd, entry->d_name, AT_REMOVEDIR);
        else
            remove_abandoned_below(openat(fd, entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    closedir(directory);
}

void platform_sandbox_sweep(void)
{
    remove_abandoned_below(open(MOUNT_POINT, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void sandbox_limit_memory(int pid, int64_t memory_mib, Buffer *cgroup)
{
    ScopedBuffer parent = { 0 };
    buffer_printf(&parent, MOUNT_POINT "/memory");
    bool is_unified = !append_own_cgroup(":memory:", &parent);
    if (is_unified)
        buffer_clear(&parent);
    if (is_unified && !find_unified_parent(&parent))
        return;

    int64_t bytes = memory_mib << 20;
    buffer_printf(cgroup, "%s/" NAME_PREFIX "%d", buffer_text(&parent), getpid());
    if (mkdir(buffer_text(cgroup), 0755) == 0) {
        if (write_number(cgroup, is_unified ? "memory.max" : "memory.limit_in_bytes", bytes) == 0 &&
            write_number(cgroup, "cgroup.procs", pid) == 0) {
            /* A guest has no swap. Nor has a kernel that lacks these files. */
            write_number(cgroup, is_unified ? "memory.swap.max" : "memory.swappiness", 0);
            return;
        }
        rmdir(buffer_text(cgroup));
    }
    buffer_clear(cgroup);
}
