#include "run/hardware.h"

#include "base/base.h"
#include "host/setting.h"
#include "host/survey.h"

/* The first that spread one disk's queues over several I/O threads. */
#define LIBVIRT_WITH_QUEUE_MAPPING 10
#define QEMU_WITH_QUEUE_MAPPING 9

const char *hardware_machine(const Plan *plan, const Configuration *configuration)
{
    return text_or(configuration->guest.machine,
                   sources_find(&plan->sources, configuration->system)->original.chassis.machine);
}

bool hardware_survey_qemus(const Plan *plan, Hypervisor *hypervisor, GError **error)
{
    for_each(const Configuration, configuration, plan->study->configurations) {
        const char *path = configuration->guest.qemu;
        if (!path || configuration->place != PLACE_GUEST)
            continue;
        const char *machine = text_or(hardware_machine(plan, configuration), "q35");
        if (!hypervisor_find_qemu(hypervisor, path, error) ||
            !hypervisor_ask_most_vcpus(hypervisor, path, machine, error))
            return fail_prefix(error, "'%s'", configuration->name);
    }
    return true;
}

/* Linux uses no more queues than it has CPUs. */
static bool check_queues(const GuestSpec *guest, int vcpus, GError **error)
{
    if (MAX(guest->disk_queues, guest->net_queues) > vcpus)
        return refuse(error, "a guest of %d vCPU%s would not use %d queues; lower %s", vcpus,
                      text_plural(vcpus), MAX(guest->disk_queues, guest->net_queues),
                      guest->disk_queues > guest->net_queues ? "disk-queues" : "net-queues");
    int queues = guest->disk_queues ? guest->disk_queues : vcpus;
    return guest->io_threads <= queues ||
           refuse(error, "a disk with %d queue%s has no work for %d I/O threads; lower io-threads",
                  queues, text_plural(queues), guest->io_threads);
}

/* `version` is NULL while it is unknown. */
static bool check_queue_mapping(const char *program, const char *version, int first, GError **error)
{
    return !version || g_ascii_strtoll(version, NULL, 10) >= first ||
           refuse(error,
                  "several I/O threads for one disk need %s %d.0, and this is %s; upgrade it, or "
                  "set io-threads to 1",
                  program, first, version);
}

static bool check_io_threads(const GuestSpec *guest, const HostSession *host, GError **error)
{
    if (guest->io_threads <= 1)
        return true;
    const char *qemu = guest->qemu ? NULL : survey_get(host->found, SURVEY_QEMU_VERSION);
    if (guest->qemu && host->claim) {
        const QemuBinary *binary = hypervisor_find_qemu(host->hypervisor, guest->qemu, error);
        if (!binary)
            return false;
        qemu = binary->version;
    }
    return check_queue_mapping("libvirt", survey_get(host->found, SURVEY_LIBVIRT_VERSION),
                               LIBVIRT_WITH_QUEUE_MAPPING, error) &&
           check_queue_mapping("QEMU", qemu, QEMU_WITH_QUEUE_MAPPING, error);
}

static bool has_card(const Study *study, const Configuration *configuration)
{
    for_each(const Workload, workload, study->workloads) {
        const Workload *here = workload_on(workload, configuration->system);
        if (here && workload_needs_peer(here))
            return true;
    }
    return configuration->guest.network || configuration->guest.bridge;
}

static bool check_cards(const Study *study, const Configuration *configuration,
                        const HostSession *host, GError **error)
{
    const GuestSpec *guest = &configuration->guest;
    /* What <guest> sets for all does no harm while the chosen workloads leave the network out. */
    if (!has_card(study, configuration))
        return (guest->net_queues == study->guest.net_queues &&
                guest->vhost == study->guest.vhost) ||
               refuse(error, "net-queues and vhost would change nothing, since the guest has no "
                             "card for them; add a workload such as virtio-net, or a network");
    if (guest->vhost != SWITCH_ON)
        return true;
    const char *why_emulated = hypervisor_why_emulated(host->found);
    if (why_emulated)
        return refuse(error, "libvirt gives vhost only to KVM guests, and %s; set vhost to auto",
                      why_emulated);
    PathFacts device = { .exists = true };
    if (host->link && !link_inspect_path(host->link, "/dev/vhost-net", &device, error))
        return false;
    return device.exists ||
           refuse(error, "the host has no /dev/vhost-net; run 'sudo modprobe vhost_net'");
}

static bool check_configuration(const Study *study, const Configuration *configuration,
                                const Layout *layout, const HostSession *host, GError **error)
{
    const GuestSpec *guest = &configuration->guest;
    if (guest->qemu && host->link && !qemu_binary_check_file(host->link, guest->qemu, error))
        return false;
    const Placement *placement = layout->guests->pdata[0];
    Setting setting = setting_effective(&configuration->setting, host->found);
    bool shrinks = placement->without_smt == VCPUS_SHRINK && setting.values[KNOB_SMT] == SMT_OFF;
    return check_queues(guest, shrinks ? (int)placement->cores->len : placement->vcpus, error) &&
           check_io_threads(guest, host, error) && check_cards(study, configuration, host, error);
}

bool hardware_check(const Plan *plan, const HostSession *host, GError **error)
{
    for (guint i = 0; i < plan->layouts->len; i++) {
        const Configuration *configuration = plan->study->configurations->pdata[i];
        if (configuration->place == PLACE_GUEST &&
            !check_configuration(plan->study, configuration, plan->layouts->pdata[i], host, error))
            return fail_prefix(error, "'%s'", configuration->name);
    }
    return true;
}
