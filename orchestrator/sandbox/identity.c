#include "sandbox/identity.h"

#include "base/error.h"

#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNMAPPED_ID 65534

/* Ranges that systemd and the distributions leave unused. Containers have only the second. */
static const struct {
    unsigned first;
    unsigned count;
} spare_ranges[] = { { 2000000000, 64 }, { 65520, 14 } };

/* Whether a line of the file has a range with `id`. `pattern` captures its start and its length. */
static bool is_in_a_range(const char *path, const char *pattern, unsigned id)
{
    g_autofree char *content = NULL;
    if (!g_file_get_contents(path, &content, NULL, NULL))
        return false;
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, content, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *start = g_match_info_fetch(match, 1);
        g_autofree char *length = g_match_info_fetch(match, 2);
        guint64 first = g_ascii_strtoull(start, NULL, 10);
        if (id >= first && id - first < g_ascii_strtoull(length, NULL, 10))
            return true;
    }
    return false;
}

static bool is_spare(unsigned id)
{
    static const char mapped[] = "^ *(\\d+) +\\d+ +(\\d+)$";
    static const char delegated[] = "^[^:\n]*:(\\d+):(\\d+)";
    return is_in_a_range("/proc/self/uid_map", mapped, id) &&
           is_in_a_range("/proc/self/gid_map", mapped, id) &&
           !is_in_a_range("/etc/subuid", delegated, id) &&
           !is_in_a_range("/etc/subgid", delegated, id) && !getpwuid(id) && !getgrgid(id);
}

/* A user namespace can give root another number, which the kernel's own files then show too. */
static bool is_root_in_disguise(void)
{
    struct stat status;
    return stat("/proc/version", &status) == 0 && status.st_uid == geteuid() &&
           status.st_uid != UNMAPPED_ID;
}

bool identity_choose(unsigned *id, GError **error)
{
    if (geteuid() != 0) {
        *id = geteuid();
        return !is_root_in_disguise() || refuse(error, "this user is the host's root");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(spare_ranges); i++) {
        for (unsigned offset = 0; offset < spare_ranges[i].count; offset++) {
            if (is_spare(spare_ranges[i].first + offset)) {
                *id = spare_ranges[i].first + offset;
                return true;
            }
        }
    }
    return refuse(error, "root has no spare user id to become");
}
