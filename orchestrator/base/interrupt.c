#include "base/interrupt.h"

#include "base/error.h"
#include "base/progress.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

static atomic_int caught_signal;
static int wake_fd = -1;

static void on_signal(int number)
{
    int saved_errno = errno;
    caught_signal = number;
    eventfd_write(wake_fd, 1); /* NOLINT(bugprone-signal-handler): a plain write() */
    errno = saved_errno;
}

void interrupt_install(void)
{
    static const int stopping[] = { SIGINT, SIGTERM, SIGHUP };
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    for (size_t i = 0; i < G_N_ELEMENTS(stopping); i++) {
        struct sigaction inherited;
        sigaction(stopping[i], NULL, &inherited);
        /* nohup asks for a run that outlives its terminal. */
        if (stopping[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
            sigaction(stopping[i], &action, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
}

int interrupt_fd(void)
{
    return wake_fd;
}

bool interrupt_check(GError **error)
{
    progress_heartbeat(); /* every loop that waits comes by here */
    int number = caught_signal;
    if (number == 0)
        return true;
    static const char *const names[] = {
        [SIGINT] = "SIGINT", [SIGTERM] = "SIGTERM", [SIGHUP] = "SIGHUP"
    };
    return fail_as(error, ERROR_INTERRUPTED, INTERRUPTED_BY "%s", names[number]);
}

void interrupt_clear(void)
{
    eventfd_t count;
    caught_signal = 0;
    eventfd_read(wake_fd, &count);
}
