/*
 * What is counted over a sample, by name. A run reads every sum that KVM offers, and keeps it under
 * KVM's own name unless the table has another. All later stages carry lists of names and values,
 * so they also keep a counter that only another kernel or another version of vmtax has.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define COUNTER_UNAVAILABLE (-1)
/* Of different names in one run. KVM has about 50, and vmtax adds about 25. */
#define MOST_COUNTERS 128

/* These two witness the flush mode, and have columns of their own in the store and in CSV. */
#define COUNTER_EXITS "exits"
#define COUNTER_FLUSHES "flushes"
/* Some of KVM's others. The last rises each time that a vCPU returns to QEMU. */
#define COUNTER_HALT_EXITS "halt_exits"
#define COUNTER_IRQ_EXITS "irq_exits"
#define COUNTER_QEMU_RETURNS "fpu_reload"
/* The host's CPU time for the vCPUs, their wait for a CPU, QEMU's other threads, and vhost's. */
#define COUNTER_VCPU_NS "vcpu_ns"
#define COUNTER_VCPU_WAIT_NS "vcpu_wait_ns"
#define COUNTER_QEMU_NS "qemu_ns"
#define COUNTER_VHOST_NS "vhost_ns"
/* The whole host's energy, in microjoules. */
#define COUNTER_PACKAGE_UJ "package_uj"
#define COUNTER_DRAM_UJ "dram_uj"
/* In CSV, any other counter's column has this before its name. */
#define COUNTER_COLUMN_PREFIX "counter."

typedef struct {
    const char *name;      /* in the store and in reports: small letters, digits and underscores */
    const char *statistic; /* KVM's: libvirt gives it as vcpu.N.STATISTIC.sum, debugfs as a file */
    const char *label;     /* for a heading */
} CounterKind;

/* Ends with a row that has no name. */
extern const CounterKind counter_kinds[];

/* Reasons for an exit that mean the same to an operator. The numbers are the CPUs' own. */
typedef struct {
    const char *name;   /* of its counter */
    const char *plural; /* follows "80% of them" */
    const char *intel;  /* these two are lists, as of CPUs */
    const char *amd;
} ExitReason;

/* Its last row with a name takes all other reasons, and a row without a name follows that. */
extern const ExitReason exit_reasons[];

typedef struct {
    const char *name;
    int64_t value; /* over all of a guest's vCPUs, or COUNTER_UNAVAILABLE */
} Counter;

/* It does not own its items. A counter that it lacks is unavailable. */
typedef struct {
    const Counter *items;
    size_t count;
} CounterList;

/* NULL if the table has no counter of that name. */
const CounterKind *counter_kind(const char *name);
/*
 * The name under which one of KVM's statistics is kept, which lasts as long as the program. NULL if
 * it is no sum, but a level, a peak or a histogram, or if the store could not take its name.
 */
const char *counter_name_of_statistic(const char *statistic);
/* Whether it is COUNTER_EXITS or COUNTER_FLUSHES. */
bool counter_is_witness(const char *name);
/* COUNTER_UNAVAILABLE if the list has none of that name. */
int64_t counter_value(CounterList list, const char *name);
