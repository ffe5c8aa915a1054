/* Studies and workload files that name a system. */
#include "base/error.h"
#include "study/catalog.h"
#include "study/study.h"
#include "study/workload-file.h"
#include "workload/output.h"

#include <string.h>

#define METRIC "<metric name='t' unit='s' better='lower' wall-time='true'/>"

static GPtrArray *read_workload(const char *text, GError **error)
{
    g_autoptr(Document) document = document_load_text("w.xml", text, "workload", error);
    return document ? workload_file_read(document, SIZE_SMOKE, error) : NULL;
}

static void assert_refused(bool succeeded, const GError *error, const char *reason)
{
    if (succeeded || !error_is(error, ERROR_REFUSED) || !strstr(error->message, reason))
        g_error("expected '%s', got '%s'", reason, error ? error->message : "");
}

static void assert_workload_refused(const char *text, const char *reason)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) workloads = read_workload(text, &error);
    assert_refused(workloads, error, reason);
}

static void test_a_system_replaces_the_command_of_every_variant(void)
{
    g_autoptr(GPtrArray) workloads =
        read_workload("<workload><packages>zstd</packages>" METRIC
                      "<variant name='a'><command>zstd</command></variant>"
                      "<system name='windows'><command>zstd.exe</command>"
                      "<size name='smoke'><command>small.exe</command></size></system></workload>",
                      NULL);
    const Workload *workload = workloads->pdata[0];
    g_assert_cmpstr(workload_on(workload, system_find("linux"))->command->words[0], ==, "zstd");
    g_assert_cmpstr(workload_on(workload, system_find("windows"))->command->words[0], ==,
                    "small.exe");
    g_assert_null(workload_on(workload, system_find("windows"))->packages[0]);
}

static char *hash_of(const char *attributes, const char *layer)
{
    g_autofree char *text = g_strdup_printf(
        "<workload %s><command>a</command>" METRIC "%s</workload>", attributes, layer);
    g_autoptr(GPtrArray) workloads = read_workload(text, NULL);
    return g_strdup(((const Workload *)workloads->pdata[0])->hash);
}

static void test_the_hash_follows_the_steps_of_both_systems(void)
{
    g_autofree char *plain = hash_of("", "");
    g_autofree char *portable = hash_of("systems='linux windows'", "");
    g_autofree char *other = hash_of("", "<system name='windows'><command>b</command></system>");
    g_assert_cmpstr(plain, ==, portable);
    g_assert_cmpstr(plain, !=, other);
}

static void test_what_a_system_cannot_do_is_refused(void)
{
    assert_workload_refused("<workload systems='windows'><command shell='sh'>a</command>" METRIC
                            "</workload>",
                            "Windows has no sh; put the step in <system name=\"linux\">");
    assert_workload_refused("<workload><command shell='powershell'>a</command>" METRIC
                            "</workload>",
                            "Linux has no powershell");
    assert_workload_refused(
        "<workload><command>a</command>" METRIC "<system name='windows'>"
        "<metric name='t' unit='ms' better='lower' wall-time='true'/></system></workload>",
        "need the same names, units");
    assert_workload_refused("<workload systems='linux windows'>" METRIC
                            "<system name='linux'><command>a</command></system></workload>",
                            "expected a <command> (for w at size smoke on Windows)");
}

static void assert_study_refused(const char *body, const char *windows, const char *reason)
{
    g_autofree char *text = g_strdup_printf("<study>%s</study>", body);
    g_autoptr(GError) error = NULL;
    g_autoptr(Study) study =
        study_load_text("s.xml", text, &(StudyOverrides){ .windows = windows }, &error);
    assert_refused(study, error, reason);
}

static void test_settings_of_the_other_system_are_refused(void)
{
#define SYSCALL "<workload name='syscall'/>"
    assert_study_refused("<configuration name='a' kva-shadow='on'/>" SYSCALL, NULL,
                         "acts only on Windows");
    assert_study_refused("<configuration name='a' system='windows' parameters='nopti'/>" SYSCALL,
                         NULL, "cannot boot with Linux's nopti");
    assert_study_refused("<configuration name='a' guest-parameters='nopti'/>" SYSCALL, "w",
                         "as the study meltdown-windows does");
    assert_study_refused("<configuration name='a' system='windows' place='host'/>" SYSCALL, NULL,
                         "system acts only on guests");
    assert_study_refused("<configuration name='a' place='host'/>" SYSCALL, "w",
                         "the study has none");
    assert_study_refused("<configuration name='a'/>" SYSCALL, "admin@", "--windows takes");
    assert_study_refused("<configuration name='a'/><workload name='redis'/>", "w",
                         "do not run there: redis");
    assert_study_refused("<configuration name='a'/><workload name='winsat'/>", NULL,
                         "name a Windows image");
}

static void test_the_option_gives_a_linux_study_windows_guests(void)
{
    g_autoptr(Study) study =
        study_load("l1tf", &(StudyOverrides){ .windows = "me@corp@/a@b/w.qcow2" }, NULL);
    g_assert_false(study_has_system(study, system_find("linux")));
    g_assert_cmpstr(study->name, ==, "l1tf-on-windows");
    g_assert_cmpstr(study->windows.user, ==, "me@corp");
    g_assert_cmpstr(study->windows.original, ==, "/a@b/w.qcow2");
    g_assert_false(study->windows.is_template);
    g_assert_nonnull(strstr(study->left_out, "virtio-net"));
    for (guint i = 0; i < study->workloads->len; i++)
        g_assert_nonnull(workload_on(study->workloads->pdata[i], system_find("windows")));
}

static void test_a_mixed_study_runs_each_workload_where_it_can(void)
{
    g_autoptr(Study) study =
        study_load_text("s.xml",
                        "<study><configuration name='l'/><configuration name='w' system='windows'/>"
                        "<workload name='sqlite-1'/><workload name='syscall'/><workload "
                        "name='winsat-random'/></study>",
                        &(StudyOverrides){ .windows = "w" }, NULL);
    g_autoptr(GString) table = g_string_new(NULL);
    for (guint i = 0; i < study->workloads->len; i++)
        for (guint j = 0; j < 2; j++)
            g_string_append_c(table, configuration_can_run(study->configurations->pdata[j],
                                                           study->workloads->pdata[i])
                                         ? "lw"[j]
                                         : '-');
    g_assert_cmpstr(table->str, ==, "l-lw-w");
    g_assert_cmpstr(study->name, ==, "s");
}

static void test_the_linux_reference_study_does_not_miss_windows(void)
{
    g_autoptr(Study) study = study_load("meltdown", NULL, NULL);
    g_assert_null(study->left_out);
    const StudyOverrides on_windows = { .windows = "w",
                                        .sides = (const char *[]){ "host", NULL },
                                        .workload_globs = (const char *[]){ "diskspd", NULL } };
    g_autoptr(Study) other = study_load("meltdown", &on_windows, NULL);
    g_assert_cmpuint(other->workloads->len, ==, 3);
}

static void assert_no_value(const char *name, const char *from, const char *to, const char *reason)
{
    g_autoptr(GPtrArray) workloads =
        catalog_matching_workloads((const char *[]){ name, NULL }, SIZE_SMOKE, NULL);
    g_autofree char *path = g_strdup_printf("tests/fixtures/outputs/%s.txt", name);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_autoptr(GString) out = g_string_new(text);
    g_autoptr(GString) err = g_string_new(NULL);
    g_assert_cmpuint(g_string_replace(out, from, to, 1), ==, 1);
    g_autoptr(GError) error = NULL;
    g_autofree double *values =
        metrics_read(workloads->pdata[0], &(CommandResult){ .out = out, .err = err }, &error);
    if (values || !strstr(error->message, reason))
        g_error("%s with '%s': %s", name, to, values ? "gave a value" : error->message);
}

static void test_doubtful_output_of_diskspd_and_winsat_gives_no_value(void)
{
    assert_no_value("diskspd-mixed-1", "Results",
                    "t[0:0] error during read error code: 5\r\nResults", "reports a failure");
    assert_no_value("diskspd-mixed-1", "total:", "", "nothing in the output");
    assert_no_value("diskspd-mixed-1", "MiB/s", "GiB/s", "nothing in the output");
    assert_no_value("winsat-random", "96.31", "96,31", "not a plain decimal");
    assert_no_value("winsat-random", "Random 16.0", "Sequential 64.0", "nothing in the output");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/windows-studies/a-system-replaces-the-command-of-every-variant",
                    test_a_system_replaces_the_command_of_every_variant);
    g_test_add_func("/windows-studies/the-hash-follows-the-steps-of-both-systems",
                    test_the_hash_follows_the_steps_of_both_systems);
    g_test_add_func("/windows-studies/what-a-system-cannot-do-is-refused",
                    test_what_a_system_cannot_do_is_refused);
    g_test_add_func("/windows-studies/settings-of-the-other-system-are-refused",
                    test_settings_of_the_other_system_are_refused);
    g_test_add_func("/windows-studies/the-option-gives-a-linux-study-windows-guests",
                    test_the_option_gives_a_linux_study_windows_guests);
    g_test_add_func("/windows-studies/a-mixed-study-runs-each-workload-where-it-can",
                    test_a_mixed_study_runs_each_workload_where_it_can);
    g_test_add_func("/windows-studies/the-linux-reference-study-does-not-miss-windows",
                    test_the_linux_reference_study_does_not_miss_windows);
    g_test_add_func("/windows-studies/doubtful-output-of-diskspd-and-winsat-gives-no-value",
                    test_doubtful_output_of_diskspd_and_winsat_gives_no_value);
    return g_test_run();
}
