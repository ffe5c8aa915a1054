/*
 * Signals that ask the program to stop. They only raise a flag, so that the code that is waiting
 * returns an error and the guest and the host are put right on the ordinary path.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The error's message is this and the signal's name. */
#define INTERRUPTED_BY "interrupted by "

/* Catches SIGINT, SIGTERM and SIGHUP, and ignores SIGPIPE. */
void interrupt_install(void);
/* Readable once a signal has come, for use in poll(). -1 before interrupt_install(). */
int interrupt_fd(void);
/* Fails with ERROR_INTERRUPTED once a signal has come. */
bool interrupt_check(GError **error);
/* Forgets the signal, so that cleaning up may wait for things again. */
void interrupt_clear(void);
