/* What the host's kernel says of one of its processes. */
#pragma once

#include "link/link.h"

#define PROCESS_CPUS_PATTERN "^Cpus_allowed_list:\t(.*)$" /* for the file "status" */

/* What `pattern` captures in /proc/PROCESS/FILE. */
char *process_read_field(Link *host, const char *process, const char *file, const char *pattern,
                         GError **error);
/* QEMU names its vCPUs' threads "CPU 3/KVM" or "CPU 3/TCG". -1 for any other name. */
int process_vcpu_of_thread(const char *name);
/* The user's and the system's time in the text of a task's "stat". NAN for NULL or other text. */
double process_cpu_seconds(const char *stat);
