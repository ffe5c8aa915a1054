#include "base/cpuset.h"
#include "base/error.h"
#include "base/text.h"

static void test_cpu_list_is_read_and_written(void)
{
    CpuSet set;
    g_assert_true(cpuset_parse("0-2,64,8190-8191\n", &set, NULL));
    g_assert_cmpint(cpuset_count(&set), ==, 6);
    g_autofree char *list = cpuset_format(&set);
    g_assert_cmpstr(list, ==, "0-2,64,8190-8191");
    g_assert_true(cpuset_parse("", &set, NULL));
    g_assert_cmpint(cpuset_count(&set), ==, 0);
}

static void test_bad_cpu_lists_are_refused(void)
{
    const char *bad[] = { "3-1", "a", "1,,2", "-1", "1-", "8192", "1-2-3", "1 2" };
    CpuSet set;
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(cpuset_parse(bad[i], &set, NULL));
}

static void test_any_cpu_set_survives_its_list(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 200; trial++) {
        CpuSet set = { 0 };
        int highest = g_rand_int_range(random, 1, CPUSET_CAPACITY);
        for (int i = g_rand_int_range(random, 0, 300); i > 0; i--)
            cpuset_add(&set, g_rand_int_range(random, 0, highest));
        g_autofree char *list = cpuset_format(&set);
        CpuSet read;
        g_assert_true(cpuset_parse(list, &read, NULL));
        g_assert_true(cpuset_equal(&set, &read));
    }
}

static void test_nearest_name(void)
{
    const char *const names[] = { "l1tf", "quick", "redis", "hackbench", NULL };
    g_assert_cmpstr(text_nearest("lt1f", names), ==, "l1tf");
    g_assert_cmpstr(text_nearest("QUICK", names), ==, "quick");
    g_assert_cmpstr(text_nearest("hakbensh", names), ==, "hackbench");
    g_assert_null(text_nearest("postgres", names));
}

static void test_escapes_cannot_reach_a_terminal(void)
{
    const char raw[] = "a\033[2Jb\r\n\xc2\x9b\xff\0z";
    g_autofree char *printable = text_printable(raw, sizeof(raw) - 1);
    g_assert_cmpstr(printable, ==, "a?[2Jb\n?\xef\xbf\xbd\xef\xbf\xbdz");
    g_autofree char *tail = text_tail("1\n2\n3\n", -1, 2);
    g_assert_cmpstr(tail, ==, "    2\n    3");
}

static void test_commands_of_ci_runners_are_disarmed(void)
{
    char text[] = "  ::error file=a::b\n::1 or a::b\nx ###[error] ##vso[c] ## [d]\n\n::1\na::";
    text_disarm_commands(text);
    g_assert_cmpstr(text, ==,
                    "  ?:error file=a::b\n?:1 or a::b\nx ##?[error] #?vso[c] ## [d]\n\n::1\na::");
}

static void test_durations_and_sizes(void)
{
    int64_t seconds = 0;
    g_assert_true(text_parse_duration("1h30m", &seconds, NULL) && seconds == 5400);
    g_assert_true(text_parse_duration("1.5 min", &seconds, NULL) && seconds == 90);
    g_assert_true(text_parse_duration("45", &seconds, NULL) && seconds == 45);
    const char *bad[] = { "", "0s", "-1h", "1h30", "h", "1e3", "5 weeks", "1,5h", "10ms" };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(text_parse_duration(bad[i], &seconds, NULL));

    uint64_t mib = 0;
    g_assert_true(text_parse_mib("1.5 GiB", &mib, NULL) && mib == 1536);
    g_assert_false(text_parse_mib("512", &mib, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpuset/read-and-written", test_cpu_list_is_read_and_written);
    g_test_add_func("/cpuset/bad-lists", test_bad_cpu_lists_are_refused);
    g_test_add_func("/cpuset/round-trip", test_any_cpu_set_survives_its_list);
    g_test_add_func("/text/nearest-name", test_nearest_name);
    g_test_add_func("/text/escapes", test_escapes_cannot_reach_a_terminal);
    g_test_add_func("/text/ci-commands", test_commands_of_ci_runners_are_disarmed);
    g_test_add_func("/text/durations-and-sizes", test_durations_and_sizes);
    return g_test_run();
}
