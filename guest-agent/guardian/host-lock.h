/*
 * The host's one lock, whose holder alone may change the host and write its journal. Functions that
 * return a WireType leave an error's payload in `reply`.
 */
#pragma once

#include "guardian/journal.h"

/* Taking hundreds of CPUs offline, or bringing them back, is slow. */
#define LONGEST_CHANGE_NS (600 * NS_PER_S)

typedef struct {
    Stream file;
    Journal journal;
    Stream watch; /* ready once a setting has been written; STREAM_NONE if that cannot be seen */
    Buffer watched;
    Buffer intrusion;  /* what someone else has done to a setting; empty until then */
    Buffer kept;       /* lines of a report, on their changes that the journal cannot hold */
    bool is_rebooting; /* into a trial, so the run keeps the host */
} HostLock;

/* A guardian that is stuck counts as having abandoned the host. */
WireHostState host_lock_inspect(Buffer *holder);
bool host_lock_guardian_is_stuck(void);
/* Fails unless we are root, the directories are sound and no run has the host. */
WireType host_lock_prepare(Buffer *reply);
/* Undoes what a dead run or a stuck guardian left, and puts the report on that in `reply`. */
WireType host_lock_restore(Buffer *reply);

/* Undoes what a dead run left first. `guests` tells a run that is back from a reboot. */
WireType host_lock_take(HostLock *lock, const char *holder, const char *guests, int64_t lease_ns,
                        Buffer *reply);
/* Sets `intrusion` if someone else has written to a setting, whose value is then to be kept. */
void host_lock_check_settings(HostLock *lock);
/*
 * `writes` has a path and a value as wire texts, or several such pairs for files of CPUs' knobs.
 * Writes nothing after an intrusion.
 */
WireType host_lock_write(HostLock *lock, const Buffer *writes, Buffer *reply);
/* Restores the host. The journal stays if anything still differs. */
void host_lock_release(HostLock *lock, Buffer *report);
