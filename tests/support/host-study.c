#include "support/host-study.h"

static int index_of(const char *const *names, const char *name)
{
    int index = 0;
    while (!g_str_equal(names[index], name))
        g_assert_nonnull(names[++index]);
    return index;
}

static void free_configuration(void *data)
{
    Configuration *configuration = data;
    g_free(configuration->name);
    g_strfreev(configuration->guest_parameters);
    g_free(configuration);
}

SettingsStudy *settings_study_new(const char *configurations)
{
    SettingsStudy *study = g_new0(SettingsStudy, 1);
    study->configurations = g_ptr_array_new_with_free_func(free_configuration);
    g_auto(GStrv) words = g_strsplit(configurations, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) fields = g_strsplit(*word, ":", -1);
        Configuration *configuration = g_new0(Configuration, 1);
        configuration->name = g_strdup(fields[0]);
        configuration->setting.flush = index_of(flush_mode_names, fields[1]);
        configuration->setting.smt = index_of(smt_mode_names, fields[2]);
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
