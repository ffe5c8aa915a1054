/* VMs as the kernel shows them: anyone may read their CPU time, and root KVM's debugfs. */
#include "watch/reading.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/process.h"

#include <math.h>

#define DEBUGFS "/sys/kernel/debug/kvm/"

static double parse_count(const char *text)
{
    guint64 count = 0;
    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &count, NULL) ? (double)count : NAN;
}

void processes_parse(GHashTable *files, int pid, VmReading *reading)
{
    int directories = 0;
    int threads = 0;
    table_foreach(path, content, files) {
        directories += g_str_has_suffix(path, "/tsc-offset");
        threads += g_str_has_suffix(path, "/comm") && pattern_matches("^CPU \\d+/KVM", content);
        g_autofree char *name = pattern_fetch("^" DEBUGFS "[^/]+/(\\w+)$", path, 1);
        /* One process may hold several of KVM's VMs. */
        for (Event event = 0; name && event < EVENT_KINDS; event++)
            if (g_str_equal(name, event_statistics[event]))
                reading->counts[event] = fmax(reading->counts[event], 0) + parse_count(content);
    }
    if (!isnan(reading->counts[EVENT_EXIT]))
        reading->route = ROUTE_DEBUGFS;
    if (reading->vcpus == 0)
        reading->vcpus = MAX(directories, threads);
    g_autofree char *stat_path = g_strdup_printf("/proc/%d/stat", pid);
    if (isnan(reading->cpu_s))
        reading->cpu_s = process_cpu_seconds(g_hash_table_lookup(files, stat_path));
}

static bool read_process(Link *host, int pid, bool is_domain, VmReading *reading, GError **error)
{
    GPtrArray *list = texts_new();
    for_each_row(statistic, event_statistics)
        texts_add(list, DEBUGFS "%d-*/%s", pid, *statistic);
    /* libvirt counts a domain's CPU time in another way, and the two must not be mixed. */
    if (!is_domain) {
        texts_add(list, "/proc/%d/stat", pid);
        texts_add(list, "/proc/%d/task/*/comm", pid);
        texts_add(list, DEBUGFS "%d-*/vcpu*/tsc-offset", pid);
    }
    g_auto(GStrv) patterns = texts_end(list);
    int64_t before_us = g_get_monotonic_time();
    g_autoptr(GHashTable) files = link_read_files(host, TEXTS(patterns), error);
    if (!files)
        return false;
    int64_t time_us = (before_us + g_get_monotonic_time()) / 2;
    processes_parse(files, pid, reading);
    reading->counts_time_us = time_us;
    if (!is_domain)
        reading->time_us = time_us;
    return true;
}

bool processes_read(Link *host, const char *const *names, GPtrArray *vms, GError **error)
{
    g_autoptr(GPtrArray) processes = link_list_vms(host, error);
    if (!processes)
        return false;
    /* libvirt names a domain's QEMU after it. */
    g_autoptr(GHashTable) domains = g_hash_table_new(g_str_hash, g_str_equal);
    for_each(VmReading, reading, vms)
        g_hash_table_insert(domains, reading->name, reading);
    for_each(const RunningVm, process, processes) {
        g_autofree char *name = text_one_line(process->name);
        VmReading *reading = g_hash_table_lookup(domains, name);
        bool is_domain = g_hash_table_remove(domains, name);
        if (!is_domain) {
            g_autofree char *identity = g_strdup_printf("process %d %s", process->pid, name);
            reading = vm_reading_new(name, identity);
            g_ptr_array_add(vms, reading);
        }
        if (reading->route == ROUTE_NONE && vm_is_chosen(names, name) &&
            !read_process(host, process->pid, is_domain, reading, error))
            return false;
    }
    return true;
}

CpuTicks processes_parse_ticks(const char *text)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        INTERRUPTS,
        SOFT_INTERRUPTS,
        STOLEN,
        COLUMNS
    };
    CpuTicks ticks = { 0 };
    /* The first line also has the CPUs that are offline. Guests' time is part of the user's. */
    for (const char *line = text; (line = strstr(line, "\ncpu"));) {
        line += strcspn(line, " ");
        for (int column = 0; column < COLUMNS; column++) {
            char *end = NULL;
            double spent = (double)g_ascii_strtoull(line, &end, 10);
            line = end;
            ticks.all += spent;
            ticks.busy += column == IDLE || column == IO_WAIT ? 0 : spent;
        }
        ticks.cpus++;
    }
    return ticks;
}
