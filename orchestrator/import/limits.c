#include "import/limits.h"

#include "base/effort.h"
#include "base/error.h"
#include "study/xml-shape.h"

#include <string.h>

#define LARGEST_EXPORT_MIB 16
#define MOST_PARTS 1000000
#define MOST_SAMPLES 5000000
#define MOST_CELLS 2000000
#define LONGEST_NAMES_KIB 16
#define LONGEST_READING_S 3
#define SHORT_EXPORT_BYTES 16384

typedef struct {
    PtsReader *reader;
    const char *text;
} Attempt;

static size_t count_text(const char *text, const char *wanted)
{
    size_t count = 0;
    for (; (text = strstr(text, wanted)); text++)
        count++;
    return count;
}

static bool check_parts(const char *name, size_t count, const char *what, GError **error)
{
    return count <= MOST_PARTS ||
           refuse(error, "%s has more than the limit of %d %s; split it", name, MOST_PARTS, what);
}

static void try_reading(const void *data)
{
    const Attempt *attempt = data;
    pts_file_free(attempt->reader("", attempt->text, NULL));
}

static bool check_text(PtsReader *reader, const char *name, const char *text, GError **error)
{
    if (reader == pts_read_xml)
        return xml_check_shape(name, text, error) &&
               check_parts(name, count_text(text, "<Result") + count_text(text, "<Entry"),
                           "results and entries", error);
    size_t size = strlen(text);
    if (size > (size_t)LARGEST_EXPORT_MIB << 20)
        return refuse(error,
                      "%s is larger than the limit of %d MiB for an export of PTS; use its "
                      "composite.xml",
                      name, LARGEST_EXPORT_MIB);
    if (reader == pts_read_json)
        return check_parts(name, count_text(text, "{") + count_text(text, "["),
                           "objects and arrays", error);
    /* The other two find their headings by patterns, which an odd line can keep busy for hours. */
    return size <= SHORT_EXPORT_BYTES ||
           effort_fits(try_reading, &(Attempt){ reader, text }, LONGEST_READING_S) ||
           refuse(error,
                  "%s takes more than the limit of %d s to read as an export of PTS; use "
                  "its composite.xml",
                  name, LONGEST_READING_S);
}

static bool check_names(const char *name, const char *const *texts, GError **error)
{
    size_t length = 0;
    for (const char *const *text = texts; *text; text++)
        length += strlen(*text);
    return length <= (size_t)LONGEST_NAMES_KIB << 10 ||
           refuse(error, "%s describes a system or a result in more than the limit of %d KiB", name,
                  LONGEST_NAMES_KIB);
}

static bool check_systems(const PtsFile *file, GHashTable *names, GError **error)
{
    for (guint i = 0; i < file->systems->len; i++) {
        const PtsSystem *system = &g_array_index(file->systems, PtsSystem, i);
        const char *texts[] = { system->name, system->hardware, system->software, system->security,
                                NULL };
        g_hash_table_add(names, (char *)system->name);
        if (!check_names(file->name, texts, error))
            return false;
    }
    return true;
}

static bool check_content(const PtsFile *file, GError **error)
{
    g_autoptr(GHashTable) systems = g_hash_table_new(g_str_hash, g_str_equal);
    size_t samples = 0;
    for (guint i = 0; i < file->results->len; i++) {
        const PtsResult *result = &g_array_index(file->results, PtsResult, i);
        const char *texts[] = { result->title,       result->version,
                                result->description, result->scale,
                                result->proportion,  result->profile,
                                result->arguments,   NULL };
        if (!check_names(file->name, texts, error))
            return false;
        for (guint j = 0; j < result->entries->len; j++) {
            const PtsEntry *entry = &g_array_index(result->entries, PtsEntry, j);
            samples += 1 + count_text(entry->samples, ":");
            if (g_hash_table_add(systems, (char *)entry->system) &&
                !check_names(file->name, (const char *[]){ entry->system, NULL }, error))
                return false;
        }
    }
    if (samples > MOST_SAMPLES)
        return refuse(error, "%s has more than the limit of %d samples; split it", file->name,
                      MOST_SAMPLES);
    return check_systems(file, systems, error) &&
           import_check_cells(file->name, file->results->len, g_hash_table_size(systems), error);
}

PtsFile *pts_read_within_limits(PtsReader *reader, const char *name, const char *text,
                                GError **error)
{
    g_autoptr(PtsFile) file =
        check_text(reader, name, text, error) ? reader(name, text, error) : NULL;
    for (const PtsFile *export = file; export; export = export->next)
        if (!check_content(export, error))
            return NULL;
    return g_steal_pointer(&file);
}

bool import_check_cells(const char *name, size_t results, size_t configurations, GError **error)
{
    return results * configurations <= MOST_CELLS ||
           refuse(error, "%s has more than the limit of %d results times configurations; split it",
                  name, MOST_CELLS);
}
