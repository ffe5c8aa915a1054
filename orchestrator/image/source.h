/*
 * Where a study's guests come from. Each of its systems has one source, whose ImageKind finds the
 * image, makes it, and lays it out for the guests of a GuestKind.
 */
#pragma once

#include "guest/guest.h"
#include "image/image.h"
#include "image/recipe.h"
#include "store/run-spec.h"

typedef struct ImageKind ImageKind;

typedef struct {
    const ImageKind *kind;
    const System *system;
    const ImageSpec *spec;
    Original original; /* as far as the kind's `survey` has found one; else empty */
} ImageSource;

typedef struct {
    const Study *study;
    ImageSource each[SYSTEM_COUNT];
} ImageSources;

typedef struct {
    const Study *study;
    const Recipe *recipe;
    Link *host;
    const Facts *found;
    Hypervisor *hypervisor; /* NULL for a study without guests */
    const char *uri;        /* for a guest to install in, where the study has none; may be NULL */
    const Pinning *pinning; /* of a guest that makes the image, which has the baseline's hardware */
    const char *downloads;  /* a directory that is searched first; may be NULL */
} ImageRequest;

/* A callback that is NULL has nothing to do. */
struct ImageKind {
    const GuestKind *guest;
    const char *heading;        /* of its row in a plan */
    const char *noun;           /* for messages about its files */
    const char *if_unnamed;     /* the refusal of a study that names no original; may be NULL */
    const char *why_not_built;  /* by 'vmtax image build'; NULL if it is */
    const char *why_no_sandbox; /* these two are NULL if a sandbox can run its programs */
    const char *why_no_peer;
    bool lives_in_pool; /* libvirt's pool has the only copy of its disk */

    /* The text of its row in a plan. */
    char *(*describe)(const ImageSource *source, const Recipe *recipe, bool is_snapshot);
    /* Refuses what is wrong with it that shows without libvirt. */
    bool (*check_plan)(const ImageSource *source, Link *host, GError **error);
    /* Learns what libvirt knows of it, each time that vmtax connects. */
    bool (*survey)(ImageSource *source, const Hypervisor *hypervisor, GError **error);
    /* Adds what a resumed run must find unchanged, and no image's hash covers. */
    void (*record)(const ImageSource *source, SoftwareRecord *software, Arena *arena);
    /* `image` is the run's, here and below. It is NULL if no source of the run has one. */
    GuestDisk *(*open_disk)(const ImageSource *source, const Image *image, Hypervisor *hypervisor,
                            GError **error);
    /* Fails once what the guests' disks rest on has been written. */
    bool (*check_original)(const ImageSource *source, const Image *image, Link *host,
                           GError **error);
    /* These two name what a run needs again after a reboot: on this machine, and on the host. */
    const char *(*find_key)(const ImageSource *source, GError **error);
    GStrv (*list_files)(const ImageSource *source, const Study *study, const Hypervisor *hypervisor,
                        GError **error);

    /* The rest is for a kind that keeps an Image in the cache. */
    ImageCheck *is_whole;
    /* Refuses what can be known to fail. Changes nothing. */
    bool (*check)(const ImageSource *source, const ImageRequest *request, GError **error);
    /* From the cache, or else made now. */
    Image *(*obtain)(const ImageSource *source, const ImageRequest *request, GError **error);
    /* A further line for the image in a list. */
    char *(*annotate)(const Image *image);
    bool (*export)(const Image *image, const char *path, GError **error);
};

extern const ImageKind built_image;
extern const ImageKind own_image;
extern const ImageKind windows_image;

/* Runs the next statement for each source that a configuration uses. */
#define sources_foreach(source, sources)                                                           \
    for (const ImageSource *(source) = sources_next(sources, NULL); (source);                      \
         (source) = sources_next(sources, source))

ImageSources sources_of_study(const Study *study);
const ImageSource *sources_next(const ImageSources *sources, const ImageSource *last);
const ImageSource *sources_find(const ImageSources *sources, const System *system);
/* The one whose kind keeps an Image in the cache, or NULL if the study uses none. */
const ImageSource *sources_find_cached(const ImageSources *sources);
bool sources_survey(ImageSources *sources, const Hypervisor *hypervisor, GError **error);
bool sources_check_named(const ImageSources *sources, GError **error);
/* Refuses a study whose image 'vmtax image build' does not make. */
bool sources_check_built(const ImageSources *sources, GError **error);
/* Fails if the run's image has been replaced, or an original has been written. */
bool sources_check_unchanged(const ImageSources *sources, const Image *image, Link *host,
                             GError **error);

/* Every Image in the cache. */
GPtrArray *sources_list_images(void);
const ImageKind *sources_kind_of(const Image *image);
