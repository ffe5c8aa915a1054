/*
 * Nothing of a guest may outlast a run that is killed. So its files are unlinked as soon as QEMU
 * has opened them, its keys never touch a disk, and QEMU has owners that see us die: the daemon,
 * and the host's agent for when there is none or it has been restarted.
 */
#include "guest/guest.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "guest/domain-xml.h"
#include "guest/initrd.h"
#include "guest/qemu-process.h"
#include "init.h"

#include <libvirt/virterror.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define BOOT_TIMEOUT_S 120
#define LOGIN_TIMEOUT_S 30
#define LONGEST_LOGIN_TIMEOUT_S 90 /* it is also how long a guest that hangs is waited for */
#define FORMAT_TIMEOUT_S 300
#define PORT_ATTEMPTS 8
#define LOWEST_PORT 20000
#define HIGHEST_PORT 32000 /* below the range that the kernel hands to clients */

typedef struct {
    Storage *storage;
    char *kernel; /* NULL for the image's own, which the storage keeps */
    char *initrd;
    char *overlay;
    char *scratch;
} VisitFiles;

static void discard_files(VisitFiles *files)
{
    char *paths[] = { files->kernel, files->initrd, files->overlay, files->scratch };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (paths[i])
            files->storage->operations->discard(files->storage, paths[i]);
        g_free(paths[i]);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VisitFiles, discard_files)

static char *make_kernel(const GuestRequest *request, const char *directory, GError **error)
{
    g_autofree char *name = g_strconcat(request->name, ".kernel", NULL);
    g_autofree char *path = g_build_filename(directory, "kernel", NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    g_autoptr(GBytes) content = file ? g_mapped_file_get_bytes(file) : NULL;
    return content ? request->storage->operations->make_file(request->storage, name, content, error)
                   : NULL;
}

static bool make_files(const GuestRequest *request, const LinkKey *key, VisitFiles *files,
                       GError **error)
{
    Storage *storage = request->storage;
    g_autofree char *initrd_name = g_strconcat(request->name, ".initrd", NULL);
    g_autofree char *overlay_name = g_strconcat(request->name, ".qcow2", NULL);
    g_autofree char *scratch_name = g_strconcat(request->name, ".scratch", NULL);
    g_autofree char *directory = image_kernel_directory(request->image->directory, request->kernel);
    if (request->kernel && !(files->kernel = make_kernel(request, directory, error)))
        return fail_prefix(error, "cannot give the guest the kernel %s", request->kernel);
    g_autoptr(GBytes) initrd = initrd_make(directory, link_key_public(key), error);
    if (initrd)
        files->initrd = storage->operations->make_file(storage, initrd_name, initrd, error);
    if (files->initrd)
        files->overlay = storage->operations->make_overlay(storage, overlay_name, error);
    if (files->overlay)
        files->scratch =
            storage->operations->make_scratch(storage, scratch_name, request->scratch_mib, error);
    return files->scratch || fail_prefix(error, "cannot make the guest's disks");
}

static void enter(const GuestRequest *request, GuestStage stage)
{
    if (request->stage)
        *request->stage = stage;
}

static virDomain *create_paused(const GuestRequest *request, DomainSpec *spec, GError **error)
{
    const Hypervisor *hypervisor = request->hypervisor;
    unsigned flags = VIR_DOMAIN_START_PAUSED | VIR_DOMAIN_START_VALIDATE;
    if (hypervisor->driver != DRIVER_EMBEDDED)
        flags |= VIR_DOMAIN_START_AUTODESTROY;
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

static bool start_paused(Guest *guest, const GuestRequest *request, const LinkKey *key,
                         int *ssh_port, GError **error)
{
    g_auto(VisitFiles) files = { .storage = request->storage };
    if (!make_files(request, key, &files, error))
        return false;
    DomainSpec spec = {
        .name = request->name,
        .emulated = request->hypervisor->why_emulated != NULL,
        .amd_host = request->amd_host,
        .pinning = request->pinning,
        .parameters = request->parameters,
        .features = request->features,
        .kernel_path = files.kernel ? files.kernel : request->storage->kernel_path,
        .initrd_path = files.initrd,
        .base_path = request->storage->base_path,
        .overlay_path = files.overlay,
        .scratch_path = files.scratch,
        .scratch_cache = request->scratch_cache,
        .tap = request->tap,
    };
    guest->domain = create_paused(request, &spec, error);
    *ssh_port = spec.ssh_port;
    if (!guest->domain || !qemu_find_process(guest->host, request->name, &guest->qemu_pid, error))
        return false;
    return link_own_process(guest->host, guest->qemu_pid, error);
}

static bool log_in(Guest *guest, const GuestRequest *request, const LinkKey *key, int ssh_port,
                   GError **error)
{
    g_autofree char *host_key = console_await_host_key(
        guest->console, BOOT_TIMEOUT_S * request->patience, guest->abort_fd, error);
    if (!host_key)
        return false;
    enter(request, GUEST_LOGGING_IN);
    const GuestLogin login = {
        .lab = link_lab(guest->host),
        .port = ssh_port,
        .user = "root",
        .key = key,
        .host_key = host_key,
        .agent_path = GUEST_AGENT,
        .timeout_s = MIN(LOGIN_TIMEOUT_S * request->patience, LONGEST_LOGIN_TIMEOUT_S),
        .abort_fd = guest->abort_fd,
    };
    guest->link = link_open_guest(&login, error);
    if (guest->link)
        enter(request, GUEST_MOUNTING);
    return guest->link != NULL;
}

/* Formatted whole, or the kernel would finish the job in the background, during samples. */
static bool mount_scratch(Guest *guest, int patience, GError **error)
{
    const char *format[] = {
        "mke2fs",   "-q", "-t", "ext4", "-T",
        "default",  "-m", "0",  "-E",   "lazy_itable_init=0,lazy_journal_init=0,nodiscard",
        "/dev/vdb", NULL
    };
    const char *mount[] = { "mount", "-t", "ext4", "/dev/vdb", GUEST_SCRATCH, NULL };
    const char *const *steps[] = { format, mount };
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        const Command command = { .argv = steps[i],
                                  .timeout_ms = FORMAT_TIMEOUT_S * 1000 * patience };
        g_autofree char *output = link_run_checked(guest->link, &command, error);
        if (!output)
            return fail_prefix(error, "cannot prepare the scratch disk");
    }
    return true;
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

Guest *guest_boot(const GuestRequest *request, GError **error)
{
    g_autoptr(Guest) guest = g_new0(Guest, 1);
    guest->hypervisor = request->hypervisor;
    guest->host = request->hypervisor->host;
    guest->pinning = request->pinning;
    guest->abort_fd = -1;
    g_autoptr(LinkKey) key = link_key_new(error);
    int ssh_port = 0;
    enter(request, GUEST_STARTING);
    if (!key || !start_paused(guest, request, key, &ssh_port, error))
        return NULL;
    enter(request, GUEST_PINNING);
    if (!guest_verify_pinning(guest, error))
        return NULL;
    enter(request, GUEST_BOOTING);
    guest->console = console_attach(guest->domain, error);
    if (!guest->console || !watch_for_end(guest, request->abort_fd, error))
        return NULL;
    if (virDomainResume(guest->domain) < 0) {
        fail_libvirt(error, "cannot start the guest");
        return NULL;
    }
    if (!log_in(guest, request, key, ssh_port, error) ||
        !mount_scratch(guest, request->patience, error)) {
        guest_explain(guest, error);
        return NULL;
    }
    return g_steal_pointer(&guest);
}

bool guest_verify_pinning(const Guest *guest, GError **error)
{
    return qemu_verify_pinning(guest->host, guest->qemu_pid, guest->pinning, error);
}

bool guest_explain(const Guest *guest, GError **error)
{
    if (!error || !*error || error_is(*error, ERROR_INTERRUPTED))
        return false;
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
    g_ptr_array_add(destroyed, NULL);
    return (GStrv)g_ptr_array_free(destroyed, false);
}

bool guest_stop(Guest *guest, GError **error)
{
    g_clear_pointer(&guest->console, console_detach);
    g_autoptr(GError) problem = NULL;
    if (guest->domain && virDomainDestroy(guest->domain) < 0)
        fail_libvirt(&problem, "cannot stop the guest");
    g_clear_pointer(&guest->link, link_close);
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
    g_free(guest);
}
