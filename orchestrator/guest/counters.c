#include "guest/counters.h"

#include "base/base.h"

static void add(Counters *counters, const char *name, int64_t value)
{
    if (value >= 0)
        counters->items[counters->count++] = (Counter){ name, value };
}

/* A sum that lacks a vCPU would be wrong, not partial. */
static int64_t sum_over_vcpus(const virDomainStatsRecord *record, int vcpus, const char *statistic)
{
    int64_t sum = 0;
    for (int vcpu = 0; vcpu < vcpus; vcpu++) {
        g_autofree char *name = g_strdup_printf("vcpu.%d.%s.sum", vcpu, statistic);
        unsigned long long value = 0;
        if (virTypedParamsGetULLong(record->params, record->nparams, name, &value) != 1)
            return COUNTER_UNAVAILABLE;
        sum += (int64_t)value;
    }
    return sum;
}

/* Needs root, and a kernel that is not locked down. */
static Counters read_from_debugfs(const Guest *guest)
{
    GPtrArray *list = texts_new();
    for (const CounterKind *kind = counter_kinds; kind->name; kind++)
        texts_add(list, "/sys/kernel/debug/kvm/%d-*/%s", guest->qemu_pid, kind->statistic);
    g_auto(GStrv) patterns = texts_end(list);
    g_autoptr(GHashTable) files = link_read_files(guest->host, TEXTS(patterns), NULL);
    Counters counters = { 0 };
    for (const CounterKind *kind = counter_kinds; files && kind->name; kind++) {
        gint64 value = COUNTER_UNAVAILABLE;
        table_foreach(path, content, files) {
            g_autofree char *name = g_path_get_basename(path);
            if (g_str_equal(name, kind->statistic))
                g_ascii_string_to_signed(content, 10, 0, G_MAXINT64, &value, NULL);
        }
        add(&counters, kind->name, value);
    }
    return counters;
}

/* libvirt has them from its version 8.9 and QEMU's 7.1. */
Counters counters_read(const Guest *guest)
{
    Counters counters = { 0 };
    virDomain *domains[] = { guest->domain, NULL };
    virDomainStatsRecord **records = NULL;
    if (virDomainListGetStats(domains, VIR_DOMAIN_STATS_VCPU, &records, 0) == 1)
        for (const CounterKind *kind = counter_kinds; kind->name; kind++)
            add(&counters, kind->name,
                sum_over_vcpus(records[0], guest->pinning->vcpus, kind->statistic));
    virDomainStatsRecordListFree(records);
    if (counter_value(counters_list(&counters), COUNTER_EXITS) == COUNTER_UNAVAILABLE)
        return read_from_debugfs(guest);
    return counters;
}

Counters counters_between(const Counters *before, const Counters *after)
{
    Counters change = { 0 };
    for (size_t i = 0; i < before->count; i++) {
        const Counter *first = &before->items[i];
        int64_t last = counter_value(counters_list(after), first->name);
        if (first->value != COUNTER_UNAVAILABLE && last >= first->value)
            add(&change, first->name, last - first->value);
    }
    return change;
}

Counters counters_add(const Counters *first, const Counters *second)
{
    Counters sum = { 0 };
    for (size_t i = 0; i < first->count; i++) {
        int64_t other = counter_value(counters_list(second), first->items[i].name);
        if (other != COUNTER_UNAVAILABLE)
            add(&sum, first->items[i].name, first->items[i].value + other);
    }
    return sum;
}

CounterList counters_list(const Counters *counters)
{
    return (CounterList){ counters->items, counters->count };
}
