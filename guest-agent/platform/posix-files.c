/*
 * Reading, writing, finding, removing and watching files, and locks on directories. Nothing here is
 * synced; posix-durable.c has the writes that must survive a crash.
 */
#include "platform/posix.h"

#include <fnmatch.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

/* O_NONBLOCK, so that a FIFO or a device cannot hold the agent. */
#define OPEN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

int platform_read_part(const char *path, int64_t offset, size_t count, Buffer *content)
{
    ScopedFd fd = open(path, O_RDONLY | OPEN_FLAGS);
    if (fd < 0 || (offset > 0 && lseek(fd, offset, SEEK_SET) < 0))
        return errno;
    char piece[16384];
    while (!content->failed) {
        ssize_t got = read(fd, piece, count < sizeof piece ? count : sizeof piece);
        if (got <= 0)
            return got < 0 ? errno : 0;
        buffer_append(content, piece, got);
        count -= got;
    }
    return EFBIG;
}

void posix_make_parents(const char *path)
{
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%s", path);
    for (char *slash = strchr(parent, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parent, 0755);
        *slash = '/';
    }
}

int platform_write_file(const char *path, int64_t offset, const char *bytes, size_t count,
                        unsigned mode)
{
    if (offset == 0)
        posix_make_parents(path);
    int fd = open(path, O_WRONLY | OPEN_FLAGS | (offset == 0 ? O_CREAT | O_TRUNC : 0), mode);
    if (fd < 0)
        return errno;
    /* The modes of devices and of the kernel's own files are not ours to change, and FAT has none.
     */
    struct stat status;
    struct statfs system;
    bool is_ordinary = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                       fstatfs(fd, &system) == 0 && system.f_type != SYSFS_MAGIC &&
                       system.f_type != PROC_SUPER_MAGIC && system.f_type != CGROUP_SUPER_MAGIC &&
                       system.f_type != CGROUP2_SUPER_MAGIC && system.f_type != MSDOS_SUPER_MAGIC;
    bool written = (!is_ordinary || fchmod(fd, mode) == 0) &&
                   (offset == 0 || lseek(fd, offset, SEEK_SET) == offset) &&
                   platform_write(fd, bytes, count);
    int problem = written ? 0 : errno;
    if (close(fd) != 0 && problem == 0)
        problem = errno;
    return problem;
}

int platform_write_entry(const WireFileEntry *entry)
{
    const char *path = entry->path;
    if (entry->kind == WIRE_ENTRY_FILE) {
        const struct timespec modified = { entry->modified_ns / NS_PER_S,
                                           entry->modified_ns % NS_PER_S };
        const struct timespec times[] = { modified, modified };
        int problem =
            platform_write_file(path, entry->offset, entry->bytes, entry->count, entry->mode);
        return problem || utimensat(AT_FDCWD, path, times, 0) == 0 ? problem : errno;
    }
    posix_make_parents(path);
    if (entry->kind == WIRE_ENTRY_LINK) {
        /* Two copies may overlap. */
        unlink(path);
        return symlink(entry->bytes, path) == 0 ? 0 : errno;
    }
    bool is_there = mkdir(path, S_IRWXU) == 0 || errno == EEXIST;
    return is_there && chmod(path, entry->mode | S_IRWXU) == 0 ? 0 : errno;
}

/*
 * The C library's glob() can look up users, which a static program must not link. This one expands
 * the first component that has a wildcard, and leaves the rest to a call for each match.
 */
void platform_glob_under(const char *directory, const char *pattern, Buffer *paths)
{
    size_t literal = strcspn(pattern, "*?[");
    bool has_wildcard = pattern[literal] != '\0';
    while (has_wildcard && literal > 0 && pattern[literal - 1] != '/')
        literal--;
    ScopedBuffer path = { 0 };
    buffer_printf(&path, "%s%.*s", directory, (int)literal, pattern);
    if (!has_wildcard) {
        if (access(buffer_text(&path), F_OK) == 0)
            wire_put_text(paths, buffer_text(&path));
        return;
    }

    const char *rest = strchrnul(pattern + literal, '/');
    ScopedBuffer component = { 0 };
    buffer_append(&component, pattern + literal, rest - (pattern + literal));
    if (path.failed || component.failed)
        return;
    struct dirent **entries = NULL;
    size_t parent_length = path.length;
    int count = scandir(parent_length > 0 ? path.data : ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
            fnmatch(component.data, name, 0) == 0) {
            buffer_append(&path, name, strlen(name));
            platform_glob_under(buffer_text(&path), rest, paths);
            buffer_truncate(&path, parent_length);
        }
        free(entries[i]);
    }
    free(entries);
}

/* nftw() passes nothing of ours to its callback. */
static struct {
    int problem;
    Buffer *obstacle;
} removal;

static void note_obstacle(const char *path)
{
    if (removal.problem || errno == ENOENT)
        return;
    removal.problem = errno;
    buffer_printf(removal.obstacle, "%s", path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)place;
    if (remove(path) == 0)
        return 0;
    if (kind == FTW_DNR)
        errno = EACCES;
    note_obstacle(path);
    return 0;
}

int platform_remove_tree(const char *path, Buffer *obstacle)
{
    removal.problem = 0;
    removal.obstacle = obstacle;
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0)
        note_obstacle(path);
    removal.obstacle = NULL;
    return removal.problem;
}

int platform_make_directory(const char *path)
{
    ScopedBuffer name = { 0 };
    buffer_printf(&name, "%s", path);
    while (name.length > 1 && name.data[name.length - 1] == '/')
        buffer_truncate(&name, name.length - 1);
    mode_t mask = umask(0);
    posix_make_parents(buffer_text(&name));
    int problem = mkdir(path, 0755) == 0 ? 0 : errno;
    umask(mask);
    return problem;
}

int platform_sync_file_system(const char *path)
{
    ScopedFd fd = open(path, O_RDONLY | OPEN_FLAGS);
    return fd >= 0 && syncfs(fd) == 0 ? 0 : errno;
}

int platform_inspect_path(const char *path, PathStatus *status)
{
    if (*path != '/')
        return EINVAL;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    char *nearest = copy;
    struct stat file;
    bool exists = true;
    for (; stat(nearest, &file) != 0; nearest = dirname(nearest)) {
        if (nearest[1] == '\0')
            return errno;
        exists = false;
    }
    struct statvfs system;
    if (statvfs(nearest, &system) != 0)
        return errno;
    *status = (PathStatus){
        .exists = exists,
        .is_readable = access(nearest, R_OK) == 0,
        .is_writable = access(nearest, W_OK) == 0,
        .allows_programs = !(system.f_flag & ST_NOEXEC),
        .owner = file.st_uid,
        .device = (int64_t)file.st_dev,
        .free_mib = (int64_t)((uint64_t)system.f_bavail * system.f_frsize >> 20),
    };
    return 0;
}

/* Also gives ENOENT if the directory was removed before we had the lock. */
static int lock_own_directory(const char *path, int flags, Stream *lock)
{
    ScopedFd fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return errno;
    if (status.st_uid != geteuid())
        return EPERM;
    if (flock(fd, LOCK_EX | flags) != 0 || access(path, F_OK) != 0)
        return errno;
    *lock = fd_take(&fd);
    return 0;
}

/* Until it is locked, another process may take it for abandoned and remove it. */
int platform_hold_directory(const char *path, Stream *lock)
{
    posix_make_parents(path);
    int problem = ENOENT;
    for (int attempt = 0; problem == ENOENT && attempt < 3; attempt++) {
        if (mkdir(path, 0700) != 0 && errno != EEXIST)
            return errno;
        problem = lock_own_directory(path, 0, lock);
    }
    return problem;
}

Stream platform_take_abandoned_directory(const char *path)
{
    Stream lock = STREAM_NONE;
    lock_own_directory(path, LOCK_NB, &lock);
    return lock;
}

/* inotify reports a write to one of the kernel's files too, and wakes nobody meanwhile. */
int platform_watch_writes(const Buffer *paths, WatchKind kind, Stream *watch, Buffer *watched)
{
    ScopedFd fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (fd < 0)
        return errno;
    for (WireReader list = wire_reader(paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        uint32_t event = kind == WATCH_AT_ONCE ? IN_MODIFY : IN_CLOSE_WRITE;
        int id = inotify_add_watch(fd, path, event | IN_ONESHOT);
        if (id < 0)
            return errno;
        wire_put_int(watched, id);
        wire_put_text(watched, path);
    }
    *watch = fd_take(&fd);
    return 0;
}

void platform_end_write_watch(Stream watch, const Buffer *watched, Buffer *written)
{
    struct inotify_event event; /* one of a file has no name after it */
    while (read((int)watch, &event, sizeof event) == sizeof event) {
        for (WireReader list = wire_reader(watched); wire_has_more(&list);) {
            int64_t id = wire_get_int(&list);
            const char *path = wire_get_text(&list);
            if (id == event.wd && event.mask & (IN_MODIFY | IN_CLOSE_WRITE))
                wire_put_text(written, path);
        }
    }
    platform_close(watch);
}
