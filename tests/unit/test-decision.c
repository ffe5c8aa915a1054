/* What a report says is exposed, and the page that names the fastest safe configuration. */
#include "base/base.h"
#include "report/decision.h"
#include "support/host-files.h"
#include "support/sample-run.h"

#define L1TF CPU_DIRECTORY "/vulnerabilities/l1tf"
#define VMX "Mitigation: PTE Inversion; VMX: "

/* Of a host that has L1TF, and is safe in all else. */
static char *state_with(const char *line, const char *core_scheduling)
{
    g_autoptr(GHashTable) files = host_files_load("made-up-gnr-1x128-snc3");
    host_files_set(files, L1TF, line);
    host_files_set(files, CPU_DIRECTORY "/smt/active", strstr(line, "SMT disabled") ? "0" : "1");
    g_autoptr(Facts) facts = host_facts(files);
    g_autoptr(json_t) state = json_pack("{so s{ss}}", "host", facts_to_json(facts), "devices",
                                        "core_scheduling", core_scheduling);
    return json_dumps(state, 0);
}

static RunData *make_run(void)
{
    static const struct {
        const char *name;
        const char *line;
        const char *core_scheduling;
        double rate;
    } columns[] = {
        { "never", VMX "vulnerable", "off", 100 },
        { "cores", VMX "conditional cache flushes, SMT vulnerable", "on", 95 },
        { "full", VMX "cache flushes, SMT disabled", "off", 70 },
        { "<b>|cond", VMX "conditional cache flushes, SMT disabled", "off", 80 },
        { "twin", VMX "conditional cache flushes, SMT disabled", "off", 79.99 },
    };
    RunData *run = sample_run_new((const char *[]){ "never", NULL });
    for_each_row(column, columns) {
        g_autofree char *state = state_with(column->line, column->core_scheduling);
        for (int round = 1; round <= 4; round++)
            sample_run_add(run, sample_run_visit(run, round, column->name, state), "redis",
                           column->rate + (round + (column - columns)) % 4 * 0.125);
    }
    run_data_add_workload(run, "redis")->work_class = CLASS_SERVICE;
    return run;
}

static char *render(const RunData *run, const char *format, const Trust *trust)
{
    const ReportOptions options = { .format = format, .trust = trust };
    g_autoptr(GString) text = report_render((const RunData *[]){ run }, 1, &options, NULL);
    g_auto(GStrv) words = g_regex_split_simple("\\s+", text->str, 0, 0);
    return g_strjoinv(" ", words);
}

static void assert_says(const char *text, const char *part)
{
    if (!strstr(text, part))
        g_error("'%s' is not in: %s", part, text);
}

static void test_every_format_says_what_is_exposed(void)
{
    g_autoptr(RunData) run = make_run();
    static const char *const formats[] = { "text", "markdown", "html", "json", "benchstat", "pts" };
    for_each_row(format, formats) {
        g_autofree char *text = render(run, *format, NULL);
        assert_says(text, "memory through L1TF.");
        assert_says(text, "A guest could spy on what runs on the same core");
        assert_says(text, "Core scheduling is partial here");
    }
    g_autofree char *text = render(run, "text", NULL);
    assert_says(text,
                "In never: A guest could read the host's and other guests' memory through L1TF.");
    g_assert_null(strstr(text, "In full"));
}

static void test_the_fastest_safe_one_depends_on_the_trust(void)
{
    g_autoptr(RunData) run = make_run();
    g_autofree char *strict = render(run, "text", &(Trust){ 0 });
    assert_says(strict, "The fastest that is safe for this trust model is <b>|cond. Against never: "
                        "costs 20.0%");
    assert_says(strict, "As safe, and not shown to be slower: twin.");
    assert_says(strict, "cores no -5.0% exposes across threads: L1TF; core scheduling is partial");
    g_autofree char *lax = render(run, "text", &(Trust){ .trusts_guests = true });
    assert_says(lax, "The fastest that is safe for this trust model is never.");

    g_autofree char *page = render(run, "html", &(Trust){ 0 });
    assert_says(page, "<tr class=\"chosen\"><th>&lt;b&gt;|cond</th><td>yes</td><td>-20.0%</td>");
    g_autofree char *markdown = render(run, "markdown", &(Trust){ 0 });
    assert_says(markdown, "| **\\<b\\>\\|cond** | yes | \\-20.0% | \\-20.0% |");
}

static void test_without_verified_lines_nothing_is_called_safe(void)
{
    g_autoptr(RunData) run = sample_run_new((const char *[]){ "a", NULL });
    sample_run_add_rounds(run, "a", "redis", (const double[]){ 1, 2 }, 2);
    g_autofree char *text = render(run, "text", &(Trust){ true, true });
    assert_says(text, "No configuration that this run has measured is known to be safe");
    assert_says(text, "a unverified baseline");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/exposed/formats", test_every_format_says_what_is_exposed);
    g_test_add_func("/decision/trust", test_the_fastest_safe_one_depends_on_the_trust);
    g_test_add_func("/decision/unverified", test_without_verified_lines_nothing_is_called_safe);
    return g_test_run();
}
