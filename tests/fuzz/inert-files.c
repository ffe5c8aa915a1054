#include "fuzz/inert.h"

#include "guardian/journal.h"
#include "platform/platform.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

static const char *const found[][2] = {
    { FLUSH_MODE_PATH, "cond" },
    { NX_HUGE_PAGES_PATH, "Y" },
    { SMT_CONTROL_PATH, "on" },
    { "/sys/devices/system/cpu/cpu1/online", "1" },
    { "/sys/devices/system/cpu/cpu2/online", "0" },
    { "/proc/irq/9/smp_affinity_list", "0-1" },
    { "/sys/fs/cgroup/cpuset/cpuset.cpus", "0-1" },
    { "/sys/fs/cgroup/cpuset/a/cpuset.cpus", "1" },
};

static GTree *files; /* path -> GString */

static int compare_paths(gconstpointer first, gconstpointer second, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(first, second);
}

static void free_content(gpointer content)
{
    g_string_free(content, true);
}

void inert_put_file(const char *path, const char *content)
{
    g_tree_insert(files, g_strdup(path), g_string_new(content));
}

void inert_files_begin(void)
{
    files = g_tree_new_full(compare_paths, NULL, g_free, free_content);
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
        inert_put_file(found[i][0], found[i][1]);
    inert_put_file(BOOT_ID_PATH, "this-boot\n");
    inert_put_file("/proc/cmdline", "ro\n");
    inert_put_file("/boot/grub/grubenv", "# GRUB Environment Block\nnext_entry=\n");
    inert_put_file("/tmp/vmtax-run-abcdef", "");
    inert_put_file("/tmp/vmtax-run-abcdef/run/qemu/a.pid", "42");
}

void inert_files_end(void)
{
    g_tree_unref(files);
}

bool inert_knobs_are_as_found(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++) {
        const GString *content = g_tree_lookup(files, found[i][0]);
        if (!content || !g_str_equal(content->str, found[i][1]))
            return false;
    }
    return true;
}

bool platform_path_exists(const char *path)
{
    return g_tree_lookup(files, path) != NULL;
}

int platform_read_part(const char *path, int64_t offset, size_t count, Buffer *content)
{
    const GString *file = g_tree_lookup(files, path);
    if (file && (size_t)offset < file->len)
        buffer_append(content, file->str + offset, MIN(file->len - offset, count));
    return file ? 0 : ENOENT;
}

int platform_write_file(const char *path, int64_t offset, const char *bytes, size_t count,
                        unsigned mode G_GNUC_UNUSED)
{
    g_assert_cmpint(offset, >=, 0);
    if (offset == 0)
        inert_put_file(path, "");
    return platform_append_file(path, &(Buffer){ .data = (char *)bytes, .length = count });
}

int platform_replace_file(const char *path, const char *bytes, size_t count, unsigned mode)
{
    return platform_write_file(path, 0, bytes, count, mode);
}

int platform_append_file(const char *path, const Buffer *text)
{
    GString *file = g_tree_lookup(files, path);
    if (file)
        g_string_append_len(file, buffer_text(text), (gssize)text->length);
    return file ? 0 : ENOENT;
}

int platform_truncate_file(const char *path, size_t length)
{
    GString *file = g_tree_lookup(files, path);
    g_assert_true(file && length <= file->len);
    g_string_truncate(file, length);
    return 0;
}

int platform_write_setting(const char *path, const char *value)
{
    g_assert_true(kernel_file_accepts(path, value));
    if (!platform_path_exists(path))
        return ENOENT;
    inert_put_file(path, value);
    return 0;
}

int platform_remove_file(const char *path)
{
    g_tree_remove(files, path);
    return 0;
}

int platform_remove_file_within(const char *path, int64_t timeout_ns G_GNUC_UNUSED)
{
    return platform_remove_file(path);
}

int platform_remove_tree(const char *path, Buffer *obstacle G_GNUC_UNUSED)
{
    return platform_remove_file(path);
}

int platform_make_link(const char *target, const char *path)
{
    inert_put_file(path, target);
    return 0;
}

int platform_log_create(const char *path, Stream *log)
{
    inert_put_file(path, "");
    *log = g_str_equal(path, DISK_JOURNAL_PATH);
    return 0;
}

int platform_log_append(Stream log, const Buffer *text)
{
    return platform_append_file(log ? DISK_JOURNAL_PATH : JOURNAL_PATH, text);
}

int platform_inspect_path(const char *path, PathStatus *status)
{
    *status = (PathStatus){ .exists = platform_path_exists(path) };
    return 0;
}

void platform_glob_under(const char *directory, const char *pattern, Buffer *paths)
{
    g_autofree char *whole = g_strconcat(directory, pattern, NULL);
    for (GTreeNode *node = g_tree_node_first(files); node; node = g_tree_node_next(node))
        if (fnmatch(whole, g_tree_node_key(node), FNM_PATHNAME) == 0)
            wire_put_text(paths, g_tree_node_key(node));
}
