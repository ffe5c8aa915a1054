#include "sandbox/identity.h"

#include "base/error.h"

#define UNMAPPED_ID 65534
#define LOOKUP_TIMEOUT_MS (120 * 1000)

/* Ranges that systemd and the distributions leave unused. Containers have only the second. */
static const struct {
    unsigned first;
    unsigned count;
} spare_ranges[] = { { 2000000000, 64 }, { 65520, 14 } };

/* Whether a line of the file has a range with `id`. `pattern` captures its start and its length. */
static bool is_in_a_range(GHashTable *files, const char *path, const char *pattern, unsigned id)
{
    const char *content = g_hash_table_lookup(files, path);
    if (!content)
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

static bool is_free_to_use(GHashTable *files, unsigned id)
{
    static const char mapped[] = "^ *(\\d+) +\\d+ +(\\d+)$";
    static const char delegated[] = "^[^:\n]*:(\\d+):(\\d+)";
    return is_in_a_range(files, "/proc/self/uid_map", mapped, id) &&
           is_in_a_range(files, "/proc/self/gid_map", mapped, id) &&
           !is_in_a_range(files, "/etc/subuid", delegated, id) &&
           !is_in_a_range(files, "/etc/subgid", delegated, id);
}

/* The static agent cannot ask a directory service itself. */
static bool look_up(Link *host, unsigned id, bool *is_known, GError **error)
{
    g_autofree char *script = g_strdup_printf("getent passwd %u || getent group %u", id, id);
    const Command command = { (const char *[]){ "sh", "-c", script, NULL },
                              .timeout_ms = LOOKUP_TIMEOUT_MS };
    g_autoptr(CommandResult) result = link_run(host, &command, error);
    *is_known = result && command_succeeded(result);
    return result != NULL;
}

static bool choose_spare(Link *host, unsigned *id, GError **error)
{
    const char *paths[] = { "/proc/self/[ug]id_map", "/etc/sub[ug]id", NULL };
    g_autoptr(GHashTable) files = link_read_files(host, paths, error);
    if (!files)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(spare_ranges); i++) {
        for (unsigned offset = 0; offset < spare_ranges[i].count; offset++) {
            bool is_known = true;
            *id = spare_ranges[i].first + offset;
            if (is_free_to_use(files, *id) && !look_up(host, *id, &is_known, error))
                return false;
            if (!is_known)
                return true;
        }
    }
    return refuse(error, "root has no spare user id to become");
}

bool identity_choose(Link *host, unsigned *id, GError **error)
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
