/* The two ends of the private network between a guest and its peer on the host. */
#pragma once

#include <stdbool.h>

/* Both set errno on failure. */

/* Moves an interface into the network namespace of a process, and follows it there. */
bool platform_network_hand_over(const char *interface, int pid);
/* Gives it an IPv4 address in a /24 and no IPv6, which would send packets unasked. */
bool platform_network_bring_up(const char *interface, const char *address);
