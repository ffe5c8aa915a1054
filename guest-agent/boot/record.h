/*
 * The record of a run that reboots the host. It is made before the first trial boot is set up, and
 * removed on a normal boot. Like the journal it is lines of text, and the last "state" holds.
 */
#pragma once

#include "guardian/journal.h"

#define BOOT_RECORD_PATH STATE_DIRECTORY "/boots"

typedef enum {
    BOOT_CLAIMED,   /* a guardian has the host, or had it */
    BOOT_REBOOTING, /* into a trial, after which the run is expected back */
    BOOT_RETURNING, /* to normal, for good */
    BOOT_STATES,
} BootState;

typedef struct {
    bool exists;
    bool unknown_format;
    Buffer holder;
    Buffer guests; /* the start of its guests' names, by which the run is known */
    Buffer origin; /* the id of the boot in which it began */
    Buffer method;
    Buffer directory;    /* GRUB's, or that of systemd-boot's entries */
    bool keeps_variable; /* GRUB's environment had an empty next_entry */
    int64_t lease_s;     /* for the run to come back in */
    Buffer command;      /* wire texts: what carries the run on, if it has no controller */
    Buffer knobs;        /* a journal's lines, of the settings as they were found */
    BootState state;
    Buffer state_boot_id;
    int64_t state_uptime_s;
} BootRecord;

void boot_record_clear(BootRecord *record);
#define ScopedBootRecord __attribute__((cleanup(boot_record_clear))) BootRecord

void boot_record_parse(BootRecord *record, const Buffer *text);
/* A record that cannot be read counts as one of an unknown format. */
void boot_record_load(BootRecord *record);
/* No text of it may have a line break. */
int boot_record_create(const BootRecord *record);
int boot_record_set_state(BootState state);

/* Whether `id` is that of the present boot. */
bool boot_is_present(const Buffer *id);
