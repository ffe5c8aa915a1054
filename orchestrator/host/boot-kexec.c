#include "base/error.h"
#include "host/boot.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"

#include <string.h>

static bool check(const BootFacts *facts, GError **error)
{
    if (!boot_facts_file(facts, "/sys/kernel/kexec_loaded"))
        return refuse(error, "this kernel was built without it");
    if (g_strcmp0(boot_facts_file(facts, "/proc/sys/kernel/kexec_load_disabled"), "1") == 0)
        return refuse(error, "kernel.kexec_load_disabled forbids it until the next boot");
    return boot_facts_have(facts, "kexec") ||
           refuse(error, "its program is missing; install the package kexec-tools");
}

/* Only loading the kernel would tell, and the guardian does that before it reboots. */
static const char *name_condition(const BootFacts *facts)
{
    const char *lockdown = boot_facts_file(facts, "/sys/kernel/security/lockdown");
    if (!lockdown || strstr(lockdown, "[none]"))
        return NULL;
    return "the kernel has a trusted signature, which lockdown demands";
}

/* The flag is there even on a boot that does not use it, after which a trial would. */
static bool has_automatic_ibrs(const Facts *found)
{
    const char *line = facts_vulnerability(found, "spectre_v2");
    bool is_in_line = line && (strstr(line, "Automatic IBRS") || strstr(line, "Vulnerable: eIBRS"));
    return facts_vendor(found) == VENDOR_AMD &&
           (is_in_line || facts_has_cpu_flag(found, "ibrs_enhanced"));
}

static bool goes_without_ibrs(const Configuration *configuration)
{
    const char *const *parameters = (const char *const *)configuration->host_parameters;
    const Mitigation *spectre_v2 = mitigation_find("spectre-v2");
    const char *own = parameters_find(parameters, spectre_v2);
    return parameters_turn_off(parameters, spectre_v2) || (own && strstr(own, "=retpoline"));
}

/* Linux sets EFER.AUTOIBRS and never clears it, and its files do not show an inherited bit. */
static bool check_study(const Study *study, const Facts *found, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (goes_without_ibrs(configuration))
            g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", configuration->name);
    }
    if (names->len == 0 || !has_automatic_ibrs(found))
        return true;
    return refuse(error,
                  "this CPU's Automatic IBRS would stay on under %s, since only a reset turns it "
                  "off; use --boot-method grub, or pick the others with --configuration",
                  names->str);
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

const BootMethod boot_by_kexec = {
    .name = "kexec",
    .check = check,
    .check_study = check_study,
    .name_condition = name_condition,
    .describe = describe,
};
