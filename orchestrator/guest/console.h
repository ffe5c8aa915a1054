/* A guest's serial console: its sign of life, its last words, and the news of its death. */
#pragma once

#include <glib.h>
#include <libvirt/libvirt.h>

typedef struct Console Console;

/* Attach while the domain is paused, so that nothing is missed, and detach before its end. */
Console *console_attach(virDomain *domain, GError **error);
void console_detach(Console *console);

/* Waits for init's ready line, and returns the host key on it. `abort_fd` ends the wait. */
char *console_await_host_key(Console *console, int timeout_s, int abort_fd, GError **error);
/* Readable once the guest has stopped. */
int console_ended_fd(const Console *console);
/* The last lines, printable and indented; "" if there were none. */
char *console_tail(Console *console);
