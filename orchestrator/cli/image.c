#include "guest/image.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "guest/storage.h"
#include "sandbox/tree.h"
#include "study/built-in.h"

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_STUDY "quick"

static Study *load_study(const Options *options, const char *name, GError **error)
{
    return name ? options_load_study(options, name, error)
                : study_load_built_in(DEFAULT_STUDY, error);
}

static bool build(const Options *options, const char *study_name, GError **error)
{
    if (options->suite && !g_regex_match_simple("^[a-z]+\\z", options->suite, 0, 0))
        return refuse(error, "--suite takes a Debian code name such as bookworm, not '%s'",
                      options->suite);
    g_autoptr(Study) study = load_study(options, study_name, error);
    if (!study)
        return false;
    /* Workloads that are asked for by name need not belong to any study. */
    bool by_name = !study_name && options->workloads;
    g_autoptr(GPtrArray) workloads = by_name ? options_built_in_workloads(options, error) : NULL;
    const char *suite = options->suite ? options->suite : study->guest.suite;
    g_autoptr(Recipe) recipe = !by_name    ? recipe_for_study(study, suite, error)
                               : workloads ? recipe_new(suite, workloads, error)
                                           : NULL;
    if (!recipe)
        return false;
    interrupt_install();
    g_autoptr(Image) image = image_ensure(recipe, error);
    if (!image)
        return false;
    terminal_say("The image is in %s.", image->directory);
    puts(image->id);
    return true;
}

static void list(void)
{
    g_autoptr(GPtrArray) images = image_list();
    if (images->len == 0) {
        terminal_say("there are no images; 'vmtax run' builds what it needs");
        return;
    }
    printf("%-12s  %-10s  %-10s  %6s  %s\n", "IMAGE", "SUITE", "BUILT", "MIB", "PACKAGES");
    for (guint i = 0; i < images->len; i++) {
        const Image *image = images->pdata[i];
        g_autofree char *packages = g_strjoinv(" ", image->packages);
        printf("%-12s  %-10s  %-10.10s  %6" PRIu64 "  %s\n", image->id, image->suite, image->built,
               image->disk_bytes >> 20, *packages ? packages : "-");
    }
}

static const Image *find_by_prefix(const GPtrArray *images, const char *prefix, GError **error)
{
    const Image *found = NULL;
    int matches = 0;
    for (guint i = 0; *prefix && i < images->len; i++) {
        if (g_str_has_prefix(((const Image *)images->pdata[i])->id, prefix)) {
            found = images->pdata[i];
            matches++;
        }
    }
    if (matches == 1)
        return found;
    refuse(error, "%s image starts with '%s'; see 'vmtax image list'",
           matches ? "more than one" : "no", prefix);
    return NULL;
}

/* The system's daemon has a copy of every image that it has booted. */
static bool remove_copy(const Options *options, const Image *image, GError **error)
{
    if (!hypervisor_check_uri(options->connect, error))
        return false;
    g_autoptr(Link) host = link_open_host(options->connect, error);
    if (!host || !tree_forget_image(host, image, error))
        return false;
    g_autoptr(Hypervisor) hypervisor = NULL;
    if (!hypervisor_open_daemon(options->connect, host, &hypervisor,
                                options->connect ? error : NULL))
        return !options->connect;
    return !hypervisor || storage_forget_image(hypervisor, image, error);
}

static bool remove_by_prefix(const Options *options, const char *prefix, GError **error)
{
    if (!prefix)
        return refuse(error, "usage: vmtax image remove IMAGE; see 'vmtax image list'");
    g_autoptr(GPtrArray) images = image_list();
    const Image *image = find_by_prefix(images, prefix, error);
    if (!image || !remove_copy(options, image, error) || !image_remove(image, error))
        return false;
    terminal_say("Removed the image %s.", image->id);
    return true;
}

static bool image(const Options *options, GError **error)
{
    static const char *const actions[] = { "build", "list", "remove", NULL };
    const char *action = options->arguments[0];
    const char *object = options->arguments[1];
    if (g_str_equal(action, "build"))
        return build(options, object, error);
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
    .arguments = "build [STUDY] | list | remove IMAGE",
    .summary = "Build, list or remove the cached guest images",
    .examples = "  vmtax image build l1tf\n"
                "  vmtax image build --workload 'fio*' --suite trixie\n"
                "  vmtax image remove 3fa1\n",
    .groups = TAKES_CONNECT | TAKES_WORKLOAD | TAKES_SIZE | TAKES_SUITE,
    .fewest_arguments = 1,
    .most_arguments = 2,
    .run = image,
};
