#include "base/error.h"
#include "study/catalog.h"
#include "study/workload-file.h"

#include <string.h>

#define TIME "<metric name='t' unit='s' better='lower' wall-time='true'/>"
#define METRIC(how) "<metric name='m' unit='u' better='higher' " how "/>"
#define COMMAND "<command>x</command>"

/* The parts start on line 2. */
static GPtrArray *load(const char *parts, WorkloadSize size, GError **error)
{
    g_autofree char *text = g_strdup_printf("<workload>\n%s\n</workload>", parts);
    g_autoptr(Document) document = document_load_text("w.xml", text, "workload", error);
    return document ? workload_file_read(document, size, error) : NULL;
}

static Workload *load_one(const char *parts, WorkloadSize size, guint index)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) workloads = load(parts, size, &error);
    g_assert_no_error(error);
    return g_ptr_array_steal_index(workloads, index);
}

static void test_later_layers_win(void)
{
    static const char parts[] =
        "<packages>aa</packages><variable name='n' value='root'/><command>x ${n}</command>" TIME
        "<size name='full' time-limit='2h' scratch='2G'><variable name='n' value='size'/></size>"
        "<variant name='plain'/>"
        "<variant name='own' title='Own' origin='stand-in' places='guest'>"
        "  <variable name='n' value='variant'/>"
        "  <packages>bb aa</packages><command>y ${n}</command>" METRIC(
            "json='a'") "  <size name='full' typical='90s'><variable name='n' "
                        "value='both'/></size></variant>";
    static const char *const expected[2][2] = { { "root", "size" }, { "variant", "both" } };
    for (int variant = 0; variant < 2; variant++) {
        for (int full = 0; full < 2; full++) {
            g_autoptr(Workload) workload = load_one(parts, full ? SIZE_FULL : SIZE_SMOKE, variant);
            g_assert_cmpstr(g_hash_table_lookup(workload->variables, "n"), ==,
                            expected[variant][full]);
            g_assert_cmpint(workload->guest_only, ==, variant);
            g_assert_cmpint(workload->time_limit_s, ==, full ? 7200 : 600);
            g_assert_cmpint(workload->scratch_mib, ==, full ? 2048 : 0);
            g_assert_cmpint(workload->typical_s, ==, full && variant ? 90 : 10);
        }
    }
    g_autoptr(Workload) own = load_one(parts, SIZE_SMOKE, 1);
    g_assert_cmpstr(own->name, ==, "w-own");
    g_assert_cmpint(own->origin, ==, ORIGIN_STAND_IN);
    g_assert_cmpstrv(own->packages, ((const char *[]){ "aa", "bb", NULL }));
    g_assert_cmpstr(own->command->words[0], ==, "y");
    g_assert_cmpint(own->metrics->len, ==, 1);
}

static void test_hash_follows_meaning_and_not_layout(void)
{
    static const char *const different[] = {
        "<command>x a b</command>" TIME,
        "<command>x 'a b'</command>" TIME,
        "<command shell='sh'>x a b</command>" TIME,
        "<command>x a b</command><setup>y</setup>" TIME,
        "<command>x a b</command><check>y</check>" TIME,
        "<command>x a b</command><file name='f'>1</file>" TIME,
        "<command>x a b</command><file name='f'>2</file>" TIME,
        "<command>x a b</command><environment name='E' value='1'/>" TIME,
        "<command>x a b</command><fail-on pattern='e'/>" TIME,
        "<command>x a b</command>" METRIC("json='a'"),
        "<command>x a b</command>" METRIC("json='a' scale='2'"),
    };
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(different); i++) {
        g_autoptr(Workload) workload = load_one(different[i], SIZE_SMOKE, 0);
        g_assert_true(g_hash_table_add(seen, g_strdup(workload->hash)));
    }
    g_autoptr(Workload) first = load_one(different[0], SIZE_SMOKE, 0);
    g_autoptr(Workload) same = load_one(TIME "<!-- c --><command>\n x  a\n b</command>"
                                             "<size name='smoke' title='T' time-limit='5s'/>",
                                        SIZE_SMOKE, 0);
    g_assert_cmpstr(same->hash, ==, first->hash);
}

static const char *const mistakes[][2] = {
    { TIME, "w.xml:1: expected a <command>" },
    { COMMAND, "w.xml:1: expected a <metric>" },
    { "<comand>x</comand>", ":2: <workload> has no element <comand>; did you mean 'command'?" },
    { COMMAND "\n" COMMAND TIME, ":3: too many <command> in <workload>; expected at most 1" },
    { "<command> </command>" TIME, ":2: expected a command" },
    { "<command>x ${thread}</command>" TIME,
      "unknown variable ${thread}; did you mean 'threads'?" },
    { "<command>x ${threads</command>" TIME, "no closing '}'" },
    { "<command>x ${threads*0}</command>" TIME, "needs a whole number" },
    { "<command>x $threads</command>" TIME, "'$threads' is not expanded" },
    { "<command>x | y</command>" TIME, "'|' means something only to a shell" },
    { "<command>x > y</command>" TIME, "'>' means something only to a shell" },
    { "<command>x && y</command>" TIME, "&amp;" },
    { "<command>x 'y</command>" TIME, "the quote ' is never closed" },
    { "<command>x\u00a0y</command>" TIME, "typographic space (U+00A0)" },
    { "<command>x \u2013y</command>" TIME, "typographic dash" },
    { "<command>A=1 x</command>" TIME, "<environment>" },
    { "<command shell='zsh'>x</command>" TIME, "shell cannot be 'zsh'; did you mean 'sh'?" },
    { "<variable name='loops' value='1'/><command>x ${loops}</command>" TIME
      "\n<size name='full'><variable name='lops' value='2'/></size>",
      ":3: nothing uses the variable 'lops'; did you mean 'loops'?" },
    { "<command>x ${n}</command>" TIME "<size name='smoke'><variable name='n' value='2'/></size>",
      "(for w at size standard)" },
    { "<variable name='a' value='${a}'/>",
      "can name only ${threads}, ${memory_mib}, ${scratch} and ${peer}" },
    { "<variable name='threads' value='1'/>", "vmtax sets 'threads' itself" },
    { "<packages>a,b</packages>", "'a,b' is not a Debian package's name" },
    { "<packages>--purge</packages>", "not a Debian package's name" },
    { "<file name='../x'/>", "expected a path inside the scratch directory" },
    { "<file name='/etc/x'/>", "expected a path inside the scratch directory" },
    { "<file name='x' from='absent.dat'/>", ":2: cannot read absent.dat" },
    { "<server><start>x</start></server>", "needs a <start>, and a <probe>" },
    { "<size name='full' time-limit='soon'/>" COMMAND TIME,
      "time-limit: 'soon' is not a duration" },
    { "<variant name='a'/>\n<variant name='a'/>", ":3: line 2 already has a <variant> named 'a'" },
    { COMMAND "<metric name='m' unit='s' json='a'/>", "needs the attribute 'better'" },
    { COMMAND "<metric name='m' better='lower' json='a'/>", "needs the attribute 'unit'" },
    { COMMAND "<metric name='m' wall-time='true' scale='60'/>", "needs the attribute 'unit'" },
    { COMMAND "<metric name='m' wall-time='true' unit='MB'/>", "cannot be given in 'MB'" },
    { COMMAND "<metric name='m' wall-time='true' unit='ops/s'/>", "add invert=" },
    { COMMAND "<metric name='m' wall-time='true' unit='ms' invert='true'/>", "remove invert" },
    { COMMAND METRIC(""), "exactly one of pattern, json and wall-time" },
    { COMMAND METRIC("json='a' wall-time='true'"), "exactly one of" },
    { COMMAND METRIC("wall-time='true' stream='stdout'"), "does not apply to wall time" },
    { COMMAND METRIC("\npattern='(a'\n"), ":3: '(a' is not a regular expression" },
    { COMMAND METRIC("pattern='a'"), "the pattern has 0 groups" },
    { COMMAND METRIC("pattern='(a)(b)'"), "the pattern has 2 groups" },
    { COMMAND METRIC("pattern='${threads} (a)'"), "known only while running" },
    { COMMAND METRIC("json='a..b'"), "not a JSON path" },
    { COMMAND METRIC("json='a[x]'"), "not a JSON path" },
    { COMMAND METRIC("json=''"), "not a JSON path" },
    { COMMAND METRIC("json='a' scale='1/0'"), "expected a number above 0" },
    { COMMAND METRIC("json='a' scale='0,5'"), "expected a number or a fraction" },
    { COMMAND METRIC("json='a' matches='2'"), "go together" },
    { COMMAND "<require equals='0'/>", "exactly one of pattern and json" },
};

static void test_mistakes_are_explained(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(load(mistakes[i][0], SIZE_SMOKE, &error));
        g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
        if (!strstr(error->message, mistakes[i][1]))
            g_error("'%s' lacks '%s'", error->message, mistakes[i][1]);
    }
}

static void test_catalog_finds_each_workload_by_both_names(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_FULL, &error);
    g_assert_no_error(error);
    const char *previous = "";
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        g_assert_cmpstr(previous, <, workload->name);
        previous = workload->name;
        /* Each look-up reads the whole catalogue. */
        if (i % 16 != 0)
            continue;
        const char *source = catalog_source(workload->name, NULL);
        g_assert_nonnull(source);
        g_assert_true(source == catalog_source(workload->family, NULL));
        g_assert_nonnull(strstr(source, "<workload name="));
    }
    g_assert_null(catalog_source("redis-gte", &error));
    g_assert_nonnull(strstr(error->message, "did you mean 'redis-get'?"));
}

/* Damage to a real file is either harmless or refused in one line that names the place. */
static void test_any_damage_is_told_in_one_line(void)
{
    static const char *const names[] = { "redis", "fio", "sysbench" };
    static const char noise[] = "<>/\"'&${}= \nax0-";
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (size_t n = 0; n < G_N_ELEMENTS(names); n++) {
        const char *source = catalog_source(names[n], NULL);
        for (int trial = 0; trial < 50; trial++) {
            g_autoptr(GString) text = g_string_new(source);
            int at = g_rand_int_range(random, 0, (int)text->len - 3);
            g_string_erase(text, at, g_rand_int_range(random, 0, 3));
            g_string_insert_c(text, at, noise[g_rand_int_range(random, 0, sizeof(noise) - 1)]);
            g_autoptr(GError) error = NULL;
            g_autoptr(Document) document =
                document_load_text("w.xml", text->str, "workload", &error);
            g_autoptr(GPtrArray) workloads =
                document ? workload_file_read(document, SIZE_SMOKE, &error) : NULL;
            if (workloads)
                continue;
            g_assert_true(g_regex_match_simple("^w.xml:[1-9]\\d*: .+\\z", error->message, 0, 0));
            g_assert_null(strstr(error->message, "what the schema"));
        }
    }
}

static void test_documented_examples_load(void)
{
    g_autofree char *page = NULL;
    g_assert_true(g_file_get_contents("docs/workload-files.md", &page, NULL, NULL));
    g_auto(GStrv) blocks = g_strsplit(page, "```xml\n", -1);
    g_assert_cmpint(g_strv_length(blocks), >, 2);
    for (int i = 1; blocks[i]; i++) {
        g_autofree char *text = g_strndup(blocks[i], strstr(blocks[i], "\n```") - blocks[i]);
        g_autoptr(GError) error = NULL;
        g_autoptr(Document) document = document_load_text("w.xml", text, "workload", &error);
        g_assert_no_error(error);
        g_autoptr(GPtrArray) workloads = workload_file_read(document, SIZE_SMOKE, &error);
        g_assert_no_error(error);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        g_assert_true(i > 1 || g_strv_length(lines) <= 10);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/workload-file/later-layers-win", test_later_layers_win);
    g_test_add_func("/workload-file/hash-follows-meaning-and-not-layout",
                    test_hash_follows_meaning_and_not_layout);
    g_test_add_func("/workload-file/mistakes-are-explained", test_mistakes_are_explained);
    g_test_add_func("/workload-file/catalog-finds-each-workload-by-both-names",
                    test_catalog_finds_each_workload_by_both_names);
    g_test_add_func("/workload-file/any-damage-is-told-in-one-line",
                    test_any_damage_is_told_in_one_line);
    g_test_add_func("/workload-file/documented-examples-load", test_documented_examples_load);
    return g_test_run();
}
