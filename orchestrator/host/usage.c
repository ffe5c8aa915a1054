#include "host/usage.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/process.h"

#include <math.h>

#define NS_PER_S 1e9
/* No package or its memory draws more. An energy counter wraps, and must not have done so twice. */
#define MOST_WATTS 600

/* The times of one kind of thread, since they started. */
typedef struct {
    int threads;
    double run_ns;
    double wait_ns;
} ThreadTimes;

typedef struct {
    ThreadTimes vcpus;
    ThreadTimes vhost;
    double vhost_in_qemu_ns; /* from Linux 6.4 on, vhost's threads are QEMU's */
    double whole_ns;         /* of QEMU, with the threads that have ended */
} GuestTimes;

static void add_thread(ThreadTimes *times, GHashTable *files, const char *stat_path)
{
    g_autofree char *path = pattern_replace("stat$", stat_path, "schedstat");
    const char *text = g_hash_table_lookup(files, path);
    char *rest = NULL;
    double run_ns = text ? g_ascii_strtod(text, &rest) : NAN;
    times->threads++;
    times->run_ns += run_ns;
    times->wait_ns += text ? g_ascii_strtod(rest, NULL) : NAN;
}

static bool is_worker(const LoadOwner *owner, int pid)
{
    for (guint i = 0; owner->workers && i < owner->workers->len; i++)
        if (g_array_index(owner->workers, int, i) == pid)
            return true;
    return false;
}

static void add_task(GuestTimes *times, GHashTable *files, const char *path, bool is_qemu)
{
    const char *name = strchr(g_hash_table_lookup(files, path), '(');
    if (name && is_qemu && process_vcpu_of_thread(name + 1) >= 0) {
        add_thread(&times->vcpus, files, path);
    } else if (name && g_str_has_prefix(name + 1, "vhost-")) {
        double before_ns = times->vhost.run_ns;
        add_thread(&times->vhost, files, path);
        if (is_qemu)
            times->vhost_in_qemu_ns += times->vhost.run_ns - before_ns;
    }
}

static GuestTimes read_times(GHashTable *files, const LoadOwner *owners, int count)
{
    GuestTimes times = { 0 };
    table_foreach(path, content, files) {
        if (!g_str_has_suffix(path, "/stat"))
            continue;
        char *rest = NULL;
        int pid = (int)g_ascii_strtoll((const char *)path + strlen("/proc/"), &rest, 10);
        for (const LoadOwner *owner = owners; owner < owners + count; owner++) {
            if (pid == owner->qemu_pid && g_str_equal(rest, "/stat"))
                times.whole_ns += process_cpu_seconds(content) * NS_PER_S;
            else if (pid == owner->qemu_pid || is_worker(owner, pid))
                add_task(&times, files, path, pid == owner->qemu_pid);
        }
    }
    return times;
}

static void add_times(Usage *usage, const LoadReading *before, const LoadReading *after,
                      const LoadOwner *owners, int count)
{
    int vcpus = 0;
    for (int i = 0; i < count; i++)
        vcpus += owners[i].vcpus;
    const GuestTimes first = read_times(before->qemu, owners, count);
    const GuestTimes last = read_times(after->qemu, owners, count);
    /* A kernel that does not keep these times shows zeros. */
    if (first.vcpus.threads != vcpus || last.vcpus.threads != vcpus || !(first.vcpus.run_ns > 0))
        return;
    usage->vcpu_ns = last.vcpus.run_ns - first.vcpus.run_ns;
    usage->vcpu_wait_ns = last.vcpus.wait_ns - first.vcpus.wait_ns;
    double others_ns = last.whole_ns - first.whole_ns - usage->vcpu_ns -
                       (last.vhost_in_qemu_ns - first.vhost_in_qemu_ns);
    /* The whole is rounded to ticks, so it can be less than its exact parts. */
    usage->qemu_ns = others_ns < 0 ? 0 : others_ns;
    if (last.vhost.threads > 0 && last.vhost.threads == first.vhost.threads)
        usage->vhost_ns = last.vhost.run_ns - first.vhost.run_ns;
}

static double read_zone(const LoadReading *reading, const char *name_path, const char *file)
{
    g_autofree char *path = pattern_replace("name$", name_path, file);
    const char *text = g_hash_table_lookup(reading->cpus, path);
    return text ? g_ascii_strtod(text, NULL) : NAN;
}

/* Over all zones whose name starts with `kind`. Only root can read their counters. */
static double sum_energy(const LoadReading *before, const LoadReading *after, const char *kind)
{
    double seconds = (double)(after->ended_us - before->started_us) / G_USEC_PER_SEC;
    double sum_uj = 0;
    int zones = 0;
    table_foreach(path, name, after->cpus) {
        if (!g_str_has_prefix(path, POWER_ZONES) || !g_str_has_suffix(path, "/name") ||
            !g_str_has_prefix(name, kind))
            continue;
        double range_uj = read_zone(after, path, "max_energy_range_uj");
        double used_uj = read_zone(after, path, "energy_uj") - read_zone(before, path, "energy_uj");
        if (!(seconds * MOST_WATTS * 1e6 < range_uj))
            return NAN;
        sum_uj += used_uj < 0 ? used_uj + range_uj : used_uj;
        zones++;
    }
    return zones > 0 ? sum_uj : NAN;
}

Usage usage_between(const LoadReading *before, const LoadReading *after, const LoadScope *scope,
                    int count)
{
    Usage usage = { NAN, NAN, NAN, NAN, NAN, NAN };
    if (before->qemu && after->qemu)
        add_times(&usage, before, after, scope->owners, count);
    if (before->cpus && after->cpus) {
        usage.package_uj = sum_energy(before, after, "package");
        usage.dram_uj = sum_energy(before, after, "dram");
    }
    return usage;
}
