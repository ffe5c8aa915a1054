/*
 * Boots with another command line, each good for one boot. All but the first two functions need the
 * host's lock. A report is as replay() writes it.
 */
#pragma once

#include "boot/record.h"

#define LAPSED_PATH RUN_DIRECTORY "/lapsed"

/* Active while a run is expected back from a reboot. Abandoned if there is anything to undo. */
WireHostState trial_inspect(Buffer *holder);
bool trial_is_present_boot(void);

/* Takes the host over for the run with these guests, if it is the one that is expected. */
bool trial_claim(const char *guests);
/* Sets up the boot that `request` describes, and starts the reboot. */
WireType trial_begin(const char *holder, const char *guests, const Buffer *request, Buffer *reply);
/* On a trial boot, reboots unless another VM runs. On a normal one, removes every trace. */
bool trial_wind_up(Buffer *report);
