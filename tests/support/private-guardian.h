/* Watching and striking the guardian of a private host. */
#pragma once

#include "support/private-host.h"

GuardianState state_now(void);
void await_ending(Guardian *guardian, const char *reason);
void await_loss(Guardian *guardian, const char *reason);
/* The one process in our namespaces whose name is the guardian's. */
pid_t guardian_pid(void);
/* Stops itself once the host is changed; if continued, expects to have lost its lease. */
pid_t start_frozen_orchestrator(int lease_s);
void abandon_changed_host(void);
