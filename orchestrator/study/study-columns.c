/*
 * Turns the configurations that a file has into the columns of the result. In this order: the sides
 * narrow each configuration, the kernels multiply them, the places add counterparts, and
 * --configuration keeps some.
 *
 * Each step leaves at least one configuration, and `baseline` points to one of them. Names that are
 * made here go into the store, and histories depend on them.
 */
#include "study/study-file.h"

static Configuration *find_counterpart(const Study *study, Place place, const Configuration *of)
{
    Setting setting = setting_without_guests(&of->setting);
    for_each(Configuration, other, study->configurations) {
        Setting others = setting_without_guests(&other->setting);
        if (other->place == place && setting_equal(&setting, &others) &&
            configurations_boot_host_alike(other, of) &&
            guests_are_sized_alike(&other->guest, &of->guest))
            return other;
    }
    return NULL;
}

/* "host"; "host-smt-off" among several states of SMT; "host-nopti" where more than that differs. */
static char *name_counterpart(const Study *study, Place place, const Configuration *of)
{
    SmtMode smt = of->setting.values[KNOB_SMT];
    bool differs_in_more = study_reboots(study);
    for_each(const Configuration, other, study->configurations)
        differs_in_more |= !guests_are_sized_alike(&other->guest, &study->baseline->guest);
    plain_knob_foreach(id)
        differs_in_more |= !knob_table[id].is_for_guests && study_sets_knob(study, id);
    if (differs_in_more)
        return g_strjoin("-", place_names[place], of->name, NULL);
    for_each(const Configuration, other, study->configurations)
        if (smt != SMT_AS_FOUND && other->setting.values[KNOB_SMT] != smt)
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
            existing->is_optional &= existing->priced || existing->is_for_knobs;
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
            guest_spec_fit_host(&counterpart->guest);
        counterpart->is_for_knobs &= configuration_sets_plain_knob(counterpart) ||
                                     counterpart->setting.values[KNOB_SMT] == SMT_OFF;
        counterpart->is_optional &= counterpart->priced || counterpart->is_for_knobs;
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

/* Refuses any name but "guest" and "host". `what` is the message's word for one. */
static bool check_place_names(const char *what, const char *const *names, GError **error)
{
    for_each_text(name, names) {
        if (g_strv_contains(place_names, name))
            continue;
        g_autofree char *hint = text_suggest(name, place_names);
        return refuse(error, "there is no %s '%.60s'; %s", what, name, hint);
    }
    return true;
}

/*
 * Gives each configuration a counterpart in each of the named places, and drops those in any other.
 * Configurations that differ only in what acts on guests share a counterpart.
 */
static bool cross_places(Study *study, const char *const *places, GError **error)
{
    if (!check_place_names("place", places, error))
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

char *study_drop_optional_host(Study *study)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for_each(const Configuration, configuration, study->configurations) {
        if (configuration->place != PLACE_HOST)
            continue;
        if (!configuration->is_optional || configuration == study->baseline)
            return NULL;
        text_append_item(names, ", ", "'%s'", configuration->name);
    }
    keep_only(study, PLACE_GUEST);
    return g_strdup(names->str);
}

/* The guest's siblings are real ones, so a guest without SMT leaves a thread of each core idle. */
static bool forget_host(Configuration *configuration, GError **error)
{
    knob_foreach(id)
        if (id != KNOB_SMT && configuration->setting.values[id] != KNOB_AS_FOUND)
            return refuse(error, "'%s' sets %s, which only a host has; keep the host's side",
                          configuration->name, knob_title(id));
    if (configuration->setting.values[KNOB_SMT] == SMT_OFF && configuration->place == PLACE_GUEST) {
        guint count = g_strv_length(configuration->guest_parameters);
        configuration->guest_parameters =
            g_renew(char *, configuration->guest_parameters, count + 2);
        configuration->guest_parameters[count] = g_strdup("nosmt");
        configuration->guest_parameters[count + 1] = NULL;
    }
    configuration->setting.values[KNOB_SMT] = SMT_AS_FOUND;
    g_strfreev(configuration->host_parameters);
    configuration->host_parameters = g_new0(char *, 1);
    g_clear_pointer(&configuration->host_kernel, g_free);
    return true;
}

/* Keeps only what the configurations ask of these sides, "host" and "guest". */
static bool limit_sides(Study *study, const char *const *sides, GError **error)
{
    if (!check_place_names("side", sides, error))
        return false;
    study->is_for_guest_alone = !g_strv_contains(sides, place_names[PLACE_HOST]);
    /* A configuration that is optional for the host's SMT has no part on the guest's side. */
    for (guint i = study->configurations->len; study->is_for_guest_alone && i-- > 0;) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (configuration->is_for_knobs && !configuration_sets_plain_knob(configuration) &&
            configuration != study->baseline)
            g_ptr_array_remove_index(study->configurations, i);
    }
    for_each(Configuration, configuration, study->configurations) {
        if (!g_strv_contains(sides, place_names[PLACE_GUEST]))
            configuration_forget_guest(configuration);
        if (study->is_for_guest_alone && !forget_host(configuration, error))
            return false;
    }
    return true;
}

/* Every configuration on each of these kernels: the host's, or the guest's if it is alone. */
static bool cross_kernels(Study *study, const char *const *kernels, GError **error)
{
    for (const char *const *kernel = kernels; *kernel; kernel++) {
        if (!configuration_check_kernel(*kernel, error))
            return false;
        if (g_strv_contains(kernel + 1, *kernel))
            return refuse(error, "%s is named twice; remove one", *kernel);
    }
    for_each(const Configuration, configuration, study->configurations)
        if (study->is_for_guest_alone ? configuration->guest_kernel : configuration->host_kernel)
            return refuse(error, "'%s' names a kernel of its own; name kernels in one way only",
                          configuration->name);

    g_autoptr(GPtrArray) originals = study->configurations;
    study->configurations = g_ptr_array_new_with_free_func(configuration_free);
    for (const char *const *kernel = kernels; *kernel; kernel++) {
        for_each(const Configuration, original, originals) {
            g_autofree char *name =
                g_strjoin("@", original->name, kernels[1] ? *kernel : NULL, NULL);
            Configuration *copy = configuration_copy(original, name);
            if (!study->is_for_guest_alone)
                copy->host_kernel = g_strdup(*kernel);
            else if (copy->place == PLACE_GUEST)
                copy->guest_kernel = g_strdup(*kernel);
            if (original == study->baseline)
                study->baseline = copy;
            g_ptr_array_add(study->configurations, copy);
        }
    }
    return true;
}

void study_columns_make_null(Study *study)
{
    g_autoptr(GPtrArray) originals = study->configurations;
    g_autofree char *original_name = study->name;
    g_autofree char *again = g_strconcat(study->baseline->name, "-again", NULL);
    /* It is to show the noise that the study itself would meet. */
    bool would_share = false;
    for_each(const Configuration, other, originals)
        would_share |=
            other != study->baseline && configurations_may_share_boot(other, study->baseline);
    if (!would_share)
        study->method.guest_boots = GUEST_BOOTS_EACH;
    study->configurations = g_ptr_array_new_with_free_func(configuration_free);
    for (int i = 0; i < 2; i++) {
        Configuration *copy =
            configuration_copy(study->baseline, i ? again : study->baseline->name);
        copy->is_optional = false;
        g_ptr_array_add(study->configurations, copy);
    }
    study->baseline = study->configurations->pdata[0];
    study->name = g_strconcat(original_name, "-null", NULL);
    study->is_null = true;
}

typedef bool (*ListChoice)(Study *study, const char *const *words, GError **error);

/* Applies the option's words, or else those of the study's attribute, if there are any. */
static bool choose(Study *study, ListChoice apply, const xmlNode *root, const char *attribute,
                   const char *option, const char *const *chosen, GError **error)
{
    if (chosen && *chosen)
        return apply(study, chosen, error) || fail_prefix(error, "%s", option);
    g_auto(GStrv) words = split_at_spaces(node_attribute(root, attribute));
    return !*words || apply(study, TEXTS(words), error) || node_blame(root, attribute, error);
}

bool study_columns_choose(Study *study, const xmlNode *root, const StudyOverrides *overrides,
                          GError **error)
{
    if (!choose(study, limit_sides, root, "sides", "--side", overrides->sides, error) ||
        !choose(study, cross_kernels, root, "kernels", "--kernel", overrides->kernels, error) ||
        !choose(study, cross_places, root, "places", "--place", overrides->places, error))
        return false;

    /* --baseline and --configuration may name what crossing has added. */
    if (overrides->baseline) {
        study->baseline = study_find_configuration(study, overrides->baseline, error);
        if (!study->baseline)
            return fail_prefix(error, "--baseline");
    }
    const char *const *chosen = overrides->configurations;
    if (!chosen || !*chosen)
        return true;
    for_each_text(name, chosen)
        if (!study_find_configuration(study, name, error))
            return fail_prefix(error, "--configuration");
    bool keeps_baseline = g_strv_contains(chosen, study->baseline->name);
    if (overrides->baseline && !keeps_baseline)
        return refuse(error, "the baseline is not among those chosen; add --configuration %s",
                      overrides->baseline);

    for (guint i = study->configurations->len; i-- > 0;) {
        Configuration *configuration = study->configurations->pdata[i];
        configuration->is_optional = false;
        if (!g_strv_contains(chosen, configuration->name))
            g_ptr_array_remove_index(study->configurations, i);
    }
    if (!keeps_baseline)
        study->baseline = study->configurations->pdata[0];
    return true;
}

bool study_settle_systems(Study *study, GError **error)
{
    g_autoptr(GString) names = g_string_new(study->left_out);
    g_free(study->left_out);
    for (guint i = 0; i < study->workloads->len;) {
        const Workload *workload = study->workloads->pdata[i];
        bool has_its_system = false;
        system_foreach(system)
            has_its_system |= workload_on(workload, system) && study_has_system(study, system);
        if (has_its_system) {
            i++;
            continue;
        }
        text_append_item(names, ", ", "%s", workload->name);
        g_ptr_array_remove_index(study->workloads, i);
    }
    study->left_out = names->len ? g_strdup(names->str) : NULL;

    for_each(const Configuration, configuration, study->configurations) {
        const char *asked = configuration->guest_kernel ? configuration->guest_kernel
                                                        : configuration->guest_parameters[0];
        if (!configuration->system->takes_parameters && asked)
            return refuse(error,
                          "'%s' has a Windows guest, which cannot boot with Linux's %s; use "
                          "host-parameters or --side host for the host alone, and kva-shadow for "
                          "the guest, as the study meltdown-windows does",
                          configuration->name, asked);
    }
    const System *last = SYSTEM_DEFAULT;
    system_foreach(system)
        if (study_has_system(study, system))
            last = system;
    return study->workloads->len > 0 ||
           refuse(error,
                  "the study's guests have %s, and these workloads do not run there: %.300s; %s",
                  last->title, names->str, last->advice);
}
