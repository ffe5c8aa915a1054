/*
 * The user's own Linux image: an overlay on a cloud image or a template. It is prepared once, by a
 * boot that quiets it, installs what the workloads need and copies its kernels out. The original is
 * only ever read, and the overlay is of use only while the original stays as it was.
 */
#include "image/source.h"

#include "base/base.h"
#include "base/files.h"
#include "base/progress.h"
#include "base/resource.h"
#include "guest/linux.h"
#include "image/installer.h"

#include <glib/gstdio.h>

#define WORK_DIRECTORY "/run/vmtax-prepare"
#define INSTALL_TIMEOUT_S (2 * 3600)
#define LARGEST_INITRD_MIB 1024
/* A cloud image is made as small as can be, and grows into its disk when it first boots. */
#define CLOUD_ROOM_BYTES (UINT64_C(16) << 30)
#define POWER_OFF_TIMEOUT_S 180
#define OVERLAY_MEMBERS "{sb ss ss ss ss ss ss sb s{ss sb si ss ss si si}}"

/* What the manifest says beyond an Image's own. Its texts are the Image's. */
typedef struct {
    Original original;        /* without its firmware, which only the first boot needs */
    const char *command_line; /* that its boot loader gave */
    const char *host;         /* the machine id of the host that it was prepared on */
    bool is_in_pool;          /* then the overlay is a volume on that host, and not in the cache */
} Overlay;

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static json_t *describe_overlay(const Overlay *overlay)
{
    const Original *original = &overlay->original;
    const Chassis *chassis = &original->chassis;
    json_t *origin =
        json_pack(OVERLAY_MEMBERS, "template", !original->is_local, "name", original->name, "user",
                  original->user, "disk", original->disk_path, "stamp", original->stamp,
                  "command_line", overlay->command_line, "host", overlay->host, "in_pool",
                  overlay->is_in_pool, "chassis", "machine", text_or(chassis->machine, ""), "uefi",
                  chassis->is_uefi, "disk_bus", chassis->disk_bus, "controllers",
                  text_or(chassis->controllers, ""), "card_mac", text_or(chassis->card_mac, ""),
                  "card_bus", chassis->card_bus, "card_slot", chassis->card_slot);
    json_object_update_new(
        json_object_get(origin, "chassis"),
        json_pack("{s:s*, s:s*}", "rom", chassis->rom, "scsi_model", chassis->scsi_model));
    return origin;
}

static bool read_overlay(const Image *image, Overlay *overlay)
{
    *overlay = (Overlay){ 0 };
    Original *original = &overlay->original;
    Chassis *chassis = &original->chassis;
    int is_template, is_in_pool, is_uefi, bus;
    if (json_unpack(image->origin, OVERLAY_MEMBERS, "template", &is_template, "name",
                    &original->name, "user", &original->user, "disk", &original->disk_path, "stamp",
                    &original->stamp, "command_line", &overlay->command_line, "host",
                    &overlay->host, "in_pool", &is_in_pool, "chassis", "machine", &chassis->machine,
                    "uefi", &is_uefi, "disk_bus", &bus, "controllers", &chassis->controllers,
                    "card_mac", &chassis->card_mac, "card_bus", &chassis->card_bus, "card_slot",
                    &chassis->card_slot) != 0 ||
        json_unpack(image->origin, "{s:{s?s, s?s}}", "chassis", "rom", &chassis->rom, "scsi_model",
                    &chassis->scsi_model) != 0)
        return false;
    original->is_local = !is_template;
    overlay->is_in_pool = is_in_pool;
    chassis->is_uefi = is_uefi;
    chassis->disk_bus = CLAMP(bus, BUS_VIRTIO, BUS_IDE);
    chassis->machine = or_null(chassis->machine);
    chassis->controllers = or_null(chassis->controllers);
    chassis->card_mac = or_null(chassis->card_mac);
    return true;
}

static bool is_whole(const Image *image)
{
    Overlay overlay;
    return read_overlay(image, &overlay) &&
           (overlay.is_in_pool || g_access(image->disk_path, F_OK) == 0);
}

/* Of an image that is whole. */
static Overlay overlay_of(const Image *image)
{
    Overlay overlay;
    read_overlay(image, &overlay);
    return overlay;
}

static bool find_original(const ImageSpec *spec, const Study *study, const Hypervisor *hypervisor,
                          Original *original, GError **error)
{
    if (!spec->is_template) {
        g_autofree char *tool =
            original_find_cloud_image(spec, original, error) ? own_find_seed_tool(error) : NULL;
        return tool != NULL;
    }
    if (!original_find_template(spec, hypervisor, original, error) ||
        (spec->key_path && !link_key_check_file(spec->key_path, error)))
        return false;
    for_each(const Configuration, configuration, study->configurations) {
        const char *machine = configuration->guest.machine;
        if (machine &&
            original_machine_is_q35(machine) != original_machine_is_q35(original->chassis.machine))
            return refuse(error,
                          "the template '%s' is a %s, and on a %s would not find its disk and its "
                          "card; name a machine of the same family",
                          original->name, original->chassis.machine, machine);
    }
    return true;
}

static bool check(const ImageSource *source, const ImageRequest *request, GError **error)
{
    Original original;
    return find_original(source->spec, request->study, request->hypervisor, &original, error);
}

static bool check_plan(const ImageSource *source, Link *host G_GNUC_UNUSED, GError **error)
{
    Original original;
    return source->spec->is_template || original_find_cloud_image(source->spec, &original, error);
}

/* A template's machine type limits the guest's size. What is wrong with it is refused later. */
static bool survey(ImageSource *source, const Hypervisor *hypervisor, GError **error G_GNUC_UNUSED)
{
    if (source->spec->is_template)
        original_find_template(source->spec, hypervisor, &source->original, NULL);
    return true;
}

/* A cloud image has been uploaded to the pool, and is not read again. */
static GStrv list_files(const ImageSource *source, const Study *study, const Hypervisor *hypervisor,
                        GError **error)
{
    if (!source->spec->is_template && hypervisor->driver == DRIVER_SYSTEM)
        return g_new0(char *, 1);
    Original original;
    if (!find_original(source->spec, study, hypervisor, &original, error))
        return NULL;
    return original_list_files(&original, hypervisor->host);
}

static bool check_original(const ImageSource *source G_GNUC_UNUSED, const Image *image, Link *host,
                           GError **error)
{
    const Overlay overlay = overlay_of(image);
    bool is_uploaded = overlay.original.is_local && overlay.is_in_pool;
    return is_uploaded || original_check_unchanged(&overlay.original, host, error);
}

/* The image may hold secrets, so none of its files is public. */
static GuestDisk *open_disk(const ImageSource *source, const Image *image, Hypervisor *hypervisor,
                            GError **error)
{
    const Overlay overlay = overlay_of(image);
    g_autofree char *initrd_path = g_build_filename(image->directory, "initrd", NULL);
    const CachedFile root = { image->hash, "disk", image->disk_path };
    const CachedFile kernel = { image->hash, "kernel", image->kernel_path };
    const CachedFile initrd = { image->hash, "initrd", initrd_path };
    Storage *storage = storage_open(hypervisor, image->disk_bytes, "qcow2", error);
    g_autoptr(GuestDisk) disk = guest_disk_new(&own_guest, source->spec, storage);
    if (!disk)
        return NULL;
    disk->chassis = overlay.original.chassis;
    disk->directory = image->directory;
    disk->command_line = overlay.command_line;
    storage->base_path = storage_find_overlay(storage, &root, error);
    if (storage->base_path)
        disk->kernel_path = storage_share(storage, &kernel, false, error);
    if (disk->kernel_path)
        disk->initrd_path = storage_share(storage, &initrd, false, error);
    return disk->initrd_path ? g_steal_pointer(&disk) : NULL;
}

/* The names of the resources that prepare an image. */
static GStrv list_scripts(void)
{
    GPtrArray *names = texts_new();
    for (const Resource *script = resources; script->name; script++)
        if (g_str_has_prefix(script->name, "images/guest/own/"))
            texts_add(names, "%s", script->name);
    return texts_end(names);
}

/* Quiets the guest, gives it the recipe's programs, and lets later boots be logged in to. */
static bool prepare_system(const Guest *guest, const Recipe *recipe, GHashTable *downloads,
                           GError **error)
{
    static const char script[] = WORK_DIRECTORY "/prepare.sh";
    const ImageSpec *spec = guest->request.disk->spec;
    const char *argv[] = { "sh", script, spec->user, spec->may_install ? "install" : "present",
                           NULL };
    const Command command = { argv, .timeout_ms = (int64_t)INSTALL_TIMEOUT_S * 1000 *
                                                  guest->request.patience };
    progress_tell(PROGRESS_STEP, "image: quieting it, and seeing to its packages");
    g_auto(GStrv) scripts = list_scripts();
    g_autoptr(GHashTable) files = recipe_list_files(recipe, TEXTS(scripts));
    table_foreach(name, text, files) {
        g_autofree char *path = g_build_filename(WORK_DIRECTORY, name, NULL);
        g_autoptr(GBytes) content = g_bytes_new(text, strlen(text));
        if (!link_write_file(guest->link, path, content, 0644, error))
            return false;
    }
    if (!installer_run_script(guest->link, &command, error))
        return false;
    for_each(const GuestInstall, install, recipe->guest_installs)
        if (!installer_run(install, guest, downloads, GUEST_INSTALL_HOME, error))
            return fail_prefix(error, "cannot install the profile %s", install->name);
    return true;
}

/* The script has laid out links to the guest's kernels as an image's directory is. */
static bool copy_kernel(const Guest *guest, const Image *image, const char *kernel, GError **error)
{
    static const char *const parts[] = { "kernel", "initrd" };
    g_autofree char *there = linux_kernel_directory(WORK_DIRECTORY, kernel);
    g_autofree char *here = linux_kernel_directory(image->directory, kernel);
    for_each_row(part, parts) {
        g_autofree char *source = g_build_filename(there, *part, NULL);
        g_autofree char *target = g_build_filename(here, *part, NULL);
        if (!files_make_directory(here, 0700, error) ||
            !installer_fetch_file(guest->link, source, target, LARGEST_INITRD_MIB,
                                  guest->request.patience, error))
            return fail_prefix(error, "cannot copy the guest's %s", *part);
    }
    return true;
}

static bool boot_and_prepare(const ImageSpec *spec, const ImageRequest *request, Overlay overlay,
                             GHashTable *downloads, Image *image, GError **error)
{
    const Original *original = &overlay.original;
    const CachedFile root = { image->hash, "disk", image->disk_path };
    const GuestKind *kind = spec->is_template ? &template_first_boot : &cloud_image_first_boot;
    Storage *storage = storage_open(request->hypervisor, image->disk_bytes, "qcow2", error);
    g_autoptr(GuestDisk) disk = guest_disk_new(kind, spec, storage);
    if (!disk)
        return false;
    disk->chassis = original->chassis;
    disk->firmware = original->firmware;
    storage->base_path = storage_begin_overlay(storage, &root, original, error);
    if (!storage->base_path)
        return false;
    GuestRequest boot =
        guest_request(disk, request->found, &request->study->baseline->guest, request->pinning);
    const Recipe *recipe = request->recipe;
    boot.domain.has_route_out = spec->may_install && (*recipe->packages || recipe->installs->len);
    for_each(const GuestInstall, install, recipe->guest_installs)
        boot.domain.has_route_out |= install->is_online;
    progress_tell(PROGRESS_STEP, "image: booting it%s",
                  boot.domain.has_route_out ? ", with a route out for its packages" : "");
    g_autoptr(Guest) guest = guest_boot(&boot, error);
    if (!guest || !prepare_system(guest, recipe, downloads, error))
        return false;

    /* Later boots are direct, with these kernels and the command line that the boot loader gave. */
    progress_tell(PROGRESS_STEP, "image: copying its kernel");
    g_autoptr(Facts) facts = facts_read(guest->link, error);
    if (!facts)
        return false;
    image->kernel_release = g_strdup(facts->kernel);
    overlay.command_line = facts->command_line;
    image->origin = describe_overlay(&overlay);
    if (!image->origin)
        return fail(error, "the image's path, kernel or command line is not UTF-8");
    for_each_text(kernel, image->kernels)
        if (!copy_kernel(guest, image, kernel, error))
            return false;
    return copy_kernel(guest, image, NULL, error) &&
           linux_power_off(guest, POWER_OFF_TIMEOUT_S * boot.patience, error) &&
           check_original(NULL, image, request->host, error) &&
           image_write_manifest(image, error) &&
           storage_pool_keep_overlay(storage, image->hash, error);
}

static Image *prepare(const ImageSpec *spec, const ImageRequest *request, const Overlay *overlay,
                      const char *id, GError **error)
{
    const Recipe *recipe = request->recipe;
    g_autoptr(GHashTable) downloads =
        installer_gather(recipe->guest_installs, request->downloads, error);
    if (!downloads)
        return NULL;
    progress_tell(PROGRESS_NOTE, "Preparing the overlay %s on %s; this is done once.", id,
                  spec->original);
    g_autoptr(ImageDraft) draft = image_draft_new(error);
    if (!draft)
        return NULL;
    g_autoptr(Image) image = image_new(id, draft->directory);
    /* No two first boots write the same, so the hash need not be of the content. */
    g_autofree char *chance = g_uuid_string_random();
    image->hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, chance, -1);
    image->label = g_strdup(spec->is_template ? "template" : "cloud");
    image->packages = g_strdupv(recipe->packages);
    image->kernels = g_strdupv(recipe->kernels);
    image->disk_bytes = overlay->original.disk_bytes + (spec->is_template ? 0 : CLOUD_ROOM_BYTES);
    if ((g_chmod(draft->directory, 0700) == 0 || fail_errno(error, "cannot keep it private")) &&
        boot_and_prepare(spec, request, *overlay, downloads, image, error))
        return image_publish(draft->directory, id, is_whole, error);
    storage_pool_forget(request->hypervisor, image->hash, NULL);
    if (error && !error_is(*error, ERROR_INTERRUPTED)) {
        fail_prefix(error, "cannot prepare %s%s", spec->original,
                    spec->is_template ? "" : ", which needs cloud-init, systemd and sshd");
        fail_recode(error, ERROR_REFUSED);
    }
    return NULL;
}

static char *compute_id(const Recipe *recipe, const Overlay *overlay)
{
    const Original *original = &overlay->original;
    const Chassis *chassis = &original->chassis;
    g_autoptr(GString) whole = g_string_new(NULL);
    g_string_printf(whole, "%s\n%s\n%d\n%s\n%s\n%s\n%d %d %d %d\n%s\n%s\n", recipe->whole_id,
                    overlay->host, overlay->is_in_pool, original->disk_path, original->stamp,
                    original->user, chassis->is_uefi, chassis->disk_bus, chassis->card_bus,
                    chassis->card_slot, text_or(chassis->machine, ""),
                    text_or(chassis->card_mac, ""));
    g_string_append_printf(whole, "%s\n%s\n", text_or(chassis->rom, ""),
                           text_or(chassis->scsi_model, ""));
    g_auto(GStrv) scripts = list_scripts();
    for_each_text(script, scripts)
        g_string_append(whole, resource_find(script)->data);
    return recipe_make_id(whole->str);
}

/* An overlay is of no use once what it rests on has changed, or it has left the pool. */
static void remove_spoilt(const Hypervisor *hypervisor, const Overlay *wanted)
{
    g_autoptr(GPtrArray) images = image_list(is_whole);
    for_each(const Image, image, images) {
        const Overlay cached = overlay_of(image);
        if (!g_str_equal(cached.original.disk_path, wanted->original.disk_path) ||
            !g_str_equal(cached.host, wanted->host) || cached.is_in_pool != wanted->is_in_pool)
            continue;
        bool is_spoilt = !g_str_equal(cached.original.stamp, wanted->original.stamp) ||
                         (cached.is_in_pool && !storage_pool_has_overlay(hypervisor, image->hash));
        if (is_spoilt && storage_pool_forget(hypervisor, image->hash, NULL))
            image_remove(image, NULL);
    }
}

static Image *obtain(const ImageSource *source, const ImageRequest *request, GError **error)
{
    const Hypervisor *hypervisor = request->hypervisor;
    Overlay overlay = { .host = request->found->machine_id,
                        .is_in_pool = hypervisor->driver == DRIVER_SYSTEM };
    if (!find_original(source->spec, request->study, hypervisor, &overlay.original, error))
        return NULL;
    remove_spoilt(hypervisor, &overlay);
    g_autofree char *id = compute_id(request->recipe, &overlay);
    Image *image = NULL;
    if (!image_look_up(id, is_whole, &image, error) || image)
        return image;
    return prepare(source->spec, request, &overlay, id, error);
}

static char *describe(const ImageSource *source, const Recipe *recipe,
                      bool is_snapshot G_GNUC_UNUSED)
{
    const ImageSpec *spec = source->spec;
    const char *clause =
        spec->may_install ? ", which gets what it lacks of " : ", which must have ";
    g_autofree char *names = g_strjoinv(", ", recipe->packages);
    return g_strdup_printf("an overlay on the %s %s%s%s",
                           spec->is_template ? "template" : "cloud image", spec->original,
                           *names ? clause : "", names);
}

static char *annotate(const Image *image)
{
    g_autofree char *name = text_printable(overlay_of(image).original.name, -1);
    return g_strconcat("an overlay on ", name, NULL);
}

static bool refuse_export(const Image *image, const char *path G_GNUC_UNUSED, GError **error)
{
    return refuse(
        error,
        "the image %s is an overlay on %s; carry that instead, which needs no apt on the host",
        image->id, overlay_of(image).original.name);
}

const ImageKind own_image = {
    .guest = &own_guest,
    .heading = "Image",
    .noun = "the guest's image",
    .why_not_built = "the study has an <image> of its own, which its first 'vmtax run' prepares",
    .why_no_sandbox = "place host runs the programs of an image that vmtax builds, and the study "
                      "has an <image> of its own",
    .why_no_peer = "their server needs the programs of an image that vmtax builds",
    .lives_in_pool = true,
    .describe = describe,
    .check_plan = check_plan,
    .survey = survey,
    .open_disk = open_disk,
    .check_original = check_original,
    .list_files = list_files,
    .is_whole = is_whole,
    .check = check,
    .obtain = obtain,
    .annotate = annotate,
    .export = refuse_export,
};
