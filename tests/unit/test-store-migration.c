/*
 * A store of format 1 is read without a change, and loses nothing however its migration ends. The
 * faults come through the system calls that SQLite lets a program replace.
 */
#include "base/error.h"
#include "store/run-data.h"
#include "store/sql.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATH "results.db"
#define NOBODY 65534
/* Enough that a migration with a small cache changes the file before it commits. */
#define MORE_EXECUTIONS                                                                            \
    "WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 600)"                             \
    " INSERT INTO execution (visit_id, workload, origin, status, exits, flushes)"                  \
    " SELECT 1, 'more', 'program', 'ok', i, nullif(i % 3, 0) FROM n"
#define COUNTERS (2 * 4 + 600 + 400)

typedef enum {
    FAULT_KILL,
    FAULT_FULL_DISK,
} Fault;

typedef struct {
    Fault fault;
    bool is_for_run; /* so it migrates through the log */
} Trial;

static GBytes *released;
static Fault fault;
static int calls_left; /* before the fault */

static void put_store(GBytes *bytes)
{
    const char *const files[] = { PATH, PATH "-journal", PATH "-wal", PATH "-shm" };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        unlink(files[i]);
    if (bytes)
        g_assert_true(g_file_set_contents_full(PATH, g_bytes_get_data(bytes, NULL),
                                               (gssize)g_bytes_get_size(bytes),
                                               G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

static GBytes *read_file(const char *path)
{
    char *bytes = NULL;
    gsize length = 0;
    g_assert_true(g_file_get_contents(path, &bytes, &length, NULL));
    return g_bytes_new_take(bytes, length);
}

static void assert_unchanged(void)
{
    g_autoptr(GBytes) now = read_file(PATH);
    g_assert_true(g_bytes_equal(now, released));
}

static sqlite3 *connect_and_run(const char *sql)
{
    sqlite3 *database = NULL;
    g_assert_cmpint(sqlite3_open(PATH, &database), ==, SQLITE_OK);
    g_assert_cmpint(sqlite3_exec(database, sql, NULL, NULL, NULL), ==, SQLITE_OK);
    return database;
}

static int append_row(void *text, int count, char **values, char **names G_GNUC_UNUSED)
{
    for (int i = 0; i < count; i++)
        g_string_append_c(g_string_append(text, values[i] ? values[i] : "NULL"), '|');
    return 0;
}

/* Every row of the tables of format 1, as a reader gets them. Its counters must match them. */
static char *read_rows(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open_for_reading(PATH, &error);
    g_assert_no_error(error);
    GString *text = g_string_new(NULL);
    g_assert_cmpint(
        sqlite3_exec(store->database,
                     "PRAGMA integrity_check; SELECT * FROM host; SELECT * FROM run;"
                     "SELECT * FROM configuration; SELECT * FROM workload;"
                     "SELECT * FROM warning; SELECT * FROM visit; SELECT * FROM execution;"
                     "SELECT * FROM output; SELECT * FROM value; SELECT * FROM counter",
                     append_row, text, NULL),
        ==, SQLITE_OK);
    int64_t matching = 0;
    g_assert_true(sql_integer(store,
                              "SELECT count(*) FROM counter JOIN execution ON id = execution_id"
                              " WHERE value = iif(name = 'exits', exits, flushes)",
                              NULL, &matching, NULL));
    g_assert_cmpint(matching, ==, COUNTERS);
    return g_string_free(text, false);
}

static int64_t format_of_file(void)
{
    sqlite3 *database = connect_and_run("");
    g_autoptr(GString) text = g_string_new(NULL);
    sqlite3_exec(database, "PRAGMA user_version", append_row, text, NULL);
    sqlite3_close(database);
    return g_ascii_strtoll(text->str, NULL, 10);
}

/* Returns whether the disk is full. */
static bool count_call(void)
{
    if (calls_left-- > 0)
        return false;
    if (fault == FAULT_KILL)
        raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

static ssize_t faulty_pwrite(int fd, const void *bytes, size_t count, off_t offset)
{
    /* The write that meets the fault gets half-way. */
    if (calls_left == 0 && pwrite(fd, bytes, count / 2, offset) < 0)
        return -1;
    return count_call() ? -1 : pwrite(fd, bytes, count, offset);
}

static int faulty_ftruncate(int fd, off_t length)
{
    count_call();
    return ftruncate(fd, length);
}

static int faulty_unlink(const char *path)
{
    count_call();
    return unlink(path);
}

/* A kill during a sync leaves the same files as a kill at the next of these calls. */
static void arm(Fault kind, int calls)
{
    fault = kind;
    calls_left = calls;
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)faulty_pwrite);
    vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)faulty_pwrite);
    vfs->xSetSystemCall(vfs, "ftruncate", (sqlite3_syscall_ptr)faulty_ftruncate);
    vfs->xSetSystemCall(vfs, "unlink", (sqlite3_syscall_ptr)faulty_unlink);
}

/* The write changes no row, so all rows must be as before, whether it commits or not. */
static bool migrate(bool is_for_run, GError **error)
{
    g_autoptr(Store) store =
        is_for_run ? store_open_for_run(PATH, error) : store_open_for_writing(PATH, error);
    return store && sql_script(store, "PRAGMA cache_size = 4", error) &&
           (!is_for_run || store_start_log(store, 0, error)) &&
           store_drop_configuration(store, 1, "none", error);
}

/* Returns whether the migration came to its end before the fault. */
static bool migrate_in_child(const Trial *trial, int calls)
{
    pid_t child = fork();
    if (child == 0) {
        arm(trial->fault, calls);
        g_autoptr(GError) error = NULL;
        if (!migrate(trial->is_for_run, &error) && !strstr(error->message, "is full") &&
            !strstr(error->message, g_strerror(ENOSPC)))
            g_error("a full disk gave '%s'", error->message);
        _exit(calls_left < 0);
    }
    int status = 0;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_true(WIFEXITED(status) || WTERMSIG(status) == SIGKILL);
    return status == 0;
}

static void test_no_fault_loses_anything(gconstpointer data)
{
    put_store(released);
    g_autofree char *before = read_rows();
    int undone = 0;
    bool has_ended = false;
    for (int calls = 0; !has_ended; calls++) {
        put_store(released);
        has_ended = migrate_in_child(data, calls);
        g_autofree char *after = read_rows();
        g_assert_true(g_str_equal(before, after));
        undone += format_of_file() == 1;
        g_assert_true(has_ended || migrate(false, NULL));
        g_assert_cmpint(format_of_file(), ==, schema_format);
    }
    g_assert_cmpint(undone, >, 10);
}

static void assert_is_read(void)
{
    g_autoptr(Store) store = store_open_for_reading(PATH, NULL);
    g_autoptr(RunData) run = store_load_run(store, 1, NULL);
    const RunExecution *first = run_data_workload(run, "vm-exit")->executions->pdata[0];
    g_assert_cmpint(counter_value(first->counters, COUNTER_EXITS), >, 1000);
    g_assert_false(store_add_warning(store, 1, "a reader cannot write", NULL));
}

static void test_reading_changes_nothing(void)
{
    put_store(released);
    assert_is_read();
    sqlite3 *writer =
        connect_and_run("BEGIN IMMEDIATE; UPDATE execution SET exits = 0 WHERE id < 5");
    assert_is_read();
    sqlite3_close(writer);
    assert_unchanged();

    g_assert_no_errno(chmod(PATH, 0444));
    g_assert_no_errno(chmod(".", 0555));
    g_assert_no_errno(seteuid(getuid() == 0 ? NOBODY : getuid()));
    assert_is_read();
    g_assert_no_errno(seteuid(getuid()));
    g_assert_no_errno(chmod(".", 0755));
    assert_unchanged();
}

static void test_opening_for_a_run_does_not_migrate(void)
{
    put_store(released);
    store_close(store_open_for_run(PATH, NULL));
    assert_unchanged();
}

static void test_no_room_for_the_copy_is_told(void)
{
    put_store(released);
    sqlite3_close(connect_and_run("UPDATE output SET stdout = zeroblob(2000000)"));
    arm(FAULT_FULL_DISK, 0);
    g_autoptr(GError) error = NULL;
    g_assert_null(store_open_for_reading(PATH, &error));
    g_assert_nonnull(strstr(error->message, "set TMPDIR"));
    arm(FAULT_FULL_DISK, G_MAXINT);
    assert_is_read();
}

static void test_an_older_vmtax_that_still_writes_loses_no_counter(void)
{
    put_store(released);
    sqlite3 *older = connect_and_run("SELECT count(*) FROM execution");
    g_assert_true(migrate(false, NULL));
    g_assert_cmpint(sqlite3_exec(older,
                                 "INSERT INTO execution (visit_id, workload, origin, status, exits)"
                                 " VALUES (1, 'late', 'program', 'ok', 77)",
                                 NULL, NULL, NULL),
                    ==, SQLITE_OK);
    sqlite3_close(older);
    g_autoptr(Store) store = store_open_for_reading(PATH, NULL);
    g_autoptr(RunData) run = store_load_run(store, 1, NULL);
    const RunExecution *late = run_data_workload(run, "late")->executions->pdata[0];
    g_assert_cmpint(counter_value(late->counters, COUNTER_EXITS), ==, 77);
    g_assert_cmpint(counter_value(late->counters, COUNTER_FLUSHES), ==, COUNTER_UNAVAILABLE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_autoptr(GBytes) fixture = read_file("tests/fixtures/stores/format-1.db");
    /* On a disk, the trials would spend half a minute in syncs. */
    char directory[] = "/dev/shm/vmtax-migration-XXXXXX";
    g_assert_nonnull(g_mkdtemp(directory));
    g_assert_no_errno(chmod(directory, 0755));
    g_assert_no_errno(chdir(directory));
    put_store(fixture);
    sqlite3_close(connect_and_run(MORE_EXECUTIONS));
    released = read_file(PATH);
    static const Trial trials[] = { { FAULT_KILL, false },
                                    { FAULT_KILL, true },
                                    { FAULT_FULL_DISK, false },
                                    { FAULT_FULL_DISK, true } };
    g_test_add_data_func("/store/migration/kill", &trials[0], test_no_fault_loses_anything);
    g_test_add_data_func("/store/migration/kill-in-log", &trials[1], test_no_fault_loses_anything);
    g_test_add_data_func("/store/migration/full", &trials[2], test_no_fault_loses_anything);
    g_test_add_data_func("/store/migration/full-in-log", &trials[3], test_no_fault_loses_anything);
    g_test_add_func("/store/migration/reading", test_reading_changes_nothing);
    g_test_add_func("/store/migration/opening", test_opening_for_a_run_does_not_migrate);
    g_test_add_func("/store/migration/no-room", test_no_room_for_the_copy_is_told);
    g_test_add_func("/store/migration/older-writer",
                    test_an_older_vmtax_that_still_writes_loses_no_counter);
    int status = g_test_run();
    put_store(NULL);
    rmdir(directory);
    g_bytes_unref(released);
    return status;
}
