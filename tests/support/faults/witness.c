/*
 * Watches an emulated host by that host's own clock, and shares no code with vmtax. It stays for a
 * whole campaign, since starting a program there is slow. Each line that it reads gets one in
 * reply:
 *
 *   snapshot          remembers the settings and the bystanders' CPUs and cpusets;
 *                     replies with how many there are
 *   mark              starts the clock; replies "changed", "leased" (only a journal) or "idle"
 *   restored MIN MAX  waits at least MIN ms, and at most MAX, for the settings to be back and the
 *                     journal gone; replies with when they were, or -1
 *   ended MAX         waits for the processes and domains to go, too; replies with both times
 *   differences, processes, files
 *                     lists what differs from the snapshot, still runs or still lies about
 *   kill NAME, stop NAME, continue NAME, count NAME
 *                     signals the processes whose names start so; replies with how many
 *   frozen 0|1        while it is 1, the journal on the disk cannot go and does not count
 */
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define JOURNAL "/var/lib/vmtax/journal"
#define BYSTANDERS "/run/bystanders"
#define POLL_US 40000

#define SETTINGS                                                                                   \
    "{/sys/module/kvm_intel/parameters/vmentry_l1d_flush,"                                         \
    "/sys/module/kvm/parameters/{halt_poll_ns,nx_huge_pages},"                                     \
    "/sys/kernel/mm/{transparent_hugepage/enabled,ksm/run},"                                       \
    "/proc/sys/{kernel/numa_balancing,vm/min_free_kbytes},"                                        \
    "/sys/devices/system/cpu/cpu[0-9]*/power/pm_qos_resume_latency_us,"                            \
    "/sys/devices/system/cpu/{online,smt/control,smt/active,vulnerabilities/l1tf},"                \
    "/proc/irq/*/smp_affinity_list,/mnt/cpuset/{*,*/*}/cpuset.cpus}"
#define DOMAINS_AND_UNITS "{/run/libvirt/qemu/*.xml,/run/systemd/transient/vmtax-*}"
#define FILES                                                                                      \
    "{/var/lib/libvirt/images/vmtax/visit-*,"                                                      \
    "{/tmp,/var/tmp,/var/cache/vmtax/runs,/var/lib/libvirt/images/vmtax}/vmtax-run-*,"             \
    "/sys/fs/cgroup/{.,*,*/*,*/*/*}/vmtax-sandbox-*,"                                              \
    "/run/vmtax/{link*,journal*,threads*,heartbeat},/var/lib/vmtax/vmtax-agent.*}"

typedef struct {
    char text[128];
} Line;

static glob_t setting_paths;
static Line *setting_values;
static bool is_disk_frozen;
static long mark_ms;
static long restored_ms; /* since the mark; -1 while the host differs */

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static Line read_line(const char *path)
{
    Line line = { "" };
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        return line;
    if (read(fd, line.text, sizeof line.text - 1) > 0)
        line.text[strcspn(line.text, "\n")] = '\0';
    close(fd);
    return line;
}

/* Of a process's status, the setting is its list of CPUs. */
static Line read_setting(const char *path)
{
    if (!strstr(path, "/status"))
        return read_line(path);
    Line line = { "" };
    FILE *status = fopen(path, "r");
    while (status && fgets(line.text, sizeof line.text, status) &&
           !strstr(line.text, "Cpus_allowed_list"))
        continue;
    if (status)
        fclose(status);
    line.text[strcspn(line.text, "\n")] = '\0';
    return line;
}

static void add_bystanders(void)
{
    FILE *list = fopen(BYSTANDERS, "r");
    for (char pid[16]; list && fgets(pid, sizeof pid, list);) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "/proc/%ld/{status,cpuset}", strtol(pid, NULL, 10));
        if (glob(pattern, GLOB_BRACE | GLOB_APPEND, NULL, &setting_paths) != 0)
            abort();
    }
    if (list)
        fclose(list);
}

static size_t take_snapshot(void)
{
    globfree(&setting_paths);
    glob(SETTINGS, GLOB_BRACE, NULL, &setting_paths);
    add_bystanders();
    free(setting_values);
    setting_values = calloc(setting_paths.gl_pathc, sizeof *setting_values);
    if (!setting_values)
        abort();
    for (size_t i = 0; i < setting_paths.gl_pathc; i++)
        setting_values[i] = read_setting(setting_paths.gl_pathv[i]);
    return setting_paths.gl_pathc;
}

static int count_differences(bool print)
{
    int count = 0;
    for (size_t i = 0; i < setting_paths.gl_pathc; i++) {
        const char *path = setting_paths.gl_pathv[i];
        Line now = read_setting(path);
        if (strcmp(now.text, setting_values[i].text) == 0)
            continue;
        count++;
        if (print)
            printf("%s is '%s', not '%s'; ", path, now.text, setting_values[i].text);
    }
    return count;
}

static int count_paths(const char *pattern, bool print)
{
    glob_t found = { 0 };
    glob(pattern, GLOB_BRACE, NULL, &found);
    int count = (int)found.gl_pathc;
    for (int i = 0; print && i < count; i++)
        printf("%s ", found.gl_pathv[i]);
    globfree(&found);
    return count;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Of vmtax's and QEMU's. A sandbox's processes cannot outlive its agent. */
static int count_processes(bool print, const char *victim, int signal)
{
    glob_t found = { 0 };
    glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &found);
    int count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/stat", found.gl_pathv[i]);
        Line status = read_line(path);
        char *name = strchr(status.text, '(');
        char *name_end = strrchr(status.text, ')');
        if (!name++ || !name_end || name_end[2] == 'Z')
            continue;
        *name_end = '\0';
        if (!starts_with(name, "vmtax") && !starts_with(name, "qemu-system"))
            continue;
        pid_t pid = (pid_t)strtol(status.text, NULL, 10);
        count += !victim || (starts_with(name, victim) && kill(pid, signal) == 0);
        if (print)
            printf("%s (%d) ", name, pid);
    }
    globfree(&found);
    return count;
}

static bool has_journal(void)
{
    return !is_disk_frozen && access(JOURNAL, F_OK) == 0;
}

/* A request that was under way at the mark may still change the host, so the last time counts. */
static bool is_restored(void)
{
    if (has_journal() || count_differences(false) > 0)
        restored_ms = -1;
    else if (restored_ms < 0)
        restored_ms = now_ms() - mark_ms;
    return restored_ms >= 0;
}

static const char *mark(void)
{
    bool leased = has_journal();
    bool changed = count_differences(false) > 0;
    restored_ms = leased || changed ? -1 : 0;
    mark_ms = now_ms();
    return changed ? "changed" : leased ? "leased" : "idle";
}

static void await_restoration(long least_ms, long most_ms)
{
    while (now_ms() - mark_ms < (is_restored() ? least_ms : most_ms))
        usleep(POLL_US);
    printf("%ld", restored_ms);
}

static void await_end(long most_ms)
{
    long ended_ms = -1;
    for (; ended_ms < 0 && now_ms() - mark_ms < most_ms; usleep(POLL_US))
        if (is_restored() && count_paths(DOMAINS_AND_UNITS, false) == 0 &&
            count_processes(false, NULL, 0) == 0 && is_restored())
            ended_ms = now_ms() - mark_ms;
    printf("%ld %ld", restored_ms, ended_ms);
}

static bool answer(char *request)
{
    char *rest = request + strcspn(request, " ");
    if (*rest)
        *rest++ = '\0';
    if (strcmp(request, "snapshot") == 0) {
        printf("%zu", take_snapshot());
    } else if (strcmp(request, "mark") == 0) {
        printf("%s", mark());
    } else if (strcmp(request, "restored") == 0) {
        long least_ms = strtol(rest, &rest, 10);
        await_restoration(least_ms, strtol(rest, NULL, 10));
    } else if (strcmp(request, "ended") == 0) {
        await_end(strtol(rest, NULL, 10));
    } else if (strcmp(request, "differences") == 0) {
        count_differences(true);
        if (has_journal())
            printf(JOURNAL);
    } else if (strcmp(request, "processes") == 0) {
        count_processes(true, NULL, 0);
        count_paths(DOMAINS_AND_UNITS, true);
    } else if (strcmp(request, "files") == 0) {
        count_paths(FILES, true);
    } else if (strcmp(request, "kill") == 0) {
        printf("%d", count_processes(false, rest, SIGKILL));
    } else if (strcmp(request, "stop") == 0) {
        printf("%d", count_processes(false, rest, SIGSTOP));
    } else if (strcmp(request, "continue") == 0) {
        printf("%d", count_processes(false, rest, SIGCONT));
    } else if (strcmp(request, "count") == 0) {
        printf("%d", count_processes(false, rest, 0));
    } else if (strcmp(request, "frozen") == 0) {
        is_disk_frozen = *rest == '1';
    } else {
        return false;
    }
    return putchar('\n') != EOF && fflush(stdout) == 0;
}

int main(void)
{
    if (access("/etc/vmtax-emulated-host", F_OK) != 0) {
        fputs("witness: this runs only on an emulated host\n", stderr);
        return 1;
    }
    for (char request[128]; fgets(request, sizeof request, stdin);) {
        request[strcspn(request, "\n")] = '\0';
        if (!answer(request))
            return 1;
    }
    return 0;
}
