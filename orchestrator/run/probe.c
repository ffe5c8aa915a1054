#include "run/probe.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "guest/linux.h"
#include "host/core-scheduling.h"
#include "host/environment.h"
#include "host/survey.h"
#include "image/build.h"
#include "link/lab.h"
#include "run/plan.h"
#include "run/takeover.h"
#include "sandbox/sandbox.h"

#define GUARDIAN_DIRECTORY "/var/lib/vmtax"
#define SCRATCH_MIB 32
#define WRITE_TIMEOUT_MS (60 * 1000)

static const char tiny_study[] = "<study name='probe'><guest max-vcpus='1' memory='256M'/>"
                                 "<configuration name='probe'/><workload name='syscall'/></study>";

/* By the stage that a boot has to get past. */
static const struct {
    GuestStage stage;
    const char *subject;
    const char *success;
} guest_steps[] = {
    { GUEST_STARTING, "QEMU", "libvirt started it on disks of vmtax's" },
    { GUEST_PINNING, "Pinning", "the kernel shows each thread on its CPUs" },
    { GUEST_BOOTING, "Guest", "it booted" },
    { GUEST_LOGGING_IN, "Login", "its agent answers over SSH" },
    { GUEST_MOUNTING, "Scratch disk", "it was formatted and mounted" },
};

static void free_finding(gpointer data)
{
    g_free(((Finding *)data)->text);
    g_free(data);
}

G_GNUC_PRINTF(4, 5)
static void add(GPtrArray *findings, const char *subject, FindingKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Finding *finding = g_new(Finding, 1);
    *finding = (Finding){ subject, kind, g_strdup_vprintf(format, arguments) };
    va_end(arguments);
    g_ptr_array_add(findings, finding);
}

static void probe_agent(Link *host, GPtrArray *findings)
{
    const Lab *lab = link_lab(host);
    add(findings, "Agent", FINDING_WORKS, "it runs from %s", lab ? lab_agent(lab)->path : "memory");
    if (link_uid(host) != 0) {
        add(findings, "Privilege", FINDING_REMARK,
            "%s, so only studies that change nothing can run",
            lab ? "the login is not root and has no sudo without a password" : "not root");
        return;
    }
    add(findings, "Privilege", FINDING_WORKS, "root%s",
        lab && lab_agent(lab)->privilege == LAB_SUDO ? ", through sudo" : "");
    PathFacts state;
    if (link_inspect_path(host, GUARDIAN_DIRECTORY, &state, NULL) && !state.allows_programs)
        add(findings, "Guardian", FINDING_REMARK,
            GUARDIAN_DIRECTORY " is noexec, so its program goes in /usr/local/libexec/vmtax");
}

static void probe_sandbox(Link *host, GPtrArray *findings)
{
    g_autoptr(GError) problem = NULL;
    g_autofree char *cache = link_cache_path(host, "");
    PathFacts trees;
    if (!sandbox_check_available(host, &problem) ||
        !link_inspect_path(host, cache, &trees, &problem))
        add(findings, "Namespaces", FINDING_REMARK, "%s", problem->message);
    else if (!trees.allows_programs)
        add(findings, "Namespaces", FINDING_REMARK,
            "they work, but place host runs programs from %s, which is mounted noexec", cache);
    else
        add(findings, "Namespaces", FINDING_WORKS, "place host can have its sandbox");
}

static void boot_guest(GuestRequest request, GPtrArray *findings)
{
    GuestStage stage = GUEST_STARTING;
    request.stage = &stage;
    g_autoptr(GError) problem = NULL;
    progress_tell(PROGRESS_STEP, "booting a tiny guest");
    g_autoptr(Guest) guest = guest_boot(&request, &problem);
    bool has_direct_io = stage != GUEST_OPENING_DIRECTLY;
    if (!has_direct_io) {
        add(findings, "Direct I/O", FINDING_FAILS, "%s", problem->message);
        g_clear_error(&problem);
        GuestSpec cached = *request.domain.hardware;
        cached.disk_cache = "writeback";
        request.domain.hardware = &cached;
        guest = guest_boot(&request, &problem);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(guest_steps); i++) {
        bool passed = guest || stage > guest_steps[i].stage;
        add(findings, guest_steps[i].subject, passed ? FINDING_WORKS : FINDING_FAILS, "%s",
            passed ? guest_steps[i].success : problem->message);
        if (!passed)
            return;
    }
    if (!guest || !has_direct_io)
        return;
    static const char file[] = "of=" GUEST_SCRATCH "/probe";
    const char *argv[] = { "dd",      "if=/dev/zero", file,         "bs=4096",
                           "count=8", "oflag=direct", "conv=fsync", NULL };
    const Command command = { argv, .timeout_ms = WRITE_TIMEOUT_MS * request.patience };
    g_autofree char *output = link_run_checked(guest->link, &command, &problem);
    add(findings, "Direct I/O", output ? FINDING_WORKS : FINDING_FAILS, "%s",
        output ? "the guest wrote to a disk with cache=none" : problem->message);
}

/* Any built image will do. */
static Image *find_image(const Study *study, GError **error)
{
    g_autoptr(GPtrArray) images = image_list(build_is_whole);
    guint smallest = 0;
    for (guint i = 1; i < images->len; i++)
        if (((const Image *)images->pdata[i])->disk_bytes <
            ((const Image *)images->pdata[smallest])->disk_bytes)
            smallest = i;
    if (images->len > 0)
        return g_ptr_array_steal_index(images, smallest);
    g_autoptr(Recipe) recipe = recipe_new(NULL, study->workloads, error);
    return recipe ? build_ensure(recipe, error) : NULL;
}

static bool probe_guest(HostSession *host, GPtrArray *findings, GError **error)
{
    g_autoptr(Study) study = study_load_text("probe", tiny_study, &(StudyOverrides){ 0 }, error);
    g_autoptr(ConstPlan) plan = study ? plan_new(study, host, NULL, error) : NULL;
    g_autoptr(Image) image = plan ? find_image(study, error) : NULL;
    if (!image)
        return false;
    g_autoptr(Pinning) pinning =
        plan_pin(plan, study->baseline, &host->found->topology.online, error);
    const ImageSource *source = sources_find_cached(&plan->sources);
    g_autoptr(GuestDisk) disk =
        pinning ? source->kind->open_disk(source, image, host->hypervisor, error) : NULL;
    if (!disk)
        return false;
    GuestRequest request = guest_request(disk, host->found, &study->baseline->guest, pinning);
    request.scratch_mib = SCRATCH_MIB;
    boot_guest(request, findings);
    return true;
}

/* A denial need not be the cause of a failure: libvirt's own profile makes harmless ones. */
static void add_new_denials(Link *host, const char *const *earlier, GPtrArray *findings)
{
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) denials = environment_read_denials(host, &problem);
    guint before = findings->len;
    for (char **denial = denials; denial && *denial; denial++)
        if (!earlier || !g_strv_contains(earlier, *denial))
            add(findings, "Denied", FINDING_REMARK, "%s", *denial);
    if (!denials)
        add(findings, "Denials", FINDING_REMARK, "unknown: %s", problem->message);
    else if (findings->len == before)
        add(findings, "Denials", FINDING_WORKS, "AppArmor and SELinux logged none");
}

GPtrArray *probe_host(HostSession *host, GError **error)
{
    g_autoptr(Claim) claim = takeover_claim(host->link, "vmtax doctor --probe", error);
    if (!claim)
        return NULL;
    g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(free_finding);
    g_auto(GStrv) earlier_denials = environment_read_denials(host->link, NULL);
    probe_agent(host->link, findings);
    probe_sandbox(host->link, findings);
    g_autoptr(GError) problem = NULL;
    if (!host->hypervisor || !probe_guest(host, findings, &problem))
        add(findings, "Guest", FINDING_FAILS, "%s",
            problem ? problem->message : "it needs libvirt");
    add_new_denials(host->link, TEXTS(earlier_denials), findings);
    return interrupt_check(error) ? g_steal_pointer(&findings) : NULL;
}

bool probe_complete_survey(HostSession *host, GError **error)
{
    if (host->hypervisor) {
        hypervisor_survey_machine(host->hypervisor, "q35", host->found);
        hypervisor_survey_machine(host->hypervisor, "pc", host->found);
    }
    g_autoptr(BootFacts) facts = boot_facts_read(host->link, NULL);
    for (const BootMethod *const *method = boot_methods; facts && *method; method++) {
        g_autoptr(GError) reason = NULL;
        g_autofree char *name = g_strconcat(SURVEY_BOOT_PREFIX, (*method)->name, NULL);
        const char *condition = boot_method_condition(*method, facts);
        g_autofree char *yes = g_strconcat(SURVEY_YES, condition ? ", if " : NULL, condition, NULL);
        bool works = boot_method_check(*method, facts, &reason);
        survey_set(host->found, name, works ? yes : reason->message);
    }
    return session_survey_sandbox(host, error) &&
           core_scheduling_survey(host->link, host->found, error) && interrupt_check(error);
}
