/* Replies to the orchestrator. The first character says which call gets them. */
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"

#include "base/error.h"
#include "base/json.h"
#include "guest/windows.h"
#include "link/guardian.h"
#include "link/transport.h"

#include <fcntl.h>
#include <string.h>

#define HELLO "1|0.1.0|#0\n"
#define PIECE_BYTES 7

static WireReader unread;

/* Frames arrive in pieces. None arrives early, since the next may be meant for another link. */
static bool pump(Transport *transport G_GNUC_UNUSED, GByteArray *outbox, GByteArray *inbox,
                 GError **error)
{
    WireHeader header = { 0 };
    if (inbox->len >= WIRE_HEADER_SIZE)
        wire_parse_header((const char *)inbox->data, &header);
    size_t missing = WIRE_HEADER_SIZE + header.length - inbox->len;
    size_t count = MIN(MIN(unread.left, missing), PIECE_BYTES + inbox->len);
    g_byte_array_set_size(outbox, 0);
    g_byte_array_append(inbox, (const guint8 *)unread.next, count);
    unread.next += count;
    unread.left -= count;
    return count > 0 || fail(error, "it ended");
}

static struct pollfd always_ready(Transport *transport G_GNUC_UNUSED, bool has_output G_GNUC_UNUSED)
{
    static int fd;
    if (!fd)
        fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    return (struct pollfd){ .fd = fd, .events = POLLIN };
}

static void do_nothing(Transport *transport G_GNUC_UNUSED)
{
}

static Link *open_link(const Transport *model, bool interruptible, GError **error)
{
    return link_new((Transport *)model, 60, interruptible, -1, error);
}

static void assert_printable(const char *text)
{
    g_assert_true(g_utf8_validate(text, -1, NULL) && !strpbrk(text, "\033\r"));
}

static bool try_commands(Link *link, GError **error)
{
    const Command command = { (const char *[]){ "true", NULL }, .timeout_ms = 1000 };
    int job = 0;
    bool is_running = false;
    g_autofree char *output = link_run_checked(link, &command, error);
    if (!output || !link_start_job(link, &command, &job, error) ||
        !link_job_is_running(link, job, &is_running, error))
        return false;
    g_autoptr(CommandResult) result = link_stop_job(link, job, error);
    g_assert_true(!result || (result->duration_ns >= 0 && result->out->len <= LINK_OUTPUT_LIMIT));
    return result;
}

static bool try_files(Link *link, GError **error)
{
    const char *const patterns[] = { "/*", NULL };
    PathFacts facts;
    g_autofree char *content = link_read_file(link, "/a", error);
    g_autoptr(GHashTable) files = content ? link_read_files(link, patterns, error) : NULL;
    g_auto(GStrv) written = files ? link_watch_writes(link, patterns, error) : NULL;
    return written && link_inspect_path(link, "/a", &facts, error) &&
           link_sync(link, "/a", 1000, error);
}

static bool try_host(Link *link, GError **error)
{
    int64_t now_ns = 0;
    Confined confined;
    g_autoptr(GPtrArray) vms = link_list_vms(link, error);
    for (guint i = 0; vms && i < vms->len; i++)
        assert_printable(((const RunningVm *)vms->pdata[i])->name);
    return vms && link_monotonic_ns(link, &now_ns, error) &&
           link_enter_sandbox(link, &(Confinement){ .root = "", .workspace = "" }, &confined,
                              error);
}

static bool try_windows(Link *link, GError **error)
{
    WindowsFacts facts;
    if (!link_inspect_windows(link, &facts, error))
        return false;
    assert_printable(facts.product);
    g_autoptr(json_t) state = windows_describe(&facts);
    g_assert_nonnull(state);
    const WindowsSetting setting = { SWITCH_ON, SWITCH_OFF };
    windows_overrides(&setting, &facts);
    return windows_check_setting(&setting, &facts, error);
}

/* A lease is left out: its thread would take the replies in no fixed order. */
static bool try_restoring(Link *link, GError **error)
{
    GuardianState state;
    g_autofree char *holder = NULL;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    bool is_done =
        guardian_inspect(link, &state, &holder, error) && guardian_restore(link, notes, error);
    for (guint i = 0; i < notes->len; i++)
        assert_printable(notes->pdata[i]);
    return is_done;
}

void fuzz_one(const char *data, size_t size)
{
    static bool (*const calls[])(Link * link, GError * *error) = {
        try_commands, try_files, try_host, try_windows, try_restoring,
    };
    static Transport transport = { pump, always_ready, do_nothing, do_nothing,
                                   .open_another = open_link };
    if (size == 0)
        return;
    g_autoptr(GString) input = frames_decode(data + 1, size - 1);
    unread = (WireReader){ .next = input->str, .left = input->len };
    GError *error = NULL;
    g_autoptr(Link) link = open_link(&transport, false, &error);
    bool is_done = link && calls[(guchar)(*data - '0') % G_N_ELEMENTS(calls)](link, &error);
    if (error)
        assert_printable(error->message);
    fuzz_check_outcome(is_done, &error);
}

void fuzz_add_seeds(GPtrArray *seeds)
{
    static const char *const sessions[] = {
        ("0" HELLO "1|#0|#0|#5|#0|out|err\n1|#1\n1|#1\n1|#1|#9|#5|#1|out|err\n"),
        ("0" HELLO "1|#0|#-1|#5|#0|out|a~b~\n"),
        ("1" HELLO "1|text\n1|/a|text~|/b|\n1|/a\n1|#1|#1|#1|#1|#0|#2049|#100\n1\n"),
        ("1" HELLO "2|#1|no such file\n"),
        ("2" HELLO "1|#42|guest\n1|#1000\n1|#43|#1\n" HELLO),
        ("3" HELLO "1|Windows|10.0.17763.1||#2|#2048|#1|#0|#0|#49|#0|#0|#18|#0|#1|#3\n"),
        ("4" HELLO "1|#2|a run\n" HELLO "1|#0|changed|#1|remark|#2|differs\n"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++)
        frames_add_seed(seeds, sessions[i]);
}
