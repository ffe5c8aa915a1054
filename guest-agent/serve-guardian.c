/*
 * The agent starts the guardian and carries its frames, so any link can reach one. It also stands
 * in for a guardian that is stuck, and for that it outlasts its link until the guardian is done.
 */
#include "cpus.h"
#include "frame.h"
#include "guardian/custody.h"
#include "platform/host.h"
#include "serve.h"

#include <string.h>

#define LOOKS_PER_LEASE 4

WireType serve_guardian_inspect(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    ScopedBuffer holder = { 0 };
    wire_put_int(reply, custody_inspect(&holder));
    wire_put_text(reply, buffer_text(&holder));
    return WIRE_OK;
}

WireType serve_guardian_restore(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    return custody_restore(reply);
}

WireType serve_guardian_start(Session *session, WireReader *request, Buffer *reply)
{
    if (platform_is_contained())
        return wire_put_error(
            reply, WIRE_REFUSED,
            "the host is not changed from inside a PID namespace, which hides its other VMs: run "
            "vmtax on the host itself, or give the container the host's processes (--pid=host)");
    if (custody_prepare(reply) != WIRE_OK)
        return WIRE_ERROR;
    Stream guardian = STREAM_NONE;
    ScopedBuffer setback = { 0 };
    int problem = platform_start_guardian(RUN_DIRECTORY, STATE_DIRECTORY, &guardian, &setback);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot start the guardian: %s",
                              strerror(problem));

    ScopedBuffer terms = { 0 };
    buffer_append(&terms, request->next, request->left);
    WireType outcome;
    if (!frame_send(guardian, WIRE_GUARDIAN_START, &terms) ||
        !frame_receive(guardian, &outcome, reply))
        outcome = wire_put_error(reply, WIRE_FAILED, "the guardian ended as it started");
    if (outcome != WIRE_OK) {
        platform_close(guardian);
        return outcome;
    }
    wire_get_text(request);
    wire_get_text(request);
    session->lease_ns = wire_get_int_between(request, 1, WIRE_LONGEST_LEASE_S) * NS_PER_S;
    session->guardian = guardian;
    wire_put_text(reply, buffer_text(&setback));
    return WIRE_OK;
}

/* The relay moves, then the guardian: to as many of the CPUs as one write can name. */
static bool relay_cpus(Session *session, Buffer *cpus)
{
    ScopedBuffer reply = { 0 };
    WireReader request = wire_reader(cpus);
    if (cpus_move_to(&request, &reply) != WIRE_OK)
        return frame_send(session->output, WIRE_ERROR, &reply);
    buffer_truncate(cpus, FRAME_ATOMIC_PAYLOAD / sizeof(int64_t) * sizeof(int64_t));
    frame_send(session->guardian, WIRE_SET_CPUS, cpus);
    return true;
}

static bool relay_frame(Session *session, Stream source)
{
    WireType type;
    ScopedBuffer payload = { 0 };
    if (!frame_receive(source, &type, &payload))
        return false;
    if (source == session->guardian) {
        frame_send(session->output, type, &payload);
        return true;
    }
    if (type == WIRE_SET_CPUS)
        return relay_cpus(session, &payload);
    /* Were this process frozen in the middle of a frame, the guardian would wait for the rest. */
    if (payload.length > FRAME_ATOMIC_PAYLOAD)
        return false;
    /* A guardian that has gone may still have left its last frame to be read. */
    frame_send(session->guardian, type, &payload);
    return true;
}

/* Sends what the guardian's last frame would have been. */
static void stand_in(const Session *session)
{
    ScopedBuffer account = { 0 };
    ScopedBuffer last = { 0 };
    if (custody_restore(&account) != WIRE_OK)
        return;
    wire_put_int(&last, WIRE_HOST_RELEASED);
    wire_put_text(&last, "the guardian did not answer, and was ended");
    buffer_append(&last, buffer_text(&account), account.length);
    frame_send(session->output, WIRE_OK, &last);
}

void serve_relay(Session *session)
{
    const Stream streams[] = { session->guardian, session->input };
    int count = 2;
    int64_t look_ns = platform_monotonic_ns() + session->lease_ns / LOOKS_PER_LEASE;
    for (int ready; (ready = platform_wait(streams, count, look_ns)) != PLATFORM_TERMINATED;) {
        if (ready == PLATFORM_DEADLINE && custody_guardian_is_stuck()) {
            stand_in(session);
            break;
        }
        if (ready == PLATFORM_DEADLINE) {
            look_ns = platform_monotonic_ns() + session->lease_ns / LOOKS_PER_LEASE;
        } else if (!relay_frame(session, streams[ready])) {
            if (ready == 0)
                break;
            platform_end_output(session->guardian);
            count = 1;
        }
    }
    platform_close(session->guardian);
}
