/* The runs of a fleet start their builds together, and each clears dead builds away. */
#include "base/files.h"
#include "image/image.h"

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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/drafts/race", test_no_builder_loses_its_draft_to_another);
    return g_test_run();
}
