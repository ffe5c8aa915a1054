/*
 * A visit in a guest of any kind: a boot, witnessed by its pinning, its clock and KVM's
 * counters. Workloads that cross virtio-net need a peer, which is a sandbox on the housekeeping
 * CPUs. It takes the guest's tap device into its own network, so no packet reaches the host's.
 */
#include "run/places.h"

#include "base/base.h"
#include "base/progress.h"
#include "guest/devices.h"
#include "host/boot-line.h"
#include "host/capacity.h"
#include "host/core-scheduling.h"
#include "host/setting.h"
#include "run/clock-check.h"
#include "run/record.h"

#define CLOCK_TOLERANCE 0.01
#define EMULATED_CLOCK_TOLERANCE 0.1
#define LEAST_SCRATCH_MIB 32
#define PEER_ADDRESS "10.0.3.1"
#define GUEST_PEER_ADDRESS "10.0.3.2"
#define SETUP_TIMEOUT_MS (60 * 1000)

typedef struct {
    Machine machine;
    GStrv parameters; /* the guest's request points to these four */
    char *uuid;
    char *network_mac;
    char *tap;
    Guest *guest;
    Sandbox *peer;
    ClockReading opening_clock;
    Counters opening_counters;
} GuestMachine;

static const char *why_no_peer(const RunPlace *place)
{
    const Hypervisor *hypervisor = place->run->host.hypervisor;
    Link *host = hypervisor->host;
    if (place->source.kind->why_no_peer)
        return place->source.kind->why_no_peer;
    if (link_uid(host) != 0 || hypervisor->driver == DRIVER_SESSION)
        return "only root can give the guest a tap device";
    PathFacts tun;
    if (link_inspect_path(host, "/dev/net/tun", &tun, NULL) && !tun.exists)
        return "the host has no /dev/net/tun";
    if (!sandbox_check_available(host, NULL))
        return "the host has no user namespaces to confine their server";
    return NULL;
}

static bool needs_peer(const RunPlace *place, const Workload *workload)
{
    const Workload *here = workload_on(workload, place->source.system);
    return here && workload_needs_peer(here);
}

/* If one workload has a peer, then every guest has one, so that all are alike. */
static bool settle_peer(const RunPlace *place, GError **error)
{
    Run *run = place->run;
    guint crossing = 0;
    for_each(const Workload, workload, run->study->workloads)
        crossing += needs_peer(place, workload);
    if (crossing == 0)
        return true;
    run->why_no_peer = why_no_peer(place);
    run->peer_system = run->why_no_peer ? NULL : place->source.system;
    for_each(const Workload, workload, run->study->workloads)
        if (run->why_no_peer && needs_peer(place, workload))
            tally_drop_workload(&run->tally, workload);
    return !run->why_no_peer || crossing < run->study->workloads->len ||
           refuse(error, "all the workloads cross virtio-net, and %s", run->why_no_peer);
}

static bool prepare(RunPlace *place, const char *pool_copy G_GNUC_UNUSED, GError **error)
{
    const Run *run = place->run;
    if (!run->peer_system && !settle_peer(place, error))
        return false;
    place->disk =
        place->source.kind->open_disk(&place->source, run->image, run->host.hypervisor, error);
    if (!place->disk || run->peer_system != place->source.system)
        return place->disk != NULL;
    place->sandboxes =
        sandbox_prepare(run->host.link, run->image, storage_pool_base(place->disk->storage), error);
    return place->sandboxes != NULL;
}

/* It is the same for the whole run, with room for its file system's needs. */
static uint64_t scratch_disk_mib(const RunPlace *place)
{
    return place->scratch_mib + place->scratch_mib / 8 + LEAST_SCRATCH_MIB;
}

static bool check_room(const RunPlace *place, bool has_begun, GError **error)
{
    return capacity_check_disk(place->run->host.link, place->disk->storage->directory,
                               has_begun ? 0
                                         : scratch_disk_mib(place) * (uint64_t)place->most_machines,
                               "the guest's disks", error);
}

static bool start(Machine *machine, GError **error)
{
    GuestMachine *own = (GuestMachine *)machine;
    const RunPlace *place = machine->place;
    const Configuration *configuration = machine->configuration;
    Run *run = place->run;
    const Facts *host = run->host.found;
    own->parameters = boot_line_for_guest(place->disk->command_line, run->study, configuration);
    /* The address is the same in every visit on a host, so that the guest keeps one lease. */
    guint hash = g_str_hash(host->machine_id) + machine->index;
    if (configuration->guest.network || configuration->guest.bridge)
        own->network_mac = g_strdup_printf("52:54:00:%02x:%02x:%02x", (hash >> 16) & 0xff,
                                           (hash >> 8) & 0xff, hash & 0xff);
    own->tap = place->sandboxes ? g_strdup_printf("vmtax%08x", g_random_int()) : NULL;

    GuestRequest request =
        guest_request(place->disk, host, &configuration->guest, machine->pinning);
    g_snprintf(request.domain.name, DOMAIN_NAME_SIZE, "%s%d", run->guest_name_prefix,
               ++run->guests_booted);
    own->uuid = g_strdup_printf(GUEST_UUID_START "%02x", (GUEST_UUID_END + machine->index) & 0xff);
    if (request.domain.uuid)
        request.domain.uuid = own->uuid;
    request.domain.features = TEXTS(configuration->guest_features);
    request.domain.parameters = TEXTS(own->parameters);
    request.domain.network_mac = own->network_mac;
    request.domain.tap = own->tap;
    request.configuration = configuration;
    request.scratch_mib = scratch_disk_mib(place);
    request.is_reset_after_boot = run->resets_guests;
    request.abort_fd = machine->abort_fd;
    own->guest = guest_launch(&request, error);
    return own->guest != NULL;
}

static void clear(Machine *machine)
{
    GuestMachine *own = (GuestMachine *)machine;
    guest_destroy(own->guest);
    sandbox_close(own->peer);
    g_strfreev(own->parameters);
    g_free(own->network_mac);
    g_free(own->tap);
    g_free(own->uuid);
}

static bool is_first_of_its_boot(const Study *study, const Configuration *configuration)
{
    for_each(const Configuration, other, study->configurations)
        if (configurations_boot_guest_alike(other, configuration))
            return other == configuration;
    return true;
}

/* Only a start shows whether the host lets libvirt use these. It need not go on to a boot. */
static bool needs_trial_start(const GuestSpec *guest)
{
    return guest->qemu || guest->vhost == SWITCH_ON || guest->io_threads > 1 || guest->network ||
           guest->bridge;
}

/* The host has not been taken yet, so there is no lease to lose. */
static bool try_out(RunPlace *place, const Configuration *configuration, GError **error)
{
    const Run *run = place->run;
    bool boots = place->disk->kind->needs_trial;
    if (!(boots || needs_trial_start(&configuration->guest)) ||
        !is_first_of_its_boot(run->study, configuration))
        return true;
    progress_tell(PROGRESS_STEP, "trying %s as '%s'", configuration->system->title,
                  configuration->name);
    g_autoptr(Pinning) pinning =
        plan_pin(run->plan, configuration, &run->host.found->topology.online, error);
    GuestMachine own = { .machine = { place, configuration, .abort_fd = -1, .pinning = pinning } };
    g_auto(Inspection) inspection = { 0 };
    bool holds =
        pinning && start(&own.machine, error) &&
        (!boots || (guest_await(own.guest, error) && guest_inspect(own.guest, &inspection, error)));
    if (holds)
        own.guest->keeps_log = false;
    holds = holds && guest_stop(own.guest, error);
    clear(&own.machine);
    return holds || fail_prefix(error, "cannot run '%s' on %s", configuration->name,
                                boots ? place->source.spec->original : "this host");
}

static bool set_address(Link *link, const char *interface, const char *address, const char *pid,
                        int patience, GError **error)
{
    const char *argv[] = { LINK_AGENT_PROGRAM, "network", interface, address, pid, NULL };
    const Command command = { .argv = argv, .timeout_ms = SETUP_TIMEOUT_MS * patience };
    g_autofree char *output = link_run_checked(link, &command, error);
    return output || fail_prefix(error, "cannot connect the guest to its peer on the host");
}

static bool connect_peer(GuestMachine *own, GError **error)
{
    Machine *machine = &own->machine;
    const SandboxBase *base = machine->place->sandboxes;
    CpuSet cpus = session_own_cpus(&machine->place->run->host, &machine->pinning->housekeeping);
    own->peer =
        sandbox_open(&(SandboxRequest){ base, &cpus, .abort_fd = machine->abort_fd }, error);
    if (!own->peer)
        return false;
    machine->peer = own->peer->link;
    machine->peer_address = PEER_ADDRESS;
    g_autofree char *pid = g_strdup_printf("%d", own->peer->pid);
    int patience = own->guest->request.patience;
    /* It follows the card for SSH, if there is one. */
    const char *card = own->guest->context_id ? "eth0" : "eth1";
    return set_address(base->host, own->tap, PEER_ADDRESS, pid, patience, error) &&
           set_address(machine->link, card, GUEST_PEER_ADDRESS, NULL, patience, error);
}

static LoadOwner describe_owner(const GuestMachine *own)
{
    const Pinning *pinning = own->machine.pinning;
    LoadOwner owner = { own->guest->qemu_pid, pinning->vcpus,
                        .host_cpu = pinning->is_floating ? NULL : pinning->host_cpu,
                        .workers = own->guest->workers };
    /* On the housekeeping CPUs, the peer's load matters only where those are the guest's. */
    if (own->peer && pinning->housekeeping_is_shared) {
        owner.sandbox_pid = own->peer->pid;
        owner.sandbox = own->peer->link;
    }
    return owner;
}

static bool await(Machine *machine, GError **error)
{
    GuestMachine *own = (GuestMachine *)machine;
    if (!guest_await(own->guest, error))
        return false;
    if (machine->configuration->guest.core_scheduling == SWITCH_ON &&
        !core_scheduling_tag(own->guest->host, own->guest->qemu_pid, error))
        return false;
    const GuestKind *kind = own->guest->kind;
    machine->link = own->guest->link;
    machine->scratch = kind->scratch;
    if (own->tap && !connect_peer(own, error))
        return false;
    machine->owner = describe_owner(own);
    /* The others have been up for longer, so the last one's wait is theirs too. */
    const Layout *layout = plan_layout(machine->place->run->plan, machine->configuration);
    if (!kind->settling || machine->index + 1 < layout->guests->len)
        return true;
    progress_tell(PROGRESS_STEP, "%s: %s", machine->label, kind->settling);
    int64_t settle_s = machine->place->source.spec->settle_s;
    return guest_pause(own->guest, (int)MIN(settle_s * 1000, G_MAXINT), error);
}

static Guest *guest_of(const Machine *machine)
{
    return ((const GuestMachine *)machine)->guest;
}

static bool reset(const Machine *machine, ResetStep step, GError **error)
{
    Guest *guest = guest_of(machine);
    return guest->kind->reset(guest, step, error);
}

static bool suspend(const Machine *machine, GError **error)
{
    return guest_suspend(guest_of(machine), error);
}

static bool wake(Machine *machine, GError **error)
{
    GuestMachine *own = (GuestMachine *)machine;
    CpuSet cpus = session_own_cpus(&machine->place->run->host, &machine->pinning->housekeeping);
    machine->owner = describe_owner(own);
    return guest_wake(own->guest, machine->pinning, error) &&
           (!own->peer || link_set_cpus(own->peer->link, &cpus, error));
}

static Counters read_counters(const Machine *machine)
{
    const Guest *guest = guest_of(machine);
    return guest->hypervisor->why_emulated ? (Counters){ 0 } : counters_read(guest);
}

/*
 * libvirt can be told to give every guest a cookie. Where the study leaves that as found, it is
 * only recorded, if there are several guests and we may read it. Sets `state` to NULL if it is
 * unknown.
 */
static bool read_cookie(const Machine *machine, uint64_t *cookie, const char **state,
                        GError **error)
{
    const GuestSpec *spec = &machine->configuration->guest;
    const Guest *guest = guest_of(machine);
    bool is_asked = spec->core_scheduling != SWITCH_AS_FOUND;
    *state = NULL;
    if (!is_asked && !guest_spec_has_several(spec))
        return true;
    if (!core_scheduling_read(guest->host, guest->qemu_pid, cookie, is_asked ? error : NULL))
        return !is_asked;
    *state = switch_names[*cookie ? SWITCH_ON : SWITCH_OFF];
    if (*cookie && spec->core_scheduling == SWITCH_OFF)
        return fail(error, "QEMU has a cookie for core scheduling, which should be off; set "
                           "sched_core = \"none\" in libvirt's qemu.conf");
    return *cookie || spec->core_scheduling != SWITCH_ON ||
           fail(error, "QEMU has no cookie for core scheduling");
}

static bool check_opening(Machine *machine, PinningRecord pinning, VisitState *state, Arena *arena,
                          GError **error)
{
    GuestMachine *own = (GuestMachine *)machine;
    const Run *run = machine->place->run;
    const Configuration *configuration = machine->configuration;
    g_auto(Inspection) inspection = { 0 };
    bool holds = guest_inspect(own->guest, &inspection, error);
    machine->threads = inspection.threads;
    machine->was_ignored = inspection.is_ignored;
    if (inspection.system)
        *state = (VisitState){
            .facts[PLACE_GUEST].all = arena_keep_json(arena, g_steal_pointer(&inspection.system)),
            .parameters[PLACE_GUEST] = TEXTS(configuration->guest_parameters),
            .guest_features = TEXTS(configuration->guest_features),
            .devices = record_describe_devices(&configuration->guest, arena),
            .pinning = pinning,
            .file_system = own->guest->kind->file_system,
        };
    if (state->devices.json)
        devices_record(own->guest, &inspection, state->devices);
    const char *core_scheduling = NULL;
    holds = holds && read_cookie(machine, &machine->core_cookie, &core_scheduling, error);
    if (core_scheduling && state->devices.json)
        text_map_set(state->devices, "core_scheduling", core_scheduling);
    if (holds && own->guest->is_memory_unverified)
        texts_add(inspection.doubts, "The guest's memory was bound to its NUMA nodes, but that is "
                                     "not verified: only root can read QEMU's numa_maps.");
    for_each(const char, doubt, inspection.doubts)
        if (!store_add_warning(run->store, run->number, doubt, holds ? error : NULL))
            return false;
    if (!holds)
        return false;
    own->opening_counters = read_counters(machine);
    return clock_read(machine->link, &own->opening_clock, error);
}

static bool check_closing(const Machine *machine, GError **error)
{
    const GuestMachine *own = (const GuestMachine *)machine;
    const Run *run = machine->place->run;
    Setting setting = setting_resolve(&machine->configuration->setting, run->host.found);
    const Counters closing = read_counters(machine);
    const Counters change = counters_between(&own->opening_counters, &closing);
    int64_t exits = counter_value(counters_list(&change), COUNTER_EXITS);
    int64_t flushes = counter_value(counters_list(&change), COUNTER_FLUSHES);
    double tolerance = run->is_emulated ? EMULATED_CLOCK_TOLERANCE : CLOCK_TOLERANCE;
    ClockReading closing_clock;
    uint64_t cookie = 0;
    const char *core_scheduling = NULL;
    return guest_verify_pinning(own->guest, error) &&
           read_cookie(machine, &cookie, &core_scheduling, error) &&
           (cookie == machine->core_cookie ||
            fail(error, "someone else changed QEMU's cookie for core scheduling")) &&
           setting_verify_counters(setting.values[KNOB_FLUSH], exits, flushes, error) &&
           clock_read(machine->link, &closing_clock, error) &&
           clock_verify(&own->opening_clock, &closing_clock, tolerance, error);
}

static void explain(const Machine *machine, GError **error)
{
    if (guest_of(machine)->kind->has_kernel_console)
        guest_explain(guest_of(machine), error);
}

static char *read_console(const Machine *machine)
{
    const Guest *guest = guest_of(machine);
    return guest->kind->has_kernel_console ? console_tail(guest->console) : NULL;
}

static bool stop(Machine *machine, GError **error)
{
    machine->link = NULL;
    return guest_stop(guest_of(machine), error);
}

const PlaceOperations guest_place = {
    .noun = "guest",
    .machine_size = sizeof(GuestMachine),
    .uses_libvirt = true,
    .prepare = prepare,
    .try_out = try_out,
    .check_room = check_room,
    .start = start,
    .await = await,
    .reset = reset,
    .suspend = suspend,
    .wake = wake,
    .check_opening = check_opening,
    .check_closing = check_closing,
    .read_counters = read_counters,
    .explain = explain,
    .read_console = read_console,
    .stop = stop,
    .clear = clear,
};
