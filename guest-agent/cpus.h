/* The request that moves a process to some CPUs, which the agent and the guardian both take. */
#pragma once

#include "wire/wire.h"

/* Moves this process. Leaves an error's payload in `reply`. */
WireType cpus_move_to(WireReader *request, Buffer *reply);
