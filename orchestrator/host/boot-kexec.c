#include "base/error.h"
#include "host/boot.h"

#include <string.h>

static bool check(const BootFacts *facts, GError **error)
{
    const char *lockdown = boot_facts_file(facts, "/sys/kernel/security/lockdown");
    const char *loaded = boot_facts_file(facts, "/sys/kernel/kexec_loaded");
    if (lockdown && !strstr(lockdown, "[none]"))
        return refuse(error, "the kernel is in lockdown, as under Secure Boot");
    if (!loaded)
        return refuse(error, "this kernel was built without it");
    if (g_strcmp0(boot_facts_file(facts, "/proc/sys/kernel/kexec_load_disabled"), "1") == 0)
        return refuse(error, "kernel.kexec_load_disabled forbids it until the next boot");
    if (!boot_facts_have(facts, "kexec"))
        return refuse(error, "its program is missing; install the package kexec-tools");
    return !g_str_equal(loaded, "1") ||
           refuse(error, "someone else has loaded a kernel; 'kexec --unload' drops it");
}

static char *find_initrd(const BootFacts *facts, const char *kernel, GError **error)
{
    static const char *const forms[] = { "/boot/initrd.img-%s", "/boot/initramfs-%s.img",
                                         "/boot/initrd-%s" };
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *path = g_strdup_printf(forms[i], kernel);
        if (boot_facts_have(facts, path))
            return g_steal_pointer(&path);
    }
    refuse(error, "/boot has no initrd for the kernel %s; make one, or use --boot-method grub",
           kernel);
    return NULL;
}

static bool describe(const BootFacts *facts, const char *kernel, const char *line, BootOrder *order,
                     GError **error)
{
    g_autofree char *image = boot_find_kernel(facts, kernel, error);
    g_autofree char *initrd = image ? find_initrd(facts, kernel, error) : NULL;
    if (!initrd)
        return false;
    order->method = "kexec";
    order->directory = "";
    order->entry = g_strdupv((char *[]){ image, initrd, (char *)line, NULL });
    return true;
}

const BootMethod boot_by_kexec = { .name = "kexec", .check = check, .describe = describe };
