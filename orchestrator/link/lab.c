/*
 * A host that is reached over SSH. Logging in finds the agent there, or else sends it. Each link
 * then runs an agent of its own over the one shared connection. The agent also relays connections
 * to libvirt and to guests, so sshd need allow no forwarding, and sudo covers those too.
 *
 * The scripts here pass through the login's shell, which may be csh or fish, so each is one line
 * with no single quote, backslash or exclamation mark.
 */
#include "link/lab.h"

#include "base/base.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/resource.h"
#include "link/openssh.h"
#include "link/transport.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PLATFORM "Linux x86_64"

struct Lab {
    Link *local;        /* removes the sockets if we are killed */
    Workspace *sockets; /* in /tmp, since their paths must be short */
    OpenSsh ssh;
    LabAgent agent;
};

static const char survey_script[] =
    "uname -sm; if [ $(id -u) = 0 ]; then echo root; "
    "elif sudo -n sh -c : 2>/dev/null; then echo sudo; else echo user; fi; "
    "echo \"${XDG_CACHE_HOME:-$HOME/.cache}\"";

/* Arguments: the hash, then paths. An agent that was sent is marked as wanted just now. */
static const char search_script[] =
    "sum=$1; shift; for path; do "
    "[ -x \"$path\" ] && [ \"$(sha256sum <\"$path\")\" = \"$sum  -\" ] || continue; "
    "case $path in */agents/*) touch -c \"${path%/*}\" 2>/dev/null;; esac; "
    "echo \"$path\"; break; done; exit 0";

/* Arguments: the hash and the directory. The agent appears only once it is whole and runs. */
static const char upload_script[] =
    "umask 022; mkdir -p \"$2\" && cd \"$2\" || exit; new=.new-$$; "
    "cat >$new && [ \"$(sha256sum <$new)\" = \"$1  -\" ] && chmod 755 $new && "
    "./$new --version >/dev/null && sync $new && mv $new " LINK_AGENT_PROGRAM " && exit; "
    "rm -f $new; rmdir \"$2\"; exit 1";

/*
 * Arguments: directories of the present agent, whose siblings go. A run has a process of its agent
 * for as long as it is logged in. The ten minutes cover one that has yet to start that process.
 */
static const char sweep_script[] =
    "for own; do for old in \"${own%/*}\"/????????????????; do "
    "[ \"$old\" = \"$own\" ] && continue; "
    "[ -n \"$(find \"$old\" -maxdepth 0 -type d -mmin +10 2>/dev/null)\" ] || continue; "
    "for program in /proc/[0-9]*/exe; do "
    "[ $program -ef \"$old\"/" LINK_AGENT_PROGRAM " ] && continue 2; done; "
    "rm -f \"$old\"/" LINK_AGENT_PROGRAM " \"$old\"/.new-*; rmdir \"$old\"; "
    "done; done; exit 0";

/* The line for the login's shell. Both lists end with NULL, and `arguments` may be NULL. */
static char *make_line(LabPrivilege privilege, const char *const *command,
                       const char *const *arguments)
{
    GPtrArray *words = texts_new();
    texts_add(words, privilege == LAB_SUDO ? "exec sudo -n" : "exec");
    for_each_text(word, command)
        g_ptr_array_add(words, g_shell_quote(word));
    for_each_text(word, arguments)
        g_ptr_array_add(words, g_shell_quote(word));
    return texts_join(words, " ");
}

char *lab_agent_sweep_command(LabPrivilege privilege, const char *const *directories)
{
    return make_line(privilege, (const char *[]){ "sh", "-c", sweep_script, "sh", NULL },
                     directories);
}

static bool survey(Lab *lab, GError **error)
{
    const char *name = lab_name(lab);
    g_autofree char *line =
        make_line(LAB_USER, (const char *[]){ "sh", "-c", survey_script, NULL }, NULL);
    g_autofree char *output = openssh_run(&lab->ssh, line, NULL, error);
    if (!output)
        return error_is(*error, ERROR_FAILED) && fail_prefix(error, "cannot run sh on %s", name);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    if (g_strv_length(lines) != 3)
        return refuse(error,
                      "the login on %s prints '%.60s' by itself; its shell's start-up files must "
                      "be silent when there is no terminal",
                      name, text_or(*lines, ""));
    if (!g_str_equal(lines[0], PLATFORM))
        return refuse(error, "%s is %.60s, and vmtax drives " PLATFORM " alone", name, lines[0]);
    LabAgent *agent = &lab->agent;
    agent->privilege = g_str_equal(lines[1], "root") ? LAB_ROOT : LAB_USER;
    if (g_str_equal(lines[1], "sudo"))
        agent->privilege = LAB_SUDO;
    agent->cache =
        g_build_filename(agent->privilege == LAB_USER ? lines[2] : "/var/cache", "vmtax", NULL);
    return true;
}

/* Agents pile up only by being sent, so that is when the old ones go. */
static char *upload(const Lab *lab, GStrv directories, const char *hash, GBytes *program,
                    GError **error)
{
    progress_tell(PROGRESS_STEP, "sending the agent to %s", lab_name(lab));
    g_autoptr(GString) reasons = g_string_new(NULL);
    g_autofree char *sweep = lab_agent_sweep_command(lab->agent.privilege, TEXTS(directories));
    g_free(openssh_run(&lab->ssh, sweep, NULL, NULL));
    for_each_text(directory, directories) {
        const char *command[] = { "sh", "-c", upload_script, "sh", hash, directory, NULL };
        g_autofree char *line = make_line(lab->agent.privilege, command, NULL);
        g_autoptr(GError) problem = NULL;
        g_autofree char *output = openssh_run(&lab->ssh, line, program, &problem);
        if (output)
            return g_build_filename(directory, LINK_AGENT_PROGRAM, NULL);
        if (!error_is(problem, ERROR_FAILED))
            return null_after(fail_with(error, &problem));
        g_string_append_printf(reasons, "\n    %s: %.*s", directory,
                               (int)strcspn(problem->message, "\n"), problem->message);
    }
    refuse(error,
           "the agent can run from nowhere on %s; make room in one of these, or mount it "
           "without noexec:%s",
           lab_name(lab), reasons->str);
    return NULL;
}

/* The path of this very agent on the host: installed, sent earlier, or else sent now. */
static char *provide_agent(const Lab *lab, GError **error)
{
    const Resource *resource = resource_find(LINK_AGENT_PROGRAM);
    g_autoptr(GBytes) program = g_bytes_new_static(resource->data, resource_size(resource));
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, program);

    /* Root runs nothing from a place that others can write to. /run serves a full disk. */
    const char *for_root[] = { "/var/lib/vmtax", "/usr/local/libexec/vmtax", "/run/vmtax", NULL };
    const char *for_user[] = { lab->agent.cache, NULL };
    GPtrArray *places = texts_new();
    for_each_text(top, lab->agent.privilege == LAB_USER ? for_user : for_root)
        texts_add(places, "%s/agents/%.16s", top, hash);
    g_auto(GStrv) directories = texts_end(places);

    GPtrArray *programs = texts_new();
    texts_add(programs, "/usr/libexec/vmtax/" LINK_AGENT_PROGRAM);
    texts_add(programs, "/usr/local/libexec/vmtax/" LINK_AGENT_PROGRAM);
    for_each_text(directory, directories)
        texts_add(programs, "%s/" LINK_AGENT_PROGRAM, directory);
    g_auto(GStrv) paths = texts_end(programs);
    const char *const command[] = { "sh", "-c", search_script, "sh", hash, NULL };
    g_autofree char *line = make_line(lab->agent.privilege, command, TEXTS(paths));
    g_autofree char *path = openssh_run(&lab->ssh, line, NULL, error);
    if (path && !*path)
        return upload(lab, directories, hash, program, error);
    return g_steal_pointer(&path);
}

static void clear_lab(gpointer data)
{
    Lab *lab = data;
    if (lab->ssh.control_path)
        openssh_disconnect(&lab->ssh);
    workspace_free(lab->sockets);
    link_close(lab->local);
    g_strfreev(lab->ssh.address);
    g_free(lab->ssh.control_path);
    g_free(lab->agent.path);
    g_free(lab->agent.cache);
}

static void release_lab(Lab *lab)
{
    g_atomic_rc_box_release_full(lab, clear_lab);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lab, release_lab)

/* Returns our end of its standard streams, or -1. `argument` may be NULL. */
static int start_agent(const Lab *lab, const char *subcommand, const char *argument, int errors_fd,
                       GError **error)
{
    ScopedFd ours = -1;
    ScopedFd theirs = -1;
    if (!link_make_socket_pair(&ours, &theirs, error))
        return -1;
    const char *const words[] = { lab->agent.path, subcommand, argument, NULL };
    g_autofree char *command = make_line(lab->agent.privilege, words, NULL);
    return openssh_start(&lab->ssh, command, theirs, errors_fd, error) ? fd_take(&ours) : -1;
}

static void free_transport(Transport *transport)
{
    close(((SocketTransport *)transport)->socket);
    release_lab(transport->lab);
    g_free(transport);
}

static Link *open_link(const Transport *sibling, bool interruptible, GError **error)
{
    Lab *lab = sibling->lab;
    ScopedFd errors_fd = openssh_make_capture();
    if (errors_fd < 0)
        return null_after(fail_errno(error, "cannot make ssh's streams"));
    Link *link = NULL;
    int socket = start_agent(lab, "serve", NULL, errors_fd, error);
    if (socket >= 0) {
        const SocketTransport stream = {
            .transport = { .free = free_transport,
                           .open_another = open_link,
                           .lab = g_atomic_rc_box_acquire(lab) },
            .socket = socket,
            .end_reason = "the SSH connection has closed",
        };
        link = link_new_on_socket(stream, interruptible, error);
    }
    g_autofree char *complaint = openssh_read_capture(errors_fd);
    if (!link && *complaint && error && !error_is(*error, ERROR_INTERRUPTED)) {
        g_clear_error(error);
        fail(error, "cannot reach %s: %s", lab_name(lab), g_strdelimit(complaint, "\n", ' '));
    }
    return link;
}

Link *link_open_host(const char *uri, GError **error)
{
    if (!openssh_takes_uri(uri))
        return link_open_local(error);
    g_autoptr(Lab) lab = g_atomic_rc_box_new0(Lab);
    g_autoptr(GError) problem = NULL;
    lab->ssh.address = openssh_parse_address(uri, &problem);
    lab->local = lab->ssh.address ? link_open_local(&problem) : NULL;
    lab->sockets = lab->local ? workspace_new(lab->local, "/tmp", &problem) : NULL;
    if (lab->sockets) {
        lab->ssh.control_path = g_build_filename(lab->sockets->path, "ssh", NULL);
        lab->agent.path = survey(lab, &problem) ? provide_agent(lab, &problem) : NULL;
    }
    Link *link = lab->agent.path ? open_link(&(Transport){ .lab = lab }, true, &problem) : NULL;
    if (!link)
        fail_as(error, error_is(problem, ERROR_INTERRUPTED) ? ERROR_INTERRUPTED : ERROR_REFUSED,
                "%s", problem->message);
    return link;
}

char *link_cache_path(const Link *host, const char *name)
{
    const Lab *lab = link_lab(host);
    return lab ? g_build_filename(lab->agent.cache, name, NULL) : files_cache_path(name);
}

const char *lab_name(const Lab *lab)
{
    return openssh_destination(&lab->ssh);
}

const LabAgent *lab_agent(const Lab *lab)
{
    return &lab->agent;
}

int lab_connect(const Lab *lab, const char *address, GError **error)
{
    ScopedFd ignored_fd = openssh_make_capture();
    return start_agent(lab, "relay", address, ignored_fd, error);
}

bool lab_check_unattended(const Lab *lab, GError **error)
{
    const OpenSsh apart = { lab->ssh.address, (char[]){ "none" }, .never_asks = true };
    g_autofree char *output = openssh_run(&apart, "true", NULL, error);
    return output || fail_prefix(error, "vmtax logs in anew after each reboot, so the login must "
                                        "need no password; use a key that ssh-agent holds");
}

struct LabTunnel {
    const Lab *lab;
    char *command;
    struct sockaddr_un address;
    int listener;
    int errors_fd;
    GThread *acceptor;
};

static gpointer accept_once(gpointer data)
{
    const LabTunnel *tunnel = data;
    ScopedFd socket = accept4(tunnel->listener, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0)
        openssh_start(&tunnel->lab->ssh, tunnel->command, socket, tunnel->errors_fd, NULL);
    return NULL;
}

LabTunnel *lab_tunnel_open(const Lab *lab, const char *const *targets, GError **error)
{
    const char *const words[] = { lab->agent.path, "relay", NULL };
    g_autoptr(LabTunnel) tunnel = g_new(LabTunnel, 1);
    *tunnel = (LabTunnel){
        .lab = lab,
        .command = make_line(lab->agent.privilege, words, targets),
        .address = { .sun_family = AF_UNIX },
        .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
        .errors_fd = openssh_make_capture(),
    };
    g_snprintf(tunnel->address.sun_path, sizeof tunnel->address.sun_path, "%s/tunnel",
               lab->sockets->path);
    if (tunnel->listener < 0 || tunnel->errors_fd < 0 ||
        bind(tunnel->listener, (struct sockaddr *)&tunnel->address, sizeof tunnel->address) != 0 ||
        listen(tunnel->listener, 1) != 0)
        return null_after(fail_errno(error, "cannot listen on %s", tunnel->address.sun_path));
    tunnel->acceptor = g_thread_new("tunnel", accept_once, tunnel);
    return g_steal_pointer(&tunnel);
}

const char *lab_tunnel_path(const LabTunnel *tunnel)
{
    return tunnel->address.sun_path;
}

char *lab_tunnel_complaint(const LabTunnel *tunnel)
{
    return openssh_read_capture(tunnel->errors_fd);
}

void lab_tunnel_close(LabTunnel *tunnel)
{
    /* This ends an accept() that still waits. */
    shutdown(tunnel->listener, SHUT_RDWR);
    if (tunnel->acceptor)
        g_thread_join(tunnel->acceptor);
    unlink(tunnel->address.sun_path);
    close(tunnel->listener);
    close(tunnel->errors_fd);
    g_free(tunnel->command);
    g_free(tunnel);
}
