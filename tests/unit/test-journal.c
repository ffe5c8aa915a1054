/* The real guardian and its journal, on a private host. */
#include "support/private-guardian.h"

#include <glib/gstdio.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

static void test_release_restores_everything(void)
{
    Guardian *guardian = start_and_change(600);
    g_autoptr(GError) error = NULL;
    g_assert_cmpint(state_now(), ==, GUARDIAN_ACTIVE);
    g_assert_null(try_start(600, &error));
    take_error(&error, ERROR_BUSY, "study x");
    g_assert_false(guardian_restore(host, notes, &error));
    take_error(&error, ERROR_BUSY, "study x");
    release(guardian);
    assert_as_found();
    g_assert_cmpuint(notes->len, ==, 0);
    g_assert_cmpint(state_now(), ==, GUARDIAN_IDLE);
}

static void test_smt_on_repairs_side_effects(void)
{
    Guardian *guardian = start_and_change(600);
    put_as_kernel(CPU1, "1");
    put_as_kernel(CPU3, "1");
    g_assert_true(guardian_write(guardian, SMT, "on", NULL));
    g_assert_true(holds(CPU3, "0") && holds(CHILD_SET, "1") && holds(IRQ, "1"));
    g_assert_true(holds(FLUSH, "never"));
    release(guardian);
}

static void test_only_reversible_writes_are_made(void)
{
    static const char *const refused[][2] = {
        { SMT, "forceoff" }, { HUGE_PAGES, "never" }, { FLUSH, "auto" },
        { IRQ, "0" },        { "/run/other", "1" },   { CPU1 "/../online", "0" },
    };
    Guardian *guardian = try_start(600, NULL);
    g_autoptr(GError) error = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_assert_false(guardian_write(guardian, refused[i][0], refused[i][1], &error));
        take_error(&error, ERROR_FAILED, "never writes");
    }
    release(guardian);
    put(FLUSH, "not required");
    guardian = try_start(600, NULL);
    g_assert_false(guardian_write(guardian, FLUSH, "never", &error));
    take_error(&error, ERROR_FAILED, "could not be put back");
    release(guardian);
    put(FLUSH, "cond");
    assert_as_found();
}

static void test_a_stopped_guardian_is_replaced(void)
{
    Guardian *guardian = start_and_change(2);
    kill(guardian_pid(), SIGSTOP);
    await_loss(guardian, "the guardian did not answer");

    /* The agent that carries its frames stays for this, when vmtax has gone. */
    pid_t orchestrator = start_frozen_orchestrator(2);
    kill(guardian_pid(), SIGSTOP);
    end_process(orchestrator);
    EVENTUALLY(!g_file_test(MEMORY_JOURNAL, G_FILE_TEST_EXISTS));
    assert_as_found();
}

static void test_restore_takes_over_when_all_else_is_stopped(void)
{
    pid_t orchestrator = start_frozen_orchestrator(600);
    kill(guardian_pid(), SIGSTOP);
    EVENTUALLY(state_now() == GUARDIAN_ABANDONED);
    g_autofree char *holder = NULL;
    GuardianState state;
    g_assert_true(guardian_inspect(host, &state, &holder, NULL));
    g_assert_nonnull(strstr(holder, "does not answer"));
    g_assert_true(guardian_restore(host, notes, NULL));
    assert_as_found();
    end_process(orchestrator);
}

static bool disk_has_caught_up(void)
{
    g_autofree char *in_memory = get(MEMORY_JOURNAL);
    g_autofree char *on_disk = get(JOURNAL);
    return g_str_equal(in_memory, on_disk);
}

static void test_either_journal_is_enough(void)
{
    static const char *const journals[] = { JOURNAL, MEMORY_JOURNAL };
    for (size_t i = 0; i < G_N_ELEMENTS(journals); i++) {
        Guardian *guardian = start_and_change(600);
        EVENTUALLY(disk_has_caught_up());
        g_assert_cmpint(g_unlink(journals[i]), ==, 0);
        g_assert_cmpint(state_now(), ==, GUARDIAN_ACTIVE);
        kill(guardian_pid(), SIGKILL);
        await_loss(guardian, "died");
    }
}

static void test_a_journal_that_cannot_be_removed_is_done_with(void)
{
    abandon_changed_host();
    g_assert_cmpint(mount("/var/lib/vmtax", "/var/lib/vmtax", NULL, MS_BIND, NULL), ==, 0);
    g_assert_cmpint(mount(NULL, "/var/lib/vmtax", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL), ==,
                    0);
    g_assert_true(guardian_restore(host, notes, NULL));
    g_assert_true(holds(FLUSH, "cond") && g_file_test(JOURNAL, G_FILE_TEST_EXISTS));
    g_assert_cmpint(state_now(), ==, GUARDIAN_IDLE);

    /* It is not replayed a second time. */
    put(FLUSH, "never");
    g_assert_cmpint(umount("/var/lib/vmtax"), ==, 0);
    g_assert_true(guardian_restore(host, notes, NULL));
    g_assert_true(holds(FLUSH, "never"));
    put(FLUSH, "cond");
    assert_as_found();
}

static void test_a_journal_of_the_first_release_is_replayed(void)
{
    g_autofree char *boot = get("/proc/sys/kernel/random/boot_id");
    g_autofree char *journal = g_strconcat(
        "vmtax-journal 1\nboot ", boot,
        "holder study x, process 7\nfound cond " FLUSH "\ntrying never " FLUSH "\nleft never " FLUSH
        "\nfound on " SMT "\nfound 1 " CPU1 "\nfound 0 " CPU3 "\nfound 0-2 " PARENT_SET
        "\nfound 1 " CHILD_SET "\nfound 1 " IRQ "\ntrying off " SMT "\nleft off " SMT "\n",
        NULL);
    put(JOURNAL, journal);
    const char *const changes[][2] = { { FLUSH, "never" },    { SMT, "off" },    { CPU1, "0" },
                                       { PARENT_SET, "0,2" }, { CHILD_SET, "" }, { IRQ, "0,2" } };
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        put(changes[i][0], changes[i][1]);
    g_assert_cmpint(state_now(), ==, GUARDIAN_ABANDONED);
    g_assert_true(guardian_restore(host, notes, NULL));
    assert_as_found();
}

static void test_killed_orchestrator(void)
{
    pid_t orchestrator = start_frozen_orchestrator(600);
    kill(-orchestrator, SIGKILL);
    waitpid(orchestrator, NULL, 0);
    EVENTUALLY(state_now() == GUARDIAN_IDLE);
    assert_as_found();
}

static void test_lease_expires_only_without_heartbeats(void)
{
    Guardian *guardian = start_and_change(2);
    g_usleep(2500 * G_TIME_SPAN_MILLISECOND);
    g_assert_true(guardian_check(guardian, NULL));
    release(guardian);

    pid_t orchestrator = start_frozen_orchestrator(2);
    EVENTUALLY(state_now() == GUARDIAN_IDLE);
    assert_as_found();
    int status;
    kill(orchestrator, SIGCONT);
    waitpid(orchestrator, &status, 0);
    g_assert_cmpint(status, ==, 0);
}

static void test_a_hang_ends_the_lease_and_a_long_command_does_not(void)
{
    const GuardianTerms terms = { "study x", "ours-", .lease_s = 2, .longest_hang_s = 1 };
    Guardian *guardian = guardian_start(host, &terms, NULL);
    g_assert_true(guardian_write(guardian, FLUSH, "never", NULL));
    const Command sleep = { (const char *[]){ "sleep", "2", NULL }, .timeout_ms = 60000 };
    g_free(link_run_checked(host, &sleep, NULL));
    g_assert_true(holds(FLUSH, "never"));
    EVENTUALLY(!holds(FLUSH, "never"));
    await_loss(guardian, "vmtax hung");
}

static void test_signalled_guardian(void)
{
    Guardian *guardian = start_and_change(600);
    kill(guardian_pid(), SIGKILL);
    await_loss(guardian, "died");
    guardian = start_and_change(600);
    kill(guardian_pid(), SIGTERM);
    await_loss(guardian, "told to stop");
}

static void test_other_vm_ends_the_lease(void)
{
    Guardian *guardian = start_and_change(600);
    pid_t ours = start_vm("guest=ours-1,debug-threads=on");
    g_assert_true(guardian_write(guardian, FLUSH, "always", NULL));
    pid_t other = start_vm("guest=web,,1,debug-threads=on");
    await_loss(guardian, "another VM appeared: web,1 (");
    end_process(other);

    g_autoptr(GPtrArray) vms = link_list_vms(host, NULL);
    g_assert_cmpuint(vms->len, ==, 1);
    g_assert_cmpint(((RunningVm *)vms->pdata[0])->pid, ==, ours);
    g_autoptr(GError) error = NULL;
    g_assert_null(try_start(600, &error));
    take_error(&error, ERROR_BUSY, "ours-1");
    end_process(ours);
    assert_as_found();
}

static bool runs_only_on(pid_t pid, int cpu)
{
    cpu_set_t allowed;
    g_assert_cmpint(sched_getaffinity(pid, sizeof allowed, &allowed), ==, 0);
    return CPU_COUNT(&allowed) == 1 && CPU_ISSET(cpu, &allowed);
}

static void test_guardian_and_relay_move(void)
{
    Guardian *guardian = start_and_change(600);
    g_autofree char *path = g_strdup_printf("/proc/%d/status", guardian_pid());
    g_autofree char *status = get(path);
    pid_t relay = (pid_t)g_ascii_strtoll(strstr(status, "PPid:") + strlen("PPid:"), NULL, 10);
    CpuSet cpus = { 0 };
    g_autoptr(GError) error = NULL;
    g_assert_false(guardian_set_cpus(guardian, &cpus, &error));
    take_error(&error, ERROR_FAILED, "cannot move the guardian");
    int cpu = sched_getcpu();
    cpuset_add(&cpus, cpu);
    g_assert_true(guardian_set_cpus(guardian, &cpus, NULL));
    g_assert_true(runs_only_on(guardian_pid(), cpu) && runs_only_on(relay, cpu));
    release(guardian);
    assert_as_found();
}

static void fill_disk(void)
{
    g_autofree char *filling = g_strnfill(9 << 20, 'x');
    g_assert_false(overwrite("/var/lib/filling", filling));
}

static void test_restore_on_a_full_disk(void)
{
    abandon_changed_host();
    fill_disk();
    g_assert_true(guardian_restore(host, notes, NULL));
    assert_as_found();
    g_assert_cmpuint(notes->len, ==, 7);
    g_assert_cmpstr(notes->pdata[0], ==, FLUSH ": 'never' is 'cond' again");
    g_assert_true(g_str_has_prefix(notes->pdata[4], PARENT_SET));
    g_assert_true(guardian_restore(host, notes, NULL));
    g_assert_cmpuint(notes->len, ==, 7);

    fill_disk();
    g_autoptr(GError) error = NULL;
    g_assert_null(try_start(600, &error));
    take_error(&error, ERROR_FAILED, "No space left");
    assert_as_found();
}

static void test_next_run_replays_first(void)
{
    abandon_changed_host();
    Guardian *guardian = try_start(600, NULL);
    g_assert_true(holds(FLUSH, "cond"));
    release(guardian);
    assert_as_found();
}

static void test_replay_goes_on_past_an_error(void)
{
    Guardian *guardian = start_and_change(600);
    g_assert_cmpint(mount("/dev/null", FLUSH, NULL, MS_BIND, NULL), ==, 0);
    g_autoptr(GError) error = NULL;
    g_assert_false(guardian_release(guardian, notes, kept, &error));
    take_error(&error, ERROR_NOT_RESTORED, FLUSH " is '' and should be 'cond'");
    g_assert_true(holds(SMT, "on") && holds(IRQ, "1"));
    g_assert_null(try_start(600, &error));
    take_error(&error, ERROR_NOT_RESTORED, "vmtax restore");

    g_assert_cmpint(umount(FLUSH), ==, 0);
    g_assert_true(guardian_restore(host, notes, NULL));
    assert_as_found();
}

static void test_journal_cut_anywhere(void)
{
    static const char record[] = "found cond " FLUSH "\n";
    abandon_changed_host();
    g_autofree char *whole = get(MEMORY_JOURNAL);
    g_assert_cmpint(g_unlink(MEMORY_JOURNAL), ==, 0);
    size_t record_end = strstr(whole, record) - whole + strlen(record);
    for (size_t length = 0; length <= strlen(whole); length += length < record_end ? 1 : 37) {
        g_autofree char *part = g_strndup(whole, length);
        put(JOURNAL, part);
        put(FLUSH, "never");
        g_assert_true(guardian_restore(host, notes, NULL));
        g_assert_true(holds(FLUSH, length < record_end ? "never" : "cond"));
        g_assert_false(g_file_test(JOURNAL, G_FILE_TEST_EXISTS));
    }
}

static void test_foreign_journals(void)
{
    put(JOURNAL, "vmtax-journal 1\nboot earlier\nholder x\nfound never " FLUSH "\n");
    g_assert_cmpint(state_now(), ==, GUARDIAN_IDLE);
    g_assert_true(guardian_restore(host, notes, NULL));
    assert_as_found();

    g_autofree char *boot = get("/proc/sys/kernel/random/boot_id");
    g_autofree char *damaged = g_strconcat(
        "vmtax-journal 1\nboot ", boot,
        "\1\377\nfound forceoff " SMT "\nfound 1 /run/other\nfound cond " FLUSH "\n", NULL);
    put(JOURNAL, damaged);
    put(FLUSH, "never");
    g_assert_true(guardian_restore(host, notes, NULL));
    g_assert_cmpstr(notes->pdata[1], ==, "skipped 3 damaged lines of the journal");
    assert_as_found();

    put(JOURNAL, "vmtax-journal 2\n");
    g_autoptr(GError) error = NULL;
    g_assert_false(guardian_restore(host, notes, &error));
    take_error(&error, ERROR_NOT_RESTORED, "newer vmtax");
}

int main(int argc, char **argv)
{
    static const HostTest tests[] = {
        { "/journal/release", test_release_restores_everything },
        { "/journal/smt-on", test_smt_on_repairs_side_effects },
        { "/journal/reversible-only", test_only_reversible_writes_are_made },
        { "/journal/stopped-guardian", test_a_stopped_guardian_is_replaced },
        { "/journal/stopped-all", test_restore_takes_over_when_all_else_is_stopped },
        { "/journal/deleted", test_either_journal_is_enough },
        { "/journal/read-only-disk", test_a_journal_that_cannot_be_removed_is_done_with },
        { "/journal/release-format", test_a_journal_of_the_first_release_is_replayed },
        { "/journal/killed-orchestrator", test_killed_orchestrator },
        { "/journal/lease", test_lease_expires_only_without_heartbeats },
        { "/journal/signalled-guardian", test_signalled_guardian },
        { "/journal/hang", test_a_hang_ends_the_lease_and_a_long_command_does_not },
        { "/journal/other-vm", test_other_vm_ends_the_lease },
        { "/journal/cpus", test_guardian_and_relay_move },
        { "/journal/full-disk", test_restore_on_a_full_disk },
        { "/journal/next-run", test_next_run_replays_first },
        { "/journal/past-errors", test_replay_goes_on_past_an_error },
        { "/journal/cut", test_journal_cut_anywhere },
        { "/journal/foreign", test_foreign_journals },
    };
    return private_host_main(argc, argv, tests, G_N_ELEMENTS(tests));
}
