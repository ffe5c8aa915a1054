#include "run/preflight.h"

#include "base/error.h"
#include "base/text.h"
#include "base/texts.h"
#include "host/boot-line.h"
#include "host/feasibility.h"
#include "host/mitigations.h"
#include "host/read-back.h"
#include "host/setting.h"
#include "host/snapshot.h"
#include "host/survey.h"
#include "host/warnings.h"
#include "link/lab.h"
#include "run/host-survey.h"
#include "run/leftovers.h"
#include "run/takeover.h"
#include "study/study-systems.h"

#include <stdlib.h>

/* Refuses a study that needs that place. */
static bool go_without_host_place(Preflight *preflight, Study *study, const char *obstacle,
                                  GError **error)
{
    g_autofree char *dropped = study_drop_optional_host(study);
    if (!dropped)
        return refuse(error, "%s", obstacle);
    preflight->omission = g_strdup_printf("The study goes without %s: %s.", dropped, obstacle);
    return study_settle_systems(study, error);
}

static bool place(Preflight *preflight, Study *study, GError **error)
{
    g_autofree char *obstacle = preflight_why_no_cores(preflight);
    if (obstacle && !go_without_host_place(preflight, study, obstacle, error))
        return false;
    return preflight_place(preflight, error);
}

static bool check_sandbox(Preflight *preflight, Study *study, GError **error)
{
    if (!study_has_place(study, PLACE_HOST))
        return true;
    const char *obstacle = sources_find(&preflight->sources, SYSTEM_DEFAULT)->kind->why_no_sandbox;
    if (!obstacle) {
        if (preflight->host && !host_survey_sandbox(preflight->host, preflight->found, error))
            return false;
        obstacle = survey_get(preflight->found, SURVEY_SANDBOX);
    }
    return !obstacle || g_str_equal(obstacle, SURVEY_YES) ||
           go_without_host_place(preflight, study, obstacle, error);
}

static bool check_study(Preflight *preflight, Study *study, bool privileged, GError **error)
{
    preflight->study = study;
    preflight->sources = sources_of_study(study);
    if (!study_drop_unused_mitigations(study, preflight->found, error) ||
        !study_check_reachable(study, preflight->found, privileged, error) ||
        !check_sandbox(preflight, study, error) || !sources_check_named(&preflight->sources, error))
        return false;
    preflight->changes_host = study_changes_host(study, preflight->found);
    return true;
}

/* Connecting can take seconds, so a plan does it only where the answer matters. */
static void ask_libvirt_for_plan(Preflight *preflight, const char *uri)
{
    if (!preflight_placement_needs_libvirt(preflight))
        return;
    g_autoptr(GError) problem = NULL;
    preflight->hypervisor = hypervisor_open(uri, preflight->host, preflight->found, &problem);
    if (!preflight->hypervisor) {
        preflight->doubt =
            g_strdup_printf("libvirt's limits are unknown, so a run may have a smaller guest: %s.",
                            problem->message);
        return;
    }
    hypervisor_survey(preflight->hypervisor, preflight->found);
    sources_survey(&preflight->sources, preflight->hypervisor, NULL);
}

Preflight *preflight_for_plan(Study *study, const Link *host, const char *uri, GError **error)
{
    g_autoptr(Preflight) preflight = g_new0(Preflight, 1);
    preflight->host = link_open_beside(host, error);
    preflight->found = preflight->host ? survey_read(preflight->host, error) : NULL;
    /* Anyone may plan what only root can run. */
    if (!preflight->found || !check_study(preflight, study, true, error))
        return NULL;
    ask_libvirt_for_plan(preflight, uri);
    return place(preflight, study, error) ? g_steal_pointer(&preflight) : NULL;
}

Preflight *preflight_for_survey(Study *study, const Facts *survey, GError **error)
{
    g_autoptr(Preflight) preflight = g_new0(Preflight, 1);
    preflight->found = facts_copy(survey);
    if (check_study(preflight, study, true, error) && place(preflight, study, error))
        return g_steal_pointer(&preflight);
    snapshot_explain_refusal(survey, error);
    return NULL;
}

static bool open_hypervisor(Preflight *preflight, const char *uri, GError **error)
{
    preflight->hypervisor = hypervisor_open(uri, preflight->host, preflight->found, error);
    const Hypervisor *hypervisor = preflight->hypervisor;
    if (!hypervisor)
        return false;
    hypervisor_survey(hypervisor, preflight->found);
    const Study *study = preflight->study;
    knob_foreach(id)
        if (hypervisor->why_emulated && knob_table[id].is_for_guests && study_sets_knob(study, id))
            return refuse(error, "%s acts only on KVM guests, and %s", knob_title(id),
                          hypervisor->why_emulated);
    return leftovers_clear_guests(hypervisor, error) &&
           sources_survey(&preflight->sources, hypervisor, error);
}

Preflight *preflight_for_run(Study *study, const char *uri, int lease_s, GError **error)
{
    g_autoptr(Preflight) preflight = g_new0(Preflight, 1);
    preflight->host = link_open_host(uri, error);
    if (!preflight->host)
        return NULL;
    g_autofree char *purpose = g_strconcat("study ", study->name, NULL);
    g_autofree char *holder = takeover_name_holder(preflight->host, purpose);
    preflight->claim = takeover_claim_for_run(preflight->host, holder, lease_s, error);
    if (!preflight->claim || !takeover_settle(preflight->host, preflight->claim, uri, error))
        return NULL;
    preflight->found = survey_read(preflight->host, error);
    if (!preflight->found || !check_study(preflight, study, link_uid(preflight->host) == 0, error))
        return NULL;
    /* What can be refused without libvirt is refused before it is started. */
    if (!preflight_placement_needs_libvirt(preflight) && !place(preflight, study, error))
        return NULL;
    if (study_has_place(study, PLACE_GUEST) &&
        !(open_hypervisor(preflight, uri, error) && place(preflight, study, error)))
        return NULL;
    return g_steal_pointer(&preflight);
}

bool preflight_check_boots(Preflight *preflight, const char *name, GError **error)
{
    const Study *study = preflight->study;
    if (!study_reboots(study))
        return !name || boot_method_find(name, error);
    const Lab *lab = link_lab(preflight->host);
    if (lab && preflight->claim && !lab_check_unattended(lab, error))
        return false;
    g_autoptr(BootFacts) facts = boot_facts_read(preflight->host, error);
    preflight->boot_method =
        facts ? boot_method_for_study(name, facts, study, preflight->found, error) : NULL;
    const NormalBoot normal = normal_boot_of(preflight->found);
    for (guint i = 0; preflight->boot_method && i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        const char *kernel = boot_kernel_for(&normal, configuration);
        g_autofree char *line = boot_line_for(&normal, study, configuration, "", error);
        g_auto(BootOrder) order = { 0 };
        if (!line || !preflight->boot_method->describe(facts, kernel, line, &order, error))
            return false;
    }
    return preflight->boot_method && boot_check_no_autostart(facts, error);
}

Preflight *preflight_for_continuation(const Study *study, const char *boot_method, GError **error)
{
    g_autoptr(Preflight) preflight = g_new0(Preflight, 1);
    preflight->study = study;
    preflight->sources = sources_of_study(study);
    preflight->changes_host = true;
    preflight->boot_method = boot_method_find(boot_method ? boot_method : "", error);
    return preflight->boot_method ? g_steal_pointer(&preflight) : NULL;
}

void preflight_leave(Preflight *preflight)
{
    g_clear_pointer(&preflight->hypervisor, hypervisor_close);
    g_clear_pointer(&preflight->claim, claim_release);
    g_clear_pointer(&preflight->host, link_close);
}

bool preflight_rejoin(Preflight *preflight, Link *host, const char *holder, int lease_s,
                      GError **error)
{
    preflight->host = host;
    preflight->claim = takeover_claim_for_run(host, holder, lease_s, error);
    return preflight->claim != NULL;
}

bool preflight_survey_boot(Preflight *preflight, const char *uri, GError **error)
{
    Facts *facts = survey_read(preflight->host, error);
    if (!facts)
        return false;
    facts_free(preflight->found);
    preflight->found = facts;
    return leftovers_clear_files(preflight->host, error) &&
           (!study_has_place(preflight->study, PLACE_GUEST) ||
            open_hypervisor(preflight, uri, error));
}

void preflight_free(Preflight *preflight)
{
    if (!preflight)
        return;
    preflight_leave(preflight);
    g_clear_pointer(&preflight->placements, g_ptr_array_unref);
    g_clear_pointer(&preflight->found, facts_free);
    g_free(preflight->omission);
    g_free(preflight->doubt);
    g_free(preflight);
}

bool preflight_is_emulated(const Preflight *preflight, const Hypervisor *hypervisor)
{
    return preflight->found->is_emulated || (hypervisor && hypervisor->why_emulated);
}

static void add_name(GPtrArray *names, const char *name)
{
    g_autofree char *printable = text_printable(name, -1);
    texts_add_once(names, printable);
}

static bool add_domains(const Hypervisor *hypervisor, GPtrArray *names, GError **error)
{
    virDomain **domains = NULL;
    int count =
        virConnectListAllDomains(hypervisor->connection, &domains, VIR_CONNECT_LIST_DOMAINS_ACTIVE);
    if (count < 0)
        return fail_libvirt(error, "cannot list the running VMs");
    for (int i = 0; i < count; i++) {
        add_name(names, virDomainGetName(domains[i]));
        virDomainFree(domains[i]);
    }
    free(domains);
    return true;
}

char *preflight_other_vms(Link *host, const Hypervisor *hypervisor, const char *own_prefix,
                          GError **error)
{
    g_autoptr(GPtrArray) processes = link_list_vms(host, error);
    if (!processes)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < processes->len; i++)
        add_name(names, ((const RunningVm *)processes->pdata[i])->name);

    if (hypervisor && !add_domains(hypervisor, names, error))
        return NULL;
    for (guint i = names->len; own_prefix && i-- > 0;)
        if (g_str_has_prefix(names->pdata[i], own_prefix))
            g_ptr_array_remove_index(names, i);
    g_ptr_array_add(names, NULL);
    return g_strjoinv(", ", (char **)names->pdata);
}

static void warn_of_guest_only(const Study *study, GPtrArray *warnings)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < study->workloads->len; i++) {
        const Workload *workload = study->workloads->pdata[i];
        if (workload->guest_only)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", workload->name);
    }
    if (names->len > 0 && study_has_place(study, PLACE_HOST))
        g_ptr_array_add(
            warnings,
            g_strdup_printf("These need a guest, and are left out on the host: %s.", names->str));
}

GStrv preflight_warnings(const Preflight *preflight, const char *why_emulated)
{
    GPtrArray *warnings = g_ptr_array_new();
    if (preflight->omission)
        g_ptr_array_add(warnings, g_strdup(preflight->omission));
    if (why_emulated && study_has_place(preflight->study, PLACE_GUEST))
        g_ptr_array_add(warnings, g_strdup_printf("QEMU emulates the guest in software, since %s.",
                                                  why_emulated));
    if (preflight->found->is_emulated)
        g_ptr_array_add(warnings, g_strdup("The host itself is emulated in software."));
    if (preflight->doubt)
        g_ptr_array_add(warnings, g_strdup(preflight->doubt));
    preflight_warn_of_placement(preflight, warnings);
    g_auto(GStrv) duplicates = study_name_duplicates(preflight->study, preflight->found);
    for (char **sentence = duplicates; *sentence; sentence++)
        g_ptr_array_add(warnings, g_strdup(*sentence));
    g_auto(GStrv) unknown = facts_name_unknown_texts(preflight->found);
    for (char **sentence = unknown; *sentence; sentence++)
        g_ptr_array_add(warnings, g_strdup(*sentence));
    g_auto(GStrv) caveats = study_name_caveats(preflight->study, preflight->found);
    for (char **sentence = caveats; *sentence; sentence++)
        g_ptr_array_add(warnings, g_strdup(*sentence));
    g_auto(GStrv) unverifiable = study_name_unverifiable(preflight->study);
    for (char **sentence = unverifiable; *sentence; sentence++)
        g_ptr_array_add(warnings, g_strdup(*sentence));
    warn_of_guest_only(preflight->study, warnings);
    if (preflight->study->left_out)
        g_ptr_array_add(
            warnings,
            g_strdup_printf("These do not run on the guests' system, and are left out: %s.",
                            preflight->study->left_out));
    return texts_end(warnings);
}
