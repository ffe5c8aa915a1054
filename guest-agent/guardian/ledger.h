/*
 * The journal and the table of threads, with the files that keep them.
 *
 * The journal that counts is in /run, where a write never waits for a disk; what it describes ends
 * with the boot anyway. A copy is on the disk, for a run whose /run goes with its container. Its
 * first records, the settings as found, are synced before anything changes, and the rest follow
 * without being waited for. Either file alone is enough to restore the settings.
 */
#pragma once

#include "guardian/journal.h"
#include "guardian/threads.h"

typedef struct {
    Journal journal;
    ThreadTable threads;
    bool has_files;  /* else it only serves one replay */
    bool is_current; /* it has every record, which the disk's copy may not */
    Stream log;      /* these two are held by the guardian, and STREAM_NONE for anyone else */
    Stream disk_log;
    size_t disk_length;
} Ledger;

#define EMPTY_LEDGER ((Ledger){ .log = STREAM_NONE, .disk_log = STREAM_NONE })

/* Makes both files, with `text` in them. Sets `path` to the one that failed. */
int ledger_create(Ledger *ledger, const Buffer *text, const char **path);
/* ENOENT if there is none. Sets `path` to the file that it comes from. */
int ledger_load(Ledger *ledger, const char **path);
/* Whether a guardian holds the journal. */
bool ledger_is_held(void);
/* For a guardian that has been killed and cannot die: the journal is then no longer held. */
void ledger_break_hold(void);

/* The records count at once, even if they could not be written. */
int ledger_append(Ledger *ledger, const Buffer *records);
int ledger_save_threads(const Ledger *ledger);
/* Records that nothing is left to put back after a change of the CPUs. */
void ledger_settle(Ledger *ledger);

/* For when the host is restored. What cannot be removed is marked as done with. */
void ledger_remove(const Ledger *ledger, Buffer *account);
void ledger_clear(Ledger *ledger);
#define ScopedLedger __attribute__((cleanup(ledger_clear))) Ledger
