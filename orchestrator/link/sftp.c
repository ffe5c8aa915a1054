/*
 * Sends a program to a guest that has no shell to be counted on. libssh's SFTP blocks, so a thread
 * does it, while the caller waits as for anything else on a link.
 */
#include "link/sftp.h"

#include "base/base.h"
#include "link/transport.h"

#include <fcntl.h>
#include <libssh/sftp.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#define PIECE_SIZE 32768 /* what every server must take */

typedef struct {
    ssh_session session;
    const char *name;
    GBytes *content;
    int done_fd;
    GError *error;
} Upload;

/* libssh's messages can quote the peer. */
static bool fail_upload(Upload *upload, const char *what)
{
    g_autofree char *reason = text_one_line(ssh_get_error(upload->session));
    return fail(&upload->error, "%s%s%s", what, reason[0] ? ": " : "", reason);
}

static bool write_file(Upload *upload, sftp_session sftp)
{
    sftp_file file = sftp_open(sftp, upload->name, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    if (!file)
        return fail_upload(upload, "it is in use, or the user's home cannot be written to");
    size_t size, done = 0;
    const char *bytes = g_bytes_get_data(upload->content, &size);
    for (ssize_t put = 1; put > 0 && done < size; done += MAX(put, 0))
        put = sftp_write(file, bytes + done, MIN(size - done, PIECE_SIZE));
    if (done < size)
        fail_upload(upload, "a write failed");
    bool closed = sftp_close(file) == SSH_OK;
    return done == size && (closed || fail_upload(upload, "closing it failed"));
}

static gpointer run_upload(gpointer data)
{
    Upload *upload = data;
    sftp_session sftp = sftp_new(upload->session);
    if (!sftp)
        fail_upload(upload, "the guest's sshd offers no SFTP; its sshd_config needs the line "
                            "'Subsystem sftp sftp-server.exe'");
    else if (sftp_init(sftp) != SSH_OK)
        fail(&upload->error, "the guest's SFTP server does not answer; it may be missing, or the "
                             "login shell's profile may print into its stream");
    else
        write_file(upload, sftp);
    sftp_free(sftp);
    eventfd_write(upload->done_fd, 1);
    return NULL;
}

bool link_sftp_upload(ssh_session session, const char *name, GBytes *content, int timeout_s,
                      int abort_fd, GError **error)
{
    ScopedFd done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    /* Our own, since libssh closes its descriptor on an error. */
    ScopedFd socket_fd = fcntl(ssh_get_fd(session), F_DUPFD_CLOEXEC, 0);
    if (done_fd < 0 || socket_fd < 0)
        return fail_errno(error, "cannot upload %s: cannot watch the connection", name);

    Upload upload = { session, name, content, .done_fd = done_fd };
    ssh_set_blocking(session, 1);
    GThread *thread = g_thread_new("sftp", run_upload, &upload);
    int64_t deadline_us = g_get_monotonic_time() + timeout_s * G_TIME_SPAN_SECOND;
    const struct pollfd done = { .fd = done_fd, .events = POLLIN };
    bool finished = true;
    for (eventfd_t count; finished && eventfd_read(done_fd, &count) != 0;)
        finished = link_wait(done, true, abort_fd, deadline_us, error);
    if (!finished)
        shutdown(socket_fd, SHUT_RDWR);
    g_thread_join(thread);
    ssh_set_blocking(session, 0);
    g_autoptr(GError) problem = upload.error;
    if (!finished)
        return fail_prefix(error, "cannot upload %s", name);
    return !problem || fail(error, "cannot upload %s: %s", name, problem->message);
}
