#include "study/tree.h"

#include "base/base.h"
#include "base/progress.h"
#include "wire/fd.h"

#include <fcntl.h>

#define MOST_ENTRIES 500000
#define MOST_GIB 64
#define SLOW_TO_READ_MIB 256
/* The scratch disk has one inode for this much, which also covers a file's last block. */
#define BYTES_PER_ENTRY 16384

static char *path_of(const Tree *tree, const TreeEntry *entry)
{
    return g_build_filename(tree->path, entry->name, NULL);
}

static void entry_clear(gpointer data)
{
    TreeEntry *entry = data;
    g_free(entry->name);
    g_free(entry->content);
}

static bool list_entry(Tree *tree, const char *name, GError **error);

static bool list_directory(Tree *tree, const char *name, const char *path, GError **error)
{
    g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
    if (!directory)
        return fail_errno(error, "cannot read %s", path);
    GPtrArray *found = texts_new();
    for (const char *child; (child = g_dir_read_name(directory));)
        g_ptr_array_add(found, g_build_filename(name, child, NULL));
    g_clear_pointer(&directory, g_dir_close);
    g_auto(GStrv) children = texts_end_sorted(found);
    for_each_text(child, children)
        if (!list_entry(tree, child, error))
            return false;
    return true;
}

static bool list_entry(Tree *tree, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(tree->path, name, NULL);
    struct stat status;
    if ((*name ? lstat(path, &status) : stat(path, &status)) != 0)
        return fail_errno(error, "cannot read %s", path);
    if (S_ISSOCK(status.st_mode))
        return true;
    if (tree->entries->len == MOST_ENTRIES)
        return fail(error, "%s holds more than the limit of %d files", tree->path, MOST_ENTRIES);

    TreeEntry entry = { .mode = status.st_mode & 0777,
                        .modified = status.st_mtim,
                        .changed = status.st_ctim };
    if (S_ISREG(status.st_mode)) {
        entry.kind = WIRE_ENTRY_FILE;
        entry.bytes = status.st_size;
    } else if (S_ISDIR(status.st_mode)) {
        entry.kind = WIRE_ENTRY_DIRECTORY;
    } else if (S_ISLNK(status.st_mode)) {
        entry.kind = WIRE_ENTRY_LINK;
        entry.content = g_file_read_link(path, error);
        if (!entry.content)
            return false;
    } else {
        return fail(error, "cannot copy %s: it is a pipe or a device; move it out of %s", path,
                    tree->path);
    }
    entry.name = g_strdup(name);
    g_array_append_val(tree->entries, entry);
    return entry.kind != WIRE_ENTRY_DIRECTORY || list_directory(tree, name, path, error);
}

static bool add_up_sizes(Tree *tree, GError **error)
{
    uint64_t bytes = 0;
    for_each_struct(const TreeEntry, entry, tree->entries) {
        bytes += (uint64_t)entry->bytes + BYTES_PER_ENTRY;
        if (bytes > (uint64_t)MOST_GIB << 30)
            return fail(error, "%s is larger than the limit of %d GiB", tree->path, MOST_GIB);
    }
    tree->disk_mib = (bytes >> 20) + 1;
    return true;
}

/* A pipe may have taken the file's place, and must not keep us waiting. */
static int open_file(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        fail_errno(error, "cannot read %s", path);
    return fd;
}

static char *hash_file(int fd, const char *path, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guchar piece[65536];
    ssize_t got;
    for (off_t offset = 0; (got = pread(fd, piece, sizeof piece, offset)) > 0; offset += got) {
        g_checksum_update(sum, piece, got);
        progress_heartbeat();
    }
    if (got < 0)
        return null_after(fail_errno(error, "cannot read %s", path));
    return g_strdup(g_checksum_get_string(sum));
}

static bool hash_entries(Tree *tree, GError **error)
{
    if (tree->disk_mib >= SLOW_TO_READ_MIB)
        progress_tell(PROGRESS_STEP, "reading %s", tree->path);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for_each_struct(TreeEntry, entry, tree->entries) {
        if (entry->kind == WIRE_ENTRY_FILE) {
            g_autofree char *path = path_of(tree, entry);
            ScopedFd fd = open_file(path, error);
            entry->content = fd < 0 ? NULL : hash_file(fd, path, error);
            if (!entry->content)
                return false;
        }
        g_autofree char *line =
            g_strdup_printf("%d %o %zu:%s%s", entry->kind, entry->mode, strlen(entry->name),
                            entry->name, text_or(entry->content, ""));
        g_checksum_update(sum, (const guchar *)line, (gssize)strlen(line) + 1);
    }
    tree->hash = g_strdup(g_checksum_get_string(sum));
    return true;
}

Tree *tree_read(const char *path, GError **error)
{
    g_autoptr(Tree) tree = g_rc_box_new0(Tree);
    tree->path = g_strdup(path);
    tree->entries = g_array_new(false, false, sizeof(TreeEntry));
    g_array_set_clear_func(tree->entries, entry_clear);
    if (!list_entry(tree, "", error) || !add_up_sizes(tree, error) || !hash_entries(tree, error))
        return null_after(fail_recode(error, ERROR_REFUSED));
    return g_steal_pointer(&tree);
}

Tree *tree_ref(Tree *tree)
{
    return g_rc_box_acquire(tree);
}

static void tree_clear(gpointer data)
{
    Tree *tree = data;
    g_free(tree->path);
    g_free(tree->hash);
    g_array_unref(tree->entries);
}

void tree_unref(Tree *tree)
{
    g_rc_box_release_full(tree, tree_clear);
}

/* Any write moves the time of the last change, which no program can set back. */
static bool is_unwritten(const struct stat *status, int64_t bytes, struct timespec changed)
{
    return status->st_size == bytes && status->st_ctim.tv_sec == changed.tv_sec &&
           status->st_ctim.tv_nsec == changed.tv_nsec;
}

static bool fail_changed(const char *path, GError **error)
{
    return fail(error, "%s has changed since the run began; copy in only what stays as it is",
                path);
}

int tree_open_file(const Tree *tree, const TreeEntry *entry, struct stat *status, GError **error)
{
    g_autofree char *path = path_of(tree, entry);
    ScopedFd fd = open_file(path, error);
    if (fd < 0)
        return -1;
    if (fstat(fd, status) != 0 || !S_ISREG(status->st_mode) || status->st_size != entry->bytes) {
        fail_changed(path, error);
        return -1;
    }
    if (is_unwritten(status, entry->bytes, entry->changed))
        return fd_take(&fd);
    g_autofree char *hash = hash_file(fd, path, error);
    bool is_same = hash && (g_str_equal(hash, entry->content) || fail_changed(path, error));
    return is_same ? fd_take(&fd) : -1;
}

bool tree_check_unwritten(const Tree *tree, const TreeEntry *entry, int fd,
                          const struct stat *status, GError **error)
{
    struct stat now;
    if (fstat(fd, &now) == 0 && is_unwritten(&now, status->st_size, status->st_ctim))
        return true;
    g_autofree char *path = path_of(tree, entry);
    return fail_changed(path, error);
}
