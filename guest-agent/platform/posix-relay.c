/* Carries a connection from a controller to a socket that only this host can reach. */
#include "platform/host.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define STAND_IN_PERIOD_MS (20 * 1000)
#define STAND_INS 2

static int connect_to(const struct sockaddr *address, socklen_t size, Stream *stream)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    if (connect(fd, address, size) != 0) {
        int problem = errno;
        close(fd);
        return problem;
    }
    if (address->sa_family == AF_INET)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    *stream = fd;
    return 0;
}

int platform_connect(const char *address, Stream *stream)
{
    if (*address == '/') {
        struct sockaddr_un path = { .sun_family = AF_UNIX };
        snprintf(path.sun_path, sizeof path.sun_path, "%s", address);
        return connect_to((struct sockaddr *)&path, sizeof path, stream);
    }
    char *end = NULL;
    long number = strtol(address, &end, 10);
    if (*end || number < 1 || number > UINT16_MAX)
        return EINVAL;
    const struct sockaddr_in port = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)number),
        .sin_addr = { htonl(INADDR_LOOPBACK) },
    };
    return connect_to((const struct sockaddr *)&port, sizeof port, stream);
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
 * 60 s. So the relay answers for a silent controller twice, which makes that 70 s.
 */
static void await_controller(int daemon)
{
    /* The length, the keepalive program, its version, PONG, a message, no serial, and OK. */
    const uint32_t pong[] = { htonl(28), htonl(0x6b656570), htonl(1), htonl(2), htonl(2), 0, 0 };
    struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
    for (int i = 0; i < STAND_INS && poll(&input, 1, STAND_IN_PERIOD_MS) == 0; i++)
        platform_write(daemon, (const char *)pong, sizeof pong);
}

static bool read_exactly(void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = read(STDIN_FILENO, (char *)bytes + done, size - done);
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

/* A message of libvirt's starts with its whole length. An answer can only go between two. */
static bool copy_message(int daemon)
{
    uint32_t length;
    await_controller(daemon);
    if (!read_exactly(&length, sizeof length) || ntohl(length) < sizeof length ||
        !platform_write(daemon, (const char *)&length, sizeof length))
        return false;
    char piece[65536];
    for (size_t left = ntohl(length) - sizeof length; left > 0;) {
        size_t size = left < sizeof piece ? left : sizeof piece;
        if (!read_exactly(piece, size) || !platform_write(daemon, piece, size))
            return false;
        left -= size;
    }
    return true;
}

/* A socket with a path is libvirt's, and a port is a guest's. */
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
