/* KVM announces each new virtual machine with a uevent, so watching for one costs nothing. */
#include "platform/posix.h"

#include <errno.h>
#include <linux/netlink.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define KERNEL_UEVENT_GROUP 1

/* A container with users of its own is sent no uevents, though it may listen. */
static bool in_initial_user_namespace(void)
{
    ScopedBuffer map = { 0 };
    int problem = platform_read_file("/proc/self/uid_map", &map);
    return problem == ENOENT || strstr(buffer_text(&map), " 4294967295\n");
}

Stream platform_watch_vms(void)
{
    if (!in_initial_user_namespace())
        return STREAM_NONE;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
    const struct sockaddr_nl address = { .nl_family = AF_NETLINK,
                                         .nl_groups = KERNEL_UEVENT_GROUP };
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    platform_close(fd);
    return STREAM_NONE;
}

bool platform_vm_was_created(Stream watch)
{
    static const char device[] = "/misc/kvm";
    static const char creation[] = "EVENT=create";
    bool created = false;
    char event[4096];
    ssize_t length;
    while ((length = recv((int)watch, event, sizeof event, 0)) > 0)
        created = created || (memmem(event, length, device, sizeof device) &&
                              memmem(event, length, creation, sizeof creation));
    /* After an overflow, anything may have been missed. */
    return created || errno != EAGAIN;
}
