/* Small shell workloads through the real agent. Their "servers" answer through files. */
#include "base/error.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "study/catalog.h"
#include "study/workload-file.h"
#include "workload/execute.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define METRIC "<metric name='m' unit='u' better='higher' pattern='^rate (\\S+)$'/>"
#define COMMAND "<command>echo rate 5</command>" METRIC
#define SERVER(start)                                                                              \
    "<server><start shell='sh'>" start "</start><probe>test -e up</probe></server>"
/* The pid goes beside the scratch directory, where the test can still read it. */
#define SERVE "echo $$ >../pid; touch up; exec sleep 600"

typedef struct {
    char *scratch;
    GString *calls;
    ExecutionSite site;
} Bench;

static void note_before(gpointer context)
{
    g_string_append_c(context, '(');
}

static void note_after(gpointer context)
{
    g_string_append_c(context, ')');
}

static Bench *bench_new(void)
{
    Bench *bench = g_new0(Bench, 1);
    bench->scratch = g_dir_make_tmp("vmtax test's $HOME-XXXXXX", NULL);
    bench->calls = g_string_new(NULL);
    bench->site = (ExecutionSite){
        .link = link_open_local(NULL),
        .scratch = bench->scratch,
        .threads = 3,
        .patience = 1,
        .before_command = note_before,
        .after_command = note_after,
        .context = bench->calls,
    };
    g_assert_nonnull(bench->site.link);
    return bench;
}

/* Every test ends by showing that nothing is left. */
static void bench_free(Bench *bench)
{
    link_close(bench->site.link);
    g_assert_cmpint(g_rmdir(bench->scratch), ==, 0);
    g_string_free(bench->calls, true);
    g_free(bench->scratch);
    g_free(bench);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bench, bench_free)

static Execution *try_execute(const Bench *bench, const char *parts, GError **error)
{
    g_autoptr(GError) mistake = NULL;
    g_autofree char *text = g_strdup_printf("<workload>%s</workload>", parts);
    g_autoptr(Document) document = document_load_text("w.xml", text, "workload", &mistake);
    g_assert_no_error(mistake);
    g_autoptr(GPtrArray) workloads = workload_file_read(document, SIZE_SMOKE, &mistake);
    g_assert_no_error(mistake);
    return workload_execute(workloads->pdata[0], &bench->site, error);
}

static Execution *execute(const Bench *bench, const char *parts, const char *failure)
{
    Execution *execution = try_execute(bench, parts, NULL);
    g_assert_nonnull(execution);
    if (!failure || !execution->failure || !strstr(execution->failure, failure))
        g_assert_cmpstr(execution->failure, ==, failure);
    g_assert_true(!execution->values == !!failure);
    return execution;
}

static void assert_server_gone(const Bench *bench)
{
    g_autofree char *path = g_build_filename(bench->scratch, "pid", NULL);
    g_autofree char *pid = NULL;
    g_assert_true(g_file_get_contents(path, &pid, NULL, NULL));
    g_assert_cmpint(kill((pid_t)g_ascii_strtoll(pid, NULL, 10), 0), ==, -1);
    g_unlink(path);
}

static void test_built_ins_give_their_metric(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_SMOKE, NULL);
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        if (!workload_matches(workload, "syscall") && !workload_matches(workload, "vm-exit"))
            continue;
        g_autoptr(Execution) execution = workload_execute(workload, &bench->site, NULL);
        g_assert_cmpstr(execution->failure, ==, NULL);
        g_assert_cmpfloat(execution->values[0], >, 0);
        g_assert_cmpstr(execution->version, ==, VMTAX_VERSION);
    }
    g_assert_cmpstr(bench->calls->str, ==, "()()");
}

static void test_arguments_travel_as_data(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(Execution) execution = execute(
        bench,
        "<variable name='v' value='a b; $(c) *'/><variable name='none' value=''/>"
        "<command>printf '[%s]' ${v} ${none} '' -j${threads*4} \"x y\" $${v} ${scratch}</command>"
        "<metric name='t' unit='s' better='lower' wall-time='true'/>",
        NULL);
    g_autofree char *expected =
        g_strdup_printf("[a b; $(c) *][][-j12][x y][${v}][%s/vmtax-work]", bench->scratch);
    g_assert_cmpstr(execution->result->out->str, ==, expected);
    g_assert_true(g_str_has_prefix(execution->command, "printf '[%s]' 'a b; $(c) *' '' -j12 "));
    g_assert_cmpfloat(execution->values[0], ==, (double)execution->result->duration_ns / 1e9);
    g_assert_null(execution->version);
}

static void test_scripts_see_files_variables_and_set_up(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(Execution) execution = execute(
        bench,
        "<variable name='n' value='${threads*2}'/><environment name='E' value='${n}0'/>"
        "<file name='conf/a'>\n    one ${n}\n      two\n  </file>"
        "<file name='run' executable='true' substitute='false'>#!/bin/sh\necho ${E}</file>"
        "<setup shell='sh'>./run >made</setup><version pattern='v(\\S+)'>echo x v1.2</version>"
        "<command shell='sh'>cat conf/a made; test \"$HOME\" = \"$scratch\"\n"
        "echo rate $((n + threads))</command>" METRIC,
        NULL);
    g_assert_cmpstr(execution->result->out->str, ==, "one 6\n  two\n60\nrate 9\n");
    g_assert_cmpfloat(execution->values[0], ==, 9);
    g_assert_cmpstr(execution->version, ==, "1.2");
}

static void test_a_failed_step_is_the_one_kept(void)
{
    static const char *const cases[][3] = {
        { "<setup shell='sh'>echo why; false; true</setup>" COMMAND,
          "the set-up exited with status 1", "why\n" },
        { "<command shell='sh'>echo rate 5; exit 3</command>" METRIC,
          "the command exited with status 3", "rate 5\n" },
        { "<command shell='bash'>false | echo rate 5</command>" METRIC, "status 1", "rate 5\n" },
        { "<command>vmtax-no-such-program</command>" METRIC, "the command ", "" },
        { "<command>echo rate 7,5</command>" METRIC, "metric m: '7,5'", "rate 7,5\n" },
        { COMMAND "<check>test -e result</check>", "the check exited with status 1", "" },
        { "<size name='smoke' time-limit='1s'/><command>sleep 600</command>" METRIC, "time limit",
          "" },
    };
    g_autoptr(Bench) bench = bench_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Execution) execution = execute(bench, cases[i][0], cases[i][1]);
        g_assert_cmpstr(execution->result->out->str, ==, cases[i][2]);
    }
}

static void test_a_server_is_awaited_and_stopped(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(Execution) good =
        execute(bench, SERVER("sleep 0.2; " SERVE) "<prepare>test -e up</prepare>" COMMAND, NULL);
    assert_server_gone(bench);
    g_autoptr(Execution) bad =
        execute(bench, SERVER(SERVE) "<command>false</command>" METRIC, "the command exited");
    assert_server_gone(bench);
}

static void test_only_our_own_live_server_counts(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(Execution) stale =
        execute(bench, "<setup>touch up</setup>" SERVER(SERVE) COMMAND, "something answers");
    g_autoptr(Execution) dead =
        execute(bench, SERVER("echo in use; exit 1") COMMAND, "the server exited with status 1");
    g_assert_cmpstr(dead->result->out->str, ==, "in use\n");
    g_autoptr(Execution) silent =
        execute(bench,
                "<server time-limit='1s'><start shell='sh'>" SERVE "</start>"
                "<probe>false</probe></server>" COMMAND,
                "did not answer within 1 s");
    assert_server_gone(bench);
    g_assert_cmpstr(bench->calls->str, ==, "");

    g_autoptr(Execution) crashed =
        execute(bench,
                SERVER(SERVE) "<command shell='sh'>pid=$(cat ../pid); kill $pid\n"
                              "while grep -qs 'State:.[RSD]' /proc/$pid/status; do :; done\n"
                              "echo rate 5</command>" METRIC,
                "the server was killed by SIGTERM");
    assert_server_gone(bench);
}

static void test_a_failed_client_keeps_its_servers_output(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(Execution) bad = execute(
        bench, SERVER("echo out; echo err >&amp;2; " SERVE) "<command>false</command>" METRIC,
        "the command exited");
    g_assert_true(g_str_has_suffix(bad->server_output, "'\nout\nerr\n"));
    g_autoptr(Execution) good = execute(bench, SERVER("echo out; " SERVE) COMMAND, NULL);
    g_assert_null(good->server_output);
    assert_server_gone(bench);
}

static void test_a_program_that_cannot_run_is_named_with_the_way_out(void)
{
    static const char *const cases[][2] = {
        { "<command>no-such</command>", "the program no-such is missing; name its Debian package" },
        { "<command shell='sh'>no-such</command>", "the program no-such is missing" },
        { "<command shell='bash'>no-such</command>", "the program no-such is missing" },
        { "<command>./no-such</command>", "the program ./no-such is missing, or the interpreter" },
        { "<file name='a' executable='true'>#!/no-such</file><command>./a</command>",
          "or the interpreter that it names" },
        { "<file name='a'>true</file><command>./a</command>", "permission to run ./a is denied" },
        { "<file name='a'>true</file><command shell='sh'>./a</command>", "use chmod +x" },
        { "<file name='a' executable='true'>true</file><command>./a</command>", "#!/bin/sh" },
    };
    g_autoptr(Bench) bench = bench_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *parts = g_strconcat(cases[i][0], METRIC, NULL);
        execution_free(execute(bench, parts, cases[i][1]));
    }
    g_autoptr(Execution) other =
        execute(bench, "<command shell='sh'>no-such || exit 3</command>" METRIC, "status 3");
    g_assert_null(strstr(other->failure, "missing"));
}

/* Runs a script in a new directory of this machine, and returns that directory. */
static char *make_source(const char *script)
{
    char *directory = g_dir_make_tmp("vmtax-source-XXXXXX", NULL);
    int status = 1;
    g_spawn_sync(directory, (char *[]){ "/bin/sh", "-ec", (char *)script, NULL }, NULL, 0, NULL,
                 NULL, NULL, NULL, &status, NULL);
    g_assert_cmpint(status, ==, 0);
    return directory;
}

static void test_a_tree_arrives_with_its_modes_links_and_times(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autofree char *source =
        make_source("mkdir -p a/empty many; seq 2500000 >large; chmod 555 large; : >'a/no thing'\n"
                    "chmod 600 a/no*; chmod 750 a; ln -s ../large a/link; ln -s /absent dangling\n"
                    "head -c 1048576 large >piece; touch -d 2001-02-03 piece\n"
                    "for i in $(seq 300); do seq $i 2000 >many/$i; done");
    g_autofree char *parts = g_strdup_printf(
        "<environment name='S' value='%s'/><file name='t' from='%s'/><file name='l' "
        "from='%s/large'/>"
        "<command shell='bash'>diff -r --no-dereference $S t; cmp l t/large; test -x l\n"
        "list() { find $1 -printf '%%P %%y %%m %%l\\n' -type f -printf '%%P %%T@\\n' | sort; }\n"
        "diff &lt;(list $S) &lt;(list t); echo rate 1</command>" METRIC,
        source, source, source);
    execution_free(execute(bench, parts, NULL));
    g_assert_true(files_remove_tree(source, NULL));
}

static void test_a_tree_that_changes_fails_its_sample(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autofree char *source = make_source("printf one >file");
    g_autofree char *path = g_build_filename(source, "file", NULL);
    g_autofree char *text =
        g_strdup_printf("<workload><file name='.' from='%s'/>" COMMAND "</workload>", source);
    g_autoptr(Document) document = document_load_text("w.xml", text, "workload", NULL);
    g_autoptr(GPtrArray) workloads = workload_file_read(document, SIZE_SMOKE, NULL);
    /* Only another content is a change. The pause lets the file system's clock move on. */
    g_usleep(20000);
    g_assert_true(g_file_set_contents(path, "one", -1, NULL));
    g_autoptr(Execution) same = workload_execute(workloads->pdata[0], &bench->site, NULL);
    g_assert_cmpstr(same->failure, ==, NULL);
    g_assert_true(g_file_set_contents(path, "two", -1, NULL));
    g_autoptr(Execution) changed = workload_execute(workloads->pdata[0], &bench->site, NULL);
    g_assert_nonnull(strstr(changed->failure, "/file has changed since the run began"));
    g_assert_true(files_remove_tree(source, NULL));
}

static void assert_kept(const char *directory, const char *expected)
{
    g_auto(GStrv) names = files_list(directory);
    g_autofree char *listed = g_strjoinv(" ", names);
    g_assert_cmpstr(listed, ==, expected);
}

static void test_kept_files_are_plain_and_have_harmless_names(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autofree char *kept = make_source("true");
    bench->site.kept_directory = kept;
    execution_free(execute(
        bench,
        "<keep name='out'/><keep name='*.log'/><keep name='absent'/><command shell='bash'>"
        "mkdir out; touch other out/-rf $'out/a\\nb' 'out/a b'; ln -s /etc/passwd out/link\n"
        "mkfifo out/pipe; head -c 2097153 /dev/zero >big.log; chmod 4755 big.log; "
        "false</command>" METRIC,
        "status 1"));
    g_autofree char *out = g_build_filename(kept, "out", NULL);
    g_autofree char *big = g_build_filename(kept, "big.log", NULL);
    assert_kept(kept, "big.log out");
    assert_kept(out, "_rf a_b a_b-2");
    GStatBuf status;
    g_assert_cmpint(g_stat(big, &status), ==, 0);
    g_assert_cmpint(status.st_size, ==, 2097153);
    g_assert_cmpint(status.st_mode & 07111, ==, 0);
    g_assert_true(files_remove_tree(kept, NULL));
}

static GString *shown;

static void show(const char *bytes, size_t count)
{
    g_string_append_len(shown, bytes, (gssize)count);
}

static void test_live_output_is_whole_and_leaves_the_result_alone(void)
{
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(GString) text = shown = g_string_new(NULL);
    bench->site.live_output = show;
    g_autoptr(Execution) execution =
        execute(bench, "<command shell='sh'>seq 100000; echo rate 5</command>" METRIC, NULL);
    g_assert_cmpstr(strchr(text->str, '\n') + 1, ==, execution->result->out->str);
    g_assert_cmpfloat(execution->values[0], ==, 5);
}

static void test_a_lost_link_fails_the_sample(void)
{
    g_autoptr(Bench) bench = bench_new();
    int ends[2];
    g_assert_cmpint(pipe(ends), ==, 0);
    close(ends[1]);
    link_set_abort_fd(bench->site.link, ends[0]);
    const Command endless = { (const char *[]){ "sleep", "60", NULL }, .timeout_ms = 60000 };
    g_assert_null(link_run(bench->site.link, &endless, NULL));
    g_autoptr(Execution) execution = execute(bench, COMMAND, "");
    g_assert_null(execution->result);
    g_assert_cmpstr(execution->command, ==, "echo rate 5");
    close(ends[0]);
}

static void test_a_signal_is_an_error_and_no_sample(void)
{
    interrupt_install();
    g_autoptr(Bench) bench = bench_new();
    g_autoptr(GError) error = NULL;
    raise(SIGINT);
    g_assert_null(try_execute(bench, COMMAND, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_INTERRUPTED);
    interrupt_clear();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/workload-execute/built-ins-give-their-metric",
                    test_built_ins_give_their_metric);
    g_test_add_func("/workload-execute/arguments-travel-as-data", test_arguments_travel_as_data);
    g_test_add_func("/workload-execute/scripts-see-files-variables-and-set-up",
                    test_scripts_see_files_variables_and_set_up);
    g_test_add_func("/workload-execute/a-failed-step-is-the-one-kept",
                    test_a_failed_step_is_the_one_kept);
    g_test_add_func("/workload-execute/a-server-is-awaited-and-stopped",
                    test_a_server_is_awaited_and_stopped);
    g_test_add_func("/workload-execute/only-our-own-live-server-counts",
                    test_only_our_own_live_server_counts);
    g_test_add_func("/workload-execute/a-lost-link-fails-the-sample",
                    test_a_lost_link_fails_the_sample);
    g_test_add_func("/workload-execute/a-signal-is-an-error-and-no-sample",
                    test_a_signal_is_an_error_and_no_sample);
    g_test_add_func("/workload-execute/a-failed-client-keeps-its-servers-output",
                    test_a_failed_client_keeps_its_servers_output);
    g_test_add_func("/workload-execute/a-program-that-cannot-run-is-named-with-the-way-out",
                    test_a_program_that_cannot_run_is_named_with_the_way_out);
    g_test_add_func("/workload-execute/a-tree-arrives-with-its-modes-links-and-times",
                    test_a_tree_arrives_with_its_modes_links_and_times);
    g_test_add_func("/workload-execute/a-tree-that-changes-fails-its-sample",
                    test_a_tree_that_changes_fails_its_sample);
    g_test_add_func("/workload-execute/kept-files-are-plain-and-have-harmless-names",
                    test_kept_files_are_plain_and_have_harmless_names);
    g_test_add_func("/workload-execute/live-output-is-whole-and-leaves-the-result-alone",
                    test_live_output_is_whole_and_leaves_the_result_alone);
    return g_test_run();
}
