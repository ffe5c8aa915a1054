/*
 * KVM's counters, by name. The table says which of them a run reads. All later stages carry lists
 * of names and values, so they also keep a counter that only another version of vmtax reads.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define COUNTER_UNAVAILABLE (-1)
/* Of different names in one run. KVM has about 50 for a vCPU. */
#define MOST_COUNTERS 128

/* These two witness the flush mode, and have columns of their own in the store and in CSV. */
#define COUNTER_EXITS "exits"
#define COUNTER_FLUSHES "flushes"
/* In CSV, any other counter's column has this before its name. */
#define COUNTER_COLUMN_PREFIX "counter."

typedef struct {
    const char *name;      /* in the store and in reports: small letters, digits and underscores */
    const char *statistic; /* KVM's: libvirt gives it as vcpu.N.STATISTIC.sum, debugfs as a file */
    const char *label;     /* for a heading */
} CounterKind;

/* Ends with a row that has no name. */
extern const CounterKind counter_kinds[];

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
/* Whether it is COUNTER_EXITS or COUNTER_FLUSHES. */
bool counter_is_witness(const char *name);
/* COUNTER_UNAVAILABLE if the list has none of that name. */
int64_t counter_value(CounterList list, const char *name);
