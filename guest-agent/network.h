/* `vmtax-agent network INTERFACE ADDRESS [PID]`, which runs as a command of its own. */
#pragma once

/* With a `pid`, the interface first moves to that process's network. Returns the exit status. */
int network_main(const char *interface, const char *address, const char *pid);
