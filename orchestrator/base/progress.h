/* How long work shows that it is getting on: to the user through cli/, and to the lease. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    PROGRESS_STEP,   /* what is being done now; the next step replaces it */
    PROGRESS_RESULT, /* what a step gave, once that is stored; for logs */
    PROGRESS_NOTE,   /* worth keeping on the screen */
    PROGRESS_WARNING,
} ProgressKind;

/* `remaining_s` is negative when there is no estimate. */
typedef void (*ProgressSink)(ProgressKind kind, const char *text, int64_t remaining_s);

void progress_set_sink(ProgressSink sink);
/* A sink is for one thread, so what this one tells from now on is dropped. */
void progress_mute_thread(void);
/* Shown with every later step, counting down. Negative withdraws the estimate. */
void progress_set_remaining(int64_t seconds);
/* What is left of that now, or -1. */
int64_t progress_remaining_s(void);
void progress_tell(ProgressKind kind, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Tells each tenth of `total` that `step` has passed in going from `before` to `done`. */
void progress_advance(const char *step, uint64_t before, uint64_t done, uint64_t total);

/*
 * The main thread's heartbeat. Another thread renews the lease, and must stop doing so when the
 * main thread hangs in libvirt or on a blocked stream. These two do nothing on other threads.
 */
void progress_heartbeat(void);
/* Announces a wait: the next heartbeat is due by then, on GLib's monotonic clock. */
void progress_postpone_heartbeat(int64_t deadline_us);
int64_t progress_heartbeat_overdue_us(void);
