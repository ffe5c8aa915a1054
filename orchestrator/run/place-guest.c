/* A visit in a Linux guest. */
#include "run/guest-visit.h"

#include "base/error.h"
#include "host/boot-line.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"
#include "run/parameter-check.h"
#include "run/peer.h"

#define SCRATCH_FILE_SYSTEM "ext4"

static bool start(Visit *visit, GError **error)
{
    Run *run = visit->run;
    const Configuration *configuration = visit->order->configuration;
    g_autofree char *name = guest_visit_next_name(run);
    g_autofree char *tap = run->has_peer ? peer_name_tap() : NULL;
    bool is_own = image_is_own(run->image);
    g_auto(GStrv) parameters =
        boot_line_for_guest(is_own ? run->image->command_line : "", run->study, configuration);
    GuestRequest request = guest_visit_request(run, configuration, visit->pinning, name);
    request.image = run->image;
    request.own = is_own ? &run->study->image : NULL;
    request.parameters = (const char *const *)parameters;
    request.kernel = configuration->guest_kernel;
    request.tap = tap;
    visit->guest = guest_boot(&request, error);
    if (!visit->guest)
        return false;
    visit->link = visit->guest->link;
    CpuSet peer_cpus = preflight_own_cpus(run->preflight, &visit->pinning->housekeeping);
    visit->peer =
        tap ? peer_open(run->sandbox_base, &peer_cpus, &request, visit->guest, error) : NULL;
    return !tap || visit->peer;
}

static bool check_opening(Visit *visit, json_t *state, GError **error)
{
    const Configuration *configuration = visit->order->configuration;
    const char *const *parameters = (const char *const *)configuration->guest_parameters;
    const char *const *features = (const char *const *)configuration->guest_features;
    g_autoptr(Facts) guest_facts = facts_read(visit->link, error);
    if (!guest_facts)
        return guest_explain(visit->guest, error);
    guest_visit_describe(visit, facts_to_json(guest_facts), SCRATCH_FILE_SYSTEM, state);

    g_autoptr(GError) ignored = NULL;
    if (!run_check_parameters(visit->run, configuration, PLACE_GUEST, visit->link, guest_facts,
                              &ignored, error))
        return guest_explain(visit->guest, error);
    visit->was_ignored = ignored || !features_verify(features, guest_facts, &ignored);
    if (visit->was_ignored)
        return fail(error, "%s", ignored->message);
    if (parameters_turn_smt_off(parameters) && g_str_has_suffix(guest_facts->smt_control, "off"))
        visit->threads /= visit->pinning->threads_per_core;
    int online = cpuset_count(&guest_facts->topology.online);
    if (online != visit->threads)
        return fail(error, "the guest has %d of its %d vCPUs online", online, visit->threads);
    return guest_visit_open(visit, error);
}

static void explain(const Visit *visit, GError **error)
{
    guest_explain(visit->guest, error);
}

static char *read_console(const Visit *visit)
{
    return console_tail(visit->guest->console);
}

const PlaceOperations guest_place = {
    .noun = "guest",
    .starting = "booting",
    .scratch = GUEST_SCRATCH,
    .start = start,
    .check_opening = check_opening,
    .check_closing = guest_visit_check_closing,
    .read_counters = guest_visit_read_counters,
    .explain = explain,
    .read_console = read_console,
    .stop = guest_visit_stop,
};
