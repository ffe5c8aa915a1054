/*
 * The guest of an image that vmtax has built. Its init, its agent and the boot's keys are in an
 * initramfs that is made for each boot, and not on the disk, so an image outlives a vmtax upgrade.
 */
#include "guest/linux.h"

#include "base/base.h"
#include "base/files.h"
#include "base/resource.h"
#include "guest/login.h"
#include "init.h"

#include <sys/stat.h>

#define SCRATCH_DEVICE "/dev/vdb"
#define RESET_TIMEOUT_S 300
#define SLOWEST_DISK_MIB_S 10
#define SLOWEST_VCPU_MIB_S 100 /* in touching memory for the first time */

static void pad(GString *archive)
{
    while (archive->len % 4)
        g_string_append_c(archive, '\0');
}

/* An entry of a "newc" cpio archive, owned by root. */
static void add_entry(GString *archive, const char *path, unsigned mode, const char *data,
                      size_t size)
{
    const char *name = path + (*path == '/');
    const size_t fields[] = { 0, mode, 0, 0, 1, 0, size, 0, 0, 0, 0, strlen(name) + 1, 0 };
    g_string_append(archive, "070701");
    for_each_row(field, fields)
        g_string_append_printf(archive, "%08zx", *field);
    g_string_append_len(archive, name, (gssize)strlen(name) + 1);
    pad(archive);
    g_string_append_len(archive, data, (gssize)size);
    pad(archive);
}

static void add_program(GString *archive, const char *path, const char *name)
{
    const Resource *program = resource_find(name);
    add_entry(archive, path, S_IFREG | 0755, program->data, resource_size(program));
}

static void add_text(GString *archive, const char *path, unsigned mode, const char *text)
{
    add_entry(archive, path, S_IFREG | mode, text, strlen(text));
}

/* The guest could make this itself, but would keep its boot waiting. */
static bool add_host_key(GString *archive, GError **error)
{
    g_autoptr(LinkKey) key = link_key_new(error);
    g_autofree char *secret = key ? link_key_export(key, error) : NULL;
    if (!secret)
        return false;
    add_text(archive, INITRD_PAYLOAD "/host_key", 0600, secret);
    add_text(archive, INITRD_PAYLOAD "/host_key.pub", 0644, link_key_public(key));
    return true;
}

static GBytes *make_initrd(const Guest *guest, const char *modules, const char *const *names,
                           GError **error)
{
    g_autoptr(GString) archive = g_string_new(NULL);
    add_entry(archive, INITRD_MODULES, S_IFDIR | 0755, "", 0);
    for_each_text(name, names) {
        g_autofree char *source = g_build_filename(modules, name, NULL);
        g_autofree char *target = g_build_filename(INITRD_MODULES, name, NULL);
        g_autofree char *module = NULL;
        gsize size = 0;
        if (!g_file_get_contents(source, &module, &size, error))
            return NULL;
        add_entry(archive, target, S_IFREG | 0644, module, size);
    }
    add_program(archive, "/init", "vmtax-init");
    add_entry(archive, INITRD_PAYLOAD, S_IFDIR | 0755, "", 0);
    add_program(archive, INITRD_PAYLOAD "/vmtax-agent", "vmtax-agent");
    add_text(archive, INITRD_PAYLOAD "/authorized_keys", 0644, link_key_public(guest->key));
    if (!add_host_key(archive, error))
        return NULL;
    add_entry(archive, "TRAILER!!!", 0, "", 0);
    return g_string_free_to_bytes(g_steal_pointer(&archive));
}

static bool may_use_vsock(const Guest *guest, const char *const *module_names)
{
    bool has_driver = false;
    for_each_text(name, module_names)
        has_driver |= strstr(name, VSOCK_MODULE_MARK) != NULL;
    PathFacts device;
    if (!has_driver || guest->hypervisor->has_failed_vsock ||
        !link_inspect_path(guest->host, "/dev/vhost-vsock", &device, NULL))
        return false;
    /* The system's daemon opens the device as root. */
    if (guest->hypervisor->driver == DRIVER_SYSTEM)
        return device.exists;
    return device.is_readable && device.is_writable;
}

static bool add_files(Guest *guest, DomainSpec *domain, GError **error)
{
    if (!linux_add_chosen(guest, "kernel", &domain->kernel_path, error))
        return false;
    g_autofree char *kernel =
        linux_kernel_directory(guest->request.disk->directory, linux_chosen_kernel(guest));
    g_autofree char *modules = g_build_filename(kernel, "modules", NULL);
    g_auto(GStrv) names = files_list(modules);
    domain->has_vsock = !domain->has_route_out && may_use_vsock(guest, TEXTS(names));
    domain->initrd_path =
        guest_add_file(guest, "initrd", make_initrd(guest, modules, TEXTS(names), error), error);
    /* The image is one whole file, so libvirt need not look beneath it. */
    domain->base_path = guest->request.disk->storage->base_path;
    return domain->initrd_path && guest_add_disks(guest, domain, error);
}

static bool settle(Guest *guest, GError **error)
{
    return linux_join_network(guest, error) &&
           (guest->request.is_reset_after_boot || linux_make_scratch(guest, SCRATCH_DEVICE, error));
}

static bool reset(Guest *guest, ResetStep step, GError **error)
{
    static const char *const names[] = { [RESET_AFTER_BOOT] = "boot",
                                         [RESET_BEFORE_VISIT] = "visit",
                                         [RESET_BEFORE_SAMPLE] = "sample" };
    const char *script = resource_find("images/guest/reset.sh")->data;
    const char *const agent = GUEST_AGENT;
    const char *argv[] = { "sh",           "-c",          script, "sh", names[step],
                           SCRATCH_DEVICE, GUEST_SCRATCH, agent,  NULL };
    int64_t each_vcpu_mib = (int64_t)guest->pinning->memory_mib / guest->pinning->vcpus;
    int64_t timeout_s = RESET_TIMEOUT_S + (int64_t)guest->request.scratch_mib / SLOWEST_DISK_MIB_S +
                        each_vcpu_mib / SLOWEST_VCPU_MIB_S;
    const Command command = { argv, .timeout_ms = timeout_s * 1000 * guest->request.patience };
    g_autofree char *left = link_run_checked(guest->link, &command, error);
    if (!left)
        return fail_prefix(error, "cannot reset the guest");
    if (*left) {
        g_autofree char *path = text_one_line(g_strchomp(left));
        return fail(error, "a workload has changed %.200s on its root disk", path);
    }
    return step == RESET_BEFORE_SAMPLE || linux_make_scratch(guest, SCRATCH_DEVICE, error);
}

const GuestKind built_guest = {
    LINUX_GUEST,      .boot_limit_s = 120, .add_files = add_files, .log_in = login_with_boot_key,
    .settle = settle, .reset = reset,
};
