/*
 * Finds a Phoronix Test Suite (PTS) profile, and reads its directory and the fields of its XML. A
 * profile is someone else's, so it is untrusted: its size is limited, links in it are refused, and
 * nothing of it is run here. A profile may extend another, whose fields then fill in for its own.
 */
#include "study/profile/profile.h"

#include "base/files.h"
#include "base/pattern.h"
#include "base/source.h"

#define DEFINITION "test-definition.xml"
#define VERSIONED "^(.+)-\\d+\\.\\d+\\.\\d+\\z"
#define LARGEST_FILE_MIB 16
#define LARGEST_DIRECTORY_MIB 32
#define MOST_FILES 64
#define LONGEST_SLUG 60
#define DEEPEST_EXTENSION 4

static const char *const repositories[] = { "local", "pts", "system", "git", "windows", NULL };

static char *without_version(const char *name)
{
    char *bare = pattern_fetch(VERSIONED, name, 1);
    return bare ? bare : g_strdup(name);
}

bool profile_is_collection(const char *directory)
{
    for_each_text(each, repositories) {
        g_autofree char *repository = g_build_filename(directory, each, NULL);
        if (g_file_test(repository, G_FILE_TEST_IS_DIR))
            return true;
    }
    return false;
}

char *profile_find(const char *collection, const char *reference, GError **error)
{
    g_autoptr(GPtrArray) known = texts_new();
    g_autofree char *name = g_path_get_basename(reference);
    g_autofree char *named = strchr(reference, '/') ? g_path_get_dirname(reference) : NULL;
    for_each_text(each, repositories) {
        if (named && !g_str_equal(named, each))
            continue;
        g_autofree char *repository = g_build_filename(collection, each, NULL);
        g_auto(GStrv) entries = files_list(repository);
        const char *newest = NULL;
        for_each_text(entry, entries) {
            char *bare = without_version(entry);
            g_ptr_array_add(known, bare);
            if ((g_str_equal(entry, name) || g_str_equal(bare, name)) &&
                (!newest || strverscmp(entry, newest) > 0))
                newest = entry;
        }
        if (newest)
            return g_build_filename(repository, newest, NULL);
    }
    g_ptr_array_add(known, NULL);
    const char *nearest = text_nearest(name, TEXTS(known->pdata));
    g_autofree char *hint = nearest
                                ? g_strdup_printf("did you mean '%s'?", nearest)
                                : g_strdup("expected directories such as pts/redis-1.4.0 there");
    fail_as(error, ERROR_NOT_FOUND, "%s has no profile '%.60s'; %s", collection, reference, hint);
    return NULL;
}

static const WorkloadFile *find_file(const Profile *profile, const char *name)
{
    for_each(const WorkloadFile, file, profile->files)
        if (g_str_equal(file->name, name))
            return file;
    return NULL;
}

/* A link could lead to any of the user's files, and these go to someone else's script. */
static bool read_files(Profile *profile, GError **error)
{
    g_auto(GStrv) names = files_list(profile->directory);
    if (g_strv_length(names) > MOST_FILES)
        return refuse(error, "%s holds more than %d files; expected one profile's directory",
                      profile->directory, MOST_FILES);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(profile->directory, *name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            return refuse(error, "%s is a symbolic link; put a copy of the file there", path);
        if (**name == '.' || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        GBytes *content = source_read(path, LARGEST_FILE_MIB, error);
        if (!content)
            return false;
        workload_files_add(profile->files, *name, content);
        if (workload_files_size(profile->files) > (size_t)LARGEST_DIRECTORY_MIB << 20)
            return refuse(error, "the files in %s are over the limit of %d MiB together",
                          profile->directory, LARGEST_DIRECTORY_MIB);
    }
    return true;
}

static bool parse_file(Profile *profile, const char *name, Document **document, GError **error)
{
    const WorkloadFile *file = find_file(profile, name);
    if (!file)
        return true;
    g_autofree char *path = g_build_filename(profile->directory, name, NULL);
    if (g_bytes_get_size(file->content) > (size_t)DOCUMENT_LARGEST_MIB << 20)
        return refuse(error, "%s is larger than the limit of %d MiB", path, DOCUMENT_LARGEST_MIB);
    g_autofree char *text = source_decode(path, file->content, error);
    profile->xml_bytes += text ? strlen(text) : 0;
    *document = text ? document_parse(path, text, error) : NULL;
    return *document && (g_str_equal(node_name((*document)->root), "PhoronixTestSuite") ||
                         node_refuse((*document)->root, NULL, error,
                                     "expected the element <PhoronixTestSuite>"));
}

static bool identify(Profile *profile, GError **error)
{
    g_autofree char *name = g_path_get_basename(profile->directory);
    g_autofree char *above = g_path_get_dirname(profile->directory);
    g_autofree char *repository = g_path_get_basename(above);
    profile->repository =
        g_strdup(g_strv_contains(repositories, repository) ? repository : repositories[0]);
    profile->identifier = g_strjoin("/", profile->repository, name, NULL);
    profile->name = without_version(name);
    return pattern_matches("^[A-Za-z0-9][\\w.+-]{0,79}\\z", name) ||
           refuse(error,
                  "a profile is named by its directory; rename %s with only letters, "
                  "digits, '.', '_' and '-'",
                  profile->directory);
}

Profile *profile_load(const char *directory, const char *collection, int depth, GError **error)
{
    g_autoptr(Profile) profile = g_new0(Profile, 1);
    profile->directory = g_canonicalize_filename(directory, NULL);
    profile->files = workload_files_new();
    g_autofree char *definition = g_build_filename(directory, DEFINITION, NULL);
    if (!g_file_test(definition, G_FILE_TEST_IS_REGULAR))
        return null_after(
            refuse(error, "there is no file %s; expected a profile's directory", definition));
    if (!identify(profile, error) || !read_files(profile, error) ||
        !parse_file(profile, DEFINITION, &profile->definition, error) ||
        !parse_file(profile, "results-definition.xml", &profile->results, error) ||
        !parse_file(profile, "downloads.xml", &profile->downloads, error))
        return NULL;

    g_autofree char *reference = profile_own_field(profile, "TestProfile/Extends");
    if (!reference)
        return g_steal_pointer(&profile);
    if (depth == DEEPEST_EXTENSION)
        return null_after(
            profile_refuse(profile, error, "it is one of over %d that extend each other", depth));
    g_autofree char *own_collection = g_canonicalize_filename("../..", profile->directory);
    g_autofree char *other = profile_find(own_collection, reference, NULL);
    if (!other && collection)
        other = profile_find(collection, reference, NULL);
    if (!other)
        return null_after(profile_refuse(
            profile, error,
            "it extends %.60s, which is not in %s; name a directory that has it with --profiles",
            reference, text_or(collection, own_collection)));
    profile->extended = profile_load(other, collection, depth + 1, error);
    return profile->extended ? g_steal_pointer(&profile) : NULL;
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    g_free(profile->directory);
    g_free(profile->identifier);
    g_free(profile->repository);
    g_free(profile->name);
    document_free(profile->definition);
    document_free(profile->results);
    document_free(profile->downloads);
    g_ptr_array_unref(profile->files);
    profile_free(profile->extended);
    g_free(profile);
}

char *profile_child_text(const xmlNode *parent, const char *name)
{
    const xmlNode *child = node_child(parent, name);
    xmlChar *content = child ? xmlNodeGetContent(child) : NULL;
    char *text = content && *content ? g_strdup((const char *)content) : NULL;
    xmlFree(content);
    return text;
}

char *profile_child_word(const xmlNode *parent, const char *name)
{
    g_autofree char *text = profile_child_text(parent, name);
    return text && *g_strstrip(text) ? g_steal_pointer(&text) : NULL;
}

char *profile_own_field(const Profile *profile, const char *path)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    const xmlNode *node = profile->definition->root;
    char **name = names;
    for (; name[1]; name++)
        node = node_child(node, *name);
    return profile_child_word(node, *name);
}

char *profile_field(const Profile *profile, const char *path)
{
    char *own = profile_own_field(profile, path);
    return own || !profile->extended ? own : profile_field(profile->extended, path);
}

bool profile_flag(const Profile *profile, const char *path)
{
    g_autofree char *text = profile_field(profile, path);
    return text && g_ascii_strcasecmp(text, "TRUE") == 0;
}

double profile_number(const Profile *profile, const char *path)
{
    g_autofree char *text = profile_field(profile, path);
    double number = text ? g_ascii_strtod(text, NULL) : 0;
    return number > 0 ? MIN(number, G_MAXINT) : 0;
}

GStrv profile_split_list(const char *text)
{
    g_autofree char *spaced = text ? g_strdelimit(g_strdup(text), ",", ' ') : NULL;
    return split_at_spaces(spaced);
}

bool profile_list_allows(const char *list, const char *item)
{
    g_auto(GStrv) items = profile_split_list(list);
    return !*items || g_strv_contains(TEXTS(items), item);
}

char *profile_slug(const char *text)
{
    GString *slug = g_string_new(NULL);
    for (const char *at = text; *at && slug->len < LONGEST_SLUG; at++) {
        if (!g_ascii_isalnum(*at))
            continue;
        if (slug->len > 0 && !g_ascii_isalnum(at[-1]))
            g_string_append_c(slug, '-');
        g_string_append_c(slug, g_ascii_tolower(*at));
    }
    return g_string_free(slug, false);
}

const WorkloadFile *profile_script(const Profile *profile, const char *stage)
{
    g_autofree char *particular = g_strconcat(stage, "_linux.sh", NULL);
    g_autofree char *general = g_strconcat(stage, ".sh", NULL);
    const WorkloadFile *script = find_file(profile, particular);
    return script ? script : find_file(profile, general);
}

bool profile_mentions(const Profile *profile, const char *text)
{
    static const char *const stages[] = { "install", "pre", "interim", "post" };
    for_each_row(stage, stages) {
        const WorkloadFile *script = profile_script(profile, *stage);
        size_t size = 0;
        const char *content = script ? g_bytes_get_data(script->content, &size) : NULL;
        if (content && memmem(content, size, text, strlen(text)))
            return true;
    }
    return false;
}

bool profile_refuse(const Profile *profile, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = text_one_line(reason);
    return refuse(error, "profile %s: %s", profile->identifier, printable);
}
