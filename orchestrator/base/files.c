#include "base/files.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

char *files_default_store(void)
{
    if (geteuid() == 0)
        return g_strdup(ROOT_STORE_PATH);
    return g_build_filename(g_get_user_data_dir(), "vmtax", "results.db", NULL);
}

char *files_kept_of_run(const char *store_path, const char *uuid)
{
    /* An imported store may have any text for a uuid. */
    g_autofree char *name = g_strcanon(g_strdup(uuid), "0123456789abcdef-", '_');
    g_autofree char *store = g_canonicalize_filename(store_path, NULL);
    return g_strconcat(store, ".files/run-", name, NULL);
}

char *files_cache_path(const char *name)
{
    const char *chosen = g_getenv("VMTAX_CACHE_DIR");
    if (chosen && *chosen) {
        g_autofree char *absolute = g_canonicalize_filename(chosen, NULL);
        return g_build_filename(absolute, name, NULL);
    }
    return g_build_filename(geteuid() == 0 ? "/var/cache" : g_get_user_cache_dir(), "vmtax", name,
                            NULL);
}

bool files_make_directory(const char *path, int mode, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0755) != 0 || g_mkdir_with_parents(path, mode) != 0)
        return fail_errno(error, "cannot make the directory %s", path);
    return true;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *position G_GNUC_UNUSED)
{
    return remove(path);
}

bool files_remove_tree(const char *path, GError **error)
{
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0 && errno != ENOENT)
        return fail_errno(error, "cannot remove %s", path);
    return true;
}

GStrv files_list(const char *directory)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        g_ptr_array_add(names, g_strdup(name));
    return texts_end_sorted(names);
}

char *files_unused_name(const char *path)
{
    char *name = g_strdup(path);
    for (int number = 2; g_file_test(name, G_FILE_TEST_EXISTS); number++) {
        g_free(name);
        name = g_strdup_printf("%s-%d", path, number);
    }
    return name;
}

int files_try_lock(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

bool files_add_to_sum(const char *path, GChecksum *sum, uint64_t *bytes, GError **error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(error, "cannot read %s", path);
    guchar buffer[65536];
    *bytes = 0;
    for (size_t length; (length = fread(buffer, 1, sizeof(buffer), file)) > 0; *bytes += length)
        g_checksum_update(sum, buffer, (gssize)length);
    /* A read-only medium has nothing to sync, and may say so with an error. */
    bool whole = !ferror(file) && (fsync(fileno(file)) == 0 || errno == EINVAL || errno == EROFS);
    if (!whole)
        fail_errno(error, "cannot read %s", path);
    fclose(file);
    return whole;
}
