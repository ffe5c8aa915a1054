/*
 * The right to change this host: its one lock, with its journal. Functions that return a WireType
 * leave an error's payload in `reply`.
 */
#pragma once

#include "guardian/journal.h"

typedef struct {
    Stream lock;
    Stream log;
    Journal journal;
    bool topology_saved;
    bool is_rebooting; /* into a trial, so the run keeps the host */
} Custody;

WireHostState custody_inspect(Buffer *holder);
/* Fails unless we are root, the directories are sound and no run has the host. */
WireType custody_prepare(Buffer *reply);
/* Undoes what a dead run left, if anything, and puts the account of that in `reply`. */
WireType custody_restore(Buffer *reply);

/* Undoes what a dead run left first. `guests` tells a run that is back from a reboot. */
WireType custody_take(Custody *custody, const char *holder, const char *guests, Buffer *reply);
WireType custody_write(Custody *custody, const char *path, const char *value, Buffer *reply);
/* Restores the host. The journal stays if anything still differs. */
void custody_give_up(Custody *custody, Buffer *account);
