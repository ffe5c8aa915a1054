#include "run/own-image.h"

#include "base/error.h"
#include "base/progress.h"
#include "base/resource.h"
#include "guest/installer.h"
#include "guest/prepare.h"
#include "guest/seed.h"
#include "run/workshop.h"

#include <glib/gstdio.h>

/* A cloud image is made as small as can be, and grows into its disk when it first boots. */
#define CLOUD_ROOM_BYTES (UINT64_C(16) << 30)
#define POWER_OFF_TIMEOUT_S 180

static bool check_machines(const Study *study, const Original *original, GError **error)
{
    for (guint i = 0; original->kind == IMAGE_TEMPLATE && i < study->configurations->len; i++) {
        const char *machine =
            ((const Configuration *)study->configurations->pdata[i])->guest.machine;
        if (machine && machine_is_q35(machine) != machine_is_q35(original->chassis.machine))
            return refuse(error,
                          "the template '%s' is a %s, and on a %s would not find its disk and its "
                          "card; name a machine of the same family",
                          original->name, original->chassis.machine, machine);
    }
    return true;
}

bool own_image_find(const Preflight *preflight, Original *original, GError **error)
{
    const ImageSpec *spec = &preflight->study->image;
    if (spec->kind == IMAGE_CLOUD)
        return original_find_cloud_image(spec, original, error) && seed_check_tools(error);
    return original_find_template(spec, preflight->hypervisor, original, error) &&
           (!spec->key_path || link_key_check_file(spec->key_path, error)) &&
           check_machines(preflight->study, original, error);
}

bool own_image_check(const Preflight *preflight, GError **error)
{
    Original original;
    return own_image_find(preflight, &original, error);
}

bool own_image_check_unchanged(const Image *image, Link *host, GError **error)
{
    const Original *original = &image->original;
    bool is_copied = original->kind == IMAGE_CLOUD && image->is_in_pool;
    return !image_is_own(image) || is_copied || original_check_unchanged(original, host, error);
}

static char *compute_id(const Preflight *preflight, const Recipe *recipe, const Original *original)
{
    const Chassis *chassis = &original->chassis;
    g_autoptr(GString) whole = g_string_new(NULL);
    g_string_printf(whole, "%s\n%s\n%d\n%s\n%s\n%s\n%d %d %d %d\n%s\n%s\n", recipe->whole_id,
                    preflight->found->machine_id, preflight->hypervisor->driver == DRIVER_SYSTEM,
                    original->disk_path, original->stamp, original->user, chassis->is_uefi,
                    chassis->disk_bus, chassis->card_bus, chassis->card_slot,
                    chassis->machine ? chassis->machine : "",
                    chassis->card_mac ? chassis->card_mac : "");
    for (const Resource *script = resources; script->name; script++)
        if (g_str_has_prefix(script->name, OWN_IMAGE_SCRIPTS))
            g_string_append(whole, script->data);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole->str, -1);
    return g_strndup(hash, RECIPE_ID_LENGTH);
}

/* An overlay is of no use once what it rests on has changed, or it has left the pool. */
static void remove_spoilt(const Preflight *preflight, const Original *original)
{
    const Hypervisor *hypervisor = preflight->hypervisor;
    g_autoptr(GPtrArray) images = image_list();
    for (guint i = 0; i < images->len; i++) {
        const Image *image = images->pdata[i];
        if (image->original.disk_path != original->disk_path ||
            !g_str_equal(image->host, preflight->found->machine_id) ||
            image->is_in_pool != (hypervisor->driver == DRIVER_SYSTEM))
            continue;
        if ((image->original.stamp != original->stamp || !storage_has_image(hypervisor, image)) &&
            storage_forget_image(hypervisor, image, NULL))
            image_remove(image, NULL);
    }
}

static Image *describe(const Preflight *preflight, const Recipe *recipe, const Original *original,
                       const char *id, const char *directory)
{
    Image *image = image_new(id, directory);
    g_autofree char *chance = g_uuid_string_random();
    image->hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, chance, -1);
    image->suite = g_strdup(original->kind == IMAGE_CLOUD ? "cloud" : "template");
    image->packages = g_strdupv(recipe->packages);
    image->kernels = g_strdupv(recipe->kernels);
    image->disk_bytes =
        original->disk_bytes + (original->kind == IMAGE_CLOUD ? CLOUD_ROOM_BYTES : 0);
    image->original = *original;
    image->host = g_strdup(preflight->found->machine_id);
    image->is_in_pool = preflight->hypervisor->driver == DRIVER_SYSTEM;
    return image;
}

static bool install_profiles(const Recipe *recipe, const GuestRequest *request, Link *link,
                             GHashTable *downloads, GError **error)
{
    const InstallSite site = { link, downloads, GUEST_INSTALL_HOME, request->pinning->vcpus,
                               request->patience };
    for (guint i = 0; i < recipe->guest_installs->len; i++) {
        const GuestInstall *install = recipe->guest_installs->pdata[i];
        if (!installer_run(install, &site, error))
            return fail_prefix(error, "cannot install the profile %s", install->name);
    }
    return true;
}

static bool needs_route_out(const Study *study, const Recipe *recipe)
{
    for (guint i = 0; i < recipe->guest_installs->len; i++)
        if (((const GuestInstall *)recipe->guest_installs->pdata[i])->is_online)
            return true;
    return study->image.may_install && (*recipe->packages || recipe->installs->len);
}

static bool boot_and_prepare(const Preflight *preflight, const Recipe *recipe,
                             GHashTable *downloads, Image *image, GError **error)
{
    g_auto(Workshop) workshop = { 0 };
    if (!workshop_open(&workshop, preflight, preflight->hypervisor, image, error))
        return false;
    GuestRequest *request = &workshop.request;
    request->has_route_out = needs_route_out(preflight->study, recipe);
    progress_tell(PROGRESS_STEP, "image: booting it%s",
                  request->has_route_out ? ", with a route out for its packages" : "");
    g_autoptr(Guest) guest = guest_boot(request, error);
    return guest && prepare_system(guest, request, recipe, error) &&
           install_profiles(recipe, request, guest->link, downloads, error) &&
           prepare_kernels(guest, request, image, error) &&
           guest_power_off(guest, POWER_OFF_TIMEOUT_S * request->patience, error) &&
           own_image_check_unchanged(image, preflight->host, error) &&
           image_write_manifest(image, error) && storage_keep_image(workshop.storage, image, error);
}

static Image *prepare(const Preflight *preflight, const Recipe *recipe, GHashTable *downloads,
                      const Original *original, const char *id, GError **error)
{
    progress_tell(PROGRESS_NOTE, "Preparing the overlay %s on %s; this is done once.", id,
                  original->name);
    g_autoptr(ImageDraft) draft = image_draft_new(error);
    if (!draft)
        return NULL;
    g_autoptr(Image) image = describe(preflight, recipe, original, id, draft->directory);
    if ((g_chmod(draft->directory, 0700) == 0 || fail_errno(error, "cannot keep it private")) &&
        boot_and_prepare(preflight, recipe, downloads, image, error))
        return image_publish(draft->directory, id, error);
    storage_forget_image(preflight->hypervisor, image, NULL);
    if (error && !error_is(*error, ERROR_INTERRUPTED)) {
        fail_prefix(error, "cannot prepare %s%s", original->name,
                    original->kind == IMAGE_CLOUD ? ", which needs cloud-init, systemd and sshd"
                                                  : "");
        fail_recode(error, ERROR_REFUSED);
    }
    return NULL;
}

Image *own_image_ensure(const Preflight *preflight, const Recipe *recipe, const char *downloads,
                        GError **error)
{
    Original original;
    if (!own_image_find(preflight, &original, error))
        return NULL;
    remove_spoilt(preflight, &original);
    g_autofree char *id = compute_id(preflight, recipe, &original);
    Image *image = NULL;
    if (!image_look_up(id, &image, error) || image)
        return image;
    g_autoptr(GHashTable) paths = installer_gather(recipe->guest_installs, downloads, error);
    return paths ? prepare(preflight, recipe, paths, &original, id, error) : NULL;
}
