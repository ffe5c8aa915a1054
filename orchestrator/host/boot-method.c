/*
 * The orchestrator's half of the boot methods: choosing one that suits the host and the study, and
 * composing the entry that the guardian arms. kexec is here, and each boot loader has a file.
 */
#include "host/boot.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"

static bool check_kexec(const BootFacts *facts, GError **error)
{
    if (!boot_facts_file(facts, "/sys/kernel/kexec_loaded"))
        return refuse(error, "this kernel was built without it");
    if (g_strcmp0(boot_facts_file(facts, "/proc/sys/kernel/kexec_load_disabled"), "1") == 0)
        return refuse(error, "kernel.kexec_load_disabled forbids it until the next boot");
    return boot_facts_have(facts, "kexec") ||
           refuse(error, "the program kexec is missing; install kexec-tools");
}

/* Only loading the kernel would tell, and the guardian does that before it reboots. */
static const char *name_kexec_condition(const BootFacts *facts)
{
    const char *lockdown = boot_facts_file(facts, "/sys/kernel/security/lockdown");
    if (!lockdown || strstr(lockdown, "[none]"))
        return NULL;
    return "the kernel has a trusted signature, which lockdown demands";
}

/* Linux sets EFER.AUTOIBRS and never clears it, and its files do not show an inherited bit. */
static bool check_kexec_study(const Study *study, const Facts *found, GError **error)
{
    const Mitigation *spectre_v2 = mitigation_find("spectre-v2");
    g_autoptr(GString) names = g_string_new(NULL);
    for_each(const Configuration, configuration, study->configurations) {
        const char *const *parameters = TEXTS(configuration->host_parameters);
        const char *own = parameters_find(parameters, spectre_v2);
        if (parameters_turn_off(parameters, spectre_v2) || (own && strstr(own, "=retpoline")))
            text_append_item(names, ", ", "'%s'", configuration->name);
    }

    /* The flag is there even on a boot that does not use it, after which a trial would. */
    const char *line = facts_vulnerability(found, "spectre_v2");
    bool is_automatic = pattern_matches("Automatic IBRS|Vulnerable: eIBRS", line) ||
                        facts_has_cpu_flag(found, "ibrs_enhanced");
    if (names->len == 0 || !is_automatic || mitigations_cpu_vendor(found) != VENDOR_AMD)
        return true;
    return refuse(
        error,
        "this CPU's Automatic IBRS would stay on under %s, since only a reset turns it "
        "off; use the boot loader as --boot-method, or pick the others with --configuration",
        names->str);
}

static bool describe_kexec(const BootFacts *facts, const char *kernel, const char *line,
                           BootOrder *order, GError **error)
{
    static const char *const forms[] = { "/boot/initrd.img-%s", "/boot/initramfs-%s.img",
                                         "/boot/initrd-%s" };
    g_autofree char *image = boot_facts_find_kernel(facts, kernel, error);
    if (!image)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        g_autofree char *initrd = g_strdup_printf(forms[i], kernel);
        if (!boot_facts_have(facts, initrd))
            continue;
        order->method = "kexec";
        order->directory = "";
        order->entry = g_strdupv((char *[]){ image, initrd, (char *)line, NULL });
        return true;
    }
    return refuse(
        error,
        "/boot has no initrd for the kernel %s; make one, or use the boot loader as --boot-method",
        kernel);
}

const BootMethod boot_by_kexec = {
    .name = "kexec",
    .check = check_kexec,
    .check_study = check_kexec_study,
    .name_condition = name_kexec_condition,
    .describe = describe_kexec,
};

/* kexec touches no file of the boot loader's, and spares a server its minutes of firmware. */
const BootMethod *const boot_methods[] = { &boot_by_kexec, &boot_by_grub, &boot_by_systemd_boot,
                                           NULL };

const BootMethod *boot_method_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(boot_methods)] = { NULL };
    for (size_t i = 0; boot_methods[i]; i++) {
        if (g_str_equal(boot_methods[i]->name, name))
            return boot_methods[i];
        names[i] = boot_methods[i]->name;
    }
    g_autofree char *hint = text_suggest(name, names);
    return null_after(refuse(error, "there is no boot method '%.60s'; %s", name, hint));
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

const BootMethod *boot_method_for_study(const char *name, const BootFacts *facts,
                                        const Study *study, const Facts *found, GError **error)
{
    if (name && !boot_method_find(name, error))
        return NULL;
    const BootMethod *last_resort = NULL;
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (size_t i = 0; boot_methods[i]; i++) {
        const BootMethod *method = boot_methods[i];
        g_autoptr(GError) reason = NULL;
        if (name && !g_str_equal(name, method->name))
            continue;
        if (!boot_method_check(method, facts, &reason) ||
            (method->check_study && !method->check_study(study, found, &reason)))
            g_string_append_printf(reasons, "\n    %s: %s", method->name, reason->message);
        else if (!boot_method_condition(method, facts))
            return method;
        else if (!last_resort)
            last_resort = method;
    }
    if (!last_resort)
        refuse(error,
               "the study needs other boots of the host, and cannot have them:%s\n"
               "--side guest runs the guest's side alone, with no reboot",
               reasons->str);
    return last_resort;
}
