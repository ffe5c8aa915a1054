#include "fuzz/inert.h"

#include "platform/platform.h"
#include "task.h"

#include <errno.h>
#include <string.h>

/* Most of these do nothing, with whatever they are given. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define LINK 1 /* the one stream that is ever ready */
#define SILENT 2
#define GUARDIAN 3

struct Task {
    TaskResult result;
};

static WireReader unread;
static GString *written_out;
static int64_t now_ns;

void inert_begin(const GString *input)
{
    unread = (WireReader){ .next = input->str, .left = input->len };
    written_out = g_string_new(NULL);
    now_ns = 0;
    inert_files_begin();
}

const GString *inert_output(void)
{
    return written_out;
}

void inert_end(void)
{
    g_string_free(written_out, true);
    inert_files_end();
}

bool platform_read(Stream stream, char *bytes, size_t count)
{
    if (count > unread.left)
        return false;
    memcpy(bytes, unread.next, count);
    unread.next += count;
    unread.left -= count;
    return true;
}

bool platform_write(Stream stream, const char *bytes, size_t count)
{
    g_string_append_len(written_out, bytes, (gssize)count);
    return true;
}

int platform_wait(const Stream *streams, int count, int64_t deadline_ns)
{
    g_assert_cmpint(count, <=, PLATFORM_WAIT_LIMIT);
    for (int i = 0; i < count; i++)
        if (streams[i] == LINK)
            return i;
    /* A relay whose link has closed waits for its guardian, which here never ends. */
    return count == 1 && streams[0] == GUARDIAN ? PLATFORM_TERMINATED : PLATFORM_DEADLINE;
}

/* Whoever waits for something has soon waited long enough. */
void platform_sleep_ms(int duration_ms)
{
    now_ns += 60 * NS_PER_S;
}

int64_t platform_monotonic_ns(void)
{
    return now_ns += NS_PER_MS;
}

/* It prints its arguments and its environment. */
int platform_task_start(const TaskSpec *spec, Task **task)
{
    g_assert_nonnull(spec->argv[0]);
    if (!*spec->argv[0])
        return ENOENT;
    *task = g_new0(Task, 1);
    for (const char *const *word = spec->argv; *word; word++)
        capture_add(&(*task)->result.out, *word, strlen(*word));
    for (const char *const *word = spec->environment; *word; word++)
        capture_add(&(*task)->result.err, *word, strlen(*word));
    return 0;
}

bool platform_task_finish(Task *task, Buffer *result)
{
    task_put_result(result, &task->result);
    buffer_clear(&task->result.out.kept);
    buffer_clear(&task->result.err.kept);
    g_free(task);
    return true;
}

int platform_identify_process(int pid, ProcessIdentity *process)
{
    *process = (ProcessIdentity){ pid, 1 };
    return pid % 2 ? ESRCH : 0;
}

/* To kill(), the others would mean init or whole groups. */
bool platform_kill_process_within(const ProcessIdentity *process, int64_t timeout_ns)
{
    g_assert_cmpint(process->pid, >, 1);
    return true;
}

int platform_read_process_file(int pid, const char *name, Buffer *content)
{
    static const char line[] = "qemu-system-x86_64\0-pidfile\0/tmp/vmtax-run-abcdef/a.pid";
    buffer_append(content, line, sizeof line);
    return 0;
}

int platform_install_program(const char *state_directory, const char *source, const char *name,
                             Buffer *path)
{
    buffer_printf(path, "%s/%s", state_directory, name);
    return 0;
}

bool platform_sandbox_start(const SandboxSpec *spec, Sandbox *sandbox, Buffer *reason)
{
    sandbox->pid = *spec->workspace ? 2 : 0;
    return sandbox->pid;
}

int platform_exits_start(const int *pids, int count, ExitCounter *counter)
{
    counter->is_counting = true;
    return 0;
}

void platform_exits_stop(ExitCounter *counter, Buffer *counts)
{
    counter->is_counting = false;
}

static int open_stream(Stream *stream, Stream which)
{
    *stream = which;
    return 0;
}

/* clang-format off */
int platform_become_guardian(const char *address, Stream *link) { return open_stream(link, LINK); }
int platform_hold_directory(const char *path, Stream *lock) { return open_stream(lock, SILENT); }
int platform_lock(const char *path, Stream *lock) { return open_stream(lock, SILENT); }
int platform_watch_writes(const Buffer *paths, WatchKind kind, Stream *watch, Buffer *watched)
{ return open_stream(watch, SILENT); }
int platform_start_guardian(const char *run_directory, const char *state_directory,
                            Stream *guardian, Buffer *systemd_problem)
{ return open_stream(guardian, GUARDIAN); }

void platform_standard_streams(Stream *input, Stream *output) { *input = *output = LINK; }
Stream platform_take_abandoned_directory(const char *path) { return SILENT; }
Stream platform_task_stream(const Task *task) { return SILENT; }
Stream platform_watch_vms(void) { return STREAM_NONE; }
const char *platform_error_text(int problem) { return g_strerror(problem); }
int64_t platform_user_id(void) { return 0; }

Heartbeat platform_heartbeat_read(const char *path, ProcessIdentity *process) { return HEARTBEAT_NONE; }
bool platform_is_contained(void) { return false; }
bool platform_log_is_held(const char *path) { return false; }
bool platform_vm_was_created(Stream watch) { return false; }

int platform_begin_serving(void) { return 0; }
int platform_claim_host(const Claim *claim, Buffer *rival, int64_t *rival_user)
{ return *claim->holder ? 0 : EADDRINUSE; }
int platform_get_thread_cpus(int thread, CpuMask *cpus) { return ESRCH; }
int platform_set_thread_cpus(int thread, const CpuMask *cpus) { return ESRCH; }
int platform_heartbeat_start(const char *path, int64_t limit_ns) { return 0; }
int platform_ensure_root_directory(const char *path) { return 0; }
int platform_make_directory(const char *path) { return 0; }
int platform_run_tool(const char *const *argv, Buffer *output) { return 0; }
int platform_set_cpus(const int *cpus, size_t count) { return count ? 0 : EINVAL; }
int platform_write_entry(const WireFileEntry *entry) { return 0; }
int platform_run_on_terminal(const TaskSpec *spec, WireReader *window, Stream input, Stream output,
                             Buffer *result) { return ENOTTY; }
int platform_sync_file_system(const char *path) { return 0; }

void platform_close(Stream stream) {}
void platform_end_output(Stream socket) {}
void platform_heartbeat_promise(int64_t duration_ns) {}
void platform_log_write_later(Stream log, size_t offset, const Buffer *text) {}
void platform_take_priority(void) {}
void platform_end_write_watch(Stream watch, const Buffer *watched, Buffer *written) {}
void platform_list_vms(Buffer *vms) {}
void platform_sandbox_supervise(Sandbox *sandbox) {}
void platform_sandbox_sweep(void) {}
void platform_remove_dead_temporaries(const char *directory) {}
void platform_sweep_own_directories(const char *run_directory, const char *state_directory) {}
/* clang-format on */
