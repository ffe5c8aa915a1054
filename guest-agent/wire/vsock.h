/* Connecting to a guest over vsock, as the orchestrator does, or on a lab host its agent. */
#pragma once

#include <errno.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <linux/vm_sockets.h>

#define VSOCK_SSH_PORT 22
/* In an address for the agent's relay, the guest's context id follows. */
#define VSOCK_PREFIX "vsock:"

/* A socket to the guest's sshd, or -1 with errno set. */
static inline int vsock_connect(unsigned context_id)
{
    /* The kernel's own limit of two seconds is too short for an emulated guest. */
    const struct timeval limit = { .tv_sec = 60 };
    const struct sockaddr_vm address = { .svm_family = AF_VSOCK,
                                         .svm_port = VSOCK_SSH_PORT,
                                         .svm_cid = context_id };
    int fd = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, AF_VSOCK, SO_VM_SOCKETS_CONNECT_TIMEOUT, &limit, sizeof limit);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    int problem = errno;
    close(fd);
    errno = problem;
    return -1;
}
