#include "platform/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool close_keeping_errno(int fd, bool result)
{
    int saved = errno;
    if (fd >= 0)
        close(fd);
    errno = saved;
    return result;
}

static bool move_interface(int index, int namespace_fd)
{
    const struct {
        struct nlmsghdr header;
        struct ifinfomsg link;
        struct rtattr attribute;
        uint32_t namespace_fd;
    } request = {
        .header = { sizeof(request), RTM_SETLINK, NLM_F_REQUEST | NLM_F_ACK, 0, 0 },
        .link = { .ifi_index = index },
        .attribute = { RTA_LENGTH(sizeof(uint32_t)), IFLA_NET_NS_FD },
        .namespace_fd = (uint32_t)namespace_fd,
    };
    struct {
        struct nlmsghdr header;
        struct nlmsgerr answer;
    } reply = { 0 };
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
        recv(fd, &reply, sizeof(reply), 0) < 0)
        return close_keeping_errno(fd, false);
    errno = -reply.answer.error;
    return close_keeping_errno(fd, reply.answer.error == 0);
}

bool platform_network_hand_over(const char *interface, int pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
    unsigned index = if_nametoindex(interface);
    int fd = index ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    return close_keeping_errno(fd, fd >= 0 && move_interface((int)index, fd) &&
                                       setns(fd, CLONE_NEWNET) == 0);
}

static bool disable_ipv6(const char *interface)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/sys/net/ipv6/conf/%s/disable_ipv6", interface);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return close_keeping_errno(fd, fd < 0 ? errno == ENOENT : write(fd, "1", 1) == 1);
}

static bool set_address(int fd, const char *interface, unsigned long kind, const char *address)
{
    const struct sockaddr_in ip = { .sin_family = AF_INET, .sin_addr.s_addr = inet_addr(address) };
    struct ifreq request = { 0 };
    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
    memcpy(&request.ifr_addr, &ip, sizeof(ip));
    return ioctl(fd, kind, &request) == 0;
}

bool platform_network_bring_up(const char *interface, const char *address)
{
    struct ifreq request = { .ifr_flags = IFF_UP };
    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return close_keeping_errno(fd,
                               fd >= 0 && disable_ipv6(interface) &&
                                   set_address(fd, interface, SIOCSIFADDR, address) &&
                                   set_address(fd, interface, SIOCSIFNETMASK, "255.255.255.0") &&
                                   ioctl(fd, SIOCSIFFLAGS, &request) == 0);
}
