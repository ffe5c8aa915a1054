/* The link to a real local agent: files, commands, jobs and what is left afterwards. */
#include "base/error.h"
#include "base/interrupt.h"
#include "link/link.h"

#include <glib/gstdio.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SHELL(script) (&(Command){ .argv = ARGV("sh", "-c", script), .timeout_ms = 60000 })
#define EVENTUALLY(condition)                                                                      \
    for (int tries = 0; !(condition); tries++, g_usleep(5000))                                     \
    g_assert_cmpint(tries, <, 6000)

static Link *open_link(void)
{
    g_autoptr(GError) error = NULL;
    Link *link = link_open_local(&error);
    g_assert_no_error(error);
    return link;
}

static CommandResult *run(Link *link, const Command *command)
{
    g_autoptr(GError) error = NULL;
    CommandResult *result = link_run(link, command, &error);
    g_assert_no_error(error);
    return result;
}

static char *scratch_directory(Link *link)
{
    char *directory = g_dir_make_tmp("vmtax-test-XXXXXX", NULL);
    g_assert_true(link_own_directory(link, directory, NULL));
    return directory;
}

static int number_in(const char *text)
{
    int number = (int)g_ascii_strtoll(text, NULL, 10);
    g_assert_cmpint(number, >, 1);
    return number;
}

/* Waits for a script to write a process id to the file "pid". */
static int await_pid(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, "pid", NULL);
    GStatBuf status;
    EVENTUALLY(g_stat(path, &status) == 0 && status.st_size > 0);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return number_in(text);
}

static bool exists(int pid)
{
    return kill(pid, 0) == 0;
}

static int agent_pid(Link *link)
{
    g_autofree char *status = link_read_file(link, "/proc/self/stat", NULL);
    return number_in(status);
}

static void test_files_round_trip(void)
{
    g_autoptr(Link) link = open_link();
    g_autofree char *directory = scratch_directory(link);
    g_autofree char *path = g_build_filename(directory, "new", "parents", "file", NULL);
    g_autofree char *text = g_strnfill(700001, 'x');
    text[700000] = 'y';
    g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
    g_assert_true(link_write_file(link, path, content, 0444, NULL));
    g_autofree char *read_back = link_read_file(link, path, NULL);
    g_assert_true(g_strcmp0(read_back, text) == 0);
    GStatBuf status;
    g_assert_cmpint(g_stat(path, &status), ==, 0);
    g_assert_cmpint(status.st_mode & 07777, ==, 0444);

    /* An offset, how many bytes are asked for, and how many there are. */
    static const size_t parts[][3] = {
        { 0, 0, 0 }, { 1, 20000, 20000 }, { 699999, 5, 2 }, { 800000, 5, 0 }
    };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        size_t count = parts[i][1];
        g_autofree char *part = link_read_part(link, path, (int64_t)parts[i][0], &count, 0, NULL);
        g_assert_cmpmem(part, count, text + MIN(parts[i][0], 700001), parts[i][2]);
    }

    g_autoptr(GError) error = NULL;
    g_assert_null(link_read_file(link, "/no/such/file", &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_NOT_FOUND);
    g_clear_error(&error);
    g_assert_null(link_read_file(link, "/dev/zero", &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_FAILED);
    g_assert_false(link_is_broken(link));
    g_assert_cmpuint(link_uid(link), ==, geteuid());
}

static void test_patterns_match_readable_files(void)
{
    g_autoptr(Link) link = open_link();
    g_autofree char *directory = scratch_directory(link);
    Command *make =
        SHELL("mkdir cpu0 cpu12 cpu3 cpufreq; echo a >cpu0/id; printf 'b\n\n' >cpu12/id;"
              "echo c >cpufreq/id; printf d >plain");
    make->directory = directory;
    g_autoptr(CommandResult) made = run(link, make);

    g_autofree char *ids = g_strconcat(directory, "/cpu[0-9]*/id", NULL);
    g_autofree char *top = g_strconcat(directory, "/*", NULL);
    g_autoptr(GHashTable) files = link_read_files(link, ARGV(ids, top, "/absent"), NULL);
    g_assert_cmpuint(g_hash_table_size(files), ==, 3);
    const char *const expected[][2] = { { "cpu0/id", "a" },
                                        { "cpu12/id", "b\n" },
                                        { "plain", "d" } };
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autofree char *path = g_build_filename(directory, expected[i][0], NULL);
        g_assert_cmpstr(g_hash_table_lookup(files, path), ==, expected[i][1]);
    }
}

static void assert_ends(Link *link, const Command *command, const char *expected)
{
    g_autoptr(CommandResult) result = run(link, command);
    g_autofree char *description = command_describe_end(result);
    g_assert_cmpstr(description, ==, expected);
}

static void test_each_end_is_told_apart(void)
{
    g_autoptr(Link) link = open_link();
    assert_ends(link, SHELL("exit 127"), "exited with status 127");
    assert_ends(link, SHELL("kill -TERM 0"), "was killed by SIGTERM");
    assert_ends(link, &(Command){ .argv = ARGV("yes"), .timeout_ms = 50 },
                "ran past its time limit");
    assert_ends(link, &(Command){ .argv = ARGV("no-such"), .timeout_ms = 9000 },
                "could not be started");
    assert_ends(link,
                &(Command){ .argv = ARGV("true"), .directory = "/absent", .timeout_ms = 9000 },
                "could not be started");

    g_autoptr(GError) error = NULL;
    g_assert_null(link_run_checked(link, SHELL("echo why >&2; exit 3"), &error));
    g_assert_cmpstr(error->message, ==, "sh exited with status 3:\n    why");
}

static void assert_prints(Link *link, const Command *command, const char *expected)
{
    g_autofree char *output = link_run_checked(link, command, NULL);
    g_assert_cmpstr(output, ==, expected);
}

static void test_commands_start_clean(void)
{
    g_autoptr(Link) link = open_link();
    Command command = { .argv = ARGV("printf", "%s|", "a b", "$HOME", ""), .timeout_ms = 60000 };
    assert_prints(link, &command, "a b|$HOME||");
    command.argv = ARGV("/usr/bin/env");
    command.environment = ARGV("PATH=/x", "A=b=c");
    assert_prints(link, &command, "PATH=/x\nLC_ALL=C\nA=b=c\n");
    command.argv = ARGV(LINK_AGENT_PROGRAM, "--version");
    assert_prints(link, &command, "vmtax-agent " VMTAX_VERSION "\n");
    command.argv = ARGV("/bin/grep", "^Sig[BI]", "/proc/self/status");
    assert_prints(link, &command, "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
    assert_prints(link, SHELL("readlink /proc/$$/fd/0; ls /proc/$$/fd"), "/dev/null\n0\n1\n2\n");
    assert_prints(link, SHELL("n=$(ulimit -n); [ $n = 65536 ] || [ $n = $(ulimit -Hn) ]"), "");

    g_autoptr(CommandResult) slept = run(link, SHELL("sleep 0.1"));
    g_assert_cmpint(slept->duration_ns, >=, 100000000);
}

static void test_long_output_keeps_head_and_tail(void)
{
    g_autoptr(Link) link = open_link();
    g_autoptr(CommandResult) result = run(link, SHELL("seq 500000; seq 3 >&2"));
    g_autoptr(GString) expected = g_string_new(NULL);
    for (int i = 1; i <= 500000; i++)
        g_string_append_printf(expected, "%d\n", i);
    g_string_erase(expected, LINK_OUTPUT_LIMIT / 2, (gssize)expected->len - LINK_OUTPUT_LIMIT);
    g_assert_true(g_string_equal(result->out, expected));
    g_assert_cmpstr(result->err->str, ==, "1\n2\n3\n");
    g_assert_true(result->truncated);

    g_autoptr(CommandResult) exact = run(link, SHELL("head -c 1048576 /dev/zero"));
    g_assert_cmpuint(exact->out->len, ==, LINK_OUTPUT_LIMIT);
    g_assert_false(exact->truncated);
}

#define DAEMONIZE "(setsid sh -c 'echo $$ >pid; exec sleep 600' &); until [ -s pid ]; do :; done"

static void test_nothing_outlives_a_command(void)
{
    g_autoptr(Link) link = open_link();
    const Command *commands[] = { SHELL(DAEMONIZE),
                                  SHELL(DAEMONIZE "; kill -KILL $PPID; sleep 600") };
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *directory = scratch_directory(link);
        Command command = *commands[i];
        command.directory = directory;
        g_autoptr(CommandResult) result = link_run(link, &command, NULL);
        g_assert_true((result != NULL) == (i == 0));
        g_assert_false(exists(await_pid(directory)));
    }
}

static bool is_running(Link *link, int job)
{
    bool running = false;
    g_assert_true(link_job_is_running(link, job, &running, NULL));
    return running;
}

static void test_job_lives_until_stopped(void)
{
    g_autoptr(Link) link = open_link();
    g_autofree char *directory = scratch_directory(link);
    Command *server = SHELL("head -c 9000000 /dev/zero; " DAEMONIZE);
    server->directory = directory;
    int job, brief_job;
    g_assert_true(link_start_job(link, server, &job, NULL));
    int daemon = await_pid(directory);
    assert_prints(link, SHELL("sleep 600 &"), "");
    g_assert_true(exists(daemon));
    g_assert_true(is_running(link, job));

    g_assert_true(link_start_job(link, SHELL("echo bye; exit 4"), &brief_job, NULL));
    EVENTUALLY(!is_running(link, brief_job));
    g_autoptr(CommandResult) brief = link_stop_job(link, brief_job, NULL);
    g_assert_cmpint(brief->code, ==, 4);
    g_assert_cmpstr(brief->out->str, ==, "bye\n");

    g_autoptr(CommandResult) stopped = link_stop_job(link, job, NULL);
    g_assert_true(stopped->truncated);
    g_assert_false(exists(daemon));
    g_assert_null(link_stop_job(link, job, NULL));
}

static void test_closing_cleans_up(void)
{
    Link *link = open_link();
    g_autofree char *directory = scratch_directory(link);
    Command *server = SHELL(DAEMONIZE);
    server->directory = directory;
    int job, status;
    g_assert_true(link_start_job(link, server, &job, NULL));
    int daemon = await_pid(directory);
    GPid owned;
    g_assert_true(g_spawn_async(NULL, (char **)ARGV("sleep", "600"), NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &owned,
                                NULL));
    g_assert_true(link_own_process(link, owned, NULL));

    link_close(link);
    g_assert_false(exists(daemon));
    g_assert_cmpint(waitpid(owned, &status, 0), ==, owned);
    g_assert_cmpint(WTERMSIG(status), ==, SIGKILL);
    g_assert_false(g_file_test(directory, G_FILE_TEST_EXISTS));
}

static GPid start_recorded(const char *directory, const char *pid_file, const char *script)
{
    GPid pid;
    g_assert_true(g_spawn_async(directory, (char **)ARGV("sh", "-c", script), NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
                                NULL));
    g_autofree char *path = g_build_filename(directory, pid_file, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *text = g_strdup_printf("%d", pid);
    g_mkdir_with_parents(parent, 0755);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return pid;
}

#define BECOME_QEMU "exec sh -c 'kill -STOP $$' \"$PWD/monitor\""

static void test_embedded_qemus_go_with_their_directory(void)
{
    Link *link = open_link();
    g_autofree char *made = g_dir_make_tmp("vmtax-[test]-XXXXXX", NULL);
    g_autofree char *directory = realpath(made, NULL);
    g_assert_true(link_own_directory(link, directory, NULL));
    GPid stranger = start_recorded(directory, "run/qemu/stale.pid", "exec sleep 600");
    const GPid qemus[] = {
        start_recorded(directory, "run/qemu/running.pid", BECOME_QEMU),
        start_recorded(directory, "lib/qemu/qmp-A1/qmp.pid", BECOME_QEMU),
        start_recorded(directory, "run/qemu/starting.pid", "sleep 0.3; " BECOME_QEMU),
    };
    link_close(link);
    EVENTUALLY(!g_file_test(directory, G_FILE_TEST_EXISTS));
    for (size_t i = 0; i < G_N_ELEMENTS(qemus); i++) {
        int status;
        g_assert_cmpint(waitpid(qemus[i], &status, WNOHANG), ==, qemus[i]);
        g_assert_cmpint(WTERMSIG(status), ==, SIGKILL);
    }
    g_assert_cmpint(waitpid(stranger, NULL, WNOHANG), ==, 0);
    kill(stranger, SIGKILL);
    waitpid(stranger, NULL, 0);
}

static void test_killed_orchestrator_leaves_nothing(void)
{
    g_autofree char *directory = g_dir_make_tmp("vmtax-test-XXXXXX", NULL);
    pid_t orchestrator = fork();
    if (orchestrator == 0) {
        Link *link = open_link();
        link_own_directory(link, directory, NULL);
        Command *command = SHELL(DAEMONIZE "; sleep 600");
        command->directory = directory;
        link_run(link, command, NULL);
        _exit(1);
    }
    int daemon = await_pid(directory);
    kill(orchestrator, SIGKILL);
    waitpid(orchestrator, NULL, 0);
    EVENTUALLY(!g_file_test(directory, G_FILE_TEST_EXISTS));
    g_assert_false(exists(daemon));
}

static void test_link_survives_an_interrupt(void)
{
    g_autoptr(Link) link = open_link();
    g_autofree char *script = g_strdup_printf("kill -INT %d; sleep 600", getpid());
    g_autoptr(GError) error = NULL;
    g_assert_null(link_run(link, SHELL(script), &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_INTERRUPTED);
    interrupt_clear();
    assert_prints(link, SHELL("echo next"), "next\n");
}

static void test_dead_agent_fails_every_call(void)
{
    g_autoptr(Link) link = open_link();
    int agent = agent_pid(link);
    g_assert_cmpint(getsid(agent), ==, agent);
    kill(agent, SIGKILL);
    for (int i = 0; i < 2; i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(link_run(link, SHELL("true"), &error));
        g_assert_cmpstr(error->message, ==, "lost the agent: its process has ended");
    }
    g_assert_true(link_is_broken(link));
}

static void test_commands_follow_the_agents_cpus(void)
{
    g_autoptr(Link) link = open_link();
    CpuSet cpus = { 0 };
    g_assert_false(link_set_cpus(link, &cpus, NULL));
    int cpu = sched_getcpu();
    cpuset_add(&cpus, cpu);
    g_assert_true(link_set_cpus(link, &cpus, NULL));
    g_autofree char *expected = g_strdup_printf("Cpus_allowed_list:\t%d\n", cpu);
    assert_prints(link, SHELL("grep Cpus_allowed_list /proc/self/status"), expected);
}

static void test_benchmarks_print_their_metric(void)
{
    static const struct {
        const char *name, *option, *printed;
    } cases[] = {
        { "syscall", "count=1000", "^ns-per-call [0-9]+\\.[0-9]+\n$" },
        { "vm-exit", "seconds=0.01", "^ns-per-exit [0-9]+\\.[0-9]+\n$" },
        { "syscall", "count=0", NULL },
        { "syscall", "count=1.5", NULL },
        { "syscall", "seconds=nan", NULL },
        { "syscall", "cuont=5", NULL },
        { "absent", "count=5", NULL },
    };
    g_autoptr(Link) link = open_link();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *const *argv = ARGV(LINK_AGENT_PROGRAM, "bench", cases[i].name, cases[i].option);
        g_autoptr(CommandResult) result = run(link, &(Command){ argv, .timeout_ms = 60000 });
        g_assert_cmpint(result->code, ==, cases[i].printed ? 0 : 2);
        g_assert_true(g_regex_match_simple(cases[i].printed ?: "^$", result->out->str, 0, 0));
    }
}

static void test_trees_are_renewed_and_removed(void)
{
    mode_t mask = umask(077);
    g_autoptr(Link) link = open_link();
    umask(mask);
    g_autofree char *directory = scratch_directory(link);
    g_autofree char *tree = g_build_filename(directory, "parent", "tree", NULL);
    g_assert_true(link_remove_tree(link, tree, 0, NULL));
    g_assert_true(link_renew_directory(link, tree, 0, NULL));
    Command *fill = SHELL("mkdir -p a/b && touch a/b/c ../kept && ln -s .. up");
    fill->directory = tree;
    assert_prints(link, fill, "");
    g_assert_true(link_renew_directory(link, tree, 0, NULL));
    Command *list = SHELL("stat -c %a . ..; ls -A; ls ..");
    list->directory = tree;
    assert_prints(link, list, "755\n755\nkept\ntree\n");
    g_assert_true(link_sync(link, tree, 600000, NULL));
    g_assert_true(link_remove_tree(link, tree, 0, NULL));
    g_assert_false(link_sync(link, tree, 0, NULL));

    g_autofree char *blocked = g_build_filename(directory, "parent", "kept", "below", NULL);
    g_autoptr(GError) error = NULL;
    g_assert_false(link_renew_directory(link, blocked, 0, &error));
    g_assert_true(g_str_has_suffix(error->message, "kept/below: Not a directory"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    interrupt_install();
    g_test_add_func("/link/files-round-trip", test_files_round_trip);
    g_test_add_func("/link/patterns", test_patterns_match_readable_files);
    g_test_add_func("/link/trees", test_trees_are_renewed_and_removed);
    g_test_add_func("/link/ends", test_each_end_is_told_apart);
    g_test_add_func("/link/clean-start", test_commands_start_clean);
    g_test_add_func("/link/long-output", test_long_output_keeps_head_and_tail);
    g_test_add_func("/link/process-tree", test_nothing_outlives_a_command);
    g_test_add_func("/link/jobs", test_job_lives_until_stopped);
    g_test_add_func("/link/closing", test_closing_cleans_up);
    g_test_add_func("/link/embedded-qemus", test_embedded_qemus_go_with_their_directory);
    g_test_add_func("/link/killed-orchestrator", test_killed_orchestrator_leaves_nothing);
    g_test_add_func("/link/interrupt", test_link_survives_an_interrupt);
    g_test_add_func("/link/dead-agent", test_dead_agent_fails_every_call);
    g_test_add_func("/link/cpus", test_commands_follow_the_agents_cpus);
    g_test_add_func("/link/benchmarks", test_benchmarks_print_their_metric);
    return g_test_run();
}
