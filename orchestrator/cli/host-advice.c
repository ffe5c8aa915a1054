#include "cli/host-advice.h"

#include "base/base.h"
#include "base/pattern.h"
#include "cli/terminal.h"
#include "host/warnings.h"
#include "run/estimate.h"
#include "run/plan.h"
#include "study/catalog.h"
#include "study/windows.h"

#define FIRST_STUDY "quick"

/* A host that cannot build images may have been given this one. */
static bool has_or_builds_image(const Plan *plan)
{
    const ImageSource *source = sources_find_cached(&plan->sources);
    g_autoptr(Recipe) recipe = source ? recipe_for_study(plan->study, NULL, NULL) : NULL;
    const ImageRequest request = { plan->study, .recipe = recipe };
    return !recipe || source->kind->check(source, &request, NULL);
}

/* How to run it, or NULL if this host cannot. */
static char *judge_study(const char *name, const Facts *survey, bool needs_fixing, GError **error)
{
    g_autoptr(Study) study = study_load_built_in(name, error);
    const char *image_option = study ? windows_assume_image(study) : "";
    g_autoptr(ConstPlan) plan = study ? plan_for_survey(study, survey, NULL, error) : NULL;
    if (!plan)
        return NULL;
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

/* A refusal gives its cause first, and then what follows from it and the way out. */
static char *cause_of(const GError *refusal)
{
    g_autofree char *cause =
        pattern_fetch("^(.*?)(?:[;.] |, (?:so|which|where|as) |$)", refusal->message, 1);
    g_autoptr(GRegex) aside = g_regex_new(" \\(.*\\)", 0, 0, NULL);
    return g_regex_replace_literal(aside, text_or(cause, refusal->message), -1, 0, "", 0, NULL);
}

void advise_of_studies(FILE *stream, const Facts *survey, const char *except, bool needs_fixing)
{
    g_auto(GStrv) names = catalog_study_names();
    g_autoptr(GString) refused = g_string_new(NULL);
    /* The study that is over soonest is the one to begin with. */
    for (int pass = 0; pass < 2; pass++) {
        for_each_text(name, names) {
            if (g_str_equal(name, FIRST_STUDY) != (pass == 0) || g_strcmp0(name, except) == 0)
                continue;
            g_autofree char *label = g_strdup_printf("  %-16s ", name);
            g_autoptr(GError) refusal = NULL;
            g_autofree char *verdict = judge_study(name, survey, needs_fixing, &refusal);
            g_autofree char *cause = verdict ? NULL : cause_of(refusal);
            if (verdict)
                print_hanging(stream, label, verdict);
            else
                g_string_append_printf(refused, "%s%s\n", label, cause);
        }
    }
    g_autofree char *printable = text_printable(refused->str, -1);
    if (*printable)
        fprintf(stream, "\nStudies that it cannot run ('vmtax plan STUDY' says more)\n%s",
                printable);
}

void advise_of_weaknesses(const Facts *facts)
{
    g_auto(GStrv) weaknesses = warnings_of_weaknesses(facts);
    for (char **weakness = weaknesses; *weakness; weakness++)
        terminal_say("warning: %s", *weakness);
}
