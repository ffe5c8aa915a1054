/*
 * A path survives a reboot if its end does, and so does each symbolic link on the way there. Each
 * of those places is judged by the directories that a boot empties, and by the mount that holds it.
 */
#include "host/boot.h"

#include "base/base.h"
#include "base/pattern.h"

#include <fnmatch.h>

#define MOST_LINKS 40
#define READLINK_TIMEOUT_MS (60 * 1000)

/* The fields of a line of /proc/mounts or of fstab. The options may be NULL. */
enum {
    MOUNT_SOURCE,
    MOUNT_POINT,
    MOUNT_TYPE,
    MOUNT_OPTIONS,
};

GHashTable *boot_survival_read(Link *machine, GError **error)
{
    static const char *const patterns[] = {
        "/proc/mounts",
        "/etc/fstab",
        "/etc/tmpfiles.d/*.conf",
        "/usr/lib/tmpfiles.d/*.conf",
        "/etc/systemd/system/*.wants/*.mount",
        "/etc/systemd/system/*.requires/*.mount",
        "/usr/lib/systemd/system/*.wants/*.mount",
        "/usr/lib/systemd/system/*.requires/*.mount",
        "/run/systemd/generator*/*.wants/*.mount",
        "/run/systemd/generator*/*.requires/*.mount",
        NULL,
    };
    return link_read_files(machine, patterns, error);
}

/* The fields of each line, as a GStrv. Both files write a space as \040. */
static GPtrArray *parse_mounts(GHashTable *files, const char *path)
{
    GPtrArray *mounts = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_auto(GStrv) lines = g_strsplit(text_or(g_hash_table_lookup(files, path), ""), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = pattern_split("\\s+", g_strstrip(*line));
        if (**line == '#' || g_strv_length(fields) <= MOUNT_TYPE)
            continue;
        g_autofree char *escaped = fields[MOUNT_POINT];
        fields[MOUNT_POINT] = g_strcompress(escaped);
        g_ptr_array_add(mounts, g_steal_pointer(&fields));
    }
    return mounts;
}

/* The place of each symbolic link on the way, and last the path's end. None has a link in it. */
static GPtrArray *list_places(Link *machine, const char *path)
{
    GPtrArray *places = texts_new();
    char *reached = g_strdup("/");
    g_autoptr(GString) rest = g_string_new(path);
    while (rest->len > 0) {
        size_t length = strcspn(rest->str, "/");
        g_autofree char *name = g_strndup(rest->str, length);
        g_string_erase(rest, 0, (gssize)MIN(length + 1, rest->len));
        char *next = g_canonicalize_filename(name, reached);
        const Command command = { (const char *[]){ "readlink", "-n", "--", next, NULL },
                                  .timeout_ms = READLINK_TIMEOUT_MS };
        g_autofree char *target = NULL;
        if (places->len < MOST_LINKS)
            target = link_lab(machine) ? link_run_checked(machine, &command, NULL)
                                       : g_file_read_link(next, NULL);
        if (!target) {
            g_free(reached);
            reached = next;
            continue;
        }
        g_ptr_array_add(places, next);
        g_string_prepend(g_string_prepend_c(rest, '/'), target);
        if (g_path_is_absolute(target))
            reached[1] = '\0';
    }
    g_ptr_array_add(places, reached);
    return places;
}

static bool is_within(const char *place, const char *directory)
{
    if (!g_str_has_prefix(place, directory))
        return false;
    char next = place[strlen(directory)];
    return next == '\0' || next == '/' || g_str_equal(directory, "/");
}

/* At boot, systemd-tmpfiles empties the directories of type D, and removes the trees of type R. */
static bool is_emptied(GHashTable *files, const char *place)
{
    if (is_within(place, "/tmp") || is_within(place, "/run") || is_within(place, "/dev/shm"))
        return true;
    table_foreach(path, text, files) {
        /* A file in /etc replaces the distribution's of the same name. */
        g_autofree char *own = g_strconcat("/etc/tmpfiles.d", strrchr(path, '/'), NULL);
        bool is_replaced = !g_str_equal(path, own) && g_hash_table_contains(files, own);
        if (!strstr(path, "/tmpfiles.d/") || is_replaced)
            continue;
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        for (char **line = lines; *line; line++) {
            g_autofree char *glob = pattern_fetch("^\\s*[DR]\\S*\\s+(/\\S*[^\\s/])", *line, 1);
            if (glob && fnmatch(glob, place, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
                return true;
        }
    }
    return false;
}

static bool comes_back(Link *machine, GHashTable *files, char *const *mount)
{
    /* The initrd mounts the system's own directories, and ZFS mounts its datasets by itself. */
    static const char *const early[] = { "/", "/usr", "/etc", "/sysroot", NULL };
    if (g_strv_contains(early, mount[MOUNT_POINT]) || g_str_equal(mount[MOUNT_TYPE], "zfs"))
        return true;

    g_autoptr(GPtrArray) entries = parse_mounts(files, "/etc/fstab");
    for_each(char *const, entry, entries) {
        if (pattern_matches("(^|,)noauto(,|$)", entry[MOUNT_OPTIONS]))
            continue;
        g_autoptr(GPtrArray) places = list_places(machine, entry[MOUNT_POINT]);
        if (g_str_equal(places->pdata[places->len - 1], mount[MOUNT_POINT]))
            return true;
    }

    /* A unit that was made from fstab may be older than fstab's present lines. */
    table_foreach(path, text, files) {
        if (!g_str_has_suffix(path, ".mount") || strstr(text, "SourcePath=/etc/fstab"))
            continue;
        g_autofree char *where = pattern_capture("^\\s*Where\\s*=\\s*(/.*?)/?\\s*$", text);
        if (g_strcmp0(where, mount[MOUNT_POINT]) == 0)
            return true;
    }
    return false;
}

/* NULL if the place survives. */
static char *find_why_lost(Link *machine, GHashTable *files, const char *place)
{
    if (is_emptied(files, place))
        return g_strdup("");
    g_autoptr(GPtrArray) mounts = parse_mounts(files, "/proc/mounts");
    char *const *holder = NULL;
    bool is_automatic = false;
    for_each(char *const, mount, mounts) {
        if (!is_within(place, mount[MOUNT_POINT]))
            continue;
        is_automatic |= g_str_equal(mount[MOUNT_TYPE], "autofs");
        if (!holder || strlen(mount[MOUNT_POINT]) >= strlen(holder[MOUNT_POINT]))
            holder = mount;
    }
    if (!holder)
        return NULL;
    if (pattern_matches("^(tmpfs|devtmpfs|ramfs)$", holder[MOUNT_TYPE]) ||
        pattern_matches("^/dev/z?ram\\d", holder[MOUNT_SOURCE]))
        return g_strdup_printf(", since %s is in memory", holder[MOUNT_POINT]);
    if (is_automatic || comes_back(machine, files, holder))
        return NULL;
    return g_strdup_printf(", since neither /etc/fstab nor an enabled unit mounts %s at boot",
                           holder[MOUNT_POINT]);
}

bool boot_survival_check(Link *machine, GHashTable *files, const char *path, const char *what,
                         GError **error)
{
    g_autoptr(GPtrArray) places = list_places(machine, path);
    for_each(const char, place, places) {
        g_autofree char *why = find_why_lost(machine, files, place);
        if (!why)
            continue;
        g_autofree char *way = g_str_equal(place, path)
                                   ? g_strdup(path)
                                   : g_strdup_printf("%s (by way of %s)", path, place);
        return refuse(error, "a reboot may empty the directory of %s, %s%s; put it elsewhere", what,
                      way, why);
    }
    return true;
}
