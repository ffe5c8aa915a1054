#include "cli/consent.h"

#include "base/error.h"
#include "cli/host-advice.h"
#include "cli/layout.h"
#include "cli/results.h"
#include "cli/terminal.h"
#include "host/bystanders.h"
#include "host/warnings.h"
#include "run/estimate.h"

#define HARMLESS_VCPUS 2

/* The CPUs that are online now, and that some configuration takes offline. */
static CpuSet find_going_cpus(const Preflight *preflight)
{
    const Topology *topology = &preflight->found->topology;
    const GPtrArray *configurations = preflight->study->configurations;
    CpuSet going = { 0 };
    for (guint i = 0; i < configurations->len; i++) {
        const Configuration *configuration = configurations->pdata[i];
        CpuSet staying = topology_expect_online(topology, configuration->setting.values[KNOB_SMT]);
        CpuSet lost = cpuset_difference(&topology->online, &staying);
        going = cpuset_union(&going, &lost);
    }
    return going;
}

static bool explain_changes(const Preflight *preflight, const char *duration, const char *reboots,
                            GError **error)
{
    CpuSet going = find_going_cpus(preflight);
    g_auto(GStrv) bystanders =
        cpuset_count(&going) == 0
            ? g_new0(char *, 1)
            : bystanders_name(preflight->host, &preflight->found->topology.online, &going, error);
    if (!bystanders)
        return false;
    terminal_say("The study '%s' changes %s for every VM on it. It takes %s, with %s%s%s.",
                 preflight->study->name, preflight->found->name, duration, reboots,
                 preflight->boot_method ? " by " : "",
                 preflight->boot_method ? preflight->boot_method->name : "");
    g_auto(GStrv) losses = study_name_lost_protections(preflight->study, preflight->found);
    for (char **loss = losses; *loss; loss++)
        print_hanging(stderr, "  - ", *loss);
    for (char **sentence = bystanders; *sentence; sentence++)
        print_hanging(stderr, "  - ", *sentence);
    terminal_say(
        preflight->boot_method
            ? "Each command line lasts one boot, and the last reboot is back to normal."
            : "The host is put back as it was found at the end, or as soon as another VM starts.");
    advise_of_weaknesses(preflight->found);
    return true;
}

bool consent_obtain(const Preflight *preflight, const Options *options, GError **error)
{
    const Hypervisor *hypervisor = preflight->hypervisor;
    g_autofree char *others = preflight_other_vms(preflight->host, hypervisor, NULL, error);
    if (!others)
        return false;
    if (*others && preflight->changes_host)
        return fail_as(error, ERROR_BUSY,
                       "the host is busy: this study would change the protection of other VMs "
                       "(%s); stop or migrate them first",
                       others);
    if (*others)
        terminal_say("warning: other VMs are running (%s) and may disturb the samples", others);

    Forecast estimate =
        results_estimate(options, preflight, preflight_is_emulated(preflight, hypervisor));
    g_autofree char *duration = estimate_describe(&estimate);
    g_autofree char *reboots = estimate_describe_reboots(preflight->study, &estimate);
    if (preflight->boot_method && !options->reboot)
        return refuse(error,
                      "the study '%s' needs %s of %s; add --reboot to allow that, or --side guest "
                      "to switch the guest's side alone",
                      preflight->study->name, reboots, preflight->found->name);
    bool is_harmless = !*others || preflight_most_vcpus(preflight) <= HARMLESS_VCPUS;
    if (!preflight->changes_host && is_harmless)
        return true;
    if (!preflight->changes_host)
        terminal_say("The study '%s' loads %d of the host's CPUs beside them. It takes %s.",
                     preflight->study->name, preflight_most_vcpus(preflight), duration);
    else if (!explain_changes(preflight, duration, reboots, error))
        return false;

    if (options->yes)
        return true;
    if (!terminal_can_ask())
        return refuse(error, "this needs consent, and there is no terminal to ask on; add --yes");
    return terminal_ask("Go on?") || refuse(error, "no consent was given; nothing was changed");
}
