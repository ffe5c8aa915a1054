/*
 * The system calls that the benchmarks measure. Windows puts CPUs into groups of at most 64; here
 * they are numbered through, group after group.
 */
#include "platform/benchmarks.h"
#include "platform/win32.h"

#include <process.h>
#include <winsock2.h>

#define GROUP_LIMIT 64

static bool has_groups(void)
{
    return GetActiveProcessorGroupCount() > 1;
}

/* That CPU alone, or its whole group. */
static GROUP_AFFINITY affinity_of(DWORD cpu, bool whole_group)
{
    WORD group = 0;
    for (; group + 1 < GetActiveProcessorGroupCount() && cpu >= GetActiveProcessorCount(group);
         group++)
        cpu -= GetActiveProcessorCount(group);
    DWORD size = GetActiveProcessorCount(group);
    KAFFINITY all = size < GROUP_LIMIT ? ((KAFFINITY)1 << size) - 1 : ~(KAFFINITY)0;
    return (GROUP_AFFINITY){ .Group = group,
                             .Mask = whole_group ? all : (KAFFINITY)1 << cpu % GROUP_LIMIT };
}

static unsigned WINAPI enter_thread(void *argument)
{
    const Thread *thread = argument;
    /* Before Windows 11 and Server 2022, a process's threads stay in one group unless moved. */
    if (has_groups()) {
        GROUP_AFFINITY group = affinity_of(thread->index % win32_count_cpus(), true);
        SetThreadGroupAffinity(GetCurrentThread(), &group, NULL);
    }
    thread->body(thread->index);
    return 0;
}

int platform_thread_start(Thread *thread)
{
    thread->handle = _beginthreadex(NULL, 0, enter_thread, thread, 0, NULL);
    return thread->handle ? 0 : win32_last_problem();
}

void platform_thread_join(const Thread *thread)
{
    ScopedHandle handle = (HANDLE)thread->handle;
    WaitForSingleObject(handle, INFINITE);
}

void platform_thread_yield(void)
{
    SwitchToThread();
}

int platform_thread_pin(int cpu)
{
    GROUP_AFFINITY one = affinity_of(cpu, false);
    return SetThreadGroupAffinity(GetCurrentThread(), &one, NULL) ? 0 : win32_last_problem();
}

void platform_sleep_while(atomic_uint *word, unsigned value)
{
    WaitOnAddress(word, &value, sizeof value, INFINITE);
}

void platform_wake_all(atomic_uint *word)
{
    WakeByAddressAll(word);
}

int platform_allowed_cpus(CpuRange *cpus)
{
    if (has_groups()) {
        int count = (int)win32_count_cpus();
        *cpus = (CpuRange){ .count = count, .last = count - 1 };
        return 0;
    }
    DWORD_PTR own, all;
    if (!GetProcessAffinityMask(GetCurrentProcess(), &own, &all))
        return win32_last_problem();
    *cpus = (CpuRange){ .count = __builtin_popcountll(own),
                        .first = __builtin_ctzll(own),
                        .last = GROUP_LIMIT - 1 - __builtin_clzll(own) };
    return 0;
}

/* Every edition has it, and can tell it to do nothing. */
static const wchar_t *command_interpreter(void)
{
    static wchar_t path[2 * MAX_PATH];
    if (!path[0] && GetSystemDirectoryW(path, MAX_PATH))
        wcscat(path, L"\\cmd.exe");
    return path;
}

int platform_child_start(ChildKind kind, intptr_t *child)
{
    wchar_t own_line[] = L"" WIRE_AGENT_PROGRAM " " WIN32_EXIT_SUBCOMMAND;
    wchar_t system_line[] = L"cmd /d /c exit 0";
    bool is_own = kind == CHILD_EXITS;
    STARTUPINFOW startup = { .cb = sizeof startup };
    PROCESS_INFORMATION process;
    /* Without a console, whose host process would be measured too. */
    if (!CreateProcessW(is_own ? win32_own_program() : command_interpreter(),
                        is_own ? own_line : system_line, NULL, NULL, FALSE, DETACHED_PROCESS, NULL,
                        NULL, &startup, &process))
        return win32_last_problem();
    CloseHandle(process.hThread);
    *child = (intptr_t)process.hProcess;
    return 0;
}

bool platform_child_wait(intptr_t child)
{
    ScopedHandle process = (HANDLE)child;
    DWORD status;
    return WaitForSingleObject(process, INFINITE) == WAIT_OBJECT_0 &&
           GetExitCodeProcess(process, &status) && status == 0;
}

/* What _aligned_malloc() asks of the heap. Its own blocks are not for free() and realloc(). */
void *platform_allocate_aligned(size_t alignment, size_t size)
{
    return malloc(size + alignment + sizeof(void *));
}

int platform_map_pages(size_t bytes, char **pages)
{
    *pages = VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return *pages ? 0 : win32_last_problem();
}

void platform_unmap_pages(char *pages, size_t bytes)
{
    (void)bytes;
    VirtualFree(pages, 0, MEM_RELEASE);
}

int platform_prepare_interrupts(void)
{
    return 0;
}

int platform_interrupt_threads(void)
{
    FlushProcessWriteBuffers();
    return 0;
}

/* Loopback connections, and small files whose names are relative and ASCII. */

#define BACKLOG 16

/* Closes the socket, and returns the error of the call before. */
static int abandon(SOCKET endpoint)
{
    int problem = win32_last_problem();
    closesocket(endpoint);
    return problem;
}

static bool send_at_once(SOCKET endpoint)
{
    const BOOL on = TRUE;
    return setsockopt(endpoint, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on) == 0;
}

static struct sockaddr_in loopback_address(int port)
{
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static int open_socket(SOCKET *endpoint)
{
    WSADATA library;
    int error = WSAStartup(MAKEWORD(2, 2), &library);
    if (error)
        return win32_problem(error);
    *endpoint = socket(AF_INET, SOCK_STREAM, 0);
    return *endpoint == INVALID_SOCKET ? win32_last_problem() : 0;
}

/* No SO_REUSEADDR: here it would let two servers share the port. */
int platform_loopback_listen(int port, Stream *listener)
{
    const struct sockaddr_in address = loopback_address(port);
    SOCKET endpoint = INVALID_SOCKET;
    int problem = open_socket(&endpoint);
    if (problem)
        return problem;
    if (bind(endpoint, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(endpoint, BACKLOG) != 0)
        return abandon(endpoint);
    *listener = (Stream)endpoint;
    return 0;
}

int platform_loopback_accept(Stream listener, Stream *connection)
{
    SOCKET endpoint;
    /* Windows reports a client that has left while it waited as an error of the listener. */
    while ((endpoint = accept(listener, NULL, NULL)) == INVALID_SOCKET)
        if (WSAGetLastError() != WSAECONNRESET)
            return win32_last_problem();
    if (!send_at_once(endpoint))
        return abandon(endpoint);
    *connection = (Stream)endpoint;
    return 0;
}

int platform_loopback_connect(int port, Stream *connection)
{
    const struct sockaddr_in address = loopback_address(port);
    SOCKET endpoint = INVALID_SOCKET;
    int problem = open_socket(&endpoint);
    if (problem)
        return problem;
    if (!send_at_once(endpoint) ||
        connect(endpoint, (const struct sockaddr *)&address, sizeof address) != 0)
        return abandon(endpoint);
    *connection = (Stream)endpoint;
    return 0;
}

int platform_send(Stream connection, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        int put = send(connection, bytes + done, (int)(count - done), 0);
        if (put < 0)
            return win32_last_problem();
        done += put;
    }
    return 0;
}

int platform_receive(Stream connection, char *bytes, size_t room, size_t *count)
{
    int got = recv(connection, bytes, (int)room, 0);
    if (got <= 0)
        return got == 0 ? win32_problem(WSAECONNRESET) : win32_last_problem();
    *count = got;
    return 0;
}

void platform_disconnect(Stream connection)
{
    closesocket(connection);
}

int platform_create_directory(const char *path)
{
    return CreateDirectoryA(path, NULL) ? 0 : win32_last_problem();
}

int platform_create_file(const char *path, const char *bytes, size_t count)
{
    ScopedHandle file =
        CreateFileA(path, GENERIC_WRITE, 0, NULL, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    return file != INVALID_HANDLE_VALUE && win32_write(file, bytes, count) ? 0
                                                                           : win32_last_problem();
}

int platform_delete_file(const char *path)
{
    return DeleteFileA(path) ? 0 : win32_last_problem();
}

static HANDLE open_to_read(const char *path, DWORD flags)
{
    return CreateFileA(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, flags, NULL);
}

int platform_load_file(const char *path, char *bytes, size_t room, size_t *count)
{
    ScopedHandle file = open_to_read(path, 0);
    DWORD got;
    if (file == INVALID_HANDLE_VALUE || !ReadFile(file, bytes, (DWORD)room, &got, NULL))
        return win32_last_problem();
    *count = got;
    return 0;
}

/* NTFS writes out and drops a file's cached data when it is opened without buffering. */
int platform_evict_file(const char *path)
{
    ScopedHandle file = open_to_read(path, FILE_FLAG_NO_BUFFERING);
    return file == INVALID_HANDLE_VALUE ? win32_last_problem() : 0;
}
