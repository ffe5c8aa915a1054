/*
 * What else happens on a host: sources of noise, daemons that retune it, its security policy, and
 * programs that are pinned to CPUs. This file only tells the user of them.
 */
#include "host/environment.h"

#include "base/base.h"
#include "base/pattern.h"

#define NO_TURBO CPU_DIRECTORY "/intel_pstate/no_turbo"
#define BOOST CPU_DIRECTORY "/cpufreq/boost"
#define THROTTLES CPU_DIRECTORY "/cpu[0-9]*/thermal_throttle/core_throttle_count"
#define MERGING "/sys/kernel/mm/ksm/run"
#define BALANCING "/proc/sys/kernel/numa_balancing"
#define LOAD "/proc/loadavg"
#define TURBO "Turbo is on, so the clock follows heat and the other cores' load; "
#define TUNED_PROFILE_PATH "/etc/tuned/active_profile"
#define LOG_TIMEOUT_MS (120 * 1000)
#define MOST_NAMED 12

/* The other sources are knobs, which the facts have. */
const char *const environment_patterns[] = { THROTTLES, LOAD, NULL };

static const struct {
    const char *path_end;
    const char *noisy; /* a regular expression for the file's text */
    const char *sentence;
} sources[] = {
    { "/scaling_governor", "^(?!performance$)",
      "The CPUs' clock follows their load; run 'cpupower frequency-set -g performance'." },
    { NO_TURBO, "^0$", TURBO "write 1 to " NO_TURBO "." },
    { BOOST, "^1$", TURBO "write 0 to " BOOST "." },
    { "/core_throttle_count", "^[1-9]", "A CPU has been throttled for heat; see to the cooling." },
    { MERGING, "^1$", "KSM scans memory in the background; write 0 to " MERGING "." },
    { BALANCING, "^[1-9]",
      "NUMA balancing moves pages in the background; write 0 to " BALANCING "." },
    { LOAD, "^([1-9]|0\\.[5-9])", "The host is not idle: its load is 0.5 or more; see 'top'." },
};

/* Whether a file whose path ends so has a text that matches the regular expression. */
static bool any_file_matches(GHashTable *files, const char *path_end, const char *pattern)
{
    table_foreach(path, text, files)
        if (g_str_has_suffix(path, path_end) && pattern_matches(pattern, text))
            return true;
    return false;
}

GStrv environment_name_noise(GHashTable *files, const Facts *facts)
{
    GPtrArray *sentences = texts_new();
    for_each_row(source, sources)
        if (any_file_matches(files, source->path_end, source->noisy))
            texts_add_once(sentences, source->sentence);
    if (facts_has_cpu_flag(facts, "hypervisor"))
        texts_add_once(sentences, "The host is itself a VM, and shares its CPUs with others.");
    if (facts->topology.cores->len == 1)
        texts_add_once(sentences, "The host has one core, which the guest must share.");
    return texts_end(sentences);
}

GStrv environment_name_daemons(Link *host, GError **error)
{
    const char *patterns[] = { "/proc/[0-9]*/comm", TUNED_PROFILE_PATH, NULL };
    g_autoptr(GHashTable) files = link_read_files(host, patterns, error);
    if (!files)
        return NULL;
    GPtrArray *sentences = texts_new();
    const char *profile = g_hash_table_lookup(files, TUNED_PROFILE_PATH);
    if (any_file_matches(files, "/comm", "^tuned\\z"))
        texts_add(sentences,
                  "tuned runs, with the profile '%.60s'. It may retune CPUs "
                  "as they come online, or move the guest's threads.",
                  text_or(profile, ""));
    if (any_file_matches(files, "/comm", "^irqbalance\\z"))
        texts_add(sentences, "irqbalance runs. It may move interrupts to the guest's CPUs, and "
                             "away from where they are restored to.");
    return texts_end(sentences);
}

GStrv environment_read_denials(Link *host, GError **error)
{
    static const char script[] =
        "audit=/var/log/audit/audit.log\n"
        "[ -r $audit ] || dmesg >/dev/null 2>&1 || exit 9\n"
        "{ dmesg; tail -n 5000 $audit; } 2>/dev/null |\n"
        "    grep -aE 'apparmor=\"DENIED\"|avc: +denied' | grep -aE 'virt|qemu|vmtax' | tail -n 50";
    const Command command = { (const char *[]){ "sh", "-c", script, NULL },
                              .timeout_ms = LOG_TIMEOUT_MS };
    g_autoptr(CommandResult) result = link_run(host, &command, error);
    if (!result)
        return NULL;
    if (!command_succeeded(result))
        return null_after(
            fail_as(error, ERROR_NOT_FOUND, "only root may read the kernel's log here"));
    g_autofree char *lines = text_printable(result->out->str, (gssize)result->out->len);
    return g_strsplit(g_strstrip(lines), "\n", -1);
}

typedef struct {
    CpuSet staying;
    const CpuSet *going;
    GPtrArray *stranded; /* the names of those that have no CPU left */
    GPtrArray *narrowed;
} PinnedPrograms;

static void add_if_affected(PinnedPrograms *pinned, const char *name, const CpuSet *cpus)
{
    if (!cpuset_overlap(cpus, pinned->going) || g_str_has_prefix(name, "vmtax"))
        return;
    g_autofree char *list = cpuset_format(cpus);
    bool keeps_some = cpuset_overlap(cpus, &pinned->staying);
    texts_add(keeps_some ? pinned->narrowed : pinned->stranded, "%s on %s", name, list);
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

GStrv environment_name_pinned(Link *host, const CpuSet *online, const CpuSet *going, GError **error)
{
    const char *patterns[] = { "/etc/systemd/system/*.service",
                               "/etc/systemd/system/*.service.d/*.conf",
                               "/run/systemd/system/*.service",
                               "/run/systemd/system/*.service.d/*.conf", NULL };
    g_auto(GStrv) bound = link_list_bound(host, error);
    g_autoptr(GHashTable) units = bound ? link_read_files(host, patterns, error) : NULL;
    if (!units)
        return NULL;

    g_autoptr(GPtrArray) stranded = texts_new();
    g_autoptr(GPtrArray) narrowed = texts_new();
    PinnedPrograms pinned = { cpuset_difference(online, going), going, stranded, narrowed };
    CpuSet cpus;
    for (char **pair = bound; pair[0] && pair[1]; pair += 2)
        if (cpuset_parse(pair[1], &cpus, NULL))
            add_if_affected(&pinned, pair[0], &cpus);

    /* A service that is not running now cannot start at all while its CPUs are offline. */
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(units), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next) {
        cpus = read_affinity(g_hash_table_lookup(units, path->data));
        g_autofree char *unit = pattern_fetch("/([^/]+\\.service)", path->data, 1);
        if (unit && !cpuset_overlap(&cpus, &pinned.staying))
            add_if_affected(&pinned, unit, &cpus);
    }

    GPtrArray *sentences = texts_new();
    add_sentence(sentences,
                 "While SMT is off, these have none of their own CPUs, so they run on others, and "
                 "such a service cannot start",
                 stranded);
    add_sentence(sentences, "While SMT is off, these have only some of their CPUs", narrowed);
    return texts_end(sentences);
}
