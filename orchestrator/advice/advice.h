/* The cheapest setting of one kernel that is safe for a trust model. No I/O. */
#pragma once

#include "host/exposure.h"
#include "host/facts.h"

/* A write that takes effect at once, and lasts until the next boot. */
typedef struct {
    const char *path;
    const char *value;
} KnobWrite;

/* It points into the facts. */
typedef struct {
    const Facts *facts;
    FactsRecord record;
    Trust trust;
    GArray *open;        /* Gap: what the trust model needs, and the host lacks or may lack now */
    GArray *remaining;   /* Gap: those of them that the advice does not close */
    GPtrArray *unknown;  /* char: the files that vmtax cannot read, whoever is trusted */
    GPtrArray *unneeded; /* char: what is paid for, and guards only against trusted code */
    bool is_smt_off;     /* it has to be, whether or not it is now */
    GPtrArray *thread_attacks; /* char: the reasons for that */
    bool is_smt_in_doubt;      /* so it stays as it is, unless there is such a reason */
    /* These three have words of the kernel's command line that bear on mitigations. */
    GPtrArray *kept;
    GPtrArray *removed;
    GPtrArray *added;
    GArray *knobs; /* KnobWrite */
    Arena arena;
} Advice;

Advice *advice_new(const Facts *facts, Trust trust);
void advice_free(Advice *advice);
bool advice_is_safe_now(const Advice *advice);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Advice, advice_free)
