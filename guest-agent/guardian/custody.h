/*
 * The right to change this host: its one lock, with its journal. Functions that return a WireType
 * leave an error's payload in `reply`.
 */
#pragma once

#include "guardian/ledger.h"

/* Taking hundreds of CPUs offline, or bringing them back, is slow. */
#define LONGEST_CHANGE_NS (600 * NS_PER_S)

typedef struct {
    Stream lock;
    Ledger ledger;
    Stream watch; /* ready once a setting has been written; STREAM_NONE if that cannot be seen */
    Buffer watched;
    Buffer intrusion;  /* what someone else has done to a setting; empty until then */
    Buffer kept;       /* lines of an account, on their changes that the journal cannot hold */
    bool is_rebooting; /* into a trial, so the run keeps the host */
} Custody;

/* A guardian that is stuck counts as having abandoned the host. */
WireHostState custody_inspect(Buffer *holder);
bool custody_guardian_is_stuck(void);
/* Fails unless we are root, the directories are sound and no run has the host. */
WireType custody_prepare(Buffer *reply);
/* Undoes what a dead run or a stuck guardian left, and puts the account of that in `reply`. */
WireType custody_restore(Buffer *reply);

/* Undoes what a dead run left first. `guests` tells a run that is back from a reboot. */
WireType custody_take(Custody *custody, const char *holder, const char *guests, int64_t lease_ns,
                      Buffer *reply);
/* Sets `intrusion` if someone else has written to a setting. Their value is then the one to keep.
 */
void custody_check_settings(Custody *custody);
/* Writes nothing after an intrusion. */
WireType custody_write(Custody *custody, const char *path, const char *value, Buffer *reply);
/* Restores the host. The journal stays if anything still differs. */
void custody_give_up(Custody *custody, Buffer *account);
