/* Streams, waiting, the clock and the agent's own process. */
#include "platform/posix.h"

#include <malloc.h>
#include <sched.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>

/* Never read, so it stays ready once a signal has come. */
static int termination_fd = -1;

void posix_close_from(int first_fd)
{
    if (syscall(SYS_close_range, first_fd, ~0U, 0) == 0)
        return;
    long limit = sysconf(_SC_OPEN_MAX);
    for (int fd = first_fd; fd < limit && fd < 65536; fd++)
        close(fd);
}

const char *platform_error_text(int problem)
{
    return strerror(problem);
}

int platform_begin_serving(void)
{
    posix_close_from(STDERR_FILENO + 1);
    prctl(PR_SET_NAME, WIRE_AGENT_PROGRAM);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* A fixed threshold, so that the memory of a large frame always returns to the system. */
    mallopt(M_MMAP_THRESHOLD, 64 * 1024);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigaddset(&stopping, SIGHUP);
    sigprocmask(SIG_SETMASK, &stopping, NULL);
    termination_fd = signalfd(-1, &stopping, SFD_CLOEXEC);
    return termination_fd < 0 ? errno : 0;
}

void platform_standard_streams(Stream *input, Stream *output)
{
    *input = STDIN_FILENO;
    *output = STDOUT_FILENO;
}

int posix_poll_until(struct pollfd *fds, int count, int64_t deadline_ns)
{
    for (;;) {
        struct timespec timeout = { 0 };
        int64_t left_ns = deadline_ns == PLATFORM_NEVER ? 0 : deadline_ns - platform_monotonic_ns();
        if (left_ns > 0)
            timeout = (struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S };
        int ready = ppoll(fds, count, deadline_ns == PLATFORM_NEVER ? NULL : &timeout, NULL);
        if (ready >= 0 || errno != EINTR)
            return ready;
    }
}

int platform_wait(const Stream *streams, int count, int64_t deadline_ns)
{
    struct pollfd fds[PLATFORM_WAIT_LIMIT + 1];
    for (int i = 0; i < count; i++)
        fds[i] = (struct pollfd){ .fd = (int)streams[i], .events = POLLIN };
    fds[count] = (struct pollfd){ .fd = termination_fd, .events = POLLIN };

    int ready = posix_poll_until(fds, count + 1, deadline_ns);
    if (ready < 0 || fds[count].revents)
        return PLATFORM_TERMINATED;
    for (int i = 0; i < count; i++)
        if (fds[i].revents)
            return i;
    return PLATFORM_DEADLINE;
}

bool platform_read(Stream stream, char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        if (platform_wait(&stream, 1, PLATFORM_NEVER) != 0)
            return false;
        ssize_t got = read((int)stream, bytes + done, count - done);
        if (got > 0)
            done += got;
        else if (got == 0 || (errno != EINTR && errno != EAGAIN))
            return false;
    }
    return true;
}

bool platform_write(Stream stream, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t put = write((int)stream, bytes + done, count - done);
        if (put > 0)
            done += put;
        else if (put == 0 || errno != EINTR)
            return false;
    }
    return true;
}

void platform_close(Stream stream)
{
    if (stream != STREAM_NONE)
        close((int)stream);
}

int64_t platform_monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

void platform_sleep_ms(int duration_ms)
{
    posix_poll_until(NULL, 0, platform_monotonic_ns() + duration_ms * NS_PER_MS);
}

int64_t platform_user_id(void)
{
    return geteuid();
}

int platform_set_cpus(const int *cpus, size_t count)
{
    cpu_set_t mask[PLATFORM_MOST_CPUS / CPU_SETSIZE] = { 0 };
    for (size_t i = 0; i < count; i++)
        CPU_SET_S(cpus[i], sizeof mask, mask);
    return sched_setaffinity(0, sizeof mask, mask) == 0 ? 0 : errno;
}

void platform_null_system_calls(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        syscall(SYS_getppid);
}
