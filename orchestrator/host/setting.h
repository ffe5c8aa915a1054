/* Settings of the host: applying them, and proof that they hold. */
#pragma once

#include "host/facts.h"
#include "link/guardian.h"
#include "study/study.h"

/* With each "as found" replaced by what was found, where the host has that knob. */
Setting setting_resolve(const Setting *setting, const Facts *found);
/* What the host is really in under `setting`: resolved, and with SMT off where it has none. */
Setting setting_effective(const Setting *setting, const Facts *found);
/* The first knob that some configuration changes from what was found, or KNOB_UNKNOWN. */
KnobId setting_find_changed_knob(const Study *study, const Facts *found);
/* Whether there is such a knob, or the study reboots the host. */
bool setting_changes_host(const Study *study, const Facts *found);

/* One of a knob's files that does not hold what it should. An absent file holds "". */
typedef struct {
    KnobId id;
    const char *path; /* all three are interned */
    const char *actual;
    const char *expected;
} KnobMismatch;

/* Whether some configuration sets this knob, or the one that it follows. */
bool setting_moves_knob(const Study *study, KnobId id);
/* The glob patterns of the files to which nobody may write during a visit in this setting. */
GStrv setting_list_watched(const Setting *setting);

/*
 * Each KnobMismatch of `now`, in the table's order. "As found" is judged file by file. A row that
 * follows a knob which the setting changes may hold anything.
 */
GPtrArray *setting_find_mismatches(const Setting *setting, const Facts *found, const Facts *now);

/*
 * Brings the host from any state to `setting`, keeping offline the CPUs that were found offline,
 * and returns the facts that prove it. With a NULL `guardian` it only reads and verifies.
 */
Facts *setting_apply(Link *host, Guardian *guardian, const Setting *setting, const Facts *found,
                     GError **error);
/* Whether a configuration turns SMT on, on a host that was found with it off. */
bool setting_needs_smt_survey(const Study *study, const Facts *found);
/*
 * An offline thread does not tell which core it belongs to. So, if the study needs it, this turns
 * SMT on, keeps that topology as `found->with_smt`, and turns SMT off again. Call it once the
 * guardian runs, then place the guest on facts_full_topology(found).
 */
bool setting_survey_smt(Link *host, Guardian *guardian, const Study *study, Facts *found,
                        GError **error);
/* The knobs, the online CPUs and the kernel's whole `l1tf` line must all agree with the setting. */
bool setting_verify(const Setting *setting, const Facts *found, const Facts *now, GError **error);
/* KVM's counters over a visit must agree with the flush mode too. */
bool setting_verify_counters(FlushMode flush, int64_t exits, int64_t flushes, GError **error);
