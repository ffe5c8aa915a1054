/* Reading a run's position from the host's list of sockets, which any user can add names to. */
#include "base/base.h"
#include "run/position.h"

#define SOCKET "0000000000000000: 00000002 00000000 00000000 0001 01 4711 @"
#define HOLDER SOCKET "vmtax/holder/study l1tf, process 42 on desk\n"
#define PROGRESS SOCKET "vmtax/progress/"

static void test_the_newest_position_is_aged_by_the_hosts_clock(void)
{
    g_autoptr(GPtrArray) all =
        position_parse(HOLDER PROGRESS "9000 42 at 7 100 60 31000 20000 3 8\n" PROGRESS
                                       "9000 42 step round 3/5+, full: \033[2Jredis\n" PROGRESS
                                       "8000 42 at 7 99 61 -1 20000 0 8\n" PROGRESS
                                       "9500 43 at 1 1 1 1 1 1 1\n" SOCKET "vmtax/claim\n",
                       19000);
    g_assert_cmpuint(all->len, ==, 1);
    const Sighting *run = all->pdata[0];
    g_assert_cmpstr(run->holder, ==, "study l1tf, process 42 on desk");
    g_assert_cmpstr(run->step, ==, "round 3/5+, full: ?[2Jredis");
    g_assert_null(run->store_path);
    g_assert_cmpint(run->position.number, ==, 7);
    g_assert_cmpint(run->step_s, ==, 10);
    g_assert_cmpint(run->position.spent_s, ==, 110);
    g_assert_cmpint(run->position.left_s, ==, 50);
    g_autofree char *precision = position_describe_precision(&run->position.standing);
    g_assert_cmpstr(precision, ==, "widest interval 3.1%, 2% wanted; 3 of 8 workloads done");
}

static void test_a_malformed_position_is_none(void)
{
    static const char *const names[] = {
        "",
        "9000 42 at",
        "9000 42 at 7 100",
        "9000 42 at 7 100 60 nan 20000 3 8",
        "9000 42 at 7 9223372036854775807 60 1 1 3 8",
        "99999999999999999999 42 at 7 100 60 1 1 3 8",
    };
    for_each_row(name, names) {
        g_autofree char *sockets = g_strconcat(HOLDER PROGRESS, *name, NULL);
        g_autoptr(GPtrArray) all = position_parse(sockets, 19000);
        g_assert_cmpuint(all->len, ==, 1);
        g_assert_false(((const Sighting *)all->pdata[0])->has_position);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/position/aged", test_the_newest_position_is_aged_by_the_hosts_clock);
    g_test_add_func("/position/malformed", test_a_malformed_position_is_none);
    return g_test_run();
}
