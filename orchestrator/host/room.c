#include "host/room.h"

#include "base/error.h"
#include "link/lab.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#define SPARE_MIB 256
/* A sample has at most 2 MiB of output. The rest is for SQLite's journal and the run's end. */
#define STORE_MIB 8

bool room_check(Link *host, const char *path, uint64_t mib, const char *purpose, GError **error)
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

bool room_check_store(const char *path, GError **error)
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
