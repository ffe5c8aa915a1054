#include "host/noise.h"

#include "base/pattern.h"

#define GOVERNORS CPU_DIRECTORY "/cpu[0-9]*/cpufreq/scaling_governor"
#define NO_TURBO CPU_DIRECTORY "/intel_pstate/no_turbo"
#define BOOST CPU_DIRECTORY "/cpufreq/boost"
#define THROTTLES CPU_DIRECTORY "/cpu[0-9]*/thermal_throttle/core_throttle_count"
#define MERGING "/sys/kernel/mm/ksm/run"
#define BALANCING "/proc/sys/kernel/numa_balancing"
#define LOAD "/proc/loadavg"
#define TURBO "Turbo is on, so the clock follows heat and the other cores' load; "

const char *const noise_patterns[] = { GOVERNORS, NO_TURBO,  BOOST, THROTTLES,
                                       MERGING,   BALANCING, LOAD,  NULL };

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

static bool is_present(GHashTable *files, size_t source)
{
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, files);
    for (gpointer path, text; g_hash_table_iter_next(&entries, &path, &text);)
        if (g_str_has_suffix(path, sources[source].path_end) &&
            pattern_matches(sources[source].noisy, text))
            return true;
    return false;
}

GStrv noise_name_sources(GHashTable *files, const Facts *facts)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (is_present(files, i))
            g_strv_builder_add(sentences, sources[i].sentence);
    if (facts_has_cpu_flag(facts, "hypervisor"))
        g_strv_builder_add(sentences, "The host is itself a VM, and shares its CPUs with others.");
    if (facts->topology.cores->len == 1)
        g_strv_builder_add(sentences, "The host has one core, which the guest must share.");
    return g_strv_builder_end(sentences);
}
