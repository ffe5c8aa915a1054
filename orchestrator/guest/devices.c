/*
 * libvirt goes without vhost, and a guest's kernel with fewer queues, and neither says so. A value
 * that the study names must therefore be seen, and one that it leaves open is recorded as seen.
 */
#include "guest/devices.h"

#include "base/base.h"
#include "guest/qemu-process.h"

/* Below a virtio device, each of these matches one file for each queue that is in use. */
#define DISK_QUEUE_FILES "block/*/mq/*/nr_tags"
#define CARD_QUEUE_FILES "net/*/queues/tx-*/tx_timeout"

static bool has_card(const DomainSpec *spec)
{
    return spec->tap || spec->network_mac;
}

bool devices_check_models(const DomainSpec *spec, GError **error)
{
    const GuestSpec *hardware = spec->hardware;
    if ((hardware->io_threads > 0 || hardware->disk_queues) && !domain_measures_virtio_disk(spec))
        return refuse(error,
                      "io-threads and disk-queues need a disk on the bus virtio, and this guest's "
                      "is on %s; set both to auto",
                      disk_bus_names[spec->chassis.disk_bus]);
    if ((hardware->net_queues > 1 || hardware->vhost == SWITCH_ON) && has_card(spec) &&
        !domain_has_virtio_cards(spec))
        return refuse(error, "net-queues and vhost need a virtio card, which this guest does not "
                             "get; set both to auto");
    return true;
}

bool devices_verify_vhost(Guest *guest, GError **error)
{
    const DomainSpec *spec = &guest->request.domain;
    if (!has_card(spec))
        return true;
    int threads = 0;
    if (!qemu_count_vhost_threads(guest->host, guest->qemu_pid, guest->workers, &threads, error))
        return false;
    /* One serves vsock, and one each pair of a card's queues. */
    threads -= guest->context_id != 0;
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", guest->qemu_pid);
    const char *argv[] = { "grep", "-qzE", "vhost=on|\"vhost\":true", path, NULL };
    /* A container does not see the kernel's threads, which vhost's are before Linux 6.4. */
    bool is_unseen = threads <= 0 && link_run_tool(guest->host, argv, 60 * 1000, NULL);
    if (!is_unseen)
        guest->vhost = threads > 0 ? SWITCH_ON : SWITCH_OFF;

    if (spec->hardware->vhost == SWITCH_OFF && guest->vhost != SWITCH_OFF)
        return fail(error, "QEMU uses vhost for a network card, where the study has it off");
    int pairs = domain_tap_queues(spec) + domain_network_queues(spec);
    return spec->hardware->vhost != SWITCH_ON || threads >= pairs ||
           fail(error,
                "vhost has threads for %d of the %d pairs of network queues; run vmtax as root, "
                "outside any container, and load vhost with 'modprobe vhost_net'",
                MAX(threads, 0), pairs);
}

/* `asked` is 0 where the study leaves the number open. */
static bool count_queues(Guest *guest, DomainSlot slot, int asked, int *count, GError **error)
{
    bool is_disk = slot == SLOT_SCRATCH;
    g_autofree char *pattern = g_strdup_printf("/sys/bus/pci/devices/0000:00:%02x.0/virtio*/%s",
                                               slot, is_disk ? DISK_QUEUE_FILES : CARD_QUEUE_FILES);
    g_autoptr(GHashTable) files =
        link_read_files(guest->link, (const char *[]){ pattern, NULL }, error);
    if (!files)
        return false;
    *count = (int)g_hash_table_size(files);
    return !asked || *count == asked ||
           fail(error,
                "the guest's kernel uses %d queue%s of its %s, where the study has %s=\"%d\"",
                *count, text_plural(*count), is_disk ? "scratch disk" : "network card",
                is_disk ? "disk-queues" : "net-queues", asked);
}

bool devices_verify_queues(Guest *guest, Inspection *inspection, GError **error)
{
    const DomainSpec *spec = &guest->request.domain;
    const GuestSpec *asked = spec->hardware;
    /* The tap's card comes last, since it is the one to record: the built-in workloads cross it. */
    return count_queues(guest, SLOT_SCRATCH, asked->disk_queues, &inspection->disk_queues, error) &&
           (!spec->network_mac ||
            count_queues(guest, SLOT_NETWORK, asked->net_queues, &inspection->net_queues, error)) &&
           (!spec->tap ||
            count_queues(guest, SLOT_TAP, asked->net_queues, &inspection->net_queues, error));
}

static void record_count(TextMap devices, const char *name, int count)
{
    g_autofree char *text = g_strdup_printf("%d", count);
    text_map_set(devices, name, text);
}

void devices_record(const Guest *guest, Inspection *inspection, TextMap devices)
{
    const DomainSpec *spec = &guest->request.domain;
    text_map_set(devices, "qemu_version",
                 guest->qemu ? guest->qemu->version : guest->hypervisor->qemu_version);
    record_count(devices, "io_threads", domain_io_threads(spec));
    if (inspection->disk_queues)
        record_count(devices, "disk_queues", inspection->disk_queues);
    if (inspection->net_queues)
        record_count(devices, "net_queues", inspection->net_queues);
    if (guest->vhost != SWITCH_AS_FOUND)
        text_map_set(devices, "vhost", switch_names[guest->vhost]);
    if (!has_card(spec)) {
        json_object_del(devices.json, "net_queues");
        json_object_del(devices.json, "vhost");
    }

    if ((spec->hardware->disk_queues && !inspection->disk_queues) ||
        (spec->hardware->net_queues && has_card(spec) && !inspection->net_queues))
        texts_add(inspection->doubts,
                  "QEMU was given the study's queues, but only in a Linux guest "
                  "is it verified that they are used.");
    if (guest->is_program_unseen)
        texts_add(
            inspection->doubts,
            "The version of %s is verified, but only root can see which file its process ran.",
            spec->hardware->qemu);
}
