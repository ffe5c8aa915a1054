/* What is exported and then imported has the same names and values, however odd. */
#include "base/base.h"
#include "import/import.h"
#include "report/report.h"
#include "stats/series.h"

#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

#define TRIALS 150

static char *odd_name(GRand *random)
{
    static const char *const pieces[] = {
        "=",
        "+",
        "-",
        "@",
        "'",
        "\"",
        ",",
        ";",
        "|",
        " ",
        "\t",
        "\n",
        "\r",
        "\r\n",
        "\\",
        "%s",
        "\x7f",
        "\x01",
        "\x1f",
        "\033[31m",
        "\xc2\x9b",
        "\u00a0",
        "\u202e",
        "\ufeff",
        "\uffff",
        "\uff1d",
        "\u6f22",
        "e\u0301",
        "<b>",
        "&amp;",
        "]]>",
        "<!--",
        "a",
        "A",
        "\\u{41}",
        " [2]",
        "1,5",
        ": ",
        "value",
        "\u2028",
        " Per Watt",
        "Geometric Mean Of ",
        "> Higher Is Better ",
        "</PhoronixTestSuite>",
        "<!DOCTYPE x>",
    };
    GString *name = g_string_new(NULL);
    for (int i = g_rand_int_range(random, 1, 5); i > 0; i--)
        g_string_append(name, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return g_string_free(name, false);
}

static const char *draw_name(RunData *run, GRand *random, bool may_be_absent)
{
    g_autofree char *name = odd_name(random);
    return may_be_absent && g_rand_int_range(random, 0, 4) == 0 ? NULL : run_data_keep(run, name);
}

static double draw_value(GRand *random)
{
    double value = g_rand_double_range(random, 1, 1000);
    if (g_rand_boolean(random))
        return round(value * 1000) / 1000;
    return value * pow(10, g_rand_int_range(random, -30, 30));
}

/* The samples of a result that is drawn twice would come back in another order. */
static bool has_result(RunData *run, const char *workload, const ValueRecord *value)
{
    for_each(const RunExecution, execution, run_data_add_workload(run, workload)->executions)
        if (g_str_equal(execution->values->metric, text_or(value->metric, "")))
            return true;
    return false;
}

/* Some visits lack it, as after a failure. */
static void add_result(RunData *run, GRand *random, const char *workload)
{
    ValueRecord value = { draw_name(run, random, true), draw_name(run, random, true),
                          .better = g_rand_int_range(random, 0, 2) };
    if (has_result(run, workload, &value))
        return;
    value.is_aside = g_rand_boolean(random);
    value.may_be_zero = value.is_aside && g_rand_boolean(random);
    const ExecutionRecord execution = { .workload = workload,
                                        .version = draw_name(run, random, true),
                                        .values = &value,
                                        .value_count = 1 };
    for (guint i = 0; i < run->visits->len; i++) {
        value.value = value.may_be_zero && g_rand_boolean(random) ? 0 : draw_value(random);
        if (i == 0 || g_rand_int_range(random, 0, 5) > 0)
            run_data_add_execution(run, run->visits->pdata[i], &execution, SAMPLE_OK);
    }
}

static RunData *draw_run(GRand *random)
{
    const RunRecord record = { .uuid = "run",
                               .emulated = g_rand_boolean(random),
                               .imported = true };
    RunData *run = run_data_new(&record, RUN_COMPLETE, NULL);
    run->record.study = draw_name(run, random, true);
    for (int i = g_rand_int_range(random, 1, 5); i > 0; i--) {
        const ConfigurationRecord configuration = { draw_name(run, random, false), i % 2 };
        run_data_add_configuration(run, &configuration);
        if (!run->record.baseline || g_rand_boolean(random))
            run->record.baseline = configuration.name;
    }
    for (int round = 1, last = g_rand_int_range(random, 1, 5); round <= last; round++) {
        for (guint i = 0; i < run->configurations->len; i++) {
            const char *name = ((RunConfiguration *)run->configurations->pdata[i])->record.name;
            run_data_add_visit(run, &(VisitRecord){ round, name, 1, NULL },
                               &(VisitOutcome){ .status = SAMPLE_OK, .segment = 1 });
        }
    }
    for (int i = g_rand_int_range(random, 1, 4); i > 0; i--) {
        const char *workload = draw_name(run, random, false);
        run_data_add_workload(run, workload)->work_class = g_rand_int_range(random, 0, CLASS_COUNT);
        for (int j = g_rand_int_range(random, 1, 3); j > 0; j--)
            add_result(run, random, workload);
    }
    return run;
}

static void describe_series(const RunData *run, const Series *series, GPtrArray *lines)
{
    for (guint i = 0; i < series->cell_count; i++) {
        const Cell *cell = &series->cells[i];
        if (cell->samples == 0)
            continue;
        const RunConfiguration *configuration = run->configurations->pdata[i];
        GString *line = g_string_new(NULL);
        g_string_printf(line, "{%s} %d {%s} {%s} {%s} {%s} %d %d %d %d mean %a of",
                        configuration->record.name, configuration->record.place, series->workload,
                        series->version ? series->version : "", series->metric, series->unit,
                        series->better, series->work_class, series->is_aside, series->may_be_zero,
                        cell_mean(cell));
        for (int j = 0; j < cell->samples; j++)
            g_string_append_printf(line, " %a", cell->values[j].value);
        g_ptr_array_add(lines, g_string_free(line, false));
    }
}

static int compare_lines(gconstpointer first, gconstpointer second)
{
    return g_strcmp0(*(const char *const *)first, *(const char *const *)second);
}

static char *describe(const RunData *run)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < run->workloads->len; i++) {
        g_autoptr(GPtrArray) all = series_collect(run, run->workloads->pdata[i]);
        for (guint j = 0; j < all->len; j++)
            describe_series(run, all->pdata[j], lines);
    }
    g_ptr_array_sort(lines, compare_lines);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("\n", (char **)lines->pdata);
}

static GPtrArray *export_and_import(const RunData *run, const char *format)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) text =
        report_render((const RunData *[]){ run }, 1, &(ReportOptions){ .format = format }, &error);
    g_assert_no_error(error);
    g_autofree char *path = NULL;
    int file = g_file_open_tmp("vmtax-test-XXXXXX", &path, NULL);
    g_assert_cmpint(write(file, text->str, text->len), ==, (gssize)text->len);
    close(file);
    GPtrArray *runs = import_file(path, &error);
    g_remove(path);
    g_assert_no_error(error);
    return runs;
}

static void test_names_and_values_come_back(gconstpointer format)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(RunData) run = draw_run(random);
        g_autoptr(GPtrArray) runs = export_and_import(run, format);
        g_assert_cmpuint(runs->len, ==, 1);
        const RunData *back = runs->pdata[0];
        g_autofree char *wanted = describe(run);
        g_autofree char *got = describe(back);
        g_assert_cmpstr(got, ==, wanted);
        g_assert_cmpstr(back->record.baseline, ==, run->record.baseline);
        g_assert_cmpint(back->record.emulated, ==, run->record.emulated);
        if (run->record.study)
            g_assert_cmpstr(back->record.study, ==, run->record.study);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/round-trips/csv", "csv", test_names_and_values_come_back);
    g_test_add_data_func("/round-trips/pts", "pts", test_names_and_values_come_back);
    return g_test_run();
}
