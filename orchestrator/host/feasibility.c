/*
 * A setting that the host cannot reach is refused before anything starts, and is never simulated.
 * Everything here is judged from the facts alone, so it serves a snapshot as it serves a host.
 */
#include "host/feasibility.h"

#include "base/base.h"
#include "host/knob-fit.h"
#include "host/mitigations.h"
#include "host/setting.h"

#define ANY_HOST_STUDY                                                                             \
    "'vmtax run quick', which measures page-table isolation in a guest on any host"

static bool check_flush_knob(const Facts *found, GError **error)
{
    const char *line = facts_vulnerability(found, "l1tf");
    if (!line)
        return refuse(error, "this kernel does not report on L1TF, so it has no flush modes to "
                             "compare; boot Linux 4.19 or later on x86, or try " ANY_HOST_STUDY);
    if (g_str_equal(line, "Not affected"))
        return refuse(error,
                      "L1TF does not affect this CPU (%s), so KVM never flushes the L1 data cache "
                      "here and there is no cost to measure. Only older Intel CPUs, up to about "
                      "Skylake and Coffee Lake, are affected. Instead, try " ANY_HOST_STUDY,
                      found->cpu_model);
    if (!facts_has_cpu_flag(found, "vmx"))
        return refuse(error, "the CPU does not offer VMX, so KVM cannot run here; %s, or try %s",
                      facts_has_cpu_flag(found, "hypervisor")
                          ? "this is a virtual machine, so run the study on its host"
                          : "turn on Intel VT-x in the firmware's setup",
                      ANY_HOST_STUDY);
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
    if (found->knobs.values[KNOB_FLUSH] == FLUSH_AS_FOUND)
        return refuse(error,
                      "the flush mode reads '%s' rather than never, cond or always, as it does "
                      "when kvm_intel has failed to start; see 'sudo dmesg' for the cause",
                      found->flush_mode);
    return true;
}

/* A host that never had SMT passes: it runs the study, and is told which columns are the same. */
static bool check_locks(const Study *study, const Facts *found, GError **error)
{
    bool needs_weaker_flush = false;
    bool needs_smt_on = false;
    bool needs_smt_off = false;
    for_each(const Configuration, configuration, study->configurations) {
        const KnobValue *values = configuration->setting.values;
        needs_weaker_flush |= knob_is_weaker(KNOB_FLUSH, values[KNOB_FLUSH], FLUSH_ALWAYS);
        needs_smt_on |= values[KNOB_SMT] == SMT_ON;
        needs_smt_off |= values[KNOB_SMT] == SMT_OFF;
    }
    bool smt_is_locked_off = needs_smt_on && g_str_equal(found->smt_control, "forceoff");
    /* Another parameter can override this one, so the knobs must show its effect as well. */
    bool is_forced = facts_has_parameter(found, "l1tf=full,force") && !found->smt_active &&
                     !found->smt_is_switchable && found->knobs.values[KNOB_FLUSH] == FLUSH_ALWAYS;
    if ((needs_weaker_flush || smt_is_locked_off) && is_forced)
        return refuse(error, "this host was booted with l1tf=full,force, which locks the flush "
                             "mode at 'always' and SMT off; reboot with l1tf=full, which protects "
                             "as much and can be switched");
    if (smt_is_locked_off)
        return refuse(error,
                      "the study needs SMT on, but it is forced off until the next boot "
                      "(by nosmt=force, l1tf=full,force or a write of 'forceoff'); reboot "
                      "without that, or pick configurations with SMT off by --configuration");
    if ((needs_smt_on || needs_smt_off) && g_ascii_isdigit(*found->smt_control))
        return refuse(error,
                      "SMT is only partly switched: " SMT_CONTROL_PATH " reads '%s'; write 'on' "
                      "to it, and then 'off' if that is how the host should be",
                      found->smt_control);
    if (needs_smt_off && found->smt_active && !found->smt_is_switchable)
        return refuse(error, "the study needs SMT off, but this kernel cannot switch it; boot one "
                             "that can, or pick configurations with SMT on by --configuration");
    return true;
}

static bool check_plain_knobs(const Configuration *configuration, const Facts *found,
                              GError **error)
{
    plain_knob_foreach(id) {
        KnobValue value = configuration->setting.values[id];
        const char *way_out = NULL;
        g_autofree char *obstacle =
            value == KNOB_AS_FOUND ? NULL : knob_fit_find_obstacle(id, value, found, &way_out);
        if (obstacle)
            return refuse(error,
                          "the study sets %s, but %s; %s, or pick other configurations by "
                          "--configuration",
                          knob_table[id].name, obstacle, way_out);
    }
    return true;
}

static bool names_parameter(const Study *study, const char *parameter)
{
    for_each(const Configuration, configuration, study->configurations)
        if (g_strv_contains(TEXTS(configuration->host_parameters), parameter) ||
            g_strv_contains(TEXTS(configuration->guest_parameters), parameter))
            return true;
    return false;
}

/* Refuses a study of a vulnerability that this CPU lacks, or of TSX that it cannot switch. */
static bool check_subject(const Study *study, const Facts *found, GError **error)
{
    const char *file = study->subject ? study->subject->vulnerability : NULL;
    const char *line = file ? facts_vulnerability(found, file) : "";
    if (!line)
        return refuse(error,
                      "this kernel does not report on %s, so it has no mitigation to "
                      "compare; boot a newer one",
                      file);
    bool has_tsx = facts_has_cpu_flag(found, "rtm");
    bool lacks_tsx = study->subject == mitigation_find("taa") && !has_tsx;
    if (g_str_equal(line, "Not affected"))
        return refuse(error,
                      "this CPU (%s) %sis not affected by %s, so there is no cost to measure; "
                      "'vmtax run mitigations' prices those that this host does use",
                      found->cpu_model, lacks_tsx ? "offers no TSX and " : "", file);
    if (names_parameter(study, has_tsx ? "tsx=off" : "tsx=on") &&
        mitigations_state(found, mitigation_find("mds")) != STATE_NOT_AFFECTED)
        return refuse(error,
                      "a CPU that MDS affects cannot turn TSX %s, and clears its buffers with or "
                      "without it; 'vmtax run mds' measures that cost",
                      has_tsx ? "off" : "on");
    if (names_parameter(study, "tsx=on") && !has_tsx && study->is_for_guest_alone)
        return refuse(error, "this host has no TSX or has turned it off, so no guest can have it; "
                             "boot the host with tsx=on, or keep the host's side of the study");
    return true;
}

bool feasibility_check(const Study *study, const Facts *found, bool is_root, GError **error)
{
    if (study_sets_knob(study, KNOB_FLUSH) && !check_flush_knob(found, error))
        return false;
    if (!check_subject(study, found, error) || !check_locks(study, found, error))
        return false;
    for_each(const Configuration, configuration, study->configurations)
        if (!check_plain_knobs(configuration, found, error))
            return false;
    if (!is_root && study_reboots(study))
        return refuse(error, "the study reboots the host, which only root may do; run the same "
                             "command with sudo, or add --side guest for the guest's side alone");
    KnobId changed = setting_find_changed_knob(study, found);
    if (!is_root && changed != KNOB_UNKNOWN)
        return refuse(error,
                      "the study changes the host's %s, which only root may do; run the same "
                      "command with sudo, or on a lab host give the login sudo without a password",
                      changed < KNOB_FIRST_PLAIN ? "flush mode or SMT" : knob_table[changed].name);
    return true;
}

/*
 * No guest has booted yet, so what it uses is judged from the host's CPU. In doubt the column
 * stays: a needless one costs time and is named in the report, while a missing one charges its cost
 * to the others.
 */
static bool guest_may_use(const Facts *found, const GuestSpec *guest, const Mitigation *mitigation)
{
    MitigationState state = mitigations_state(found, mitigation);
    if (mitigation_state_costs(state) || mitigations_host_uses(found, mitigation))
        return true;
    if (mitigation->vendor != VENDOR_ANY && mitigation->vendor != mitigations_cpu_vendor(found))
        return false;
    /* A named model may hide that the CPU is immune, and an older host's kernel cannot tell. */
    if (mitigation->is_assumed_by_guests || guest->cpu_model ||
        !facts_vulnerability(found, mitigation->vulnerability))
        return true;
    /* The CPU is affected, and the guest's kernel decides for itself. */
    if (state == STATE_OFF) {
        for_each_text(flag, found->cpu_flags)
            if (mitigation_list_has(mitigation->needs_flags, flag))
                return true;
        return !mitigation->needs_flags;
    }
    return state == STATE_UNAVAILABLE || state == STATE_UNKNOWN ||
           (state == STATE_HIDDEN && mitigation->parts);
}

static bool side_uses(Place side, const Facts *found, const Configuration *configuration)
{
    const Mitigation *priced = configuration->priced;
    bool any = false;
    bool all = true;
    mitigation_foreach(row) {
        if (priced->combines ? !mitigation_list_has(priced->combines, row->name)
                             : !mitigation_is_coupled(row, priced))
            continue;
        bool is_used = side == PLACE_HOST ? mitigations_host_uses(found, row)
                                          : guest_may_use(found, &configuration->guest, row);
        any |= is_used;
        all &= is_used;
    }
    return priced->combines ? all : any;
}

/* NULL if there is something to price. */
static const char *explain_omission(const Facts *found, const Configuration *configuration)
{
    bool on_host = configuration->host_parameters[0] != NULL;
    bool in_guest = configuration->guest_parameters[0] != NULL;
    if (!on_host && !in_guest)
        return "only a host has";
    if (on_host && mitigations_state(found, configuration->priced) == STATE_UNKNOWN)
        return "this host reports in words that vmtax cannot verify";
    if (on_host && mitigations_lack_switch(found, configuration->priced))
        return "this host's kernel has no switch for";
    if ((on_host && side_uses(PLACE_HOST, found, configuration)) ||
        (in_guest && side_uses(PLACE_GUEST, found, configuration)))
        return NULL;
    return in_guest ? "this host does not use, nor would its guest" : "this host does not use";
}

bool feasibility_drop_unused_mitigations(Study *study, const Facts *found, GError **error)
{
    for (guint i = study->configurations->len; i-- > 0;) {
        const Configuration *configuration = study->configurations->pdata[i];
        const char *reason = configuration->priced ? explain_omission(found, configuration) : NULL;
        if (!reason)
            continue;
        if (!configuration->is_optional || configuration == study->baseline)
            return refuse(error,
                          "'%s' would turn off %s, which %s; 'vmtax plan %s' shows the others",
                          configuration->name, configuration->priced->title, reason, study->name);
        g_ptr_array_remove_index(study->configurations, i);
    }
    return true;
}
