#include "guest/counters.h"

/* A sum that lacks a vCPU would be wrong, not partial. */
static int64_t sum_over_vcpus(const virDomainStatsRecord *record, int vcpus, const char *counter)
{
    int64_t sum = 0;
    for (int vcpu = 0; vcpu < vcpus; vcpu++) {
        g_autofree char *name = g_strdup_printf("vcpu.%d.%s.sum", vcpu, counter);
        unsigned long long value = 0;
        if (virTypedParamsGetULLong(record->params, record->nparams, name, &value) != 1)
            return COUNTER_UNAVAILABLE;
        sum += (int64_t)value;
    }
    return sum;
}

/* Needs libvirt 8.9 and QEMU 7.1. */
static Counters read_from_libvirt(const Guest *guest)
{
    Counters counters = { COUNTER_UNAVAILABLE, COUNTER_UNAVAILABLE };
    virDomain *domains[] = { guest->domain, NULL };
    virDomainStatsRecord **records = NULL;
    if (virDomainListGetStats(domains, VIR_DOMAIN_STATS_VCPU, &records, 0) == 1) {
        counters.exits = sum_over_vcpus(records[0], guest->pinning->vcpus, "exits");
        counters.flushes = sum_over_vcpus(records[0], guest->pinning->vcpus, "l1d_flush");
    }
    virDomainStatsRecordListFree(records);
    return counters;
}

/* Needs root, and a kernel that is not locked down. */
static Counters read_from_debugfs(const Guest *guest)
{
    Counters counters = { COUNTER_UNAVAILABLE, COUNTER_UNAVAILABLE };
    g_autofree char *exits = g_strdup_printf("/sys/kernel/debug/kvm/%d-*/exits", guest->qemu_pid);
    g_autofree char *flushes =
        g_strdup_printf("/sys/kernel/debug/kvm/%d-*/l1d_flush", guest->qemu_pid);
    const char *patterns[] = { exits, flushes, NULL };
    g_autoptr(GHashTable) files = link_read_files(guest->host, patterns, NULL);
    if (!files)
        return counters;
    GHashTableIter entries;
    gpointer path, content;
    g_hash_table_iter_init(&entries, files);
    while (g_hash_table_iter_next(&entries, &path, &content)) {
        int64_t *counter = g_str_has_suffix(path, "/exits") ? &counters.exits : &counters.flushes;
        gint64 value = 0;
        if (g_ascii_string_to_signed(content, 10, 0, G_MAXINT64, &value, NULL))
            *counter = value;
    }
    return counters;
}

Counters counters_read(const Guest *guest)
{
    Counters counters = read_from_libvirt(guest);
    return counters.exits == COUNTER_UNAVAILABLE ? read_from_debugfs(guest) : counters;
}

static int64_t increase(int64_t before, int64_t after)
{
    return before == COUNTER_UNAVAILABLE || after < before ? COUNTER_UNAVAILABLE : after - before;
}

Counters counters_between(Counters before, Counters after)
{
    return (Counters){ .exits = increase(before.exits, after.exits),
                       .flushes = increase(before.flushes, after.flushes) };
}
