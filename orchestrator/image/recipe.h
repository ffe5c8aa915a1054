/* All that decides what an image holds. */
#pragma once

#include "study/study.h"

#define RECIPE_BUILD_SCRIPT "images/guest/build.sh"
#define RECIPE_INSTALL_SCRIPT "images/guest/install.sh"
#define INSTALLER_SCRIPT "images/guest/profile.sh"

typedef struct {
    char *id; /* the start of a hash of the rest, and of the script that follows the recipe */
    char *suite;
    GStrv packages;
    GStrv kernels; /* beside the usual one */
    bool needs_non_free;
    GPtrArray *installs; /* Install, by name; they remain the workloads' */

    GPtrArray *guest_installs; /* GuestInstall, likewise. They come on top of the image `id`, */
    char *whole_id;            /* and make this one; without any, it is `id` */
} Recipe;

/* `suite` is NULL for the usual one. Refuses different installs that have one name. */
Recipe *recipe_new(const char *suite, const GPtrArray *workloads, GError **error);
/* With the kernels and the DHCP client that its configurations need. NULL is its own suite. */
Recipe *recipe_for_study(const Study *study, const char *suite, GError **error);
/*
 * A word for each thing that the image `id` has. An image with all of another recipe's words was
 * built in the same way, and holds all that the other would.
 */
GStrv recipe_list_contents(const Recipe *recipe);
/* The name under which what it installed is kept, which covers how that was done. */
char *recipe_name_archive(const GuestInstall *install);
/* A new id, for all that `text` says. */
char *recipe_make_id(const char *text);
void recipe_free(Recipe *recipe);
/* What its scripts expect beside them, and the resources that are named: relative path -> text. */
GHashTable *recipe_list_files(const Recipe *recipe, const char *const *names);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)
