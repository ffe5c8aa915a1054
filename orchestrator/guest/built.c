/*
 * The guest of an image that vmtax has built. Its init, its agent and the boot's key are in an
 * initramfs that is made for each boot, and not on the disk, so an image outlives a vmtax upgrade.
 */
#include "guest/linux.h"

#include "base/files.h"
#include "base/resource.h"
#include "guest/login.h"
#include "init.h"

#include <string.h>
#include <sys/stat.h>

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
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_string_append_printf(archive, "%08zx", fields[i]);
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

static bool add_modules(GString *archive, const char *kernel_directory, GError **error)
{
    g_autofree char *directory = g_build_filename(kernel_directory, "modules", NULL);
    g_auto(GStrv) names = files_list(directory);
    add_entry(archive, INITRD_MODULES, S_IFDIR | 0755, "", 0);
    for (char **name = names; *name; name++) {
        g_autofree char *source = g_build_filename(directory, *name, NULL);
        g_autofree char *target = g_build_filename(INITRD_MODULES, *name, NULL);
        g_autofree char *module = NULL;
        gsize size = 0;
        if (!g_file_get_contents(source, &module, &size, error))
            return false;
        add_entry(archive, target, S_IFREG | 0644, module, size);
    }
    return true;
}

static GBytes *make_initrd(const char *kernel_directory, const char *authorized_key, GError **error)
{
    g_autoptr(GString) archive = g_string_new(NULL);
    if (!add_modules(archive, kernel_directory, error))
        return NULL;
    add_program(archive, "/init", "vmtax-init");
    add_entry(archive, INITRD_PAYLOAD, S_IFDIR | 0755, "", 0);
    add_program(archive, INITRD_PAYLOAD "/vmtax-agent", "vmtax-agent");
    add_entry(archive, INITRD_PAYLOAD "/authorized_keys", S_IFREG | 0644, authorized_key,
              strlen(authorized_key));
    add_entry(archive, "TRAILER!!!", 0, "", 0);
    return g_string_free_to_bytes(g_steal_pointer(&archive));
}

static bool add_files(Guest *guest, DomainSpec *domain, GError **error)
{
    if (!linux_add_chosen(guest, "kernel", &domain->kernel_path, error))
        return false;
    g_autofree char *directory = linux_chosen_directory(guest);
    GBytes *initrd = make_initrd(directory, link_key_public(guest->key), error);
    domain->initrd_path = guest_add_file(guest, "initrd", initrd, error);
    /* The image is one whole file, so libvirt need not look beneath it. */
    domain->base_path = guest->request.disk->storage->base_path;
    return domain->initrd_path && linux_add_disks(guest, domain, error);
}

static bool settle(Guest *guest, GError **error)
{
    return linux_settle(guest, "/dev/vdb", error);
}

const GuestKind built_guest = {
    LINUX_GUEST,      .boot_limit_s = 120, .add_files = add_files, .log_in = login_with_boot_key,
    .settle = settle,
};
