/*
 * The host while vmtax has to do with it. A session owns every connection to the host, and what was
 * found in its present boot, so a reboot replaces them in one place.
 *
 * A session for a run takes the host in two steps. The claim keeps other runs out. The guardian
 * follows only if the run changes something, and restores the host once its lease ends.
 */
#pragma once

#include "guest/hypervisor.h"
#include "link/claim.h"
#include "link/guardian.h"
#include "study/study.h"

typedef struct {
    char *uri;     /* by which to reach the host again; NULL lets vmtax choose on this machine */
    char *purpose; /* NULL for a session that only looks, and takes no claim */
    int lease_s;   /* as the user asked; 0 for the usual */
    GuardianTerms terms;
    bool is_lab;

    /* Each of these is NULL until it is needed, and while the host is down. */
    Link *link;
    Claim *claim;
    Guardian *guardian;
    Hypervisor *hypervisor;
    Facts *found; /* a survey; of the last boot while the host is down */

    bool may_be_changed;
    bool has_rebooted;
    bool has_kept_others_changes; /* so it differs from how it was found, though it is restored */
} HostSession;

/* Reaches nothing yet. `study` is the one to run, or NULL to look only. */
HostSession session_new(const char *uri, const Study *study, int lease_s);
/* Surveys the host. For a run it first claims it, and clears up after a dead run. */
bool session_open(HostSession *host, GError **error);
/* Connects to libvirt, and adds its answers to the survey. */
bool session_connect(HostSession *host, GError **error);
/* Restores nothing: that is session_restore(), which can report a failure. */
void session_close(HostSession *host);

/* Adds to the survey whether place host can have its sandbox. */
bool session_survey_sandbox(HostSession *host, GError **error);
/* The VMs on the host that are not this run's, libvirt's or not, joined by commas; "" for none. */
char *session_other_vms(const HostSession *host, GError **error);

/* The names of the run's guests start with `own_guest`, which must outlast the session. */
void session_set_terms(HostSession *host, const char *own_guest, bool is_emulated);
/* Starts the guardian, and with it finds out what the CPUs are with SMT on, if need be. */
bool session_guard(HostSession *host, const Study *study, GError **error);
/* Returns the facts that prove the configuration's setting. */
Facts *session_apply(HostSession *host, const Study *study, const Configuration *configuration,
                     GError **error);
/* Fails once the lease or the claim is lost. */
bool session_check_held(const HostSession *host, GError **error);
/* Fails if the kernel, the microcode, libvirt or QEMU is not the one that was found. */
bool session_check_software(const HostSession *host, const Facts *now, GError **error);
/* Where vmtax's own processes go: to the housekeeping CPUs, if their cpuset has any of those. */
CpuSet session_own_cpus(const HostSession *host, const CpuSet *housekeeping);
/* Moves the host's agents there, and this process if it is on the host. */
bool session_leave_guest_cpus(const HostSession *host, const CpuSet *housekeeping, GError **error);

/* Starts a trial boot. Whatever uses the hypervisor must be freed first. */
bool session_reboot(HostSession *host, const BootOrder *order, GError **error);
/* Takes the host again after that boot, under its guardian. A controller waits for it. */
bool session_rejoin(HostSession *host, int patience_s, GError **error);
/* Ends the lease and reads the host back. Any error is ERROR_NOT_RESTORED. */
bool session_restore(HostSession *host, GError **error);
/* Whether the link, the claim and the connection to libvirt are all still there. */
bool session_is_connected(const HostSession *host);
/*
 * Drops all connections to a lab host, and clears up through new ones, as after a dead run.
 * Whatever uses the hypervisor must be freed first.
 */
bool session_clear_up_anew(HostSession *host, GError **error);
/* After restoring, a controller waits for a host that it has rebooted to be in its normal boot. */
bool session_await_normal(HostSession *host, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostSession, session_close)
