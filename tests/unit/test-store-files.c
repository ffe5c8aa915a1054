/* Files that cannot serve as a store are refused in clear words, and left as they were. */
#include "base/error.h"
#include "store/run-data.h"
#include "store/sql.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH "results.db"
#define JOURNAL PATH "-journal"
#define NOBODY 65534
#define PAGE_BYTES 4096

typedef Store *(*Opener)(const char *path, GError **error);

static void make_store(void)
{
    unlink(PATH);
    g_autoptr(Store) store = store_open_for_writing(PATH, NULL);
    const RunRecord run = { .uuid = "u", .host_uuid = "h", .study = "quick" };
    const ValueRecord value = { "time", "s", BETTER_LOWER, .value = 1.5 };
    const ExecutionRecord execution = { .workload = "w", .values = &value, .value_count = 1 };
    int64_t number = 0;
    int64_t visit = 0;
    g_assert_true(store_begin_run(store, &run, &(ConfigurationRecord){ .name = "a" }, 1, NULL,
                                  &number, NULL));
    g_assert_true(store_begin_visit(store, number, &(VisitRecord){ 1, "a", 1, "b" }, &visit, NULL));
    g_assert_true(store_add_execution(store, visit, &execution, NULL));
    g_assert_true(store_end_visit(store, visit, SAMPLE_OK, NULL, NULL));
}

static sqlite3 *connect_and_run(const char *sql)
{
    sqlite3 *database = NULL;
    g_assert_cmpint(sqlite3_open(PATH, &database), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(database, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    return database;
}

static GString *content(void)
{
    g_autofree char *bytes = NULL;
    gsize length = 0;
    g_assert_true(g_file_get_contents(PATH, &bytes, &length, NULL));
    return g_string_new_len(bytes, (gssize)length);
}

static void set_content(const char *bytes, size_t length)
{
    unlink(PATH);
    g_assert_true(g_file_set_contents_full(PATH, bytes, (gssize)length, G_FILE_SET_CONTENTS_NONE,
                                           0644, NULL));
}

/* The error of opening the store and loading its run, having checked that no byte changed. */
static GError *try_to_load(Opener opener)
{
    GError *error = NULL;
    g_autoptr(GString) before = content();
    Store *store = opener(PATH, &error);
    if (store)
        run_data_free(store_load_run(store, 1, &error));
    store_close(store);
    g_autoptr(GString) after = content();
    g_assert_true(g_string_equal(before, after));
    return error;
}

static void assert_refused_by(Opener opener, const char *words)
{
    g_autoptr(GError) error = try_to_load(opener);
    g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
    if (!strstr(error->message, words))
        g_error("'%s' lacks '%s'", error->message, words);
}

static void assert_refused(const char *words)
{
    assert_refused_by(store_open_for_reading, words);
    assert_refused_by(store_open_for_writing, words);
}

/* Returns the child's wait status. */
static int in_child(void (*action)(void))
{
    pid_t child = fork();
    if (child == 0) {
        action();
        _exit(0);
    }
    int status = 0;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    return status;
}

static void test_absent_and_empty_have_no_runs(void)
{
    unlink(PATH);
    g_autoptr(GError) absent = NULL;
    g_assert_null(store_open_for_reading(PATH, &absent));
    g_assert_error(absent, VMTAX_ERROR, ERROR_NOT_FOUND);
    g_assert_false(g_file_test(PATH, G_FILE_TEST_EXISTS));

    set_content("", 0);
    g_autoptr(GError) empty = try_to_load(store_open_for_reading);
    g_assert_error(empty, VMTAX_ERROR, ERROR_NOT_FOUND);
}

static void test_any_name_is_a_file(void)
{
    const char *names[] = { ":memory:", "file:x?mode=memory" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        store_close(store_open_for_writing(names[i], NULL));
        g_assert_no_errno(unlink(names[i]));
    }
}

static void test_other_files_are_refused(void)
{
    set_content("x", 1);
    assert_refused("is not a vmtax store");
    unlink(PATH);
    sqlite3_close(connect_and_run("CREATE TABLE run (id); PRAGMA user_version = 1"));
    assert_refused("is not a vmtax store");

    unlink(PATH);
    g_assert_no_errno(mkfifo(PATH, 0600));
    g_assert_null(store_open_for_reading(PATH, NULL));
    g_assert_null(store_open_for_writing(PATH, NULL));
    g_assert_null(store_open_for_writing(".", NULL));
}

static void test_newer_store_is_refused(void)
{
    make_store();
    sqlite3_close(connect_and_run("PRAGMA user_version = 1000"));
    assert_refused("newer vmtax (format 1000");
}

static void test_damage_is_refused(void)
{
    make_store();
    g_autoptr(GString) whole = content();
    set_content(whole->str, whole->len / 2);
    assert_refused("is damaged");

    make_store();
    sqlite3_close(connect_and_run("UPDATE execution SET origin = 'elsewhere'"));
    assert_refused_by(store_open_for_reading, "column 'origin'");
}

static void test_any_damage_is_read_or_refused(void)
{
    make_store();
    g_autoptr(GString) whole = content();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int refusals = 0;
    for (int trial = 0; trial < 200; trial++) {
        g_autofree char *bytes = g_memdup2(whole->str, whole->len);
        /* A page has its header at the start and its rows at the end. */
        int boundary = PAGE_BYTES * g_rand_int_range(random, 1, (int)(whole->len / PAGE_BYTES));
        for (int i = 0; i < 4; i++)
            bytes[boundary + g_rand_int_range(random, -60, 12)] = (char)g_rand_int(random);
        set_content(bytes, whole->len);
        g_autoptr(GError) error = try_to_load(store_open_for_reading);
        g_assert_true(!error || error_is(error, ERROR_REFUSED));
        refusals += error != NULL;
    }
    g_assert_cmpint(refusals, >, 20);
}

static void use_without_the_right_to_write(void)
{
    if (getuid() == 0)
        g_assert_no_errno(setuid(NOBODY));
    assert_refused_by(store_open_for_writing, "read-only");
    if (g_file_test(JOURNAL, G_FILE_TEST_EXISTS))
        assert_refused_by(store_open_for_reading, "a user who may write");
    else
        g_assert_null(try_to_load(store_open_for_reading));
}

static void test_read_only_store_is_read(void)
{
    make_store();
    g_assert_no_errno(chmod(PATH, 0444));
    g_assert_cmpint(in_child(use_without_the_right_to_write), ==, 0);
}

/* The tiny cache forces the unfinished change into the file itself. */
static void die_while_writing(void)
{
    connect_and_run("PRAGMA cache_size = 1; BEGIN; UPDATE run SET study = 'lost';"
                    "INSERT INTO output VALUES (1, zeroblob(1000000), NULL)");
    raise(SIGKILL);
}

static void test_crashed_write_is_undone(void)
{
    make_store();
    g_autoptr(GString) before = content();
    g_assert_cmpint(in_child(die_while_writing), ==, SIGKILL);
    g_autoptr(GString) torn = content();
    g_assert_false(g_string_equal(before, torn));

    g_assert_no_errno(chmod(PATH, 0444));
    g_assert_cmpint(in_child(use_without_the_right_to_write), ==, 0);
    g_assert_no_errno(chmod(PATH, 0644));

    g_autoptr(Store) store = store_open_for_reading(PATH, NULL);
    g_autoptr(RunData) run = store_load_run(store, 1, NULL);
    g_assert_cmpstr(run->record.study, ==, "quick");
    g_autoptr(GString) after = content();
    g_assert_true(g_string_equal(before, after));
}

static void test_foreign_journal_is_left_alone(void)
{
    make_store();
    sqlite3_close(connect_and_run("PRAGMA application_id = 7"));
    g_assert_cmpint(in_child(die_while_writing), ==, SIGKILL);
    assert_refused("is not a vmtax store");
    g_assert_no_errno(unlink(JOURNAL));
}

static void test_store_in_use_is_read_or_refused(void)
{
    make_store();
    sqlite3 *writer = connect_and_run("BEGIN IMMEDIATE; UPDATE run SET study = 'uncommitted'");
    g_autoptr(Store) store = store_open_for_reading(PATH, NULL);
    g_autoptr(RunData) run = store_load_run(store, 1, NULL);
    g_assert_cmpstr(run->record.study, ==, "quick");
    g_assert_false(store_add_warning(store, 1, "a reader cannot write", NULL));
    sqlite3_close(writer);

    writer = connect_and_run("BEGIN EXCLUSIVE");
    sqlite3_busy_timeout(store->database, 1);
    g_autoptr(GError) error = NULL;
    g_assert_null(store_load_run(store, 1, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
    g_assert_nonnull(strstr(error->message, "locked by another program"));
    sqlite3_close(writer);
}

static void test_run_gives_up_on_an_earlier_reader(void)
{
    make_store();
    g_autoptr(GString) before = content();
    sqlite3 *reader = connect_and_run("BEGIN; SELECT count(*) FROM run");
    Store *store = store_open_for_run(PATH, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_false(store_start_log(store, 0, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
    g_assert_nonnull(strstr(error->message, "locked by another program"));
    store_close(store);
    sqlite3_close(reader);
    g_autoptr(GString) after = content();
    g_assert_true(g_string_equal(before, after));
}

static void test_reader_does_not_delay_a_run_after_a_reboot(void)
{
    make_store();
    Store *store = store_open_for_run(PATH, NULL);
    g_assert_true(store_start_log(store, 0, NULL));
    store_keep_log(store);
    store_close(store);

    sqlite3 *reader = connect_and_run("BEGIN; SELECT count(*) FROM run");
    store = store_open_for_run(PATH, NULL);
    g_assert_true(store_start_log(store, 0, NULL));
    g_assert_true(store_add_warning(store, 1, "it went on", NULL));
    sqlite3_close(reader);
    store_close(store);
    g_assert_false(g_file_test(PATH "-wal", G_FILE_TEST_EXISTS));
}

/* Closing the file by any other descriptor would drop an ordinary lock. */
static void test_lock_is_of_one_run_and_lasts(void)
{
    make_store();
    Store *first = store_open_for_run(PATH, NULL);
    g_assert_true(store_lock_run(first, 1, NULL));
    g_string_free(content(), true);

    g_autoptr(Store) second = store_open_for_run(PATH, NULL);
    g_autoptr(GError) error = NULL;
    g_assert_false(store_lock_run(second, 1, &error));
    g_assert_error(error, VMTAX_ERROR, ERROR_BUSY);
    g_assert_true(store_lock_run(second, 2, NULL));
    store_close(first);
    g_assert_true(store_lock_run(second, 1, NULL));
}

static void read_while_it_changes(void)
{
    if (getuid() == 0)
        g_assert_no_errno(seteuid(NOBODY));
    g_autoptr(Store) store = store_open_for_reading(PATH, NULL);
    g_autoptr(RunData) run = store_load_run(store, 1, NULL);
    g_assert_nonnull(run);
    g_assert_no_errno(seteuid(getuid()));
    g_assert_no_errno(utimensat(AT_FDCWD, PATH, (struct timespec[]){ { 1, 0 }, { 1, 0 } }, 0));
    g_autoptr(GError) error = NULL;
    g_assert_null(store_load_run(store, 1, &error));
    g_assert_nonnull(strstr(error->message, "changed while it was being read"));
}

static void test_read_without_locks_notices_a_change(void)
{
    make_store();
    sqlite3_close(connect_and_run("PRAGMA journal_mode = WAL"));
    g_assert_no_errno(chmod(PATH, 0444));
    g_assert_cmpint(in_child(read_while_it_changes), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autofree char *directory = g_dir_make_tmp("vmtax-store-XXXXXX", NULL);
    umask(022);
    g_assert_no_errno(chmod(directory, 0755));
    g_assert_no_errno(chdir(directory));
    g_test_add_func("/store/files/absent", test_absent_and_empty_have_no_runs);
    g_test_add_func("/store/files/names", test_any_name_is_a_file);
    g_test_add_func("/store/files/other", test_other_files_are_refused);
    g_test_add_func("/store/files/newer", test_newer_store_is_refused);
    g_test_add_func("/store/files/damage", test_damage_is_refused);
    g_test_add_func("/store/files/any-damage", test_any_damage_is_read_or_refused);
    g_test_add_func("/store/files/read-only", test_read_only_store_is_read);
    g_test_add_func("/store/files/crash", test_crashed_write_is_undone);
    g_test_add_func("/store/files/foreign-journal", test_foreign_journal_is_left_alone);
    g_test_add_func("/store/files/in-use", test_store_in_use_is_read_or_refused);
    g_test_add_func("/store/files/earlier-reader", test_run_gives_up_on_an_earlier_reader);
    g_test_add_func("/store/files/reboot", test_reader_does_not_delay_a_run_after_a_reboot);
    g_test_add_func("/store/files/run-lock", test_lock_is_of_one_run_and_lasts);
    g_test_add_func("/store/files/without-locks", test_read_without_locks_notices_a_change);
    int status = g_test_run();
    unlink(PATH);
    rmdir(directory);
    return status;
}
