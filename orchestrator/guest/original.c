/*
 * An original is a file, or the disk of a template, which is a domain that libvirt has defined.
 * Overlays rest on it, so its stamp is compared again after every visit.
 */
#include "guest/original.h"

#include "base/base.h"
#include "base/json.h"
#include "base/pattern.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <stdio.h>
#include <sys/stat.h>

#define STAT_TIMEOUT_MS (60 * 1000)
#define SECTOR_BYTES 512
#define QCOW2_MAGIC "QFI\xfb"
#define QCOW2_BACKING_AT 8
#define QCOW2_SIZE_AT 24
#define QCOW2_FEATURES_AT 72
#define QCOW2_HAS_DATA_FILE 4
#define DISK "/domain/devices/disk[@device='disk' and not(readonly)]"
#define CARD "/domain/devices/interface[1]"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlDoc, xmlFreeDoc)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlBuffer, xmlBufferFree)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathContext, xmlXPathFreeContext)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlXPathObject, xmlXPathFreeObject)

const char *const disk_bus_names[] = { "virtio", "scsi", "sata", "ide", NULL };

bool original_machine_is_q35(const char *machine)
{
    return !machine || strstr(machine, "q35");
}

static const char *read_stamp(const Original *original, Link *host, GError **error)
{
    g_autofree char *stamp = NULL;
    struct stat status;
    if (!original->is_local) {
        const char *argv[] = { "stat", "-Lc", "%s %.9Y", "--", original->disk_path, NULL };
        stamp = link_run_checked(host, &(Command){ argv, .timeout_ms = STAT_TIMEOUT_MS }, error);
    } else if (stat(original->disk_path, &status) == 0) {
        stamp = g_strdup_printf("%jd %jd.%09ld", (intmax_t)status.st_size,
                                (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    } else {
        fail_errno(error, "cannot read the image %s", original->disk_path);
    }
    return stamp ? g_intern_string(g_strchomp(stamp)) : NULL;
}

bool original_check_unchanged(const Original *original, Link *host, GError **error)
{
    const char *stamp = read_stamp(original, host, error);
    return stamp &&
           (g_str_equal(stamp, original->stamp) ||
            fail(error, "%s has been written since its overlay was prepared", original->disk_path));
}

GStrv original_list_files(const Original *original, Link *host)
{
    GPtrArray *paths = texts_new();
    texts_add_once(paths, original->disk_path);
    const char *argv[] = { "qemu-img",          "info", "--output=json",
                           "--backing-chain",   "-f",   original->disk_format,
                           original->disk_path, NULL };
    g_autofree char *text =
        link_run_checked(host, &(Command){ argv, .timeout_ms = STAT_TIMEOUT_MS }, NULL);
    g_autoptr(json_t) chain = text ? json_loads(text, 0, NULL) : NULL;
    for (size_t i = 0; i < json_array_size(chain); i++) {
        const char *path = json_string_value(json_object_get(json_array_get(chain, i), "filename"));
        if (path && g_path_is_absolute(path))
            texts_add_once(paths, path);
    }
    if (original->chassis.rom)
        texts_add_once(paths, original->chassis.rom);
    if (original->firmware.loader)
        texts_add_once(paths, original->firmware.loader);
    if (original->firmware.variables)
        texts_add_once(paths, original->firmware.variables);
    return texts_end(paths);
}

/* Under SELinux, the label must be the one that libvirt gives to a file that guests only read. */
char *original_find_public_path(const Original *original, Link *host)
{
    static const char script[] =
        "file=$(realpath -e -- \"$1\") && info=$(qemu-img info --output=json -f \"$2\" \"$file\") "
        "|| exit\n"
        "case $info in *'\"backing-filename\"'* | *'\"data-file\"'*) exit 1 ;; esac\n"
        "has() { [ -n \"$(find \"$1\" -maxdepth 0 -perm \"-$2\")\" ]; }\n"
        "has \"$file\" 444 || exit\n"
        "above=${file%/*}\n"
        "while [ -n \"$above\" ]; do has \"$above\" 111 || exit; above=${above%/*}; done\n"
        "[ ! -e /sys/fs/selinux/enforce ] ||\n"
        "    [ \"$(stat -c %C \"$file\")\" = system_u:object_r:virt_content_t:s0 ] || exit\n"
        "printf %s \"$file\"";
    const char *argv[] = { "sh", "-c", script, "sh", original->disk_path, original->disk_format,
                           NULL };
    return link_run_checked(host, &(Command){ argv, .timeout_ms = STAT_TIMEOUT_MS }, NULL);
}

static uint64_t number_at(const char *header, size_t offset)
{
    uint64_t number = 0;
    memcpy(&number, header + offset, sizeof number);
    return GUINT64_FROM_BE(number);
}

/*
 * The header is read here, and not by qemu-img, because a cloud image is a file of this machine's,
 * which needs no QEMU to drive a lab host. It also keeps qemu-img from an image that names other
 * files: some versions open those even for `info`.
 */
static bool read_header(const char *header, Original *original, GError **error)
{
    const char *path = original->disk_path;
    if (memcmp(header, QCOW2_MAGIC, strlen(QCOW2_MAGIC)) != 0) {
        original->disk_format = "raw";
        return memcmp(header + SECTOR_BYTES - 2, "\x55\xaa", 2) == 0 ||
               refuse(error,
                      "%s is neither a qcow2 image nor a raw disk with a boot sector; unpack it, "
                      "or convert it with 'qemu-img convert -O qcow2'",
                      path);
    }
    original->disk_format = "qcow2";
    original->disk_bytes = number_at(header, QCOW2_SIZE_AT);
    bool has_data_file =
        header[7] >= 3 && number_at(header, QCOW2_FEATURES_AT) & QCOW2_HAS_DATA_FILE;
    return (number_at(header, QCOW2_BACKING_AT) == 0 && !has_data_file) ||
           refuse(error, "%s rests on another file; make it whole with 'qemu-img convert -O qcow2'",
                  path);
}

bool original_find_cloud_image(const ImageSpec *spec, Original *original, GError **error)
{
    *original = (Original){ .is_local = true,
                            .name = spec->original,
                            .user = spec->user,
                            .disk_path = spec->original,
                            .chassis.is_uefi = spec->is_uefi };
    struct stat status;
    if (stat(spec->original, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(error,
                      "there is no image file %s; expected a path from the study's directory",
                      spec->original);
    original->disk_bytes = (uint64_t)status.st_size;
    char header[SECTOR_BYTES] = { 0 };
    FILE *file = fopen(spec->original, "re");
    bool is_read = file && (fread(header, sizeof header, 1, file) == 1 || feof(file));
    if (!is_read)
        fail_errno(error, "cannot read the image %s", spec->original);
    if (file)
        fclose(file);
    original->stamp = is_read ? read_stamp(original, NULL, error) : NULL;
    return original->stamp ? read_header(header, original, error)
                           : fail_recode(error, ERROR_REFUSED);
}

/* qemu-img cannot lock a disk that a VM is writing, and says so. */
bool original_find_disk(const ImageSpec *spec, Link *host, Original *original, GError **error)
{
    *original = (Original){ .name = spec->original,
                            .user = spec->user,
                            .disk_path = spec->original,
                            .chassis.is_uefi = spec->is_uefi };
    while (
        !g_str_equal(disk_bus_names[original->chassis.disk_bus], text_or(spec->disk_bus, "sata")))
        original->chassis.disk_bus++;
    if (original->chassis.disk_bus == BUS_IDE)
        original->chassis.machine = "pc";
    const char *argv[] = { "qemu-img", "info", "--output=json", spec->original, NULL };
    g_autofree char *text =
        link_run_checked(host, &(Command){ argv, .timeout_ms = STAT_TIMEOUT_MS }, error);
    original->stamp = text ? read_stamp(original, host, error) : NULL;
    if (!original->stamp) {
        fail_prefix(error, "cannot use the image %s on the host", spec->original);
        return fail_recode(error, ERROR_REFUSED);
    }
    g_autoptr(json_t) info = json_loads(text, 0, NULL);
    const char *format = json_string_value(json_object_get(info, "format"));
    original->disk_format = g_intern_string(format);
    original->disk_bytes = (uint64_t)json_integer_value(json_object_get(info, "virtual-size"));
    return g_strcmp0(format, "qcow2") == 0 || g_strcmp0(format, "raw") == 0 ||
           refuse(error, "%s is neither qcow2 nor raw; convert it with 'qemu-img convert -O qcow2'",
                  spec->original);
}

static xmlXPathObject *evaluate(xmlDoc *domain, const char *expression)
{
    g_autoptr(xmlXPathContext) context = xmlXPathNewContext(domain);
    return xmlXPathEval((const xmlChar *)expression, context);
}

/* NULL for an empty one. */
static const char *text_of(xmlDoc *domain, const char *expression)
{
    g_autoptr(xmlXPathObject) found = evaluate(domain, expression);
    xmlChar *text = xmlXPathCastToString(found);
    const char *interned = *text ? g_intern_string((const char *)text) : NULL;
    xmlFree(text);
    return interned;
}

static int number_of(xmlDoc *domain, const char *expression)
{
    const char *text = text_of(domain, expression);
    return text ? (int)g_ascii_strtoll(text, NULL, 0) : 0;
}

static const char *xml_of(xmlDoc *domain, const char *expression)
{
    g_autoptr(xmlXPathObject) found = evaluate(domain, expression);
    g_autoptr(xmlBuffer) buffer = xmlBufferCreate();
    for (int i = 0; found->nodesetval && i < found->nodesetval->nodeNr; i++)
        xmlNodeDump(buffer, domain, found->nodesetval->nodeTab[i], 0, 0);
    return g_intern_string((const char *)xmlBufferContent(buffer));
}

static const char *find_volume(virConnect *connection, xmlDoc *domain)
{
    const char *pool_name = text_of(domain, DISK "/source/@pool");
    const char *name = text_of(domain, DISK "/source/@volume");
    g_autoptr(virStoragePool) pool =
        pool_name ? virStoragePoolLookupByName(connection, pool_name) : NULL;
    g_autoptr(virStorageVol) volume = pool && name ? virStorageVolLookupByName(pool, name) : NULL;
    virStorageVolInfo info;
    bool is_file =
        volume && virStorageVolGetInfo(volume, &info) == 0 && info.type == VIR_STORAGE_VOL_FILE;
    g_autofree char *path = is_file ? virStorageVolGetPath(volume) : NULL;
    return g_intern_string(path);
}

/* Only a file shows when it has been written, which spoils every overlay on it. */
static bool read_disk(virDomain *handle, xmlDoc *domain, Original *original, GError **error)
{
    int disks = number_of(domain, "count(" DISK ")");
    if (disks != 1)
        return refuse(error, "it has %d writable disks, and vmtax takes one", disks);
    const char *bus = text_of(domain, DISK "/target/@bus");
    original->disk_format = text_or(text_of(domain, DISK "/driver/@type"), "raw");
    original->disk_path = text_of(domain, DISK "/source/@file");
    if (!original->disk_path)
        original->disk_path = find_volume(virDomainGetConnect(handle), domain);
    if (!original->disk_path || text_of(domain, DISK "//encryption/@format"))
        return refuse(error, "its disk is no plain file; copy it to one with 'virt-clone'");
    for (DiskBus *found = &original->chassis.disk_bus; g_strcmp0(disk_bus_names[*found], bus) != 0;
         ++*found)
        if (!disk_bus_names[*found + 1])
            return refuse(error, "its disk is on %s; expected virtio, scsi, sata or ide", bus);
    virDomainBlockInfo info;
    if (virDomainGetBlockInfo(handle, text_of(domain, DISK "/target/@dev"), &info, 0) < 0)
        return hypervisor_fail(error, "cannot read its disk");
    original->disk_bytes = info.capacity;
    return true;
}

static const char *find_flash(const char *command_line, int unit)
{
    g_autofree char *pattern = g_strdup_printf(
        "\"filename\":\"([^\"]+)\",\"node-name\":\"libvirt-pflash%d-storage\"", unit);
    g_autofree char *path = pattern_fetch(pattern, command_line, 1);
    return g_intern_string(path);
}

/* Before 9.2, a definition does not say which firmware libvirt chooses for it. */
static bool read_firmware(const Hypervisor *hypervisor, xmlDoc *domain, Firmware *firmware,
                          GError **error)
{
    g_autofree char *bare = g_strdup_printf(
        "<domain type='qemu'>%s</domain>",
        xml_of(domain, "/domain/name | /domain/uuid | /domain/memory | /domain/os | "
                       "/domain/features | /domain/clock"));
    g_autofree char *command_line =
        virConnectDomainXMLToNative(hypervisor->connection, "qemu-argv", bare, 0);
    if (!command_line)
        return hypervisor_fail(error, "cannot find its firmware");
    *firmware = (Firmware){ find_flash(command_line, 0), find_flash(command_line, 1),
                            strstr(command_line, "smm=on") != NULL };
    /* One that has never run has no variables yet. Only root can tell for the system's. */
    PathFacts file = { .exists = true };
    if (firmware->variables &&
        (link_uid(hypervisor->host) == 0 || hypervisor->driver != DRIVER_SYSTEM) &&
        !link_inspect_path(hypervisor->host, firmware->variables, &file, error))
        return false;
    if (!firmware->variables || !file.exists)
        *firmware = (Firmware){ 0 };
    return true;
}

static bool read_template(const Hypervisor *hypervisor, virDomain *handle, Original *original,
                          GError **error)
{
    g_autofree char *xml = virDomainGetXMLDesc(handle, VIR_DOMAIN_XML_INACTIVE);
    g_autoptr(xmlDoc) domain =
        xml ? xmlReadMemory(xml, (int)strlen(xml), NULL, NULL, XML_PARSE_NONET) : NULL;
    if (!domain)
        return hypervisor_fail(error, "cannot read its definition");
    if (g_strcmp0(text_of(domain, "/domain/os/type/@arch"), "x86_64") != 0)
        return refuse(error, "it is no x86-64 machine");
    if (text_of(domain, "/domain/os/kernel"))
        return refuse(error, "it boots a kernel from outside its disk; give it a boot loader");
    Chassis *chassis = &original->chassis;
    chassis->machine = text_of(domain, "/domain/os/type/@machine");
    chassis->is_uefi =
        number_of(domain, "count(/domain/os[@firmware='efi' or loader/@type='pflash'])") > 0;
    if (!chassis->is_uefi)
        chassis->rom = text_of(domain, "/domain/os/loader");
    /* Its initrd may have a driver for no other. */
    chassis->scsi_model = text_of(domain, "/domain/devices/controller[@type='scsi' and @index=" DISK
                                          "[target/@bus='scsi']/address/@controller]/@model");
    /* The guest knows its card by its address on the bus, or by its MAC. */
    chassis->card_model = text_of(domain, CARD "/model/@type");
    if (text_of(domain, CARD "/address[@type='pci']/@slot")) {
        chassis->card_mac = text_of(domain, CARD "/mac/@address");
        chassis->card_bus = number_of(domain, CARD "/address/@bus");
        chassis->card_slot = number_of(domain, CARD "/address/@slot");
        chassis->controllers = xml_of(domain, "/domain/devices/controller[@type='pci']");
    }
    if (!read_disk(handle, domain, original, error) ||
        (chassis->is_uefi && !read_firmware(hypervisor, domain, &original->firmware, error)))
        return false;
    original->stamp = read_stamp(original, hypervisor->host, error);
    return original->stamp != NULL;
}

bool original_find_template(const ImageSpec *spec, const Hypervisor *hypervisor, Original *original,
                            GError **error)
{
    const char *name = spec->original;
    *original = (Original){ .name = name, .user = spec->user };
    g_autoptr(virDomain) handle = virDomainLookupByName(hypervisor->connection, name);
    if (!handle)
        return refuse(error,
                      "%s has no domain '%s' to be the template; see 'virsh list --all', and name "
                      "its connection with --connect",
                      hypervisor->uri, name);
    if (virDomainIsActive(handle) != 0)
        return refuse(error,
                      "the template '%s' is running, so its disk is changing; shut it down with "
                      "'virsh shutdown'",
                      name);
    if (read_template(hypervisor, handle, original, error))
        return true;
    fail_prefix(error, "cannot use the template '%s'", name);
    return fail_recode(error, ERROR_REFUSED);
}
