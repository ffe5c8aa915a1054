#include "host/core-scheduling.h"

#include "base/base.h"
#include "host/survey.h"

#define TIMEOUT_MS (120 * 1000)
#define SCHED_EXT_PATH "/sys/kernel/sched_ext/state"

/* `pid` 0 is for no process. */
static char *ask_agent(Link *host, const char *subcommand, int pid, GError **error)
{
    g_autofree char *number = pid ? g_strdup_printf("%d", pid) : NULL;
    const char *argv[] = { LINK_AGENT_PROGRAM, subcommand, number, NULL };
    return link_run_checked(host, &(Command){ argv, .timeout_ms = TIMEOUT_MS }, error);
}

/* SMT that is off now is no obstacle, since a configuration may turn it on. */
bool core_scheduling_survey(Link *host, Facts *found, GError **error)
{
    g_autofree char *answer = ask_agent(host, "cookies", 0, error);
    if (!answer)
        return false;
    g_autofree char *scheduler = link_read_file(host, SCHED_EXT_PATH, NULL);
    const char *verdict = SURVEY_YES;
    if (g_str_has_prefix(answer, WIRE_COOKIES_UNSUPPORTED))
        verdict = "this kernel has no core scheduling; boot one with CONFIG_SCHED_CORE, which "
                  "Debian's lack";
    else if (scheduler && !g_str_has_prefix(scheduler, "disabled"))
        verdict = "a sched_ext scheduler is loaded, and core scheduling has hung hosts that had "
                  "one; stop it first";
    survey_set(found, SURVEY_CORE_SCHEDULING, verdict);
    return true;
}

bool core_scheduling_fit(Study *study, Link *host, Facts *found, GPtrArray *omissions,
                         GError **error)
{
    const Topology *topology = facts_full_topology(found);
    bool has_smt =
        cpuset_count(&topology->online) > (int)topology->cores->len || found->smt_is_switchable;
    for (guint i = study->configurations->len; i-- > 0;) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (configuration->guest.core_scheduling != SWITCH_ON)
            continue;
        if (!has_smt)
            return refuse(error, "this host has no SMT, so no guests can share a core; if its CPU "
                                 "has SMT, turn that on in the firmware's setup");
        if (host && !survey_get(found, SURVEY_CORE_SCHEDULING) &&
            !core_scheduling_survey(host, found, error))
            return false;
        const char *verdict = text_or(survey_get(found, SURVEY_CORE_SCHEDULING), SURVEY_YES);
        if (g_str_equal(verdict, SURVEY_YES))
            continue;
        if (!configuration->is_optional || configuration == study->baseline)
            return refuse(error, "'%s' cannot run: %s", configuration->name, verdict);
        texts_add(omissions, "The study goes without '%s': %s.", configuration->name, verdict);
        g_ptr_array_remove_index(study->configurations, i);
    }
    return true;
}

bool core_scheduling_parse(const char *lines, uint64_t *cookie, GError **error)
{
    *cookie = 0;
    if (g_str_has_prefix(lines, WIRE_COOKIES_UNSUPPORTED) ||
        g_str_has_prefix(lines, WIRE_COOKIES_WITHOUT_SMT))
        return true;
    g_auto(GStrv) cookies = g_strsplit(lines, "\n", -1);
    if (!*cookies || !g_ascii_string_to_unsigned(*cookies, 16, 0, G_MAXUINT64, cookie, NULL))
        return fail(error, "the guest's QEMU is gone");
    for_each_text(other, cookies)
        if (*other && !g_str_equal(other, *cookies))
            return fail(error, "the threads of QEMU have different cookies for core scheduling; "
                               "see sched_core in libvirt's qemu.conf");
    return true;
}

bool core_scheduling_tag(Link *host, int pid, GError **error)
{
    g_autofree char *lines = ask_agent(host, "new-cookie", pid, error);
    uint64_t cookie = 0;
    if (!lines || !core_scheduling_parse(lines, &cookie, error))
        return fail_prefix(error,
                           "cannot turn on core scheduling, which takes root or QEMU's user");
    return cookie || fail(error, "core scheduling needs SMT, which is off; add smt=\"on\"");
}

bool core_scheduling_read(Link *host, int pid, uint64_t *cookie, GError **error)
{
    g_autofree char *lines = ask_agent(host, "cookies", pid, error);
    if (!lines)
        return fail_prefix(error, "cannot verify core scheduling, which takes root or QEMU's user");
    return core_scheduling_parse(lines, cookie, error);
}
