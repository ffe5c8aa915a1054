/* What reports, a history and a resumed run make of the guests' recorded hardware. */
#include "base/json.h"
#include "report/report.h"
#include "run/resume.h"
#include "stats/history.h"
#include "support/sample-run.h"

#include <string.h>

static const char *const names[] = { "a", "b", NULL };

/* `io_threads` is NULL for a run from before they were recorded. */
static RunData *make_run(const char *io_threads)
{
    static const char source[] = "<study><configuration name='a'/><configuration name='b'/>"
                                 "<workload name='syscall'/></study>";
    RunData *run = sample_run_new(names);
    g_autoptr(json_t) study =
        json_pack("{ss ss s[{ss}] s[{ss ss s{ss*}} {ss ss}]}", "file", "/s.xml", "source", source,
                  "workloads", "name", "syscall", "configurations", "name", "a", "place", "guest",
                  "guest", "io_threads", io_threads, "name", "b", "place", "guest");
    sample_run_set_study(run, study);
    for (int i = 0; names[i]; i++) {
        g_autofree char *state = g_strdup_printf(
            "{\"devices\": {\"qemu_version\": \"%s\", \"io_threads\": \"1\", \"vhost\": \"on\"}}",
            i ? "10.0.3" : "7.2.0");
        sample_run_add(run, sample_run_visit(run, 1, names[i], state), "syscall", 1);
    }
    return run;
}

static void test_a_report_names_what_differs_and_what_is_shared(void)
{
    g_autoptr(RunData) run = make_run("auto");
    const char *const formats[] = { "text", "markdown" };
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_autoptr(GString) report = report_render((const RunData *[]){ run }, 1,
                                                  &(ReportOptions){ .format = formats[i] }, NULL);
        g_assert_nonnull(strstr(report->str, "QEMU: 7.2.0"));
        g_assert_nonnull(strstr(report->str, "QEMU: 10.0.3"));
        g_assert_nonnull(strstr(report->str, "In every guest: I/O threads 1, vhost on."));
    }
}

static void test_a_history_names_the_first_run_with_an_io_thread(void)
{
    g_autoptr(RunData) before = make_run(NULL);
    g_autoptr(RunData) after = make_run("auto");
    g_autoptr(History) history = history_new(after);
    history_add(history, before);
    history_add(history, after);
    g_auto(GStrv) changes = history_mark_changes(history_mark(history, 1), NULL);
    g_assert_cmpstr(changes[0], ==, "io-threads from 0 to auto");
}

static int resume_io_threads(const char *recorded)
{
    g_autoptr(RunData) run = make_run(recorded);
    run->extension.is_new = true;
    g_autoptr(GError) error = NULL;
    g_autoptr(Study) study = resume_load_study(run, &error);
    g_assert_no_error(error);
    return study->baseline->guest.io_threads;
}

static void test_a_run_without_io_threads_goes_on_without(void)
{
    g_assert_cmpint(resume_io_threads(NULL), ==, 0);
    g_assert_cmpint(resume_io_threads("auto"), ==, IO_THREADS_AUTO);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/hardware/report", test_a_report_names_what_differs_and_what_is_shared);
    g_test_add_func("/hardware/history", test_a_history_names_the_first_run_with_an_io_thread);
    g_test_add_func("/hardware/resume", test_a_run_without_io_threads_goes_on_without);
    return g_test_run();
}
