/* The real table of knobs: its rows, its page of the manual, and what reports say of them. */
#include "base/json.h"
#include "report/differences.h"
#include "support/sample-run.h"

#include <string.h>

static void test_the_manual_has_a_line_for_each_knob(void)
{
    g_autofree char *page = NULL;
    g_assert_true(g_file_get_contents("docs/studies.md", &page, NULL, NULL));
    knob_foreach(id) {
        const Knob *knob = &knob_table[id];
        g_assert_nonnull(strstr(page, knob->name));
        if (knob->follows)
            continue;
        g_autofree char *start = g_strdup_printf("\n| `%s` | `%s` | ", knob->name, knob->path);
        const char *found = strstr(page, start);
        if (!found)
            g_error("docs/studies.md has no line that starts with%s", start);
        g_autofree char *line = g_strndup(found + 1, strcspn(found + 1, "\n"));
        for (const char *const *choice = knob->choices; *choice; choice++) {
            g_autofree char *quoted = g_strdup_printf("`%s`", *choice);
            g_assert_nonnull(strstr(line, quoted));
        }
    }
}

static void test_each_row_is_whole_and_its_own(void)
{
    knob_foreach(id) {
        const Knob *knob = &knob_table[id];
        g_assert_cmpint(knob_by_name(knob->name), ==, knob->follows ? KNOB_UNKNOWN : id);
        g_assert_cmpint(knob_leader(id) != KNOB_UNKNOWN, ==, knob->follows != NULL);
        g_assert_true(id == 0 || knob->follows || !knob_table[id - 1].follows);
        g_assert_true(knob_is_per_cpu(id) || knob_by_path(knob->path) == id);
        KnobValue last = g_strv_length((char **)knob->choices);
        if (knob->kind == KNOB_INTEGER)
            last += knob->most + 1;
        g_assert_cmpint(knob_parse(id, knob_format(id, last).text), ==, last);
        g_assert_cmpint(last, >, 1);
        for (int i = 0; i < 100; i++) {
            KnobValue value = 1 + (KnobValue)(g_test_rand_double() * (double)last);
            g_assert_cmpint(knob_parse(id, knob_format(id, value).text), ==, value);
        }
        g_assert_cmpint(knob_parse(id, knob->locked ? knob->locked : ""), ==, KNOB_AS_FOUND);
    }
    g_assert_cmpstr(knob_format(KNOB_FLUSH, FLUSH_COND).text, ==, "cond");
    g_assert_cmpstr(knob_format(KNOB_FLUSH, FLUSH_ALWAYS).text, ==, "always");
    g_assert_cmpstr(knob_format(KNOB_SMT, SMT_OFF).text, ==, "off");
}

/* What the report says of the second of two configurations whose hosts differed in this knob. */
static char *describe_difference(KnobId id, bool is_set)
{
    const char *const names[] = { "a", "b", NULL };
    g_autoptr(RunData) run = sample_run_new(names);
    g_autoptr(json_t) study = json_pack("{s[{ss ss*} {ss}]}", "configurations", "name", "a",
                                        knob_table[id].name, is_set ? "a" : NULL, "name", "b");
    sample_run_set_study(run, study);
    for (int i = 0; names[i]; i++) {
        g_autofree char *state = g_strdup_printf("{\"host\": {\"%s\": \"%d\"}}", knob_key(id), i);
        sample_run_add(run, sample_run_visit(run, 1, names[i], state), "redis", 1);
    }
    g_autoptr(Report) report = report_new(run, &(ReportOptions){ 0 }, NULL);
    g_autoptr(GPtrArray) lines =
        differences_describe(report, &g_array_index(report->columns, ReportColumn, 1));
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("\n", (char **)lines->pdata);
}

static void test_a_report_names_a_knob_that_the_study_sets(void)
{
    plain_knob_foreach(id) {
        g_autofree char *expected = g_strdup_printf("host %s: 1", knob_table[id].name);
        g_autofree char *if_set = describe_difference(id, true);
        g_autofree char *if_not_set = describe_difference(id, false);
        g_assert_cmpstr(if_set, ==, expected);
        g_assert_cmpstr(if_not_set, ==, "");
    }
}

static void assert_study_sets(KnobId id, const char *typed, KnobValue expected)
{
    g_autofree char *text =
        g_strdup_printf("<study name='s'><configuration name='a'><set knob='%s' value='%s'/>"
                        "</configuration><workload name='syscall'/></study>",
                        knob_table[id].name, typed);
    g_autoptr(GError) error = NULL;
    g_autoptr(Study) study = study_load_text("s", text, &(StudyOverrides){ 0 }, &error);
    g_assert_no_error(error);
    g_assert_cmpint(study->baseline->setting.values[id], ==, expected);
}

static void test_a_study_can_set_each_choice_in_any_case(void)
{
    knob_foreach(id) {
        if (knob_table[id].follows)
            continue;
        for_each_text(choice, knob_table[id].choices) {
            g_autofree char *upper = g_ascii_strup(choice, -1);
            g_autofree char *lower = g_ascii_strdown(upper, -1);
            assert_study_sets(id, upper, knob_parse(id, choice));
            assert_study_sets(id, lower, knob_parse(id, choice));
        }
        assert_study_sets(id, "As-Found", KNOB_AS_FOUND);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/knob-table/the-manual-has-a-line-for-each-knob",
                    test_the_manual_has_a_line_for_each_knob);
    g_test_add_func("/knob-table/each-row-is-whole-and-its-own",
                    test_each_row_is_whole_and_its_own);
    g_test_add_func("/knob-table/a-report-names-a-knob-that-the-study-sets",
                    test_a_report_names_a_knob_that_the_study_sets);
    g_test_add_func("/knob-table/a-study-can-set-each-choice-in-any-case",
                    test_a_study_can_set_each_choice_in_any_case);
    return g_test_run();
}
