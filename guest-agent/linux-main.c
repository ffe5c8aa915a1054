/* The subcommands of the agent for Linux. Only vmtax runs those that its usage leaves out. */
#include "guardian/guardian.h"
#include "subcommands.h"

#include <errno.h>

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

/*
 * Prints each thread's cookie on a line, after giving the process a new one if asked to. With no
 * `pid`, it only finds out whether the kernel has core scheduling.
 */
static int cookies_main(const char *pid, bool creates)
{
    uint64_t cookie = 0;
    int problem = platform_core_cookie_get(0, &cookie);
    if (problem == EINVAL || problem == ENODEV) {
        puts(problem == EINVAL ? WIRE_COOKIES_UNSUPPORTED : WIRE_COOKIES_WITHOUT_SMT);
        return 0;
    }
    if (creates)
        problem = platform_core_cookie_create((int)strtol(pid, NULL, 10));
    ScopedBuffer tasks = { 0 };
    ScopedBuffer paths = { 0 };
    buffer_printf(&tasks, "/proc/%s/task/*", pid ? pid : "self");
    platform_glob(buffer_text(&tasks), &paths);
    for (WireReader list = wire_reader(&paths); !problem && wire_has_more(&list);) {
        int thread = (int)strtol(strrchr(wire_get_text(&list), '/') + 1, NULL, 10);
        problem = platform_core_cookie_get(thread, &cookie);
        if (!problem)
            printf("%llx\n", (unsigned long long)cookie);
        /* QEMU's workers come and go. */
        if (problem == ESRCH)
            problem = 0;
    }
    if (problem)
        fprintf(stderr, "%s\n", strerror(problem));
    return problem ? 1 : 0;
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
    if ((argc == 2 || argc == 3) && strcmp(argv[1], "cookies") == 0)
        return cookies_main(argv[2], false);
    if (argc == 3 && strcmp(argv[1], "new-cookie") == 0)
        return cookies_main(argv[2], true);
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
