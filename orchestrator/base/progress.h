/* How long work tells the command layer, which alone prints, where it stands. */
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
/* Shown with every later step, counting down. Negative withdraws the estimate. */
void progress_set_remaining(int64_t seconds);
void progress_tell(ProgressKind kind, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Tells each tenth of `total` that `step` has passed in going from `before` to `done`. */
void progress_advance(const char *step, uint64_t before, uint64_t done, uint64_t total);
