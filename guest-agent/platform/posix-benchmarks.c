/* The system calls that the benchmarks measure. Each function makes only the calls that it must. */
#include "platform/benchmarks.h"
#include "platform/posix.h"

#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/io.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

/* Threads, children, and the calls that make a guest exit. */

#define SMALLEST_PROGRAM "/bin/true"
#define NO_SUCH_CALL (-1)

static int initialisations;

static void *enter_thread(void *argument)
{
    const Thread *thread = argument;
    thread->body(thread->index);
    return NULL;
}

int platform_thread_start(Thread *thread)
{
    pthread_t handle = 0;
    int error = pthread_create(&handle, NULL, enter_thread, thread);
    thread->handle = (uintptr_t)handle;
    return error;
}

void platform_thread_join(const Thread *thread)
{
    pthread_join((pthread_t)thread->handle, NULL);
}

void platform_thread_yield(void)
{
    sched_yield();
}

int platform_thread_pin(int cpu)
{
    return platform_set_cpus(&cpu, 1);
}

void platform_sleep_while(atomic_uint *word, unsigned value)
{
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL);
}

void platform_wake_all(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static void initialise(void)
{
    initialisations++;
}

int platform_initialise_once(uint64_t count)
{
    static pthread_once_t state = PTHREAD_ONCE_INIT;
    int (*volatile once)(pthread_once_t *, void (*)(void)) = pthread_once;
    for (uint64_t i = 0; i < count; i++)
        once(&state, initialise);
    return initialisations;
}

int platform_allowed_cpus(CpuRange *cpus)
{
    cpu_set_t mask[PLATFORM_MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof mask, mask) != 0)
        return errno;
    *cpus = (CpuRange){ 0 };
    for (int cpu = 0; cpu < PLATFORM_MOST_CPUS; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof mask, mask))
            continue;
        cpus->numbers[cpus->count] = (short)cpu;
        if (cpus->count++ == 0)
            cpus->first = cpu;
        cpus->last = cpu;
    }
    return 0;
}

/* The list of the CPUs in that part, as text. */
static bool read_siblings(int cpu, CpuPart part, char *text, size_t room)
{
    char path[PATH_MAX];
    size_t length = 0;
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/%s_siblings_list", cpu,
             part == CPU_CORE ? "thread" : "core");
    bool was_read = platform_load_file(path, text, room - 1, &length) == 0;
    text[length] = '\0';
    return was_read;
}

/* Two parts have no CPU in common, so the starts of their lists tell them apart. */
bool platform_cpus_share(int one, int other, CpuPart part)
{
    char first[16], second[16];
    return read_siblings(one, part, first, sizeof first) &&
           read_siblings(other, part, second, sizeof second) && strcmp(first, second) == 0;
}

int platform_program_start(const char *path, const char *argument, intptr_t *child)
{
    char *const argv[] = { (char *)path, (char *)argument, NULL };
    pid_t pid = 0;
    int error = posix_spawn(&pid, path, NULL, NULL, argv, environ);
    *child = pid;
    return error;
}

int platform_child_start(ChildKind kind, intptr_t *child)
{
    pid_t pid = fork();
    if (pid < 0)
        return errno;
    if (pid == 0 && kind == CHILD_LAUNCHES) {
        execl(SMALLEST_PROGRAM, SMALLEST_PROGRAM, (char *)NULL);
        _exit(127);
    }
    if (pid == 0)
        _exit(0);
    *child = pid;
    return 0;
}

bool platform_child_wait(intptr_t child)
{
    int status;
    return waitpid((pid_t)child, &status, 0) == child && status == 0;
}

void *platform_allocate_aligned(size_t alignment, size_t size)
{
    return aligned_alloc(alignment, size);
}

int platform_map_pages(size_t bytes, char **pages)
{
    *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *pages == MAP_FAILED ? errno : 0;
}

void platform_unmap_pages(char *pages, size_t bytes)
{
    munmap(pages, bytes);
}

int platform_forbid_huge_pages(char *pages, size_t bytes)
{
    return madvise(pages, bytes, MADV_NOHUGEPAGE) == 0 || errno == EINVAL ? 0 : errno;
}

int platform_drop_pages(char *pages, size_t bytes)
{
    return madvise(pages, bytes, MADV_DONTNEED) == 0 ? 0 : errno;
}

int platform_make_timers_exact(void)
{
    return prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0) == 0 ? 0 : errno;
}

void platform_sleep_until(int64_t due_ns)
{
    const struct timespec due = { due_ns / NS_PER_S, due_ns % NS_PER_S };
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

bool platform_invalid_system_call(void)
{
    long result = NO_SUCH_CALL;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return result == -ENOSYS;
}

/* ENXIO says that the mitigation is off, always on or needless, and EINVAL that there is none. */
int platform_forbid_store_bypass(void)
{
    if (prctl(PR_SET_SPECULATION_CTRL, PR_SPEC_STORE_BYPASS, PR_SPEC_DISABLE, 0, 0) == 0)
        return 0;
    return errno == ENXIO || errno == EINVAL ? 0 : errno;
}

int platform_allow_port(unsigned port)
{
    return ioperm(port, 1, 1) == 0 ? 0 : errno;
}

int platform_timer_open(Stream *timer)
{
    struct timespec resolution;
    if (clock_getres(CLOCK_MONOTONIC, &resolution) != 0)
        return errno;
    if (resolution.tv_sec > 0 || resolution.tv_nsec > 1)
        return ENOTSUP;
    *timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    return *timer < 0 ? errno : 0;
}

int platform_timer_set(Stream timer, long delay_ns)
{
    const struct itimerspec when = { .it_value.tv_nsec = delay_ns };
    return timerfd_settime((int)timer, 0, &when, NULL) == 0 ? 0 : errno;
}

int platform_prepare_interrupts(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 ? 0
                                                                                         : errno;
}

int platform_interrupt_threads(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0 ? 0 : errno;
}

/* Loopback connections and small files. */

#define BACKLOG 16

/* Closes `fd`, and returns the error of the call before. */
static int abandon(int fd)
{
    int error = errno;
    close(fd);
    return error;
}

static bool enable(int fd, int level, int option)
{
    const int on = 1;
    return setsockopt(fd, level, option, &on, sizeof on) == 0;
}

static struct sockaddr_in loopback_address(int port)
{
    return (struct sockaddr_in){ .sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

int platform_loopback_listen(int port, Stream *listener)
{
    const struct sockaddr_in address = loopback_address(port);
    ScopedFd fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || !enable(fd, SOL_SOCKET, SO_REUSEADDR) ||
        bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        listen(fd, BACKLOG) != 0)
        return errno;
    *listener = fd_take(&fd);
    return 0;
}

int platform_loopback_accept(Stream listener, Stream *connection)
{
    ScopedFd fd = accept4((int)listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0 || !enable(fd, IPPROTO_TCP, TCP_NODELAY))
        return errno;
    *connection = fd_take(&fd);
    return 0;
}

int platform_loopback_connect(int port, Stream *connection)
{
    const struct sockaddr_in address = loopback_address(port);
    ScopedFd fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || !enable(fd, IPPROTO_TCP, TCP_NODELAY) ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) != 0)
        return errno;
    *connection = fd_take(&fd);
    return 0;
}

int platform_send(Stream connection, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t put = send((int)connection, bytes + done, count - done, MSG_NOSIGNAL);
        if (put < 0)
            return errno;
        done += put;
    }
    return 0;
}

int platform_receive(Stream connection, char *bytes, size_t room, size_t *count)
{
    ssize_t got = recv((int)connection, bytes, room, 0);
    if (got <= 0)
        return got == 0 ? ECONNRESET : errno;
    *count = got;
    return 0;
}

void platform_disconnect(Stream connection)
{
    close((int)connection);
}

int platform_create_directory(const char *path)
{
    return mkdir(path, 0777) == 0 ? 0 : errno;
}

int platform_create_file(const char *path, const char *bytes, size_t count)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    if (!platform_write(fd, bytes, count))
        return abandon(fd);
    return close(fd) == 0 ? 0 : errno;
}

int platform_delete_file(const char *path)
{
    return unlink(path) == 0 ? 0 : errno;
}

int platform_load_file(const char *path, char *bytes, size_t room, size_t *count)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    size_t done = 0;
    for (ssize_t got = 1; got > 0 && done < room; done += got) {
        got = read(fd, bytes + done, room - done);
        if (got < 0)
            return abandon(fd);
    }
    close(fd);
    *count = done;
    return 0;
}

int platform_evict_file(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    int error = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    close(fd);
    return error;
}
