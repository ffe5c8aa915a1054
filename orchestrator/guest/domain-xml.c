#include "guest/domain-xml.h"

#include <inttypes.h>

#define MOST_VCPUS_WITHOUT_IOMMU 255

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

static void add_memory(GString *xml, const Pinning *pinning)
{
    add(xml, "  <memory unit='MiB'>%" PRIu64 "</memory>", pinning->memory_mib);
    add(xml, "  <memoryBacking><nosharepages/><allocation mode='immediate'/></memoryBacking>");
    if (pinning->cells->len == 0)
        return;
    add(xml, "  <numatune>");
    for (guint i = 0; i < pinning->cells->len; i++)
        add(xml, "    <memnode cellid='%u' mode='strict' nodeset='%d'/>", i,
            g_array_index(pinning->cells, GuestCell, i).host_node);
    add(xml, "  </numatune>");
}

static void add_pinning(GString *xml, const Pinning *pinning)
{
    g_autofree char *housekeeping = cpuset_format(&pinning->housekeeping);
    add(xml, "  <vcpu>%d</vcpu>", pinning->vcpus);
    add(xml, "  <cputune>");
    for (int vcpu = 0; vcpu < pinning->vcpus; vcpu++)
        add(xml, "    <vcpupin vcpu='%d' cpuset='%d'/>", vcpu, pinning->host_cpu[vcpu]);
    add(xml, "    <emulatorpin cpuset='%s'/>", housekeeping);
    add(xml, "  </cputune>");
}

static void add_feature(GString *xml, const char *feature)
{
    add(xml, "    <feature policy='%s' name='%s'/>", *feature == '+' ? "require" : "disable",
        feature + 1);
}

static void add_features(GString *xml, const DomainSpec *spec)
{
    /* Five levels of page tables cost emulation much and tell nothing. */
    bool needs_threads = spec->amd_host && spec->pinning->threads_per_core > 1;
    const char *usual = spec->emulated ? "-la57" : needs_threads ? "+topoext" : NULL;
    for (const char *const *feature = spec->features; feature && *feature; feature++) {
        add_feature(xml, *feature);
        if (usual && g_str_equal(usual + 1, *feature + 1))
            usual = NULL;
    }
    if (usual)
        add_feature(xml, usual);
}

static void add_cpu(GString *xml, const DomainSpec *spec)
{
    const Pinning *pinning = spec->pinning;
    add(xml, "  <cpu mode='%s' migratable='off'>", spec->emulated ? "maximum" : "host-passthrough");
    add(xml, "    <topology sockets='%d' cores='%d' threads='%d'/>", pinning->sockets,
        pinning->cores_per_socket, pinning->threads_per_core);
    add_features(xml, spec);
    if (pinning->cells->len > 0) {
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

static void add_boot(GString *xml, const DomainSpec *spec)
{
    g_autofree char *parameters = g_strjoinv(" ", (char **)spec->parameters);
    add(xml, "  <os>");
    add(xml, "    <type arch='x86_64' machine='q35'>hvm</type>");
    add(xml, "    <kernel>%s</kernel>", spec->kernel_path);
    add(xml, "    <initrd>%s</initrd>", spec->initrd_path);
    add(xml, "    <cmdline>%s%s%s</cmdline>", base_parameters, *parameters ? " " : "", parameters);
    add(xml, "  </os>");
    add(xml, "  <features>");
    add(xml, "    <acpi/><apic/>");
    if (spec->pinning->vcpus > MOST_VCPUS_WITHOUT_IOMMU)
        add(xml, "    <ioapic driver='qemu'/>");
    add(xml, "  </features>");
    add(xml, "  <on_reboot>destroy</on_reboot>");
}

/* Errors go to the guest: by default a full disk would pause it without a word. */
static void add_disks(GString *xml, const DomainSpec *spec)
{
    add(xml, "    <disk type='file' device='disk'>");
    add(xml, "      <driver name='qemu' type='qcow2' cache='unsafe' error_policy='report'/>");
    add(xml, "      <source file='%s'/>", spec->overlay_path);
    add(xml, "      <backingStore type='file'>");
    add(xml, "        <format type='raw'/><source file='%s'/><backingStore/>", spec->base_path);
    add(xml, "      </backingStore>");
    add(xml, "      <target dev='vda' bus='virtio'/><address type='pci' bus='0' slot='4'/>");
    add(xml, "    </disk>");
    add(xml, "    <disk type='file' device='disk'>");
    add(xml, "      <driver name='qemu' type='raw' cache='%s' error_policy='report'/>",
        spec->scratch_cache);
    add(xml, "      <source file='%s'/>", spec->scratch_path);
    add(xml, "      <target dev='vdb' bus='virtio'/><address type='pci' bus='0' slot='5'/>");
    add(xml, "    </disk>");
}

static void add_devices(GString *xml, const DomainSpec *spec)
{
    add(xml, "  <devices>");
    add_disks(xml, spec);
    /* After the SSH card on the bus, so that it is eth1. */
    if (spec->tap) {
        add(xml, "    <interface type='ethernet'>");
        add(xml, "      <target dev='%s'/><model type='virtio'/><rom enabled='no'/>", spec->tap);
        add(xml, "      <address type='pci' bus='0' slot='17'/>");
        add(xml, "    </interface>");
    }
    add(xml, "    <serial type='pty'/>");
    add(xml, "    <controller type='usb' model='none'/>");
    add(xml, "    <memballoon model='none'/>");
    if (spec->pinning->vcpus > MOST_VCPUS_WITHOUT_IOMMU)
        add(xml, "    <iommu model='intel'><driver intremap='on' eim='on'/></iommu>");
    add(xml, "  </devices>");
}

/* libvirt forwards ports only through passt, which Debian 12 builds it without. */
static void add_network(GString *xml, const DomainSpec *spec)
{
    add(xml, "  <qemu:commandline>");
    add(xml, "    <qemu:arg value='-netdev'/>");
    add(xml,
        "    <qemu:arg value='user,id=ssh,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:%d-:22'/>",
        spec->ssh_port);
    add(xml, "    <qemu:arg value='-device'/>");
    add(xml, "    <qemu:arg value='virtio-net-pci,netdev=ssh,bus=pcie.0,addr=0x10,romfile='/>");
    add(xml, "  </qemu:commandline>");
}

char *domain_xml(const DomainSpec *spec)
{
    GString *xml = g_string_new(NULL);
    add(xml, "<domain type='%s' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>",
        spec->emulated ? "qemu" : "kvm");
    add(xml, "  <name>%s</name>", spec->name);
    add(xml,
        "  <description>A guest that vmtax is measuring. It goes away by itself.</description>");
    add_memory(xml, spec->pinning);
    add_pinning(xml, spec->pinning);
    add_cpu(xml, spec);
    add_boot(xml, spec);
    add_devices(xml, spec);
    add_network(xml, spec);
    add(xml, "</domain>");
    return g_string_free(xml, false);
}
