#include "study/study-places.h"

#include "base/error.h"
#include "base/text.h"
#include "study/configuration.h"
#include "study/study-file.h"

static Configuration *find_counterpart(const Study *study, Place place, const Configuration *of)
{
    Setting setting = setting_without_guests(&of->setting);
    for (guint i = 0; i < study->configurations->len; i++) {
        Configuration *other = study->configurations->pdata[i];
        Setting others = setting_without_guests(&other->setting);
        if (other->place == place && setting_equal(&setting, &others) &&
            configurations_boot_host_alike(other, of) &&
            guests_are_sized_alike(&other->guest, &of->guest))
            return other;
    }
    return NULL;
}

static bool has_several_sizes(const Study *study)
{
    for (guint i = 0; i < study->configurations->len; i++)
        if (!guests_are_sized_alike(
                &((const Configuration *)study->configurations->pdata[i])->guest,
                &study->baseline->guest))
            return true;
    return false;
}

static bool sets_other_host_knob(const Study *study)
{
    plain_knob_foreach(id)
        if (!knob_table[id].is_for_guests && study_sets_knob(study, id))
            return true;
    return false;
}

/* "host"; "host-smt-off" among several states of SMT; "host-nopti" where more than that differs. */
static char *name_counterpart(const Study *study, Place place, const Configuration *of)
{
    SmtMode smt = of->setting.values[KNOB_SMT];
    if (study_reboots(study) || has_several_sizes(study) || sets_other_host_knob(study))
        return g_strjoin("-", place_names[place], of->name, NULL);
    for (guint i = 0; smt != SMT_AS_FOUND && i < study->configurations->len; i++)
        if (((const Configuration *)study->configurations->pdata[i])->setting.values[KNOB_SMT] !=
            smt)
            return g_strdup_printf("%s-smt-%s", place_names[place],
                                   knob_format(KNOB_SMT, smt).text);
    return g_strdup(place_names[place]);
}

static bool add_counterparts(Study *study, Place place, GError **error)
{
    for (guint i = 0, count = study->configurations->len; i < count; i++) {
        const Configuration *original = study->configurations->pdata[i];
        Configuration *existing = find_counterpart(study, place, original);
        if (existing) {
            existing->is_optional &= existing->priced != NULL;
            continue;
        }
        g_autofree char *name = name_counterpart(study, place, original);
        if (study_find_configuration(study, name, NULL))
            return refuse(error,
                          "place %s needs the name '%s', which a configuration has; rename it",
                          place_names[place], name);
        Configuration *counterpart = configuration_copy(original, name);
        configuration_forget_guest(counterpart);
        counterpart->setting = setting_without_guests(&original->setting);
        counterpart->place = place;
        counterpart->system = SYSTEM_DEFAULT;
        if (place == PLACE_HOST)
            counterpart->guest.huge_page_mib = 0;
        counterpart->is_optional &= counterpart->priced != NULL;
        g_ptr_array_add(study->configurations, counterpart);
    }
    return true;
}

static void keep_only(Study *study, Place place)
{
    if (study->baseline->place != place)
        study->baseline = find_counterpart(study, place, study->baseline);
    for (guint i = study->configurations->len; i-- > 0;)
        if (((const Configuration *)study->configurations->pdata[i])->place != place)
            g_ptr_array_remove_index(study->configurations, i);
}

bool places_check_names(const char *what, const char *const *names, GError **error)
{
    for (const char *const *name = names; *name; name++) {
        if (g_strv_contains(place_names, *name))
            continue;
        g_autofree char *hint = text_suggest(*name, place_names);
        return refuse(error, "there is no %s '%.60s'; %s", what, *name, hint);
    }
    return true;
}

bool study_cross(Study *study, const char *const *places, GError **error)
{
    if (!places || !*places)
        return true;
    if (!places_check_names("place", places, error))
        return false;
    bool in_guest = g_strv_contains(places, place_names[PLACE_GUEST]);
    bool on_host = g_strv_contains(places, place_names[PLACE_HOST]);
    if ((in_guest && !add_counterparts(study, PLACE_GUEST, error)) ||
        (on_host && !add_counterparts(study, PLACE_HOST, error)))
        return false;
    if (in_guest != on_host)
        keep_only(study, in_guest ? PLACE_GUEST : PLACE_HOST);
    return true;
}

bool study_has_place(const Study *study, Place place)
{
    for (guint i = 0; i < study->configurations->len; i++)
        if (((const Configuration *)study->configurations->pdata[i])->place == place)
            return true;
    return false;
}

char *study_drop_optional_host(Study *study)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (configuration->place != PLACE_HOST)
            continue;
        if (!configuration->is_optional || configuration == study->baseline)
            return NULL;
        g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", configuration->name);
    }
    keep_only(study, PLACE_GUEST);
    return g_strdup(names->str);
}
