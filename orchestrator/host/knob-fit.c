#include "host/knob-fit.h"

#include "base/base.h"

#define IDLE_STATE CPU_DIRECTORY "/cpu0/cpuidle/state"
#define OFFERED_GOVERNORS_PATH CPU_DIRECTORY "/cpufreq/policy0/scaling_available_governors"
/* The service's cgroup exists only while it runs. */
#define KSMTUNED_PATH "/sys/fs/cgroup/system.slice/ksmtuned.service/cgroup.type"
#define KSMTUNED_V1_PATH "/sys/fs/cgroup/systemd/system.slice/ksmtuned.service/notify_on_release"

const char *const knob_fit_patterns[] = { (IDLE_STATE "[0-9]*/latency"),
                                          (IDLE_STATE "[0-9]*/disable"),
                                          (OFFERED_GOVERNORS_PATH),
                                          KSMTUNED_PATH,
                                          KSMTUNED_V1_PATH,
                                          NULL };

/* ksmtuned starts KSM whenever a large guest runs, which leaves a guest that is not mergeable
 * alone. */
bool knob_fit_is_run_by_daemon(KnobId id, const Facts *found)
{
    return id == knob_by_name("ksm") && (g_hash_table_contains(found->files, KSMTUNED_PATH) ||
                                         g_hash_table_contains(found->files, KSMTUNED_V1_PATH));
}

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
    if (knob_fit_is_run_by_daemon(id, found)) {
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
    if (id == knob_by_name("transparent_huge_pages") && configuration->place == PLACE_GUEST &&
        configuration->setting.values[id] != knob_parse(id, "never") &&
        found->knobs.values[id] != knob_parse(id, "never"))
        return "QEMU asks for huge pages, so the guest has them either way";
    if (id == knob_by_name("numa_balancing") && found->topology.nodes->len < 2)
        return "this host has one NUMA node";
    if (id == knob_by_name("ksm") && configuration->setting.values[id] == knob_parse(id, "0") &&
        found->knobs.values[id] == knob_parse(id, "2"))
        return "KSM is stopped already";
    if (id == knob_by_name("idle_latency_us"))
        return judge_idle_limit(id, configuration->setting.values[id], found);
    return NULL;
}

/* Splitting can be priced on any CPU, but nobody would turn it on where it guards against nothing.
 */
static bool is_needless_protection(KnobId id, KnobValue value, const Facts *found)
{
    return id == knob_by_name("nx_huge_pages") && value == knob_parse(id, "Y") &&
           g_strcmp0(facts_vulnerability(found, "itlb_multihit"), "Not affected") == 0;
}

static char *explain_omission(const Configuration *configuration, const Facts *found,
                              const char *why_emulated)
{
    bool changes = configuration->setting.values[KNOB_SMT] == SMT_OFF && found->smt_active;
    if (changes && !found->smt_is_switchable)
        return g_strdup("this kernel cannot switch SMT");
    plain_knob_foreach(id) {
        KnobValue value = configuration->setting.values[id];
        if (value == KNOB_AS_FOUND || value == found->knobs.values[id])
            continue;
        changes = true;
        if (why_emulated && knob_table[id].is_for_guests)
            return g_strdup("guests do not run under KVM here");
        const char *way_out = NULL;
        char *obstacle = knob_fit_find_obstacle(id, value, found, &way_out);
        if (obstacle)
            return obstacle;
        if (is_needless_protection(id, value, found))
            return g_strdup("iTLB multihit does not affect this CPU");
        const char *futility = knob_fit_find_futility(configuration, id, found);
        if (futility)
            return g_strdup(futility);
    }
    return changes ? NULL : g_strdup("the host is so already");
}

/* "'a', 'b' (one reason); 'c' (another)". `reasons` has one for each of `names`. */
static char *list_by_reason(const GPtrArray *names, const GPtrArray *reasons)
{
    g_autoptr(GPtrArray) distinct = texts_new();
    for_each(const char, reason, reasons)
        texts_add_once(distinct, reason);
    GString *list = g_string_new(NULL);
    for_each(const char, reason, distinct) {
        g_autoptr(GString) group = g_string_new(NULL);
        for (guint i = 0; i < names->len; i++)
            if (g_str_equal(reasons->pdata[i], reason))
                text_append_item(group, ", ", "'%s'", (const char *)names->pdata[i]);
        text_append_item(list, "; ", "%s (%s)", group->str, reason);
    }
    return g_string_free(list, false);
}

bool knob_fit_drop_configurations(Study *study, const Facts *found, const char *why_emulated,
                                  GPtrArray *notes, GError **error)
{
    g_autoptr(GPtrArray) names = texts_new();
    g_autoptr(GPtrArray) reasons = texts_new();
    for (guint i = 0; i < study->configurations->len;) {
        const Configuration *configuration = study->configurations->pdata[i];
        g_autofree char *reason = configuration->is_for_knobs
                                      ? explain_omission(configuration, found, why_emulated)
                                      : NULL;
        if (!reason) {
            i++;
            continue;
        }
        if (!configuration->is_optional || configuration == study->baseline)
            return refuse(error,
                          "'%s' has nothing to measure, since %s; 'vmtax plan %s' shows the "
                          "others",
                          configuration->name, reason, study->file);
        texts_add(names, "%s", configuration->name);
        texts_add(reasons, "%s", reason);
        g_ptr_array_remove_index(study->configurations, i);
    }
    if (names->len == 0)
        return true;
    g_autofree char *list = list_by_reason(names, reasons);
    if (study->configurations->len == 1)
        return refuse(error,
                      "none of the study's knobs would change anything here; it would go "
                      "without %s",
                      list);
    texts_add(notes, "The study goes without %s.", list);
    return true;
}
