/* What the closing check calls a difference, on hosts that are larger than the emulated ones. */
#include "base/error.h"
#include "run/closing-check.h"
#include "support/host-files.h"

static Facts *two_sockets(const char *offline, const char *path, const char *value)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(
        files, &(HostShape){ .nodes = 2, .cores_per_node = 64, .threads = 2, .offline = offline });
    if (path)
        host_files_set(files, path, value);
    return host_facts(files);
}

/* `difference` is NULL if the host must pass for restored. */
static void assert_verdict(Facts *before, Facts *after, const char *kept_path,
                           const char *difference)
{
    g_autoptr(Facts) found = before;
    g_autoptr(Facts) now = after;
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    if (kept_path)
        g_ptr_array_add(kept, g_strdup(kept_path));
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(closing_check_compare(found, now, kept, &error), ==, !difference);
    if (difference)
        assert_error_says(&error, ERROR_NOT_RESTORED, difference);
}

static void test_a_setting_differs_unless_it_is_kept(void)
{
    assert_verdict(two_sockets("7", NULL, NULL), two_sockets("7", NULL, NULL), NULL, NULL);
    assert_verdict(two_sockets(NULL, NULL, NULL), two_sockets(NULL, FLUSH_MODE_PATH, "never\n"),
                   SMT_CONTROL_PATH, FLUSH_MODE_PATH " is 'never' and was 'cond'");
    assert_verdict(two_sockets(NULL, NULL, NULL), two_sockets(NULL, FLUSH_MODE_PATH, "always\n"),
                   FLUSH_MODE_PATH, NULL);
}

static void test_one_kept_cpu_excuses_no_other(void)
{
    assert_verdict(two_sockets(NULL, NULL, NULL), two_sockets("200", NULL, NULL),
                   CPU_DIRECTORY "/cpu200/online", NULL);
    assert_verdict(two_sockets(NULL, NULL, NULL), two_sockets("200-203", NULL, NULL),
                   CPU_DIRECTORY "/cpu200/online", "CPUs 201-203 are offline and were online");
    assert_verdict(two_sockets("255", NULL, NULL), two_sockets(NULL, NULL, NULL), NULL,
                   "CPUs 255 are online and were offline");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/closing-check/settings", test_a_setting_differs_unless_it_is_kept);
    g_test_add_func("/closing-check/cpus", test_one_kept_cpu_excuses_no_other);
    return g_test_run();
}
