/* Through a real agent, on whatever machine runs the tests. It only reads. */
#include "host/setting.h"

#include <sys/utsname.h>
#include <unistd.h>

static void test_this_machine_agrees_with_the_c_library(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Link) link = link_open_local(&error);
    g_assert_no_error(error);
    g_autoptr(Facts) facts = facts_read(link, &error);
    g_assert_no_error(error);

    struct utsname system;
    g_assert_cmpint(uname(&system), ==, 0);
    g_assert_cmpstr(facts->kernel, ==, system.release);
    g_assert_cmpstr(facts->name, ==, system.nodename);
    g_assert_true(g_uuid_string_is_valid(facts->boot_id));
    g_assert_true(facts_has_cpu_flag(facts, "fpu"));
    g_assert_cmpint(cpuset_count(&facts->topology.online), >=, sysconf(_SC_NPROCESSORS_ONLN));

    g_autoptr(Facts) again = facts_read(link, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(again->machine_id, ==, facts->machine_id);
    setting_verify(&(Setting){ 0 }, facts, again, &error);
    g_assert_no_error(error);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/facts-read/this-machine-agrees-with-the-c-library",
                    test_this_machine_agrees_with_the_c_library);
    return g_test_run();
}
