/* Keeping our own programs here rather than on the disk lets an image outlive a vmtax upgrade. */
#include "guest/initrd.h"

#include "base/error.h"
#include "base/files.h"
#include "base/resource.h"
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

GBytes *initrd_make(const char *kernel_directory, const char *authorized_key, GError **error)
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
