/* The cache of images: its drafts, and the manifests of overlays. */
#include "base/files.h"
#include "image/source.h"

#define BUILDERS 6
#define DRAFTS 500

static gpointer make_drafts(gpointer unused G_GNUC_UNUSED)
{
    for (int i = 0; i < DRAFTS; i++) {
        g_autoptr(ImageDraft) draft = image_draft_new(NULL);
        g_assert_nonnull(draft);
        g_assert_cmpint(draft->lock, >=, 0);
        g_assert_true(g_file_test(draft->directory, G_FILE_TEST_IS_DIR));
    }
    return NULL;
}

/* The runs of a fleet start their builds together, and each clears dead builds away. */
static void test_no_builder_loses_its_draft_to_another(void)
{
    g_autofree char *cache = g_dir_make_tmp("vmtax-drafts-XXXXXX", NULL);
    g_setenv("VMTAX_CACHE_DIR", cache, true);
    GThread *builders[BUILDERS];
    for (int i = 0; i < BUILDERS; i++)
        builders[i] = g_thread_new("builder", make_drafts, NULL);
    for (int i = 0; i < BUILDERS; i++)
        g_thread_join(builders[i]);
    g_assert_true(files_remove_tree(cache, NULL));
}

static const char overlay_manifest[] =
    "{'hash': '0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef',"
    " 'suite': 'template', 'packages': '', 'kernels': '', 'kernel': '6.1.0',"
    " 'built': '2026-01-01T00:00:00Z', 'disk_bytes': 4096,"
    " 'original': {'template': true, 'name': 'web', 'user': 'admin', 'disk': '/web.qcow2',"
    "  'stamp': '1 2.0', 'command_line': 'root=/dev/sda1', 'host': 'abc', 'in_pool': true,"
    "  'chassis': {'machine': 'pc', 'uefi': true, 'disk_bus': 2, 'controllers': '',"
    "   'card_mac': '52:54:00:00:00:01', 'card_bus': 1, 'card_slot': 3}}}";

static void test_an_overlay_keeps_its_templates_machine(void)
{
    g_autofree char *cache = g_dir_make_tmp("vmtax-overlay-XXXXXX", NULL);
    g_setenv("VMTAX_CACHE_DIR", cache, true);
    g_autofree char *directory = files_cache_path("images/0123456789ab");
    g_autofree char *manifest = g_build_filename(directory, "manifest.json", NULL);
    g_autofree char *kernel = g_build_filename(directory, "kernel", NULL);
    g_autofree char *json = g_strdelimit(g_strdup(overlay_manifest), "'", '"');
    g_assert_true(files_make_directory(directory, 0700, NULL));
    g_assert_true(g_file_set_contents(manifest, json, -1, NULL));
    g_assert_true(g_file_set_contents(kernel, "", -1, NULL));

    g_autoptr(Image) image = image_open("0123456789ab", own_image.is_whole, NULL);
    g_assert_nonnull(image);
    g_autoptr(Link) host = link_open_local(NULL);
    Hypervisor hypervisor = { .host = host, .driver = DRIVER_EMBEDDED };
    GuestDisk *disk = own_image.open_disk(&(ImageSource){ 0 }, image, &hypervisor, NULL);
    g_assert_cmpstr(disk->command_line, ==, "root=/dev/sda1");
    g_assert_cmpstr(disk->chassis.machine, ==, "pc");
    g_assert_true(disk->chassis.is_uefi);
    g_assert_cmpint(disk->chassis.disk_bus, ==, BUS_SATA);
    g_assert_null(disk->chassis.controllers);
    g_assert_cmpstr(disk->chassis.card_mac, ==, "52:54:00:00:00:01");
    g_assert_cmpint(disk->chassis.card_bus, ==, 1);
    g_assert_cmpint(disk->chassis.card_slot, ==, 3);
    guest_disk_free(disk);
    g_assert_true(files_remove_tree(cache, NULL));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/drafts/race", test_no_builder_loses_its_draft_to_another);
    g_test_add_func("/overlays/manifest", test_an_overlay_keeps_its_templates_machine);
    return g_test_run();
}
