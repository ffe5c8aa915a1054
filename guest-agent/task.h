/* What a task printed and how it ended. */
#pragma once

#include "wire/wire.h"

/* The start and the end of a stream, WIRE_OUTPUT_LIMIT bytes at most. */
typedef struct {
    Buffer kept;
    size_t oldest; /* once `kept` is full its second half is a ring, which starts here */
    bool truncated;
} Capture;

typedef struct {
    WireEnd end;
    int code;
    int64_t duration_ns;
    Capture out;
    Capture err;
} TaskResult;

void capture_add(Capture *capture, const char *bytes, size_t count);
void task_put_result(Buffer *payload, const TaskResult *result);
