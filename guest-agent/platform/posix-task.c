/*
 * Each task has a keeper: a forked subreaper, so that whatever the command starts stays below it,
 * apart from other tasks. The keeper ends its task when the agent shuts their socket, or dies.
 */
#include "frame.h"
#include "platform/posix.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct Task {
    pid_t keeper;
    int control;
    Task *next;
};

static Task *tasks;

static bool is_keeper(int pid)
{
    for (const Task *task = tasks; task; task = task->next)
        if (task->keeper == pid)
            return true;
    return false;
}

int platform_task_start(const TaskSpec *spec, Task **task)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    Task *started = malloc(sizeof *started);
    pid_t keeper = started ? fork() : -1;
    if (keeper == 0)
        posix_keep_task(spec, ends[1]);

    int problem = errno;
    close(ends[1]);
    if (keeper < 0) {
        close(ends[0]);
        free(started);
        return problem;
    }
    *started = (Task){ .keeper = keeper, .control = ends[0], .next = tasks };
    *task = tasks = started;
    return 0;
}

Stream platform_task_stream(const Task *task)
{
    return task->control;
}

bool platform_task_finish(Task *task, Buffer *result)
{
    WireType type;
    shutdown(task->control, SHUT_WR);
    bool reported = frame_receive(task->control, &type, result);
    close(task->control);
    waitpid(task->keeper, NULL, 0);

    Task **link = &tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    free(task);

    /* A keeper that was killed has left its processes to us. */
    if (!reported)
        posix_end_descendants(is_keeper);
    return reported;
}
