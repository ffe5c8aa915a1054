#include "network.h"

#include "platform/network.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int network_main(const char *interface, const char *address, const char *pid)
{
    if ((!pid || platform_network_hand_over(interface, (int)strtol(pid, NULL, 10))) &&
        platform_network_bring_up(interface, address))
        return 0;
    fprintf(stderr, "cannot set up %s: %s\n", interface, strerror(errno));
    return 1;
}
