#include "base/error.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/host-advice.h"
#include "guest/hypervisor.h"
#include "link/guardian.h"

#include <stdio.h>

static bool restore(const Options *options, GError **error)
{
    if (!hypervisor_check_uri(options->connect, error))
        return false;
    interrupt_install();
    g_autoptr(Link) host = link_open_local(error);
    GuardianState state = GUARDIAN_IDLE;
    g_autofree char *holder = NULL;
    if (!host || !guardian_inspect(host, &state, &holder, error))
        return false;

    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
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
    puts(state == GUARDIAN_IDLE ? "No run has left this host changed; there is nothing to restore."
                                : "The host is restored.");
    advise_of_weaknesses(facts);
    return true;
}

const Subcommand restore_command = {
    .name = "restore",
    .arguments = "",
    .summary = "Undo what a run that died left changed on the host",
    .examples = "  sudo vmtax restore\n",
    .groups = TAKES_CONNECT,
    .run = restore,
};
