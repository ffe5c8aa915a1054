#include "bench/bench.h"
#include "boot/after-boot.h"
#include "guardian/guardian.h"
#include "network.h"
#include "relay.h"
#include "serve.h"

#include <stdio.h>
#include <string.h>

static void print_usage(FILE *stream)
{
    fputs("Usage: vmtax-agent serve                      answer vmtax on the standard streams\n"
          "       vmtax-agent bench NAME [KEY=VALUE...]  run a built-in benchmark\n"
          "       vmtax-agent restore                    undo what a dead run did to this host\n"
          "       vmtax-agent --version\n"
          "\nBenchmarks:\n",
          stream);
    bench_print_list(stream);
}

int main(int argc, char **argv)
{
    const char *only_argument = argc == 2 ? argv[1] : "";
    if (strcmp(only_argument, "serve") == 0)
        return serve();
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
    if (argc >= 3 && strcmp(argv[1], "bench") == 0)
        return bench_main(argv[2], (const char *const *)argv + 3);
    if (strcmp(only_argument, "--version") == 0) {
        puts("vmtax-agent " VMTAX_VERSION);
        return 0;
    }
    bool asked = strcmp(only_argument, "--help") == 0;
    print_usage(asked ? stdout : stderr);
    return asked ? 0 : 2;
}
