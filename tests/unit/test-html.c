/* What the HTML report says. tests/browser has how it looks and behaves. */
#include "base/json.h"
#include "report/report.h"
#include "support/sample-run.h"

#include <math.h>
#include <string.h>

static const char *const pair[] = { "off", "on", NULL };

static char *render_all(const RunData *const *runs, guint count, ReportOptions options)
{
    g_autoptr(GError) error = NULL;
    options.format = "html";
    GString *page = report_render(runs, count, &options, &error);
    g_assert_no_error(error);
    g_assert_true(g_utf8_validate(page->str, (gssize)page->len, NULL));
    return g_string_free(page, false);
}

static char *render(const RunData *run)
{
    return render_all(&run, 1, (ReportOptions){ 0 });
}

static guint count_of(const char *page, const char *text)
{
    guint count = 0;
    for (const char *at = page; (at = strstr(at, text)); at++)
        count++;
    return count;
}

#define assert_count(page, text, count) g_assert_cmpuint(count_of(page, text), ==, count)

/* Whether each element that needs an end has it, in order. */
static void assert_nested(const char *page)
{
    g_autoptr(GRegex) tags = g_regex_new("<(/?)(\\w+)[^<>]*?(/?)>", G_REGEX_RAW, 0, NULL);
    g_autofree char *body = g_strdup(strstr(page, "<main>"));
    *strstr(body, "<script>") = '\0';
    g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(tags, body, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        if (*parts[1]) {
            g_assert_cmpuint(open->len, >, 0);
            g_assert_cmpstr(open->pdata[open->len - 1], ==, parts[2]);
            g_ptr_array_remove_index(open, open->len - 1);
        } else if (!*parts[3] && !g_str_equal(parts[2], "br") && !g_str_equal(parts[2], "input")) {
            g_ptr_array_add(open, g_strdup(parts[2]));
        }
    }
    g_assert_cmpuint(open->len, ==, 0);
}

static RunData *night(const char *host, double on)
{
    RunData *run = sample_run_new(pair);
    run->record.host_name = host;
    sample_run_add_rounds(run, "off", "redis", (double[]){ 100, 101, 99 }, 3);
    sample_run_add_rounds(run, "on", "redis", (double[]){ on, on * 1.01, on * 0.99 }, 3);
    return run;
}

static void test_caveats_then_answer_then_warnings(void)
{
    g_autoptr(RunData) run = night("lab1", 75);
    run->record.emulated = true;
    run_data_add_warning(run, "It was noisy.");
    g_autofree char *page = render(run);
    const char *const order[] = { "<h1>l1tf on lab1", "These figures are emulated",
                                  "costs 25.0%",      "It was noisy.",
                                  "<h2>Ratios",       "<h2>Samples" };
    const char *at = page;
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        g_assert_nonnull(at = strstr(at, order[i]));
    assert_count(page, "r=\"2.5\"", 6);
    assert_count(page, "exits and flushes are unavailable", 1);
    assert_count(page, "<h2>History", 0);
    assert_count(page, "<h2>Repeat", 0);
}

static void test_only_what_differs_is_in_the_table(void)
{
    static const char *const states[] = {
        "{\"host\": {\"boot_id\": \"a\", \"kernel\": \"6.1\", \"flush_mode\": \"never\"},"
        " \"guest\": {\"kernel\": \"6.6\", \"cpu_flags\": [\"fpu\", \"pcid\"]}}",
        "{\"host\": {\"boot_id\": \"b\", \"kernel\": \"6.1\", \"flush_mode\": \"always\"},"
        " \"guest\": {\"kernel\": \"6.6\", \"cpu_flags\": [\"fpu\"]}}",
        "{\"host\": {\"boot_id\": \"c\", \"kernel\": \"6.1\", \"flush_mode\": \"always\"}}",
    };
    static const char *const names[] = { "off", "on", "bare" };
    g_autoptr(RunData) run = sample_run_new(pair);
    run_data_add_configuration(run, &(ConfigurationRecord){ "bare", PLACE_HOST });
    for (int i = 0; i < 3; i++)
        sample_run_add(run, sample_run_visit(run, 1, names[i], states[i]), "redis", 1);
    g_autofree char *page = render(run);
    assert_count(page, ">on</b> <b class=\"tag\">bare</b> </td><td><samp>always<", 1);
    assert_count(page, ">off</b> </td><td><samp>pcid<", 1);
    assert_count(page, "<dt>host kernel</dt><dd><samp>6.1<", 1);
    assert_count(page, "\"guest\"><samp>6.6</samp></td><td data-place=\"host\"><samp>6.1<", 1);
    assert_count(page, "boot_id", 0);
    assert_count(page, "fpu", 0);
    assert_nested(page);
}

static void test_failures_alike_are_told_once(void)
{
    g_autoptr(RunData) run = sample_run_new(pair);
    g_autoptr(GString) err = g_string_new_len("no\0 <space>\033[2J", 15);
    for (int round = 1; round <= 3; round++) {
        const ExecutionRecord failed = { .workload = "fio",
                                         .failure = round == 2 ? "it hung" : "it failed",
                                         .err = err };
        run_data_add_execution(run, sample_run_visit(run, round, "on", NULL), &failed,
                               SAMPLE_FAILED);
    }
    run_data_add_visit(run, &(VisitRecord){ 4, "on", 2, NULL },
                       &(VisitOutcome){ .status = SAMPLE_VOID, .reason = "SMT came back" });
    run_data_add_visit(run, &(VisitRecord){ 4, "off", 1, NULL },
                       &(VisitOutcome){ .status = SAMPLE_OK, .reason = "it was busy" });
    run->status = RUN_INCOMPLETE;
    g_autofree char *page = render(run);
    assert_count(page, "are missing. See the <a href=\"#failures-1\">", 1);
    assert_count(page, "on, round 4, attempt 2</h3><dl>\n<dt>Reason</dt><dd><samp>SMT came", 1);
    assert_count(page, "off, round 4</dt><dd>it was busy <small>(left out of", 1);
    assert_count(page, "Failed: fio in on, rounds 1, 3<", 1);
    assert_count(page, "Failed: fio in on, round 2<", 1);
    assert_count(page, " &lt;space&gt;?[2J<", 2);
    assert_count(page, "no verified samples", 1);
    assert_nested(page);
}

static void test_history_is_of_one_host(void)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
    for (int i = 0; i < 100; i++)
        g_ptr_array_add(runs, night("lab1", i == 99 ? 60 : 90));
    g_ptr_array_insert(runs, 50, night("lab2", 10));
    const RunData *const *all = (const RunData *const *)runs->pdata;
    g_autofree char *page = render_all(all, runs->len, (ReportOptions){ 0 });
    assert_count(page, "<!DOCTYPE", 1);
    assert_count(page, "<article", 101);
    assert_count(page, "<h2>History", 1);
    assert_count(page, "from 0.600 to 0.900 in 90 runs", 2);
    assert_count(page, "A regression in 2 figures", 1);
    assert_nested(page);

    g_autofree char *turned = render_all(all, runs->len, (ReportOptions){ .baseline = "on" });
    assert_count(turned, "from 1.111 to 1.667 in 90 runs", 2);
}

static void test_history_goes_by_time(void)
{
    g_autoptr(RunData) later = night("lab1", 60);
    g_autoptr(RunData) earlier = night("lab1", 90);
    earlier->record.started = "2026-01-14T02:00:00Z";
    g_autofree char *page =
        render_all((const RunData *[]){ later, earlier }, 2, (ReportOptions){ 0 });
    assert_count(page, "<tr data-at=\"0\"><th>2026-01-14<", 2);
    g_assert_true(strstr(page, "costs 40.0%") < strstr(page, "Earlier runs"));
}

static void test_imports_have_no_intervals_and_keep_versions_apart(void)
{
    g_autoptr(RunData) run = sample_run_new(pair);
    run->record.imported = true;
    for (int i = 0; i < 10; i++) {
        const char version[] = { (char)('0' + (i < 4 ? i / 2 : i)), '\0' };
        const ExecutionRecord execution = {
            .workload = "fio",
            .version = version,
            .values = &(ValueRecord){ "read", "MB/s", BETTER_HIGHER, .value = 100 - 50 * (i % 2) },
            .value_count = 1,
        };
        run_data_add_execution(run, sample_run_visit(run, 0, pair[i % 2], NULL), &execution,
                               SAMPLE_OK);
    }
    g_autofree char *page = render(run);
    assert_count(page, "<b>costs 50.0%</b>", 1);
    assert_count(page, ">no interval<", 1);
    assert_count(page, "class=\"interval\"", 0);
    assert_count(page, "<option value=\"slower\"", 0);
    assert_count(page, ">costs, by ratio<", 1);
    assert_count(page, "fio 1: read <small>MB/s<", 1);
    assert_count(page, "<summary>6 results are left out", 1);
    assert_count(page, "No samples in on.", 3);
    assert_count(page, "<h2>Exits", 0);
}

static RunData *random_run(GRand *random)
{
    static const double odd[] = { 0, -5, 1e-300, 1e300, G_MAXDOUBLE };
    static const char *const names[] = { "a", "<b>", "c\xff\"", "d\n&", NULL };
    RunData *run = sample_run_new(names + g_rand_int_range(random, 0, 4));
    for (int i = g_rand_int_range(random, 0, 40); i > 0; i--) {
        RunVisit *visit = sample_run_visit(run, g_rand_int_range(random, 0, 4),
                                           names[g_rand_int_range(random, 0, 4)], NULL);
        sample_run_add(run, visit, names[g_rand_int_range(random, 0, 3)],
                       g_rand_int_range(random, 0, 12) ? exp(g_rand_double(random))
                                                       : odd[g_rand_int_range(random, 0, 5)]);
    }
    return run;
}

static void test_any_runs_make_a_sound_page(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GRegex) astray = g_regex_new(
        " (c?[xy][12]?|width)=\"(?!(100|\\d?\\d(\\.\\d)?)%\")|\\b(nan|inf)\\b|\\w\\(s\\)", 0, 0,
        NULL);
    for (int i = 0; i < 60; i++) {
        g_autoptr(RunData) first = random_run(random);
        g_autoptr(RunData) second = random_run(random);
        g_autofree char *page =
            render_all((const RunData *[]){ first, second }, 2, (ReportOptions){ 0 });
        assert_nested(page);
        g_assert_false(g_regex_match(astray, page, 0, NULL));
    }
}

static void test_a_title_heads_the_page_and_nothing_is_said_twice(void)
{
    g_autoptr(RunData) run = night("lab1", 75);
    g_autofree char *untitled = render(run);
    assert_count(untitled, "<h1>l1tf on lab1</h1>\n<p class=\"key\">Run (5f0c2a9e), 2026-01-15T",
                 1);
    g_autoptr(json_t) study = json_pack("{s:s}", "title", "Flush & SMT");
    sample_run_set_study(run, study);
    g_autofree char *page = render(run);
    assert_count(page, "<title>Flush &amp; SMT · vmtax<", 1);
    assert_count(page, "<h1>Flush &amp; SMT</h1>\n<p class=\"key\">Run (5f0c2a9e) of l1tf on lab1,",
                 1);

    g_autoptr(RunData) other = night("lab2", 75);
    sample_run_set_study(other, study);
    g_autofree char *fleet = render_all((const RunData *[]){ run, other }, 2, (ReportOptions){ 0 });
    assert_count(fleet, ">Flush &amp; SMT: 2 runs", 2);
}

static void test_each_sample_can_be_read(void)
{
    g_autoptr(RunData) run = sample_run_new(pair);
    sample_run_add_rounds(run, "off", "syscall", (double[]){ 11, 29.125 }, 2);
    RunVisit *visit = sample_run_visit(run, 1, "on", NULL);
    sample_run_add(run, visit, "syscall", 2000.25);
    sample_run_add(run, visit, "syscall", 1e4 / 3);
    g_autofree char *page = render(run);
    assert_count(page, "<summary>The 4 samples<", 1);
    assert_count(page, "1:</small>&nbsp;11; <small>round&nbsp;2:</small>&nbsp;29.125</p>", 1);
    assert_count(page, "1:</small>&nbsp;2000.25, 3333</p>", 1);
    assert_count(page, "The scale is logarithmic", 1);
    assert_count(page, "<rect", 0);
    assert_nested(page);
}

static void test_an_interval_on_one_side_says_why_it_is_unclear(void)
{
    /* t is 5.2 on 2 degrees, so p is 0.035: enough for one comparison, and not for four. */
    g_autoptr(RunData) run = sample_run_new(pair);
    sample_run_add_rounds(run, "off", "redis", (double[]){ 100.5, 100.5, 100.5 }, 3);
    sample_run_add_rounds(run, "on", "redis", (double[]){ 82.28, 74.45, 67.37 }, 3);
    g_autofree char *alone = render(run);
    assert_count(alone, "many comparisons", 0);
    assert_count(alone, "<span class=\"verdict\">slower<", 2);
    for (int i = 0; i < 2; i++) {
        sample_run_add_rounds(run, "off", pair[i], (double[]){ 100, 150, 70 }, 3);
        sample_run_add_rounds(run, "on", pair[i], (double[]){ 150, 70, 100 }, 3);
    }
    g_autofree char *page = render(run);
    assert_count(page, "<span class=\"verdict\">slower<", 0);
    assert_count(page, "after the correction for many comparisons", 1);
    assert_nested(page);
}

static void test_a_narrow_axis_tells_its_ticks_apart(void)
{
    g_autoptr(RunData) run = sample_run_new(pair);
    sample_run_add_rounds(run, "off", "redis", (double[]){ 1000 }, 1);
    sample_run_add_rounds(run, "on", "redis", (double[]){ 1009 }, 1);
    g_autofree char *page = render(run);
    assert_count(page, ">1</text>", 1);
    assert_count(page, ">1.005</text>", 1);
}

static void test_flushes_have_columns_only_if_there_were_any(void)
{
    static const struct {
        int64_t flushes;
        const char *text;
    } cases[] = { { 0, "It counted no L1D flush." },
                  { COUNTER_UNAVAILABLE, "So are its counts of L1D flushes." },
                  { 5, "<td>5.0</td>" } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RunData) run = sample_run_new(pair);
        const ExecutionRecord execution = {
            .workload = "fio",
            .counters = { (Counter[]){ { COUNTER_EXITS, 1000 },
                                       { COUNTER_FLUSHES, cases[i].flushes } },
                          2 },
            .values = &(ValueRecord){ "read", "MB/s", BETTER_HIGHER, .value = 100 },
            .value_count = 1,
        };
        run_data_add_execution(run, sample_run_visit(run, 1, "on", NULL), &execution, SAMPLE_OK);
        g_autofree char *page = render(run);
        assert_count(page, cases[i].text, 1);
        assert_count(page, "<th>Flushes/s", cases[i].flushes > 0);
    }
}

static GPtrArray *runs_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)run_data_free);
}

/* A run on that day of 2026, counted from 1, in which `on` scores so against 100. */
static RunData *add_day(GPtrArray *runs, int day, double on)
{
    g_autoptr(GDateTime) first = g_date_time_new_utc(2026, 1, 1, 2, 0, 0);
    g_autoptr(GDateTime) time = g_date_time_add_days(first, day - 1);
    g_autofree char *started = g_date_time_format(time, "%Y-%m-%dT%H:%M:%SZ");
    RunData *run = night("lab1", on);
    run->record.started = run_data_keep(run, started);
    g_ptr_array_add(runs, run);
    return run;
}

static void add_version(RunData *run, const char *configuration, const char *version, double value)
{
    const ExecutionRecord execution = {
        .workload = "fio",
        .version = version,
        .values = &(ValueRecord){ "read", "MB/s", BETTER_HIGHER, .value = value },
        .value_count = 1,
    };
    run_data_add_execution(run, sample_run_visit(run, 0, configuration, NULL), &execution,
                           SAMPLE_OK);
}

/* Without the earlier runs' own sections. */
static char *render_latest(const GPtrArray *runs)
{
    char *page = render_all((const RunData *const *)runs->pdata, runs->len, (ReportOptions){ 0 });
    assert_nested(page);
    *strstr(page, "<h2>Earlier runs") = '\0';
    return page;
}

static void test_history_dates_its_steps(void)
{
    g_autoptr(GPtrArray) runs = runs_new();
    for (int day = 1; day <= 51; day++)
        if (day <= 30 || day > 38)
            add_day(runs, day, day > 10 && day <= 20 ? 72 : 90);
    g_autofree char *page = render_latest(runs);
    assert_count(page, ">20.0% worse from 2026-01-11 to 2026-01-20.<", 2);
    assert_count(
        page, "<tr data-at=\"20\"><th>2026-01-11</th><td>100.00</td><td>72.00</td><td>0.720<", 1);
    assert_count(page, "<tr data-at=\"76\"><th>2026-02-08<", 2);
    assert_count(page, "<small>geometric mean<", 2);
}

static void test_history_shows_accepted_and_lasting_steps(void)
{
    g_autoptr(GPtrArray) runs = runs_new();
    for (int day = 1; day <= 11; day++)
        add_day(runs, day, day <= 8 ? 90 : 80.1)->is_accepted = day == 11;
    g_autofree char *at_once = render_latest(runs);
    assert_count(at_once, ">11.0% worse since 2026-01-09, accepted.<", 2);
    assert_count(at_once, "class=\"normal\" d=\"M0 22H75M75 78H100\"", 2);
    for (int day = 12; day <= 21; day++)
        add_day(runs, day, day <= 15 ? 80.1 : 96.12);
    g_autofree char *later = render_latest(runs);
    assert_count(later, ">11.0% worse since 2026-01-09, accepted.<", 2);
    assert_count(later, ">20.0% better since 2026-01-16, and normal now.<", 2);
    assert_count(later, "class=\"step\"", 4);
}

static void test_history_names_a_drift_and_its_anchor(void)
{
    g_autoptr(GPtrArray) runs = runs_new();
    for (int day = 1; day <= 80; day++)
        add_day(runs, day, 90 * pow(0.999, MAX(day - 20, 0)) * (day % 2 ? 1.01 : 1 / 1.01));
    g_autofree char *page = render_latest(runs);
    assert_count(page, "to which it has drifted from 90.0", 1);
    assert_count(page, "The grey line is its anchor.", 2);
}

static void test_history_of_a_new_version_and_a_vanished_workload(void)
{
    g_autoptr(GPtrArray) runs = runs_new();
    for (int day = 1; day <= 11; day++) {
        RunData *run = add_day(runs, day, 90);
        add_version(run, "off", day < 11 ? "1" : "2", day < 11 ? 200 : 300);
        add_version(run, "on", day < 11 ? "1" : "2", day < 11 ? 100 : 150);
        if (day < 10)
            sample_run_add_rounds(run, "on", "git", (double[]){ 1 }, 1);
    }
    g_autofree char *page = render_latest(runs);
    assert_count(page, "300.0 MB/s, where 200.0 was normal with version 1", 1);
    assert_count(page, "from 200.0 to 300.0 in 11 runs", 1);
    assert_count(page, "2026-01-11 changed fio from version 1 to 2.", 1);
    /* The three charts of fio and the overall one have the line, and the three of redis do not. */
    assert_count(page, "class=\"change\" d=\"M95 0v100\"", 4);
    assert_count(page, "class=\"change\" d=\"\"", 3);
    assert_count(page, "<small>arithmetic mean<", 2);
    assert_count(page, "The run lacks 1 figure that <a href=\"#history-1\">", 1);
    assert_count(page,
                 "</b> git: rate in on. The last to have it in ops/s was run (5f0c2a9e, 2026-01-09",
                 1);
}

static void test_history_without_sound_dates(void)
{
    g_autoptr(GPtrArray) runs = runs_new();
    add_day(runs, 1, 90);
    add_day(runs, 30000, 90)->sorts_at = "2026-01-02T00:00:00Z";
    add_day(runs, 3, 90);
    add_day(runs, 11, 90);
    g_autofree char *ahead = render_latest(runs);
    assert_count(ahead, "<tr data-at=\"10\"><th>2108-", 2);
    assert_count(ahead, "<tr data-at=\"20\"><th>2026-01-03<", 2);

    RunData *undated = add_day(runs, 12, 90);
    undated->record.started = NULL;
    undated->record.label = "last";
    g_autofree char *even = render_latest(runs);
    assert_count(even, "evenly spaced", 1);
    assert_count(even, "<tr data-at=\"50\"><th>2026-01-03<", 2);
    assert_count(even, "<tr data-at=\"100\"><th>run last<", 2);
}

static void test_index_and_history_agree_with_the_headline(void)
{
    g_autoptr(GPtrArray) runs = runs_new();
    for (int day = 1; day <= 2; day++) {
        RunData *run = add_day(runs, day, 100);
        sample_run_add_rounds(run, "full", "redis", (double[]){ 90, 90.9, 89.1 }, 3);
        sample_run_add_rounds(run, "off", "io", (double[]){ 100, 101, 99 }, 3);
        sample_run_add_rounds(run, "on", "io", (double[]){ 25, 25.25, 24.75 }, 3);
    }
    g_ptr_array_add(runs, night("lab2", 10));
    g_autofree char *page = render_latest(runs);
    assert_count(page, "<b>on</b> costs 50.0%", 1);
    assert_count(page, "<small>over 1 of the 2 results</small>", 1);
    assert_count(page, "on <small>over 2 results</small></span> <span class=\"latest\">0.500<", 1);
    assert_count(page, "full <small>over 1 result</small></span> <span class=\"latest\">0.900<", 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/html/order", test_caveats_then_answer_then_warnings);
    g_test_add_func("/html/differences", test_only_what_differs_is_in_the_table);
    g_test_add_func("/html/failures", test_failures_alike_are_told_once);
    g_test_add_func("/html/history", test_history_is_of_one_host);
    g_test_add_func("/html/history-order", test_history_goes_by_time);
    g_test_add_func("/html/imports", test_imports_have_no_intervals_and_keep_versions_apart);
    g_test_add_func("/html/any-runs", test_any_runs_make_a_sound_page);
    g_test_add_func("/html/title", test_a_title_heads_the_page_and_nothing_is_said_twice);
    g_test_add_func("/html/samples", test_each_sample_can_be_read);
    g_test_add_func("/html/unclear", test_an_interval_on_one_side_says_why_it_is_unclear);
    g_test_add_func("/html/ticks", test_a_narrow_axis_tells_its_ticks_apart);
    g_test_add_func("/html/flushes", test_flushes_have_columns_only_if_there_were_any);
    g_test_add_func("/html/history-steps", test_history_dates_its_steps);
    g_test_add_func("/html/history-levels", test_history_shows_accepted_and_lasting_steps);
    g_test_add_func("/html/history-drift", test_history_names_a_drift_and_its_anchor);
    g_test_add_func("/html/history-versions",
                    test_history_of_a_new_version_and_a_vanished_workload);
    g_test_add_func("/html/history-dates", test_history_without_sound_dates);
    g_test_add_func("/html/headline", test_index_and_history_agree_with_the_headline);
    return g_test_run();
}
