/* What is written to a store is what is read back, by vmtax and by SQL. */
#include "base/error.h"
#include "base/json.h"
#include "stats/series.h"
#include "store/run-data.h"
#include "store/sql.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    char *directory;
    char *path;
    Store *store;
    int64_t run;
} Fixture;

static const ConfigurationRecord configurations[] = { { "off", PLACE_GUEST },
                                                      { "bare", PLACE_HOST } };
static const char *const workloads[] = { "redis", "fio", NULL };

static RunRecord run_record(const char *uuid)
{
    return (RunRecord){ .uuid = uuid,
                        .host_uuid = "host-1",
                        .host_name = "lab1",
                        .study = "l1tf",
                        .baseline = "off",
                        .image_hash = "abc",
                        .seed = UINT32_MAX,
                        .precision = 0.02,
                        .emulated = true };
}

static int64_t begin_run(Store *store, const RunRecord *record)
{
    g_autoptr(GError) error = NULL;
    int64_t number = 0;
    store_begin_run(store, record, configurations, 2, workloads, &number, &error);
    g_assert_no_error(error);
    return number;
}

static void set_up(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    fixture->directory = g_dir_make_tmp("vmtax-store-XXXXXX", NULL);
    fixture->path = g_build_filename(fixture->directory, "made", "results.db", NULL);
    fixture->store = store_open_for_writing(fixture->path, &error);
    g_assert_no_error(error);
    g_autoptr(json_t) software = json_pack("{ss}", "qemu", "7.2");
    RunRecord record = run_record("7abc0000");
    record.software = software;
    fixture->run = begin_run(fixture->store, &record);
}

static void tear_down(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    store_close(fixture->store);
    g_autofree char *made = g_path_get_dirname(fixture->path);
    g_assert_no_errno(remove(fixture->path));
    g_assert_no_errno(remove(made));
    g_assert_no_errno(remove(fixture->directory));
    g_free(fixture->path);
    g_free(fixture->directory);
}

static int64_t ask(const Fixture *fixture, const char *sql)
{
    g_autoptr(GError) error = NULL;
    int64_t answer = 0;
    sql_integer(fixture->store, sql, NULL, &answer, &error);
    g_assert_no_error(error);
    return answer;
}

static RunData *load(const Fixture *fixture)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) reader = store_open_for_reading(fixture->path, &error);
    g_assert_no_error(error);
    RunData *run = store_load_run(reader, fixture->run, &error);
    g_assert_no_error(error);
    return run;
}

static int64_t begin_visit(const Fixture *fixture, int round, const char *name, int attempt)
{
    int64_t id = 0;
    const VisitRecord visit = { round, name, attempt, "boot" };
    g_assert_true(store_begin_visit(fixture->store, fixture->run, &visit, &id, NULL));
    return id;
}

static bool add_value(const Fixture *fixture, int64_t visit, double value)
{
    const ValueRecord values[] = { { "get", "requests/s", BETTER_HIGHER, .value = 1 },
                                   { "p99", "ms", BETTER_LOWER, .value = value } };
    const ExecutionRecord execution = {
        .workload = "redis",
        .origin = ORIGIN_STAND_IN,
        .counters = { (Counter[]){ { COUNTER_EXITS, 0 }, { COUNTER_FLUSHES, COUNTER_UNAVAILABLE } },
                      2 },
        .values = values,
        .value_count = 2
    };
    return store_add_execution(fixture->store, visit, &execution, NULL);
}

static void add_visit(const Fixture *fixture, int round, const char *name, int attempt,
                      SampleStatus status)
{
    int64_t visit = begin_visit(fixture, round, name, attempt);
    g_assert_true(add_value(fixture, visit, 2));
    g_assert_true(store_end_visit(fixture->store, visit, status, NULL, NULL));
}

static const RunExecution *first_execution(const RunData *run, guint visit)
{
    g_assert_cmpuint(visit, <, run->visits->len);
    return ((const RunVisit *)run->visits->pdata[visit])->executions->pdata[0];
}

static void test_run_is_read_back(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    for (int i = 0; i < 2; i++)
        g_assert_true(store_add_warning(fixture->store, fixture->run, "it's noisy", NULL));
    int64_t visit = begin_visit(fixture, 1, "bare", 1);
    g_autoptr(json_t) state = json_pack("{s{si}}", "pinning", "vcpus", 2);
    g_assert_true(store_set_visit_state(fixture->store, visit, state, NULL));
    g_assert_true(add_value(fixture, visit, 0.1));
    g_assert_true(store_end_visit(fixture->store, visit, SAMPLE_OK, NULL, NULL));
    g_assert_true(store_end_run(fixture->store, fixture->run, RUN_COMPLETE, NULL, NULL));

    g_autoptr(RunData) run = load(fixture);
    g_assert_cmpint(run->status, ==, RUN_COMPLETE);
    g_assert_cmpstr(run->record.host_uuid, ==, "host-1");
    g_assert_cmpuint(run->record.seed, ==, UINT32_MAX);
    g_assert_true(run->record.emulated);
    g_assert_true(g_regex_match_simple("^[0-9-]{10}T[0-9:]{8}Z$", run->record.started, 0, 0));
    g_assert_cmpstr(json_string_value(json_object_get(run->record.software, "qemu")), ==, "7.2");
    g_assert_cmpuint(run->warnings->len, ==, 1);
    g_assert_cmpuint(run_data_configuration(run, "bare")->position, ==, 1);
    g_assert_cmpint(run_data_configuration(run, "bare")->record.place, ==, PLACE_HOST);
    g_assert_true(run->workloads->pdata[1] == run_data_workload(run, "fio"));

    const RunExecution *execution = first_execution(run, 0);
    g_assert_cmpstr(execution->visit->outcome.state, ==, "{\"pinning\":{\"vcpus\":2}}");
    g_assert_cmpint(execution->invocation->origin, ==, ORIGIN_STAND_IN);
    g_assert_cmpint(counter_value(execution->counters, COUNTER_EXITS), ==, 0);
    g_assert_cmpint(counter_value(execution->counters, COUNTER_FLUSHES), ==, COUNTER_UNAVAILABLE);
    g_assert_cmpuint(execution->value_count, ==, 2);
    g_assert_cmpint(execution->values[1].better, ==, BETTER_LOWER);
    g_assert_cmpfloat(execution->values[1].value, ==, 0.1);
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM sample WHERE flushes IS NULL"), ==, 2);
    g_assert_cmpint(ask(fixture, "PRAGMA user_version"), ==, 2);
}

static void test_only_the_closing_check_makes_samples_ok(Fixture *fixture,
                                                         gconstpointer unused G_GNUC_UNUSED)
{
    add_visit(fixture, 1, "off", 1, SAMPLE_OK);
    add_visit(fixture, 1, "bare", 1, SAMPLE_FAILED);
    int64_t unfinished = begin_visit(fixture, 2, "off", 1);
    g_assert_true(add_value(fixture, unfinished, 3));
    g_autoptr(RunData) during = load(fixture);
    g_assert_cmpint(first_execution(during, 2)->status, ==, SAMPLE_PENDING);

    g_assert_true(store_end_run(fixture->store, fixture->run, RUN_INTERRUPTED, "SIGINT", NULL));
    g_assert_false(store_end_visit(fixture->store, unfinished, SAMPLE_OK, NULL, NULL));
    g_assert_false(add_value(fixture, unfinished, 3));
    g_autoptr(RunData) run = load(fixture);
    g_assert_cmpstr(run->reason, ==, "SIGINT");
    g_assert_cmpint(first_execution(run, 0)->status, ==, SAMPLE_OK);
    g_assert_cmpint(first_execution(run, 1)->status, ==, SAMPLE_VOID);
    g_assert_cmpint(first_execution(run, 2)->status, ==, SAMPLE_VOID);
    g_assert_cmpint(first_execution(run, 2)->visit->outcome.status, ==, SAMPLE_VOID);

    g_autoptr(GPtrArray) listings = store_list_runs(fixture->store, NULL);
    const RunListing *listing = listings->pdata[0];
    g_assert_cmpint(listing->samples, ==, 2);
    g_assert_cmpint(listing->status, ==, RUN_INTERRUPTED);
    g_assert_cmpstr(listing->host, ==, "lab1");
}

static void test_failure_keeps_its_bytes(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (int i = 0; i < 100000; i++)
        g_string_append_c(out, (char)i);
    const ExecutionRecord failed = { .workload = "fio", .failure = "bad \xff", .out = out };
    int64_t visit = begin_visit(fixture, 1, "off", 1);
    g_assert_true(store_add_execution(fixture->store, visit, &failed, NULL));
    g_assert_true(store_end_visit(fixture->store, visit, SAMPLE_OK, NULL, NULL));

    g_assert_cmpint(ask(fixture, "SELECT length(stdout) FROM output WHERE typeof(stdout) = 'blob'"),
                    ==, 100000);
    g_autoptr(RunData) run = load(fixture);
    const RunExecution *execution = first_execution(run, 0);
    g_assert_cmpint(execution->status, ==, SAMPLE_FAILED);
    g_assert_cmpstr(execution->invocation->failure, ==, "bad \xef\xbf\xbd");
    g_assert_cmpmem(execution->invocation->out->str, execution->invocation->out->len,
                    out->str + out->len - FAILURE_OUTPUT_BYTES, FAILURE_OUTPUT_BYTES);
    g_assert_null(execution->invocation->err);
}

static void test_failed_write_adds_nothing(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    int64_t visit = begin_visit(fixture, 1, "off", 1);
    g_assert_false(add_value(fixture, visit, NAN));
    g_assert_false(add_value(fixture, visit, INFINITY));
    const VisitRecord bad[] = { { 1, "off", 1, NULL }, { 1, "unknown", 1, NULL } };
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(store_begin_visit(fixture->store, fixture->run, &bad[i], &visit, NULL));
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM execution"), ==, 0);
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM value"), ==, 0);
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM visit"), ==, 1);
    g_assert_true(add_value(fixture, visit, 1));
}

static void test_redone_samples_count_once(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    add_visit(fixture, 1, "off", 1, SAMPLE_OK);
    add_visit(fixture, 1, "off", 2, SAMPLE_OK);
    add_visit(fixture, 1, "off", 3, SAMPLE_VOID);
    add_visit(fixture, 2, "off", 1, SAMPLE_OK);
    ask(fixture, "UPDATE run SET segment = segment + 1");
    add_visit(fixture, 2, "bare", 1, SAMPLE_OK);

    g_autoptr(RunData) run = load(fixture);
    const bool counts[] = { false, true, false, false, true };
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++)
        g_assert_cmpint(execution_counts(first_execution(run, i)), ==, counts[i]);
}

static void add_sample(const Fixture *fixture, int64_t visit, ExecutionRecord record)
{
    g_autoptr(json_t) evidence = json_pack("{ss*}", DISTURBANCE_KEY, record.disturbance);
    record.evidence = evidence;
    record.values = &(ValueRecord){ "get", "requests/s", BETTER_HIGHER, .value = 1 };
    record.value_count = 1;
    g_assert_true(store_add_execution(fixture->store, visit, &record, NULL));
}

static void expect_one_replaced(const RunData *run)
{
    const GPtrArray *executions = ((const RunVisit *)run->visits->pdata[0])->executions;
    const bool counts[] = { true, false, false, true };
    const char *const disturbances[] = { "heat", NULL, "a hog", NULL };
    g_assert_cmpuint(executions->len, ==, G_N_ELEMENTS(counts));
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++) {
        const RunExecution *execution = executions->pdata[i];
        g_assert_cmpint(execution_counts(execution), ==, counts[i]);
        g_assert_cmpint(execution_was_replaced(execution), ==, i == 2);
        g_assert_cmpstr(execution->invocation->disturbance, ==, disturbances[i]);
    }
}

static void test_retake_replaces_unless_it_fails(Fixture *fixture,
                                                 gconstpointer unused G_GNUC_UNUSED)
{
    int64_t visit = begin_visit(fixture, 1, "off", 1);
    add_sample(fixture, visit, (ExecutionRecord){ "fio", .disturbance = "heat" });
    add_sample(fixture, visit, (ExecutionRecord){ "fio", .failure = "no", .is_retake = true });
    add_sample(fixture, visit, (ExecutionRecord){ "redis", .disturbance = "a hog" });
    add_sample(fixture, visit, (ExecutionRecord){ "redis", .is_retake = true });
    g_assert_true(store_end_visit(fixture->store, visit, SAMPLE_OK, NULL, NULL));
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM sample WHERE status = 'ok'"), ==, 2);
    g_autoptr(RunData) run = load(fixture);
    expect_one_replaced(run);

    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_ptr_array_add(runs, run);
    run->record.uuid = "a copy";
    ImportOutcome outcome = IMPORT_KNOWN;
    g_assert_true(store_import(fixture->store, runs, &outcome, NULL));
    g_assert_cmpint(outcome, ==, IMPORT_ADDED);
    fixture->run = run->number;
    g_autoptr(RunData) copy = load(fixture);
    expect_one_replaced(copy);
}

static void test_import_is_taken_once(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    RunRecord record = { .uuid = "first", .imported = true, .content_hash = "f00d" };
    fixture->run = begin_run(fixture->store, &record);
    add_visit(fixture, 0, "off", 1, SAMPLE_OK);
    g_autoptr(RunData) run = load(fixture);
    g_assert_true(run->record.imported);
    g_assert_null(run->record.host_uuid);
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM visit WHERE round IS NULL"), ==, 1);

    g_autoptr(GError) error = NULL;
    int64_t number = 0;
    record.uuid = "second";
    g_assert_false(store_begin_run(fixture->store, &record, NULL, 0, NULL, &number, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
}

static void test_run_is_found_by_name(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    RunRecord second = run_record("7abd0000");
    RunRecord third = run_record("91234567");
    begin_run(fixture->store, &second);
    begin_run(fixture->store, &third);
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM host"), ==, 1);

    const struct {
        const char *name;
        int64_t number;
    } cases[] = { { NULL, 3 }, { "2", 2 }, { "7ABC", 1 }, { "91234", 3 }, { "7ab", 0 },
                  { "9", 0 },  { "", 0 },  { "%", 0 },    { "-1", 0 } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        int64_t number = 0;
        store_find_run(fixture->store, cases[i].name, &number, &error);
        g_assert_cmpint(number, ==, cases[i].number);
        g_assert_cmpint(error_is(error, ERROR_REFUSED), ==, number == 0);
    }
}

static void test_deleting_a_run_takes_its_rows(Fixture *fixture, gconstpointer unused G_GNUC_UNUSED)
{
    add_visit(fixture, 1, "off", 1, SAMPLE_OK);
    ask(fixture, "DELETE FROM run");
    g_assert_cmpint(ask(fixture, "SELECT count(*) FROM value"), ==, 0);

    g_autoptr(GError) error = NULL;
    int64_t number = 0;
    g_assert_false(store_find_run(fixture->store, NULL, &number, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_NOT_FOUND);
    RunRecord next = run_record("next");
    g_assert_cmpint(begin_run(fixture->store, &next), ==, 2);
}

/* Written in turns with a visit of another run, whose values are all negative. */
static void add_mingled_visit(const Fixture *fixture, const Fixture *other, int round, int attempt,
                              GRand *random)
{
    int64_t own = begin_visit(fixture, round, "off", attempt);
    int64_t foreign = begin_visit(other, round, "off", attempt);
    for (int i = g_rand_int_range(random, 0, 4); i > 0; i--) {
        g_assert_true(add_value(fixture, own, g_rand_double_range(random, 1, 2)));
        g_assert_true(add_value(other, foreign, -1));
        const ExecutionRecord failed = { .workload = "redis", .failure = "it crashed" };
        if (g_rand_boolean(random))
            g_assert_true(store_add_execution(fixture->store, own, &failed, NULL));
    }
    SampleStatus status = g_rand_int_range(random, 0, 4) ? SAMPLE_OK : SAMPLE_VOID;
    g_assert_true(store_end_visit(fixture->store, own, status, NULL, NULL));
}

static void test_figures_are_those_of_the_whole_run(Fixture *fixture,
                                                    gconstpointer unused G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const RunRecord record = run_record("other");
    const Fixture other = { .store = fixture->store, .run = begin_run(fixture->store, &record) };
    for (int i = 0; i < 16; i++)
        add_mingled_visit(fixture, &other, 1 + i / 2, 1 + i % 2, random);

    g_autoptr(RunData) whole = load(fixture);
    g_autoptr(RunData) figures = store_load_figures(fixture->store, fixture->run, NULL);
    g_autoptr(GPtrArray) expected = series_collect(whole, run_data_workload(whole, "redis"));
    g_autoptr(GPtrArray) actual = series_collect(figures, run_data_workload(figures, "redis"));
    const Cell *one = ((const Series *)expected->pdata[1])->cells;
    const Cell *another = ((const Series *)actual->pdata[1])->cells;
    g_assert_cmpint(one->samples, >, 5);
    g_assert_cmpint(one->samples, ==, another->samples);
    for (int i = 0; i < one->samples; i++) {
        g_assert_cmpfloat(one->values[i].value, >, 0);
        g_assert_cmpfloat(one->values[i].value, ==, another->values[i].value);
        g_assert_cmpint(one->values[i].round, ==, another->values[i].round);
    }
}

static void note_number(const RunData *run, gpointer numbers)
{
    g_string_append_printf(numbers, "%d ", (int)run->number);
}

static void test_history_comes_in_order_until_damage(Fixture *fixture,
                                                     gconstpointer unused G_GNUC_UNUSED)
{
    for (int i = 0; i < 12; i++) {
        g_autofree char *uuid = g_strdup_printf("night-%d", i);
        const RunRecord record = run_record(uuid);
        begin_run(fixture->store, &record);
    }
    g_assert_true(
        sql_script(fixture->store,
                   "UPDATE run SET status = 'complete', started = (2020 - id) || '-01-01'", NULL));
    g_autoptr(RunData) latest = load(fixture);
    g_autoptr(GString) numbers = g_string_new(NULL);
    g_assert_true(store_read_history(fixture->store, latest, note_number, numbers, NULL));
    g_assert_cmpstr(numbers->str, ==, "13 12 11 10 9 8 7 6 5 4 3 2 ");

    g_assert_true(sql_script(fixture->store, "UPDATE run SET software = '{' WHERE id = 6", NULL));
    g_autoptr(GError) error = NULL;
    g_string_truncate(numbers, 0);
    g_assert_false(store_read_history(fixture->store, latest, note_number, numbers, &error));
    g_assert_nonnull(strstr(error->message, "is damaged"));
    g_assert_cmpstr(numbers->str, ==, "13 12 11 10 9 8 7 ");
}

static void test_a_stored_class_goes_before_the_catalogues(Fixture *fixture,
                                                           gconstpointer unused G_GNUC_UNUSED)
{
    g_assert_true(
        sql_script(fixture->store, "UPDATE workload SET name = 'zstd' WHERE name = 'fio'", NULL));
    g_autoptr(RunData) before = load(fixture);
    g_assert_cmpint(run_data_workload(before, "zstd")->work_class, ==, CLASS_SERIAL);

    g_autoptr(GPtrArray) study = g_ptr_array_new();
    Workload redis = { .name = "redis", .work_class = CLASS_SERVICE };
    Workload zstd = { .name = "zstd" };
    g_ptr_array_add(study, &redis);
    g_ptr_array_add(study, &zstd);
    g_assert_true(store_set_classes(fixture->store, fixture->run, study, NULL));
    g_autoptr(RunData) after = load(fixture);
    g_assert_cmpint(run_data_workload(after, "redis")->work_class, ==, CLASS_SERVICE);
    g_assert_cmpint(run_data_workload(after, "zstd")->work_class, ==, CLASS_NONE);
}

static void add(const char *path, void (*test)(Fixture *, gconstpointer))
{
    g_test_add(path, Fixture, NULL, set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/store/read-back", test_run_is_read_back);
    add("/store/closing-check", test_only_the_closing_check_makes_samples_ok);
    add("/store/failure", test_failure_keeps_its_bytes);
    add("/store/failed-write", test_failed_write_adds_nothing);
    add("/store/redone", test_redone_samples_count_once);
    add("/store/retake", test_retake_replaces_unless_it_fails);
    add("/store/figures", test_figures_are_those_of_the_whole_run);
    add("/store/history", test_history_comes_in_order_until_damage);
    add("/store/import", test_import_is_taken_once);
    add("/store/find", test_run_is_found_by_name);
    add("/store/delete", test_deleting_a_run_takes_its_rows);
    add("/store/classes", test_a_stored_class_goes_before_the_catalogues);
    return g_test_run();
}
