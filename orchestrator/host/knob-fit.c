#include "host/knob-fit.h"

#include "base/base.h"

#define IDLE_STATE CPU_DIRECTORY "/cpu0/cpuidle/state"
#define OFFERED_GOVERNORS_PATH CPU_DIRECTORY "/cpufreq/policy0/scaling_available_governors"
/* The service's cgroup exists only while it runs. */
#define KSMTUNED_PATH "/sys/fs/cgroup/system.slice/ksmtuned.service/cgroup.type"

const char *const knob_fit_patterns[] = { (IDLE_STATE "[0-9]*/latency"),
                                          (IDLE_STATE "[0-9]*/disable"), (OFFERED_GOVERNORS_PATH),
                                          KSMTUNED_PATH, NULL };

/* The guardian changes only a file whose present value it could write back. */
static char *check_files(KnobId id, const Facts *found, const char **way_out)
{
    g_auto(GStrv) paths = facts_knob_paths(found, id);
    for_each_text(path, paths) {
        g_autofree char *value = facts_knob_file(found, id, path);
        *way_out = *value ? "change that" : "load the module or boot a kernel that has it";
        if (!*value)
            return g_strdup_printf("this host has no %s", path);
        if (knob_parse(id, value) == KNOB_AS_FOUND)
            return g_strdup_printf("%s reads '%.60s', which vmtax could not put back", path, value);
    }
    return NULL;
}

char *knob_fit_find_obstacle(KnobId id, KnobValue value, const Facts *found, const char **way_out)
{
    char *obstacle = check_files(id, found, way_out);
    if (obstacle)
        return obstacle;
    if (id == knob_by_name("ksm") && g_hash_table_contains(found->files, KSMTUNED_PATH)) {
        *way_out = "run 'systemctl stop ksmtuned'";
        return g_strdup("ksmtuned runs, and would switch KSM back");
    }
    g_autofree char *offered = facts_line(found, OFFERED_GOVERNORS_PATH);
    g_auto(GStrv) governors = g_strsplit(offered, " ", -1);
    if (id == knob_by_name("governor") && *offered &&
        !g_strv_contains(TEXTS(governors), knob_format(id, value).text)) {
        *way_out = "choose one of those or load the governor's module";
        return g_strdup_printf("this host offers only the governors '%.80s'", offered);
    }
    return NULL;
}

/* The first CPU's idle states that are enabled, and within a value of idle_latency_us. */
static int count_idle_states(const Facts *found, const char *limit)
{
    int64_t limit_us = g_str_equal(limit, "0") ? INT64_MAX : g_ascii_strtoll(limit, NULL, 10);
    for (int state = 0, count = 0;; state++) {
        g_autofree char *latency_path = g_strdup_printf(IDLE_STATE "%d/latency", state);
        g_autofree char *disable_path = g_strdup_printf(IDLE_STATE "%d/disable", state);
        g_autofree char *latency_us = facts_line(found, latency_path);
        g_autofree char *disable = facts_line(found, disable_path);
        if (!*latency_us)
            return count;
        count += !g_str_equal(disable, "1") && g_ascii_strtoll(latency_us, NULL, 10) <= limit_us;
    }
}

static const char *judge_idle_limit(KnobId id, KnobValue value, const Facts *found)
{
    if (!g_hash_table_contains(found->files, IDLE_STATE "0/latency"))
        return "this host has no driver for idle states";
    KnobValue before = found->knobs.values[id];
    if (before != KNOB_AS_FOUND && count_idle_states(found, knob_format(id, before).text) ==
                                       count_idle_states(found, knob_format(id, value).text))
        return "the CPUs would have the same idle states as now";
    return NULL;
}

const char *knob_fit_find_futility(const Configuration *configuration, KnobId id,
                                   const Facts *found)
{
    bool is_about_pages = id == knob_by_name("ksm") || id == knob_by_name("transparent_huge_pages");
    if (is_about_pages && configuration->guest.huge_page_mib > 0)
        return "the guest's memory is in huge pages that are set aside";
    if (id == knob_by_name("numa_balancing") && found->topology.nodes->len < 2)
        return "this host has one NUMA node";
    if (id == knob_by_name("idle_latency_us"))
        return judge_idle_limit(id, configuration->setting.values[id], found);
    return NULL;
}
