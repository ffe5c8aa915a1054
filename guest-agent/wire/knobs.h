/*
 * A knob is something of the host that changes at run time through a file of the kernel. The table
 * of them is all that a study can set and all that the guardian will write for it. Whatever
 * journals, watches, verifies, records or compares knobs loops over the table, so a new knob is a
 * row in knob-table.c and a line in the manual.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FLUSH_MODE_PATH "/sys/module/kvm_intel/parameters/vmentry_l1d_flush"
#define NX_HUGE_PAGES_PATH "/sys/module/kvm/parameters/nx_huge_pages"
#define SMT_CONTROL_PATH "/sys/devices/system/cpu/smt/control"
/* A knob whose path begins with this has a file for each CPU. No two CPUs may share that file. */
#define EACH_CPU "/sys/devices/system/cpu/cpu[0-9]*"
/* One that begins with this has a file for each group of CPUs whose clock is set together. */
#define EACH_POLICY "/sys/devices/system/cpu/cpufreq/policy[0-9]*"

#define MOST_KNOBS 16
#define MOST_KNOB_CHOICES 7

/* An index into the table. Only the knobs that have code of their own have a name in C. */
typedef int KnobId;
enum {
    KNOB_UNKNOWN = -1,
    KNOB_FLUSH,
    KNOB_SMT,
    KNOB_FIRST_PLAIN,
};

typedef enum {
    KNOB_CHOICE,           /* the file holds one word */
    KNOB_BRACKETED_CHOICE, /* the file lists the words, as in "always [madvise] never" */
    KNOB_INTEGER,          /* decimal, from 0 to `most`, or one of the choices */
} KnobKind;

typedef struct {
    const char *name;  /* in a study */
    const char *key;   /* in the recorded facts; NULL: the name */
    const char *title; /* in a sentence; NULL: the name */
    const char *path;
    KnobKind kind;
    const char *choices[MOST_KNOB_CHOICES + 1];
    int64_t most;
    /*
     * What the host loses when it goes down to each choice. A knob that has any protects the host,
     * and lists its choices weakest first.
     */
    const char *losses[MOST_KNOB_CHOICES];
    bool is_for_guests; /* it acts only on KVM guests */
    /*
     * It acts at once and in full on a guest that is running, and leaves nothing behind in it. So
     * configurations that differ in it can share a boot.
     */
    bool acts_at_once;
    const char *locked; /* a one-way value: never written, and never undone */
    /*
     * Daemons such as tuned write it routinely, mostly with the value that it has. So it is judged
     * by its value, and a write alone disturbs only a visit that sets it.
     */
    bool is_retuned;
    /*
     * The name of an earlier knob, a change of which makes the kernel change this file too. Such a
     * row is no setting: it is only put back, once that knob is as it was found.
     */
    const char *follows;
} Knob;

extern const Knob knob_table[];
extern const int knob_count;

#define knob_foreach(id) for (KnobId id = 0; (id) < knob_count; (id)++)
/* The same without the flush mode and SMT, and without the rows that follow, which come last. */
#define plain_knob_foreach(id)                                                                     \
    for (KnobId id = KNOB_FIRST_PLAIN; (id) < knob_count && !knob_table[id].follows; (id)++)

/* KNOB_AS_FOUND, or one more than an integer or a choice's position, which counts on from those. */
typedef int64_t KnobValue;
#define KNOB_AS_FOUND 0

/* The values of the two knobs that have code of their own. */
typedef enum {
    FLUSH_AS_FOUND = KNOB_AS_FOUND,
    FLUSH_NEVER,
    FLUSH_COND,
    FLUSH_ALWAYS,
} FlushMode;

typedef enum {
    SMT_AS_FOUND = KNOB_AS_FOUND,
    SMT_ON,
    SMT_OFF,
} SmtMode;

/* What a configuration asks of each knob. All zeros leave the host as it was found. */
typedef struct {
    KnobValue values[MOST_KNOBS];
} Setting;

typedef struct {
    char text[32];
} KnobText;

/* These three return KNOB_UNKNOWN if there is none. A row that follows is not found by name. */
KnobId knob_by_name(const char *name);
KnobId knob_by_path(const char *path);
KnobId knob_leader(KnobId id);
const char *knob_key(KnobId id);
const char *knob_title(KnobId id);
/* Whether it has a file for each CPU or each policy. */
bool knob_is_per_cpu(KnobId id);
/* Whether `path` is `pattern`, with a number in place of the pattern's "[0-9]*" if it has one. */
bool knob_path_matches(const char *pattern, const char *path);

/* KNOB_AS_FOUND unless `text` is a value of the knob, spelt as the kernel prints it. */
KnobValue knob_parse(KnobId id, const char *text);
/* The kernel's word, or "as-found". */
KnobText knob_format(KnobId id, KnobValue value);
/* Cuts a line such as "always [madvise] never" down to the chosen word. Leaves any other alone. */
void knob_keep_chosen(char *line);
/* False for a knob that is no protection, and unless both values are known. */
bool knob_is_weaker(KnobId id, KnobValue value, KnobValue other);

bool setting_equal(const Setting *first, const Setting *second);
/* With the knobs that act only on guests left as found. */
Setting setting_without_guests(const Setting *setting);
