/*
 * A path survives a reboot if its end does, and so does each symbolic link on the way there. Each
 * of those places is judged by the directories that a boot empties, and by the mount that holds it.
 */
#include "host/boot-survival.h"

#include "base/base.h"
#include "base/pattern.h"

#include <fnmatch.h>

#define MOST_LINKS 40
#define READLINK_TIMEOUT_MS (60 * 1000)
#define OWN_TMPFILES "/etc/tmpfiles.d/"

/* A line of /proc/mounts or of fstab. */
typedef struct {
    char *source;
    char *point;
    char *type;
    char *options;
} Mount;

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

static void free_mount(gpointer data)
{
    Mount *mount = data;
    g_free(mount->source);
    g_free(mount->point);
    g_free(mount->type);
    g_free(mount->options);
    g_free(mount);
}

/* Both files write a space as \040. */
static GPtrArray *parse_mounts(const char *text)
{
    GPtrArray *mounts = g_ptr_array_new_with_free_func(free_mount);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = pattern_split("\\s+", g_strstrip(*line));
        if (**line == '#' || g_strv_length(fields) < 3)
            continue;
        Mount *mount = g_new(Mount, 1);
        *mount = (Mount){ g_strdup(fields[0]), g_strcompress(fields[1]), g_strdup(fields[2]),
                          g_strdup(fields[3] ? fields[3] : "") };
        g_ptr_array_add(mounts, mount);
    }
    return mounts;
}

/* NULL unless it is a symbolic link. */
static char *read_link(Link *machine, const char *path)
{
    if (!link_lab(machine))
        return g_file_read_link(path, NULL);
    const Command command = { (const char *[]){ "readlink", "-n", "--", path, NULL },
                              .timeout_ms = READLINK_TIMEOUT_MS };
    return link_run_checked(machine, &command, NULL);
}

/* The place of each symbolic link on the way, and last the path's end. None has a link in it. */
static GPtrArray *list_places(Link *machine, const char *path)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    char *reached = g_strdup("/");
    g_autoptr(GString) rest = g_string_new(path);
    while (rest->len > 0) {
        size_t length = strcspn(rest->str, "/");
        g_autofree char *name = g_strndup(rest->str, length);
        g_string_erase(rest, 0, (gssize)MIN(length + 1, rest->len));
        char *next = g_canonicalize_filename(name, reached);
        g_autofree char *target = places->len < MOST_LINKS ? read_link(machine, next) : NULL;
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

static bool leads_to(Link *machine, const char *path, const char *place)
{
    g_autoptr(GPtrArray) places = list_places(machine, path);
    return g_str_equal(places->pdata[places->len - 1], place);
}

static bool is_within(const char *place, const char *directory)
{
    if (!g_str_has_prefix(place, directory))
        return false;
    char next = place[strlen(directory)];
    return next == '\0' || next == '/' || g_str_equal(directory, "/");
}

/* A file in /etc replaces the distribution's of the same name. */
static bool is_tmpfiles_in_force(GHashTable *files, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *own = g_strconcat(OWN_TMPFILES, name, NULL);
    return strstr(path, "/tmpfiles.d/") &&
           (g_str_equal(path, own) || !g_hash_table_contains(files, own));
}

/* At boot, systemd-tmpfiles empties the directories of type D, and removes the trees of type R. */
static bool is_emptied(GHashTable *files, const char *place)
{
    if (is_within(place, "/tmp") || is_within(place, "/run") || is_within(place, "/dev/shm"))
        return true;
    table_foreach(path, text, files) {
        if (!is_tmpfiles_in_force(files, path))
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

static bool is_in_fstab(Link *machine, GHashTable *files, const char *point)
{
    g_autoptr(GPtrArray) entries = parse_mounts(g_hash_table_lookup(files, "/etc/fstab"));
    for_each(const Mount, entry, entries)
        if (!pattern_matches("(^|,)noauto(,|$)", entry->options) &&
            leads_to(machine, entry->point, point))
            return true;
    return false;
}

/* A unit that was made from fstab may be older than fstab's present lines. */
static bool has_enabled_unit(GHashTable *files, const char *point)
{
    table_foreach(path, text, files) {
        if (!g_str_has_suffix(path, ".mount") || strstr(text, "SourcePath=/etc/fstab"))
            continue;
        g_autofree char *where = pattern_capture("^\\s*Where\\s*=\\s*(/.*?)/?\\s*$", text);
        if (g_strcmp0(where, point) == 0)
            return true;
    }
    return false;
}

/* The initrd mounts the system's own directories, and ZFS mounts its datasets by itself. */
static bool comes_back(Link *machine, GHashTable *files, const Mount *mount)
{
    static const char *const early[] = { "/", "/usr", "/etc", "/sysroot", NULL };
    return g_strv_contains(early, mount->point) || g_str_equal(mount->type, "zfs") ||
           is_in_fstab(machine, files, mount->point) || has_enabled_unit(files, mount->point);
}

/* NULL if the place survives. */
static char *find_why_lost(Link *machine, GHashTable *files, const char *place)
{
    if (is_emptied(files, place))
        return g_strdup("");
    g_autoptr(GPtrArray) mounts = parse_mounts(g_hash_table_lookup(files, "/proc/mounts"));
    const Mount *holder = NULL;
    bool is_automatic = false;
    for_each(const Mount, mount, mounts) {
        if (!is_within(place, mount->point))
            continue;
        is_automatic |= g_str_equal(mount->type, "autofs");
        if (!holder || strlen(mount->point) >= strlen(holder->point))
            holder = mount;
    }
    if (!holder)
        return NULL;
    if (pattern_matches("^(tmpfs|devtmpfs|ramfs)$", holder->type) ||
        pattern_matches("^/dev/z?ram\\d", holder->source))
        return g_strdup_printf(", since %s is in memory", holder->point);
    if (is_automatic || comes_back(machine, files, holder))
        return NULL;
    return g_strdup_printf(", since neither /etc/fstab nor an enabled unit mounts %s at boot",
                           holder->point);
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
