/*
 * The guest has only the devices that it needs, at fixed addresses, so that it is the same machine
 * in every boot. It either boots a kernel directly, on an overlay that is thrown away, or starts by
 * its own boot loader. add() escapes every value that goes into the XML.
 */
#include "guest/domain-xml.h"

#include "base/base.h"

/* Each has a vhost thread on the housekeeping CPUs, of which a large host has about as many. */
#define MOST_TAP_QUEUES 16

/*
 * A panic reboots after a second, which lets the console drain, and a reboot ends the domain. The
 * watchdogs would wake idle vCPUs. The crypto self-tests only slow the boot, and ftrace's check
 * would go on in the background after it.
 */
static const char base_parameters[] =
    "console=ttyS0,115200 quiet panic=1 nowatchdog no_timer_check cryptomgr.notests "
    "initcall_blacklist=ftrace_check_for_weak_functions";

G_GNUC_PRINTF(2, 3) static void add(GString *xml, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    g_string_append_printf(xml, "%s\n", line);
}

static const char *machine_of(const DomainSpec *spec)
{
    return text_or(spec->hardware->machine, text_or(spec->chassis.machine, "q35"));
}

static bool needs_iommu(const Pinning *pinning)
{
    return cores_need_iommu(pinning->sockets, pinning->cores_per_socket, pinning->threads_per_core);
}

static void add_memory(GString *xml, const DomainSpec *spec)
{
    const Pinning *pinning = spec->pinning;
    int huge_page_mib = spec->hardware->huge_page_mib;
    add(xml, "  <memory unit='MiB'>%" PRIu64 "</memory>", pinning->memory_mib);
    add(xml, "  <memoryBacking>");
    if (huge_page_mib)
        add(xml, "    <hugepages><page size='%d' unit='MiB'/></hugepages>", huge_page_mib);
    /* A memfd needs no mount and no privilege, but AppArmor does not let QEMU give one its size. */
    if (huge_page_mib && !spec->has_huge_page_mount)
        add(xml, "    <source type='memfd'/>");
    if (!spec->hardware->is_mergeable)
        add(xml, "    <nosharepages/>");
    add(xml, "    <allocation mode='immediate'/>");
    add(xml, "  </memoryBacking>");
    if (!pinning->binds_memory)
        return;
    add(xml, "  <numatune>");
    for (guint i = 0; i < pinning->cells->len; i++)
        add(xml, "    <memnode cellid='%u' mode='strict' nodeset='%d'/>", i,
            g_array_index(pinning->cells, GuestCell, i).host_node);
    add(xml, "  </numatune>");
}

static void add_feature(GString *xml, const char *feature)
{
    add(xml, "    <feature policy='%s' name='%s'/>", *feature == '+' ? "require" : "disable",
        feature + 1);
}

static void add_unless_chosen(GString *xml, const DomainSpec *spec, const char *usual)
{
    for_each_text(feature, spec->features)
        if (g_str_equal(usual + 1, feature + 1))
            return;
    add_feature(xml, usual);
}

bool domain_measures_virtio_disk(const DomainSpec *spec)
{
    bool is_root = spec->traits && spec->traits->measures_root_disk;
    return !is_root || spec->chassis.disk_bus == BUS_VIRTIO;
}

int domain_io_threads(const DomainSpec *spec)
{
    if (!domain_measures_virtio_disk(spec))
        return 0;
    return spec->hardware->io_threads == IO_THREADS_AUTO ? 1 : spec->hardware->io_threads;
}

/*
 * Before version 8.1, QEMU's emulation leaves out the memory barriers of a machine that can only
 * have one CPU. The guest can then miss a disk's answer, and waits for it for good.
 */
static bool has_empty_socket(const DomainSpec *spec)
{
    return spec->emulated && spec->pinning->vcpus == 1;
}

static void add_threads(GString *xml, const DomainSpec *spec)
{
    const Pinning *pinning = spec->pinning;
    g_autofree char *housekeeping = cpuset_format(&pinning->housekeeping);
    if (has_empty_socket(spec))
        add(xml, "  <vcpu current='1'>2</vcpu>");
    else
        add(xml, "  <vcpu>%d</vcpu>", pinning->vcpus);
    if (domain_io_threads(spec) > 0)
        add(xml, "  <iothreads>%d</iothreads>", domain_io_threads(spec));
    add(xml, "  <cputune>");
    for (int vcpu = 0; vcpu < pinning->vcpus; vcpu++) {
        CpuSet allowed = pinning_allowed_cpus(pinning, vcpu);
        g_autofree char *list = cpuset_format(&allowed);
        add(xml, "    <vcpupin vcpu='%d' cpuset='%s'/>", vcpu, list);
    }
    add(xml, "    <emulatorpin cpuset='%s'/>", housekeeping);
    for (int id = 1; id <= domain_io_threads(spec); id++)
        add(xml, "    <iothreadpin iothread='%d' cpuset='%s'/>", id, housekeeping);
    add(xml, "  </cputune>");
}

static void add_cpu(GString *xml, const DomainSpec *spec)
{
    const Pinning *pinning = spec->pinning;
    const char *model = spec->hardware->cpu_model;
    /* Under KVM a model must be had whole. No model is, in software. */
    if (!model)
        add(xml, "  <cpu mode='%s' migratable='off'>",
            spec->emulated ? "maximum" : "host-passthrough");
    else if (g_str_equal(model, "host-model"))
        add(xml, "  <cpu mode='host-model'>");
    else
        add(xml, "  <cpu mode='custom' check='%s'><model fallback='forbid'>%s</model>",
            spec->emulated ? "none" : "partial", model);
    add(xml, "    <topology sockets='%d' cores='%d' threads='%d'/>",
        has_empty_socket(spec) ? 2 : pinning->sockets, pinning->cores_per_socket,
        pinning->threads_per_core);
    /* QEMU would make caches up, and programs size their blocks and copies by what they see. */
    if (!spec->emulated && !model)
        add(xml, "    <cache mode='passthrough'/>");

    for_each_text(feature, spec->features)
        add_feature(xml, feature);
    /* Five levels of page tables cost emulation much and tell nothing. */
    if (spec->emulated)
        add_unless_chosen(xml, spec, "-la57");
    else if (spec->amd_host && spec->pinning->threads_per_core > 1)
        add_unless_chosen(xml, spec, "+topoext");
    for_each_text(feature, spec->traits ? spec->traits->cpu_features : NULL)
        add_unless_chosen(xml, spec, feature);

    if (pinning->binds_memory) {
        add(xml, "    <numa>");
        for (guint i = 0; i < pinning->cells->len; i++) {
            const GuestCell *cell = &g_array_index(pinning->cells, GuestCell, i);
            add(xml, "      <cell id='%u' cpus='%d-%d' memory='%" PRIu64 "' unit='MiB'/>", i,
                cell->first_vcpu, cell->first_vcpu + cell->vcpus - 1, cell->memory_mib);
        }
        add(xml, "    </numa>");
    }
    add(xml, "  </cpu>");
}

/* A kernel that is booted directly has no shim to vouch for it. */
static void open_os(GString *xml, const DomainSpec *spec)
{
    const Firmware *firmware = &spec->firmware;
    bool is_chosen = spec->chassis.is_uefi && !firmware->loader;
    add(xml, is_chosen ? "  <os firmware='efi'>" : "  <os>");
    add(xml, "    <type arch='x86_64' machine='%s'>hvm</type>", machine_of(spec));
    if (is_chosen) {
        add(xml, "    <firmware><feature enabled='no' name='secure-boot'/></firmware>");
        add(xml, "    <nvram>%s</nvram>", spec->variables_path);
    } else if (firmware->loader) {
        const char *format = g_str_has_suffix(firmware->loader, ".qcow2") ? " format='qcow2'" : "";
        g_string_append_printf(xml, "    <loader%s", format);
        add(xml, " readonly='yes' secure='%s' type='pflash'>%s</loader>",
            firmware->is_secure ? "yes" : "no", firmware->loader);
        g_string_append_printf(xml, "    <nvram%s", format);
        add(xml, " template='%s'>%s</nvram>", firmware->variables, spec->variables_path);
    } else if (spec->chassis.rom) {
        add(xml, "    <loader readonly='yes' type='rom'>%s</loader>", spec->chassis.rom);
    }
}

static void add_boot(GString *xml, const DomainSpec *spec)
{
    const DomainTraits *traits = spec->traits;
    open_os(xml, spec);
    if (spec->kernel_path) {
        g_autoptr(GString) line = g_string_new(base_parameters);
        if (spec->authorized_key)
            g_string_append_printf(line, " vmtax.key=%s", spec->authorized_key);
        for_each_text(word, spec->parameters)
            g_string_append_printf(line, " %s", word);
        add(xml, "    <kernel>%s</kernel>", spec->kernel_path);
        add(xml, "    <initrd>%s</initrd>", spec->initrd_path);
        add(xml, "    <cmdline>%s</cmdline>", line->str);
    }
    add(xml, "  </os>");
    add(xml, "  <features>");
    add(xml, "    <acpi/><apic/>");
    if (spec->firmware.is_secure)
        add(xml, "    <smm state='on'/>");
    if (needs_iommu(spec->pinning))
        add(xml, "    <ioapic driver='qemu'/>");
    if (traits && !spec->emulated)
        g_string_append(xml, traits->kvm_features);
    add(xml, "  </features>");
    if (traits)
        g_string_append(xml, spec->emulated ? traits->emulated_clock : traits->kvm_clock);
    add(xml, "  <on_reboot>%s</on_reboot>", spec->kernel_path ? "destroy" : "restart");
}

static void add_address(GString *xml, DomainSlot slot)
{
    add(xml, "      <address type='pci' bus='0' slot='%d'/>", slot);
}

/* Of the disk that workloads write to. QEMU gives a virtio disk a queue for each vCPU. */
static void add_measured_driver(GString *xml, const DomainSpec *spec, const char *format)
{
    const GuestSpec *hardware = spec->hardware;
    int threads = domain_io_threads(spec);
    g_string_append(xml, "      <driver");
    if (hardware->disk_queues)
        g_string_append_printf(xml, " queues='%d'", hardware->disk_queues);
    if (threads == 1)
        g_string_append(xml, " iothread='1'");
    add(xml, " name='qemu' type='%s' cache='%s' io='%s' error_policy='report'%s>", format,
        hardware->disk_cache, hardware->disk_io, threads > 1 ? "" : "/");
    if (threads <= 1)
        return;
    /* QEMU deals the queues out among them. */
    add(xml, "        <iothreads>");
    for (int id = 1; id <= threads; id++)
        add(xml, "          <iothread id='%d'/>", id);
    add(xml, "        </iothreads>");
    add(xml, "      </driver>");
}

/* Errors go to the guest: by default a full disk would pause it without a word. */
static void add_root_disk(GString *xml, const DomainSpec *spec)
{
    static const char *const devices[] = {
        [BUS_VIRTIO] = "vda", [BUS_SCSI] = "sda", [BUS_SATA] = "sda", [BUS_IDE] = "hda"
    };
    DiskBus bus = spec->chassis.disk_bus;
    add(xml, "    <disk type='file' device='disk'>");
    if (spec->traits && spec->traits->measures_root_disk)
        add_measured_driver(xml, spec, "qcow2");
    else
        add(xml, "      <driver name='qemu' type='qcow2' cache='%s' error_policy='report'/>",
            spec->kernel_path ? "unsafe" : "writeback");
    add(xml, "      <source file='%s'/>", spec->disk_path);
    if (spec->base_path) {
        add(xml, "      <backingStore type='file'>");
        add(xml, "        <format type='%s'/><source file='%s'>", spec->base_format,
            spec->base_path);
        if (spec->keeps_base_owner)
            add(xml, "          <seclabel model='dac' relabel='no'/>");
        add(xml, "        </source><backingStore/>");
        add(xml, "      </backingStore>");
    }
    add(xml, "      <target dev='%s' bus='%s'/>", devices[bus], disk_bus_names[bus]);
    if (!spec->kernel_path)
        add(xml, "      <boot order='1'/>");
    if (bus == BUS_VIRTIO)
        add_address(xml, SLOT_ROOT);
    add(xml, "    </disk>");

    /* A q35 has its SATA controller built in, and a pc its IDE. */
    if (bus != BUS_SCSI && (bus != BUS_SATA || original_machine_is_q35(machine_of(spec))))
        return;
    if (bus == BUS_SCSI)
        add(xml, "    <controller type='scsi' model='%s'>",
            text_or(spec->chassis.scsi_model, "virtio-scsi"));
    else
        add(xml, "    <controller type='sata'>");
    add_address(xml, SLOT_CONTROLLER);
    add(xml, "    </controller>");
}

static void add_other_disks(GString *xml, const DomainSpec *spec)
{
    if (spec->scratch_path) {
        add(xml, "    <disk type='file' device='disk'>");
        add_measured_driver(xml, spec, "raw");
        add(xml, "      <source file='%s'/>", spec->scratch_path);
        add(xml, "      <target dev='vdb' bus='virtio'/><serial>" SCRATCH_SERIAL "</serial>");
        add_address(xml, SLOT_SCRATCH);
        add(xml, "    </disk>");
    }
    if (spec->seed_path) {
        add(xml, "    <disk type='file' device='disk'>");
        add(xml, "      <driver name='qemu' type='raw'/><source file='%s'/>", spec->seed_path);
        add(xml, "      <target dev='vdc' bus='virtio'/><readonly/>");
        add_address(xml, SLOT_SEED);
        add(xml, "    </disk>");
    }
}

static const char *card_model(const DomainSpec *spec)
{
    return spec->traits ? spec->traits->choose_card(&spec->chassis) : "virtio";
}

bool domain_has_virtio_cards(const DomainSpec *spec)
{
    return g_str_equal(card_model(spec), "virtio");
}

static void close_card(GString *xml, const DomainSpec *spec, DomainSlot slot, int queues)
{
    Switch vhost = domain_has_virtio_cards(spec) ? spec->hardware->vhost : SWITCH_AS_FOUND;
    if (queues > 1 || vhost != SWITCH_AS_FOUND) {
        g_string_append(xml, "      <driver");
        if (vhost != SWITCH_AS_FOUND)
            g_string_append_printf(xml, " name='%s'", vhost == SWITCH_ON ? "vhost" : "qemu");
        if (queues > 1)
            g_string_append_printf(xml, " queues='%d'", queues);
        add(xml, "/>");
    }
    add(xml, "      <model type='%s'/><rom enabled='no'/>", card_model(spec));
    add_address(xml, slot);
    add(xml, "    </interface>");
}

/* Linux turns on a pair for each of its CPUs by itself, as far as the card has them. */
int domain_tap_queues(const DomainSpec *spec)
{
    int asked = spec->hardware->net_queues;
    if (!spec->tap)
        return 0;
    return asked ? asked : MIN(spec->pinning->vcpus, MOST_TAP_QUEUES);
}

/* Not every kind of network can have several, so that card gets them only if the study asks. */
int domain_network_queues(const DomainSpec *spec)
{
    return spec->network_mac ? MAX(spec->hardware->net_queues, 1) : 0;
}

static void add_devices(GString *xml, const DomainSpec *spec)
{
    add(xml, "  <devices>");
    if (spec->hardware->qemu)
        add(xml, "    <emulator>%s</emulator>", spec->hardware->qemu);
    if (spec->chassis.controllers)
        g_string_append_printf(xml, "    %s\n", spec->chassis.controllers);
    add_root_disk(xml, spec);
    add_other_disks(xml, spec);
    if (spec->tap) {
        add(xml, "    <interface type='ethernet'><target dev='%s'/>", spec->tap);
        close_card(xml, spec, SLOT_TAP, domain_tap_queues(spec));
    }
    if (spec->network_mac) {
        const GuestSpec *hardware = spec->hardware;
        const char *kind = hardware->network ? "network" : "bridge";
        add(xml, "    <interface type='%s'><source %s='%s'/><mac address='%s'/>", kind, kind,
            text_or(hardware->network, hardware->bridge), spec->network_mac);
        close_card(xml, spec, SLOT_NETWORK, domain_network_queues(spec));
    }
    if (spec->has_vsock) {
        add(xml, "    <vsock model='virtio'><cid auto='yes'/>");
        add_address(xml, SLOT_SSH);
        add(xml, "    </vsock>");
    }
    add(xml, "    <serial type='pty'/>");
    /* Some boot loaders stop without a screen. */
    if (!spec->kernel_path) {
        add(xml, "    <video><model type='vga'/>");
        add_address(xml, SLOT_SCREEN);
        add(xml, "    </video>");
    }
    add(xml, "    <controller type='usb' model='none'/>");
    add(xml, "    <memballoon model='none'/>");
    if (needs_iommu(spec->pinning))
        add(xml, "    <iommu model='intel'><driver intremap='on' eim='on'/></iommu>");
    add(xml, "  </devices>");
}

/* QEMU makes devices in JSON after all others, and libvirt's bridges are in JSON. */
static char *describe_ssh_card(const DomainSpec *spec)
{
    const Chassis *chassis = &spec->chassis;
    const char *first_bus = original_machine_is_q35(machine_of(spec)) ? "pcie.0" : "pci.0";
    const char *device = domain_has_virtio_cards(spec) ? "virtio-net-pci" : card_model(spec);
    if (!chassis->card_mac)
        return g_strdup_printf("%s,netdev=ssh,bus=%s,addr=0x%x,romfile=", device, first_bus,
                               SLOT_SSH);
    g_autofree char *bus =
        chassis->card_bus ? g_strdup_printf("pci.%d", chassis->card_bus) : g_strdup(first_bus);
    return g_strdup_printf("{\"driver\":\"%s\",\"netdev\":\"ssh\",\"romfile\":\"\","
                           "\"mac\":\"%s\",\"bus\":\"%s\",\"addr\":\"0x%x\"}",
                           device, chassis->card_mac, bus, chassis->card_slot);
}

/*
 * libvirt itself forwards ports only through passt, which Debian 12 builds it without, and which
 * would give the guest a route out and to the host's loopback.
 */
static void add_user_network(GString *xml, const DomainSpec *spec)
{
    g_autofree char *card = describe_ssh_card(spec);
    add(xml, "  <qemu:commandline>");
    add(xml, "    <qemu:arg value='-netdev'/>");
    add(xml,
        "    <qemu:arg value='user,id=ssh,restrict=%s,ipv6=off,hostfwd=tcp:127.0.0.1:%d-:22'/>",
        spec->has_route_out ? "off" : "on", spec->ssh_port);
    add(xml, "    <qemu:arg value='-device'/>");
    add(xml, "    <qemu:arg value='%s'/>", card);
    add(xml, "  </qemu:commandline>");
}

char *domain_xml(const DomainSpec *spec)
{
    GString *xml = g_string_new(NULL);
    add(xml, "<domain type='%s' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>",
        spec->emulated ? "qemu" : "kvm");
    add(xml, "  <name>%s</name>", spec->name);
    if (spec->uuid)
        add(xml, "  <uuid>%s</uuid>", spec->uuid);
    add(xml,
        "  <description>A guest that vmtax is measuring. It goes away by itself.</description>");
    add_memory(xml, spec);
    add_threads(xml, spec);
    add_cpu(xml, spec);
    add_boot(xml, spec);
    add_devices(xml, spec);
    if (!spec->has_vsock)
        add_user_network(xml, spec);
    /*
     * A thread context makes QEMU touch a cell's memory from that node's CPUs. For that QEMU reads
     * the node's files, which libvirt 9.0's own AppArmor profile forbids, and no guest would start.
     * The memory is bound and touched all the same without one.
     */
    if (spec->pinning->binds_memory && spec->makes_thread_contexts)
        add(xml,
            "  <qemu:capabilities><qemu:del capability='thread-context'/></qemu:capabilities>");
    add(xml, "</domain>");
    return g_string_free(xml, false);
}
