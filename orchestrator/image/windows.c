/* The user's Windows image. It is not prepared, so each guest's overlay rests on the original. */
#include "image/source.h"

#include "base/base.h"
#include "base/resource.h"
#include "guest/windows.h"

static char *describe(const ImageSource *source, const Recipe *recipe G_GNUC_UNUSED,
                      bool is_snapshot G_GNUC_UNUSED)
{
    return g_strdup_printf("an overlay on %s, with the login %s; each visit boots it twice",
                           source->spec->original, source->spec->user);
}

static bool survey(ImageSource *source, const Hypervisor *hypervisor, GError **error)
{
    const ImageSpec *spec = source->spec;
    if (!resource_find(LINK_WINDOWS_AGENT))
        return refuse(error, "this vmtax was built without its agent for Windows; install "
                             "x86_64-w64-mingw32-gcc, and run make again");
    bool is_found = spec->is_template
                        ? original_find_template(spec, hypervisor, &source->original, error)
                        : original_find_disk(spec, hypervisor->host, &source->original, error);
    return is_found && (!spec->key_path || link_key_check_file(spec->key_path, error));
}

static void record(const ImageSource *source, SoftwareRecord *software, Arena *arena)
{
    const Original *original = &source->original;
    if (original->stamp)
        software->windows_image =
            arena_keep(arena, g_strdup_printf("%s (%s)", original->disk_path, original->stamp));
}

static GuestDisk *open_disk(const ImageSource *source, const Image *image G_GNUC_UNUSED,
                            Hypervisor *hypervisor, GError **error)
{
    Storage *storage = storage_open_original(hypervisor, &source->original, error);
    GuestDisk *disk = guest_disk_new(&windows_guest, source->spec, storage);
    if (disk) {
        disk->chassis = source->original.chassis;
        disk->firmware = source->original.firmware;
    }
    return disk;
}

static bool check_original(const ImageSource *source, const Image *image G_GNUC_UNUSED, Link *host,
                           GError **error)
{
    return original_check_unchanged(&source->original, host, error);
}

/* Unlike a Linux image, Windows takes the user's own key in every visit. */
static const char *find_key(const ImageSource *source, GError **error)
{
    if (!source->spec->key_path)
        refuse(error, "ssh-agent does not outlast a reboot; add <windows key=\"FILE\"/> to a copy "
                      "of the study, or drive the host from another machine");
    return source->spec->key_path;
}

static GStrv list_files(const ImageSource *source, const Study *study G_GNUC_UNUSED,
                        const Hypervisor *hypervisor, GError **error G_GNUC_UNUSED)
{
    return original_list_files(&source->original, hypervisor->host);
}

const ImageKind windows_image = {
    .guest = &windows_guest,
    .heading = "Windows",
    .noun = "the Windows image",
    .if_unnamed = "the study needs a Windows image of yours with OpenSSH; name its libvirt domain "
                  "or its file with --windows",
    .why_not_built = "the study has only Windows guests, whose image is your own",
    .why_no_sandbox = "a sandbox cannot run Windows' programs",
    .describe = describe,
    .survey = survey,
    .record = record,
    .open_disk = open_disk,
    .check_original = check_original,
    .find_key = find_key,
    .list_files = list_files,
};
