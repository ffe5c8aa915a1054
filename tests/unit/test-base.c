#include "base/cpuset.h"
#include "base/error.h"
#include "base/source.h"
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

static char *decode(const char *data, size_t size, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    return source_decode("f", bytes, error);
}

static void assert_read_back(const char *mark, const char *text, const char *encoding)
{
    g_autofree char *marked = g_strconcat(mark, text, NULL);
    size_t size = 0;
    g_autofree char *data = g_convert(marked, -1, encoding, "UTF-8", NULL, &size, NULL);
    g_autofree char *decoded = decode(data, size, NULL);
    g_assert_cmpstr(decoded, ==, text);
}

static void test_one_letter_is_read_in_each_encoding(void)
{
    static const char *const shapes[] = { "%s", "1,2,%s\n", "<study title='Caf%s'/>",
                                          "configuration,workload,value\na,r%sdis,1\n" };
    static const char *const letters[] = { "é", "ñ", "ß", "µ", "ø", "Ü", "€", "–", "œ" };
    for (size_t i = 0; i < G_N_ELEMENTS(shapes) * G_N_ELEMENTS(letters); i++) {
        size_t shape = i / G_N_ELEMENTS(letters);
        g_autofree char *text = g_strdup_printf(shapes[shape], letters[i % G_N_ELEMENTS(letters)]);
        assert_read_back("", text, "UTF-8");
        assert_read_back("", text, "WINDOWS-1252");
        for (const char *const *wide =
                 (const char *[]){ "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE", NULL };
             *wide; wide++) {
            assert_read_back("\ufeff", text, *wide);
            /* One letter alone shows nothing of its encoding. */
            if (shape > 0)
                assert_read_back("", text, *wide);
        }
    }
    assert_read_back("", "<?xml version='1.0' encoding='ISO-8859-2'?><a b='Łódź'/>", "ISO-8859-2");
    assert_read_back("", "<?xml version='1.0' encoding='Shift_JIS'?><a b='性能'/>", "SHIFT_JIS");
}

static void test_damaged_text_is_refused_with_its_line(void)
{
    static const struct {
        const char *data;
        size_t size;
        const char *start;
    } cases[] = {
        { "\xc3\xa9\n\n\xe9 ", 6, "f:3: this is not UTF-8 text" },
        { "a\nb\0c", 5, "f:2: this is not UTF-8 text" },
        { "\xff\xfe\n\0a", 5, "f:2: this is not UTF-16LE text" },
        { "<?xml encoding='none'?>\xe9 ", 25, "f:1: this is not none text" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(decode(cases[i].data, cases[i].size, &error));
        g_assert_true(g_str_has_prefix(error->message, cases[i].start));
    }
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
    g_test_add_func("/source/one-letter", test_one_letter_is_read_in_each_encoding);
    g_test_add_func("/source/damaged", test_damaged_text_is_refused_with_its_line);
    return g_test_run();
}
