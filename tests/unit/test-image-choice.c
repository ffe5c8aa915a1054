/* Which cached image serves a study. The images here have a manifest, and no real disk. */
#include "base/base.h"
#include "base/files.h"
#include "image/build.h"
#include "image/source.h"
#include "study/catalog.h"
#include "support/profiles.h"

#include <glib/gstdio.h>
#include <utime.h>

#define OWN_WORKLOAD(script)                                                                       \
    "<workload><install name='own'>" script "</install><command>true</command>"                    \
    "<metric name='t' wall-time='true'/></workload>"

/* An empty cache, in a directory that also has the studies and the workloads of their own. */
static Collection *begin(void)
{
    Collection *directory = collection_new();
    g_setenv("VMTAX_CACHE_DIR", directory, true);
    collection_put(directory, "one.xml", OWN_WORKLOAD("echo 1"));
    collection_put(directory, "two.xml", OWN_WORKLOAD("echo 2"));
    collection_add(directory, "pts/demo-1.0.0", (ProfileText){ 0 });
    return directory;
}

static Study *load(const char *elements)
{
    g_autofree char *text = g_strdup_printf("<study><configuration name='a'/>%s</study>", elements);
    g_autofree char *path = files_cache_path("study.xml");
    const StudyOverrides overrides = { .profiles = g_getenv("VMTAX_CACHE_DIR") };
    g_autoptr(GError) error = NULL;
    Study *study = study_load_text(path, text, &overrides, &error);
    g_assert_no_error(error);
    return study;
}

static void put_file(const char *directory, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
}

/* Puts that study's image in the cache, as if on that day. */
static Image *cache(const char *elements, int day)
{
    g_autoptr(Study) study = load(elements);
    g_autoptr(Recipe) recipe = recipe_for_study(study, NULL, NULL);
    g_autoptr(ImageDraft) draft = image_draft_new(NULL);
    put_file(draft->directory, "kernel", "kernel");
    put_file(draft->directory, "root.img", elements);
    Image *image = build_publish(recipe, draft, recipe->whole_id, "6.1", NULL);
    g_autofree char *manifest = g_build_filename(image->directory, "manifest.json", NULL);
    const time_t then = (time_t)day * 24 * 3600;
    g_assert_cmpint(g_utime(manifest, &(struct utimbuf){ then, then }), ==, 0);
    return image;
}

/* `expected` is NULL if one must be built. A plan must name the image that a run then takes. */
static void assert_choice(const char *elements, const Image *expected)
{
    g_autoptr(Study) study = load(elements);
    g_autoptr(Recipe) recipe = recipe_for_study(study, NULL, NULL);
    const ImageSources sources = sources_of_study(study);
    const ImageSource *source = sources_find_cached(&sources);
    g_autofree char *row = source->kind->describe(source, recipe, false);
    g_autofree char *start = expected ? g_strconcat(expected->id, " (cached", NULL)
                                      : g_strconcat(recipe->whole_id, " (to be built)", NULL);
    if (!g_str_has_prefix(row, start))
        g_error("for %s, '%s' does not start with '%s'", elements, row, start);
    if (!expected)
        return;
    g_autoptr(Image) image =
        source->kind->obtain(source, &(ImageRequest){ .recipe = recipe }, NULL);
    g_assert_cmpstr(image->hash, ==, expected->hash);
}

static void test_an_image_serves_only_studies_that_it_holds_whole(void)
{
    g_autoptr(Collection) directory = begin();
    g_autoptr(Image) large = cache("<workload reference='l1tf'/><workload file='one.xml'/>", 1);
    assert_choice("<workload name='redis-get'/>", large);
    assert_choice("<workload name='build-linux'/><workload file='one.xml'/>", large);
    assert_choice("<workload file='two.xml'/>", NULL);
    assert_choice("<workload name='redis-get'/><workload name='build-go'/>", NULL);
    assert_choice("<guest suite='trixie'/><workload name='redis-get'/>", NULL);
    assert_choice("<configuration name='b' guest-kernel='amd64'/><workload name='redis-get'/>",
                  NULL);
    assert_choice("<profile name='pts/demo-1.0.0'/>", NULL);
}

static void test_an_image_with_profiles_serves_no_other_study(void)
{
    g_autoptr(Collection) directory = begin();
    g_autoptr(Image) image = cache("<profile name='pts/demo-1.0.0'/><workload name='syscall'/>", 1);
    assert_choice("<workload name='syscall'/>", NULL);
}

static void test_the_choice_stays_as_other_images_come(void)
{
    static const char nightly[] = "<workload name='redis-get'/>";
    g_autoptr(Collection) directory = begin();
    g_autoptr(Image) first = cache("<workload reference='l1tf'/>", 2);
    g_autoptr(Image) smaller = cache("<workload name='redis-get'/><workload name='zstd'/>", 3);
    assert_choice(nightly, first);

    /* This one was built earlier, on another machine. */
    g_autoptr(Image) older = cache("<workload name='redis-get'/><workload name='git'/>", 1);
    g_autofree char *archive = g_build_filename(directory, "image.tar.gz", NULL);
    put_file(older->directory, "modules", "");
    put_file(older->directory, "kernels", "");
    g_assert_true(build_export(older, archive, NULL) && image_remove(older, NULL));
    g_autoptr(Image) imported = build_import(archive, NULL);
    assert_choice(nightly, first);
    assert_choice("<workload name='git'/>", first);

    g_assert_true(image_remove(first, NULL));
    assert_choice(nightly, smaller);
    assert_choice("<workload name='git'/>", imported);
    g_autoptr(Image) own = cache(nightly, 4);
    assert_choice(nightly, own);
}

static void test_an_image_has_the_installs_of_a_workloads_own_size(void)
{
    g_autoptr(Collection) directory = begin();
    collection_put(directory, "sized.xml",
                   "<workload><size name='full'><install name='data'>echo 1</install></size>"
                   "<command>true</command><metric name='t' wall-time='true'/></workload>");
    g_autoptr(Image) standard = cache("<workload file='sized.xml'/>", 1);
    assert_choice("<workload file='sized.xml' size='full'/>", NULL);
    g_autoptr(Image) full = cache("<method size='full'/><workload file='sized.xml'/>", 2);
    assert_choice("<workload file='sized.xml'/><workload file='sized.xml' size='full'/>", full);
}

static void assert_fits_beside(Workload *resized, const GPtrArray *others)
{
    g_autoptr(GPtrArray) mixed = g_ptr_array_new();
    g_ptr_array_add(mixed, resized);
    for_each(Workload, other, others)
        if (other->installs->len > 0 && !g_str_equal(other->name, resized->name))
            g_ptr_array_add(mixed, other);
    g_autoptr(GError) error = NULL;
    g_autoptr(Recipe) recipe = recipe_new(NULL, mixed, &error);
    if (!recipe)
        g_error("%s at size %s: %s", resized->name, workload_size_names[resized->size],
                error->message);
}

static void test_built_in_workloads_of_any_sizes_fit_in_one_image(void)
{
    g_autoptr(GPtrArray) smoke = catalog_workloads(SIZE_SMOKE, NULL);
    g_autoptr(GPtrArray) standard = catalog_workloads(SIZE_STANDARD, NULL);
    g_autoptr(GPtrArray) full = catalog_workloads(SIZE_FULL, NULL);
    const GPtrArray *const pairs[][2] = { { standard, smoke },
                                          { full, smoke },
                                          { full, standard } };
    for_each_row(pair, pairs)
        for_each(Workload, workload, (*pair)[0])
            if (workload->installs->len > 0)
                assert_fits_beside(workload, (*pair)[1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/image-choice/an-image-serves-only-studies-that-it-holds-whole",
                    test_an_image_serves_only_studies_that_it_holds_whole);
    g_test_add_func("/image-choice/an-image-with-profiles-serves-no-other-study",
                    test_an_image_with_profiles_serves_no_other_study);
    g_test_add_func("/image-choice/the-choice-stays-as-other-images-come",
                    test_the_choice_stays_as_other_images_come);
    g_test_add_func("/image-choice/an-image-has-the-installs-of-a-workloads-own-size",
                    test_an_image_has_the_installs_of_a_workloads_own_size);
    g_test_add_func("/image-choice/built-in-workloads-of-any-sizes-fit-in-one-image",
                    test_built_in_workloads_of_any_sizes_fit_in_one_image);
    return g_test_run();
}
