#include "relay.h"

#include "platform/host.h"

#include <stdio.h>
#include <string.h>

int relay_main(const char *const *addresses)
{
    for (; *addresses; addresses++) {
        Stream stream = STREAM_NONE;
        int problem = platform_connect(*addresses, &stream);
        if (!problem)
            return platform_relay(stream) == 0 ? 0 : 1;
        fprintf(stderr, "%s: %s\n", *addresses, strerror(problem));
    }
    return 1;
}
