/* The agent's own benchmarks, really run. Port I/O is not among them: it belongs in a guest. */
#include "study/catalog.h"
#include "workload/execute.h"

#include <cpuid.h>
#include <gio/gio.h>
#include <glib/gstdio.h>
#include <sched.h>
#include <string.h>

#define BENCH(...) ((const char *const[]){ LINK_AGENT_PROGRAM, "bench", __VA_ARGS__, NULL })
#define TIME_LIMIT_MS 120000
#define VALUE_BYTES 5120

typedef struct {
    Link *link;
    char *directory;
} Site;

/* Answers `good` requests with `reply`, and the next with `last`, or by closing if that is NULL. */
typedef struct {
    GSocketListener *listener;
    int good;
    const char *reply;
    const char *last;
    GHashTable *requests; /* their first lines */
} Cache;

static Site *site_new(void)
{
    Site *site = g_new0(Site, 1);
    site->link = link_open_local(NULL);
    site->directory = g_dir_make_tmp("vmtax-benchmarks-XXXXXX", NULL);
    g_assert_nonnull(site->link);
    return site;
}

static CommandResult *run(const Site *site, const char *const *argv)
{
    const Command command = { argv, .directory = site->directory, .timeout_ms = TIME_LIMIT_MS };
    CommandResult *result = link_run(site->link, &command, NULL);
    g_assert_nonnull(result);
    return result;
}

static void site_free(Site *site)
{
    command_result_free(
        run(site, (const char *const[]){ "rm", "-rf", "tree-0", "tree-1", "job", "amount", NULL }));
    link_close(site->link);
    g_assert_cmpint(g_rmdir(site->directory), ==, 0);
    g_free(site->directory);
    g_free(site);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Site, site_free)

static void expect_output(const Site *site, const char *const *argv, const char *pattern)
{
    g_autoptr(CommandResult) result = run(site, argv);
    g_assert_cmpstr(result->err->str, ==, "");
    g_assert_true(command_succeeded(result));
    if (!g_regex_match_simple(pattern, result->out->str, G_REGEX_MULTILINE, 0))
        g_error("'%s' does not match '%s'", result->out->str, pattern);
}

static void expect_no_figure(const Site *site, const char *const *argv, int status,
                             const char *reason)
{
    g_autoptr(CommandResult) result = run(site, argv);
    g_assert_cmpint(result->code, ==, status);
    g_assert_cmpstr(result->out->str, ==, "");
    if (!strstr(result->err->str, reason))
        g_error("'%s' does not say '%s'", result->err->str, reason);
}

static GSocketListener *listen_on_loopback(int *port)
{
    GSocketListener *listener = g_socket_listener_new();
    g_autoptr(GSocketAddress) any_port = g_inet_socket_address_new_from_string("127.0.0.1", 0);
    g_autoptr(GSocketAddress) bound = NULL;
    g_assert_true(g_socket_listener_add_address(listener, any_port, G_SOCKET_TYPE_STREAM,
                                                G_SOCKET_PROTOCOL_TCP, NULL, &bound, NULL));
    *port = g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound));
    return listener;
}

static int free_port(void)
{
    int port;
    g_object_unref(listen_on_loopback(&port));
    return port;
}

static void test_workloads_give_their_metrics(void)
{
    static const char *const families[] = {
        "barrier-phases", "cachebench",  "ctx-clock",     "dgemm",         "ebizzy",
        "ethr",           "exit-ipi",    "exit-timer",    "file-tree",     "glibc",
        "osbench",        "t-test1",     "store-bypass",  "arithmetic",    "cyclictest",
        "exit-ipi-near",  "page-faults", "random-access", "tlb-shootdown", "vm-exit-refill",
        "wake-up",        NULL,
    };
    g_autoptr(Site) site = site_new();
    const ExecutionSite where = { site->link, site->directory, .threads = 2, .patience = 1 };
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_SMOKE, NULL);
    int executed = 0;
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        if (!g_strv_contains(families, workload->family))
            continue;
        if (workload->servers->len > 0)
            g_hash_table_insert(workload->variables, g_strdup("port"),
                                g_strdup_printf("%d", free_port()));
        g_autoptr(Execution) execution = workload_execute(workload, &where, NULL);
        if (execution->failure)
            g_error("%s: %s", workload->name, execution->failure);
        g_assert_true(g_str_has_prefix(execution->version, VMTAX_VERSION));
        executed++;
    }
    g_assert_cmpint(executed, ==, 35);
}

static void test_special_instructions_run_or_are_missed(void)
{
    g_autoptr(Site) site = site_new();
    if (__builtin_cpu_supports("avx2"))
        expect_output(site, BENCH("gather", "count=1000"), "^ns-per-gather ");
    else
        expect_no_figure(site, BENCH("gather"), 1, "needs AVX2");
    unsigned eax, ebx, ecx, edx;
    if (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_RDRND))
        expect_output(site, BENCH("rdrand", "count=1000"), "^ns-per-number ");
    else
        expect_no_figure(site, BENCH("rdrand"), 1, "needs the RDRAND instruction");
}

static void test_port_io_keeps_to_the_guest(void)
{
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_SMOKE, NULL);
    int found = 0;
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        found += g_str_equal(workload->name, "exit-port-io") && workload->guest_only;
    }
    g_assert_cmpint(found, ==, 1);
}

static void test_one_cpu_is_enough(void)
{
    g_autoptr(Site) site = site_new();
    CpuSet one = { 0 };
    cpuset_add(&one, sched_getcpu());
    g_assert_true(link_set_cpus(site->link, &one, NULL));
    expect_output(site, BENCH("exit-ipi", "count=10"),
                  "^version .*no interrupt.*\n.*\nns-per-call ");
    expect_output(site, BENCH("exit-ipi-near", "count=10"), "^ns-per-call ");
    expect_output(site, BENCH("wake-up", "seconds=0.01"), "^p99-ns ");
    expect_output(site, BENCH("cyclictest", "threads=3", "seconds=0.01"), "^p99-ns ");
    expect_output(site, BENCH("tlb-shootdown", "threads=3", "count=10"), "^ns-per-shootdown ");
    expect_output(site, BENCH("barrier-phases", "threads=7", "seconds=0.05"), "^phases-per-s ");
}

/* The benchmark checks its own product. Some of these have more threads than rows. */
static void test_rows_are_shared_among_any_number_of_threads(void)
{
    g_autoptr(Site) site = site_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    for (int i = 0; i < 12; i++) {
        g_autofree char *order = g_strdup_printf("order=%d", g_rand_int_range(random, 1, 12));
        g_autofree char *threads = g_strdup_printf("threads=%d", g_rand_int_range(random, 1, 9));
        expect_output(site, BENCH("dgemm", order, threads, i % 2 ? "count=3" : "seconds=0.001"),
                      "^gflop-per-s ");
    }
}

static void test_options_are_held_to_their_range(void)
{
    g_autoptr(Site) site = site_new();
    expect_no_figure(site, BENCH("ethr", "port=65536"), 2, "at most 65535");
    expect_no_figure(site, BENCH("ebizzy", "threads=1.5"), 2, "whole number");
    expect_no_figure(site, BENCH("dgemm", "order=1e10"), 2, "at most");
    expect_no_figure(site, BENCH("ebizzy", "count=1"), 2, "does not take");
}

static void test_a_damaged_tree_gives_no_figure(void)
{
    g_autoptr(Site) site = site_new();
    const char *const *read_tree = BENCH("file-tree-read", "trees=2", "files=20");
    expect_no_figure(site, BENCH("file-tree-compile", "files=20"), 1, "cannot write tree-0/0/0.o");
    expect_output(site, BENCH("file-tree-create", "trees=2", "files=20"), "^mib-per-s ");
    expect_no_figure(site, BENCH("file-tree-create", "files=20"), 1, "cannot create tree-0");
    expect_no_figure(site, read_tree, 1, "tree-0/0/0.o");
    expect_output(site, BENCH("file-tree-compile", "trees=2", "files=20"), "^mib-per-s ");

    /* The amount that the rate is based on is the amount that the files hold. */
    g_autoptr(CommandResult) count =
        run(site, (const char *const[]){ "sh", "-c", "cat tree-*/*/* | wc -c", NULL });
    g_autofree char *amount =
        g_strdup_printf("^mib %.6f$", g_ascii_strtod(count->out->str, NULL) / 1048576);
    expect_output(site, read_tree, amount);

    g_autofree char *path = g_build_filename(site->directory, "tree-1/1/19.c", NULL);
    g_autofree char *content = NULL;
    gsize size = 0;
    g_assert_true(g_file_get_contents(path, &content, &size, NULL));
    for (int change = -1; change <= 1; change++) {
        content[0] ^= change >= 0;
        g_assert_true(g_file_set_contents(path, content, (gssize)size + change, NULL));
        expect_no_figure(site, read_tree, 1, "tree-1/1/19.c does not hold what was written");
    }
}

static void test_a_repeated_phase_leaves_a_whole_tree(void)
{
    g_autoptr(Site) site = site_new();
    expect_output(site, BENCH("file-tree-create", "files=20", "seconds=0.05"), "^mib-per-s ");
    expect_output(site, BENCH("file-tree-compile", "files=20", "seconds=0.05"), "^mib-per-s ");
    expect_output(site, BENCH("file-tree-read", "files=20", "seconds=0.05"), "^mib-per-s ");
}

static void test_the_area_fits_the_memory(void)
{
    g_autoptr(Site) site = site_new();
    expect_output(site, BENCH("page-faults", "memory=32", "count=1"), "^mib 16\\.");
    expect_output(site, BENCH("random-access", "memory=63", "seconds=0.01"), "^mib 16\\.");
}

/* The kernel tells a shell how often its children have faulted. The shell's parent is the agent. */
static int count_faults(const Site *site, const char *benchmark)
{
    g_autofree char *script = g_strdup_printf(
        "/proc/$PPID/exe bench %s >/dev/null && cut -d ' ' -f 11 /proc/$$/stat", benchmark);
    g_autoptr(CommandResult) result = run(site, (const char *const[]){ "sh", "-c", script, NULL });
    g_assert_true(command_succeeded(result));
    return (int)g_ascii_strtoll(result->out->str, NULL, 10);
}

static void test_each_repetition_faults(void)
{
    g_autoptr(Site) site = site_new();
    g_assert_cmpint(count_faults(site, "page-faults memory=2 count=20000"), >, 20000);
    g_assert_cmpint(count_faults(site, "tlb-shootdown threads=1 count=20000"), >, 20000);
}

static void write_job(const Site *site, const char *script)
{
    g_autofree char *path = g_build_filename(site->directory, "job", NULL);
    g_autofree char *text = g_strconcat("#!/bin/sh\n", script, "\n", NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    g_assert_cmpint(g_chmod(path, 0755), ==, 0);
}

static void test_each_thread_runs_its_copy_of_the_job(void)
{
    g_autoptr(Site) site = site_new();
    const char *const *copies = BENCH("copies", "threads=3", "seconds=0.000001");
    expect_no_figure(site, copies, 1, "cannot start ./job");
    write_job(site, "echo \"copy $1\"");
    expect_output(site, copies, "\\A(copy [012]\n){3}jobs 3\\.0+\njobs-per-s ");
    expect_output(site, copies, "(?s)(?=.*copy 0)(?=.*copy 1)(?=.*copy 2)");
    write_job(site, "[ \"$1\" != 2 ]");
    expect_no_figure(site, copies, 1, "./job 2 failed");
}

static void test_a_batch_is_sized_by_the_pace_of_its_job(void)
{
    g_autoptr(Site) site = site_new();
    /* A unit takes a millisecond or, on a busy machine, longer. So 500 ms hold 500 at most. */
    write_job(site, "sleep \"$1e-3\"");
    expect_output(site, BENCH("size-batch", "seconds=0.5"), "");
    expect_output(site, (const char *const[]){ "cat", "amount", NULL },
                  "^([1-9]\\d?|[1-4]\\d\\d|500)$");
    write_job(site, "exit 0");
    expect_no_figure(site, BENCH("size-batch", "seconds=1000"), 1, "takes no longer");
    write_job(site, "exit 1");
    expect_no_figure(site, BENCH("size-batch"), 1, "./job 1 failed");
}

static void test_no_size_is_smaller_than_the_one_before(void)
{
    g_autoptr(GPtrArray) standard = catalog_workloads(SIZE_STANDARD, NULL);
    g_autoptr(GPtrArray) full = catalog_workloads(SIZE_FULL, NULL);
    for (guint i = 0; i < standard->len; i++) {
        const Workload *smaller = standard->pdata[i], *larger = full->pdata[i];
        if (larger->typical_s < smaller->typical_s || smaller->work_class == CLASS_NONE)
            g_error("%s is shorter at full size, or has no class", smaller->name);
    }
}

static gpointer serve_cache(gpointer data)
{
    const Cache *cache = data;
    g_autoptr(GSocketConnection) client =
        g_socket_listener_accept(cache->listener, NULL, NULL, NULL);
    g_autoptr(GDataInputStream) in =
        g_data_input_stream_new(g_io_stream_get_input_stream(G_IO_STREAM(client)));
    GOutputStream *out = g_io_stream_get_output_stream(G_IO_STREAM(client));
    g_data_input_stream_set_newline_type(in, G_DATA_STREAM_NEWLINE_TYPE_CR_LF);
    for (int i = 0; i <= cache->good; i++) {
        char *line = g_data_input_stream_read_line(in, NULL, NULL, NULL);
        g_assert_true(g_hash_table_add(cache->requests, line));
        if (!g_str_has_prefix(line, "get ")) {
            g_assert_true(g_str_has_suffix(line, " 0 0 5120"));
            g_autofree char *value = g_data_input_stream_read_line(in, NULL, NULL, NULL);
            g_assert_cmpuint(strlen(value), ==, VALUE_BYTES);
        }
        const char *reply = i < cache->good ? cache->reply : cache->last;
        if (reply)
            g_output_stream_write_all(out, reply, strlen(reply), NULL, NULL, NULL);
    }
    return NULL;
}

static void test_a_wrong_reply_gives_no_figure(void)
{
    static const struct {
        const char *benchmark, *reply, *last, *reason;
    } cases[] = {
        { "mcperf-get", "END\r\n", "END\r\n", NULL },
        { "mcperf-add", "STORED\r\n", "STORED\r\n", NULL },
        { "mcperf-get", "END\r\n", "VALUE k 0 1\r\nv\r\nEND\r\n", "with 'VALUE k 0 1'" },
        { "mcperf-add", "STORED\r\n", "NOT_STORED\r\n", "with 'NOT_STORED'" },
        { "mcperf-set", "STORED\r\n", "SERVER_ERROR out of memory\r\n", "out of memory" },
        { "mcperf-set", "STORED\r\n", "STOR", "cannot receive" },
        { "mcperf-set", "STORED\r\n", NULL, "cannot receive" },
    };
    g_autoptr(Site) site = site_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int port;
        g_autoptr(GSocketListener) listener = listen_on_loopback(&port);
        g_autoptr(GHashTable) requests =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        /* One request warms up, so the last of these five is the sixth. */
        g_autofree char *option = g_strdup_printf("port=%d", port);
        const char *const *argv = BENCH(cases[i].benchmark, option, "count=5");
        Cache cache = { listener, 5, cases[i].reply, cases[i].last, requests };
        GThread *server = g_thread_new("cache", serve_cache, &cache);
        if (cases[i].reason)
            expect_no_figure(site, argv, 1, cases[i].reason);
        else
            expect_output(site, argv, "^requests-per-s ");
        g_thread_join(server);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/benchmarks/special-instructions",
                    test_special_instructions_run_or_are_missed);
    g_test_add_func("/benchmarks/workloads-give-their-metrics", test_workloads_give_their_metrics);
    g_test_add_func("/benchmarks/port-io-keeps-to-the-guest", test_port_io_keeps_to_the_guest);
    g_test_add_func("/benchmarks/one-cpu-is-enough", test_one_cpu_is_enough);
    g_test_add_func("/benchmarks/rows-are-shared",
                    test_rows_are_shared_among_any_number_of_threads);
    g_test_add_func("/benchmarks/options-are-held-to-their-range",
                    test_options_are_held_to_their_range);
    g_test_add_func("/benchmarks/a-damaged-tree-gives-no-figure",
                    test_a_damaged_tree_gives_no_figure);
    g_test_add_func("/benchmarks/a-repeated-phase", test_a_repeated_phase_leaves_a_whole_tree);
    g_test_add_func("/benchmarks/the-area-fits-the-memory", test_the_area_fits_the_memory);
    g_test_add_func("/benchmarks/each-repetition-faults", test_each_repetition_faults);
    g_test_add_func("/benchmarks/copies", test_each_thread_runs_its_copy_of_the_job);
    g_test_add_func("/benchmarks/size-batch", test_a_batch_is_sized_by_the_pace_of_its_job);
    g_test_add_func("/benchmarks/sizes-and-classes", test_no_size_is_smaller_than_the_one_before);
    g_test_add_func("/benchmarks/a-wrong-reply-gives-no-figure",
                    test_a_wrong_reply_gives_no_figure);
    return g_test_run();
}
