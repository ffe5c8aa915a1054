/* Our own profiles, installed and run by the real script through the real agent, with no guest. */
#include "base/resource.h"
#include "image/installer.h"
#include "image/recipe.h"
#include "support/profiles.h"
#include "workload/execute.h"

#include <string.h>

#define DEMO "pts/demo-1.0.0"
#define LAUNCHER(script) "cat >demo <<'END'\n" script "\nEND\n"
#define RESULT "echo Result: 5 >\"$LOG_FILE\"\n"
/* Beside the scratch directory, where the test can still read it. */
#define NOTE(text) "echo " text " >>\"$DEBUG_REAL_HOME/../notes\"\n"

/* The archive is kept in the collection, where an image would have it in /opt. */
static bool install(const Collection *collection, Workload *workload, Link *link, GError **error)
{
    const GPtrArray *files = workload->guest_install->files;
    g_autofree char *directory = g_build_filename(collection, WORKLOAD_DIRECTORY, NULL);
    g_autofree char *runner = g_build_filename(directory, GUEST_INSTALL_RUNNER, NULL);
    for (guint i = 0; i < files->len; i++) {
        const WorkloadFile *file = files->pdata[i];
        g_autofree char *path = g_build_filename(directory, file->name, NULL);
        g_assert_true(link_write_file(link, path, file->content, 0755, NULL));
    }
    collection_put(directory, GUEST_INSTALL_RUNNER, resource_find(INSTALLER_SCRIPT)->data);
    char **archive = &((Step *)workload->setup->pdata[0])->words[3];
    g_free(*archive);
    *archive = guest_install_archive(workload->guest_install, collection);
    const char *survey[] = { "sh", runner, "survey", "2", NULL };
    const char *argv[] = { "sh", runner, "install", *archive, NULL };
    return installer_run_script(link, &(Command){ survey, .timeout_ms = 60000 }, error) &&
           installer_run_script(link, &(Command){ argv, .timeout_ms = 60000 }, error);
}

static Execution *run(const Collection *collection, const char *options, GError **error)
{
    g_autofree char *element = g_strdup_printf("<profile name='demo'>%s</profile>", options);
    g_autoptr(GError) mistake = NULL;
    g_autoptr(Study) study = collection_load(collection, element, &mistake);
    g_assert_no_error(mistake);
    g_autoptr(Link) link = link_open_local(NULL);
    const ExecutionSite site = { link, collection, .threads = 27, .patience = 1 };
    Workload *workload = study->workloads->pdata[0];
    return install(collection, workload, link, error) ? workload_execute(workload, &site, error)
                                                      : NULL;
}

static void assert_notes(const Collection *collection, const char *expected)
{
    g_autofree char *path = g_build_filename(collection, "notes", NULL);
    g_autofree char *notes = NULL;
    g_assert_true(g_file_get_contents(path, &notes, NULL, NULL));
    g_assert_cmpstr(notes, ==, expected);
}

static void test_scripts_come_in_order_around_a_server(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, DEMO,
                   (ProfileText){ .information = "<IgnoreRuns>1</IgnoreRuns>",
                                  .settings = "<Default><Arguments>'a b' $NUM_CPU_JOBS</Arguments>"
                                              "</Default>" });
    collection_put(collection, DEMO "/install.sh", "exit 9");
    collection_put(
        collection, DEMO "/install_linux.sh",
        NOTE("install $NUM_CPU_CORES ${1##*/installed-tests/}") LAUNCHER(
            NOTE("run \"$1\" $# $2 $OS_TYPE ${LC_ALL-unset}") "kill -0 $(cat ~/pid) || "
                                                              "exit\n" RESULT
                                                              "echo 4.2 >~/pts-test-version"));
    collection_put(collection, DEMO "/pre.sh", NOTE("pre $#") "setsid sleep 600 & echo $! >pid");
    collection_put(collection, DEMO "/interim.sh", NOTE("interim"));
    collection_put(collection, DEMO "/post.sh", "kill $(cat pid) &&\n" NOTE("post"));
    g_autoptr(Execution) execution = run(collection, "", NULL);
    g_assert_cmpstr(execution->failure, ==, NULL);
    g_assert_cmpfloat(execution->values[0], ==, 5);
    g_assert_cmpstr(execution->version, ==, "4.2");
    g_assert_cmpstr(execution->result->out->str, ==, "Result: 5\n");
    assert_notes(collection, "install 2 " DEMO "/\npre 2\nrun a b 2 54 Linux unset\ninterim\n"
                             "run a b 2 54 Linux unset\npost\n");
}

static void test_statuses_decide(void)
{
    static const struct {
        const char *file;
        const char *script;
        const char *failure;
    } cases[] = {
        { "install.sh", LAUNCHER(RESULT "exit 3"), "the command exited with status 3" },
        { "install.sh", LAUNCHER(RESULT "echo 4 >~/test-exit-status"),
          "the command exited with status 4" },
        { "install.sh", LAUNCHER(RESULT "echo 256 >~/test-exit-status"),
          "the command exited with status 1" },
        { "install.sh", LAUNCHER(RESULT "echo 0 >~/test-exit-status; false"), NULL },
        { "install.sh", "echo 0 >test-exit-status\n" LAUNCHER(RESULT "false"),
          "the command exited with status 1" },
        { "install.sh", LAUNCHER("echo Result: 5"), "nothing was written to $LOG_FILE" },
        { "pre.sh", "false", NULL },
        { "pre.sh", "echo 2 >~/pre-test-exit-status", "pre.sh exited with status 2" },
        { "post.sh", "echo 2 >~/post-test-exit-status", "the check exited with status 2" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Collection) collection = collection_new();
        g_autofree char *path = g_build_filename(DEMO, cases[i].file, NULL);
        collection_add(collection, DEMO, (ProfileText){ 0 });
        collection_put(collection, DEMO "/install.sh", LAUNCHER(RESULT));
        collection_put(collection, path, cases[i].script);
        g_autoptr(Execution) execution = run(collection, "", NULL);
        g_assert_cmpstr(execution->failure, ==, cases[i].failure);
    }
}

static void test_a_failed_install_says_why(void)
{
    static const char *const cases[][3] = {
        { DEMO "/install.sh", "echo no compiler; echo 2 >~/install-exit-status",
          "wrote 2 to install-exit-status:\n    no compiler" },
        { DEMO "/install.sh", "true", "left no launcher named 'demo'" },
        { DEMO "/support-check.sh", "echo too old >\"$TEST_CUSTOM_ERROR\"", "says: too old" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Collection) collection = collection_new();
        collection_add(collection, DEMO, (ProfileText){ 0 });
        collection_put(collection, cases[i][0], cases[i][1]);
        g_autoptr(GError) error = NULL;
        g_assert_null(run(collection, "", &error));
        g_assert_nonnull(strstr(error->message, cases[i][2]));
    }
}

static void test_an_extended_profile_lends_its_files_and_its_clock(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(
        collection, "pts/the-base-2.0.0",
        (ProfileText){ .results = "<SystemMonitor><Sensor>sys.time</Sensor></SystemMonitor>" });
    collection_put(collection, "pts/the-base-2.0.0/install.sh", "echo lent >data");
    collection_put(collection, "pts/the-base-2.0.0/post.sh", NOTE("base"));
    collection_add(collection, DEMO,
                   (ProfileText){ .needs = "<Extends>pts/the-base</Extends>", .results = "" });
    collection_put(collection, DEMO "/post.sh", NOTE("own"));
    collection_put(collection, DEMO "/install.sh",
                   LAUNCHER(NOTE("$(cat \"$TEST_EXTENDS/data\" \"$TEST_THE_BASE/data\")")));
    g_autoptr(Execution) execution = run(collection, "", NULL);
    g_assert_cmpstr(execution->failure, ==, NULL);
    g_assert_cmpfloat(execution->values[0], ==, (double)execution->result->duration_ns / 1e9);
    assert_notes(collection, "lent lent\nown\nbase\n");
}

static void test_free_text_stays_text(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, DEMO,
                   (ProfileText){ .settings = "<Option><Identifier>x</Identifier></Option>" });
    collection_put(collection, DEMO "/install.sh", LAUNCHER(NOTE("$# \"$1\"") RESULT));
    g_autoptr(Execution) execution =
        run(collection, "<option name='x' value=\"it's ${threads}; $(id)\"/>", NULL);
    g_assert_cmpstr(execution->failure, ==, NULL);
    assert_notes(collection, "1 it's ${threads}; $(id)\n");
}

static void test_a_file_is_fetched_whole_up_to_its_limit(void)
{
    static const size_t sizes[] = { 0, 1 << 20, (2 << 20) + 7, 3 << 20 };
    g_autoptr(Link) link = link_open_local(NULL);
    g_autoptr(Workspace) directory = workspace_new(link, g_get_tmp_dir(), NULL);
    g_autofree char *source = g_build_filename(directory->path, "source", NULL);
    g_autofree char *target = g_build_filename(directory->path, "target", NULL);
    g_autofree char *content = g_malloc(3 << 20);
    for (size_t i = 0; i < 3 << 20; i++)
        content[i] = (char)(i % 251);
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        g_autofree char *copy = NULL;
        gsize size = 0;
        g_assert_true(g_file_set_contents(source, content, (gssize)sizes[i], NULL));
        g_assert_true(installer_fetch_file(link, source, target, 3, 1, NULL));
        g_assert_true(g_file_get_contents(target, &copy, &size, NULL));
        g_assert_cmpmem(copy, size, content, sizes[i]);
    }
    g_autoptr(GError) error = NULL;
    g_assert_false(installer_fetch_file(link, "/dev/zero", target, 3, 1, &error));
    g_assert_cmpstr(error->message, ==, "/dev/zero is larger than 3 MiB");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/profile-runs/scripts-come-in-order-around-a-server",
                    test_scripts_come_in_order_around_a_server);
    g_test_add_func("/profile-runs/statuses-decide", test_statuses_decide);
    g_test_add_func("/profile-runs/a-failed-install-says-why", test_a_failed_install_says_why);
    g_test_add_func("/profile-runs/an-extended-profile-lends-its-files-and-its-clock",
                    test_an_extended_profile_lends_its_files_and_its_clock);
    g_test_add_func("/profile-runs/free-text-stays-text", test_free_text_stays_text);
    g_test_add_func("/profile-runs/fetch", test_a_file_is_fetched_whole_up_to_its_limit);
    return g_test_run();
}
