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
};
/* clang-format on */

const int knob_count = sizeof knob_table / sizeof knob_table[0];
_Static_assert(sizeof knob_table / sizeof knob_table[0] <= MOST_KNOBS, "raise MOST_KNOBS");
