/* One execution of a study, in two steps with the user's consent between them. */
#pragma once

#include "run/state.h"
#include "workload/execute.h"

typedef struct {
    bool reached_end;
    bool is_returning; /* this very machine is about to boot back to normal */
} RunOutcome;

/* Claims the host, plans, and refuses what can be known to fail. Builds and changes nothing. */
Run *run_open(const RunRequest *request, GError **error);
/*
 * Makes the store and the image, takes the host, measures, and gives the host back. A run that is
 * not complete is an error, and ERROR_NOT_RESTORED wins over the others. A run that has set
 * `rebooting_for` succeeds, and a process in the next boot carries it on.
 */
bool run_execute(Run *run, RunOutcome *outcome, GError **error);
/*
 * In place of that, gives the user a shell in the baseline's machine, with the workload laid out.
 * The study must ask nothing of the host. Nothing is measured or stored.
 */
bool run_open_shell(Run *run, const Workload *workload, const UserTerminal *terminal,
                    GError **error);
void run_free(Run *run);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)
