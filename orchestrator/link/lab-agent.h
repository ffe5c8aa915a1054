/* Inside link/: finding the agent on a lab host, or sending it there. */
#pragma once

#include "link/lab.h"
#include "link/openssh.h"

/* Fills `agent`, also in part on failure. */
bool lab_agent_provide(const OpenSsh *ssh, LabAgent *agent, GError **error);
/* The line that runs it with these arguments, which end with NULL. */
char *lab_agent_command(const LabAgent *agent, const char *const *arguments);
/* The line that removes the idle agents beside these directories, which end with NULL. */
char *lab_agent_sweep_command(LabPrivilege privilege, const char *const *directories);
void lab_agent_clear(LabAgent *agent);
