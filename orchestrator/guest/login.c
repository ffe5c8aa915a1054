#include "guest/login.h"

#include "base/base.h"
#include "base/resource.h"
#include "init.h"

#define LOGIN_TIMEOUT_S 30
#define LONGEST_LOGIN_TIMEOUT_S 90 /* it is also how long a guest that hangs is waited for */
#define RETRY_MS 2000
/* sshd turns users away while the system starts, but each refusal counts against us in some. */
#define MOST_REFUSALS 4
#define REFUSAL_RETRY_MS 5000

GuestLogin login_describe(const Guest *guest)
{
    const ImageSpec *spec = guest->request.disk->spec;
    return (GuestLogin){
        .lab = link_lab(guest->host),
        .port = guest->ssh_port,
        .context_id = guest->context_id,
        .user = spec->user,
        .key_path = spec->key_path,
        .host_key = guest->host_key,
        .agent_path = GUEST_AGENT,
        .timeout_s = MIN(LOGIN_TIMEOUT_S * guest->request.patience, LONGEST_LOGIN_TIMEOUT_S),
        .abort_fd = guest->abort_fd,
    };
}

static bool explain_login(const Guest *guest, const GError *last, GError **error)
{
    const char *user = guest->request.disk->spec->user;
    if (error_is(last, ERROR_NOT_FOUND))
        return fail(error,
                    "no SSH server answered in %d s; the guest needs one on port 22, and DHCP on "
                    "its first card. If it is only slow, raise boot-limit",
                    guest_boot_timeout_s(guest));
    if (error_is(last, ERROR_REFUSED))
        return fail(error,
                    "the guest's SSH server turned down the user '%s'; check user= and key= in the "
                    "study's <%s>. A password cannot be used",
                    user, guest->kind->element);
    if (error_is(last, ERROR_INCOMPATIBLE))
        return fail(error, "%s", last->message);
    if (error_is(last, ERROR_INTERRUPTED) || !guest->kind->uses_sudo || g_str_equal(user, "root"))
        return fail_as(error, last->code, "%s", last->message);
    return fail(error, "%s; check that the user '%s' has sudo without a password", last->message,
                user);
}

/* A system that takes its agent by an upload starts sshd and its network when it sees fit. */
static bool keep_trying(Guest *guest, GuestLogin login, int64_t start_us, GError **error)
{
    int64_t deadline_us = start_us + guest_boot_timeout_s(guest) * G_TIME_SPAN_SECOND;
    const Resource *program = resource_find(guest->kind->agent);
    g_autoptr(GBytes) agent = g_bytes_new_static(program->data, resource_size(program));
    login.agent = agent;
    for (int refusals = 0;;) {
        g_autoptr(GError) problem = NULL;
        guest->link = link_open_guest(&login, &problem);
        if (guest->link)
            return true;
        bool is_refused = error_is(problem, ERROR_REFUSED);
        bool may_pass =
            is_refused ? ++refusals < MOST_REFUSALS
                       : error_is(problem, ERROR_NOT_FOUND) && g_get_monotonic_time() < deadline_us;
        if (!may_pass)
            return explain_login(guest, problem, error);
        if (!guest_pause(guest, is_refused ? REFUSAL_RETRY_MS : RETRY_MS, error))
            return false;
    }
}

bool login_with_boot_key(Guest *guest, GError **error)
{
    int64_t start_us = g_get_monotonic_time();
    guest->host_key =
        console_await_host_key(guest->console, guest_boot_timeout_s(guest), guest->abort_fd, error);
    if (!guest->host_key)
        return false;
    guest_enter_stage(guest, GUEST_LOGGING_IN);
    GuestLogin login = login_describe(guest);
    login.key = guest->key;
    if (guest->kind->agent)
        return keep_trying(guest, login, start_us, error);
    guest->link = link_open_guest(&login, error);
    return guest->link != NULL;
}

/* Its host key cannot be known beforehand, but its port is one that our own QEMU has bound. */
bool login_with_users_key(Guest *guest, GuestLogin login, GError **error)
{
    guest_enter_stage(guest, GUEST_LOGGING_IN);
    login.seen_host_key = &guest->host_key;
    return keep_trying(guest, login, g_get_monotonic_time(), error);
}
