#include "support/private-host.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define BALANCING "/proc/sys/kernel/numa_balancing"

static const char *const masked[] = { "/sys", "/run", "/var/lib", "/proc/irq", "/proc/sys/vm" };
static const char *const as_found[][2] = {
    { FLUSH, "cond" }, { HUGE_PAGES, "Y" },   { SMT, "on" },      { CPU1, "1" },
    { CPU3, "0" },     { PARENT_SET, "0-2" }, { CHILD_SET, "1" }, { IRQ, "1" },
};

Link *host;
GPtrArray *notes;
GPtrArray *kept;

bool overwrite(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    bool written = fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
    return fd >= 0 && close(fd) == 0 && written;
}

void put(const char *path, const char *text)
{
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0755);
    g_assert_true(overwrite(path, text));
}

void put_as_kernel(const char *path, const char *text)
{
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

char *get(const char *path)
{
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

bool holds(const char *path, const char *value)
{
    g_autofree char *text = get(path);
    return g_str_equal(g_strchomp(text), value);
}

void assert_as_found(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(as_found); i++)
        if (!holds(as_found[i][0], as_found[i][1]))
            g_error("%s is not '%s'", as_found[i][0], as_found[i][1]);
    g_assert_false(g_file_test(JOURNAL, G_FILE_TEST_EXISTS));
    g_assert_false(g_file_test(MEMORY_JOURNAL, G_FILE_TEST_EXISTS));
}

void take_error(GError **error, ErrorCode code, const char *text)
{
    g_assert_error(*error, VMTAX_ERROR, (int)code);
    if (!strstr((*error)->message, text))
        g_error("expected '%s' in '%s'", text, (*error)->message);
    g_clear_error(error);
}

Guardian *try_start(int lease_s, GError **error)
{
    const GuardianTerms terms = { .holder = "study x", .own_guest = "ours-", .lease_s = lease_s };
    return guardian_start(host, &terms, error);
}

void end_process(pid_t pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

pid_t start_vm(const char *name)
{
    const char *argv[] = { "sh", "-c", "read line", "-name", name, NULL };
    GPid pid;
    int input;
    g_assert_true(g_spawn_async_with_pipes(NULL, (char **)argv, NULL,
                                           G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                           NULL, &pid, &input, NULL, NULL, NULL));
    g_autofree char *fds = g_strdup_printf("/proc/%d/fd", pid);
    g_autofree char *vm = g_build_filename(fds, "7", NULL);
    g_assert_cmpint(mount("none", fds, "tmpfs", 0, NULL), ==, 0);
    g_assert_cmpint(symlink("anon_inode:kvm-vm", vm), ==, 0);
    return pid;
}

Guardian *start_and_change(int lease_s)
{
    g_autoptr(GError) error = NULL;
    Guardian *guardian = try_start(lease_s, &error);
    g_assert_no_error(error);
    g_assert_true(guardian_write(guardian, FLUSH, "always", NULL));
    g_assert_true(guardian_write(guardian, FLUSH, "never", NULL));
    g_assert_true(guardian_write(guardian, HUGE_PAGES, "N", NULL));
    g_assert_true(guardian_write(guardian, SMT, "off", NULL));
    g_assert_true(holds(FLUSH, "never") && holds(HUGE_PAGES, "N") && holds(SMT, "off"));
    put_as_kernel(CPU1, "0");
    put(PARENT_SET, "0,2");
    put(CHILD_SET, "");
    put(IRQ, "0,2");
    return guardian;
}

void release(Guardian *guardian)
{
    g_autoptr(GError) error = NULL;
    guardian_release(guardian, notes, kept, &error);
    g_assert_no_error(error);
}

static void run_on_fresh_host(gconstpointer test)
{
    for (size_t i = 0; i < G_N_ELEMENTS(masked); i++)
        g_assert_cmpint(mount("none", masked[i], "tmpfs", 0, "size=8m,mode=755"), ==, 0);
    /* An agent that is installed on this machine would be used in place of one that is sent. */
    static const char *const installed[] = { "/usr/libexec/vmtax", "/usr/local/libexec/vmtax" };
    for (size_t i = 0; i < G_N_ELEMENTS(installed); i++)
        if (g_file_test(installed[i], G_FILE_TEST_IS_DIR))
            g_assert_cmpint(mount("none", installed[i], "tmpfs", 0, "mode=755"), ==, 0);
    /* This knob shares its directory with files that the guardian needs. */
    if (g_file_test(BALANCING, G_FILE_TEST_EXISTS))
        g_assert_cmpint(mount("/dev/null", BALANCING, NULL, MS_BIND, NULL), ==, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(as_found); i++)
        put(as_found[i][0], as_found[i][1]);
    notes = g_ptr_array_new_with_free_func(g_free);
    kept = g_ptr_array_new_with_free_func(g_free);
    host = link_open_local(NULL);
    ((GTestFunc)test)();
    link_close(host);
    g_ptr_array_unref(notes);
    g_ptr_array_unref(kept);
}

static bool enter_namespaces(void)
{
    g_autofree char *users = g_strdup_printf("0 %u 1", geteuid());
    g_autofree char *groups = g_strdup_printf("0 %u 1", getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && overwrite("/proc/self/setgroups", "deny") &&
           overwrite("/proc/self/uid_map", users) && overwrite("/proc/self/gid_map", groups) &&
           mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static void test_without_namespaces(void)
{
    g_assert_cmpstr(g_getenv("CI"), !=, "true");
    g_test_skip("user namespaces are not available");
}

/* Also reaps the orphans that come to a process 1. */
static int await_status(pid_t child)
{
    int status = 0;
    for (pid_t ended; (ended = wait(&status)) != child;)
        g_assert_cmpint(ended, >, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static pid_t fork_dependent(void)
{
    fflush(NULL);
    pid_t child = fork();
    g_assert_cmpint(child, >=, 0);
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

int in_child(int (*body)(void))
{
    pid_t child = fork_dependent();
    if (child == 0)
        _exit(body());
    return await_status(child);
}

int in_pid_namespace(int (*body)(void))
{
    pid_t child = fork_dependent();
    if (child == 0)
        _exit(unshare(CLONE_NEWPID) == 0 ? in_child(body) : 1);
    return await_status(child);
}

bool mount_own_proc(void)
{
    return unshare(CLONE_NEWNS) == 0 &&
           mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
}

/* Whichever PID namespace the tests are in, it passes for the initial one. */
static int run_tests(void)
{
    g_assert_cmpint(mount("none", "/proc/1/ns", "tmpfs", 0, NULL), ==, 0);
    g_assert_cmpint(symlink("pid:[4026531836]", "/proc/1/ns/pid"), ==, 0);
    pid_t child = fork_dependent();
    if (child == 0)
        exit(g_test_run()); /* not _exit(), which would skip the check for leaks */
    return await_status(child);
}

static int try_own_proc(void)
{
    return mount_own_proc() ? 0 : 1;
}

/* The real host's VMs are then out of sight. */
static int run_tests_with_own_proc(void)
{
    g_assert_true(mount_own_proc());
    return run_tests();
}

int private_host_main(int argc, char **argv, const HostTest *tests, size_t count)
{
    g_test_init(&argc, &argv, NULL);
    if (!enter_namespaces()) {
        g_test_add_func("/private-host/namespaces", test_without_namespaces);
        return g_test_run();
    }
    for (size_t i = 0; i < count; i++)
        g_test_add_data_func(tests[i].name, (gconstpointer)tests[i].run, run_on_fresh_host);
    return in_pid_namespace(try_own_proc) == 0 ? in_pid_namespace(run_tests_with_own_proc)
                                               : run_tests();
}
