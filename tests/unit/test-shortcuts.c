/* Each shortcut in reading and writing results agrees with the library that it stands in for. */
#include "report/json-writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TRIALS 30000

/* Of any size and sign, and often at a tie or a power of ten, or one step from it. */
static double odd_number(GRand *random)
{
    const double digits[] = {
        g_rand_double_range(random, 1, 10),
        g_rand_int_range(random, 0, 2000) + 0.5,
        g_rand_int_range(random, 0, 64) / 64.0,
        floor(g_rand_double_range(random, 1e11, 1e12)) + 0.5,
        9.999999999995,
        1,
    };
    double value = digits[g_rand_int_range(random, 0, G_N_ELEMENTS(digits))] *
                   pow(10, g_rand_int_range(random, -16, 14));
    if (g_rand_boolean(random))
        value = nextafter(value, g_rand_boolean(random) ? 0 : INFINITY);
    return g_rand_int_range(random, 0, 10) ? value : -value;
}

static void test_json_is_as_jansson_writes_it(void)
{
    static const char *const texts[] = { "", "a/b", "\"", "\\", "\n", "é", "\xff", NULL };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < TRIALS; trial++) {
        double real = odd_number(random);
        int integer = (int)g_rand_int(random);
        const char *text = texts[trial % G_N_ELEMENTS(texts)];
        g_autoptr(GString) out = g_string_new(NULL);
        JsonWriter writer = { .out = out };
        writer_open(&writer, NULL, '{');
        writer_open(&writer, "empty", '[');
        writer_close(&writer, ']');
        writer_open(&writer, "list", '[');
        writer_real(&writer, NULL, real);
        writer_integer(&writer, NULL, integer);
        writer_text(&writer, NULL, text);
        writer_tree(&writer, NULL, json_pack("{s[b]}", "inner", true));
        writer_close(&writer, ']');
        writer_close(&writer, '}');

        g_autoptr(json_t) tree = json_pack("{s[]s[fio{s[b]}]}", "empty", "list", real, integer,
                                           json_text(text), "inner", true);
        char *expected =
            json_dumps(tree, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
        g_assert_cmpstr(g_strchomp(out->str), ==, expected);
        free(expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/shortcuts/json", test_json_is_as_jansson_writes_it);
    return g_test_run();
}
