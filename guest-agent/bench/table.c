/* `vmtax-agent bench`: finds a benchmark, and checks its arguments before it runs. */
#include "bench/table.h"

#include <stdlib.h>
#include <string.h>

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
    { 0 },
};

static const Benchmark *const portable[] = {
    mechanism_benchmarks, osbench_benchmarks,   allocator_benchmarks, array_benchmarks,
    ethr_benchmarks,      file_tree_benchmarks, barrier_benchmarks,   NULL,
};

static void print_tables(const Benchmark *const *tables, FILE *stream)
{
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

void bench_table_print(const Benchmark *const *own, FILE *stream)
{
    print_tables(portable, stream);
    print_tables(own, stream);
}

static bool check_value(const Key *key, const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (*end != '\0' || !(value > 0 && value <= key->most))
        return bench_fail("%s must be a number above 0 and at most %.0f, not '%s'", key->name,
                          key->most, text);
    if (!key->fractional && value != (double)(uint64_t)value)
        return bench_fail("%s must be a whole number, not '%s'", key->name, text);
    return true;
}

static bool check_argument(const Benchmark *benchmark, const char *argument)
{
    for (const Key *key = keys; key->name; key++) {
        const char *text = bench_argument_value(argument, key->name);
        if (text && benchmark->keys & key->flag)
            return check_value(key, text);
    }
    return bench_fail("%s does not take '%s'; see vmtax-agent --help", benchmark->name, argument);
}

static bool check_options(const Benchmark *benchmark, const BenchOptions *options)
{
    for (const char *const *item = options->items; *item; item++)
        if (!check_argument(benchmark, *item))
            return false;
    if (bench_option(options, "count", 0) > 0 && bench_option(options, "seconds", 0) > 0)
        return bench_fail("give either count or seconds, not both");
    return true;
}

static const Benchmark *find_benchmark(const Benchmark *const *tables, const char *name)
{
    for (; *tables; tables++)
        for (const Benchmark *benchmark = *tables; benchmark->name; benchmark++)
            if (strcmp(benchmark->name, name) == 0)
                return benchmark;
    return NULL;
}

int bench_table_run(const Benchmark *const *own, const char *name, const char *const *arguments)
{
    const Benchmark *benchmark = find_benchmark(portable, name);
    if (!benchmark)
        benchmark = find_benchmark(own, name);
    if (!benchmark) {
        bench_fail("there is no benchmark '%s' on this system; see vmtax-agent --help", name);
        return 2;
    }
    const BenchOptions options = { .items = arguments, .repeat = benchmark->repeat };
    if (!check_options(benchmark, &options))
        return 2;
    return benchmark->run(&options) && fflush(stdout) == 0 ? 0 : 1;
}
