/*
 * Nothing of a guest may outlast a run that is killed. So its files are unlinked as soon as QEMU
 * has opened them, its login key never touches a disk, and QEMU has owners that see us die: the
 * daemon, and the host's agent for when there is none or it has been restarted.
 */
#include "guest/guest.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/pattern.h"
#include "base/progress.h"
#include "guest/devices.h"
#include "guest/qemu-process.h"
#include "guest/sweep.h"

#include <libvirt/virterror.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define GONE_TIMEOUT_US (60 * G_TIME_SPAN_SECOND)
#define GONE_POLL_US (100 * G_TIME_SPAN_MILLISECOND)
#define START_ATTEMPTS 8
#define LOWEST_PORT 20000
#define HIGHEST_PORT 32000 /* below the range that the kernel hands to clients */

GuestDisk *guest_disk_new(const GuestKind *kind, const ImageSpec *spec, Storage *storage)
{
    if (!storage)
        return NULL;
    GuestDisk *disk = g_new(GuestDisk, 1);
    *disk = (GuestDisk){ kind, storage, spec, .command_line = "" };
    return disk;
}

void guest_disk_free(GuestDisk *disk)
{
    if (!disk)
        return;
    storage_close(disk->storage);
    g_free(disk->kernel_path);
    g_free(disk->initrd_path);
    g_free(disk);
}

GuestRequest guest_request(const GuestDisk *disk, const Facts *host, const GuestSpec *hardware,
                           const Pinning *pinning)
{
    const Storage *storage = disk->storage;
    const Hypervisor *hypervisor = storage->hypervisor;
    GuestRequest request = {
        .disk = disk,
        .domain = {
            .uuid = hypervisor->driver == DRIVER_SYSTEM ? GUEST_UUID : NULL,
            .emulated = hypervisor->why_emulated != NULL,
            .amd_host = facts_has_cpu_flag(host, "svm"),
            .makes_thread_contexts = hypervisor->makes_thread_contexts,
            .pinning = pinning,
            .hardware = hardware,
            .traits = disk->kind->traits,
            .chassis = disk->chassis,
            .firmware = disk->firmware,
            .kernel_path = disk->kernel_path,
            .initrd_path = disk->initrd_path,
            .disk_path = storage->base_path,
            .base_path = storage->is_base_foreign ? storage->base_path : NULL,
            .base_format = storage->base_format,
            .keeps_base_owner = storage->is_base_foreign,
        },
        .patience = host->is_emulated || hypervisor->why_emulated ? EMULATED_PATIENCE : 1,
        .abort_fd = -1,
    };
    g_snprintf(request.domain.name, DOMAIN_NAME_SIZE, GUEST_NAME_PREFIX "%08x-0", g_random_int());
    return request;
}

void guest_enter_stage(const Guest *guest, GuestStage stage)
{
    if (guest->request.stage)
        *guest->request.stage = stage;
}

int guest_boot_timeout_s(const Guest *guest)
{
    int64_t chosen_s = guest->request.disk->spec->boot_limit_s;
    if (chosen_s)
        return (int)MIN(chosen_s, G_MAXINT / 1000);
    return guest->kind->boot_limit_s * guest->request.patience;
}

static const char *add_file(Guest *guest, const char *part, FileSpec spec, GError **error)
{
    g_autofree char *name = g_strjoin(".", guest->request.domain.name, part, NULL);
    spec.name = name;
    char *path = storage_make_file(guest->request.disk->storage, spec, error);
    if (path)
        g_ptr_array_add(guest->files, path);
    return path;
}

const char *guest_add_file(Guest *guest, const char *part, GBytes *content, GError **error)
{
    g_autoptr(GBytes) taken = content;
    return taken ? add_file(guest, part, (FileSpec){ .content = taken }, error) : NULL;
}

bool guest_add_overlay(Guest *guest, DomainSpec *domain, GError **error)
{
    const Storage *storage = guest->request.disk->storage;
    const FileSpec spec = { .bytes = storage->base_bytes,
                            .backing = storage->base_path,
                            .backing_format = storage->base_format };
    domain->disk_path = add_file(guest, "qcow2", spec, error);
    return domain->disk_path != NULL;
}

bool guest_add_disks(Guest *guest, DomainSpec *domain, GError **error)
{
    const FileSpec spec = { .bytes = guest->request.scratch_mib << 20, .is_allocated = true };
    if (guest_add_overlay(guest, domain, error))
        domain->scratch_path = add_file(guest, "scratch", spec, error);
    return domain->scratch_path != NULL;
}

/* libvirt takes a moment to forget a guest that ended by itself. Until then its UUID is taken. */
static void await_forgotten(const Hypervisor *hypervisor, const char *uuid)
{
    int64_t deadline_us = g_get_monotonic_time() + GONE_TIMEOUT_US;
    while (interrupt_check(NULL) && g_get_monotonic_time() < deadline_us) {
        g_autoptr(virDomain) last = virDomainLookupByUUIDString(hypervisor->connection, uuid);
        if (!last)
            return;
        g_usleep(GONE_POLL_US);
    }
}

/* 0 if libvirt names none, or if a filter on our system calls keeps us from vsock. */
static unsigned find_context_id(const Guest *guest, virDomain *domain)
{
    if (!link_lab(guest->host)) {
        int trial = socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (trial < 0)
            return 0;
        close(trial);
    }
    g_autofree char *xml = virDomainGetXMLDesc(domain, 0);
    g_autofree char *number = pattern_fetch("<cid [^>]*address='(\\d+)'", xml, 1);
    return number ? (unsigned)g_ascii_strtoull(number, NULL, 10) : 0;
}

/* After a failure, libvirt's error is still to be read. */
static virDomain *create_reachable(Guest *guest, DomainSpec *spec)
{
    Hypervisor *hypervisor = guest->hypervisor;
    unsigned flags = VIR_DOMAIN_START_PAUSED | VIR_DOMAIN_START_VALIDATE;
    if (hypervisor->driver != DRIVER_EMBEDDED)
        flags |= VIR_DOMAIN_START_AUTODESTROY;
    /* Only starting QEMU can tell that vsock works, or that a port is free. */
    for (int attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        if (spec->uuid)
            await_forgotten(hypervisor, spec->uuid);
        spec->ssh_port = g_random_int_range(LOWEST_PORT, HIGHEST_PORT);
        g_autofree char *xml = domain_xml(spec);
        g_autoptr(virDomain) domain = virDomainCreateXML(hypervisor->connection, xml, flags);
        if (domain && spec->has_vsock)
            guest->context_id = find_context_id(guest, domain);
        if (domain && (!spec->has_vsock || guest->context_id))
            return g_steal_pointer(&domain);
        if (domain)
            virDomainDestroy(domain);
        else if (!pattern_matches(spec->has_vsock ? "vsock|guest cid" : "host forwarding rule",
                                  virGetLastErrorMessage()))
            break;
        hypervisor->has_failed_vsock |= spec->has_vsock;
        spec->has_vsock = false;
    }
    return NULL;
}

/* What the host lacks, by a pattern in libvirt's error. */
static const struct {
    const char *pattern;
    const char *explanation;
} obstacles[] = {
    { "'user' is not compiled",
      "this QEMU has no user network (SLIRP); without that, only the image that vmtax builds can "
      "run, offline, on a host with /dev/vhost-vsock (modprobe vhost_vsock)" },
    { "no network with matching name",
      "libvirt has no network of the study's name; 'virsh net-list --all' lists them" },
    { "network '.*' is not active",
      "the study's network is stopped; start it with 'virsh net-start'" },
    { "reading initrd.*mmap\\(\\) failed: Permission denied",
      "QEMU may not map the guest's initrd; if SELinux denies it, as Debian's policy does, put the "
      "line '(allow svirt_t virt_content_t (file (map)))' into initrd.cil, and run 'semodule -i "
      "initrd.cil'" },
    { "prior to exec.*Cannot delete directory '\\S*/libvirt/qemu/",
      "libvirt cannot give QEMU a mount namespace; if SELinux denies it, as Debian's policy does, "
      "set 'namespaces = []' in /etc/libvirt/qemu.conf, and restart libvirt" },
};

static virDomain *create_paused(Guest *guest, DomainSpec *spec, GError **error)
{
    virDomain *domain = create_reachable(guest, spec);
    if (domain)
        return domain;
    for_each_row(obstacle, obstacles)
        if (pattern_matches(obstacle->pattern, virGetLastErrorMessage()))
            return null_after(fail(error, "%s", obstacle->explanation));
    if (!strstr(virGetLastErrorMessage(), "O_DIRECT")) {
        g_autofree char *reason = g_strchomp(text_printable(virGetLastErrorMessage(), -1));
        return null_after(fail(error, "cannot start the guest: %s%s", reason,
                               guest->qemu ? hypervisor_advise_on_qemu(guest->hypervisor) : ""));
    }
    guest_enter_stage(guest, GUEST_OPENING_DIRECTLY);
    fail(error, "the file system of %s has no direct I/O; %s, or give the study another disk-cache",
         guest->request.disk->storage->directory,
         guest->hypervisor->driver == DRIVER_SYSTEM
             ? "put that directory on a disk"
             : "set VMTAX_CACHE_DIR to a directory on a disk");
    return NULL;
}

static bool start_paused(Guest *guest, GError **error)
{
    const Storage *storage = guest->request.disk->storage;
    DomainSpec spec = guest->request.domain;
    if (!devices_check_models(&spec, error))
        return false;
    if (spec.hardware->qemu) {
        guest->qemu = hypervisor_find_qemu(guest->hypervisor, spec.hardware->qemu, error);
        if (!guest->qemu)
            return false;
    }
    int page_mib = spec.hardware->huge_page_mib;
    if (page_mib && guest->hypervisor->driver == DRIVER_SYSTEM) {
        g_autofree char *mounts = link_read_file(guest->host, "/proc/mounts", NULL);
        g_autofree char *pattern = g_strdup_printf(" hugetlbfs \\S*pagesize=%dM\\b", page_mib);
        spec.has_huge_page_mount = pattern_matches(pattern, mounts);
    }
    if (spec.chassis.is_uefi) {
        g_autofree char *name = g_strconcat(spec.name, ".nvram", NULL);
        char *path = storage_name_file(storage, name);
        g_ptr_array_add(guest->files, path);
        spec.variables_path = path;
    }
    if (!guest->kind->add_files || guest->kind->add_files(guest, &spec, error))
        guest->domain = create_paused(guest, &spec, error);
    else
        fail_prefix(error, "cannot make the guest's disks");
    guest->ssh_port = spec.ssh_port;
    bool is_started =
        guest->domain &&
        qemu_find_process(guest->host, &spec, &guest->qemu_pid, guest->workers, error) &&
        link_own_process(guest->host, guest->qemu_pid, error);

    for_each(const char, path, guest->files)
        storage_discard(storage, path);
    g_ptr_array_set_size(guest->files, 0);
    return is_started;
}

Guest *guest_create(const GuestRequest *request, GError **error)
{
    const Pinning *pinning = request->domain.pinning;
    Hypervisor *hypervisor = request->disk->storage->hypervisor;
    Link *host = hypervisor->host;
    g_autoptr(Guest) guest = g_new(Guest, 1);
    *guest = (Guest){
        .request = *request,
        .kind = request->disk->kind,
        .hypervisor = hypervisor,
        .host = host,
        .pinning = pinning,
        .key = link_key_new(error),
        .files = texts_new(),
        .workers = g_array_new(false, false, sizeof(int)),
        .abort_fd = -1,
        .keeps_log = true,
    };
    guest_enter_stage(guest, GUEST_STARTING);
    if (!guest->key || !start_paused(guest, error) ||
        !qemu_verify_open_files(host, guest->qemu_pid, &request->domain, error) ||
        !devices_verify_vhost(guest, error))
        return NULL;
    if (guest->qemu &&
        !qemu_binary_verify_running(host, guest->qemu, guest->domain, guest->qemu_pid,
                                    &guest->is_program_unseen, error))
        return NULL;
    guest_enter_stage(guest, GUEST_PINNING);
    if (!qemu_pin_workers(host, guest->workers, pinning, error) ||
        !guest_verify_pinning(guest, error))
        return NULL;
    if (request->domain.hardware->huge_page_mib &&
        !qemu_verify_huge_pages(host, guest->qemu_pid, pinning->memory_mib, error))
        return NULL;
    return g_steal_pointer(&guest);
}

Guest *guest_launch(const GuestRequest *request, GError **error)
{
    g_autoptr(Guest) guest = guest_create(request, error);
    if (!guest)
        return NULL;
    guest_enter_stage(guest, GUEST_BOOTING);
    guest->console = console_attach(guest->domain, error);
    if (!guest->console)
        return NULL;
    /* An epoll descriptor is readable as soon as any of its members is. */
    struct epoll_event readable = { .events = EPOLLIN };
    guest->abort_fd = epoll_create1(EPOLL_CLOEXEC);
    const int members[] = { console_ended_fd(guest->console), request->abort_fd };
    for_each_row(member, members)
        if (*member >= 0 && epoll_ctl(guest->abort_fd, EPOLL_CTL_ADD, *member, &readable) != 0)
            return null_after(fail_errno(error, "cannot watch the guest"));

    if (virDomainResume(guest->domain) < 0)
        return null_after(hypervisor_fail(error, "cannot start the guest"));
    return g_steal_pointer(&guest);
}

bool guest_await(Guest *guest, GError **error)
{
    if (!guest->kind->log_in(guest, error))
        return guest_explain(guest, error);
    guest_enter_stage(guest, GUEST_MOUNTING);
    if (!guest->kind->settle(guest, error))
        return guest_explain(guest, error);
    guest->keeps_log = false;
    return true;
}

Guest *guest_boot(const GuestRequest *request, GError **error)
{
    g_autoptr(Guest) guest = guest_launch(request, error);
    return guest && guest_await(guest, error) ? g_steal_pointer(&guest) : NULL;
}

bool guest_verify_pinning(Guest *guest, GError **error)
{
    if (!qemu_verify_pinning(guest->host, guest->qemu_pid, guest->workers, &guest->request.domain,
                             error))
        return false;
    if (!guest->pinning->binds_memory)
        return true;
    g_autofree char *path = g_strdup_printf("/proc/%d/numa_maps", guest->qemu_pid);
    g_autoptr(GError) problem = NULL;
    g_autofree char *numa_maps = link_read_file(guest->host, path, &problem);
    /* Only root may read that of another user's QEMU. */
    if (!numa_maps && (link_uid(guest->host) == 0 || !error_is(problem, ERROR_FAILED) ||
                       link_is_broken(guest->host)))
        return fail_with(error, &problem);
    guest->is_memory_unverified = !numa_maps;
    return !numa_maps || qemu_verify_memory(numa_maps, guest->pinning, error);
}

bool guest_suspend(const Guest *guest, GError **error)
{
    return virDomainSuspend(guest->domain) == 0 || hypervisor_fail(error, "cannot pause the guest");
}

/* Through libvirt, since its cpusets would hold the threads where they were. */
static bool pin_anew(const Guest *guest, GError **error)
{
    const Pinning *pinning = guest->pinning;
    /* A CpuSet has the layout of libvirt's map. */
    CpuSet cpus = pinning->housekeeping;
    unsigned char *map = (unsigned char *)&cpus;
    const unsigned live = VIR_DOMAIN_AFFECT_LIVE;
    bool is_done = virDomainPinEmulator(guest->domain, map, sizeof cpus, live) == 0;
    for (int id = 1; is_done && id <= domain_io_threads(&guest->request.domain); id++)
        is_done = virDomainPinIOThread(guest->domain, (unsigned)id, map, sizeof cpus, live) == 0;
    for (int vcpu = 0; is_done && vcpu < pinning->vcpus; vcpu++) {
        cpus = pinning_allowed_cpus(pinning, vcpu);
        is_done = virDomainPinVcpuFlags(guest->domain, (unsigned)vcpu, map, sizeof cpus, live) == 0;
    }
    if (!is_done)
        return hypervisor_fail(error, "cannot pin the guest anew");
    return qemu_pin_other_threads(guest->host, guest->qemu_pid, guest->workers, pinning, error);
}

bool guest_wake(Guest *guest, const Pinning *pinning, GError **error)
{
    bool has_moved = !cpuset_equal(&pinning->guest_cpus, &guest->pinning->guest_cpus) ||
                     !cpuset_equal(&pinning->housekeeping, &guest->pinning->housekeeping);
    guest->pinning = guest->request.domain.pinning = pinning;
    if ((has_moved && !pin_anew(guest, error)) || !guest_verify_pinning(guest, error))
        return false;
    return virDomainResume(guest->domain) == 0 || hypervisor_fail(error, "cannot wake the guest");
}

bool guest_inspect(Guest *guest, Inspection *inspection, GError **error)
{
    *inspection = (Inspection){ .doubts = texts_new(), .threads = guest->pinning->vcpus };
    return guest->kind->inspect(guest, inspection, error);
}

void guest_inspection_clear(Inspection *inspection)
{
    json_decref(inspection->system);
    g_clear_pointer(&inspection->doubts, g_ptr_array_unref);
}

bool guest_pause(const Guest *guest, int ms, GError **error)
{
    struct pollfd waits[] = {
        { .fd = guest->abort_fd, .events = POLLIN },
        { .fd = interrupt_fd(), .events = POLLIN },
    };
    progress_postpone_heartbeat(g_get_monotonic_time() + ms * G_TIME_SPAN_MILLISECOND);
    poll(waits, G_N_ELEMENTS(waits), ms);
    return interrupt_check(error) &&
           (!waits[0].revents || fail(error, "the guest stopped while booting"));
}

bool guest_explain(Guest *guest, GError **error)
{
    if (!error || !*error || error_is(*error, ERROR_INTERRUPTED))
        return false;
    guest->keeps_log = true;
    g_autofree char *tail = console_tail(guest->console);
    g_autoptr(GError) bare = g_steal_pointer(error);
    if (!*tail)
        return fail(error, "%s; its console is empty", bare->message);
    return fail(error, "%s; its console ends with:\n%s", bare->message, tail);
}

static bool qemu_lives(const Guest *guest)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", guest->qemu_pid);
    g_autofree char *program = link_read_file(guest->host, path, NULL);
    return program && *program;
}

bool guest_stop(Guest *guest, GError **error)
{
    g_clear_pointer(&guest->console, console_detach);
    g_autoptr(GError) problem = NULL;
    if (guest->domain && virDomainDestroy(guest->domain) < 0)
        hypervisor_fail(&problem, "cannot stop the guest");
    g_clear_pointer(&guest->link, link_close);
    if (guest->domain && !guest->keeps_log && (!problem || guest->has_powered_off)) {
        /* libvirt writes a last line to the log before it forgets the guest. */
        char uuid[VIR_UUID_STRING_BUFLEN];
        if (virDomainGetUUIDString(guest->domain, uuid) == 0)
            await_forgotten(guest->hypervisor, uuid);
        sweep_log(guest->hypervisor, virDomainGetName(guest->domain));
    }
    g_clear_pointer(&guest->domain, virDomainFree);
    /* A QEMU that died cannot be destroyed, and one that outlived its daemon has a new handle. */
    if (!problem || !qemu_lives(guest))
        return true;
    if (hypervisor_revive(guest->hypervisor, NULL))
        g_strfreev(sweep_guests(guest->hypervisor, NULL));
    return !qemu_lives(guest) || fail(error, "%s", problem->message);
}

void guest_destroy(Guest *guest)
{
    if (!guest)
        return;
    guest_stop(guest, NULL);
    if (guest->abort_fd >= 0)
        close(guest->abort_fd);
    link_key_free(guest->key);
    g_ptr_array_unref(guest->files);
    g_array_unref(guest->workers);
    g_free(guest->host_key);
    g_free(guest);
}
