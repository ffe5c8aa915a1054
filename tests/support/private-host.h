/*
 * A host for the real guardian, in private namespaces where the kernel's files are plain ones.
 * Nothing there can reach the real host, even as root.
 */
#pragma once

#include "base/error.h"
#include "link/guardian.h"

#define FLUSH "/sys/module/kvm_intel/parameters/vmentry_l1d_flush"
#define HUGE_PAGES "/sys/module/kvm/parameters/nx_huge_pages"
#define SMT "/sys/devices/system/cpu/smt/control"
#define CPU1 "/sys/devices/system/cpu/cpu1/online"
#define CPU3 "/sys/devices/system/cpu/cpu3/online"
#define PARENT_SET "/sys/fs/cgroup/cpuset/machine/cpuset.cpus"
#define CHILD_SET "/sys/fs/cgroup/cpuset/machine/a vm/cpuset.cpus"
#define IRQ "/proc/irq/9/smp_affinity_list"
#define ONLINE "/sys/devices/system/cpu/online"
#define JOURNAL "/var/lib/vmtax/journal"
#define MEMORY_JOURNAL "/run/vmtax/journal"

#define EVENTUALLY(condition)                                                                      \
    for (int tries = 0; !(condition); tries++, g_usleep(5000))                                     \
    g_assert_cmpint(tries, <, 6000)

/* New for each test. */
extern Link *host;
extern GPtrArray *notes;
extern GPtrArray *kept;

bool overwrite(const char *path, const char *text);
void put(const char *path, const char *text);
/* As the kernel changes a file: unlike put(), it is no write that the guardian hears of. */
void put_as_kernel(const char *path, const char *text);
char *get(const char *path);
bool holds(const char *path, const char *value);
void assert_as_found(void);
/* Asserts its code and a part of its message, and clears it. */
void take_error(GError **error, ErrorCode code, const char *text);
Guardian *try_start(int lease_s, GError **error);
/* Ends with what a kernel does by itself when SMT goes off. */
Guardian *start_and_change(int lease_s);
void release(Guardian *guardian);
/* A process that looks, in /proc, as if it held a VM. */
pid_t start_vm(const char *name);
void end_process(pid_t pid);

/* Returns the exit status of `body`, run in a child; in the second, as a namespace's process 1. */
int in_child(int (*body)(void));
int in_pid_namespace(int (*body)(void));
/* Gives the caller a /proc that shows its own PID namespace. Some containers forbid that. */
bool mount_own_proc(void);

typedef struct {
    const char *name;
    GTestFunc run;
} HostTest;

int private_host_main(int argc, char **argv, const HostTest *tests, size_t count);
