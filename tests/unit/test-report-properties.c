/* What holds for the report of any run, however odd its names, values and gaps. */
#include "base/json.h"
#include "report/report.h"
#include "support/sample-run.h"

#include <float.h>
#include <libxml/parser.h>
#include <string.h>

#define TRIALS 200
#define CSV_COLUMNS 34
#define CSV_WORKLOAD 8
#define CSV_VALUE 13

#define PICK(random, array) (array)[g_rand_int_range(random, 0, G_N_ELEMENTS(array))]

static char *odd_text(GRand *random)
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
        " ",
        "\t",
        "\n",
        "\r",
        "\\",
        "\\u{41}",
        "%s",
        "\x7f",
        "\033[31m",
        "\xc2\x9b",
        "\xe2\x80\xae",
        "\xff",
        "\u00e9",
        "\u6f22\u5b57",
        "\uff1d",
        "<b>",
        "&lt;",
        "|",
        "[a](b)",
        "\xef\xbf\xbe",
        "word",
        "a-long-stretch-of-text-without-a-space",
    };
    GString *text = g_string_new(NULL);
    for (int i = g_rand_int_range(random, 1, 7); i > 0; i--)
        g_string_append(text, PICK(random, pieces));
    return g_string_free(text, false);
}

static double odd_value(GRand *random)
{
    static const double extremes[] = { 0, -1, 1, 1, DBL_MAX, DBL_MIN, 1e-320, 1e12, 1e-7 };
    return g_rand_int_range(random, 0, 6) ? g_rand_double_range(random, 1, 2)
                                          : PICK(random, extremes);
}

static void add_odd_visit(RunData *run, int round, const char *configuration, GRand *random)
{
    static const SampleStatus statuses[] = { SAMPLE_OK, SAMPLE_OK,   SAMPLE_OK,     SAMPLE_OK,
                                             SAMPLE_OK, SAMPLE_VOID, SAMPLE_PENDING };
    g_autofree char *text = odd_text(random);
    g_autoptr(json_t) state =
        json_pack("{s{s{so}} s[oi] si}", "host", "vulnerabilities", "l1tf", json_text(text),
                  "guest_parameters", json_text(text), 1, "pinning", 2);
    g_autofree char *state_text = json_dumps(state, 0);
    const VisitOutcome outcome = { PICK(random, statuses), text, round % 2 ? state_text : text, 1 };
    RunVisit *visit =
        run_data_add_visit(run, &(VisitRecord){ round, configuration, 1, NULL }, &outcome);
    g_autoptr(GString) output = g_string_new_len(text, (gssize)strlen(text) + 1);
    for (guint i = 0; i < run->workloads->len; i++) {
        const char *name = ((RunWorkload *)run->workloads->pdata[i])->name;
        bool fails = g_rand_int_range(random, 0, 8) == 0;
        bool is_aside = strlen(name) % 3 == 0;
        const ExecutionRecord execution = {
            .workload = name,
            .origin = i % 4,
            .version = text,
            .command = text,
            .failure = fails ? text : NULL,
            .out = output,
            .counters = { (Counter[]){ { COUNTER_EXITS, g_rand_int_range(random, -1, 3) },
                                       { COUNTER_FLUSHES, g_rand_int_range(random, -1, 3) } },
                          2 },
            .values = &(ValueRecord){ name, i == 1 ? "ns" : name, i % 2, odd_value(random),
                                      is_aside, is_aside },
            .value_count = !fails,
        };
        run_data_add_execution(run, visit, &execution, fails ? SAMPLE_FAILED : outcome.status);
    }
}

static RunData *odd_run(GRand *random)
{
    static const WorkClass classes[] = { CLASS_NONE, CLASS_SERVICE, CLASS_MECHANISM,
                                         CLASS_CONTROL };
    g_autofree char *text = odd_text(random);
    const RunRecord record = { .uuid = text, .host_name = text, .study = text };
    RunData *run = run_data_new(&record, g_rand_int_range(random, 0, RUN_FAILED + 1), text);
    run_data_add_warning(run, text);
    for (int i = g_rand_int_range(random, 0, 10); i > 0; i--) {
        g_autofree char *name = odd_text(random);
        run_data_add_configuration(run, &(ConfigurationRecord){ name, i % 2 });
    }
    for (int i = g_rand_int_range(random, 0, 4); i > 0; i--) {
        g_autofree char *name = odd_text(random);
        run_data_add_workload(run, name)->work_class = PICK(random, classes);
    }
    int last = g_rand_int_range(random, 0, 5);
    for (int round = g_rand_int_range(random, 0, 2); round <= last; round++)
        for (guint i = 0; i < run->configurations->len; i++)
            add_odd_visit(run, round,
                          ((RunConfiguration *)run->configurations->pdata[i])->record.name, random);
    return run;
}

/* Checks that the report is printable, and returns its lines. */
static GStrv render_lines(const RunData *run, const char *format)
{
    g_autoptr(GString) report =
        report_render((const RunData *[]){ run }, 1, &(ReportOptions){ .format = format }, NULL);
    g_assert_true(g_utf8_validate(report->str, (gssize)report->len, NULL));
    g_assert_true(g_str_has_suffix(report->str, "\n"));
    for (const char *at = report->str; *at; at = g_utf8_next_char(at))
        g_assert_true(*at == '\n' || g_unichar_isprint(g_utf8_get_char(at)) ||
                      g_utf8_get_char(at) == 0xfffe);
    g_assert_false(g_regex_match_simple("\\b(nan|inf)\\b", report->str, G_REGEX_CASELESS, 0));
    return g_strsplit(g_string_truncate(report, report->len - 1)->str, "\n", -1);
}

static void test_text_fits_the_page(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(RunData) run = odd_run(random);
        g_auto(GStrv) lines = render_lines(run, "text");
        for (char **line = lines; *line; line++) {
            int width = 0;
            for (const char *at = *line; *at; at = g_utf8_next_char(at))
                width += g_unichar_iswide(g_utf8_get_char(at)) ? 2 : 1;
            g_assert_cmpint(width, <=, 80);
        }
    }
}

static void check_estimates(const json_t *entries)
{
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *ratio = NULL;
        json_t *low = NULL;
        json_t *high = NULL;
        const char *verdict = NULL;
        g_assert_cmpint(json_unpack(json_array_get(entries, i), "{sosososs}", "ratio", &ratio,
                                    "low", &low, "high", &high, "verdict", &verdict),
                        ==, 0);
        g_assert_cmpint(json_is_null(low), ==, json_is_null(high));
        if (json_is_null(ratio) &&
            json_is_object(json_object_get(json_array_get(entries, i), "difference")))
            continue;
        if (json_is_null(low)) {
            g_assert_true(g_str_equal(verdict, "unclear") || g_str_equal(verdict, "baseline"));
            continue;
        }
        g_assert_cmpfloat(json_number_value(low), <=, json_number_value(ratio));
        g_assert_cmpfloat(json_number_value(high), >=, json_number_value(ratio));
        if (g_str_equal(verdict, "slower"))
            g_assert_cmpfloat(json_number_value(high), <=, 1);
        if (g_str_equal(verdict, "faster"))
            g_assert_cmpfloat(json_number_value(low), >=, 1);
    }
}

static void test_json_is_valid_and_consistent(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(RunData) run = odd_run(random);
        g_auto(GStrv) lines = render_lines(run, "json");
        g_autofree char *text = g_strjoinv("\n", lines);
        g_autoptr(json_t) report = json_loads(text, 0, NULL);
        g_assert_nonnull(report);
        g_assert_cmpuint(json_array_size(json_object_get(report, "configurations")), ==,
                         run->configurations->len);
        check_estimates(json_object_get(report, "summary"));
        check_estimates(json_object_get(report, "classes"));
        const json_t *results = json_object_get(report, "results");
        for (size_t i = 0; i < json_array_size(results); i++)
            check_estimates(json_object_get(json_array_get(results, i), "values"));
    }
}

static GStrv split_csv(const char *line)
{
    GPtrArray *fields = g_ptr_array_new();
    GString *field = g_string_new(NULL);
    bool quoted = false;
    for (const char *at = line; *at; at++) {
        if (*at == '"' && !(quoted && at[1] == '"')) {
            quoted = !quoted;
        } else if (*at == ',' && !quoted) {
            g_ptr_array_add(fields, g_string_free(field, false));
            field = g_string_new(NULL);
        } else {
            at += *at == '"';
            g_string_append_c(field, *at);
        }
    }
    g_ptr_array_add(fields, g_string_free(field, false));
    g_ptr_array_add(fields, NULL);
    return (GStrv)g_ptr_array_free(fields, false);
}

/* As docs/results.md tells a reader to. */
static char *unguard(const char *field)
{
    if (*field != '\'')
        return g_strdup(field);
    GString *text = g_string_new(NULL);
    for (const char *at = field + 1; *at; at++) {
        char *end = NULL;
        if (g_str_has_prefix(at, "\\u{")) {
            g_string_append_unichar(text, (gunichar)g_ascii_strtoull(at + 3, &end, 16));
            at = end;
        } else {
            at += *at == '\\';
            g_string_append_c(text, *at);
        }
    }
    return g_string_free(text, false);
}

static void check_row(const char *line, const RunExecution *execution)
{
    g_assert_nonnull(line);
    g_assert_null(strchr(line, ';'));
    g_auto(GStrv) fields = split_csv(line);
    g_assert_cmpuint(g_strv_length(fields), ==, CSV_COLUMNS);
    for (int i = 0; i < CSV_COLUMNS; i++) {
        const char *start = fields[i] + strspn(fields[i], " ");
        g_assert_true(i == CSV_VALUE || !*start || !strchr("=+-@", *start));
    }
    g_autofree char *name = unguard(fields[CSV_WORKLOAD]);
    g_autofree char *expected = g_utf8_make_valid(execution->invocation->workload, -1);
    g_assert_cmpstr(name, ==, expected);
    if (execution->invocation->failure)
        g_assert_cmpstr(fields[CSV_VALUE], ==, "");
    else
        g_assert_cmpfloat(g_ascii_strtod(fields[CSV_VALUE], NULL), ==, execution->values[0].value);
}

static void test_csv_is_inert_and_reads_back(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(RunData) run = odd_run(random);
        g_auto(GStrv) lines = render_lines(run, "csv");
        char **line = lines + 1;
        for (guint i = 0; i < run->visits->len; i++) {
            const GPtrArray *executions = ((RunVisit *)run->visits->pdata[i])->executions;
            for (guint j = 0; j < executions->len; j++)
                check_row(*line++, executions->pdata[j]);
        }
        g_assert_null(*line);
    }
}

static void test_markdown_has_only_its_own_markup(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    g_autoptr(GRegex) escaped = g_regex_new("\\\\.", 0, 0, NULL);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(RunData) run = odd_run(random);
        g_auto(GStrv) lines = render_lines(run, "markdown");
        guint columns = 0;
        for (char **line = lines; *line; line++) {
            g_autofree char *live = g_regex_replace_literal(escaped, *line, -1, 0, "", 0, NULL);
            g_assert_null(strpbrk(live, "<&[]@"));
            g_auto(GStrv) cells = g_strsplit(live, "|", -1);
            g_assert_true(*live != '|' || !columns || g_strv_length(cells) == columns);
            columns = *live == '|' ? g_strv_length(cells) : 0;
        }
    }
}

static void test_benchstat_lines_keep_their_fields(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    g_autoptr(GRegex) grammar =
        g_regex_new("^(# .*|[a-z]+:( \\S.*)?|Unit \\S+ better=(higher|lower)|"
                    "Benchmark(/[a-z]+=[^/\\s]+)+ \\d+ [-+.e0-9]+ \\S+|)$",
                    0, 0, NULL);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(RunData) run = odd_run(random);
        g_auto(GStrv) lines = render_lines(run, "benchstat");
        for (char **line = lines; *line; line++) {
            g_assert_true(g_regex_match(grammar, *line, 0, NULL));
            if (!g_str_has_prefix(*line, "configuration: "))
                continue;
            g_autofree char *name = g_uri_unescape_string(strchr(*line, ' ') + 1, NULL);
            g_assert_true(strstr(name, "\ufffd") || run_data_configuration(run, name));
        }
    }
}

static void test_pts_is_well_formed(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    for (int trial = 0; trial < TRIALS; trial++) {
        g_autoptr(RunData) run = odd_run(random);
        g_autoptr(GString) text =
            report_render((const RunData *[]){ run }, 1, &(ReportOptions){ .format = "pts" }, NULL);
        xmlDoc *document = xmlReadMemory(text->str, (int)text->len, NULL, NULL, XML_PARSE_NONET);
        g_assert_nonnull(document);
        xmlFreeDoc(document);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/any/text", test_text_fits_the_page);
    g_test_add_func("/report/any/json", test_json_is_valid_and_consistent);
    g_test_add_func("/report/any/csv", test_csv_is_inert_and_reads_back);
    g_test_add_func("/report/any/markdown", test_markdown_has_only_its_own_markup);
    g_test_add_func("/report/any/benchstat", test_benchstat_lines_keep_their_fields);
    g_test_add_func("/report/any/pts", test_pts_is_well_formed);
    return g_test_run();
}
