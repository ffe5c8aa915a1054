/* What the kinds of guest with Linux share. */
#include "guest/linux.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/resource.h"
#include "guest/devices.h"
#include "host/mitigations.h"
#include "host/read-back.h"
#include "mitigation/parameters.h"

#include <poll.h>

#define STEP_TIMEOUT_S 300

char *linux_kernel_directory(const char *image_directory, const char *kernel)
{
    return g_build_filename(image_directory, kernel ? "kernels" : NULL, kernel, NULL);
}

const char *linux_chosen_kernel(const Guest *guest)
{
    const Configuration *configuration = guest->request.configuration;
    return configuration ? configuration->guest_kernel : NULL;
}

bool linux_add_chosen(Guest *guest, const char *part, const char **path, GError **error)
{
    const char *kernel = linux_chosen_kernel(guest);
    if (!kernel)
        return true;
    g_autofree char *directory = linux_kernel_directory(guest->request.disk->directory, kernel);
    g_autofree char *source = g_build_filename(directory, part, NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(source, false, error);
    *path = file ? guest_add_file(guest, part, g_mapped_file_get_bytes(file), error) : NULL;
    return *path || fail_prefix(error, "cannot give the guest the kernel %s", kernel);
}

bool linux_run_script(const Guest *guest, const char *resource, const char *argument, int timeout_s,
                      GError **error)
{
    const char *argv[] = { "sh", "-c", resource_find(resource)->data, "sh", argument, NULL };
    return link_run_tool(guest->link, argv, (int64_t)timeout_s * 1000, error);
}

bool linux_join_network(const Guest *guest, GError **error)
{
    const char *mac = guest->request.domain.network_mac;
    const GuestSpec *hardware = guest->request.domain.hardware;
    if (mac &&
        !linux_run_script(guest, "images/guest/join.sh", mac, guest_boot_timeout_s(guest), error))
        return fail_prefix(error, "the guest got no address by DHCP on '%s'",
                           text_or(hardware->network, hardware->bridge));
    return true;
}

bool linux_make_scratch(const Guest *guest, const char *scratch_device, GError **error)
{
    /* Formatted whole, or the kernel would finish the job in the background, during samples. */
    const char *whole = "lazy_itable_init=0,lazy_journal_init=0,nodiscard";
    const char *format[] = { "mke2fs", "-q", "-t", "ext4", "-T",           "default",
                             "-m",     "0",  "-E", whole,  scratch_device, NULL };
    const char *mount[] = { "mount", "-t", "ext4", scratch_device, GUEST_SCRATCH, NULL };
    int64_t timeout_ms = (int64_t)STEP_TIMEOUT_S * 1000 * guest->request.patience;
    return (link_run_tool(guest->link, format, timeout_ms, error) &&
            link_run_tool(guest->link, mount, timeout_ms, error)) ||
           fail_prefix(error, "cannot prepare the scratch disk");
}

bool linux_inspect(Guest *guest, Inspection *inspection, GError **error)
{
    const char *const *parameters = TEXTS(guest->request.configuration->guest_parameters);
    g_autoptr(Facts) facts = facts_read(guest->link, error);
    if (!facts)
        return guest_explain(guest, error);
    inspection->system = facts_to_json(facts);

    g_autoptr(GError) ignored = NULL;
    if (!read_back_check_boot(guest->link, parameters, facts, "guest", inspection->doubts, &ignored,
                              error))
        return guest_explain(guest, error);
    inspection->is_ignored =
        ignored || !mitigations_verify_features(guest->request.domain.features, facts, &ignored);
    if (inspection->is_ignored)
        return fail(error, "%s", ignored->message);
    if (parameters_turn_smt_off(parameters) && g_str_has_suffix(facts->smt_control, "off"))
        inspection->threads /= guest->pinning->threads_per_core;
    int online = cpuset_count(&facts->topology.online);
    if (online != inspection->threads)
        return fail(error, "the guest has %d of its %d vCPUs online", online, inspection->threads);
    return devices_verify_queues(guest, inspection, error);
}

bool linux_power_off(Guest *guest, int timeout_s, GError **error)
{
    /* The link may go before the answer comes. */
    const Command command = { (const char *[]){ "systemctl", "poweroff", "--no-block", NULL },
                              .timeout_ms = (int64_t)timeout_s * 1000 };
    g_autoptr(CommandResult) answer = link_run(guest->link, &command, NULL);
    struct pollfd waits[] = {
        { .fd = console_ended_fd(guest->console), .events = POLLIN },
        { .fd = interrupt_fd(), .events = POLLIN },
    };
    poll(waits, G_N_ELEMENTS(waits), timeout_s * 1000);
    if (!interrupt_check(error))
        return false;
    guest->has_powered_off = waits[0].revents != 0;
    if (guest->has_powered_off)
        return guest_stop(guest, error);
    fail(error, "the guest has not powered off in %d s", timeout_s);
    return guest_explain(guest, error);
}
