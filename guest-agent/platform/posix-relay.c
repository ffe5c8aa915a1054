/* Carries a connection from a controller to a socket that only this host can reach. */
#include "platform/host.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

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

static void *copy_input(void *socket)
{
    copy(STDIN_FILENO, *(const int *)socket);
    shutdown(*(const int *)socket, SHUT_RDWR);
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
