#include "host/snapshot.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "host/survey.h"
#include "link/guardian.h"
#include "run/host-survey.h"

static bool snapshot(const Options *options, GError **error)
{
    g_autofree char *store = options_store_path(options);
    if (!hypervisor_check_uri(options->connect, error) ||
        !output_check(options->output, store, error))
        return false;
    interrupt_install();
    g_autoptr(Link) host = link_open_host(options->connect, error);
    g_autoptr(Facts) found = host ? survey_read(host, error) : NULL;
    GuardianState state = GUARDIAN_IDLE;
    g_autofree char *holder = NULL;
    if (!found || !guardian_inspect(host, &state, &holder, error))
        return false;
    if (state != GUARDIAN_IDLE)
        terminal_say("warning: the snapshot shows the host as a run has changed it (%s)", holder);

    g_autoptr(GError) problem = NULL;
    g_autoptr(Hypervisor) hypervisor = hypervisor_open(options->connect, host, found, &problem);
    if (!host_survey_complete(host, hypervisor, found, error))
        return false;
    if (!hypervisor)
        terminal_say("warning: the snapshot has nothing on libvirt: %s", problem->message);
    g_autoptr(GString) text = snapshot_format(found);
    return output_write(options->output, text, error);
}

const Subcommand snapshot_command = {
    .name = "snapshot",
    .arguments = "",
    .summary = "Write what vmtax reads of this host, to plan for it elsewhere",
    .examples = "  vmtax snapshot -o server.txt\n"
                "  vmtax snapshot --connect qemu+ssh://admin@lab1/system -o lab1.txt\n",
    .groups = TAKES_CONNECT | TAKES_OUTPUT,
    .run = snapshot,
};
