#include "cpus.h"

#include "platform/platform.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

WireType cpus_move_to(WireReader *request, Buffer *reply)
{
    int *cpus = calloc(request->left / sizeof(int64_t) + 1, sizeof *cpus);
    size_t count = 0;
    while (cpus && wire_has_more(request))
        cpus[count++] = (int)wire_get_int_between(request, 0, INT_MAX);
    bool valid = cpus && wire_finished(request);
    int problem = valid ? platform_set_cpus(cpus, count) : 0;
    free(cpus);
    if (!valid)
        return wire_put_error(reply, WIRE_FAILED, "the list of CPUs is malformed");
    return problem ? wire_put_error(reply, WIRE_FAILED, "%s", strerror(problem)) : WIRE_OK;
}
