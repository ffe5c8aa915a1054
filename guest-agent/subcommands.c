#include "subcommands.h"

#include "bench/table.h"

#include <stdio.h>
#include <string.h>

int subcommands_run(int argc, char **argv, const Service *service,
                    const Benchmark *const *own_tables, const char *own_usage)
{
    const char *only_argument = argc == 2 ? argv[1] : "";
    if (strcmp(only_argument, "serve") == 0)
        return serve(service);
    if (argc >= 3 && strcmp(argv[1], "bench") == 0)
        return bench_table_run(own_tables, argv[2], (const char *const *)argv + 3);
    if (strcmp(only_argument, "--version") == 0) {
        puts("vmtax-agent " VMTAX_VERSION);
        return 0;
    }
    bool asked = strcmp(only_argument, "--help") == 0;
    FILE *stream = asked ? stdout : stderr;
    fprintf(stream,
            "Usage: vmtax-agent serve                      answer vmtax on the standard streams\n"
            "       vmtax-agent bench NAME [KEY=VALUE...]  run a built-in benchmark\n"
            "%s"
            "       vmtax-agent --version\n"
            "\nBenchmarks:\n",
            own_usage);
    bench_table_print(own_tables, stream);
    return asked ? 0 : 2;
}
