#include "store/counter.h"

#include "base/base.h"

/* These have members of their own in JSON, and a line in docs/results.md. No name ever changes. */
const CounterKind counter_kinds[] = {
    { COUNTER_EXITS, "exits", "Exits" },
    { COUNTER_FLUSHES, "l1d_flush", "Flushes" },
    { "halt_exits", "halt_exits", "Halt exits" },
    { "polls", "halt_attempted_poll", "Halt polls" },
    { "successful_polls", "halt_successful_poll", "Successful polls" },
    { "successful_poll_ns", "halt_poll_success_ns", "Nanoseconds of successful polls" },
    { "failed_poll_ns", "halt_poll_fail_ns", "Nanoseconds of failed polls" },
    { NULL, NULL, NULL },
};
G_STATIC_ASSERT(G_N_ELEMENTS(counter_kinds) <= MOST_COUNTERS);

/* The numbers are those of the kernel's asm/vmx.h and asm/svm.h. */
const ExitReason exit_reasons[] = {
    { "exit_halt", "halts", "12", "120,166" },
    { "exit_interrupt", "the host's interrupts", "1", "96" },
    { "exit_window", "waits to deliver an interrupt", "7-8", "100" },
    { "exit_timer", "the guest's timer", "52", "" },
    { "exit_apic", "accesses to the APIC", "43-45,56", "1025-1026" },
    { "exit_msr", "MSR accesses", "31-32,84-85", "124" },
    { "exit_cpuid", "CPUID", "10", "114" },
    { "exit_port", "port I/O", "30", "123" },
    { "exit_memory", "MMIO or faults on the guest's memory", "48-49", "1024" },
    { "exit_pause", "spinning", "40", "119" },
    { "exit_hypercall", "hypercalls", "18", "129" },
    { "exit_register", "control or debug registers", "28-29", "0-63,101" },
    { "exit_exception", "exceptions or NMIs", "0", "64-95,97" },
    { "exit_other", "for rarer reasons", "", "" },
    { NULL, NULL, NULL, NULL },
};

const CounterKind *counter_kind(const char *name)
{
    for (const CounterKind *kind = counter_kinds; kind->name; kind++)
        if (g_str_equal(kind->name, name))
            return kind;
    return NULL;
}

const char *counter_name_of_statistic(const char *statistic)
{
    /* debugfs does not tell a statistic's type, so those that are no sums are known by name. */
    static const char *const no_sums[] = { "blocking", "guest_mode", "mmu_unsync", "*lpage*",
                                           "*pages*",  "max_*",      "*_hist",     NULL };
    for (const CounterKind *kind = counter_kinds; kind->name; kind++)
        if (g_str_equal(kind->statistic, statistic))
            return kind->name;
    for_each_text(pattern, no_sums)
        if (g_pattern_match_simple(pattern, statistic))
            return NULL;
    if (!*statistic || statistic[strspn(statistic, G_CSET_a_2_z G_CSET_DIGITS "_")])
        return NULL;
    return g_intern_string(statistic);
}

bool counter_is_witness(const char *name)
{
    return g_str_equal(name, COUNTER_EXITS) || g_str_equal(name, COUNTER_FLUSHES);
}

int64_t counter_value(CounterList list, const char *name)
{
    for (size_t i = 0; i < list.count; i++)
        if (g_str_equal(list.items[i].name, name))
            return list.items[i].value;
    return COUNTER_UNAVAILABLE;
}
