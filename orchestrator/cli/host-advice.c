#include "cli/host-advice.h"

#include "cli/terminal.h"
#include "host/warnings.h"
#include "run/estimate.h"
#include "run/plan.h"
#include "study/catalog.h"
#include "study/windows.h"

/* A host that cannot build images may have been given this one. */
static bool has_or_builds_image(const Plan *plan)
{
    const ImageSource *source = sources_find_cached(&plan->sources);
    g_autoptr(Recipe) recipe = source ? recipe_for_study(plan->study, NULL, NULL) : NULL;
    const ImageRequest request = { plan->study, .recipe = recipe };
    return !recipe || source->kind->check(source, &request, NULL);
}

static char *judge_study(const char *name, const Facts *survey, bool needs_fixing)
{
    g_autoptr(GError) reason = NULL;
    g_autoptr(Study) study = study_load_built_in(name, &reason);
    const char *image_option = study ? windows_assume_image(study) : "";
    g_autoptr(ConstPlan) plan = study ? plan_for_survey(study, survey, NULL, &reason) : NULL;
    if (!plan)
        return g_strdup_printf("no: %s", reason->message);
    if (needs_fixing)
        return g_strdup("not yet: see TO FIX above");
    if (!survey->is_snapshot && !has_or_builds_image(plan))
        return g_strdup_printf("not yet: it needs the image of 'vmtax image export %s'", name);
    if (plan->why_no_boots)
        return g_strdup_printf(
            "in part: 'vmtax run %s --side guest'; the host's side needs a way to "
            "reboot, which 'sudo vmtax doctor' looks for",
            name);
    Forecast estimate = estimate_study(plan, survey, NULL);
    g_autofree char *duration = estimate_describe(&estimate);
    return g_strdup_printf("yes: 'vmtax run %s%s%s'%s, %s", name, image_option,
                           study_reboots(study) ? " --reboot" : "",
                           plan->changes_host ? " as root" : "", duration);
}

void advise_of_studies(FILE *stream, const Facts *survey, const char *except, bool needs_fixing)
{
    g_auto(GStrv) names = catalog_study_names();
    for (char **name = names; *name; name++) {
        if (g_strcmp0(*name, except) == 0)
            continue;
        g_autofree char *label = g_strdup_printf("  %-16s ", *name);
        g_autofree char *verdict = judge_study(*name, survey, needs_fixing);
        print_hanging(stream, label, verdict);
    }
}

void advise_of_weaknesses(const Facts *facts)
{
    g_auto(GStrv) weaknesses = warnings_of_weaknesses(facts);
    for (char **weakness = weaknesses; *weakness; weakness++)
        terminal_say("warning: %s", *weakness);
}
