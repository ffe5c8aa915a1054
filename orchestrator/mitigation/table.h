/* What vmtax knows of each mitigation: its switches, and the kernel's words for its states. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Attack vectors. From Linux 6.17, a word such as mitigations=auto,no_guest_host drops some, and a
 * mitigation goes once all of its vectors have. An older kernel ignores such a word whole.
 */
typedef enum {
    VECTOR_USER_KERNEL = 1 << 0,
    VECTOR_USER_USER = 1 << 1,
    VECTOR_GUEST_HOST = 1 << 2,
    VECTOR_GUEST_GUEST = 1 << 3,
    VECTOR_CROSS_THREAD = 1 << 4,
} Vector;

/* A set of them. */
typedef unsigned Vectors;

#define BY_USERS (VECTOR_USER_KERNEL | VECTOR_USER_USER)
#define BY_GUESTS (VECTOR_GUEST_HOST | VECTOR_GUEST_GUEST)
#define ANY_BOUNDARY (BY_USERS | BY_GUESTS)

typedef enum {
    STATE_UNKNOWN, /* the table lacks the text */
    STATE_NOT_AFFECTED,
    STATE_OFF,
    STATE_ON,
    STATE_ATTEMPTED,   /* its cost is paid, but without microcode it does not protect */
    STATE_UNAVAILABLE, /* wanted, but without microcode nothing is done */
    STATE_MOOT,        /* something else leaves it nothing to do */
    STATE_LOCKED,      /* on, whatever the command line says */
    STATE_HIDDEN,      /* the text is known, and does not tell */
} MitigationState;

/* Indexed by the enum. */
extern const char *const mitigation_state_names[];

#define MOST_STATE_TEXTS 8
/* What a row's texts are matched with when the line has none of its parts. */
#define NO_PART ""

typedef struct {
    MitigationState state;
    const char *pattern; /* a regular expression for the whole line, or for a whole part */
} StateText;

typedef enum {
    VENDOR_ANY,
    VENDOR_INTEL,
    VENDOR_AMD, /* and Hygon */
} Vendor;

#define MOST_PARTIALS 5

/* A line that does not say "off", and still leaves some vectors open. */
typedef struct {
    const char *pattern; /* a regular expression, found anywhere in the line */
    Vectors open;
    const char *parameter;  /* that asks for just this, as a cheaper variant; may be NULL */
    const char *since;      /* the first release that takes that, if the file is older */
    const char *cure;       /* NULL where the mitigation's own parameters close it */
    bool is_kernels_choice; /* by itself a kernel takes it only on a CPU that needs no more */
} Partial;

/* What a mitigation guards against. The vectors here never have VECTOR_CROSS_THREAD. */
typedef struct {
    const char *name; /* NULL for a row that guards against nothing of its own */
    Vectors open;     /* while it is off */
    bool only_crashes;
    Vectors across_threads;      /* that stay open while a core runs two threads, though it is on */
    const char *thread_safe;     /* a regular expression for the lines under which they do not */
    Vendor thread_vendor;        /* whose CPUs have that weakness */
    const char *stibp;           /* the modes of STIBP that close it, as a regular expression */
    const char *microcode_flags; /* a CPU with none of these lacks the microcode for it */
    Vendor microcode_vendor;     /* whose CPUs need that */
    const char *on;              /* the parameter that turns it on where a kernel has it off */
    Partial partials[MOST_PARTIALS];
} Attack;

/* Lists are words with spaces between them. Any text but `name` and `title` may be NULL. */
typedef struct {
    const char *name;
    const char *title;         /* follows "without" */
    const char *vulnerability; /* its file under vulnerabilities/ */
    const char *knob;          /* the file that `texts` are about, where that is another */
    const char *switches;      /* the names of its boot parameters */
    const char *off;           /* the parameters that turn it off; the first is the one to use */
    const char *group;         /* its members share one mechanism, which stays while any is on */
    const char *takes_along;   /* the mitigations that may go off with it */
    const char *combines;      /* it is only a column: the mechanism that these rows both ask for */
    /*
     * What pays for it: classes of work, and globs for built-in workloads. A list begins with the
     * workload that shows it best, and is empty if there is none. Both are NULL for a row that
     * only tells a state.
     */
    const char *exercised_by;        /* under the kernel that has it */
    const char *exercised_by_guests; /* in a guest, where the host's kernel has it */
    /* A regular expression for the lines under which any program pays for it. */
    const char *taxes_all;
    /* With none of these CPU flags, off on the host means off in a guest. */
    const char *needs_flags;
    Vendor vendor;                  /* whose CPUs can need it */
    bool is_assumed_by_guests;      /* on any CPU of that vendor, even one that is not affected */
    const char *cpu_flag;           /* in /proc/cpuinfo exactly while it is on */
    Vectors vectors;                /* it goes once all of them are dropped; with none, it stays */
    Vectors early_vectors;          /* in some kernels it goes once these are dropped */
    const char *vectorless_release; /* how the release starts that has vectors, but not for it */
    bool is_for_hosts;              /* in a guest there is nothing to switch */
    bool is_apart;            /* mitigations= has no say in it, and no study prices it alone */
    bool changes_at_run_time; /* so the command line does not tell its state */
    /* Without microcode a host's kernel says that it attempts it, and does nothing. */
    bool attempts_only_in_guests;
    /* Where rows share a line: a regular expression for the parts that this one reads. */
    const char *parts;
    /* A regular expression for the lines of kernels that had it before they had its switch. */
    const char *without_switch;
    StateText texts[MOST_STATE_TEXTS];
    Attack attack;
} Mitigation;

#define mitigation_foreach(row)                                                                    \
    for (const Mitigation *(row) = mitigation_rows; (row)->name; (row)++)

/* Ends with a row whose name is NULL. */
extern const Mitigation mitigation_rows[];
/* A regular expression for the parts of a shared line that are known, and that no row reads. */
extern const char mitigation_unread_parts[];

const Mitigation *mitigation_find(const char *name);
/* The first row that reads this file under vulnerabilities/, or NULL. */
const Mitigation *mitigation_of_file(const char *vulnerability);
MitigationState mitigation_classify(const Mitigation *mitigation, const char *line);
/* Whether the line is from a kernel that cannot turn it off. */
bool mitigation_lacks_switch(const Mitigation *mitigation, const char *line);
/* The line of this file, or those of its parts that the table lacks. Empty if all is known. */
GStrv mitigation_find_unknown_texts(const char *vulnerability, const char *line);
/* Whether its cost is paid in this state. */
bool mitigation_state_costs(MitigationState state);
/* The warning for a host that lacks its microcode. */
char *mitigation_warn_of_microcode(const Mitigation *mitigation);
/* Whether they are one row, or of one group. */
bool mitigation_is_coupled(const Mitigation *first, const Mitigation *second);
/* Whether a row's list of what exercises it has this workload, by name or by its class's name. */
bool mitigation_list_exercises(const char *list, const char *workload, const char *work_class);
/* Whether a list of the table's, which may be NULL, has this word. */
bool mitigation_list_has(const char *list, const char *word);
