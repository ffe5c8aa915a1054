/*
 * The requests that the agent answers on every system, and the loop that reads them.
 *
 * The agent answers one request at a time. Only a command makes it wait, and any input ends that
 * wait. The loop ends when the link closes, or when a guardian or a sandbox takes the link over.
 * The system's Service then removes all that the agent has started or owns, so a run that is killed
 * leaves nothing behind.
 */
#include "serve.h"

#include "frame.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

WireType serve_malformed(Buffer *reply)
{
    return wire_put_error(reply, WIRE_FAILED, "the agent received a malformed request");
}

WireType serve_outcome(int problem, const char *action, const char *object, Buffer *reply)
{
    if (!problem)
        return WIRE_OK;
    return wire_put_error(reply, WIRE_FAILED, "cannot %s %s: %s", action, object,
                          platform_error_text(problem));
}

static WireType serve_read_file(WireReader *request, Buffer *reply)
{
    const char *path = wire_get_text(request);
    int64_t offset = wire_get_int_between(request, 0, INT64_MAX);
    size_t count = wire_get_int_between(request, 0, INT64_MAX);
    if (!wire_finished(request))
        return serve_malformed(reply);
    ScopedBuffer content = { 0 };
    int problem = platform_read_part(path, offset, count, &content);
    if (problem)
        return wire_put_error(
            reply, problem == ENOENT || problem == ENOTDIR ? WIRE_NOT_FOUND : WIRE_FAILED,
            "cannot read %s: %s", path, platform_error_text(problem));
    wire_put_bytes(reply, buffer_text(&content), content.length);
    return WIRE_OK;
}

static WireType serve_write_file(WireReader *request, Buffer *reply)
{
    const char *path = wire_get_text(request);
    unsigned mode = wire_get_int_between(request, 0, 07777);
    int64_t offset = wire_get_int_between(request, 0, INT64_MAX);
    size_t count;
    const char *bytes = wire_get_bytes(request, &count);
    if (!wire_finished(request))
        return serve_malformed(reply);
    return serve_outcome(platform_write_file(path, offset, bytes, count, mode), "write", path,
                         reply);
}

static WireType serve_inspect_path(const char *path, Buffer *reply)
{
    PathStatus status;
    int problem = platform_inspect_path(path, &status);
    if (problem)
        return serve_outcome(problem, "inspect", path, reply);
    const int64_t fields[] = { status.exists,          status.is_readable, status.is_writable,
                               status.allows_programs, status.owner,       status.device,
                               status.free_mib };
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
        wire_put_int(reply, fields[i]);
    return WIRE_OK;
}

/* The requests that consist of one path. */
static WireType serve_path(WireType type, WireReader *request, Buffer *reply)
{
    const char *path = wire_get_text(request);
    if (!wire_finished(request))
        return serve_malformed(reply);
    if (type == WIRE_INSPECT_PATH)
        return serve_inspect_path(path, reply);
    if (type == WIRE_SYNC)
        return serve_outcome(platform_sync_file_system(path), "sync", path, reply);

    /* Never the top of a file system or a drive, the working directory, or one above that. */
    const char *rest = path[0] && path[1] == ':' ? path + 2 : path;
    if (rest[strspn(rest, "/\\. ")] == '\0')
        return wire_put_error(reply, WIRE_FAILED, "'%s' is not a directory to remove", path);
    ScopedBuffer obstacle = { 0 };
    int problem = platform_remove_tree(path, &obstacle);
    if (problem || type == WIRE_REMOVE_TREE)
        return serve_outcome(problem, "remove", buffer_text(&obstacle), reply);
    return serve_outcome(platform_make_directory(path), "make the directory", path, reply);
}

/* Commands, which the link waits for, and jobs, which run beside later requests. */

TaskSpec serve_get_task(WireReader *request)
{
    TaskSpec spec = { .argv = wire_get_texts(request) };
    spec.environment = wire_get_texts(request);
    spec.directory = wire_get_text(request);
    spec.timeout_ms = wire_get_int_between(request, 0, INT64_C(1) << 40);
    if (!request->failed && !spec.argv[0])
        request->failed = true;
    return spec;
}

void serve_free_task(TaskSpec *spec)
{
    free((const char **)spec->argv);
    free((const char **)spec->environment);
}

/* NULL, with the error in `reply`, on failure. */
static Task *start_task(WireType type, WireReader *request, Buffer *reply)
{
    TaskSpec spec = serve_get_task(request);
    spec.is_job = type == WIRE_START_JOB;
    spec.is_live = type == WIRE_RUN_LIVE;
    Task *task = NULL;
    if (wire_finished(request))
        serve_outcome(platform_task_start(&spec, &task), "start", spec.argv[0], reply);
    else
        serve_malformed(reply);
    serve_free_task(&spec);
    return task;
}

static WireType finish_task(Task *task, Buffer *reply)
{
    if (platform_task_finish(task, reply))
        return WIRE_OK;
    return wire_put_error(reply, WIRE_FAILED, "the agent was killed while it ran the command");
}

static WireType serve_run(Session *session, WireType type, WireReader *request, Buffer *reply)
{
    Task *task = start_task(type, request, reply);
    if (!task)
        return WIRE_ERROR;
    /* Input during a command is a cancellation or the link's end. Both end the command. */
    const Stream streams[] = { platform_task_stream(task), session->input };
    platform_wait(streams, 2, PLATFORM_NEVER);
    return finish_task(task, reply);
}

static WireType serve_start_job(Session *session, WireReader *request, Buffer *reply)
{
    for (Job *job = session->jobs; job < session->jobs + JOB_LIMIT; job++) {
        if (job->task)
            continue;
        job->task = start_task(WIRE_START_JOB, request, reply);
        if (!job->task)
            return WIRE_ERROR;
        job->id = ++session->last_job_id;
        wire_put_int(reply, job->id);
        return WIRE_OK;
    }
    return wire_put_error(reply, WIRE_FAILED, "%d jobs are running already", JOB_LIMIT);
}

/* Tells whether a job still runs, or stops it. */
static WireType serve_job(Session *session, WireType type, WireReader *request, Buffer *reply)
{
    int64_t id = wire_get_int(request);
    for (Job *job = session->jobs; job < session->jobs + JOB_LIMIT; job++) {
        Task *task = job->task;
        if (!task || job->id != id)
            continue;
        if (type == WIRE_STOP_JOB) {
            job->task = NULL;
            return finish_task(task, reply);
        }
        Stream stream = platform_task_stream(task);
        wire_put_int(reply, platform_wait(&stream, 1, 0) == PLATFORM_DEADLINE);
        return WIRE_OK;
    }
    return wire_put_error(reply, WIRE_FAILED, "there is no job %lld", (long long)id);
}

void serve_end_jobs(Session *session)
{
    for (Job *job = session->jobs; job < session->jobs + JOB_LIMIT; job++) {
        ScopedBuffer unwanted = { 0 };
        if (job->task)
            platform_task_finish(job->task, &unwanted);
        job->task = NULL;
    }
}

WireType serve_common(Session *session, WireType type, WireReader *request, Buffer *reply)
{
    switch (type) {
    case WIRE_HELLO:
        wire_put_text(reply, VMTAX_VERSION);
        wire_put_int(reply, platform_user_id());
        return WIRE_OK;
    case WIRE_CLOCK:
        wire_put_int(reply, platform_monotonic_ns());
        return WIRE_OK;
    case WIRE_READ_FILE:
        return serve_read_file(request, reply);
    case WIRE_WRITE_FILE:
        return serve_write_file(request, reply);
    case WIRE_INSPECT_PATH:
    case WIRE_SYNC:
    case WIRE_REMOVE_TREE:
    case WIRE_RENEW_DIRECTORY:
        return serve_path(type, request, reply);
    case WIRE_RUN:
    case WIRE_RUN_LIVE:
        return serve_run(session, type, request, reply);
    case WIRE_START_JOB:
        return serve_start_job(session, request, reply);
    case WIRE_POLL_JOB:
    case WIRE_STOP_JOB:
        return serve_job(session, type, request, reply);
    default:
        return wire_put_error(reply, WIRE_FAILED, "agent %s does not know request %u",
                              VMTAX_VERSION, type);
    }
}

/* False once the link has closed, or has been silent for too long. */
static bool serve_request(const Service *service, Session *session)
{
    int64_t silence_ns = session->longest_silence_s * NS_PER_S;
    if (silence_ns && platform_wait(&session->input, 1, platform_monotonic_ns() + silence_ns) != 0)
        return false;
    WireType type;
    ScopedBuffer request = { 0 };
    ScopedBuffer reply = { 0 };
    if (!frame_receive(session->input, &type, &request))
        return false;
    /* A cancellation gets no reply. If a command was running, its arrival has ended that. */
    if (type == WIRE_CANCEL)
        return true;
    /* These were typed just as their terminal closed. */
    if (type == WIRE_KEYS)
        return true;
    WireReader fields = wire_reader(&request);
    WireType outcome = service->answer(session, type, &fields, &reply);
    if (reply.failed)
        outcome = wire_put_error(&reply, WIRE_FAILED, "the reply would be larger than %zu MiB",
                                 WIRE_PAYLOAD_LIMIT >> 20);
    return frame_send(session->output, outcome, &reply);
}

int serve(const Service *service)
{
    int problem = platform_begin_serving();
    if (problem) {
        fprintf(stderr, "vmtax-agent: cannot start: %s\n", platform_error_text(problem));
        return 1;
    }
    Session session = { .guardian = STREAM_NONE, .write_watch = STREAM_NONE };
    platform_standard_streams(&session.input, &session.output);
    while (session.guardian == STREAM_NONE && !session.sandbox.pid)
        if (!serve_request(service, &session))
            break;
    service->finish(&session);
    /* A peer of another version learns ours from the header. */
    frame_send(session.output, WIRE_CANCEL, &(Buffer){ 0 });
    return 0;
}
