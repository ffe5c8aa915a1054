#include "run/peer.h"

#include "base/error.h"

#define GUEST_INTERFACE "eth1"
#define GUEST_PEER_ADDRESS "10.0.3.2"
#define SETUP_TIMEOUT_MS (60 * 1000)

const char *peer_why_not(Link *host, const Hypervisor *hypervisor)
{
    if (link_uid(host) != 0 || hypervisor->driver == DRIVER_SESSION)
        return "only root can give the guest a tap device";
    PathFacts tun;
    if (link_inspect_path(host, "/dev/net/tun", &tun, NULL) && !tun.exists)
        return "the host has no /dev/net/tun";
    if (!sandbox_check_available(host, NULL))
        return "the host has no user namespaces to confine their server";
    return NULL;
}

char *peer_name_tap(void)
{
    return g_strdup_printf("vmtax%08x", g_random_int());
}

static bool set_up(Link *link, const char *interface, const char *address, const char *pid,
                   int patience, GError **error)
{
    const char *argv[] = { LINK_AGENT_PROGRAM, "network", interface, address, pid, NULL };
    const Command command = { .argv = argv, .timeout_ms = SETUP_TIMEOUT_MS * patience };
    g_autofree char *output = link_run_checked(link, &command, error);
    return output || fail_prefix(error, "cannot connect the guest to its peer on the host");
}

Sandbox *peer_open(const SandboxBase *base, const CpuSet *cpus, const GuestRequest *request,
                   const Guest *guest, GError **error)
{
    const SandboxRequest sandbox_request = {
        .base = base,
        .cpus = cpus,
        .abort_fd = request->abort_fd,
    };
    g_autoptr(Sandbox) peer = sandbox_open(&sandbox_request, error);
    if (!peer)
        return NULL;
    g_autofree char *pid = g_strdup_printf("%d", peer->pid);
    if (!set_up(base->host, request->tap, PEER_ADDRESS, pid, request->patience, error) ||
        !set_up(guest->link, GUEST_INTERFACE, GUEST_PEER_ADDRESS, NULL, request->patience, error))
        return NULL;
    return g_steal_pointer(&peer);
}
