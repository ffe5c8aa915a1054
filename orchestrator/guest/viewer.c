#include "guest/viewer.h"

#include "base/base.h"
#include "link/lab.h"

#include <libvirt/virterror.h>

static const char *const read_only_sockets[] = { "/run/libvirt/virtqemud-sock-ro",
                                                 "/run/libvirt/libvirt-sock-ro", NULL };

struct Viewer {
    const Lab *lab;
    char *uri;
    virConnect *connection; /* NULL while the daemon is away */
};

static void ignore_error(void *unused G_GNUC_UNUSED, virError *error G_GNUC_UNUSED)
{
}

static bool connect_anew(Viewer *viewer, GError **error)
{
    g_clear_pointer(&viewer->connection, virConnectClose);
    g_autoptr(LabTunnel) tunnel =
        viewer->lab ? lab_tunnel_open(viewer->lab, read_only_sockets, error) : NULL;
    if (viewer->lab && !tunnel)
        return false;
    g_autofree char *tunnelled =
        tunnel ? g_strconcat("qemu+unix:///system?socket=", lab_tunnel_path(tunnel), NULL) : NULL;
    viewer->connection = virConnectOpenReadOnly(text_or(tunnelled, viewer->uri));
    return viewer->connection || hypervisor_fail(error, "cannot connect to %s", viewer->uri);
}

static bool has_socket(Link *host)
{
    for_each_text(path, read_only_sockets) {
        PathFacts socket;
        if (link_inspect_path(host, path, &socket, NULL) && socket.exists)
            return true;
    }
    return false;
}

bool viewer_open(const char *uri, Link *host, Viewer **viewer, GError **error)
{
    bool is_optional = !uri || link_lab(host);
    if (g_strcmp0(uri, "qemu:///embed") == 0 || (is_optional && !has_socket(host)))
        return true;
    /* libvirt would otherwise start a session's daemon. */
    g_setenv("LIBVIRT_AUTOSTART", "0", true);
    virSetErrorFunc(NULL, ignore_error);
    Viewer *opened = g_new0(Viewer, 1);
    *opened = (Viewer){ .lab = link_lab(host), .uri = g_strdup(text_or(uri, "qemu:///system")) };
    if (!connect_anew(opened, error)) {
        viewer_close(opened);
        return false;
    }
    *viewer = opened;
    return true;
}

void viewer_close(Viewer *viewer)
{
    g_clear_pointer(&viewer->connection, virConnectClose);
    g_free(viewer->uri);
    g_free(viewer);
}

int viewer_list_domains(Viewer *viewer, unsigned flags, virDomain ***list, GError **error)
{
    int count = viewer->connection ? virConnectListAllDomains(viewer->connection, list, flags) : -1;
    /* The daemon may have been restarted. */
    if (count < 0 && connect_anew(viewer, error) &&
        (count = virConnectListAllDomains(viewer->connection, list, flags)) < 0)
        hypervisor_fail(error, "cannot list libvirt's domains");
    return count;
}
