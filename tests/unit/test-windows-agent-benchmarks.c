/* Each benchmark of vmtax-agent.exe, briefly, under Wine. The figures mean nothing there. */
#include "support/sshd.h"
#include "support/wine.h"

#include <unistd.h>

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define IN_HOME(argv) (&(Command){ argv, .timeout_ms = 600000 })

static Link *guest;

static CommandResult *run_benchmark(const char *arguments)
{
    g_autofree char *line = g_strconcat(LINK_AGENT_PROGRAM " bench ", arguments, NULL);
    g_auto(GStrv) argv = g_strsplit(line, " ", -1);
    return link_run(guest, IN_HOME((const char *const *)argv), NULL);
}

static void assert_figure(const CommandResult *result)
{
    g_assert_nonnull(result);
    g_assert_cmpstr(result->err->str, ==, "");
    g_assert_true(command_succeeded(result));
    g_assert_true(
        g_regex_match_simple("(^|\n)[a-z0-9-]+ \\d+\\.\\d{6}\n$", result->out->str, 0, 0));
}

static void test_every_benchmark_runs(void)
{
    static const char *const benchmarks[] = {
        "syscall count=1000",
        "vm-exit seconds=0.01",
        "vm-exit-refill count=10",
        "arithmetic count=1000",
        "exit-ipi count=10",
        "osbench-files batch=10 seconds=0.01",
        "osbench-threads batch=5 seconds=0.01",
        "osbench-processes batch=2 seconds=0.01",
        "osbench-programs batch=2 seconds=0.01",
        "osbench-memory batch=1000 seconds=0.01",
        "t-test1 count=4 actions=100",
        "ebizzy seconds=0.01",
        "cachebench-read count=2",
        "cachebench-write count=2",
        "cachebench-modify count=2",
        "dgemm order=64 count=1 threads=2",
        "file-tree-create files=20 seconds=0.2",
        "file-tree-compile files=20 seconds=0.2",
        "file-tree-read files=20",
        "barrier-phases seconds=0.05 threads=5",
        "load-cpu seconds=0.01",
        "load-memory seconds=0.01 memory=1",
        "load-wake-ups seconds=0.01",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(benchmarks); i++) {
        g_test_message("%s", benchmarks[i]);
        g_autoptr(CommandResult) result = run_benchmark(benchmarks[i]);
        assert_figure(result);
    }
    /* The other two are ethr and its server. */
    g_autofree char *help =
        link_run_checked(guest, IN_HOME(ARGV(LINK_AGENT_PROGRAM, "--help")), NULL);
    g_auto(GStrv) rows = g_strsplit(help, ";", -1);
    g_assert_cmpuint(g_strv_length(rows) - 1, ==, G_N_ELEMENTS(benchmarks) + 2);
    g_autoptr(CommandResult) absent = run_benchmark("ctx-clock");
    g_assert_cmpint(absent->code, ==, 2);
    g_assert_nonnull(strstr(absent->err->str, "no benchmark 'ctx-clock' on this system"));
}

static void test_ethr_reaches_its_server(void)
{
    int port;
    close(sshd_listen_on_loopback(&port));
    g_autofree char *option = g_strdup_printf("port=%d", port);
    g_autofree char *client = g_strconcat("ethr count=100 ", option, NULL);
    const Command *server = IN_HOME(ARGV(LINK_AGENT_PROGRAM, "bench", "ethr-server", option));
    int job;
    g_assert_true(link_start_job(guest, server, &job, NULL));
    g_autoptr(CommandResult) result = run_benchmark(client);
    for (bool running = true; running && strstr(result->err->str, "cannot connect");) {
        g_assert_true(link_job_is_running(guest, job, &running, NULL));
        command_result_free(result);
        result = run_benchmark(client);
    }
    assert_figure(result);
    command_result_free(link_stop_job(guest, job, NULL));
}

static void test_without_wine(void)
{
    g_test_skip(wine_missing());
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    if (wine_missing()) {
        g_test_add_func("/windows-benchmarks/wine", test_without_wine);
        return g_test_run();
    }
    Wine *wine = wine_start();
    const GuestLogin login = wine_login(wine);
    g_autoptr(GError) error = NULL;
    guest = link_open_guest(&login, &error);
    g_assert_no_error(error);
    g_test_add_func("/windows-benchmarks/all", test_every_benchmark_runs);
    g_test_add_func("/windows-benchmarks/ethr", test_ethr_reaches_its_server);
    int status = g_test_run();
    link_close(guest);
    wine_stop(wine);
    return status;
}
