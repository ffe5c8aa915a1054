/* `status`: who has a host, and how far that run is. It takes no claim and needs no privilege. */
#include "base/base.h"
#include "base/json.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/run-list.h"
#include "cli/terminal.h"
#include "run/position.h"

#include <math.h>

typedef struct {
    GPtrArray *sightings; /* Sighting */
    GuardianState guardian;
    char *guarded_for; /* NULL while the guardian is idle */
    char *store_path;
    GPtrArray *runs;        /* RunListing; NULL unless the store was read */
    const RunListing *last; /* of this host, in that store; may be NULL */
} HostStatus;

static void host_status_clear(HostStatus *status)
{
    g_clear_pointer(&status->sightings, g_ptr_array_unref);
    g_clear_pointer(&status->runs, g_ptr_array_unref);
    g_free(status->guarded_for);
    g_free(status->store_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostStatus, host_status_clear)

static bool is_busy(const HostStatus *status)
{
    return status->sightings->len > 0 || status->guardian == GUARDIAN_ACTIVE;
}

/* The answer is about the host, so a store that cannot be read is only warned of. */
static void find_last_run(HostStatus *status, const char *machine_id)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Store) store = store_open_for_reading(status->store_path, &problem);
    status->runs = store ? store_list_last_run(store, machine_id, &problem) : NULL;
    if (status->runs && status->runs->len > 0)
        status->last = status->runs->pdata[0];
    if (problem && !error_is(problem, ERROR_NOT_FOUND))
        terminal_say("warning: %s", problem->message);
}

/* Beside a run it reads as little as it can, so as to disturb no sample. */
static bool look(const Options *options, HostStatus *status, GError **error)
{
    status->store_path = options_store_path(options);
    g_autoptr(Link) host = link_open_host(options->connect, error);
    status->sightings = host ? position_sight(host, error) : NULL;
    if (!status->sightings ||
        !guardian_inspect(host, &status->guardian, &status->guarded_for, error))
        return false;
    if (is_busy(status))
        return true;
    g_autoptr(Facts) facts = facts_read(host, error);
    if (facts)
        find_last_run(status, facts->machine_id);
    return facts != NULL;
}

static void print_sighting(const Sighting *sighting)
{
    print_row("In use by", "%s", sighting->holder);
    if (!sighting->has_position) {
        /* The others are chores, such as `vmtax restore`. */
        if (g_str_has_prefix(sighting->holder, "study "))
            print_row("Step", "not measuring yet");
        return;
    }
    const RunPosition *position = &sighting->position;
    g_autofree char *since = text_format_duration(sighting->step_s);
    g_autofree char *time = position_describe_time(position);
    g_autofree char *precision = position_describe_precision(&position->standing);
    print_row("Run", "%" PRId64 "%s%s", position->number, sighting->store_path ? " in " : "",
              text_or(sighting->store_path, ""));
    print_row("Step", "%s, for %s", text_or(sighting->step, "unknown"), since);
    print_row("Time", "%s", time);
    print_row("Precision", "%s", precision);
}

static void print_last_run(const HostStatus *status, const Options *options)
{
    const RunListing *run = status->last;
    g_autofree char *outcome = run_list_describe_status(run);
    print_row("Last run", "%" PRId64 " of %s, started %s: %s", run->number,
              text_or(run->study, "a study"), run->started, outcome);
    if (run->is_live || run->status == RUN_COMPLETE || run->status == RUN_INCOMPLETE)
        return;
    g_autofree char *quoted = g_shell_quote(status->store_path);
    g_autofree char *printable = text_one_line(quoted);
    printf("It %s after %d whole round%s. To go on with it: vmtax resume %" PRId64 "%s%s\n",
           run->status == RUN_RUNNING ? "died" : "ended", run->rounds, text_plural(run->rounds),
           run->number, options->store ? " --store " : "", options->store ? printable : "");
}

static void print_text(const HostStatus *status, const Options *options)
{
    for_each(const Sighting, sighting, status->sightings)
        print_sighting(sighting);
    if (!is_busy(status))
        puts("No run has this host.");
    else if (status->sightings->len == 0)
        print_row("In use by", "%s", status->guarded_for);
    if (status->guardian == GUARDIAN_ACTIVE)
        print_row("Host changes", "in force, and undone when the run ends");
    else if (status->guardian == GUARDIAN_IDLE && is_busy(status))
        print_row("Host changes", "none");
    if (status->last)
        print_last_run(status, options);
}

static json_t *describe_sighting(const Sighting *sighting)
{
    const RunPosition *position = &sighting->position;
    const Standing *standing = &position->standing;
    if (!sighting->has_position)
        return json_pack("{s:o, s:n}", "holder", json_text(sighting->holder), "progress");
    return json_pack("{s:o, s:{s:I, s:o, s:o, s:I, s:I, s:o?, s:o?, s:o?, s:i, s:i}}", "holder",
                     json_text(sighting->holder), "progress", "run", (json_int_t)position->number,
                     "store", json_text(sighting->store_path), "step", json_text(sighting->step),
                     "step_seconds", (json_int_t)sighting->step_s, "spent_seconds",
                     (json_int_t)position->spent_s, "left_seconds",
                     position->left_s < 0 ? NULL : json_integer(position->left_s), "width",
                     json_real(standing->width), "precision",
                     standing->precision > 0 ? json_real(standing->precision) : NULL,
                     "workloads_done", standing->precise, "workloads", standing->workloads);
}

static bool print_json(const HostStatus *status, GError **error)
{
    const char *state = is_busy(status) ? "busy" : "idle";
    json_t *claims = json_array();
    for_each(const Sighting, sighting, status->sightings)
        json_array_append_new(claims, describe_sighting(sighting));
    g_autoptr(json_t) document =
        json_pack("{s:i, s:s, s:o, s:o, s:o?}", "schema", 1, "state",
                  status->guardian == GUARDIAN_ABANDONED ? "unrestored" : state, "claims", claims,
                  "changed_by", json_text(status->guarded_for), "last_run",
                  status->last ? run_list_describe(status->last) : NULL);
    return results_print_json(document, error);
}

static bool show_status(const Options *options, GError **error)
{
    bool as_json = false;
    g_auto(HostStatus) status = { 0 };
    if (!options_wants_json(options, &as_json, error) ||
        !hypervisor_check_uri(options->connect, error) || !look(options, &status, error))
        return false;
    if (!as_json)
        print_text(&status, options);
    else if (!print_json(&status, error))
        return false;
    return status.guardian != GUARDIAN_ABANDONED ||
           fail_as(error, ERROR_NOT_RESTORED,
                   "a run that has ended (%s) left the host changed; run 'vmtax restore' as root",
                   status.guarded_for);
}

const Subcommand status_command = {
    .name = "status",
    .arguments = "",
    .summary = "Show the run that has this host, and how far it is",
    .examples = "  vmtax status\n"
                "  vmtax status --connect qemu+ssh://root@lab1/system --format json\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_PLAN_FORMAT,
    .run = show_status,
};
