/*
 * vmtax never takes the last of a disk, since other VMs' disks may grow beside its files. It uses
 * the huge pages that a host has set aside, and never changes their number.
 */
#include "host/capacity.h"

#include "base/base.h"
#include "host/survey.h"
#include "link/lab.h"

#include <sys/statvfs.h>

#define SPARE_MIB 256
/* A sample has at most 2 MiB of output. The rest is for SQLite's journal and the run's end. */
#define STORE_MIB 8

bool capacity_check_disk(Link *host, const char *path, uint64_t mib, const char *purpose,
                         GError **error)
{
    PathFacts facts;
    if (!link_inspect_path(host, path, &facts, error))
        return false;
    const Lab *lab = link_lab(host);
    return facts.free_mib >= mib + SPARE_MIB ||
           fail(error,
                "%s%s%s has %" PRIu64 " MiB free, and %s would need %" PRIu64 "; make room there%s",
                lab ? lab_name(lab) : "", lab ? ":" : "", path, facts.free_mib, purpose,
                mib + SPARE_MIB, mib > SPARE_MIB ? ", or use a smaller --size" : "");
}

bool capacity_check_store(const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    struct statvfs space;
    /* Some network file systems tell no size. A write that fails is told in its turn. */
    if (statvfs(directory, &space) != 0 || space.f_blocks == 0)
        return true;
    uint64_t free_mib = (uint64_t)space.f_bavail * space.f_frsize >> 20;
    return free_mib >= STORE_MIB ||
           fail(error,
                "the disk of the store %s has %" PRIu64 " MiB free, and needs %d; make room there",
                path, free_mib, STORE_MIB);
}

static bool read_count(const Facts *found, const char *directory, const char *name, uint64_t *count)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    const char *text = survey_get(found, path);
    *count = text ? g_ascii_strtoull(text, NULL, 10) : 0;
    return text != NULL;
}

static uint64_t memory_on_node_mib(const Layout *layout, int node)
{
    uint64_t mib = 0;
    for_each(const Placement, placement, layout->guests)
        for_each_struct(const GuestCell, cell, placement->cells)
            mib += cell->host_node == node ? cell->memory_mib : 0;
    return mib;
}

static bool check_pages_of(const Facts *surveyed, const Layout *layout, const Placement *placement,
                           GError **error)
{
    int page_mib = placement->huge_page_mib;
    if (!page_mib)
        return true;
    for_each_struct(const GuestCell, cell, placement->cells) {
        g_autofree char *node = g_strdup_printf(NODE_DIRECTORY "/node%d", cell->host_node);
        g_autofree char *pool =
            g_strdup_printf("%s/hugepages/hugepages-%dkB",
                            placement->binds_memory ? node : "/sys/kernel/mm", page_mib * 1024);
        uint64_t needed = memory_on_node_mib(layout, cell->host_node) / (uint64_t)page_mib;
        uint64_t unused = 0;
        uint64_t total = 0;
        if (!read_count(surveyed, pool, "free_hugepages", &unused) ||
            !read_count(surveyed, pool, "nr_hugepages", &total))
            return refuse(error, "this %s has no huge pages of %d MiB: it lacks %s",
                          surveyed->is_snapshot ? "snapshot" : "host", page_mib, pool);
        if (unused < needed)
            return refuse(error,
                          "the %s %" PRIu64 " free huge pages of %d MiB, and there "
                          "are %" PRIu64 "; as root, run: echo %" PRIu64 " >%s/nr_hugepages",
                          layout->guests->len > 1 ? "guests need" : "guest needs", needed, page_mib,
                          unused, total + needed - unused, pool);
    }
    return true;
}

bool capacity_check_huge_pages(const Facts *surveyed, const Layout *layout, GError **error)
{
    for_each(const Placement, placement, layout->guests)
        if (!check_pages_of(surveyed, layout, placement, error))
            return false;
    return true;
}
