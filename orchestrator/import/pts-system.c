/* PTS's systems as configurations, with what they tell of their kernels. */
#include "base/json.h"
#include "base/pattern.h"
#include "import/pts.h"

#include <stdlib.h>
#include <string.h>

#define UNPROTECTED                                                                                \
    "(?i)unmitigated|(?<!not )\\bvulnerable|\\b(no|without)[- _]mitigations?\\b|"                  \
    "\\bmitigations?[- _=:]+(off|disabled)\\b|\\bbaseline\\b"

/* Undoes PTS's changes to the kernel's words, but for the commas that it drops. */
static json_t *read_vulnerabilities(const char *security)
{
    g_autoptr(json_t) lines = json_object();
    g_auto(GStrv) items = g_strsplit(security, " + ", -1);
    for (char **item = items; *item; item++) {
        g_autofree char *name = pattern_fetch("^([a-z0-9_]+): ", *item, 1);
        if (!name)
            continue;
        g_autofree char *line =
            pattern_replace("Mitigation of ", *item + strlen(name) + 2, "Mitigation: ");
        json_object_set_new(lines, name, json_text(line));
    }
    return json_object_size(lines) ? g_steal_pointer(&lines) : NULL;
}

/* A visit's state as text, or NULL if the system tells nothing of its kernel and CPU. */
static char *describe(const PtsSystem *system, Place place)
{
    g_autofree char *kernel = pattern_fetch("(?:^|, )Kernel: ([^ ,]+)", system->software, 1);
    g_autofree char *cpu =
        pattern_fetch("(?:^|, )Processor: (.+?)(?: @ | \\(\\d|, |$)", system->hardware, 1);
    g_autoptr(json_t) lines = read_vulnerabilities(system->security);
    VisitState told = { 0 };
    told.facts[place] =
        (FactsRecord){ .kernel = kernel, .cpu_model = cpu, .vulnerabilities = { lines } };
    g_autoptr(json_t) state = json_object();
    visit_state_write(&told, state);
    return json_object_size(state) ? json_dumps(state, JSON_COMPACT) : NULL;
}

/* PTS names a layer unless it is on bare metal. A container hides what is beneath it. */
static Place place_of(const PtsSystem *system)
{
    bool is_bare = pattern_matches("(^|, )OS: ", system->software) &&
                   !strstr(system->software, "System Layer: ");
    return is_bare || g_str_equal(system->place, place_names[PLACE_HOST]) ? PLACE_HOST
                                                                          : PLACE_GUEST;
}

RunVisit *pts_add_system(RunData *run, const PtsSystem *system)
{
    g_autofree char *hardware = pts_plain_spaces(system->hardware);
    g_autofree char *software = pts_plain_spaces(system->software);
    g_autofree char *security = pts_plain_spaces(system->security);
    const PtsSystem plain = { system->name, hardware, software, security, system->place };
    Place place = place_of(&plain);
    g_autofree char *text = describe(&plain, place);
    run_data_add_configuration(run, &(ConfigurationRecord){ system->name, place });
    return run_data_add_visit(run, &(VisitRecord){ .configuration = system->name, .attempt = 1 },
                              &(VisitOutcome){ .status = SAMPLE_OK, .state = text, .segment = 1 });
}

static bool has_values(const RunVisit *visit)
{
    for (guint i = 0; i < visit->executions->len; i++)
        if (((const RunExecution *)visit->executions->pdata[i])->status == SAMPLE_OK)
            return true;
    return false;
}

void pts_choose_baseline(RunData *run)
{
    const char *first = NULL;
    for (guint i = 0; !run->record.baseline && i < run->visits->len; i++) {
        const RunVisit *visit = run->visits->pdata[i];
        if (!has_values(visit))
            continue;
        if (!first)
            first = visit->record.configuration;
        if (pattern_matches(UNPROTECTED, visit->record.configuration))
            run->record.baseline = visit->record.configuration;
    }
    if (!run->record.baseline)
        run->record.baseline = first;
}
