/*
 * The agent's two networking subcommands. `network` sets up one end of the private network between
 * a guest and its peer. `relay` carries a controller's connection to a socket that only this host
 * can reach.
 */
#include "platform/benchmarks.h"
#include "platform/posix.h"
#include "wire/vsock.h"

#include <arpa/inet.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/un.h>

int platform_network_hand_over(const char *interface, int pid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
    int index = (int)if_nametoindex(interface);
    ScopedFd namespace_fd = index ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (namespace_fd < 0)
        return errno;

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
    ScopedFd fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0 || send(fd, &request, sizeof(request), 0) < 0 ||
        recv(fd, &reply, sizeof(reply), 0) < 0)
        return errno;
    if (reply.answer.error)
        return -reply.answer.error;
    return setns(namespace_fd, CLONE_NEWNET) == 0 ? 0 : errno;
}

static bool set_address(int fd, struct ifreq request, unsigned long kind, const char *address)
{
    const struct sockaddr_in ip = { .sin_family = AF_INET, .sin_addr.s_addr = inet_addr(address) };
    memcpy(&request.ifr_addr, &ip, sizeof(ip));
    return ioctl(fd, kind, &request) == 0;
}

int platform_network_bring_up(const char *interface, const char *address)
{
    char path[96];
    snprintf(path, sizeof(path), "/proc/sys/net/ipv6/conf/%s/disable_ipv6", interface);
    int problem = platform_write_setting(path, "1");
    if (problem && problem != ENOENT)
        return problem;
    struct ifreq request = { .ifr_flags = IFF_UP };
    snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
    ScopedFd fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_up = fd >= 0 && set_address(fd, request, SIOCSIFADDR, address) &&
                 set_address(fd, request, SIOCSIFNETMASK, "255.255.255.0") &&
                 ioctl(fd, SIOCSIFFLAGS, &request) == 0;
    return is_up ? 0 : errno;
}

#define KEEPALIVE_PERIOD_MS (20 * 1000)
#define KEEPALIVES 2

int platform_connect(const char *address, Stream *stream)
{
    if (strncmp(address, VSOCK_PREFIX, strlen(VSOCK_PREFIX)) == 0) {
        unsigned long context_id = strtoul(address + strlen(VSOCK_PREFIX), NULL, 10);
        /* The lower ones lead to this machine and its own hypervisor. */
        if (context_id <= VMADDR_CID_HOST || context_id >= VMADDR_CID_ANY)
            return EINVAL;
        *stream = vsock_connect((unsigned)context_id);
        return *stream < 0 ? errno : 0;
    }
    if (*address != '/') {
        char *end = NULL;
        long port = strtol(address, &end, 10);
        if (*end || port < 1 || port > UINT16_MAX)
            return EINVAL;
        return platform_loopback_connect((int)port, stream);
    }
    struct sockaddr_un path = { .sun_family = AF_UNIX };
    snprintf(path.sun_path, sizeof path.sun_path, "%s", address);
    ScopedFd fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&path, sizeof path) != 0)
        return errno;
    *stream = fd_take(&fd);
    return 0;
}

static void copy(int from, int to)
{
    char piece[65536];
    for (ssize_t got; (got = read(from, piece, sizeof piece)) > 0;)
        if (!platform_write(to, piece, (size_t)got))
            return;
}

/*
 * libvirt's daemon drops a client that is silent for 30 s, and destroys its guest, while SSH waits
 * 60 s. So the relay answers for a silent controller twice, which makes that 70 s. An answer can
 * only go between two messages, each of which starts with its whole length.
 */
static bool copy_message(int daemon)
{
    /* The length, the keepalive program, its version, PONG, a message, no serial, and OK. */
    const uint32_t pong[] = { htonl(28), htonl(0x6b656570), htonl(1), htonl(2), htonl(2), 0, 0 };
    struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
    for (int i = 0; i < KEEPALIVES && poll(&input, 1, KEEPALIVE_PERIOD_MS) == 0; i++)
        platform_write(daemon, (const char *)pong, sizeof pong);

    uint32_t length;
    if (!platform_read(STDIN_FILENO, (char *)&length, sizeof length) ||
        ntohl(length) < sizeof length ||
        !platform_write(daemon, (const char *)&length, sizeof length))
        return false;
    char piece[65536];
    for (size_t left = ntohl(length) - sizeof length; left > 0;) {
        size_t size = left < sizeof piece ? left : sizeof piece;
        if (!platform_read(STDIN_FILENO, piece, size) || !platform_write(daemon, piece, size))
            return false;
        left -= size;
    }
    return true;
}

/* A socket with a path is libvirt's, and any other is a guest's. */
static void *copy_input(void *socket)
{
    int fd = *(const int *)socket;
    int family = AF_INET;
    getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof family });
    if (family == AF_UNIX) {
        while (copy_message(fd))
            continue;
    } else {
        copy(STDIN_FILENO, fd);
    }
    shutdown(fd, SHUT_RDWR);
    return NULL;
}

/* A thread for each direction, so that a full one cannot stop the other. */
int platform_relay(Stream stream)
{
    static int socket;
    socket = (int)stream;
    signal(SIGPIPE, SIG_IGN);
    pthread_t thread;
    int problem = pthread_create(&thread, NULL, copy_input, &socket);
    if (!problem)
        copy(socket, STDOUT_FILENO);
    return problem;
}

void platform_end_output(Stream socket)
{
    shutdown((int)socket, SHUT_WR);
}
