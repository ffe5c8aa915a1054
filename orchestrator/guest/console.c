/* libvirt's event thread fills the buffer, so the console is shared and counted. */
#include "guest/console.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/pattern.h"
#include "guest/hypervisor.h"
#include "init.h"
#include "link/link.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define ED25519_KEY "ssh-ed25519 [A-Za-z0-9+/]{68}"
#define ECDSA_KEY "ecdsa-sha2-nistp256 [A-Za-z0-9+/]{139}="
#define KEPT_BYTES 16384
#define SHOWN_LINES 25
#define CONNECTION_POLL_MS 1000

struct Console {
    virConnect *connection; /* which the stream keeps */
    virStream *stream;
    GMutex mutex;
    GString *text;
    int changed_fd;
    int ended_fd;
};

static void clear_console(gpointer data)
{
    Console *console = data;
    g_mutex_clear(&console->mutex);
    g_string_free(console->text, true);
    close(console->changed_fd);
    close(console->ended_fd);
}

static void release_console(void *console)
{
    g_atomic_rc_box_release_full(console, clear_console);
}

static void on_stream_event(virStream *stream, int events, void *data)
{
    Console *console = data;
    char buffer[4096];
    int length = virStreamRecv(stream, buffer, sizeof(buffer));
    bool would_block = length == -2;
    if (length > 0) {
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console->mutex);
        for (int i = 0; i < length; i++)
            if (buffer[i] != '\0')
                g_string_append_c(console->text, buffer[i]);
        if (console->text->len > KEPT_BYTES)
            g_string_erase(console->text, 0, (gssize)(console->text->len - KEPT_BYTES));
        eventfd_write(console->changed_fd, 1);
    } else if (!would_block || (events & (VIR_STREAM_EVENT_ERROR | VIR_STREAM_EVENT_HANGUP))) {
        eventfd_write(console->ended_fd, 1);
        virStreamEventUpdateCallback(stream, 0);
    }
}

Console *console_attach(virDomain *domain, GError **error)
{
    Console *console = g_atomic_rc_box_new0(Console);
    g_mutex_init(&console->mutex);
    console->text = g_string_new(NULL);
    console->changed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    console->ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    console->connection = virDomainGetConnect(domain);
    console->stream = virStreamNew(console->connection, VIR_STREAM_NONBLOCK);
    int events = VIR_STREAM_EVENT_READABLE | VIR_STREAM_EVENT_ERROR | VIR_STREAM_EVENT_HANGUP;
    if (console->stream && virDomainOpenConsole(domain, NULL, console->stream, 0) == 0) {
        if (virStreamEventAddCallback(console->stream, events, on_stream_event,
                                      g_atomic_rc_box_acquire(console), release_console) == 0)
            return console;
        release_console(console);
    }
    hypervisor_fail(error, "cannot open the guest's console");
    console_detach(console);
    return NULL;
}

void console_detach(Console *console)
{
    if (!console)
        return;
    if (console->stream) {
        virStreamEventRemoveCallback(console->stream);
        /* libvirt can deadlock if a console is closed while its domain is being freed. */
        struct pollfd ended = { .fd = console->ended_fd, .events = POLLIN };
        if (poll(&ended, 1, 0) == 0)
            virStreamAbort(console->stream);
        virStreamFree(console->stream);
    }
    release_console(console);
}

char *console_await_host_key(Console *console, int timeout_s, int abort_fd, GError **error)
{
    const char *ready_line = link_allows_ed25519() ? GUEST_READY_SIGN "(" ED25519_KEY "|" ECDSA_KEY
                                                                      ")\\s"
                                                   : GUEST_READY_SIGN "(" ECDSA_KEY ")\\s";
    int64_t deadline_us = g_get_monotonic_time() + (int64_t)timeout_s * G_USEC_PER_SEC;
    struct pollfd waits[] = {
        { .fd = abort_fd, .events = POLLIN },
        { .fd = console->changed_fd, .events = POLLIN },
        { .fd = interrupt_fd(), .events = POLLIN },
    };
    while (interrupt_check(error)) {
        eventfd_t changes;
        eventfd_read(console->changed_fd, &changes);
        g_mutex_lock(&console->mutex);
        char *key = pattern_fetch(ready_line, console->text->str, 1);
        g_mutex_unlock(&console->mutex);
        if (key)
            return key;
        int64_t left_ms = (deadline_us - g_get_monotonic_time()) / 1000;
        if (waits[0].revents)
            return null_after(fail(error, "the guest stopped while booting"));
        /* A stream hears nothing of its daemon's end. */
        if (virConnectIsAlive(console->connection) == 0)
            return null_after(
                fail(error, "the connection to libvirt was lost while the guest booted"));
        if (left_ms <= 0)
            return null_after(fail(error, "the guest was not ready after %d s", timeout_s));
        poll(waits, G_N_ELEMENTS(waits), (int)MIN(left_ms, CONNECTION_POLL_MS));
    }
    return NULL;
}

int console_ended_fd(const Console *console)
{
    return console->ended_fd;
}

char *console_tail(Console *console)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&console->mutex);
    const char *text = console->text->str;
    /* After a panic's reason come dozens of lines of registers and stack, which would hide it. */
    const char *panic = strstr(text, "Kernel panic - ");
    gssize length = panic ? panic + strcspn(panic, "\r\n") - text : (gssize)console->text->len;
    return text_tail(text, length, SHOWN_LINES);
}
