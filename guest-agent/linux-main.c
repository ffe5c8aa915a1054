/* The subcommands of the agent for Linux. docs/protocol.md lists them. */
#include "guardian/guardian.h"
#include "subcommands.h"

/* With a `pid`, the interface first moves to that process's network namespace. */
static int network_main(const char *interface, const char *address, const char *pid)
{
    int problem = pid ? platform_network_hand_over(interface, (int)strtol(pid, NULL, 10)) : 0;
    if (!problem)
        problem = platform_network_bring_up(interface, address);
    if (problem)
        fprintf(stderr, "cannot set up %s: %s\n", interface, strerror(problem));
    return problem ? 1 : 0;
}

/* Joins the standard streams to the first of the addresses that answers. */
static int relay_main(const char *const *addresses)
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

int main(int argc, char **argv)
{
    const char *only_argument = argc == 2 ? argv[1] : "";
    if (strcmp(only_argument, "restore") == 0)
        return guardian_restore_main();
    if (strcmp(only_argument, "after-boot") == 0)
        return after_boot_main();
    if (argc == 3 && strcmp(argv[1], "guard") == 0)
        return guardian_main(argv[2]);
    if ((argc == 4 || argc == 5) && strcmp(argv[1], "network") == 0)
        return network_main(argv[2], argv[3], argv[4]);
    if (argc >= 3 && strcmp(argv[1], "relay") == 0)
        return relay_main((const char *const *)argv + 2);
    const Benchmark *const tables[] = { PORTABLE_BENCHMARKS, linux_mechanism_benchmarks,
                                        glibc_benchmarks,    mcperf_benchmarks,
                                        waking_benchmarks,   memory_benchmarks,
                                        job_benchmarks,      NULL };
    return subcommands_run(
        argc, argv, &linux_service, tables,
        "       vmtax-agent restore                    undo what a dead run did to this host\n");
}
