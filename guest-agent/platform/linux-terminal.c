/*
 * A command on a pseudo-terminal, whose other side is the link. Keys wait in a buffer while the
 * terminal is full, so a long paste never keeps the command's output from being read.
 */
#include "frame.h"
#include "platform/posix.h"

#include <sys/ioctl.h>

#define RETRY_NS (10 * NS_PER_MS)
#define MOST_LAST_READS 64

static bool pass_output(int master, Stream output)
{
    char piece[16384];
    ssize_t got = read(master, piece, sizeof piece);
    return got > 0 &&
           frame_send(output, WIRE_OUTPUT, &(Buffer){ .data = piece, .length = (size_t)got });
}

static void resize(int master, WireReader *fields)
{
    struct winsize window = { .ws_row = wire_get_int_between(fields, 0, UINT16_MAX) };
    window.ws_col = wire_get_int_between(fields, 0, UINT16_MAX);
    ioctl(master, TIOCSWINSZ, &window);
}

/* False for anything but keys, which is a cancellation or the link's end. */
static bool take_keys(int master, Stream input, Buffer *keys)
{
    WireType type;
    ScopedBuffer frame = { 0 };
    if (!frame_receive(input, &type, &frame) || type != WIRE_KEYS)
        return false;
    WireReader fields = wire_reader(&frame);
    resize(master, &fields);
    size_t count;
    const char *bytes = wire_get_bytes(&fields, &count);
    buffer_append(keys, bytes, count);
    return wire_finished(&fields) && !keys->failed;
}

static void type_keys(int master, Buffer *keys)
{
    ssize_t put = keys->length > 0 ? write(master, keys->data, keys->length) : 0;
    if (put <= 0)
        return;
    memmove(keys->data, keys->data + put, keys->length - put);
    buffer_truncate(keys, keys->length - put);
}

/* Keys come before output, so that Ctrl-C reaches a command that prints without end. */
static void attend(const Task *task, int master, Stream input, Stream output)
{
    const Stream streams[] = { platform_task_stream(task), input, master };
    ScopedBuffer keys = { 0 };
    for (;;) {
        int64_t deadline_ns = keys.length > 0 ? platform_monotonic_ns() + RETRY_NS : PLATFORM_NEVER;
        int ready = platform_wait(streams, 3, deadline_ns);
        if (ready == 0 || ready == PLATFORM_TERMINATED ||
            (ready == 1 && !take_keys(master, input, &keys)))
            break;
        if (ready == 2)
            pass_output(master, output);
        type_keys(master, &keys);
    }
    for (int reads = 0; reads < MOST_LAST_READS && pass_output(master, output); reads++)
        continue;
}

int platform_run_on_terminal(const TaskSpec *spec, WireReader *window, Stream input, Stream output,
                             Buffer *result)
{
    char path[64];
    ScopedFd master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (master < 0 || unlockpt(master) != 0 || ptsname_r(master, path, sizeof path) != 0)
        return errno;
    /* While this side is open too, the master never reports an end, and so never spins. */
    ScopedFd held = open(path, O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (held < 0)
        return errno;
    resize(master, window);

    TaskSpec on_terminal = *spec;
    on_terminal.terminal = path;
    Task *task = NULL;
    int problem = platform_task_start(&on_terminal, &task);
    if (problem)
        return problem;
    attend(task, master, input, output);
    return platform_task_finish(task, result) ? 0 : ECHILD;
}
