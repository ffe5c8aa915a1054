/*
 * A Windows guest boots twice for each visit. The first boot writes the configuration's setting to
 * the registry and restarts. That is done even for no change, so that all configurations have
 * started alike. Then its kernel is asked what it does, since the registry proves nothing.
 */
#include "guest/windows.h"

#include "base/base.h"
#include "base/json.h"
#include "guest/login.h"

#define RETRY_MS 2000
#define SHUTDOWN_TIMEOUT_MS (60 * 1000)

enum {
    OVERRIDE_NO_SPECTRE_V2 = 0x1,
    OVERRIDE_NO_KVA_SHADOW = 0x2,
    OVERRIDE_BOTH = OVERRIDE_NO_SPECTRE_V2 | OVERRIDE_NO_KVA_SHADOW,
};

/* SystemKernelVaShadowInformation. */
enum {
    KVA_ENABLED = 0x1,
    KVA_PCID = 0x4,
    KVA_INVPCID = 0x8,
    KVA_REQUIRED = 0x10,
    KVA_KNOWS_IF_REQUIRED = 0x20,
};

/* SystemSpeculationControlInformation: its first word, and then its second. */
enum {
    BRANCH_ENABLED = 0x1,
    BRANCH_OFF_BY_POLICY = 0x2,
    BRANCH_LACKS_HARDWARE = 0x4,
    BRANCH_RETPOLINE = 0x4000,
    BRANCH_ENHANCED_IBRS = 0x10000,
    MDS_IMMUNE = 0x1000000,
    MDS_CLEARS_BUFFERS = 0x2000000,
    MDS_IS_REPORTED = 0x4000000,

    MELTDOWN_IS_REPORTED = 0x800,
    MELTDOWN_IMMUNE = 0x1000,
};

static bool has(const KernelAnswer *answer, int word, uint32_t flags)
{
    return answer->status == 0 && (answer->words[word] & flags) == flags;
}

/* Where the kernel says whether it needs the shadow, that covers L1TF too, and so decides. */
static bool needs_no_shadow(const WindowsFacts *facts)
{
    if (has(&facts->kva_shadow, 0, KVA_KNOWS_IF_REQUIRED))
        return !has(&facts->kva_shadow, 0, KVA_REQUIRED);
    return has(&facts->speculation, 1, MELTDOWN_IS_REPORTED | MELTDOWN_IMMUNE);
}

Overrides windows_overrides(const WindowsSetting *setting, const WindowsFacts *facts)
{
    bool no_shadow = setting->kva_shadow ? setting->kva_shadow == SWITCH_OFF
                                         : !has(&facts->kva_shadow, 0, KVA_ENABLED);
    bool no_spectre = setting->spectre_v2 ? setting->spectre_v2 == SWITCH_OFF
                                          : has(&facts->speculation, 0, BRANCH_OFF_BY_POLICY);
    return (Overrides){
        ((uint32_t)MAX(facts->override, 0) & ~(uint32_t)OVERRIDE_BOTH) |
            (no_shadow ? OVERRIDE_NO_KVA_SHADOW : 0) | (no_spectre ? OVERRIDE_NO_SPECTRE_V2 : 0),
        (uint32_t)MAX(facts->override_mask, 0) | OVERRIDE_BOTH,
    };
}

static bool check_answered(const KernelAnswer *answer, const char *what, const WindowsFacts *facts,
                           GError **error)
{
    return answer->status == 0 ||
           refuse(error, "the guest's kernel cannot confirm the state of %s (status 0x%08X): %s",
                  what, answer->status,
                  *facts->wine ? "it is Wine, which has no such mitigation; use Windows itself"
                               : "install the Windows updates of January 2018 or later");
}

static bool check_holds(const KernelAnswer *answer, uint32_t flag, Switch wanted, const char *what,
                        GError **error)
{
    return has(answer, 0, flag) == (wanted == SWITCH_ON) ||
           refuse(error,
                  "the guest's kernel does not have %s %s after its restart (flags 0x%X); a group "
                  "policy or a start-up script in the image may rewrite FeatureSettingsOverride",
                  what, switch_names[wanted], answer->words[0]);
}

static bool check_shadow(Switch wanted, const WindowsFacts *facts, GError **error)
{
    static const char what[] = "Kernel VA Shadow";
    if (!check_answered(&facts->kva_shadow, what, facts, error))
        return false;
    if (needs_no_shadow(facts) && !has(&facts->kva_shadow, 0, KVA_ENABLED))
        return refuse(error,
                      "Windows finds the guest's CPU not affected by Meltdown and leaves %s off "
                      "whatever is set, so both states are the same; use an Intel host from "
                      "before 2019",
                      what);
    return check_holds(&facts->kva_shadow, KVA_ENABLED, wanted, what, error);
}

static bool check_spectre(Switch wanted, const WindowsFacts *facts, GError **error)
{
    static const char what[] = "the Spectre v2 mitigation";
    if (!check_answered(&facts->speculation, what, facts, error))
        return false;
    if (has(&facts->speculation, 0, BRANCH_LACKS_HARDWARE))
        return refuse(error,
                      "the guest's CPU has no speculation control, so Windows leaves %s off "
                      "whatever is set, and both states are the same; update the host's microcode, "
                      "or leave spectre-v2 out",
                      what);
    return check_holds(&facts->speculation, BRANCH_ENABLED, wanted, what, error);
}

bool windows_check_setting(const WindowsSetting *setting, const WindowsFacts *facts, GError **error)
{
    return (!setting->kva_shadow || check_shadow(setting->kva_shadow, facts, error)) &&
           (!setting->spectre_v2 || check_spectre(setting->spectre_v2, facts, error));
}

static const char *describe_meltdown(const WindowsFacts *facts)
{
    const KernelAnswer *answer = &facts->kva_shadow;
    if (has(answer, 0, KVA_ENABLED))
        return has(answer, 0, KVA_PCID | KVA_INVPCID)
                   ? "Mitigation: Kernel VA Shadow, with PCID"
                   : "Mitigation: Kernel VA Shadow, without PCID";
    if (answer->status)
        return "Unknown";
    return needs_no_shadow(facts) ? "Not affected" : "Vulnerable";
}

static const char *describe_spectre(const KernelAnswer *answer)
{
    if (has(answer, 0, BRANCH_ENABLED | BRANCH_ENHANCED_IBRS))
        return "Mitigation: enhanced IBRS";
    if (has(answer, 0, BRANCH_ENABLED))
        return has(answer, 0, BRANCH_RETPOLINE) ? "Mitigation: retpoline" : "Mitigation: IBRS";
    if (answer->status)
        return "Unknown";
    return has(answer, 0, BRANCH_LACKS_HARDWARE) ? "Vulnerable: no microcode" : "Vulnerable";
}

static const char *describe_mds(const KernelAnswer *answer)
{
    if (has(answer, 0, MDS_CLEARS_BUFFERS))
        return "Mitigation: Clear CPU buffers";
    if (has(answer, 0, MDS_IMMUNE))
        return "Not affected";
    return has(answer, 0, MDS_IS_REPORTED) ? "Vulnerable" : "Unknown";
}

static json_t *describe_answer(const KernelAnswer *answer)
{
    return json_pack("{s:I, s:[I, I]}", "status", (json_int_t)answer->status, "words",
                     (json_int_t)answer->words[0], (json_int_t)answer->words[1]);
}

json_t *windows_describe(const WindowsFacts *facts)
{
    const char *product = *facts->product ? facts->product : "Windows";
    g_autofree char *kernel = *facts->wine
                                  ? g_strconcat("Wine ", facts->wine, ", not Windows", NULL)
                                  : g_strjoin(" ", product, facts->release, NULL);
    return json_pack(
        "{s:o, s:{s:s, s:s, s:s}, s:o, s:o}", "kernel", json_text(kernel), "vulnerabilities",
        "meltdown", describe_meltdown(facts), "spectre_v2", describe_spectre(&facts->speculation),
        "mds", describe_mds(&facts->speculation), "kva_shadow", describe_answer(&facts->kva_shadow),
        "speculation_control", describe_answer(&facts->speculation));
}

static GuestLogin describe_login(const Guest *guest)
{
    GuestLogin login = login_describe(guest);
    link_adapt_to_windows(&login);
    return login;
}

static bool log_in(Guest *guest, GError **error)
{
    return login_with_users_key(guest, describe_login(guest), error);
}

/* For a while the old boot still answers, and then a login may fail in any way. */
static bool await_next_boot(Guest *guest, GError **error)
{
    int timeout_s = guest_boot_timeout_s(guest);
    int64_t deadline_us = g_get_monotonic_time() + timeout_s * G_TIME_SPAN_SECOND;
    const GuestLogin login = describe_login(guest);
    while (guest_pause(guest, RETRY_MS, error)) {
        g_autoptr(GError) problem = NULL;
        g_autoptr(Link) link = link_open_guest(&login, &problem);
        WindowsFacts facts;
        if (link && link_inspect_windows(link, &facts, &problem) && !facts.awaits_restart) {
            guest->link = g_steal_pointer(&link);
            return true;
        }
        if (g_get_monotonic_time() > deadline_us)
            return fail(error,
                        "the guest is not back %d s after its restart (%s); if it is only "
                        "slow, raise boot-limit",
                        timeout_s, problem ? problem->message : "it has not gone down");
    }
    return false;
}

static bool apply_setting(Guest *guest, GError **error)
{
    WindowsFacts facts;
    if (!link_inspect_windows(guest->link, &facts, error))
        return false;
    if (!facts.is_elevated)
        return refuse(error, "the user '%s' may not restart the guest; log in as an administrator",
                      guest->request.disk->spec->user);
    const WindowsSetting *setting = &guest->request.configuration->windows;
    Overrides overrides = windows_overrides(setting, &facts);
    if ((setting->kva_shadow || setting->spectre_v2) &&
        !link_set_windows_overrides(guest->link, overrides.value, overrides.mask, error))
        return false;

    /* A restart, since with Fast Startup a power-off would resume the old kernel. */
    if (!link_expect_windows_restart(guest->link, error))
        return false;
    const char *restart[] = { "shutdown", "/r", "/f", "/t", "0", NULL };
    int64_t timeout_ms = (int64_t)SHUTDOWN_TIMEOUT_MS * guest->request.patience;
    g_autoptr(GError) problem = NULL;
    /* The link may go before the answer comes. */
    bool has_begun =
        link_run_tool(guest->link, restart, timeout_ms, &problem) || link_is_broken(guest->link);
    g_clear_pointer(&guest->link, link_close);
    return has_begun ? await_next_boot(guest, error) : fail_with(error, &problem);
}

static bool verify(const Guest *guest, WindowsFacts *facts, GError **error)
{
    const GuestRequest *request = &guest->request;
    PathFacts scratch;
    if (!link_inspect_windows(guest->link, facts, error) ||
        !windows_check_setting(&request->configuration->windows, facts, error) ||
        !link_inspect_path(guest->link, WINDOWS_SCRATCH, &scratch, error))
        return false;
    if (facts->cpus != guest->pinning->vcpus)
        return refuse(
            error,
            "Windows uses %d of its %d vCPUs; its edition limits sockets and CPUs, and its "
            "registry may turn SMT off. max-vcpus gives it fewer",
            facts->cpus, guest->pinning->vcpus);
    return scratch.free_mib >= request->scratch_mib ||
           refuse(error,
                  "the guest has %" PRIu64 " MiB free on C:, and the workloads need %" PRIu64
                  "; make room in the image",
                  scratch.free_mib, request->scratch_mib);
}

static bool inspect(Guest *guest, Inspection *inspection, GError **error)
{
    WindowsFacts facts = { 0 };
    bool holds = verify(guest, &facts, error);
    if (link_is_broken(guest->link))
        return false;
    inspection->system = windows_describe(&facts);
    inspection->is_ignored = !holds;
    return holds;
}

static char *describe(const Configuration *configuration)
{
    return g_strdup_printf("the guest is Windows, with Kernel VA Shadow %s and Spectre v2 %s",
                           switch_names[configuration->windows.kva_shadow],
                           switch_names[configuration->windows.spectre_v2]);
}

/* The image's own card if Windows has a driver for it, or else one that all versions know. */
static const char *choose_card(const Chassis *chassis)
{
    static const char *const known[] = { "e1000", "rtl8139", NULL };
    const char *own = text_or(chassis->card_model, "");
    if (g_str_has_prefix(own, "virtio"))
        return "virtio";
    return g_strv_contains(known, own) ? own : "e1000e";
}

/* The power settings keep it from falling asleep while it is left alone. */
#define CLOCK(timer)                                                                               \
    "  <clock offset='localtime'>\n"                                                               \
    "    <timer name='rtc' tickpolicy='catchup'/><timer name='hpet' present='no'/>\n" timer        \
    "  </clock>\n"                                                                                 \
    "  <pm><suspend-to-mem enabled='no'/><suspend-to-disk enabled='no'/></pm>\n"

static const DomainTraits traits = {
    /* With these, Windows may start a hypervisor of its own, which changes every figure. */
    .cpu_features = (const char *const[]){ "-vmx", "-svm", NULL },
    /* Without these, it leaves the guest for each reading of its clock, and each interrupt. */
    .kvm_features = "    <hyperv>\n"
                    "      <relaxed state='on'/>\n"
                    "      <vapic state='on'/>\n"
                    "      <vpindex state='on'/>\n"
                    "      <runtime state='on'/>\n"
                    "      <synic state='on'/>\n"
                    "      <stimer state='on'/>\n"
                    "      <frequencies state='on'/>\n"
                    "      <tlbflush state='on'/>\n"
                    "      <ipi state='on'/>\n"
                    "      <spinlocks state='on' retries='8191'/>\n"
                    "    </hyperv>\n",
    .kvm_clock = CLOCK("    <timer name='hypervclock' present='yes'/>\n"),
    .emulated_clock = CLOCK(""),
    .measures_root_disk = true,
    .choose_card = choose_card,
};

const GuestKind windows_guest = {
    .scratch = WINDOWS_SCRATCH,
    .traits = &traits,
    .agent = LINK_WINDOWS_AGENT,
    .element = "windows",
    .boot_limit_s = 300,
    .typical_boot_s = 90,
    .emulated_boot_s = 90,
    .needs_trial = true,
    .booting = "booting Windows",
    .settling = "letting Windows settle",
    .plural = "Windows guests",
    .add_files = guest_add_overlay,
    .log_in = log_in,
    .settle = apply_setting,
    .inspect = inspect,
    .describe = describe,
};
