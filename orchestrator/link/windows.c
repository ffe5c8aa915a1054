#include "link/windows.h"

#include "base/base.h"
#include "link/transport.h"

#define MOST_CPUS 65536

void link_adapt_to_windows(GuestLogin *login)
{
    login->sftp_name = LINK_WINDOWS_AGENT;
    /* Both cmd.exe and PowerShell take this, and sshd starts them in the user's home. */
    login->command = ".\\" LINK_WINDOWS_AGENT " serve";
    login->may_print_first = true;
}

static void get_text(WireReader *reader, char text[WINDOWS_TEXT_SIZE])
{
    g_autofree char *line = text_one_line(wire_get_text(reader));
    g_strlcpy(text, line, WINDOWS_TEXT_SIZE);
    /* The cut may have split a character. */
    const char *end;
    g_utf8_validate(text, -1, &end);
    text[end - text] = '\0';
}

static void get_answer(WireReader *reader, KernelAnswer *answer)
{
    answer->status = wire_get_int_between(reader, 0, UINT32_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(answer->words); i++)
        answer->words[i] = wire_get_int_between(reader, 0, UINT32_MAX);
}

bool link_inspect_windows(Link *link, WindowsFacts *facts, GError **error)
{
    WireReader *reply = link_call(link, WIRE_INSPECT_WINDOWS, NULL, 0);
    WindowsFacts told = { 0 };
    get_text(reply, told.product);
    get_text(reply, told.release);
    get_text(reply, told.wine);
    told.cpus = (int)wire_get_int_between(reply, 1, MOST_CPUS);
    told.memory_mib = wire_get_int_between(reply, 0, INT64_MAX);
    told.is_elevated = wire_get_int_between(reply, 0, 1);
    told.awaits_restart = wire_get_int_between(reply, 0, 1);
    get_answer(reply, &told.kva_shadow);
    get_answer(reply, &told.speculation);
    told.override = wire_get_int_between(reply, -1, UINT32_MAX);
    told.override_mask = wire_get_int_between(reply, -1, UINT32_MAX);
    if (!link_check_reply(link, error))
        return false;
    *facts = told;
    return true;
}

bool link_set_windows_overrides(Link *link, uint32_t override, uint32_t mask, GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_int(&request, override);
    wire_put_int(&request, mask);
    return link_call_for_nothing(link, WIRE_SET_OVERRIDES, &request, 0, error);
}

bool link_expect_windows_restart(Link *link, GError **error)
{
    return link_call_for_nothing(link, WIRE_MARK_BOOT, NULL, 0, error);
}
