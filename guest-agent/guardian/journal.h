/*
 * What the host was like before a run changed it. The file is text that only grows, a record to a
 * line, so a crash can damage nothing but its last line, whose change had not yet been made.
 */
#pragma once

#include "guardian/knobs.h"

#define RUN_DIRECTORY "/run/vmtax"
#define STATE_DIRECTORY "/var/lib/vmtax"
#define LOCK_PATH RUN_DIRECTORY "/lock"
#define JOURNAL_PATH RUN_DIRECTORY "/journal"
#define DISK_JOURNAL_PATH STATE_DIRECTORY "/journal"

/* Lines of one word. A change of SMT or of a CPU also unsettles. */
#define JOURNAL_SETTLED "settled"
#define JOURNAL_UNSETTLED "unsettled"
#define JOURNAL_DONE "done"

typedef enum {
    RECORD_FOUND,  /* the value to go back to */
    RECORD_RAISED, /* another to go back to, which someone else set during the run */
    RECORD_TRYING, /* about to be written */
    RECORD_LEFT,   /* read back after the write */
    RECORD_KINDS,
} RecordKind;

/* One of the kernel's files, with all that the records say of it. */
typedef struct {
    Knob knob;
    char *path;
    Buffer found;
    Buffer wanted;
    Buffer ours; /* wire texts: the values that our own writes may have left */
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
} Journal;

void journal_clear(Journal *journal);
#define ScopedJournal __attribute__((cleanup(journal_clear))) Journal

void journal_format_header(Buffer *text, const char *boot_id, const char *holder);
void journal_format_record(Buffer *text, RecordKind kind, const char *path, const char *value);
/* A record of each setting as it is now. */
void journal_format_settings(Buffer *text);
/* Adds the whole lines of `text`. A record that the guardian cannot have made counts as damage. */
void journal_parse(Journal *journal, const Buffer *text);

Entry *journal_find(const Journal *journal, const char *path);
bool entry_wants(const Entry *entry, const char *value);
/* Whether someone else's value has taken the place of the one that was found. */
bool entry_is_raised(const Entry *entry);
/* Whether `value` may be from a write of ours. */
bool entry_may_have_left(const Entry *entry, const char *value);
/* Whether `value` is stronger than the one to go back to, and none of our doing. */
bool entry_was_strengthened(const Entry *entry, const char *value);
