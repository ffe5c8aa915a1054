#include "run/host-survey.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "host/boot.h"
#include "host/survey.h"
#include "sandbox/sandbox.h"

bool host_survey_sandbox(Link *host, Facts *found, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (!sandbox_check_available(host, &problem) && !error_is(problem, ERROR_REFUSED)) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    survey_set(found, SURVEY_SANDBOX, problem ? problem->message : SURVEY_YES);
    return true;
}

static void survey_boot_methods(Link *host, Facts *found)
{
    g_autoptr(BootFacts) facts = boot_facts_read(host, NULL);
    for (const BootMethod *const *method = boot_methods; facts && *method; method++) {
        g_autoptr(GError) reason = NULL;
        g_autofree char *name = g_strconcat(SURVEY_BOOT_PREFIX, (*method)->name, NULL);
        const char *condition = boot_method_condition(*method, facts);
        g_autofree char *yes = g_strconcat(SURVEY_YES, condition ? ", if " : NULL, condition, NULL);
        bool works = boot_method_check(*method, facts, &reason);
        survey_set(found, name, works ? yes : reason->message);
    }
}

bool host_survey_complete(Link *host, const Hypervisor *hypervisor, Facts *found, GError **error)
{
    if (hypervisor) {
        hypervisor_survey(hypervisor, found);
        hypervisor_survey_machine(hypervisor, "q35", found);
        hypervisor_survey_machine(hypervisor, "pc", found);
    }
    survey_boot_methods(host, found);
    return host_survey_sandbox(host, found, error) && interrupt_check(error);
}

bool host_survey_check_boots(const Facts *survey, const Study *study, const char *only,
                             GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (const BootMethod *const *method = boot_methods; *method; method++) {
        if (only && !g_str_equal(only, (*method)->name))
            continue;
        g_autofree char *name = g_strconcat(SURVEY_BOOT_PREFIX, (*method)->name, NULL);
        const char *verdict = survey_get(survey, name);
        g_autoptr(GError) reason = NULL;
        if (verdict && !g_str_has_prefix(verdict, SURVEY_YES))
            refuse(&reason, "%s", verdict);
        else if (!(*method)->check_study || (*method)->check_study(study, survey, &reason))
            return true;
        g_string_append_printf(reasons, "; %s: %s", (*method)->name, reason->message);
    }
    return refuse(error, "The study needs other boots of the host, and could not have them%s",
                  reasons->str);
}
