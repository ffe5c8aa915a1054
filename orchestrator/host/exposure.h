/* Which attacks a kernel leaves open, by its own lines. No I/O. */
#pragma once

#include "mitigation/table.h"
#include "store/visit-state.h"

/* Whose code may be hostile. */
typedef struct {
    bool trusts_guests;
    bool trusts_host_users;
} Trust;

typedef enum {
    GAP_SETTING,   /* a parameter or a knob can close it */
    GAP_SMT,       /* it is open across the threads of a core */
    GAP_MICROCODE, /* only newer microcode can close it */
    GAP_OTHER,     /* its `cure` says what can */
    /* With these two it may be open or not. */
    GAP_UNTOLD,  /* the kernel has no such file, or says that it cannot tell */
    GAP_UNKNOWN, /* vmtax does not know the file, or its text */
} GapCause;

/* Its texts are the table's, or those of the facts. */
typedef struct {
    const Mitigation *row; /* NULL for GAP_UNKNOWN */
    const char *file;      /* under vulnerabilities/ */
    const char *name;      /* for people */
    Vectors vectors;       /* never VECTOR_CROSS_THREAD: those that GAP_SMT opens are given */
    GapCause cause;
    const char *cure;
} Gap;

/* The vectors that must be closed. */
Vectors trust_needs(Trust trust);
/* "trusted" or "untrusted" */
const char *trust_name(bool is_trusted);
/* "untrusted guests and trusted host users" */
char *trust_describe(Trust trust);

/* Gap, in the table's order. Core scheduling keeps guests from each other, not from the host. */
GArray *exposure_find(const FactsRecord *facts, bool has_core_scheduling);
/* Those of the gaps that have one of these vectors, each with only those. */
GArray *exposure_narrow(const GArray *gaps, Vectors vectors);
bool gaps_equal(const Gap *first, const Gap *second);

/* The rest is for advice, which must also know what would be open in another setting. */
Vendor exposure_cpu_vendor(const FactsRecord *facts);
/* Whether the CPU has the row's weakness across threads, whatever SMT and STIBP are now. */
bool exposure_has_thread_weakness(const FactsRecord *facts, const Mitigation *row);
/* Whether STIBP, or Intel's enhanced IBRS, closes that weakness now. */
bool exposure_has_stibp_for(const FactsRecord *facts, const Mitigation *row);
