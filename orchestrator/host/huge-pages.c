#include "host/huge-pages.h"

#include "base/error.h"
#include "host/survey.h"

#include <inttypes.h>

static bool read_count(const Facts *found, const char *directory, const char *name, uint64_t *count)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    const char *text = survey_get(found, path);
    *count = text ? g_ascii_strtoull(text, NULL, 10) : 0;
    return text != NULL;
}

static bool check_cell(const Facts *found, const Placement *placement, const GuestCell *cell,
                       GError **error)
{
    int page_mib = placement->huge_page_mib;
    g_autofree char *parent =
        placement->binds_memory
            ? g_strdup_printf("/sys/devices/system/node/node%d", cell->host_node)
            : g_strdup("/sys/kernel/mm");
    g_autofree char *directory =
        g_strdup_printf("%s/hugepages/hugepages-%dkB", parent, page_mib * 1024);
    uint64_t needed = cell->memory_mib / (uint64_t)page_mib;
    uint64_t unused = 0;
    uint64_t total = 0;
    if (!read_count(found, directory, "free_hugepages", &unused) ||
        !read_count(found, directory, "nr_hugepages", &total))
        return refuse(error, "this %s has no huge pages of %d MiB: it lacks %s",
                      found->is_snapshot ? "snapshot" : "host", page_mib, directory);
    return unused >= needed ||
           refuse(error,
                  "the guest needs %" PRIu64 " free huge pages of %d MiB, and there are %" PRIu64
                  "; as root, run: echo %" PRIu64 " >%s/nr_hugepages",
                  needed, page_mib, unused, total + needed - unused, directory);
}

bool huge_pages_check(const Facts *surveyed, const Placement *placement, GError **error)
{
    for (guint i = 0; placement->huge_page_mib && i < placement->cells->len; i++)
        if (!check_cell(surveyed, placement, &g_array_index(placement->cells, GuestCell, i), error))
            return false;
    return true;
}
