/* The requests with which a run looks after its host. */
#include "guardian/journal.h"
#include "guardian/threads.h"
#include "platform/host.h"
#include "serve.h"

#include <errno.h>
#include <string.h>

WireType serve_claim(Session *session, WireReader *request, Buffer *reply)
{
    ClaimRequest claim = { .holder = wire_get_text(request), .lock_path = RUN_DIRECTORY "/claim" };
    int64_t lease_s = wire_get_int_between(request, 0, WIRE_LONGEST_LEASE_S);
    claim.displaces = wire_get_int_between(request, 0, 1);
    if (!wire_finished(request))
        return serve_malformed(reply);
    if (platform_user_id() == 0)
        platform_ensure_root_directory(RUN_DIRECTORY);
    ClaimRival rival = { .user = CLAIM_UNKNOWN_USER };
    int problem = platform_claim_host(&claim, &rival);
    ScopedBuffer holder = rival.holder;
    if (problem == EADDRINUSE)
        return wire_put_error(reply, WIRE_BUSY, "%s", buffer_text(&holder));
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot claim the host: %s", strerror(problem));
    session->longest_silence_s = lease_s;
    wire_put_text(reply, buffer_text(&holder));
    wire_put_int(reply, rival.user);
    return WIRE_OK;
}

WireType serve_list_bound(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    threads_list_bound(reply);
    return WIRE_OK;
}

WireType serve_watch_writes(Session *session, WireReader *request, Buffer *reply)
{
    if (session->write_watch != STREAM_NONE)
        platform_end_write_watch(session->write_watch, &session->watched_files, reply);
    session->write_watch = STREAM_NONE;
    buffer_clear(&session->watched_files);

    ScopedBuffer paths = { 0 };
    while (wire_has_more(request))
        platform_glob(wire_get_text(request), &paths);
    if (!wire_finished(request))
        return serve_malformed(reply);
    int problem = paths.length == 0
                      ? 0
                      : platform_watch_writes(&paths, WATCH_AT_ONCE, &session->write_watch,
                                              &session->watched_files);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "inotify failed: %s", strerror(problem));
    return WIRE_OK;
}
