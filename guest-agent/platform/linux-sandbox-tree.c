/* The sandbox's file tree. Only the scratch directory, /dev/shm and /proc can be written to. */
#include "platform/linux-sandbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_PRIVILEGE (MS_NOSUID | MS_NODEV)
#define NO_PROGRAMS (NO_PRIVILEGE | MS_NOEXEC)
#define TRIAL_ROOT "/tmp"

static void mount_new(const char *type, const char *target, unsigned long flags,
                      const char *options)
{
    sandbox_require(mount(type, target, type, flags, options) == 0, "mount", target);
}

static void bind_to(const char *source, const char *target)
{
    sandbox_require(mount(source, target, NULL, MS_BIND, NULL) == 0, "mount", source);
}

static unsigned long present_flags(const char *path)
{
    struct statvfs system = { 0 };
    sandbox_require(statvfs(path, &system) == 0, "examine", path);
    return system.f_flag;
}

/* A remount drops what it does not name, and a user namespace may not drop the host's noexec. */
static void restrict_mount(const char *target, unsigned long flags)
{
    flags |= MS_REMOUNT | MS_BIND | (present_flags(target) & ST_NOEXEC ? MS_NOEXEC : 0);
    sandbox_require(mount(NULL, target, NULL, flags, NULL) == 0, "protect", target);
}

/* A user namespace may mount proc and sysfs only with the access times that the host has there. */
static unsigned long time_flags(const char *path)
{
    unsigned long present = present_flags(path);
    unsigned long files = present & ST_NOATIME    ? MS_NOATIME
                          : present & ST_RELATIME ? MS_RELATIME
                                                  : MS_STRICTATIME;
    return files | (present & ST_NODIRATIME ? MS_NODIRATIME : 0);
}

void sandbox_mount_sysfs(const char *target)
{
    mount_new("sysfs", target, MS_RDONLY | NO_PROGRAMS | time_flags("/sys"), NULL);
}

static void make_directory(const char *path)
{
    sandbox_require(mkdir(path, 0755) == 0, "make", path);
}

static void make_devices(int64_t memory_mib)
{
    static const char *const devices[] = { "/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                           "/dev/urandom" };
    static const char *const links[][2] = {
        { "/proc/self/fd", "dev/fd" },       { "/proc/self/fd/0", "dev/stdin" },
        { "/proc/self/fd/1", "dev/stdout" }, { "/proc/self/fd/2", "dev/stderr" },
        { "pts/ptmx", "dev/ptmx" },
    };
    mount_new("tmpfs", "dev", NO_PROGRAMS, "mode=755");
    for (size_t i = 0; i < sizeof devices / sizeof devices[0]; i++) {
        const char *inside = devices[i] + 1;
        sandbox_require(mknod(inside, S_IFREG | 0644, 0) == 0, "make", inside);
        bind_to(devices[i], inside);
    }
    for (size_t i = 0; i < sizeof links / sizeof links[0]; i++)
        sandbox_require(symlink(links[i][0], links[i][1]) == 0, "link", links[i][1]);

    /* Half of the memory, as in a guest. */
    char size[40] = "size=50%";
    if (memory_mib > 0)
        snprintf(size, sizeof size, "size=%lldk", (long long)memory_mib * 512);
    make_directory("dev/shm");
    mount_new("tmpfs", "dev/shm", NO_PRIVILEGE, size);
    make_directory("dev/pts");
    mount_new("devpts", "dev/pts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=666");
    restrict_mount("dev", MS_RDONLY | NO_PROGRAMS);
}

static void enter_empty_root(void)
{
    mount_new("tmpfs", TRIAL_ROOT, 0, "mode=755");
    sandbox_require(chdir(TRIAL_ROOT) == 0, "enter", TRIAL_ROOT);
    make_directory("dev");
    make_directory("proc");
    make_directory("sys");
}

static void enter_image(const char *root, const char *scratch)
{
    bind_to(root, root);
    sandbox_require(chdir(root) == 0, "enter", root);
    bind_to(scratch, "scratch");
    restrict_mount("scratch", NO_PRIVILEGE);
}

void sandbox_enter_tree(const SandboxSpec *spec, const char *scratch)
{
    sandbox_require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "isolate", "mounts");
    if (*spec->root)
        enter_image(spec->root, scratch);
    else
        enter_empty_root();
    make_devices(spec->memory_mib);
    mount_new("proc", "proc", NO_PROGRAMS | time_flags("/proc"), NULL);
    bind_to("proc/sys", "proc/sys");
    restrict_mount("proc/sys", MS_RDONLY | NO_PROGRAMS);
    sandbox_mount_sysfs("sys");
    restrict_mount(".", MS_RDONLY | NO_PRIVILEGE);

    /* The old root ends up on top of the new one, from where it can be taken away. */
    sandbox_require(syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0 &&
                        chdir("/") == 0,
                    "change", "the root");
}
