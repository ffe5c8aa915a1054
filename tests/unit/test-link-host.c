/* The requests with which a run looks after its host. */
#include "link/link.h"

#include <glib/gstdio.h>
#include <unistd.h>

static Link *open_in(char **directory)
{
    Link *link = link_open_local(NULL);
    *directory = g_dir_make_tmp("vmtax-test-XXXXXX", NULL);
    g_assert_true(link_own_directory(link, *directory, NULL));
    return link;
}

static char *put(Link *link, const char *directory, const char *name)
{
    char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GBytes) content = g_bytes_new_static("1", 1);
    g_assert_true(link_write_file(link, path, content, 0600, NULL));
    return path;
}

static void test_sweep_takes_only_dead_runs_directories(void)
{
    g_autofree char *parent = NULL;
    g_autoptr(Link) link = open_in(&parent);
    g_autoptr(Link) living = link_open_local(NULL);
    g_autoptr(Workspace) in_use = workspace_new(living, parent, NULL);
    g_autofree char *dead = put(link, parent, "vmtax-run-dead00/overlay");
    g_autofree char *foreign = put(link, parent, "other/file");
    g_autofree char *pointer = g_build_filename(parent, "vmtax-run-link00", NULL);
    g_assert_cmpint(symlink("other", pointer), ==, 0);

    g_auto(GStrv) removed = workspace_sweep(link, (const char *[]){ parent, NULL }, NULL);
    g_assert_cmpuint(g_strv_length(removed), ==, 1);
    g_assert_true(g_str_has_suffix(removed[0], "/vmtax-run-dead00"));
    g_assert_false(g_file_test(dead, G_FILE_TEST_EXISTS));
    g_assert_true(g_file_test(foreign, G_FILE_TEST_EXISTS));
    g_assert_true(g_file_test(in_use->path, G_FILE_TEST_IS_DIR));
}

static void test_watch_tells_a_write_of_the_same_value_and_no_read(void)
{
    g_autofree char *directory = NULL;
    g_autoptr(Link) link = open_in(&directory);
    g_autofree char *written = put(link, directory, "written");
    g_autofree char *only_read = put(link, directory, "read");
    g_autofree char *all = g_build_filename(directory, "*", NULL);
    const char *patterns[] = { all, NULL };

    g_auto(GStrv) before = link_watch_writes(link, patterns, NULL);
    g_assert_cmpuint(g_strv_length(before), ==, 0);
    g_free(link_read_file(link, only_read, NULL));
    g_assert_true(g_file_set_contents_full(written, "1", 1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    g_auto(GStrv) during = link_watch_writes(link, patterns, NULL);
    g_assert_cmpstrv(during, ((const char *[]){ written, NULL }));
    g_auto(GStrv) after = link_watch_writes(link, patterns, NULL);
    g_assert_cmpuint(g_strv_length(after), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/link-host/sweep", test_sweep_takes_only_dead_runs_directories);
    g_test_add_func("/link-host/watch", test_watch_tells_a_write_of_the_same_value_and_no_read);
    return g_test_run();
}
