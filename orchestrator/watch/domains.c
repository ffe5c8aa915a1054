/*
 * VMs as libvirt shows them, through its read-only socket. Each domain is asked by itself, so that
 * its counts have their own time, and one that ends meanwhile takes no other with it.
 */
#include "watch/reading.h"

#include "base/base.h"
#include "base/pattern.h"

#include <math.h>

static void read_counts(const virDomainStatsRecord *record, VmReading *reading)
{
    double sums[EVENT_KINDS] = { 0 };
    int vcpus[EVENT_KINDS] = { 0 };
    for (int i = 0; i < record->nparams; i++) {
        const virTypedParameter *parameter = &record->params[i];
        g_autofree char *name = pattern_fetch("^vcpu\\.\\d+\\.(\\w+)\\.sum$", parameter->field, 1);
        for (Event event = 0; name && event < EVENT_KINDS; event++) {
            if (parameter->type != VIR_TYPED_PARAM_ULLONG ||
                !g_str_equal(name, event_statistics[event]))
                continue;
            sums[event] += (double)parameter->value.ul;
            vcpus[event]++;
        }
    }
    /* A sum that lacks a vCPU would be wrong, not partial. */
    for (Event event = 0; event < EVENT_KINDS; event++)
        if (vcpus[event] > 0 && vcpus[event] == reading->vcpus)
            reading->counts[event] = sums[event];
    if (!isnan(reading->counts[EVENT_EXIT]))
        reading->route = ROUTE_LIBVIRT;
}

/* QEMU before 8.1 makes every vCPU leave the guest when it is asked for their counters. */
static bool is_real_time(virDomain *domain)
{
    g_autofree char *xml = virDomainGetXMLDesc(domain, 0);
    return pattern_matches("<vcpusched [^>]*scheduler='(fifo|rr)'", xml);
}

static void read_domain(virDomain *domain, VmReading *reading)
{
    reading->is_real_time = is_real_time(domain);
    reading->vcpus = MAX(virDomainGetVcpusFlags(domain, VIR_DOMAIN_AFFECT_LIVE), 0);
    unsigned groups =
        VIR_DOMAIN_STATS_CPU_TOTAL | (reading->is_real_time ? 0 : VIR_DOMAIN_STATS_VCPU);
    virDomainStatsRecord **records = NULL;
    int64_t before_us = g_get_monotonic_time();
    /* A domain that is busy, as in a migration, then gives what needs no word from QEMU. */
    int count = virDomainListGetStats((virDomain *[]){ domain, NULL }, groups, &records,
                                      VIR_CONNECT_GET_ALL_DOMAINS_STATS_NOWAIT);
    reading->time_us = (before_us + g_get_monotonic_time()) / 2;
    reading->counts_time_us = reading->time_us;
    unsigned long long cpu_ns = 0;
    if (count == 1) {
        read_counts(records[0], reading);
        if (virTypedParamsGetULLong(records[0]->params, records[0]->nparams, "cpu.time", &cpu_ns) ==
            1)
            reading->cpu_s = (double)cpu_ns / 1e9;
    }
    virDomainStatsRecordListFree(records);
}

GPtrArray *domains_read(Viewer *viewer, const char *const *names, GError **error)
{
    g_autofree virDomain **list = NULL;
    int count = viewer_list_domains(viewer, VIR_CONNECT_LIST_DOMAINS_ACTIVE, &list, error);
    if (count < 0)
        return NULL;
    GPtrArray *vms = g_ptr_array_new_with_free_func((GDestroyNotify)vm_reading_free);
    for (int i = 0; i < count; i++) {
        g_autoptr(virDomain) domain = list[i];
        const char *name = virDomainGetName(domain);
        g_autofree char *identity = g_strdup_printf("domain %u %s", virDomainGetID(domain), name);
        VmReading *reading = vm_reading_new(name, identity);
        if (vm_is_chosen(names, reading->name))
            read_domain(domain, reading);
        g_ptr_array_add(vms, reading);
    }
    return vms;
}
