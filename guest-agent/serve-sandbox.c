#include "serve.h"

#include <limits.h>

#define MOST_MEMORY_MIB (INT64_C(1) << 40)

WireType serve_enter_sandbox(Session *session, WireReader *request, Buffer *reply)
{
    SandboxSpec spec = { .root = wire_get_text(request) };
    spec.workspace = wire_get_text(request);
    spec.id = wire_get_int_between(request, 1, UINT_MAX - 1);
    spec.memory_mib = wire_get_int_between(request, 0, MOST_MEMORY_MIB);
    if (!wire_finished(request) || (*spec.root && (*spec.root != '/' || *spec.workspace != '/')))
        return serve_malformed(reply);

    ScopedBuffer reason = { 0 };
    if (!platform_sandbox_start(&spec, &session->sandbox, &reason))
        return wire_put_error(reply, WIRE_FAILED, "%s", buffer_text(&reason));
    wire_put_int(reply, session->sandbox.pid);
    wire_put_int(reply, session->sandbox.cgroup.length > 0);
    return WIRE_OK;
}
