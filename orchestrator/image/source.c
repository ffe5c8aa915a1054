/* The one place that turns a study's words, or an image's manifest, into a kind. */
#include "image/source.h"

#include "base/base.h"

ImageSources sources_of_study(const Study *study)
{
    const ImageKind *with_linux = study->image.original ? &own_image : &built_image;
    const ImageSource first = { with_linux, system_find("linux"), .spec = &study->image };
    const ImageSource second = { &windows_image, system_find("windows"), .spec = &study->windows };
    return (ImageSources){ study, { first, second } };
}

const ImageKind *sources_kind_of(const Image *image)
{
    return image->origin ? &own_image : &built_image;
}

static bool is_whole(const Image *image)
{
    return sources_kind_of(image)->is_whole(image);
}

GPtrArray *sources_list_images(void)
{
    return image_list(is_whole);
}

/* Asks the study each time, since it may lose its configurations on the host. */
const ImageSource *sources_next(const ImageSources *sources, const ImageSource *last)
{
    const ImageSource *end = sources->each + SYSTEM_COUNT;
    for (const ImageSource *source = last ? last + 1 : sources->each; source < end; source++)
        if (study_has_system(sources->study, source->system))
            return source;
    return NULL;
}

const ImageSource *sources_find(const ImageSources *sources, const System *system)
{
    const ImageSource *source = sources->each;
    while (source->system != system)
        source++;
    return source;
}

const ImageSource *sources_find_cached(const ImageSources *sources)
{
    sources_foreach(source, sources)
        if (source->kind->obtain)
            return source;
    return NULL;
}

bool sources_survey(ImageSources *sources, const Hypervisor *hypervisor, GError **error)
{
    sources_foreach(source, sources)
        if (source->kind->survey && !source->kind->survey((ImageSource *)source, hypervisor, error))
            return false;
    return true;
}

bool sources_check_named(const ImageSources *sources, GError **error)
{
    sources_foreach(source, sources)
        if (source->kind->if_unnamed && !source->spec->original)
            return refuse(error, "%s", source->kind->if_unnamed);
    return true;
}

bool sources_check_built(const ImageSources *sources, GError **error)
{
    const char *obstacle = sources_find(sources, SYSTEM_DEFAULT)->kind->why_not_built;
    if (!obstacle)
        obstacle = sources_next(sources, NULL)->kind->why_not_built;
    return !obstacle || refuse(error, "%s", obstacle);
}

bool sources_check_unchanged(const ImageSources *sources, const Image *image, Link *host,
                             GError **error)
{
    g_autoptr(Image) now = image ? image_open(image->id, is_whole, error) : NULL;
    if (image && !now)
        return false;
    if (image && !g_str_equal(image->hash, now->hash))
        return fail(error, "the guest image changed from %s to %s", image->hash, now->hash);
    sources_foreach(source, sources)
        if (source->kind->check_original &&
            !source->kind->check_original(source, image, host, error))
            return false;
    return true;
}
