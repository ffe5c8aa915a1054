#include "task.h"

#include <string.h>

#define HALF (WIRE_OUTPUT_LIMIT / 2)

static size_t smaller(size_t first, size_t second)
{
    return first < second ? first : second;
}

void capture_add(Capture *capture, const char *bytes, size_t count)
{
    size_t done = smaller(count, WIRE_OUTPUT_LIMIT - capture->kept.length);
    buffer_append(&capture->kept, bytes, done);
    if (done < count || capture->kept.failed)
        capture->truncated = true;

    while (done < count && !capture->kept.failed) {
        size_t piece = smaller(count - done, HALF - capture->oldest);
        memcpy(capture->kept.data + HALF + capture->oldest, bytes + done, piece);
        capture->oldest = (capture->oldest + piece) % HALF;
        done += piece;
    }
}

static void put_capture(Buffer *payload, const Capture *capture)
{
    const char *kept = buffer_text(&capture->kept);
    if (capture->oldest == 0) {
        wire_put_bytes(payload, kept, capture->kept.length);
        return;
    }
    ScopedBuffer ordered = { 0 };
    buffer_append(&ordered, kept, HALF);
    buffer_append(&ordered, kept + HALF + capture->oldest, HALF - capture->oldest);
    buffer_append(&ordered, kept + HALF, capture->oldest);
    wire_put_bytes(payload, buffer_text(&ordered), ordered.length);
}

void task_put_result(Buffer *payload, const TaskResult *result)
{
    wire_put_int(payload, result->end);
    wire_put_int(payload, result->code);
    wire_put_int(payload, result->duration_ns);
    wire_put_int(payload, result->out.truncated || result->err.truncated);
    put_capture(payload, &result->out);
    put_capture(payload, &result->err);
}
