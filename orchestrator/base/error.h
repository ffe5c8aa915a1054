/* Errors rise as GError and gain context on the way. The code decides the exit status. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define VMTAX_ERROR vmtax_error_quark()

typedef enum {
    ERROR_FAILED,       /* something went wrong while working */
    ERROR_REFUSED,      /* bad usage or input, or beyond this host; nothing was done */
    ERROR_BUSY,         /* another run or another VM has the host; nothing was done */
    ERROR_NOT_RESTORED, /* the host differs from how it was found */
    ERROR_INTERRUPTED,  /* a signal asked us to stop */
    ERROR_REGRESSION,   /* a check found one */
    ERROR_NOT_SAFE,     /* the host does not meet a trust model */
    ERROR_NOT_FOUND,    /* a file is absent, which the caller may expect */
    ERROR_INCOMPATIBLE, /* a peer has answered, and has nothing in common with us */
} ErrorCode;

GQuark vmtax_error_quark(void);

/* All of these return false, so that a failure is set and returned in one statement. */
bool fail_as(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define fail(error, ...) fail_as(error, ERROR_FAILED, __VA_ARGS__)
#define refuse(error, ...) fail_as(error, ERROR_REFUSED, __VA_ARGS__)
/* Appends ": " and the text of errno. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts the text and ": " before an error that is already set. */
bool fail_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Keeps the message of an error that is already set, and changes its code. */
bool fail_recode(GError **error, ErrorCode code);
/* Passes on an error that was caught to be looked at. */
bool fail_with(GError **error, GError **caught);

/* For a function that returns a pointer: `return null_after(refuse(error, ...));`. */
#define null_after(failure) ((void)(failure), NULL)

bool error_is(const GError *error, ErrorCode code);
