/*
 * The requests that only an agent on Linux answers: those about a host, its processes, a run's
 * directories, the sandbox and the guardian.
 */
#include "cpus.h"
#include "frame.h"
#include "guardian/host-lock.h"
#include "guardian/journal.h"
#include "guardian/threads.h"
#include "qemu.h"
#include "serve.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static WireType serve_write_entries(WireReader *request, Buffer *reply)
{
    while (wire_has_more(request)) {
        const WireFileEntry entry = wire_get_entry(request);
        int problem = request->failed ? 0 : platform_write_entry(&entry);
        if (problem)
            return serve_outcome(problem, "write", entry.path, reply);
    }
    return wire_finished(request) ? WIRE_OK : serve_malformed(reply);
}

static WireType serve_terminal(const Session *session, WireReader *request, Buffer *reply)
{
    TaskSpec spec = serve_get_task(request);
    int problem = EINVAL;
    if (!request->failed)
        problem = platform_run_on_terminal(&spec, request, session->input, session->output, reply);
    serve_free_task(&spec);
    return serve_outcome(problem, "open", "a terminal", reply);
}

static WireType serve_read_files(WireReader *request, Buffer *reply)
{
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

static WireType serve_claim(Session *session, WireReader *request, Buffer *reply)
{
    Claim claim = { .holder = wire_get_text(request), .lock_path = RUN_DIRECTORY "/claim" };
    int64_t lease_s = wire_get_int_between(request, 0, WIRE_LONGEST_LEASE_S);
    claim.displaces = wire_get_int_between(request, 0, 1);
    claim.progress = wire_has_more(request) ? wire_get_text(request) : "";
    if (!wire_finished(request))
        return serve_malformed(reply);
    if (platform_user_id() == 0)
        platform_ensure_root_directory(RUN_DIRECTORY);
    ScopedBuffer rival = { 0 };
    int64_t rival_user = CLAIM_UNKNOWN_USER;
    int problem = platform_claim_host(&claim, &rival, &rival_user);
    if (problem == EADDRINUSE)
        return wire_put_error(reply, WIRE_BUSY, "%s", buffer_text(&rival));
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot claim the host: %s", strerror(problem));
    session->longest_silence_s = lease_s;
    wire_put_text(reply, buffer_text(&rival));
    wire_put_int(reply, rival_user);
    return WIRE_OK;
}

static WireType serve_watch_writes(Session *session, WireReader *request, Buffer *reply)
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
    if (paths.length == 0)
        return WIRE_OK;
    int problem = platform_watch_writes(&paths, WATCH_AT_ONCE, &session->write_watch,
                                        &session->watched_files);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "inotify failed: %s", strerror(problem));
    return WIRE_OK;
}

static WireType serve_count_exits(Session *session, WireReader *request, Buffer *reply)
{
    int pids[WIRE_MOST_COUNTED];
    int count = 0;
    while (wire_has_more(request) && count < WIRE_MOST_COUNTED)
        pids[count++] = (int)wire_get_int_between(request, 2, INT_MAX);
    if (!wire_finished(request))
        return serve_malformed(reply);
    if (session->exits.is_counting)
        platform_exits_stop(&session->exits, reply);
    int problem = count > 0 ? platform_exits_start(pids, count, &session->exits) : 0;
    return serve_outcome(problem, "count on", "the tracepoint kvm_exit", reply);
}

static WireType serve_enter_sandbox(Session *session, WireReader *request, Buffer *reply)
{
    SandboxSpec spec = { .root = wire_get_text(request) };
    spec.workspace = wire_get_text(request);
    spec.id = wire_get_int_between(request, 1, UINT_MAX - 1);
    spec.memory_mib = wire_get_int_between(request, 0, INT64_C(1) << 40);
    if (!wire_finished(request) || (*spec.root && (*spec.root != '/' || *spec.workspace != '/')))
        return serve_malformed(reply);

    ScopedBuffer reason = { 0 };
    if (!platform_sandbox_start(&spec, &session->sandbox, &reason))
        return wire_put_error(reply, WIRE_FAILED, "%s", buffer_text(&reason));
    wire_put_int(reply, session->sandbox.pid);
    wire_put_int(reply, session->sandbox.cgroup.length > 0);
    return WIRE_OK;
}

/*
 * libvirt's embedded driver keeps its state in one directory, and runs each QEMU as a daemon that
 * outlives it. The process id files in that directory are then all that leads to those QEMUs.
 */

#define START_TIMEOUT_NS (3 * NS_PER_S)
#define START_POLL_MS 10

/*
 * False while it is too early to tell. libvirt records a process before that becomes QEMU, and
 * until then it cannot be told from a stranger that has been given a stale file's id.
 */
static bool end_recorded(const char *pid_file, const char *directory)
{
    ScopedBuffer text = { 0 };
    if (platform_read_file(pid_file, &text) != 0 || text.length == 0)
        return false;
    long pid = strtol(buffer_text(&text), NULL, 10);
    ProcessIdentity process;
    if (pid < 2 || pid > INT_MAX || platform_identify_process((int)pid, &process) != 0)
        return true;
    ScopedBuffer command_line = { 0 };
    platform_read_process_file(process.pid, "cmdline", &command_line);
    if (!qemu_names_directory(&command_line, directory))
        return false;
    platform_kill_process_within(&process, PLATFORM_DEATH_TIMEOUT_NS);
    return true;
}

/* Ends the processes of the pid file in each match. Whether all of them are settled. */
static bool end_all_recorded(const char *directory, const char *pattern, const char *file)
{
    bool settled = true;
    ScopedBuffer matches = { 0 };
    platform_glob_under(directory, pattern, &matches);
    for (WireReader list = wire_reader(&matches); wire_has_more(&list);) {
        ScopedBuffer path = { 0 };
        buffer_printf(&path, "%s%s", wire_get_text(&list), file);
        settled &= end_recorded(buffer_text(&path), directory);
    }
    return settled;
}

/* If the directory is the root of such a driver, its QEMUs end first. */
static void remove_directory(const char *path, Stream lock)
{
    int64_t deadline_ns = platform_monotonic_ns() + START_TIMEOUT_NS;
    for (;; platform_sleep_ms(START_POLL_MS)) {
        bool settled = end_all_recorded(path, "/run/qemu/*.pid", "");
        /* The QEMU that libvirt asks for its capabilities writes the file itself, once it runs. */
        settled &= end_all_recorded(path, "/lib/qemu/qmp-*", "/qmp.pid");
        if (settled || platform_monotonic_ns() >= deadline_ns)
            break;
    }
    ScopedBuffer obstacle = { 0 };
    platform_remove_tree(path, &obstacle);
    platform_close(lock);
}

/* An owned directory lasts as long as the link. One that no agent has locked is a dead run's. */
static WireType serve_own_directory(Session *session, WireReader *request, Buffer *reply)
{
    const char *path = wire_get_text(request);
    if (!wire_finished(request))
        return serve_malformed(reply);
    if (path[strspn(path, "/.")] == '\0')
        return wire_put_error(reply, WIRE_FAILED, "'%s' is not a directory to remove", path);
    Stream lock = STREAM_NONE;
    int problem = platform_hold_directory(path, &lock);
    if (problem)
        return serve_outcome(problem, "make the directory", path, reply);
    wire_put_text(&session->owned_directories, path);
    wire_put_int(&session->owned_directories, lock);
    return WIRE_OK;
}

/* Removes the one at the path `only`, or all of them if that is NULL. */
static void remove_owned_directories(Session *session, const char *only)
{
    Buffer kept = { 0 };
    for (WireReader owned = wire_reader(&session->owned_directories); wire_has_more(&owned);) {
        const char *path = wire_get_text(&owned);
        Stream lock = (Stream)wire_get_int(&owned);
        if (!only || strcmp(path, only) == 0) {
            remove_directory(path, lock);
        } else {
            wire_put_text(&kept, path);
            wire_put_int(&kept, lock);
        }
    }
    buffer_clear(&session->owned_directories);
    session->owned_directories = kept;
}

static WireType serve_remove_directory(Session *session, WireReader *request, Buffer *reply)
{
    const char *path = wire_get_text(request);
    if (!wire_finished(request))
        return serve_malformed(reply);
    remove_owned_directories(session, path);
    return WIRE_OK;
}

static WireType serve_sweep(WireReader *request, Buffer *reply)
{
    ScopedBuffer paths = { 0 };
    while (wire_has_more(request))
        platform_glob_under(wire_get_text(request), "/" WIRE_WORKSPACE_PREFIX "??????", &paths);
    if (!wire_finished(request))
        return serve_malformed(reply);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        Stream lock = platform_take_abandoned_directory(path);
        if (lock != STREAM_NONE) {
            remove_directory(path, lock);
            wire_put_text(reply, path);
        }
    }
    platform_sandbox_sweep();
    platform_sweep_own_directories(RUN_DIRECTORY, STATE_DIRECTORY);
    return WIRE_OK;
}

/*
 * The agent starts the guardian and carries its frames, so any link can reach one. It also stands
 * in for a guardian that is stuck, and for that it outlasts its link until the guardian is done.
 */

#define CHECKS_PER_LEASE 4

static WireType serve_guardian_start(Session *session, WireReader *request, Buffer *reply)
{
    if (platform_is_contained())
        return wire_put_error(
            reply, WIRE_REFUSED,
            "the host is not changed from inside a PID namespace, which hides its other VMs: run "
            "vmtax on the host itself, or give the container the host's processes (--pid=host)");
    if (host_lock_prepare(reply) != WIRE_OK)
        return WIRE_ERROR;
    Stream guardian = STREAM_NONE;
    ScopedBuffer systemd_problem = { 0 };
    int problem =
        platform_start_guardian(RUN_DIRECTORY, STATE_DIRECTORY, &guardian, &systemd_problem);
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
    wire_put_text(reply, buffer_text(&systemd_problem));
    return WIRE_OK;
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
    /* This agent moves too. The guardian is told as many of the CPUs as one write can name. */
    if (type == WIRE_SET_CPUS) {
        ScopedBuffer reply = { 0 };
        WireReader request = wire_reader(&payload);
        if (cpus_move_to(&request, &reply) != WIRE_OK)
            return frame_send(session->output, WIRE_ERROR, &reply);
        buffer_truncate(&payload, FRAME_ATOMIC_PAYLOAD / sizeof(int64_t) * sizeof(int64_t));
    }
    /* Were this process frozen in the middle of a frame, the guardian would wait for the rest. */
    if (payload.length > FRAME_ATOMIC_PAYLOAD)
        return false;
    /* A guardian that has gone may still have left its last frame to be read. */
    frame_send(session->guardian, type, &payload);
    return true;
}

/* Sends what the guardian's last frame would have been. */
static void restore_for_guardian(const Session *session)
{
    ScopedBuffer account = { 0 };
    ScopedBuffer last = { 0 };
    if (host_lock_restore(&account) != WIRE_OK)
        return;
    wire_put_int(&last, WIRE_HOST_RELEASED);
    wire_put_text(&last, "the guardian did not answer, and was ended");
    buffer_append(&last, buffer_text(&account), account.length);
    frame_send(session->output, WIRE_OK, &last);
}

/* Returns when the link or the guardian has gone. */
static void relay_for_guardian(Session *session)
{
    const Stream streams[] = { session->guardian, session->input };
    int count = 2;
    int64_t check_ns = platform_monotonic_ns() + session->lease_ns / CHECKS_PER_LEASE;
    for (int ready; (ready = platform_wait(streams, count, check_ns)) != PLATFORM_TERMINATED;) {
        if (ready == PLATFORM_DEADLINE && host_lock_guardian_is_stuck()) {
            restore_for_guardian(session);
            break;
        }
        if (ready == PLATFORM_DEADLINE) {
            check_ns = platform_monotonic_ns() + session->lease_ns / CHECKS_PER_LEASE;
        } else if (!relay_frame(session, streams[ready])) {
            if (ready == 0)
                break;
            platform_end_output(session->guardian);
            count = 1;
        }
    }
    platform_close(session->guardian);
}

static void finish(Session *session)
{
    if (session->guardian != STREAM_NONE)
        relay_for_guardian(session);
    if (session->sandbox.pid)
        platform_sandbox_supervise(&session->sandbox);
    /* Processes go first, since they may still be writing to the directories. */
    serve_end_jobs(session);
    for (WireReader owned = wire_reader(&session->owned_processes); wire_has_more(&owned);) {
        ProcessIdentity process = { .pid = (int)wire_get_int(&owned) };
        process.started = wire_get_int(&owned);
        platform_kill_process_within(&process, PLATFORM_DEATH_TIMEOUT_NS);
    }
    remove_owned_directories(session, NULL);
    buffer_clear(&session->owned_processes);
    buffer_clear(&session->watched_files);
}

static WireType answer(Session *session, WireType type, WireReader *request, Buffer *reply)
{
    ScopedBuffer holder = { 0 };
    switch (type) {
    case WIRE_READ_FILES:
        return serve_read_files(request, reply);
    case WIRE_WRITE_ENTRIES:
        return serve_write_entries(request, reply);
    case WIRE_RUN_ON_TERMINAL:
        return serve_terminal(session, request, reply);
    case WIRE_SET_CPUS:
        return cpus_move_to(request, reply);
    case WIRE_LIST_VMS:
        platform_list_vms(reply);
        if (reply->failed)
            return wire_put_error(reply, WIRE_FAILED, "cannot list processes");
        return WIRE_OK;
    case WIRE_LIST_BOUND:
        threads_list_bound(reply);
        return WIRE_OK;
    case WIRE_CLAIM:
        return serve_claim(session, request, reply);
    case WIRE_WATCH_WRITES:
        return serve_watch_writes(session, request, reply);
    case WIRE_COUNT_EXITS:
        return serve_count_exits(session, request, reply);
    case WIRE_ENTER_SANDBOX:
        return serve_enter_sandbox(session, request, reply);
    case WIRE_OWN_PROCESS:
        return serve_own_process(session, request, reply);
    case WIRE_OWN_DIRECTORY:
        return serve_own_directory(session, request, reply);
    case WIRE_REMOVE_DIRECTORY:
        return serve_remove_directory(session, request, reply);
    case WIRE_SWEEP:
        return serve_sweep(request, reply);
    case WIRE_GUARDIAN_INSPECT:
        wire_put_int(reply, host_lock_inspect(&holder));
        wire_put_text(reply, buffer_text(&holder));
        return WIRE_OK;
    case WIRE_GUARDIAN_RESTORE:
        return host_lock_restore(reply);
    case WIRE_GUARDIAN_START:
        return serve_guardian_start(session, request, reply);
    default:
        return serve_common(session, type, request, reply);
    }
}

const Service linux_service = { .answer = answer, .finish = finish };
