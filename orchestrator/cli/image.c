#include "base/base.h"
#include "base/interrupt.h"
#include "base/pattern.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "image/build.h"
#include "image/source.h"
#include "sandbox/sandbox.h"
#include "study/catalog.h"

static Image *obtain(const Options *options, const char *study_name, GError **error)
{
    if (options->suite && !pattern_matches("^[a-z]+\\z", options->suite))
        return null_after(refuse(
            error, "--suite takes a Debian code name such as bookworm, not '%s'", options->suite));
    g_autoptr(Study) study = study_name ? options_load_study(options, study_name, error)
                                        : study_load_built_in("quick", error);
    const ImageSources sources = study ? sources_of_study(study) : (ImageSources){ 0 };
    if (!study || !sources_check_built(&sources, error))
        return NULL;
    /* Workloads that are asked for by name need not belong to any study. */
    g_autoptr(GPtrArray) workloads = NULL;
    g_autoptr(Recipe) recipe = NULL;
    if (study_name || !options->workloads)
        recipe = recipe_for_study(study, options->suite, error);
    else if ((workloads = options_built_in_workloads(options, error)))
        recipe = recipe_new(options->suite, workloads, error);
    if (recipe && recipe->guest_installs->len > 0)
        terminal_say("The image gets the profiles' packages; the first 'vmtax run' installs them.");
    interrupt_install();
    return recipe ? build_ensure(recipe, error) : NULL;
}

/* Takes `image`, which is NULL after an error. */
static bool announce(Image *image)
{
    g_autoptr(Image) own = image;
    if (!own)
        return false;
    terminal_say("The image is in %s.", own->directory);
    puts(own->id);
    return true;
}

static void list(void)
{
    g_autoptr(GPtrArray) images = sources_list_images();
    if (images->len == 0) {
        terminal_say("there are no images; 'vmtax run' builds what it needs");
        return;
    }
    printf("%-12s  %-10s  %-10s  %6s  %s\n", "IMAGE", "SUITE", "BUILT", "MIB", "PACKAGES");
    for_each(const Image, image, images) {
        g_autofree char *packages = g_strjoinv(" ", image->packages);
        printf("%-12s  %-10s  %-10.10s  %6" PRIu64 "  %s\n", image->id, image->label, image->built,
               image->disk_bytes >> 20, *packages ? packages : "-");
        const ImageKind *kind = sources_kind_of(image);
        g_autofree char *note = kind->annotate ? kind->annotate(image) : NULL;
        if (note)
            printf("  %s\n", note);
    }
}

static const Image *find_by_prefix(const GPtrArray *images, const char *prefix, GError **error)
{
    g_autoptr(GPtrArray) matches = g_ptr_array_new();
    for_each(Image, image, images)
        if (*prefix && g_str_has_prefix(image->id, prefix))
            g_ptr_array_add(matches, image);
    if (matches->len == 1)
        return matches->pdata[0];
    return null_after(refuse(error, "%s image starts with '%s'; see 'vmtax image list'",
                             matches->len ? "more than one" : "no", prefix));
}

/* The system's daemon has a copy of every image that it has booted. */
static bool remove_copy(const Options *options, const Image *image, GError **error)
{
    if (!hypervisor_check_uri(options->connect, error))
        return false;
    g_autoptr(Link) host = link_open_host(options->connect, error);
    if (!host || !sandbox_forget_image(host, image, error))
        return false;
    g_autoptr(Hypervisor) hypervisor = NULL;
    if (!hypervisor_open_daemon(options->connect, host, &hypervisor,
                                options->connect ? error : NULL))
        return !options->connect;
    return !hypervisor || storage_pool_forget(hypervisor, image->hash, error);
}

static bool remove_by_prefix(const Options *options, const char *prefix, GError **error)
{
    if (!prefix)
        return refuse(error, "usage: vmtax image remove IMAGE; see 'vmtax image list'");
    g_autoptr(GPtrArray) images = sources_list_images();
    const Image *image = find_by_prefix(images, prefix, error);
    if (!image || !remove_copy(options, image, error) || !image_remove(image, error))
        return false;
    terminal_say("Removed the image %s.", image->id);
    return true;
}

/* `name` is a study's, or the start of a cached image's id. */
static bool export(const Options *options, const char *name, GError **error)
{
    if (!options->output || g_str_equal(options->output, "-"))
        return refuse(error, "usage: vmtax image export [STUDY | IMAGE] -o FILE");
    if (!output_check(options->output, NULL, error))
        return false;
    g_autoptr(GPtrArray) images = sources_list_images();
    bool is_id =
        pattern_matches("^[0-9a-f]+\\z", name) && !g_file_test(name, G_FILE_TEST_IS_REGULAR);
    g_autoptr(Image) built = is_id ? NULL : obtain(options, name, error);
    const Image *image = is_id ? find_by_prefix(images, name, error) : built;
    if (!image || !sources_kind_of(image)->export(image, options->output, error))
        return false;
    terminal_say("The image %s is in %s, for 'vmtax image import'.", image->id, options->output);
    return true;
}

static bool image(const Options *options, GError **error)
{
    static const char *const actions[] = { "build", "list", "remove", "export", "import", NULL };
    const char *action = options->arguments[0];
    const char *object = options->arguments[1];
    if (g_str_equal(action, "export"))
        return export(options, object, error);
    if (options->output)
        return refuse(error, "only 'vmtax image export' takes --output");
    if (g_str_equal(action, "build"))
        return announce(obtain(options, object, error));
    if (g_str_equal(action, "import"))
        return object ? announce(build_import(object, error))
                      : refuse(error, "usage: vmtax image import FILE");
    if (g_str_equal(action, "remove"))
        return remove_by_prefix(options, object, error);
    if (!g_str_equal(action, "list")) {
        g_autofree char *suggestion = text_suggest(action, actions);
        return refuse(error, "'image' has no action '%s'; %s", action, suggestion);
    }
    if (object)
        return refuse(error, "usage: vmtax image list");
    list();
    return true;
}

const Subcommand image_command = {
    .name = "image",
    .arguments = "build [STUDY] | list | remove IMAGE | export [STUDY | IMAGE] | import FILE",
    .summary = "Build, list or remove the cached guest images, or carry one to another host",
    .examples = "  vmtax image build l1tf\n"
                "  vmtax image build --workload 'fio*' --suite trixie\n"
                "  vmtax image export l1tf -o l1tf-image.tar.gz\n"
                "  vmtax image import l1tf-image.tar.gz\n"
                "  vmtax image remove 3fa1\n",
    .groups =
        TAKES_CONNECT | TAKES_OUTPUT | TAKES_WORKLOAD | TAKES_SIZE | TAKES_SUITE | TAKES_PROFILES,
    .fewest_arguments = 1,
    .most_arguments = 2,
    .run = image,
};
