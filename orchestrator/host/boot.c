#include "host/boot.h"

#include "base/error.h"
#include "base/pattern.h"
#include "base/text.h"

#include <string.h>

#define KERNEL_PREFIX "/boot/vmlinuz-"
#define AUTOSTART_PREFIX "/etc/libvirt/qemu/autostart/"
#define SUSPENDED_LIST_PATH "/var/lib/libvirt/libvirt-guests"

/* kexec touches no file of the boot loader's, and spares a server its minutes of firmware. */
const BootMethod *const boot_methods[] = { &boot_by_kexec, &boot_by_grub, NULL };

const BootMethod *boot_method_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(boot_methods)] = { NULL };
    for (size_t i = 0; boot_methods[i]; i++) {
        if (g_str_equal(boot_methods[i]->name, name))
            return boot_methods[i];
        names[i] = boot_methods[i]->name;
    }
    g_autofree char *hint = text_suggest(name, names);
    refuse(error, "there is no boot method '%.60s'; %s", name, hint);
    return NULL;
}

bool boot_method_check(const BootMethod *method, const BootFacts *facts, GError **error)
{
    if (!boot_facts_have(facts, "systemd"))
        return refuse(error, "the host does not run systemd, which must look after a trial boot");
    /* Any reboot would drop it, and systemd from 255 would even boot it in place of the trial. */
    if (g_strcmp0(boot_facts_file(facts, "/sys/kernel/kexec_loaded"), "1") == 0)
        return refuse(error,
                      "someone else has loaded a kernel for kexec, which a reboot would lose; "
                      "boot it, or drop it with 'kexec --unload'");
    return method->check(facts, error);
}

const char *boot_method_condition(const BootMethod *method, const BootFacts *facts)
{
    return method->name_condition ? method->name_condition(facts) : NULL;
}

static bool suits(const BootMethod *method, const Study *study, const Facts *found, GError **error)
{
    return !method->check_study || method->check_study(study, found, error);
}

const BootMethod *boot_method_for_study(const char *name, const BootFacts *facts,
                                        const Study *study, const Facts *found, GError **error)
{
    const BootMethod *last_resort = NULL;
    if (name && !boot_method_find(name, error))
        return NULL;
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (const BootMethod *const *method = boot_methods; *method; method++) {
        g_autoptr(GError) reason = NULL;
        if (name && !g_str_equal(name, (*method)->name))
            continue;
        if (!boot_method_check(*method, facts, &reason) || !suits(*method, study, found, &reason))
            g_string_append_printf(reasons, "\n    %s: %s", (*method)->name, reason->message);
        else if (!boot_method_condition(*method, facts))
            return *method;
        else if (!last_resort)
            last_resort = *method;
    }
    if (last_resort)
        return last_resort;
    refuse(error,
           "the study needs other boots of the host, and cannot have them:%s\n--side guest runs "
           "the guest's side alone, with no reboot",
           reasons->str);
    return NULL;
}

char *boot_find_kernel(const BootFacts *facts, const char *release, GError **error)
{
    g_autofree char *path = g_strconcat(KERNEL_PREFIX, release, NULL);
    if (boot_facts_have(facts, path))
        return g_steal_pointer(&path);
    g_autoptr(GString) installed = g_string_new(NULL);
    for (char **name = facts->present; *name; name++)
        if (g_str_has_prefix(*name, KERNEL_PREFIX))
            g_string_append_printf(installed, "%s%s", installed->len ? ", " : "",
                                   *name + strlen(KERNEL_PREFIX));
    refuse(error, "the host has no %s; its installed kernels are: %s", path,
           installed->len ? installed->str : "none that can be seen");
    return NULL;
}

bool boot_check_no_autostart(const BootFacts *facts, GError **error)
{
    g_autoptr(GPtrArray) links =
        boot_facts_paths(facts, AUTOSTART_PREFIX, ""); /* NAME.xml, or NAME.xml.once */
    if (links->len > 0) {
        const char *file = (const char *)links->pdata[0] + strlen(AUTOSTART_PREFIX);
        const char *end = g_strrstr(file, ".xml");
        g_autofree char *name = text_printable(file, end ? end - file : -1);
        g_autofree char *quoted = g_shell_quote(name);
        return fail_as(error, ERROR_BUSY,
                       "the VM %s starts at every boot, so it would run on the weakened host; "
                       "first run: virsh autostart --disable %s",
                       name, quoted);
    }
    const char *suspended = boot_facts_file(facts, SUSPENDED_LIST_PATH);
    if (pattern_matches("[0-9a-f]{8}-[0-9a-f]{4}-", suspended))
        return fail_as(error, ERROR_BUSY,
                       "libvirt-guests would resume the VMs in " SUSPENDED_LIST_PATH " on the "
                       "weakened host; start that service now, and stop the VMs or move them away");
    return true;
}
