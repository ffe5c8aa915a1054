/*
 * The client of one vmtax-agent, on the host or in a guest. The other end is untrusted: every reply
 * is bounded in size and in time. A wait ends with ERROR_INTERRUPTED when a signal comes. A link
 * that has lost its agent fails every later call.
 *
 * link.c carries the frames and opens links to this machine, lab.c and ssh.c open the others, and
 * requests.c has the requests.
 */
#pragma once

#include "base/cpuset.h"
#include "wire/wire.h"

#include <glib.h>

#define LINK_OUTPUT_LIMIT (1024 * 1024)       /* bytes kept of each stream of a command */
#define LINK_AGENT_PROGRAM WIRE_AGENT_PROGRAM /* as argv[0], the agent runs its own binary */

typedef struct Link Link;
typedef struct Lab Lab;

/* False on a host in FIPS mode, where keys are ECDSA's on the curve P-256 instead. */
bool link_allows_ed25519(void);

/* A key pair, which exists only in this process's memory unless it is exported. */
typedef struct LinkKey LinkKey;

LinkKey *link_key_new(GError **error);
/* A line for authorized_keys, without a newline. */
const char *link_key_public(const LinkKey *key);
/* The text of a private key's file, as OpenSSH reads it. */
char *link_key_export(const LinkKey *key, GError **error);
void link_key_free(LinkKey *key);
/* Refuses a file that is no private key, or that needs a passphrase. */
bool link_key_check_file(const char *path, GError **error);

typedef struct {
    const Lab *lab;      /* the guest's host; NULL for this machine */
    int port;            /* on that host's 127.0.0.1 */
    unsigned context_id; /* of a guest that is reached over vsock instead; else 0 */
    const char *user;
    const LinkKey *key; /* NULL: the next, or without that ssh-agent's and the usual files */
    const char *key_path;
    const char *host_key; /* "ssh-ed25519 AAAA..."; any other is refused. NULL takes any. */
    const char *agent_path;
    GBytes *agent; /* to put there first, and run as root, by sudo if need be; may be NULL */
    int timeout_s; /* for each step of logging in, and each reply that is not a command's */
    int abort_fd;  /* as link_set_abort_fd(), from the first wait on; 0 for none */
    /* These three are for a login that has no POSIX shell. `agent_path` is unused then. */
    const char *sftp_name; /* under which `agent` goes to the user's home, where it stays */
    const char *command;   /* that starts it */
    bool may_print_first;  /* its shell's profile may print before the agent does */
    char **seen_host_key;  /* gets the server's key after a login, for `host_key`; may be NULL */
} GuestLogin;

typedef struct {
    const char *root;      /* a directory with the image's files; "" for a trial with none */
    const char *workspace; /* an empty directory for the scratch files, removed at the end */
    unsigned id;           /* the user and group that root becomes */
    uint64_t memory_mib;   /* 0 for no limit */
} Confinement;

typedef struct {
    int pid; /* of the agent, on the host */
    bool has_memory_limit;
} Confined;

/* Starts the built-in agent as a child that outlives a signal to our process group. */
Link *link_open_local(GError **error);
/* To the host that a libvirt URI names: a lab host, or else this machine. `uri` may be NULL. */
Link *link_open_host(const char *uri, GError **error);
/* ERROR_NOT_FOUND if no SSH server answers, and ERROR_REFUSED if it turns the key down. */
Link *link_open_guest(const GuestLogin *login, GError **error);
/* To a new agent on the same host. */
Link *link_open_beside(const Link *link, GError **error);
/* The same, but a signal does not end its waits. Works even when `link` is broken. */
Link *link_open_uninterruptible(const Link *link, GError **error);
/* From then on, the link leads to an agent inside a sandbox, which ends when the link closes. */
bool link_enter_sandbox(Link *link, const Confinement *confinement, Confined *confined,
                        GError **error);
/* The agent then ends whatever it started, and does what link_own_*() asked. */
void link_close(Link *link);
bool link_is_broken(const Link *link);
/* Makes waits fail at once when `fd` becomes readable: the machine is known to be dead. */
void link_set_abort_fd(Link *link, int fd);
/* The agent's effective user id. */
unsigned link_uid(const Link *link);
/* NULL unless the agent is on a lab host. */
const Lab *link_lab(const Link *link);
/* As files_cache_path(), on the host. */
char *link_cache_path(const Link *host, const char *name);

/* ERROR_NOT_FOUND if it does not exist. */
char *link_read_file(Link *link, const char *path, GError **error);
/* Asks for `*count` bytes, and sets that to how many came. The agent may take `work_ms` longer. */
char *link_read_part(Link *link, const char *path, int64_t offset, size_t *count, int64_t work_ms,
                     GError **error);
/*
 * Reads all files that match the glob patterns, in one round trip: path -> content, without the
 * last newline. Files that cannot be read are left out.
 */
GHashTable *link_read_files(Link *link, const char *const *patterns, GError **error);
/* Makes missing parent directories. */
bool link_write_file(Link *link, const char *path, GBytes *content, unsigned mode, GError **error);
/* The same, telling how far `step` has come. */
bool link_send_file(Link *link, const char *path, GBytes *content, const char *step,
                    GError **error);

/* Writes what wire_put_entry() has put into `entries`, and empties that. Only on Linux. */
bool link_write_entries(Link *link, Buffer *entries, GError **error);

/* With all that is in it, on its own file system. One that is absent is no error. */
bool link_remove_tree(Link *link, const char *path, int64_t timeout_ms, GError **error);
/* Removes it likewise, and makes it anew with its parents, open for all to read. */
bool link_renew_directory(Link *link, const char *path, int64_t timeout_ms, GError **error);
/* Writes out the file system that holds `path`. */
bool link_sync(Link *link, const char *path, int64_t timeout_ms, GError **error);

/* Of a path, or where that is absent, of its nearest ancestor. */
typedef struct {
    bool exists;
    bool is_readable;
    bool is_writable;
    bool allows_programs;
    unsigned owner;
    int64_t device;
    uint64_t free_mib;
} PathFacts;

bool link_inspect_path(Link *link, const char *path, PathFacts *facts, GError **error);
/*
 * Returns the files that anyone has written since the last call named them, and from now on watches
 * those that match `patterns`.
 */
GStrv link_watch_writes(Link *link, const char *const *patterns, GError **error);

typedef struct {
    int reason; /* the CPU's own number */
    int64_t count;
} ExitCount;

/*
 * Returns an ExitCount for each reason that was seen since the last call, and from now on counts
 * the exits of these processes' vCPUs. With a `count` of 0 it stops.
 */
GArray *link_count_exits(Link *link, const int *pids, guint count, GError **error);

/* Takes untrusted output as it comes, in pieces of any size. */
typedef void (*OutputSink)(const char *bytes, size_t count);

typedef struct {
    const char *const *argv;        /* ends with NULL; argv[0] is looked up in PATH */
    const char *const *environment; /* "NAME=value", over a fixed PATH and LC_ALL=C; may be NULL */
    const char *directory;          /* may be NULL */
    int64_t timeout_ms;
} Command;

typedef enum {
    COMMAND_EXITED = WIRE_EXITED,
    COMMAND_SIGNALLED = WIRE_SIGNALLED,
    COMMAND_TIMED_OUT = WIRE_TIMED_OUT,
    COMMAND_NOT_STARTED = WIRE_NOT_STARTED, /* `err` says why */
} CommandEnd;

typedef struct {
    CommandEnd end;
    int code;            /* exit status or signal number */
    int64_t duration_ns; /* by the agent's monotonic clock */
    GString *out;
    GString *err;
    bool truncated; /* a stream passed LINK_OUTPUT_LIMIT */
} CommandResult;

/* NULL only when the link failed. Nothing that the command started is left when this returns. */
CommandResult *link_run(Link *link, const Command *command, GError **error);
/* As link_run(), and `sink` gets both streams as well. On Windows it gets them only at the end. */
CommandResult *link_run_live(Link *link, const Command *command, OutputSink sink, GError **error);
/*
 * Runs it without a time limit, on a terminal that is joined to ours, until it ends or the user
 * types Ctrl-]. Its status is no error. Only on Linux.
 */
bool link_run_on_terminal(Link *link, const Command *command, int keyboard, int screen,
                          GError **error);
/* As link_run(), but anything other than status 0 is an error that shows the output's end. */
char *link_run_checked(Link *link, const Command *command, GError **error);
/* The same for a command whose output is of no use. */
bool link_run_tool(Link *link, const char *const *argv, int64_t timeout_ms, GError **error);
bool command_succeeded(const CommandResult *result);
/* "exited with status 2", "was killed by SIGSEGV", "ran past its time limit", ... */
char *command_describe_end(const CommandResult *result);
void command_result_free(CommandResult *result);

/* A command that runs beside later ones, such as a server. Its `timeout_ms` is not used. */
bool link_start_job(Link *link, const Command *command, int *job, GError **error);
bool link_job_is_running(Link *link, int job, bool *running, GError **error);
/* Ends the job's whole process tree, and tells how its first process ended and what it printed. */
CommandResult *link_stop_job(Link *link, int job, GError **error);

bool link_monotonic_ns(Link *link, int64_t *now_ns, GError **error);
/* Moves the agent, and so whatever it starts later, to these CPUs. */
bool link_set_cpus(Link *link, const CpuSet *cpus, GError **error);

/* When the link closes, however that happens, the agent kills this process if it still lives. */
bool link_own_process(Link *link, int pid, GError **error);
/* Likewise, the agent removes this directory with its contents. It makes it if need be. */
bool link_own_directory(Link *link, const char *path, GError **error);

/* A private directory on an agent's machine, which goes away however the run ends. */
typedef struct {
    Link *owner; /* NULL to leave its removal to the closing of that link */
    char *path;
} Workspace;

/* Made under `parent`, where what dead runs left is cleared away first. */
Workspace *workspace_new(Link *owner, const char *parent, GError **error);
void workspace_free(Workspace *workspace);
/* Removes dead runs' workspaces under `parents`, and their QEMUs. Returns the paths. */
GStrv workspace_sweep(Link *link, const char *const *parents, GError **error);

typedef struct {
    int pid;
    char *name; /* the libvirt domain's where it has one, else the program's */
} RunningVm;

/* Every process that the agent can see holding a KVM virtual machine: RunningVm. */
GPtrArray *link_list_vms(Link *link, GError **error);

/* A name and a list of CPUs, in turn, for each process with threads that may not use all CPUs. */
GStrv link_list_bound(Link *link, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workspace, workspace_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkKey, link_key_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandResult, command_result_free)
