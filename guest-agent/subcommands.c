/* The subcommands of every system. `bench` checks a benchmark's arguments before it runs. */
#include "subcommands.h"

typedef struct {
    BenchKeys flag;
    const char *name;
    double most;
    bool fractional;
} Key;

static const Key keys[] = {
    { KEY_COUNT, "count", .most = 1e15 },
    { KEY_SECONDS, "seconds", .most = 1e6, .fractional = true },
    { KEY_THREADS, "threads", .most = 16384 },
    { KEY_BATCH, "batch", .most = 1e7 },
    { KEY_ACTIONS, "actions", .most = 1e9 },
    { KEY_ORDER, "order", .most = 16384 },
    { KEY_PORT, "port", .most = 65535 },
    { KEY_TREES, "trees", .most = 1000 },
    { KEY_FILES, "files", .most = 1e6 },
    { KEY_MEMORY, "memory", .most = 1e9 },
    { 0 },
};

/* Takes one KEY=VALUE into `options`. */
static bool parse_argument(const Benchmark *benchmark, const char *argument, BenchOptions *options)
{
    for (const Key *key = keys; key->name; key++) {
        size_t length = strlen(key->name);
        if (!(benchmark->keys & key->flag) || strncmp(argument, key->name, length) != 0 ||
            argument[length] != '=')
            continue;
        const char *text = argument + length + 1;
        char *end;
        double value = strtod(text, &end);
        if (*end != '\0' || !(value > 0 && value <= key->most))
            return bench_fail("%s must be a number above 0 and at most %.0f, not '%s'", key->name,
                              key->most, text);
        if (!key->fractional && value != (double)(uint64_t)value)
            return bench_fail("%s must be a whole number, not '%s'", key->name, text);
        options->given[__builtin_ctz(key->flag)] = value;
        return true;
    }
    return bench_fail("%s does not take '%s'; see vmtax-agent --help", benchmark->name, argument);
}

static int run_benchmark(const Benchmark *benchmark, char *const *arguments)
{
    BenchOptions options = { .repeat = benchmark->repeat };
    for (; *arguments; arguments++)
        if (!parse_argument(benchmark, *arguments, &options))
            return 2;
    if (bench_option(&options, KEY_COUNT, 0) > 0 && bench_option(&options, KEY_SECONDS, 0) > 0) {
        bench_fail("give either count or seconds, not both");
        return 2;
    }
    return benchmark->run(&options) && fflush(stdout) == 0 ? 0 : 1;
}

static void print_usage(const Benchmark *const *tables, const char *own_usage, FILE *stream)
{
    fprintf(stream,
            "Usage: vmtax-agent serve                      answer vmtax on the standard streams\n"
            "       vmtax-agent bench NAME [KEY=VALUE...]  run a built-in benchmark\n"
            "%s"
            "       vmtax-agent --version\n"
            "\nBenchmarks:\n",
            own_usage);
    for (; *tables; tables++) {
        for (const Benchmark *benchmark = *tables; benchmark->name; benchmark++) {
            fprintf(stream, "  %-18s %s;", benchmark->name, benchmark->summary);
            for (const Key *key = keys; key->name; key++)
                if (benchmark->keys & key->flag)
                    fprintf(stream, " %s=", key->name);
            fputc('\n', stream);
        }
    }
}

int subcommands_run(int argc, char **argv, const Service *service, const Benchmark *const *tables,
                    const char *own_usage)
{
    const char *only_argument = argc == 2 ? argv[1] : "";
    if (strcmp(only_argument, "serve") == 0)
        return serve(service);
    if (argc >= 3 && strcmp(argv[1], "bench") == 0) {
        for (; *tables; tables++)
            for (const Benchmark *benchmark = *tables; benchmark->name; benchmark++)
                if (strcmp(benchmark->name, argv[2]) == 0)
                    return run_benchmark(benchmark, argv + 3);
        bench_fail("there is no benchmark '%s' on this system; see vmtax-agent --help", argv[2]);
        return 2;
    }
    if (strcmp(only_argument, "--version") == 0) {
        puts("vmtax-agent " VMTAX_VERSION);
        return 0;
    }
    bool asked = strcmp(only_argument, "--help") == 0;
    print_usage(tables, own_usage, asked ? stdout : stderr);
    return asked ? 0 : 2;
}
