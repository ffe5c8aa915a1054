/*
 * Nothing of a guest may outlast a run that is killed. So its files are unlinked as soon as QEMU
 * has opened them, its keys never touch a disk, and QEMU has owners that see us die: the daemon,
 * and the host's agent for when there is none or it has been restarted.
 */
#include "guest/guest.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "base/texts.h"
#include "guest/boot-files.h"
#include "guest/domain-xml.h"
#include "guest/entry.h"
#include "guest/logs.h"
#include "guest/qemu-process.h"
#include "guest/windows.h"

#include <libvirt/virterror.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define KEY_PARAMETER "vmtax.key="
#define GONE_TIMEOUT_US (60 * G_TIME_SPAN_SECOND)
#define GONE_POLL_US (100 * G_TIME_SPAN_MILLISECOND)
#define PORT_ATTEMPTS 8
#define LOWEST_PORT 20000
#define HIGHEST_PORT 32000 /* below the range that the kernel hands to clients */

static void enter(const GuestRequest *request, GuestStage stage)
{
    if (request->stage)
        *request->stage = stage;
}

const Original *guest_original(const GuestRequest *request)
{
    return request->windows ? request->windows : &request->image->original;
}

/* libvirt takes a moment to forget a guest that ended by itself, and until then its UUID is taken.
 */
static void await_forgotten(const Hypervisor *hypervisor, const char *uuid)
{
    int64_t deadline_us = g_get_monotonic_time() + GONE_TIMEOUT_US;
    while (interrupt_check(NULL) && g_get_monotonic_time() < deadline_us) {
        virDomain *last = virDomainLookupByUUIDString(hypervisor->connection, uuid);
        if (!last)
            return;
        virDomainFree(last);
        g_usleep(GONE_POLL_US);
    }
}

static virDomain *create_paused(const GuestRequest *request, DomainSpec *spec, GError **error)
{
    const Hypervisor *hypervisor = request->hypervisor;
    unsigned flags = VIR_DOMAIN_START_PAUSED | VIR_DOMAIN_START_VALIDATE;
    if (hypervisor->driver != DRIVER_EMBEDDED)
        flags |= VIR_DOMAIN_START_AUTODESTROY;
    if (spec->uuid)
        await_forgotten(hypervisor, spec->uuid);
    /* Only QEMU's own bind can tell that a port is free. */
    for (int attempt = 0; attempt < PORT_ATTEMPTS; attempt++) {
        spec->ssh_port = g_random_int_range(LOWEST_PORT, HIGHEST_PORT);
        g_autofree char *xml = domain_xml(spec);
        virDomain *domain = virDomainCreateXML(hypervisor->connection, xml, flags);
        if (domain)
            return domain;
        if (!strstr(virGetLastErrorMessage(), "host forwarding rule"))
            break;
    }
    if (!strstr(virGetLastErrorMessage(), "O_DIRECT")) {
        fail_libvirt(error, "cannot start the guest");
        return NULL;
    }
    enter(request, GUEST_OPENING_DIRECTLY);
    fail(error, "the file system of %s has no direct I/O; %s, or give the study another disk-cache",
         request->storage->directory,
         hypervisor->driver == DRIVER_SYSTEM ? "put that directory on a disk"
                                             : "set VMTAX_CACHE_DIR to a directory on a disk");
    return NULL;
}

/* The user's own system takes the key from its command line. */
static GStrv list_parameters(const GuestRequest *request, const LinkKey *key)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *own_key =
        g_strconcat(KEY_PARAMETER, strchr(link_key_public(key), ' ') + 1, NULL);
    if (request->own)
        g_strv_builder_add(words, own_key);
    for (const char *const *word = request->parameters; word && *word; word++)
        g_strv_builder_add(words, *word);
    return g_strv_builder_end(words);
}

static bool has_huge_page_mount(const GuestRequest *request)
{
    int page_mib = request->hardware->huge_page_mib;
    if (!page_mib || request->hypervisor->driver != DRIVER_SYSTEM)
        return false;
    g_autofree char *mounts = link_read_file(request->hypervisor->host, "/proc/mounts", NULL);
    g_autofree char *pattern = g_strdup_printf(" hugetlbfs \\S*pagesize=%dM\\b", page_mib);
    return mounts && g_regex_match_simple(pattern, mounts, G_REGEX_RAW, 0);
}

static bool start_paused(Guest *guest, const GuestRequest *request, const LinkKey *key,
                         GError **error)
{
    const Storage *storage = request->storage;
    g_auto(BootFiles) files = { 0 };
    if (!boot_files_make(request, key, &files, error))
        return false;
    g_auto(GStrv) parameters = list_parameters(request, key);
    g_autofree char *mac = entry_network_mac(request);
    DomainSpec spec = {
        .name = request->name,
        .uuid = request->hypervisor->driver == DRIVER_SYSTEM ? GUEST_UUID : NULL,
        .emulated = request->hypervisor->why_emulated != NULL,
        .is_windows = request->windows != NULL,
        .amd_host = request->amd_host,
        .makes_thread_contexts = request->hypervisor->makes_thread_contexts,
        .has_huge_page_mount = has_huge_page_mount(request),
        .pinning = request->pinning,
        .hardware = request->hardware,
        .features = request->features,
        .chassis = guest_original(request)->chassis,
        .firmware = guest_original(request)->firmware,
        .variables_path = files.variables,
        .kernel_path = files.kernel ? files.kernel : storage->kernel_path,
        .initrd_path = files.initrd ? files.initrd : storage->initrd_path,
        .parameters = (const char *const *)parameters,
        .disk_path = files.overlay ? files.overlay : storage->base_path,
        .base_path = request->own && !storage->is_base_foreign ? NULL : storage->base_path,
        .base_format = storage->base_format,
        .keeps_base_owner = storage->is_base_foreign,
        .scratch_path = files.scratch,
        .seed_path = files.seed,
        .tap = request->tap,
        .network_mac = mac,
        .has_route_out = request->has_route_out,
    };
    guest->domain = create_paused(request, &spec, error);
    guest->ssh_port = spec.ssh_port;
    return guest->domain &&
           qemu_find_process(guest->host, request->name, &guest->qemu_pid, guest->workers, error) &&
           link_own_process(guest->host, guest->qemu_pid, error);
}

/* An epoll descriptor is readable as soon as any of its members is. */
static bool watch_for_end(Guest *guest, int outer_abort_fd, GError **error)
{
    struct epoll_event readable = { .events = EPOLLIN };
    guest->abort_fd = epoll_create1(EPOLL_CLOEXEC);
    const int members[] = { console_ended_fd(guest->console), outer_abort_fd };
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (members[i] >= 0 &&
            epoll_ctl(guest->abort_fd, EPOLL_CTL_ADD, members[i], &readable) != 0)
            return fail_errno(error, "cannot watch the guest");
    return true;
}

Guest *guest_create(const GuestRequest *request, const LinkKey *key, GError **error)
{
    const Pinning *pinning = request->pinning;
    Link *host = request->hypervisor->host;
    g_autoptr(Guest) guest = g_new(Guest, 1);
    *guest = (Guest){
        .hypervisor = request->hypervisor,
        .host = host,
        .pinning = pinning,
        .workers = g_array_new(false, false, sizeof(int)),
        .abort_fd = -1,
        .keeps_log = true,
    };
    enter(request, GUEST_STARTING);
    if (!start_paused(guest, request, key, error) ||
        !qemu_verify_open_files(host, guest->qemu_pid, pinning->vcpus, error))
        return NULL;
    enter(request, GUEST_PINNING);
    if (!qemu_pin_workers(host, guest->workers, pinning, error) ||
        !guest_verify_pinning(guest, error))
        return NULL;
    if (request->hardware->huge_page_mib &&
        !qemu_verify_huge_pages(host, guest->qemu_pid, pinning->memory_mib, error))
        return NULL;
    return g_steal_pointer(&guest);
}

Guest *guest_boot(const GuestRequest *request, GError **error)
{
    g_autoptr(LinkKey) key = link_key_new(error);
    g_autoptr(Guest) guest = key ? guest_create(request, key, error) : NULL;
    if (!guest)
        return NULL;
    enter(request, GUEST_BOOTING);
    guest->console = console_attach(guest->domain, error);
    if (!guest->console || !watch_for_end(guest, request->abort_fd, error))
        return NULL;
    if (virDomainResume(guest->domain) < 0) {
        fail_libvirt(error, "cannot start the guest");
        return NULL;
    }
    bool is_in = entry_log_in(guest, request, key, error);
    if (is_in)
        enter(request, GUEST_MOUNTING);
    if (!is_in || !(request->windows ? windows_apply : entry_settle)(guest, request, error)) {
        guest_explain(guest, error);
        return NULL;
    }
    guest->keeps_log = false;
    return g_steal_pointer(&guest);
}

bool guest_verify_pinning(Guest *guest, GError **error)
{
    if (!qemu_verify_pinning(guest->host, guest->qemu_pid, guest->workers, guest->pinning, error))
        return false;
    if (!guest->pinning->binds_memory)
        return true;
    g_autofree char *numa_maps = NULL;
    if (!qemu_read_memory_map(guest->host, guest->qemu_pid, &numa_maps, error))
        return false;
    guest->is_memory_unverified = !numa_maps;
    return !numa_maps || qemu_verify_memory(numa_maps, guest->pinning, error);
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

bool guest_is_named(const char *name)
{
    return g_regex_match_simple("^" GUEST_NAME_PREFIX "[0-9a-f]{8}-[0-9]+\\z", name, G_REGEX_RAW,
                                0);
}

GStrv guest_sweep(const Hypervisor *hypervisor, GError **error)
{
    virDomain **domains = NULL;
    int count = virConnectListAllDomains(hypervisor->connection, &domains,
                                         VIR_CONNECT_LIST_DOMAINS_TRANSIENT);
    if (count < 0) {
        fail_libvirt(error, "cannot list the running VMs");
        return NULL;
    }
    GPtrArray *destroyed = g_ptr_array_new();
    for (int i = 0; i < count; i++) {
        const char *name = virDomainGetName(domains[i]);
        if (guest_is_named(name) && virDomainDestroy(domains[i]) == 0)
            g_ptr_array_add(destroyed, g_strdup(name));
        virDomainFree(domains[i]);
    }
    free(domains);
    return texts_end(destroyed);
}

bool guest_power_off(Guest *guest, int timeout_s, GError **error)
{
    /* The link may go before the answer comes. */
    const Command command = { (const char *[]){ "systemctl", "poweroff", "--no-block", NULL },
                              .timeout_ms = (int64_t)timeout_s * 1000 };
    g_autoptr(CommandResult) answer = link_run(guest->link, &command, NULL);
    struct pollfd waits[] = {
        { .fd = console_ended_fd(guest->console), .events = POLLIN },
        { .fd = interrupt_fd(), .events = POLLIN },
    };
    poll(waits, G_N_ELEMENTS(waits), timeout_s * 1000);
    if (!interrupt_check(error))
        return false;
    if (waits[0].revents) {
        guest->has_powered_off = true;
        return guest_stop(guest, error);
    }
    fail(error, "the guest has not powered off in %d s", timeout_s);
    return guest_explain(guest, error);
}

/* libvirt writes a last line to the log before it forgets the guest. */
static void remove_log(const Guest *guest)
{
    char uuid[VIR_UUID_STRING_BUFLEN];
    if (virDomainGetUUIDString(guest->domain, uuid) == 0)
        await_forgotten(guest->hypervisor, uuid);
    logs_remove(guest->hypervisor, virDomainGetName(guest->domain));
}

bool guest_stop(Guest *guest, GError **error)
{
    g_clear_pointer(&guest->console, console_detach);
    g_autoptr(GError) problem = NULL;
    if (guest->domain && virDomainDestroy(guest->domain) < 0)
        fail_libvirt(&problem, "cannot stop the guest");
    g_clear_pointer(&guest->link, link_close);
    if (guest->domain && !guest->keeps_log && (!problem || guest->has_powered_off))
        remove_log(guest);
    g_clear_pointer(&guest->domain, virDomainFree);
    /* One that died by itself cannot be destroyed. One that outlived its daemon has a new handle.
     */
    if (!problem || !qemu_lives(guest))
        return true;
    if (hypervisor_revive(guest->hypervisor, NULL))
        g_strfreev(guest_sweep(guest->hypervisor, NULL));
    return !qemu_lives(guest) || fail(error, "%s", problem->message);
}

void guest_destroy(Guest *guest)
{
    if (!guest)
        return;
    guest_stop(guest, NULL);
    if (guest->abort_fd >= 0)
        close(guest->abort_fd);
    g_array_unref(guest->workers);
    g_free(guest->host_key);
    g_free(guest);
}
