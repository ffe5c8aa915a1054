#include "host/bystanders.h"

#include "base/pattern.h"
#include "base/text.h"
#include "base/texts.h"

#include <string.h>

#define MOST_NAMED 12

typedef struct {
    CpuSet staying;
    const CpuSet *going;
    GPtrArray *stranded; /* the names of those that have no CPU left */
    GPtrArray *narrowed;
} Bystanders;

static void sort_in(Bystanders *bystanders, const char *name, const CpuSet *cpus)
{
    if (!cpuset_overlap(cpus, bystanders->going) || g_str_has_prefix(name, "vmtax"))
        return;
    g_autofree char *list = cpuset_format(cpus);
    bool keeps_some = cpuset_overlap(cpus, &bystanders->staying);
    g_ptr_array_add(keeps_some ? bystanders->narrowed : bystanders->stranded,
                    g_strdup_printf("%s on %s", name, list));
}

static bool add_processes(Bystanders *bystanders, Link *host, GError **error)
{
    g_auto(GStrv) texts = link_list_bound(host, error);
    for (char **text = texts; text && text[0] && text[1]; text += 2) {
        CpuSet cpus;
        if (cpuset_parse(text[1], &cpus, NULL))
            sort_in(bystanders, text[0], &cpus);
    }
    return texts != NULL;
}

/* systemd parts the CPUs by spaces or commas. Later lines add to the list, or empty it. */
static CpuSet read_affinity(const char *unit)
{
    CpuSet all = { 0 };
    g_auto(GStrv) lines = g_strsplit(unit, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *value = pattern_fetch("^\\s*CPUAffinity\\s*=\\s*(.*?)\\s*$", *line, 1);
        g_autofree char *list = value ? pattern_replace("[\\s,]+", value, ",") : NULL;
        CpuSet cpus;
        if (list && cpuset_parse(list, &cpus, NULL))
            all = *list ? cpuset_union(&all, &cpus) : cpus;
    }
    return all;
}

/* A service that is not running now cannot start at all while its CPUs are offline. */
static bool add_units(Bystanders *bystanders, Link *host, GError **error)
{
    const char *patterns[] = { "/etc/systemd/system/*.service",
                               "/etc/systemd/system/*.service.d/*.conf",
                               "/run/systemd/system/*.service",
                               "/run/systemd/system/*.service.d/*.conf", NULL };
    g_autoptr(GHashTable) files = link_read_files(host, patterns, error);
    if (!files)
        return false;
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(files), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next) {
        CpuSet cpus = read_affinity(g_hash_table_lookup(files, path->data));
        g_autofree char *unit = pattern_fetch("/([^/]+\\.service)", path->data, 1);
        if (unit && !cpuset_overlap(&cpus, &bystanders->staying))
            sort_in(bystanders, unit, &cpus);
    }
    return true;
}

static void add_sentence(GPtrArray *sentences, const char *opening, const GPtrArray *names)
{
    if (names->len == 0)
        return;
    g_autoptr(GString) sentence = g_string_new(opening);
    for (guint i = 0; i < MIN(names->len, MOST_NAMED); i++)
        g_string_append_printf(sentence, "%s %s", i ? ";" : ":", (const char *)names->pdata[i]);
    if (names->len > MOST_NAMED)
        g_string_append_printf(sentence, "; and %u more", names->len - MOST_NAMED);
    g_ptr_array_add(sentences, text_one_line(g_string_append_c(sentence, '.')->str));
}

GStrv bystanders_name(Link *host, const CpuSet *online, const CpuSet *going, GError **error)
{
    g_autoptr(GPtrArray) stranded = texts_new();
    g_autoptr(GPtrArray) narrowed = texts_new();
    Bystanders bystanders = { cpuset_difference(online, going), going, stranded, narrowed };
    if (!add_processes(&bystanders, host, error) || !add_units(&bystanders, host, error))
        return NULL;
    GPtrArray *sentences = texts_new();
    add_sentence(sentences,
                 "While SMT is off, these have none of their own CPUs, so they run on others, and "
                 "such a service cannot start",
                 stranded);
    add_sentence(sentences, "While SMT is off, these have only some of their CPUs", narrowed);
    return texts_end(sentences);
}
