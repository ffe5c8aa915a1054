/* The script that removes old agents from a lab host, run by this machine's shell. */
#include "base/files.h"
#include "link/lab.h"

#include <gio/gio.h>

static void run(const char *directory, const char *script)
{
    int status = -1;
    g_assert_true(g_spawn_sync(directory, (char *[]){ "sh", "-ec", (char *)script, NULL }, NULL,
                               G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, NULL));
    g_assert_cmpint(status, ==, 0);
}

/* Agent 1 is the present one, 2 is idle, 3 runs, and 4 has just been found by another controller.
 */
static void test_only_idle_agents_go(void)
{
    char top[] = "/var/tmp/vmtax agents-XXXXXX";
    g_assert_nonnull(g_mkdtemp(top));
    run(top,
        "for name in 0000000000000001 0000000000000002 0000000000000003 0000000000000004 notes\n"
        "do mkdir $name; cp /bin/sh $name/vmtax-agent; done\n"
        "touch 0000000000000002/.new-7; touch -d yesterday *; touch 0000000000000004");
    g_autofree char *busy = g_build_filename(top, "0000000000000003/vmtax-agent", NULL);
    g_autoptr(GSubprocess) process =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE, NULL, busy, NULL);
    g_assert_nonnull(process);
    g_autofree char *own = g_build_filename(top, "0000000000000001", NULL);
    g_autofree char *line =
        lab_agent_sweep_command(LAB_USER, (const char *[]){ "/absent/agents/1", own, NULL });
    run("/", line);
    g_subprocess_force_exit(process);
    g_assert_true(g_subprocess_wait(process, NULL, NULL));

    g_auto(GStrv) names = files_list(top);
    g_autofree char *left = g_strjoinv(" ", names);
    g_assert_cmpstr(left, ==, "0000000000000001 0000000000000003 0000000000000004 notes");
    g_assert_true(g_file_test(busy, G_FILE_TEST_EXISTS));
    g_assert_true(files_remove_tree(top, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/lab-agents/sweep", test_only_idle_agents_go);
    return g_test_run();
}
