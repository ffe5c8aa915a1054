/* The knobs. docs/studies.md has a line for each. */
#include "wire/knobs.h"

/* clang-format off */
const Knob knob_table[] = {
    [KNOB_FLUSH] = {
        .name = "flush",
        .key = "flush_mode",
        .title = "the flush mode",
        .path = FLUSH_MODE_PATH,
        .choices = { "never", "cond", "always" },
        .losses = { "KVM stops flushing the L1 data cache, so any guest could read the host's "
                    "memory through L1TF",
                    "KVM flushes the L1 data cache only after risky exits, not on every entry to "
                    "a guest" },
        .is_for_guests = true,
        .acts_at_once = true,
    },
    [KNOB_SMT] = {
        .name = "smt",
        .key = "smt_control",
        .title = "SMT",
        .path = SMT_CONTROL_PATH,
        .choices = { "on", "off" },
        .losses = { "SMT is turned on, so a guest could spy on what runs on the same core's other "
                    "thread" },
        .locked = "forceoff",
        .acts_at_once = true,
    },
    {
        .name = "nx_huge_pages",
        .path = NX_HUGE_PAGES_PATH,
        .choices = { "N", "Y" },
        .losses = { "KVM stops splitting the huge pages that hold code, so on a CPU with iTLB "
                    "multihit a guest could crash the host" },
        .is_for_guests = true,
        .locked = "never",
    },
    {
        .name = "halt_poll_ns",
        .path = "/sys/module/kvm/parameters/halt_poll_ns",
        .kind = KNOB_INTEGER,
        .most = UINT32_MAX,
        .is_for_guests = true,
    },
    {
        .name = "transparent_huge_pages",
        .path = "/sys/kernel/mm/transparent_hugepage/enabled",
        .kind = KNOB_BRACKETED_CHOICE,
        .choices = { "always", "madvise", "never" },
        .is_retuned = true,
    },
    /* 2 parts the merged pages and stops. It then reads as 2, so a host can be found with it. */
    {
        .name = "ksm",
        .path = "/sys/kernel/mm/ksm/run",
        .choices = { "0", "1", "2" },
        .is_for_guests = true,
        .is_retuned = true,
    },
    {
        .name = "numa_balancing",
        .path = "/proc/sys/kernel/numa_balancing",
        .choices = { "0", "1", "2", "3" },
        .is_retuned = true,
    },
    /* Not "userspace": the frequency that a program has asked of it could not be put back. */
    {
        .name = "governor",
        .path = EACH_POLICY "/scaling_governor",
        .choices = { "performance", "powersave", "schedutil", "ondemand", "conservative" },
        .is_retuned = true,
        .acts_at_once = true,
    },
    {
        .name = "no_turbo",
        .path = "/sys/devices/system/cpu/intel_pstate/no_turbo",
        .choices = { "0", "1" },
        .is_retuned = true,
        .acts_at_once = true,
    },
    {
        .name = "boost",
        .path = "/sys/devices/system/cpu/cpufreq/boost",
        .choices = { "0", "1" },
        .is_retuned = true,
        .acts_at_once = true,
    },
    /*
     * This limits the deepest idle state by its exit latency. Unlike a state's number, a latency
     * means the same on every host, and the states that an admin has disabled stay so.
     */
    {
        .name = "idle_latency_us",
        .path = EACH_CPU "/power/pm_qos_resume_latency_us",
        .kind = KNOB_INTEGER,
        .most = INT32_MAX - 1,
        .choices = { "n/a" },
        .is_retuned = true,
        .acts_at_once = true,
    },
    /* Turning huge pages on raises it, even over an admin's own value. */
    {
        .name = "min_free_kbytes",
        .path = "/proc/sys/vm/min_free_kbytes",
        .kind = KNOB_INTEGER,
        .most = INT32_MAX,
        .is_retuned = true,
        .follows = "transparent_huge_pages",
    },
    /* The governor "performance" overwrites it, and amd-pstate does not give it back. */
    {
        .name = "energy_performance_preference",
        .path = EACH_POLICY "/energy_performance_preference",
        .choices = { "default", "performance", "balance_performance", "balance_power", "power" },
        .is_retuned = true,
        .follows = "governor",
    },
};
/* clang-format on */

const int knob_count = sizeof knob_table / sizeof knob_table[0];
_Static_assert(sizeof knob_table / sizeof knob_table[0] <= MOST_KNOBS, "raise MOST_KNOBS");
