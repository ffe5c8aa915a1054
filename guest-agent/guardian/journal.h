/*
 * What the host was like before a run changed it. The file is text that only grows, a record to a
 * line, so a crash can damage nothing but its last line, whose change had not yet been made.
 *
 * The journal that counts is in /run, where a write never waits for a disk; what it describes ends
 * with the boot anyway. A copy is on the disk, for a run whose /run goes with its container. Its
 * first records, the settings as found, are synced before anything changes, and the rest follow
 * without being waited for. Either file alone is enough to restore the settings.
 */
#pragma once

#include "guardian/kernel-files.h"
#include "guardian/threads.h"

#define RUN_DIRECTORY "/run/vmtax"
#define STATE_DIRECTORY "/var/lib/vmtax"
#define LOCK_PATH RUN_DIRECTORY "/lock"
#define JOURNAL_PATH RUN_DIRECTORY "/journal"
#define DISK_JOURNAL_PATH STATE_DIRECTORY "/journal"

typedef enum {
    RECORD_FOUND,  /* the value to go back to */
    RECORD_RAISED, /* another to go back to, which someone else set during the run */
    RECORD_TRYING, /* about to be written */
    RECORD_LEFT,   /* read back after the write */
    RECORD_KINDS,
} RecordKind;

/* One of the kernel's files, with all that the records say of it. */
typedef struct {
    FileRole role;
    char *path;
    Buffer found;
    Buffer wanted;
    Buffer ours;  /* wire texts: the values that our own writes may have left */
    Buffer tried; /* wire texts: each value that we have ever been about to write, once */
} Entry;

typedef struct {
    bool unknown_format; /* from a later vmtax */
    Buffer boot_id;
    Buffer holder;
    Entry *entries; /* in the order in which they were found */
    size_t entry_count;
    int damaged_lines;
    bool is_settled; /* the side effects of every change of the CPUs have been repaired */
    bool is_done;    /* the host has been restored, and only the files are left */

    ThreadTable threads; /* in a file of its own, which is replaced whole */
    const char *path;    /* of the file that was loaded, or that could not be made */
    bool is_outstanding; /* as loaded, it is of this boot and nobody has finished replaying it */
    bool has_files;      /* else it only serves one replay */
    bool is_current;     /* it has every record, which the disk's copy may not */
    bool is_open;        /* only in the guardian, which holds the two streams */
    Stream log;
    Stream disk_log;
    size_t disk_length;
} Journal;

void journal_clear(Journal *journal);
#define ScopedJournal __attribute__((cleanup(journal_clear))) Journal

void journal_format_header(Buffer *text, const char *boot_id, const char *holder);
void journal_format_record(Buffer *text, RecordKind kind, const char *path, const char *value);
/* A record of each setting as it is now. */
void journal_format_settings(Buffer *text);
/* Adds the whole lines of `text`. A record that the guardian cannot have made counts as damage. */
void journal_parse(Journal *journal, const Buffer *text);

/* Makes both files, with each setting as it is now. */
int journal_create(Journal *journal, const char *boot_id, const char *holder);
/* ENOENT if there is none. */
int journal_load(Journal *journal);
/* Whether a guardian holds the journal. */
bool journal_is_held(void);
/* For a guardian that has been killed and cannot die: the journal is then no longer held. */
void journal_break_hold(void);

/* The records count at once, even if they could not be written. */
int journal_append(Journal *journal, const Buffer *records);
int journal_append_record(Journal *journal, RecordKind kind, const char *path, const char *value);
/*
 * Adds a RECORD_TRYING or RECORD_LEFT to `records`, for the caller to append. A knob of each CPU
 * would add a thousand lines at each visit on a large host. So for such a file only the first try
 * of each value is added, and the other records count at once, in memory alone. A replay from the
 * file then takes each of those values for ours, which is safe.
 */
void journal_stage_record(Journal *journal, Buffer *records, RecordKind kind, const char *path,
                          const char *value);
int journal_save_threads(const Journal *journal);
/* Records that the CPUs are about to change, or that nothing is left to put back after that. */
void journal_set_settled(Journal *journal, bool is_settled);

/* For when the host is restored. What cannot be removed is marked as done with. */
void journal_remove(const Journal *journal, Buffer *report);

#define journal_foreach(entry, journal)                                                            \
    for (const Entry *(entry) = (journal)->entries;                                                \
         (entry) && (entry) < (journal)->entries + (journal)->entry_count; (entry)++)

Entry *journal_find(const Journal *journal, const char *path);
/* The file whose change makes the kernel change this one, or NULL. A CPU's two share a directory.
 */
const Entry *journal_find_leader(const Journal *journal, const Entry *entry);
bool entry_wants(const Entry *entry, const char *value);
/* Whether someone else's value has taken the place of the one that was found. */
bool entry_is_raised(const Entry *entry);
/* Whether `value` may be from a write of ours. */
bool entry_may_have_left(const Entry *entry, const char *value);
/* Whether `value` is stronger than the one to go back to, and none of our doing. */
bool entry_was_strengthened(const Entry *entry, const char *value);
