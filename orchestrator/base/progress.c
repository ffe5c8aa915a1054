#include "base/progress.h"

#include <stdbool.h>
#include <unistd.h>

static ProgressSink current_sink;
static _Thread_local bool is_muted;
static int64_t expected_end_us = -1;
static _Atomic int64_t heartbeat_due_us;

void progress_set_sink(ProgressSink sink)
{
    current_sink = sink;
}

void progress_mute_thread(void)
{
    is_muted = true;
}

void progress_set_remaining(int64_t seconds)
{
    expected_end_us = seconds < 0 ? -1 : g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
}

int64_t progress_remaining_s(void)
{
    if (expected_end_us < 0)
        return -1;
    return MAX(1, (expected_end_us - g_get_monotonic_time()) / G_USEC_PER_SEC);
}

void progress_tell(ProgressKind kind, const char *format, ...)
{
    if (!current_sink || is_muted)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    current_sink(kind, text, progress_remaining_s());
}

void progress_advance(const char *step, uint64_t before, uint64_t done, uint64_t total)
{
    if (total == 0)
        return;
    for (uint64_t tenth = before * 10 / total + 1; tenth <= MIN(done * 10 / total, 10); tenth++)
        progress_tell(PROGRESS_STEP, "%s: %d%%", step, (int)tenth * 10);
}

void progress_postpone_heartbeat(int64_t deadline_us)
{
    if (gettid() == getpid())
        heartbeat_due_us = deadline_us;
}

void progress_heartbeat(void)
{
    progress_postpone_heartbeat(g_get_monotonic_time());
}

int64_t progress_heartbeat_overdue_us(void)
{
    return g_get_monotonic_time() - heartbeat_due_us;
}
