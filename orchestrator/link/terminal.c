/*
 * A command in the agent's machine on the user's own terminal. That is raw meanwhile, so every key
 * but one goes to the command, and all that the command prints comes back unchanged, as with ssh.
 */
#include "base/base.h"
#include "link/transport.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <termios.h>

#define LEAVING_KEY '\x1d' /* Ctrl-] */

typedef struct {
    Conversation conversation;
    Link *link;
    int screen;
    struct winsize window; /* as the agent knows it */
    bool has_left;
} Relay;

/* Returns whether its size has changed. */
static bool put_window(Relay *relay, Buffer *payload)
{
    const struct winsize before = relay->window;
    ioctl(relay->conversation.fd, TIOCGWINSZ, &relay->window);
    wire_put_int(payload, relay->window.ws_row);
    wire_put_int(payload, relay->window.ws_col);
    return before.ws_row != relay->window.ws_row || before.ws_col != relay->window.ws_col;
}

static void show(Conversation *conversation, const char *bytes, size_t count)
{
    const Relay *relay = (Relay *)conversation;
    for (ssize_t put; count > 0 && (put = write(relay->screen, bytes, count)) > 0; count -= put)
        bytes += put;
}

static bool send_keys(Conversation *conversation, bool has_input, GError **error)
{
    Relay *relay = (Relay *)conversation;
    char keys[4096];
    ssize_t count = has_input ? read(conversation->fd, keys, sizeof keys) : 0;
    relay->has_left = has_input && (count <= 0 || memchr(keys, LEAVING_KEY, count));
    if (relay->has_left)
        return fail_as(error, ERROR_INTERRUPTED, "the terminal was left");
    ScopedBuffer payload = { 0 };
    if (!put_window(relay, &payload) && !has_input)
        return true;
    wire_put_bytes(&payload, has_input ? keys : "", count);
    link_queue_frame(relay->link, WIRE_KEYS, &payload);
    return true;
}

bool link_run_on_terminal(Link *link, const Command *command, int keyboard, int screen,
                          GError **error)
{
    struct termios usual;
    if (tcgetattr(keyboard, &usual) != 0)
        return fail_errno(error, "cannot use the terminal");
    Relay relay = { { show, send_keys, keyboard }, .link = link, .screen = screen };
    ScopedBuffer request = { 0 };
    link_put_command(&request, command, LINK_LONGEST_WORK_MS);
    put_window(&relay, &request);

    struct termios raw = usual;
    cfmakeraw(&raw);
    tcsetattr(keyboard, TCSADRAIN, &raw);
    g_autoptr(GError) problem = NULL;
    link_join(link, &relay.conversation);
    g_autoptr(CommandResult) result =
        link_call_for_result(link, WIRE_RUN_ON_TERMINAL, &request, LINK_LONGEST_WORK_MS, &problem);
    link_join(link, NULL);
    tcsetattr(keyboard, TCSADRAIN, &usual);

    if (!result)
        return relay.has_left || fail_with(error, &problem);
    return result->end != COMMAND_NOT_STARTED || fail(error, "%s", result->err->str);
}
