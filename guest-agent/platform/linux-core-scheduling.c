/* Core scheduling: only threads with the same cookie run on one core at the same time. */
#include "platform/posix.h"

#include <sys/prctl.h>

/* From Linux 5.14. The headers of a system that builds vmtax may be older. */
#define SCHED_CORE_OPTION 62
#define SCHED_CORE_GET 0
#define SCHED_CORE_CREATE 1
#define SCOPE_THREAD 0
#define SCOPE_PROCESS 1

int platform_core_cookie_create(int pid)
{
    return prctl(SCHED_CORE_OPTION, SCHED_CORE_CREATE, pid, SCOPE_PROCESS, 0) == 0 ? 0 : errno;
}

int platform_core_cookie_get(int thread, uint64_t *cookie)
{
    return prctl(SCHED_CORE_OPTION, SCHED_CORE_GET, thread, SCOPE_THREAD, cookie) == 0 ? 0 : errno;
}
