/*
 * The claim is a name in the kernel's abstract socket namespace: any user can take it, it needs no
 * file system, and it goes with its process. A second name says who has it.
 */
#include "platform/host.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define CLAIM_NAME "vmtax/claim"
#define HOLDER_PREFIX "vmtax/holder/"

/* The socket is never closed, and never listens. */
static int take_name(const char *prefix, const char *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    char *text = address.sun_path + 1;
    snprintf(text, sizeof address.sun_path - 1, "%s%s", prefix, name);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(text);
    if (bind(fd, (struct sockaddr *)&address, size) == 0)
        return 0;
    int problem = errno;
    close(fd);
    return problem;
}

int platform_claim_host(const char *holder, Buffer *other)
{
    int problem = take_name(CLAIM_NAME, "");
    if (!problem)
        take_name(HOLDER_PREFIX, holder);
    if (problem != EADDRINUSE)
        return problem;
    ScopedBuffer sockets = { 0 };
    platform_read_file("/proc/net/unix", &sockets);
    const char *name = strstr(buffer_text(&sockets), " @" HOLDER_PREFIX);
    name = name ? name + strlen(" @" HOLDER_PREFIX) : "an unknown run";
    buffer_append(other, name, strcspn(name, "\n"));
    return problem;
}
