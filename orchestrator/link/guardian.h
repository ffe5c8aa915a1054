/*
 * The client of the guardian: the detached process that alone changes the host, journals each old
 * value first, and restores the host when the lease ends, however it ends. Needs root.
 */
#pragma once

#include "link/link.h"

typedef struct Guardian Guardian;

typedef struct {
    const char *holder;    /* shown to whoever finds the host busy: "study l1tf, process 4242" */
    const char *own_guest; /* VMs whose name starts with this are ours; any other ends the lease */
    int lease_s;
    int longest_hang_s; /* of the main thread, after which the lease is given up; 0: no limit */
} GuardianTerms;

/*
 * Takes the host's lock, first replaying what a dead run left in the journal. ERROR_BUSY names the
 * holder or the other VM; at this point any VM is another. A thread renews the lease until
 * guardian_release(). ERROR_REFUSED without root or in a PID namespace. Warns through
 * progress_tell() if the host has systemd and the guardian could not be made a unit.
 */
Guardian *guardian_start(Link *host, const GuardianTerms *terms, GError **error);
/* Journals, then writes. The caller reads the result back. Only the known knobs are accepted. */
bool guardian_write(Guardian *guardian, const char *path, const char *value, GError **error);
/*
 * The same for files of the knobs that each CPU has, in few requests, since the guardian looks over
 * the whole host for each. The list has each path followed by its value, and ends with NULL.
 */
bool guardian_write_several(Guardian *guardian, const char *const *writes, GError **error);
/* Moves the guardian, and the agent that carries its frames, to these CPUs of the host. */
bool guardian_set_cpus(Guardian *guardian, const CpuSet *cpus, GError **error);
/* Fails, with the reason, once the lease is lost. */
bool guardian_check(Guardian *guardian, GError **error);
/* Readable once the lease is lost, for use in poll(). */
int guardian_lost_fd(const Guardian *guardian);
/*
 * Restores the host, through a fresh agent if the guardian has died, and frees `guardian`. Signals
 * do not interrupt it. Remarks are added to `notes` as strings, and to `kept` the path of each file
 * that stays as someone else has set it. Either may be NULL. ERROR_NOT_RESTORED lists what differs.
 */
bool guardian_release(Guardian *guardian, GPtrArray *notes, GPtrArray *kept, GError **error);

/* One trial boot. All that is not `const` is the order's own. */
typedef struct {
    const char *method;
    const char *directory; /* the boot loader's */
    GStrv entry;
    int lease_s;       /* for the run to come back in */
    char *program;     /* to carry the run on with; NULL, as the next two, for a controller */
    GStrv environment; /* "NAME=value" */
    GStrv arguments;
} BootOrder;

void boot_order_clear(BootOrder *order);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BootOrder, boot_order_clear)

/* How a request that may reboot the host has ended. Only GUARDIAN_FAILED comes with an error. */
typedef enum {
    GUARDIAN_FAILED,
    GUARDIAN_DONE,      /* the host stays up, and the lease holds */
    GUARDIAN_REBOOTING, /* the host is going down, and the lease is over */
} GuardianResult;

/*
 * Sets up the boot and starts the reboot, keeping the host for whoever comes back with the same
 * `own_guest`. Returns GUARDIAN_REBOOTING and frees `guardian`, or else fails.
 */
GuardianResult guardian_reboot(Guardian *guardian, const BootOrder *order, GError **error);

typedef enum {
    GUARDIAN_IDLE = WIRE_IDLE,
    GUARDIAN_ACTIVE = WIRE_ACTIVE,       /* a run holds the lock */
    GUARDIAN_ABANDONED = WIRE_ABANDONED, /* nobody answers for this boot's journal or trial */
} GuardianState;

/* Changes nothing and needs no privilege. `holder` is set unless the state is idle. */
bool guardian_inspect(Link *host, GuardianState *state, char **holder, GError **error);
/* Replays an abandoned journal, adding a line per change to `notes`. ERROR_BUSY during a run. */
bool guardian_restore(Link *host, GPtrArray *notes, GError **error);
