#include "guest/counters.h"

#include "base/base.h"

/* VIR_DOMAIN_STATS_VM, which headers before libvirt 8.9 lack. An older daemon ignores it. */
#define STATS_OF_VM (1U << 10)

void counters_put(Counters *counters, const char *name, int64_t value)
{
    if (name && value >= 0 && counters->count < MOST_COUNTERS)
        counters->items[counters->count++] = (Counter){ name, value };
}

static int compare_names(const void *first, const void *second)
{
    return strcmp(((const Counter *)first)->name, ((const Counter *)second)->name);
}

/* Neither source has an order that lasts, and the columns of a CSV file should have one. */
static Counters sorted(Counters counters)
{
    qsort(counters.items, counters.count, sizeof(Counter), compare_names);
    return counters;
}

/* One statistic, over the vCPUs that have it. */
typedef struct {
    int64_t sum;
    int missing; /* of those that should */
} Total;

/* libvirt calls a sum vcpu.N.STATISTIC.sum or vm.STATISTIC.sum. NULL for any other field. */
static char *statistic_of_field(const char *field)
{
    const char *start = NULL;
    if (g_str_has_prefix(field, "vm."))
        start = strchr(field, '.');
    else if (g_str_has_prefix(field, "vcpu."))
        start = strchr(field + strlen("vcpu."), '.');
    const char *end = strrchr(field, '.');
    if (!start || start == end || !g_str_equal(end, ".sum"))
        return NULL;
    return g_strndup(start + 1, (gsize)(end - start - 1));
}

Counters counters_from_libvirt(const virTypedParameter *fields, int count, int vcpus)
{
    g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (const virTypedParameter *field = fields; field < fields + count; field++) {
        g_autofree char *statistic = statistic_of_field(field->field);
        if (!statistic || field->type != VIR_TYPED_PARAM_ULLONG)
            continue;
        Total *total = g_hash_table_lookup(totals, statistic);
        if (!total) {
            total = g_new0(Total, 1);
            total->missing = g_str_has_prefix(field->field, "vm.") ? 1 : vcpus;
            g_hash_table_insert(totals, g_steal_pointer(&statistic), total);
        }
        total->sum = (int64_t)((uint64_t)total->sum + field->value.ul);
        total->missing--;
    }
    Counters counters = { 0 };
    table_foreach(statistic, entry, totals) {
        const Total *total = entry;
        /* A sum that lacks a vCPU would be wrong, not partial. */
        if (total->missing == 0)
            counters_put(&counters, counter_name_of_statistic(statistic), total->sum);
    }
    return sorted(counters);
}

Counters counters_from_debugfs(GHashTable *files)
{
    Counters counters = { 0 };
    table_foreach(path, content, files) {
        g_autofree char *statistic = g_path_get_basename(path);
        gint64 value = COUNTER_UNAVAILABLE;
        g_ascii_string_to_signed(content, 10, 0, G_MAXINT64, &value, NULL);
        counters_put(&counters, counter_name_of_statistic(statistic), value);
    }
    return sorted(counters);
}

/* Needs root, and a kernel that is not locked down. */
static Counters read_from_debugfs(const Guest *guest)
{
    /* These match all but mmu_rmaps_stat, for which KVM would lock and walk the guest's memory. */
    static const char *const names[] = {
        "[!m]*", "m[!m]*", "mm[!u]*", "mmu_[!r]*", "mmu_re*", NULL
    };
    GPtrArray *list = texts_new();
    for_each_text(name, names)
        texts_add(list, "/sys/kernel/debug/kvm/%d-*/%s", guest->qemu_pid, name);
    g_auto(GStrv) patterns = texts_end(list);
    g_autoptr(GHashTable) files = link_read_files(guest->host, TEXTS(patterns), NULL);
    return files ? counters_from_debugfs(files) : (Counters){ 0 };
}

/* libvirt has them from its version 8.9 and QEMU's 7.1. */
Counters counters_read(const Guest *guest)
{
    Counters counters = { 0 };
    virDomain *domains[] = { guest->domain, NULL };
    virDomainStatsRecord **records = NULL;
    if (virDomainListGetStats(domains, VIR_DOMAIN_STATS_VCPU | STATS_OF_VM, &records, 0) == 1)
        counters =
            counters_from_libvirt(records[0]->params, records[0]->nparams, guest->pinning->vcpus);
    virDomainStatsRecordListFree(records);
    if (counter_value(counters_list(&counters), COUNTER_EXITS) == COUNTER_UNAVAILABLE)
        return read_from_debugfs(guest);
    return counters;
}

void counters_put_reasons(Counters *counters, const GArray *counts, bool is_amd)
{
    int64_t left = 0;
    for_each_struct(const ExitCount, seen, counts)
        left += seen->count;
    for (const ExitReason *reason = exit_reasons; reason->name; reason++) {
        CpuSet numbers = { 0 };
        cpuset_parse(is_amd ? reason->amd : reason->intel, &numbers, NULL);
        int64_t sum = 0;
        for_each_struct(const ExitCount, seen, counts)
            if (seen->reason < CPUSET_CAPACITY && cpuset_has(&numbers, seen->reason))
                sum += seen->count;
        counters_put(counters, reason->name, reason[1].name ? sum : left);
        left -= sum;
    }
}

Counters counters_between(const Counters *before, const Counters *after)
{
    Counters change = { 0 };
    for (size_t i = 0; i < before->count; i++) {
        const Counter *first = &before->items[i];
        int64_t last = counter_value(counters_list(after), first->name);
        if (first->value != COUNTER_UNAVAILABLE && last >= first->value)
            counters_put(&change, first->name, last - first->value);
    }
    return change;
}

Counters counters_add(const Counters *first, const Counters *second)
{
    Counters sum = { 0 };
    for (size_t i = 0; i < first->count; i++) {
        int64_t other = counter_value(counters_list(second), first->items[i].name);
        if (other != COUNTER_UNAVAILABLE)
            counters_put(&sum, first->items[i].name, first->items[i].value + other);
    }
    return sum;
}

CounterList counters_list(const Counters *counters)
{
    return (CounterList){ counters->items, counters->count };
}
