#include "guest/original.h"

#include "base/error.h"
#include "base/json.h"
#include "base/texts.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define STAT_TIMEOUT_MS (60 * 1000)
#define SECTOR_BYTES 512
#define QCOW2_MAGIC "QFI\xfb"
#define QCOW2_BACKING_AT 8
#define QCOW2_SIZE_AT 24
#define QCOW2_FEATURES_AT 72
#define QCOW2_HAS_DATA_FILE 4

const char *const disk_bus_names[] = { "virtio", "scsi", "sata", "ide", NULL };

bool machine_is_q35(const char *machine)
{
    return !machine || strstr(machine, "q35");
}

const char *original_read_stamp(const Original *original, Link *host, GError **error)
{
    g_autofree char *stamp = NULL;
    struct stat status;
    if (original->kind != IMAGE_CLOUD) {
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
    const char *stamp = original_read_stamp(original, host, error);
    return stamp &&
           (stamp == original->stamp ||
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

static bool read_header(const char *header, Original *original, GError **error)
{
    const char *path = original->disk_path;
    if (memcmp(header, QCOW2_MAGIC, strlen(QCOW2_MAGIC)) != 0) {
        original->disk_format = g_intern_string("raw");
        return memcmp(header + SECTOR_BYTES - 2, "\x55\xaa", 2) == 0 ||
               refuse(error,
                      "%s is neither a qcow2 image nor a raw disk with a boot sector; unpack it, "
                      "or convert it with 'qemu-img convert -O qcow2'",
                      path);
    }
    original->disk_format = g_intern_string("qcow2");
    original->disk_bytes = number_at(header, QCOW2_SIZE_AT);
    bool has_data_file =
        header[7] >= 3 && number_at(header, QCOW2_FEATURES_AT) & QCOW2_HAS_DATA_FILE;
    return (number_at(header, QCOW2_BACKING_AT) == 0 && !has_data_file) ||
           refuse(error, "%s rests on another file; make it whole with 'qemu-img convert -O qcow2'",
                  path);
}

bool original_find_cloud_image(const ImageSpec *spec, Original *original, GError **error)
{
    *original = (Original){ .kind = IMAGE_CLOUD,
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
    original->stamp = is_read ? original_read_stamp(original, NULL, error) : NULL;
    return original->stamp ? read_header(header, original, error)
                           : fail_recode(error, ERROR_REFUSED);
}

/* qemu-img cannot lock a disk that a VM is writing, and says so. */
bool original_find_disk(const ImageSpec *spec, Link *host, Original *original, GError **error)
{
    *original = (Original){ .kind = IMAGE_DISK,
                            .name = spec->original,
                            .user = spec->user,
                            .disk_path = spec->original,
                            .chassis = { .is_uefi = spec->is_uefi, .card_model = "e1000e" } };
    while (!g_str_equal(disk_bus_names[original->chassis.disk_bus],
                        spec->disk_bus ? spec->disk_bus : "sata"))
        original->chassis.disk_bus++;
    if (original->chassis.disk_bus == BUS_IDE)
        original->chassis.machine = g_intern_string("pc");
    const char *argv[] = { "qemu-img", "info", "--output=json", spec->original, NULL };
    g_autofree char *text =
        link_run_checked(host, &(Command){ argv, .timeout_ms = STAT_TIMEOUT_MS }, error);
    original->stamp = text ? original_read_stamp(original, host, error) : NULL;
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
