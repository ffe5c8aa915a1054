/*
 * Each task has a job object, which holds all that the command starts and kills it if the agent
 * dies, and a monitor: a thread that times, drains and ends it, and sleeps while nothing happens.
 */
#include "platform/win32.h"
#include "task.h"

#define PIECE_SIZE 65536
#define LISTED_MEMBERS 64
#define LISTING_ATTEMPTS 100
#define ENDING_LIMIT_NS (10 * NS_PER_S)
/* What the link reports for a killed command on every system: SIGKILL's number. */
#define KILLED 9

/* One of the command's output streams. */
typedef struct {
    HANDLE pipe;
    OVERLAPPED read;
    bool is_reading; /* the kernel has `read` and `piece` */
    Capture *capture;
    char piece[PIECE_SIZE];
} Output;

struct Task {
    HANDLE job;
    HANDLE monitor;
    HANDLE stop;
    PROCESS_INFORMATION first; /* has no process if the command could not be started */
    int64_t timeout_ms;
    bool is_job;
    Output outputs[2];
    TaskResult result;
};

static SECURITY_ATTRIBUTES inheritable = { .nLength = sizeof inheritable, .bInheritHandle = TRUE };

/* Named, since an anonymous pipe cannot be read in the background. */
static bool output_open(Output *output, Capture *capture, HANDLE *write_end)
{
    static unsigned serial_number;
    char name[64];
    snprintf(name, sizeof name, "\\\\.\\pipe\\vmtax-%lu-%u", GetCurrentProcessId(),
             serial_number++);
    output->capture = capture;
    output->read.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!output->read.hEvent)
        return false;
    output->pipe = CreateNamedPipeA(
        name, PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
        PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, 0, PIECE_SIZE, 0, NULL);
    if (output->pipe == INVALID_HANDLE_VALUE)
        return false;
    *write_end = CreateFileA(name, GENERIC_WRITE | FILE_READ_ATTRIBUTES, 0, &inheritable,
                             OPEN_EXISTING, 0, NULL);
    return *write_end != INVALID_HANDLE_VALUE;
}

/* Once every writer has gone, the event stays unset. */
static void output_start_read(Output *output)
{
    output->is_reading = ReadFile(output->pipe, output->piece, PIECE_SIZE, NULL, &output->read) ||
                         GetLastError() == ERROR_IO_PENDING;
    if (!output->is_reading)
        ResetEvent(output->read.hEvent);
}

/* Waits for the read that is under way. */
static void output_collect(Output *output)
{
    DWORD count = 0;
    if (GetOverlappedResult(output->pipe, &output->read, &count, TRUE))
        capture_add(output->capture, output->piece, count);
}

static bool output_drain(Output *output, DWORD wait_ms)
{
    if (!output->is_reading || WaitForSingleObject(output->read.hEvent, wait_ms) != WAIT_OBJECT_0)
        return false;
    output_collect(output);
    output_start_read(output);
    return true;
}

/* Bounded, since a process outside the job may have been handed the write end. */
static void output_drain_rest(Output *output, int64_t deadline_ns)
{
    while (output_drain(output, win32_ms_until(deadline_ns)) &&
           platform_monotonic_ns() < deadline_ns)
        continue;
    if (output->is_reading) {
        CancelIo(output->pipe);
        output_collect(output);
    }
}

/*
 * Any process of the job, or NULL. A completion port would tell of the last one's end too, but
 * wakes its reader for each process that comes or goes, and may lose messages.
 */
static HANDLE open_member(HANDLE job)
{
    /* All that were listed may have ended since, and have left children. */
    for (int attempt = 0; attempt < LISTING_ATTEMPTS; attempt++, Sleep(1)) {
        union {
            JOBOBJECT_BASIC_PROCESS_ID_LIST list;
            ULONG_PTR room[1 + LISTED_MEMBERS];
        } members = { .room = { 0 } };
        QueryInformationJobObject(job, JobObjectBasicProcessIdList, &members, sizeof members, NULL);
        if (members.list.NumberOfProcessIdsInList == 0)
            break;
        const ULONG_PTR *pids = members.room + 1;
        for (DWORD i = 0; i < members.list.NumberOfProcessIdsInList; i++) {
            HANDLE process = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_INFORMATION, FALSE, pids[i]);
            BOOL is_member = FALSE;
            if (process && IsProcessInJob(process, job, &is_member) && is_member &&
                WaitForSingleObject(process, 0) == WAIT_TIMEOUT)
                return process;
            win32_close(&process);
        }
    }
    return NULL;
}

/* Drains the output meanwhile. False if the task is stopped or the deadline passes first. */
static bool await_exit(Task *task, HANDLE process, int64_t deadline_ns)
{
    const HANDLE awaited[] = { process, task->stop, task->outputs[0].read.hEvent,
                               task->outputs[1].read.hEvent };
    for (;;) {
        DWORD ready =
            WaitForMultipleObjects(ARRAYSIZE(awaited), awaited, FALSE, win32_ms_until(deadline_ns));
        if (ready == WAIT_OBJECT_0)
            return true;
        if (ready == WAIT_OBJECT_0 + 1 || ready == WAIT_FAILED ||
            platform_monotonic_ns() >= deadline_ns)
            return false;
        output_drain(&task->outputs[0], 0);
        output_drain(&task->outputs[1], 0);
    }
}

static void run_first(Task *task)
{
    int64_t started_ns = platform_monotonic_ns();
    int64_t deadline_ns = task->is_job ? PLATFORM_NEVER : started_ns + task->timeout_ms * NS_PER_MS;
    ResumeThread(task->first.hThread);
    bool exited = await_exit(task, task->first.hProcess, deadline_ns);
    int64_t now_ns = platform_monotonic_ns();

    DWORD status = KILLED;
    if (exited)
        GetExitCodeProcess(task->first.hProcess, &status);
    task->result.duration_ns = now_ns - started_ns;
    task->result.code = (int)status;
    if (exited)
        task->result.end = WIRE_EXITED;
    else
        task->result.end = now_ns >= deadline_ns ? WIRE_TIMED_OUT : WIRE_SIGNALLED;
}

static DWORD WINAPI monitor_task(void *argument)
{
    Task *task = argument;
    if (!task->first.hProcess)
        return 0;
    output_start_read(&task->outputs[0]);
    output_start_read(&task->outputs[1]);
    run_first(task);
    /* A job lasts until its last process ends. */
    for (bool goes_on = task->is_job; goes_on;) {
        ScopedHandle member = open_member(task->job);
        goes_on = member && await_exit(task, member, PLATFORM_NEVER);
    }

    /* Killing only starts their end, and until that is over they hold their files and ports. */
    int64_t deadline_ns = platform_monotonic_ns() + ENDING_LIMIT_NS;
    while (platform_monotonic_ns() < deadline_ns) {
        ScopedHandle member = open_member(task->job);
        TerminateJobObject(task->job, KILLED);
        if (!member)
            break;
        WaitForSingleObject(member, win32_ms_until(deadline_ns));
    }
    deadline_ns = platform_monotonic_ns() + ENDING_LIMIT_NS;
    output_drain_rest(&task->outputs[0], deadline_ns);
    output_drain_rest(&task->outputs[1], deadline_ns);
    return 0;
}

static int start(Task *task, const TaskSpec *spec, HANDLE streams[3])
{
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {
        .BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    };
    streams[0] = CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, &inheritable,
                             OPEN_EXISTING, 0, NULL);
    if (streams[0] == INVALID_HANDLE_VALUE)
        return win32_last_problem();
    task->stop = CreateEventW(NULL, TRUE, FALSE, NULL);
    task->job = task->stop ? CreateJobObjectW(NULL, NULL) : NULL;
    if (!task->job ||
        !SetInformationJobObject(task->job, JobObjectExtendedLimitInformation, &limits,
                                 sizeof limits) ||
        !output_open(&task->outputs[0], &task->result.out, &streams[1]) ||
        !output_open(&task->outputs[1], &task->result.err, &streams[2]))
        return win32_last_problem();

    /* The process is in the job before it runs, so that no child of it can be outside. */
    if (!win32_spawn(spec, streams, &task->first, &task->result.err.kept)) {
        task->result.end = WIRE_NOT_STARTED;
    } else if (!AssignProcessToJobObject(task->job, task->first.hProcess)) {
        int problem = win32_last_problem();
        TerminateProcess(task->first.hProcess, KILLED);
        return problem;
    }
    task->monitor = CreateThread(NULL, 0, monitor_task, task, 0, NULL);
    return task->monitor ? 0 : win32_last_problem();
}

static void task_free(Task *task)
{
    win32_close(&task->job);
    win32_close(&task->monitor);
    win32_close(&task->stop);
    win32_close(&task->first.hProcess);
    win32_close(&task->first.hThread);
    for (size_t i = 0; i < ARRAYSIZE(task->outputs); i++) {
        win32_close(&task->outputs[i].pipe);
        win32_close(&task->outputs[i].read.hEvent);
    }
    buffer_clear(&task->result.out.kept);
    buffer_clear(&task->result.err.kept);
    free(task);
}

int platform_task_start(const TaskSpec *spec, Task **task)
{
    Task *started = calloc(1, sizeof *started);
    if (!started)
        return ENOMEM;
    started->timeout_ms = spec->timeout_ms;
    started->is_job = spec->is_job;
    HANDLE streams[3] = { 0 };
    int problem = start(started, spec, streams);
    for (size_t i = 0; i < ARRAYSIZE(streams); i++)
        win32_close(&streams[i]);
    if (problem)
        task_free(started);
    else
        *task = started;
    return problem;
}

Stream platform_task_stream(const Task *task)
{
    return (Stream)task->monitor;
}

bool platform_task_finish(Task *task, Buffer *result)
{
    SetEvent(task->stop);
    WaitForSingleObject(task->monitor, INFINITE);
    buffer_clear(result);
    task_put_result(result, &task->result);
    task_free(task);
    return true;
}
