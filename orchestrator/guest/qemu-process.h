/* A guest's QEMU as the host's kernel sees it, whatever libvirt believes. */
#pragma once

#include "guest/domain-xml.h"
#include "link/link.h"
#include "plan/placement.h"

/* Adds to `workers`, as int, the kernel's threads that work for it, such as vhost's. */
bool qemu_find_process(Link *host, const DomainSpec *domain, int *pid, GArray *workers,
                       GError **error);
/* Moves those to the housekeeping CPUs, unless libvirt's cgroup has. */
bool qemu_pin_workers(Link *host, const GArray *workers, const Pinning *pinning, GError **error);
/* Gives all the housekeeping CPUs to the workers, and to each thread that is no vCPU's. */
bool qemu_pin_other_threads(Link *host, int pid, const GArray *workers, const Pinning *pinning,
                            GError **error);
/*
 * Each vCPU's thread may run on just its allowed CPUs, and the main thread, the I/O threads,
 * vhost's and the workers only on the housekeeping CPUs.
 */
bool qemu_verify_pinning(Link *host, int pid, const GArray *workers, const DomainSpec *domain,
                         GError **error);
/* These two do the same from the contents of /proc/PID/task/TID/status by path. */
bool qemu_verify_threads(GHashTable *statuses, int pid, const Pinning *pinning, GError **error);
bool qemu_verify_io_threads(GHashTable *statuses, int count, const Pinning *pinning,
                            GError **error);
/* Among its own threads and its workers. */
bool qemu_count_vhost_threads(Link *host, int pid, const GArray *workers, int *count,
                              GError **error);
bool qemu_verify_huge_pages(Link *host, int pid, uint64_t memory_mib, GError **error);
/* With too few descriptors, QEMU would serve a disk by a slower path and say so only in its log. */
bool qemu_verify_open_files(Link *host, int pid, const DomainSpec *domain, GError **error);
/* By QEMU's numa_maps, each cell's memory is bound to its node, is there, and has been touched. */
bool qemu_verify_memory(const char *numa_maps, const Pinning *pinning, GError **error);
