/* Whether this host and this user can reach a study's settings, and if not, why. */
#include "base/error.h"
#include "host/knobs.h"
#include "host/mitigations.h"

#define INSTEAD "'vmtax run quick', which measures page-table isolation in a guest on any host"

typedef struct {
    bool flush;        /* a configuration names a flush mode */
    bool weaker_flush; /* one that is not `always` */
    bool smt_on;
    bool smt_off;
} Needs;

static Needs study_needs(const Study *study)
{
    Needs needs = { 0 };
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        needs.flush |= configuration->setting.values[KNOB_FLUSH] != FLUSH_AS_FOUND;
        needs.weaker_flush |=
            knob_flush_is_weaker(configuration->setting.values[KNOB_FLUSH], FLUSH_ALWAYS);
        needs.smt_on |= configuration->setting.values[KNOB_SMT] == SMT_ON;
        needs.smt_off |= configuration->setting.values[KNOB_SMT] == SMT_OFF;
    }
    return needs;
}

bool study_changes_host(const Study *study, const Facts *found)
{
    Setting as_found = setting_effective(&(Setting){ 0 }, found);
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        Setting effective = setting_effective(&configuration->setting, found);
        if (!setting_equal(&effective, &as_found))
            return true;
    }
    return study_reboots(study);
}

bool study_needs_smt_survey(const Study *study, const Facts *found)
{
    return study_needs(study).smt_on && knob_smt_is_switchable(found) && !found->smt_active;
}

static bool check_affected(const Facts *found, GError **error)
{
    const char *line = facts_vulnerability(found, "l1tf");
    if (!line)
        return refuse(error, "this kernel does not report on L1TF, so it has no flush modes to "
                             "compare; boot Linux 4.19 or later on x86, or try " INSTEAD);
    if (g_str_equal(line, "Not affected"))
        return refuse(error,
                      "L1TF does not affect this CPU (%s), so KVM never flushes the L1 data cache "
                      "here and there is no cost to measure. Only older Intel CPUs, up to about "
                      "Skylake and Coffee Lake, are affected. Instead, try " INSTEAD,
                      found->cpu_model);
    return true;
}

static bool check_flush_knob(const Facts *found, GError **error)
{
    if (!facts_has_cpu_flag(found, "vmx"))
        return refuse(error, "the CPU does not offer VMX, so KVM cannot run here; %s, or try %s",
                      facts_has_cpu_flag(found, "hypervisor")
                          ? "this is a virtual machine, so run the study on its host"
                          : "turn on Intel VT-x in the firmware's setup",
                      INSTEAD);
    if (!*found->flush_mode)
        return refuse(error, "the kvm_intel module is not loaded, so there is no flush mode to "
                             "set; load it with 'sudo modprobe kvm_intel'");
    if (g_str_equal(found->flush_mode, "EPT disabled"))
        return refuse(error, "kvm_intel runs without EPT (ept=0, or a CPU that lacks it), where it "
                             "never flushes and ignores the flush mode; reload it with "
                             "'sudo modprobe -r kvm_intel && sudo modprobe kvm_intel ept=1'");
    if (g_str_equal(found->flush_mode, "not required"))
        return refuse(error, "this host is itself a guest, and the hypervisor around it does the "
                             "flushing: the flush mode reads 'not required' and cannot be changed; "
                             "run the study on the outer host");
    if (knob_flush_mode(found) == FLUSH_AS_FOUND)
        return refuse(error,
                      "the flush mode reads '%s' rather than never, cond or always, as it does "
                      "when kvm_intel has failed to start; see 'sudo dmesg' for the cause",
                      found->flush_mode);
    return true;
}

/* Another parameter can override this one, so the knobs must show its effect as well. */
static bool is_locked_by_full_force(const Facts *found)
{
    return facts_has_parameter(found, "l1tf=full,force") && !found->smt_active &&
           !knob_smt_is_switchable(found) && knob_flush_mode(found) == FLUSH_ALWAYS;
}

/* A host that never had SMT passes: it runs the study, and is told which columns are the same. */
static bool check_locks(const Needs *needs, const Facts *found, GError **error)
{
    bool smt_is_locked_off = needs->smt_on && g_str_equal(found->smt_control, "forceoff");
    if ((needs->weaker_flush || smt_is_locked_off) && is_locked_by_full_force(found))
        return refuse(error, "this host was booted with l1tf=full,force, which locks the flush "
                             "mode at 'always' and SMT off; reboot with l1tf=full, which protects "
                             "as much and can be switched");
    if (smt_is_locked_off)
        return refuse(error,
                      "the study needs SMT on, but it is forced off until the next boot "
                      "(by nosmt=force, l1tf=full,force or a write of 'forceoff'); reboot "
                      "without that, or pick configurations with SMT off by --configuration");
    if ((needs->smt_on || needs->smt_off) && g_ascii_isdigit(*found->smt_control))
        return refuse(error,
                      "SMT is only partly switched: " SMT_CONTROL_PATH " reads '%s'; write 'on' "
                      "to it, and then 'off' if that is how the host should be",
                      found->smt_control);
    if (needs->smt_off && found->smt_active && !knob_smt_is_switchable(found))
        return refuse(error, "the study needs SMT off, but this kernel cannot switch it; boot one "
                             "that can, or pick configurations with SMT on by --configuration");
    return true;
}

bool study_check_reachable(const Study *study, const Facts *found, bool is_root, GError **error)
{
    Needs needs = study_needs(study);
    if (needs.flush && !(check_affected(found, error) && check_flush_knob(found, error)))
        return false;
    if (!study_check_subject(study, found, error) || !check_locks(&needs, found, error))
        return false;
    if (!is_root && study_reboots(study))
        return refuse(error, "the study reboots the host, which only root may do; run the same "
                             "command with sudo, or add --side guest for the guest's side alone");
    if (!is_root && study_changes_host(study, found))
        return refuse(error, "the study changes the host's flush mode or SMT, which only root may "
                             "do; run the same command with sudo, or on a lab host give the "
                             "login sudo without a password");
    return true;
}
