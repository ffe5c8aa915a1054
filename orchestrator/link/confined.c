/* A link whose agent hands it over to a second one, in a sandbox. */
#include "link/transport.h"

Link *link_open_beside(const Link *link, GError **error)
{
    return link_open_another(link, true, error);
}

bool link_enter_sandbox(Link *link, const Confinement *confinement, Confined *confined,
                        GError **error)
{
    ScopedBuffer request = { 0 };
    ScopedBuffer reply = { 0 };
    wire_put_text(&request, confinement->root);
    wire_put_text(&request, confinement->workspace);
    wire_put_int(&request, confinement->id);
    wire_put_int(&request, (int64_t)confinement->memory_mib);
    if (!link_call(link, WIRE_ENTER_SANDBOX, &request, 0, &reply, error))
        return false;
    WireReader reader = wire_reader(&reply);
    confined->pid = (int)wire_get_int_between(&reader, 2, G_MAXINT);
    confined->has_memory_limit = wire_get_int_between(&reader, 0, 1);
    return link_check_reply(link, &reader, error) && link_greet(link, error);
}
