/*
 * The claim is a name in the kernel's abstract socket namespace: any user can take it, it needs no
 * file system, and it goes with its process. A second name says who has it, and a few more how
 * far that run is.
 *
 * Since any user can take it, root's runs do not depend on it. Among themselves they have a lock
 * file that only root can open. A user who has the name is given notice by a connection from root,
 * and root takes the name once it is free.
 */
#include "platform/posix.h"
#include "wire/claim-names.h"

#include <sys/un.h>

#define CLAIM_NAME "vmtax/claim"
#define BACKLOG 1024
#define MOST_PROGRESS_LINES 4

/* These are never closed. */
static int name_socket = -1;
static Stream root_lock = STREAM_NONE;
static bool has_holder_name;
static bool has_notice;

/* Returns the socket, or -1 with errno set. `join` is bind() or connect(). */
static int open_name(const char *prefix, const char *name,
                     int (*join)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    char *text = address.sun_path + 1;
    snprintf(text, sizeof address.sun_path - 1, "%s%s", prefix, name);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(text);
    ScopedFd fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return fd >= 0 && join(fd, (struct sockaddr *)&address, size) == 0 ? fd_take(&fd) : -1;
}

/* Closes the connection. */
static int64_t find_peer(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool is_known = getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    close(connection);
    return is_known ? (int64_t)peer.uid : CLAIM_UNKNOWN_USER;
}

static int take_name(const Claim *claim, Buffer *rival, int64_t *rival_user)
{
    name_socket = open_name(CLAIM_NAME, "", bind);
    if (name_socket >= 0)
        return listen(name_socket, BACKLOG) == 0 ? 0 : errno;
    if (errno != EADDRINUSE)
        return errno;

    ScopedBuffer sockets = { 0 };
    platform_read_file("/proc/net/unix", &sockets);
    const char *name = strstr(buffer_text(&sockets), " @" WIRE_HOLDER_NAME);
    name = name ? name + strlen(" @" WIRE_HOLDER_NAME) : "an unknown run";
    buffer_append(rival, name, strcspn(name, "\n"));
    if (!claim->displaces || root_lock == STREAM_NONE)
        return EADDRINUSE;
    int connection = open_name(CLAIM_NAME, "", connect);
    *rival_user = connection < 0 ? CLAIM_UNKNOWN_USER : find_peer(connection);
    return *rival_user == 0 ? EADDRINUSE : 0;
}

/* The new names come before the old ones go, so that a reader finds one or the other. */
static void show_progress(const char *progress)
{
    static Buffer shown;
    static int sockets[MOST_PROGRESS_LINES];
    static int socket_count;
    static int64_t stamp_ms;
    if (strcmp(buffer_text(&shown), progress) == 0)
        return;
    buffer_clear(&shown);
    buffer_printf(&shown, "%s", progress);
    int64_t now_ms = platform_monotonic_ns() / 1000000;
    stamp_ms = now_ms > stamp_ms ? now_ms : stamp_ms + 1;

    int fresh[MOST_PROGRESS_LINES];
    int count = 0;
    for (const char *line = progress; *line && count < MOST_PROGRESS_LINES;) {
        int length = (int)strcspn(line, "\n");
        ScopedBuffer name = { 0 };
        buffer_printf(&name, "%lld %.*s", (long long)stamp_ms, length, line);
        fresh[count] = open_name(WIRE_PROGRESS_NAME, buffer_text(&name), bind);
        count += fresh[count] >= 0;
        line += length + (line[length] == '\n');
    }
    while (socket_count > 0)
        close(sockets[--socket_count]);
    for (; socket_count < count; socket_count++)
        sockets[socket_count] = fresh[socket_count];
}

int platform_claim_host(const Claim *claim, Buffer *rival, int64_t *rival_user)
{
    if (geteuid() == 0 && root_lock == STREAM_NONE) {
        int problem = platform_lock(claim->lock_path, &root_lock);
        if (problem == EAGAIN) {
            platform_read_file(claim->lock_path, rival);
            return EADDRINUSE;
        }
        /* Where /run cannot be written, the name alone must do. */
        if (!problem && ftruncate((int)root_lock, 0) == 0)
            platform_write(root_lock, claim->holder, strlen(claim->holder));
    }
    int problem = name_socket < 0 ? take_name(claim, rival, rival_user) : 0;
    if (problem)
        return problem;
    if (!has_holder_name)
        has_holder_name = open_name(WIRE_HOLDER_NAME, claim->holder, bind) >= 0;
    show_progress(claim->progress);

    /* Root gives notice by connecting. */
    for (int fd; name_socket >= 0 && (fd = accept4(name_socket, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        has_notice |= find_peer(fd) == 0 && geteuid() != 0;
    if (has_notice)
        buffer_printf(rival, "root has taken it for a run of its own");
    return has_notice ? EADDRINUSE : 0;
}
