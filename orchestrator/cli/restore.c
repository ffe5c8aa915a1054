#include "base/base.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/host-advice.h"
#include "cli/terminal.h"
#include "host/boot-line.h"
#include "host/boot.h"
#include "link/guardian.h"
#include "run/takeover.h"

/* Takes the link to a lab host that is rebooting. */
static bool await_normal_boot(Link *host, const Facts *before, const char *uri, GError **error)
{
    link_close(host);
    fflush(stdout);
    g_autoptr(Facts) normal = boot_wait_for_normal(uri, before, NULL, error);
    terminal_clear_step();
    if (!normal)
        return false;
    puts("The host is restored.");
    advise_of_weaknesses(normal);
    return true;
}

static bool restore(const Options *options, GError **error)
{
    if (!hypervisor_check_uri(options->connect, error))
        return false;
    interrupt_install();
    g_autoptr(Link) host = link_open_host(options->connect, error);
    GuardianState state = GUARDIAN_IDLE;
    g_autofree char *holder = NULL;
    if (!host || !guardian_inspect(host, &state, &holder, error))
        return false;

    g_autoptr(GPtrArray) notes = texts_new();
    bool has_work = state != GUARDIAN_IDLE || link_uid(host) == 0;
    bool restored = !has_work || guardian_restore(host, notes, error);
    for (guint i = 0; i < notes->len; i++) {
        g_autofree char *note = text_printable(notes->pdata[i], -1);
        puts(note);
    }
    if (!restored && state == GUARDIAN_ABANDONED && !error_is(*error, ERROR_BUSY))
        return fail_recode(error, ERROR_NOT_RESTORED);
    g_autoptr(Facts) facts = restored ? facts_read(host, error) : NULL;
    if (!facts)
        return false;
    if (boot_line_is_trial(facts->command_line))
        return !link_lab(host) ||
               await_normal_boot(g_steal_pointer(&host), facts, options->connect, error);
    /* The host's protection is back by now, so what fails here is no more than a warning. */
    g_autoptr(GError) problem = NULL;
    if (!takeover_clear_up(host, options->connect, "vmtax restore", &problem))
        terminal_say("warning: a dead run's guest and files were not looked for: %s",
                     problem->message);
    puts(state == GUARDIAN_IDLE ? "No run has left this host changed; there is nothing to restore."
                                : "The host is restored.");
    advise_of_weaknesses(facts);
    return true;
}

const Subcommand restore_command = {
    .name = "restore",
    .arguments = "",
    .summary = "Undo what a run that died left changed on the host",
    .examples = "  sudo vmtax restore\n"
                "  vmtax restore --connect qemu+ssh://root@lab1/system\n",
    .groups = TAKES_CONNECT,
    .run = restore,
};
