/*
 * A run's claim on its host. There is one at a time, whoever the user and whatever the study, since
 * two runs would be pinned to the same CPUs. Its holder knows that any other guest of vmtax's
 * belongs to a dead run.
 */
#pragma once

#include "link/link.h"

#define CLAIM_LEASE_S 120

typedef struct Claim Claim;

typedef enum {
    CLAIM_FOR_RUN,   /* root then takes the host from any other user, whose run ends */
    CLAIM_FOR_CHORE, /* it gives way to everyone */
} ClaimPurpose;

/*
 * ERROR_BUSY names the run that has it. On a lab host, which cannot tell a dead controller from a
 * silent one, a thread renews the claim and it lapses after `lease_s` without that.
 */
Claim *claim_take(const Link *host, const char *holder, int lease_s, ClaimPurpose purpose,
                  GError **error);
/* Whom root has taken it from; -1 for nobody who is known. */
int64_t claim_displaced_user(const Claim *claim);
/* Lines for the host's agent to show, from the claim's next check or renewal on. */
void claim_set_progress(Claim *claim, const char *lines);
bool claim_check(Claim *claim, GError **error);
void claim_release(Claim *claim);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Claim, claim_release)
