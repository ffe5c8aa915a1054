/* The requests that only an agent on Linux answers. */
#include "cpus.h"
#include "serve.h"

#include <limits.h>
#include <string.h>

static WireType serve_read_files(Session *session, WireReader *request, Buffer *reply)
{
    (void)session;
    ScopedBuffer paths = { 0 };
    while (wire_has_more(request))
        platform_glob(wire_get_text(request), &paths);
    if (!wire_finished(request))
        return serve_malformed(reply);

    reply->failed = paths.failed;
    for (WireReader list = wire_reader(&paths); wire_has_more(&list) && !reply->failed;) {
        const char *path = wire_get_text(&list);
        ScopedBuffer content = { 0 };
        if (platform_read_file(path, &content) != 0)
            continue;
        wire_put_text(reply, path);
        wire_put_bytes(reply, buffer_text(&content), content.length);
    }
    return WIRE_OK;
}

static WireType serve_set_cpus(Session *session, WireReader *request, Buffer *reply)
{
    (void)session;
    return cpus_move_to(request, reply);
}

static WireType serve_own_process(Session *session, WireReader *request, Buffer *reply)
{
    int pid = (int)wire_get_int_between(request, 2, INT_MAX);
    if (!wire_finished(request))
        return serve_malformed(reply);
    ProcessIdentity process;
    int problem = platform_identify_process(pid, &process);
    if (problem)
        return wire_put_error(reply, WIRE_NOT_FOUND, "process %d: %s", pid, strerror(problem));
    wire_put_int(&session->owned_processes, process.pid);
    wire_put_int(&session->owned_processes, process.started);
    return WIRE_OK;
}

static WireType serve_list_vms(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    platform_list_vms(reply);
    return reply->failed ? wire_put_error(reply, WIRE_FAILED, "cannot list processes") : WIRE_OK;
}

static Handler *const handlers[] = {
    [WIRE_READ_FILES] = serve_read_files,
    [WIRE_SET_CPUS] = serve_set_cpus,
    [WIRE_OWN_PROCESS] = serve_own_process,
    [WIRE_OWN_DIRECTORY] = serve_own_directory,
    [WIRE_LIST_VMS] = serve_list_vms,
    [WIRE_GUARDIAN_INSPECT] = serve_guardian_inspect,
    [WIRE_GUARDIAN_RESTORE] = serve_guardian_restore,
    [WIRE_GUARDIAN_START] = serve_guardian_start,
    [WIRE_ENTER_SANDBOX] = serve_enter_sandbox,
    [WIRE_REMOVE_DIRECTORY] = serve_remove_directory,
    [WIRE_SWEEP] = serve_sweep,
    [WIRE_CLAIM] = serve_claim,
    [WIRE_WATCH_WRITES] = serve_watch_writes,
    [WIRE_LIST_BOUND] = serve_list_bound,
};

/* Processes go first, since they may still be writing to the directories. */
static void clean_up(Session *session)
{
    serve_end_jobs(session);
    for (WireReader owned = wire_reader(&session->owned_processes); wire_has_more(&owned);) {
        ProcessIdentity process = { .pid = (int)wire_get_int(&owned) };
        process.started = wire_get_int(&owned);
        platform_kill_process(&process);
    }
    serve_remove_directories(session, NULL);
    buffer_clear(&session->owned_processes);
    buffer_clear(&session->watched_files);
}

static void finish(Session *session)
{
    if (session->guardian != STREAM_NONE)
        serve_relay(session);
    if (session->sandbox.pid)
        platform_sandbox_supervise(&session->sandbox);
    clean_up(session);
}

const Service linux_service = { handlers, sizeof handlers / sizeof handlers[0], finish };
