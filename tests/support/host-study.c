#include "support/host-study.h"

#include "study/study.h"

SettingsStudy *settings_study_new(const char *configurations)
{
    SettingsStudy *study = g_new0(SettingsStudy, 1);
    study->configurations = g_ptr_array_new_with_free_func(configuration_free);
    g_auto(GStrv) words = g_strsplit(configurations, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) fields = g_strsplit(*word, ":", -1);
        Configuration *configuration = configuration_new(fields[0]);
        configuration->setting.values[KNOB_FLUSH] = knob_parse(KNOB_FLUSH, fields[1]);
        configuration->setting.values[KNOB_SMT] = knob_parse(KNOB_SMT, fields[2]);
        g_strfreev(configuration->guest_parameters);
        configuration->guest_parameters = g_strdupv(fields + 3);
        g_ptr_array_add(study->configurations, configuration);
    }
    return study;
}

void settings_study_free(SettingsStudy *study)
{
    g_ptr_array_unref(study->configurations);
    g_free(study);
}
