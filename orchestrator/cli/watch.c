/* `watch`: what running VMs do, and what other settings would cost them. It changes nothing. */
#include "base/base.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "guest/hypervisor.h"
#include "watch/outlook.h"

#include <signal.h>

#define DEFAULT_DURATION_S 30
#define LONGEST_DURATION_S (7 * 24 * 3600)

typedef struct {
    const char *name;
    const char *extension;
    void (*write)(const Outlook *outlook, GString *out);
} WatchFormat;

/* The first is the default. */
static const WatchFormat formats[] = {
    { "text", ".txt", outlook_write_text },
    { "json", ".json", outlook_write_json },
    { "prometheus", ".prom", outlook_write_prometheus },
};

static const WatchFormat *choose_format(const Options *options, GError **error)
{
    const char *extension = options->output ? strrchr(options->output, '.') : NULL;
    for_each_row(format, formats) {
        if (options->format && g_ascii_strcasecmp(options->format, format->name) == 0)
            return format;
        if (!options->format && extension && g_ascii_strcasecmp(extension, format->extension) == 0)
            return format;
    }
    if (!options->format)
        return formats;
    return null_after(
        refuse(error, "--format takes text, json or prometheus here, not '%s'", options->format));
}

static bool parse_duration(const char *text, int64_t *seconds, GError **error)
{
    if (text && !text_parse_duration(text, seconds, error))
        return fail_prefix(error, "--for");
    return (*seconds >= 1 && *seconds <= LONGEST_DURATION_S) ||
           refuse(error, "--for takes from 1s to 7d, not '%s'", text);
}

/* The default store need not exist, but published prices must not stand in for a mistyped one. */
static bool check_store(const char *path, GError **error)
{
    if (!path)
        return true;
    g_autoptr(Store) store = store_open_untouched(path, error);
    return store != NULL;
}

/* A call to libvirt cannot be interrupted, and nothing needs restoring, so a second signal kills.
 */
static void catch_one_signal(void)
{
    interrupt_install();
    const int numbers[] = { SIGINT, SIGTERM };
    for_each_row(number, numbers) {
        struct sigaction action;
        sigaction(*number, NULL, &action);
        action.sa_flags |= SA_RESETHAND;
        sigaction(*number, &action, NULL);
    }
}

static bool watch_vms(const Options *options, GError **error)
{
    g_autofree char *store_path = options_store_path(options);
    WatchRequest request = { options->connect, TEXTS(options->arguments), store_path,
                             DEFAULT_DURATION_S };
    const WatchFormat *format = choose_format(options, error);
    if (!format || !parse_duration(options->duration, &request.duration_s, error) ||
        !hypervisor_check_uri(options->connect, error) ||
        !output_check(options->output, store_path, error) || !check_store(options->store, error))
        return false;
    catch_one_signal();
    g_autoptr(Watch) watch = watch_run(&request, error);
    if (!watch)
        return false;
    g_autoptr(Outlook) outlook = outlook_new(watch);
    g_autoptr(GString) text = g_string_new(NULL);
    format->write(outlook, text);
    return output_write(options->output, text, error) &&
           (!watch->cut_short || fail_with(error, &watch->cut_short));
}

const Subcommand watch_command = {
    .name = "watch",
    .arguments = "[VM...]",
    .summary = "Observe running VMs, and forecast what mitigations would cost them",
    .examples = "  vmtax watch\n"
                "  vmtax watch db1 web1 --for 10m --store twin.db\n"
                "  vmtax watch --connect qemu+ssh://root@kvm7/system --format prometheus\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_OUTPUT | TAKES_WATCH,
    .most_arguments = G_MAXUINT,
    .run = watch_vms,
};
