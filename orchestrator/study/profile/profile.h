/*
 * A Phoronix Test Suite profile's directory, and the workloads that it gives. All errors are
 * ERROR_REFUSED.
 */
#pragma once

#include "study/document.h"
#include "study/study.h"

typedef struct Profile Profile;

struct Profile {
    char *directory;
    char *identifier; /* "pts/redis-1.4.0" */
    char *repository; /* "pts" */
    char *name;       /* "redis" */
    Document *definition;
    Document *results;   /* may be NULL */
    Document *downloads; /* may be NULL */
    size_t xml_bytes;    /* of those three */
    GPtrArray *files;    /* WorkloadFile: all that the directory holds */
    Profile *extended;   /* may be NULL */
};

bool profile_is_collection(const char *directory);
/*
 * The directory under `collection` that a reference names: "pts/redis-1.4.0", or "pts/redis" or
 * "redis" for the newest. ERROR_NOT_FOUND if there is none.
 */
char *profile_find(const char *collection, const char *reference, GError **error);
/*
 * What it extends is looked for beside it, and then in `collection`, which may be NULL. `depth`
 * counts the profiles that extend it.
 */
Profile *profile_load(const char *directory, const char *collection, int depth, GError **error);
void profile_free(Profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* The text at a path such as "TestProfile/Status", trimmed; NULL if it is empty. */
char *profile_own_field(const Profile *profile, const char *path);
/* Or else that of the profile that it extends. */
char *profile_field(const Profile *profile, const char *path);
bool profile_flag(const Profile *profile, const char *path);
/* 0 if it is empty. */
double profile_number(const Profile *profile, const char *path);
/* The script that Linux runs for a stage such as "pre", or NULL. */
const WorkloadFile *profile_script(const Profile *profile, const char *stage);
/* Whether one of the scripts that Linux runs holds the text. */
bool profile_mentions(const Profile *profile, const char *text);
/* Returns false. */
bool profile_refuse(const Profile *profile, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* A child's text with its white space, which matters in templates and arguments; NULL if empty. */
char *profile_child_text(const xmlNode *parent, const char *name);
/* Without the white space around it. */
char *profile_child_word(const xmlNode *parent, const char *name);
/* The items between commas. NULL has none. */
GStrv profile_split_list(const char *text);
/* Whether such a list is empty or has the item. */
bool profile_list_allows(const char *list, const char *item);
/* Lower-case letters and digits, with '-' for whatever stood between them. */
char *profile_slug(const char *text);

/* One value for each of a profile's options. */
typedef struct {
    char *arguments;   /* the options' alone, for a shell */
    char *description; /* "Test: GET - Clients: 50" */
    char *suffix;      /* "-get", from those that were chosen */
} Selection;

/* A Selection for each combination of the choices: OptionChoice. Other options take defaults. */
GPtrArray *profile_select(const Profile *profile, const GPtrArray *choices, GError **error);
bool profile_check_arguments(const Profile *profile, const char *arguments, GError **error);
/* Refuses, by name, what a guest cannot give it or vmtax cannot do for it. */
bool profile_check_supported(const Profile *profile, bool is_online, bool has_network,
                             GError **error);
/* Gives the workload its metrics, and the means to read them. */
bool profile_read_results(const Profile *profile, const char *command_line,
                          const Selection *selection, Workload *workload, GError **error);
/* Debian's names. With `given`, which may be NULL, a dependency need not be known. */
GStrv profile_packages(const Profile *profile, const char *given, bool is_online, GError **error);
/* Gives `install` the files and downloads that a guest needs, and its id. */
bool profile_describe_install(const Profile *profile, GuestInstall *install, GError **error);

/* A study's <profile>: a Workload for each combination of its options. */
GPtrArray *profile_workloads_of_element(Study *study, const Document *document, const xmlNode *node,
                                        GError **error);
/* Likewise the profile that a stand-in stands for. NULL if it is absent, or with a warning. */
GPtrArray *profile_workloads_of_original(Study *study, const Workload *stand_in);
/* An element's <option>s: OptionChoice. */
GPtrArray *profile_read_choices(const xmlNode *node, GError **error);
