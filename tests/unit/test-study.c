#include "base/base.h"
#include "study/catalog.h"
#include "study/study.h"

#include <glib/gstdio.h>
#include <string.h>

#define LIST(...) ((const char *[]){ __VA_ARGS__, NULL })
#define BODY "<configuration name='a'/><workload name='syscall'/>"
#define STUDY(parts) "<study>\n" parts "\n" BODY "</study>"
#define OWN_WORKLOAD(command)                                                                      \
    "<workload><file name='f' from='data'/><command>" command "</command>"                         \
    "<metric name='t' unit='s' better='lower' wall-time='true'/></workload>"

static char *directory;

static void remove_directory(void)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_remove(path);
    }
    g_rmdir(directory);
    g_free(directory);
}

static char *put_bytes(const char *name, const char *content, gssize length)
{
    char *path = g_build_filename(directory, name, NULL);
    g_assert_true(g_file_set_contents(path, content, length, NULL));
    return path;
}

static Study *load(const char *name, const StudyOverrides *overrides)
{
    g_autoptr(GError) error = NULL;
    Study *study = study_load(name, overrides, &error);
    g_assert_no_error(error);
    return study;
}

static void assert_refused(const char *name, const StudyOverrides *overrides, const char *reason)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(study_load(name, overrides, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
    if (!strstr(error->message, reason) || strchr(error->message, '\n'))
        g_error("'%s' is not one line with '%s'", error->message, reason);
}

static void assert_workloads(const Study *study, const char *const *names)
{
    g_assert_cmpint(study->workloads->len, ==, g_strv_length((GStrv)names));
    for (guint i = 0; names[i]; i++)
        g_assert_cmpstr(((Workload *)study->workloads->pdata[i])->name, ==, names[i]);
}

static void test_l1tf_has_the_four_modes(void)
{
    static const Configuration expected[] = {
        { "unmitigated", .setting = { { FLUSH_NEVER, SMT_ON } } },
        { "default", .setting = { { FLUSH_COND, SMT_ON } } },
        { "always-flush", .setting = { { FLUSH_ALWAYS, SMT_ON } } },
        { "full", .setting = { { FLUSH_ALWAYS, SMT_OFF } } },
    };
    g_autoptr(Study) study = load("l1tf", NULL);
    g_assert_cmpint(study->configurations->len, ==, 4);
    for (int i = 0; i < 4; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        g_assert_cmpstr(configuration->name, ==, expected[i].name);
        g_assert_cmpint(configuration->setting.values[KNOB_FLUSH], ==,
                        expected[i].setting.values[KNOB_FLUSH]);
        g_assert_cmpint(configuration->setting.values[KNOB_SMT], ==,
                        expected[i].setting.values[KNOB_SMT]);
    }
    g_assert_cmpstr(study->baseline->name, ==, "unmitigated");

    guint results = 0;
    for (guint i = 0; i < study->workloads->len; i++) {
        const GPtrArray *references = ((const Workload *)study->workloads->pdata[i])->references;
        for (guint j = 0; j < references->len; j++)
            results += g_str_equal(((const Reference *)references->pdata[j])->study, "l1tf");
    }
    g_assert_cmpint(results, ==, 52);
}

static void test_quick_is_small_and_leaves_the_host_alone(void)
{
    g_autoptr(Study) study = load("quick", NULL);
    g_assert_cmpint(study->guest.max_vcpus, ==, 2);
    g_assert_cmpint(study->guest.memory_mib, ==, 512);
    g_assert_cmpint(study->method.size, ==, SIZE_SMOKE);
    g_assert_cmpint(study->method.rounds, ==, 5);
    g_assert_cmpstrv(study->baseline->guest_parameters, LIST("pti=off"));
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        g_assert_cmpint(configuration->setting.values[KNOB_FLUSH], ==, FLUSH_AS_FOUND);
        g_assert_cmpint(configuration->setting.values[KNOB_SMT], ==, SMT_AS_FOUND);
    }
    assert_workloads(study, LIST("syscall", "vm-exit", "hackbench-process-4", "sysbench-cpu"));
}

static void test_a_copy_of_each_built_in_is_the_same_study(void)
{
    g_auto(GStrv) names = catalog_study_names();
    g_assert_true(g_strv_contains((const char *const *)names, "quick"));
    for (char **name = names; *name; name++) {
        g_autofree char *path = put_bytes("copy.xml", catalog_source(*name, NULL), -1);
        g_autoptr(Study) built_in = load(*name, NULL);
        g_autoptr(Study) copy = load(path, NULL);
        g_assert_cmpstr(copy->name, ==, *name);
        g_assert_cmpstr(copy->source, ==, built_in->source);
    }
}

static void test_defaults(void)
{
    g_autofree char *path = put_bytes("mine.xml", STUDY(""), -1);
    g_autoptr(Study) study = load(path, NULL);
    g_assert_cmpstr(study->name, ==, "mine");
    g_assert_cmpint(study->guest.cpu_percent, ==, 80);
    g_assert_cmpint(study->guest.without_smt, ==, VCPUS_KEEP);
    g_assert_cmpstr(study->image.suite, ==, "bookworm");
    g_assert_cmpstr(study->guest.disk_cache, ==, "none");
    g_assert_cmpint(study->method.size, ==, SIZE_STANDARD);
    g_assert_cmpint(study->method.rounds, ==, 0);
    g_assert_cmpfloat(study->method.precision, ==, 0.02);
    g_assert_cmpint(study->method.budget_s, ==, 28800);
    g_assert_null(study->baseline->guest_parameters[0]);
}

static void test_options_select_and_replace(void)
{
    g_autoptr(Study) study =
        load("l1tf", &(StudyOverrides){ .workload_globs = LIST("sysbench", "vm-*", "*-cpu"),
                                        .configurations = LIST("full", "default"),
                                        .size = "full",
                                        .budget_s = 60 });
    assert_workloads(study, LIST("sysbench-cpu", "sysbench-memory", "vm-exit", "vm-exit-refill"));
    g_assert_cmpint(((Workload *)study->workloads->pdata[0])->size, ==, SIZE_FULL);
    g_assert_cmpint(study->configurations->len, ==, 2);
    g_assert_cmpstr(study->baseline->name, ==, "default");
    g_assert_cmpint(study->method.budget_s, ==, 60);

    g_autoptr(Study) adaptive = load("quick", &(StudyOverrides){ "pti-on", .precision = 0.01 });
    g_assert_cmpint(adaptive->method.rounds, ==, 0);
    g_assert_cmpstr(adaptive->baseline->name, ==, "pti-on");
    g_autoptr(Study) fixed = load("quick", &(StudyOverrides){ .precision = 0.01, .rounds = 3 });
    g_assert_cmpint(fixed->method.rounds, ==, 3);
    g_assert_cmpfloat(fixed->method.precision, ==, 0.01);
}

static void test_bad_options_are_refused(void)
{
    assert_refused("l1ft", NULL, "did you mean 'l1tf'?");
    assert_refused("./absent.xml", NULL, "cannot read ./absent.xml");
    assert_refused("tests", NULL, "cannot read tests");
    assert_refused("/dev/zero", NULL, "larger than the limit of 1 MiB");
    assert_refused("l1tf", &(StudyOverrides){ .size = "smok" }, "did you mean 'smoke'?");
    assert_refused("l1tf", &(StudyOverrides){ .baseline = "ful" }, "did you mean 'full'?");
    assert_refused("l1tf", &(StudyOverrides){ .configurations = LIST("defualt") }, "'default'?");
    assert_refused("l1tf", &(StudyOverrides){ "full", .configurations = LIST("default") },
                   "add --configuration full");
    assert_refused("l1tf", &(StudyOverrides){ .workload_globs = LIST("fio", "reddis") },
                   "did you mean 'redis'?");
    assert_refused("quick", &(StudyOverrides){ .workload_globs = LIST("redis") },
                   "no workload of study quick matches 'redis'");
    assert_refused("l1tf", &(StudyOverrides){ .precision = 2 }, "at most 50%");
}

static const char *const mistakes[][2] = {
    { "", "s.xml:1: expected XML" },
    { "<workload/>", "s.xml:1: expected <study> as the outermost element, not <workload>" },
    { "<study xmlns='urn:x'/>", "remove xmlns" },
    { "<study/>", "expected at least one <configuration>" },
    { "<study><configuration name='a'/></study>", "expected at least one <workload>" },
    { "\n<!DOCTYPE study [<!ENTITY e 'x'>]><study title='&e;'/>", ":2: a DOCTYPE is not allowed" },
    { "<study>\n<guest>\n</study>", ":3: expected </guest> to close the element of line 2" },
    { "<study>\n" BODY, "the file ends early; expected </study>" },
    { "<study\n baseline='b'\n>" BODY "</study>", ":2: study s has no configuration 'b'" },
    { STUDY("<gust/>"), ":2: <study> has no element <gust>; did you mean 'guest'?" },
    { STUDY("<Gust/>"), ":2: <study> has no element <Gust>; did you mean 'guest'?" },
    { STUDY("<guest><CPUs/></guest>"), ":2: <guest> has no element <CPUs>; expected none" },
    { STUDY("<Guest\n maxVcpus='1'\n/>"), ":3: <guest> has no attribute 'maxVcpus'; did you" },
    { STUDY("<guest\n memroy='1G'\n/>"), ":3: <guest> has no attribute 'memroy'; did you mean" },
    { STUDY("<guest\n cpus='1%'\n Disk-IO='Natve'\n/>"), ":4: disk-io cannot be 'Natve'; did you" },
    { STUDY("<guest xmlns:a='u' a:cpus='1%'/>"), ":2: expected 'cpus' without a prefix" },
    { STUDY("<guest>\n<cpus/></guest>"), ":3: <guest> has no element <cpus>; expected none" },
    { STUDY("<guest memory=1G/>"), ":2: expected a value in straight quotes" },
    { STUDY("<guest memory='512'/>"), ":2: memory: '512' is not a size" },
    { STUDY("<guest memory='4M'/>"), "expected at least 128M" },
    { STUDY("<guest cpus='8'/>"), "max-vcpus sets a number" },
    { STUDY("<guest cpus='0%'/>"), "from 1% to 100%" },
    { STUDY("<guest suite='a b'/>"), "a Debian code name" },
    { STUDY("<guest cpus='1%' CPUS='2%'/>"), "has no attribute 'CPUS'" },
    { STUDY("<guest/>\n<guest/>"), ":3: too many <guest>" },
    { STUDY("<method rounds='0'/>"), "'adaptive' or a whole number" },
    { STUDY("<method precision='0,5%'/>"), "a percentage such as" },
    { STUDY("<method precision='0%'/>"), "above 0%" },
    { STUDY("<method budget='long'/>"), "not a duration" },
    { STUDY("<configuration/>"), ":2: <configuration> needs the attribute 'name'" },
    { STUDY("<configuration name='a'/>"), ":3: line 2 already has a <configuration> named 'a'" },
    { STUDY("<configuration name='=a b'/>"), "expected up to 48 letters" },
    { STUDY("<configuration name='b' flush='alway'/>"), "did you mean 'always'?" },
    { STUDY("<configuration name='b' smt='&#10;'/>"), "expected one of: as-found, on, off" },
    { STUDY("<configuration name='b' guest-parameters='a init=/bin/sh'/>"), "would change how" },
    { STUDY("<configuration name='b' guest-parameters='root=/dev/vdb'/>"), "would change how" },
    { STUDY("<configuration name='b' guest-parameters='-- x'/>"), "not a kernel parameter" },
    { STUDY("<configuration name='b' guest-parameters='a=\"'/>"), "not a kernel parameter" },
    { STUDY("<workload name='hackbech'/>"), "did you mean 'hackbench'?" },
    { STUDY("<workload>redis</workload>"), ":2: stray text 'redis' in <workload>" },
    { STUDY("<workload name='mine.xml'/>"), "write file=\"mine.xml\"" },
    { STUDY("<workload file='absent.xml'/>"), ":2: there is no file" },
    { STUDY("<workload/>"), "needs the attribute 'name', 'file' or 'reference'" },
    { STUDY("<!-- \u00e9 \xe9 -->"), ":2: this is not UTF-8 text" },
};

static void test_mistakes_are_explained(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        g_autofree char *path = put_bytes("s.xml", mistakes[i][0], -1);
        assert_refused(path, NULL, mistakes[i][1]);
    }
}

static void test_encodings_and_line_ends_are_accepted(void)
{
    static const char *const forms[][2] = {
        { "UTF-8", "\ufeff" }, { "UTF-16LE", "\ufeff" }, { "UTF-16BE", "\ufeff" },
        { "UTF-16LE", "" },    { "ISO-8859-1", "" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *text =
            g_strconcat(forms[i][1],
                        "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n"
                        "<study title='R&amp;D \u00e9'>\r\n" BODY "</study>\r\n",
                        NULL);
        size_t length = 0;
        g_autofree char *bytes = g_convert(text, -1, forms[i][0], "UTF-8", NULL, &length, NULL);
        g_autofree char *path = put_bytes("s.xml", bytes, (gssize)length);
        g_autoptr(Study) study = load(path, NULL);
        g_assert_cmpstr(study->title, ==, "R&D \u00e9");
        g_assert_true(g_utf8_validate(study->source, -1, NULL));
    }
}

static void test_windows_text_and_any_letter_case_are_accepted(void)
{
    g_autofree char *path =
        put_bytes("s.xml",
                  "<?xml version='1.0' encoding='UTF-8'?><Study Title='Caf\xe9' BASELINE='Off'>"
                  "<Configuration Name='Off'/><CONFIGURATION name='On' Flush='Always'/>"
                  "<Method Rounds='Adaptive' Size='SMOKE'/><Workload Name='syscall'/></Study>",
                  -1);
    g_autoptr(Study) study = load(path, NULL);
    g_assert_cmpstr(study->title, ==, "Caf\u00e9");
    g_assert_cmpstr(study->baseline->name, ==, "Off");
    g_assert_cmpint(((Configuration *)study->configurations->pdata[1])->setting.values[KNOB_FLUSH],
                    ==, FLUSH_ALWAYS);
    assert_workloads(study, LIST("syscall"));
}

static void test_a_knob_may_be_set_in_any_letter_case(void)
{
    g_autofree char *path = put_bytes(
        "s.xml",
        STUDY("<configuration name='b'><Set Knob='FLUSH' value='Always'/></configuration>"), -1);
    g_autoptr(Study) study = load(path, NULL);
    g_assert_cmpint(study->baseline->setting.values[KNOB_FLUSH], ==, FLUSH_ALWAYS);
}

static void test_an_empty_element_may_span_lines(void)
{
    g_autofree char *path =
        put_bytes("s.xml", STUDY("<guest cpus='50%'>\n  <!-- half -->\n</guest>"), -1);
    g_autoptr(Study) study = load(path, NULL);
    g_assert_cmpint(study->guest.cpu_percent, ==, 50);
}

static void test_own_workloads_lie_beside_the_study(void)
{
    g_free(put_bytes("data", "\0\1", 2));
    g_free(put_bytes("own.xml", OWN_WORKLOAD("true"), -1));
    g_autofree char *path =
        put_bytes("s.xml", STUDY("<workload file='own.xml'/><workload name='sysc*'/>"), -1);
    g_autoptr(Study) study = load(path, NULL);
    assert_workloads(study, LIST("own", "syscall"));
    const WorkloadFile *file = ((Workload *)study->workloads->pdata[0])->files->pdata[0];
    g_assert_cmpmem(g_bytes_get_data(file->content, NULL), g_bytes_get_size(file->content), "\0\1",
                    2);

    g_free(put_bytes("own.xml", "\n" OWN_WORKLOAD("${x}"), -1));
    assert_refused(path, NULL, "/own.xml:2: unknown variable");
    g_free(put_bytes("syscall.xml", OWN_WORKLOAD("true"), -1));
    g_free(put_bytes("s.xml", STUDY("<workload file='syscall.xml'/>"), -1));
    assert_refused(path, NULL, "two different workloads named 'syscall'");
}

static void test_a_file_wins_over_a_built_in_but_a_directory_does_not(void)
{
    g_autofree char *start = g_get_current_dir();
    g_free(put_bytes("quick", STUDY(""), -1));
    g_assert_cmpint(g_chdir(directory), ==, 0);
    g_assert_cmpint(g_mkdir("l1tf", 0700), ==, 0);
    g_autoptr(Study) file = load("quick", NULL);
    g_autoptr(Study) built_in = load("l1tf", NULL);
    g_assert_cmpstr(file->baseline->name, ==, "a");
    g_assert_cmpstr(built_in->baseline->name, ==, "unmitigated");
    g_assert_cmpint(g_chdir(start), ==, 0);
}

static void assert_sizes(const Study *study, const char *expected)
{
    g_autoptr(GString) sizes = g_string_new(NULL);
    for_each(const Workload, workload, study->workloads)
        text_append_item(sizes, " ", "%s=%s", workload->name, workload_size_names[workload->size]);
    g_assert_cmpstr(sizes->str, ==, expected);
}

static void test_a_workloads_own_size_holds_wherever_else_it_is_named(void)
{
    static const char text[] =
        "<study><configuration name='a'/><workload name='vm-exit' size='smoke'/>"
        "<workload reference='l1tf' name='sysbench'/><workload name='syscall'/>"
        "<workload name='sysbench' size='smoke'/><workload name='sysbench-cpu' size='full'/>"
        "<workload name='vm-exit'/></study>";
    g_autofree char *path = put_bytes("sizes.xml", text, -1);
    StudyOverrides overrides = { .workload_names = LIST("vm-exit", "sysbench-cpu",
                                                        "sysbench-memory", "syscall") };
    g_autoptr(Study) study = load(path, &overrides);
    assert_sizes(study, "vm-exit=smoke sysbench-cpu=full sysbench-memory=smoke syscall=standard");

    overrides.size = "full";
    g_autoptr(Study) full = load(path, &overrides);
    assert_sizes(full, "vm-exit=full sysbench-cpu=full sysbench-memory=full syscall=full");
    g_assert_cmpstr(((Workload *)study->workloads->pdata[1])->hash, ==,
                    ((Workload *)full->workloads->pdata[1])->hash);
    g_assert_cmpstr(((Workload *)study->workloads->pdata[2])->hash, !=,
                    ((Workload *)full->workloads->pdata[2])->hash);

    g_autofree char *mistyped =
        put_bytes("sizes.xml", STUDY("<workload name='vm-exit' size='ful'/>"), -1);
    assert_refused(mistyped, NULL, "did you mean 'full'?");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    directory = g_dir_make_tmp("vmtax-test-XXXXXX", NULL);
    g_test_add_func("/study/l1tf-has-the-four-modes", test_l1tf_has_the_four_modes);
    g_test_add_func("/study/quick-is-small-and-leaves-the-host-alone",
                    test_quick_is_small_and_leaves_the_host_alone);
    g_test_add_func("/study/a-copy-of-each-built-in-is-the-same-study",
                    test_a_copy_of_each_built_in_is_the_same_study);
    g_test_add_func("/study/defaults", test_defaults);
    g_test_add_func("/study/options-select-and-replace", test_options_select_and_replace);
    g_test_add_func("/study/bad-options-are-refused", test_bad_options_are_refused);
    g_test_add_func("/study/mistakes-are-explained", test_mistakes_are_explained);
    g_test_add_func("/study/encodings-and-line-ends-are-accepted",
                    test_encodings_and_line_ends_are_accepted);
    g_test_add_func("/study/windows-text-and-any-letter-case-are-accepted",
                    test_windows_text_and_any_letter_case_are_accepted);
    g_test_add_func("/study/a-knob-may-be-set-in-any-letter-case",
                    test_a_knob_may_be_set_in_any_letter_case);
    g_test_add_func("/study/an-empty-element-may-span-lines", test_an_empty_element_may_span_lines);
    g_test_add_func("/study/own-workloads-lie-beside-the-study",
                    test_own_workloads_lie_beside_the_study);
    g_test_add_func("/study/a-file-wins-over-a-built-in-but-a-directory-does-not",
                    test_a_file_wins_over_a_built_in_but_a_directory_does_not);
    g_test_add_func("/study/a-workloads-own-size-holds-wherever-else-it-is-named",
                    test_a_workloads_own_size_holds_wherever_else_it_is_named);
    int status = g_test_run();
    remove_directory();
    return status;
}
