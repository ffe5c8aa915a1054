/*
 * A Configuration, and the <configuration> and <each-mitigation> elements that a study file makes
 * them of. Kernel parameters end up on the host's command line, so each word is checked here, and
 * none may change how a machine boots.
 */
#include "study/study-file.h"

#include "base/pattern.h"
#include "mitigation/parameters.h"

#define LONGEST_PARAMETERS 1024 /* half of the kernel's command line */

static const char *const parameter_attributes[] = { "parameters", "host-parameters",
                                                    "guest-parameters", NULL };

static void empty_list(GStrv *list)
{
    g_strfreev(*list);
    *list = g_new0(char *, 1);
}

Configuration *configuration_new(const char *name)
{
    Configuration *configuration = g_new0(Configuration, 1);
    configuration->system = SYSTEM_DEFAULT;
    configuration->name = g_strdup(name);
    empty_list(&configuration->host_parameters);
    empty_list(&configuration->guest_parameters);
    empty_list(&configuration->guest_features);
    return configuration;
}

Configuration *configuration_copy(const Configuration *original, const char *name)
{
    Configuration *copy = g_memdup2(original, sizeof *original);
    copy->name = g_strdup(name);
    copy->host_parameters = g_strdupv(original->host_parameters);
    copy->host_kernel = g_strdup(original->host_kernel);
    copy->guest_parameters = g_strdupv(original->guest_parameters);
    copy->guest_kernel = g_strdup(original->guest_kernel);
    copy->guest_features = g_strdupv(original->guest_features);
    return copy;
}

void configuration_free(gpointer configuration)
{
    Configuration *freed = configuration;
    g_free(freed->name);
    g_strfreev(freed->host_parameters);
    g_free(freed->host_kernel);
    g_strfreev(freed->guest_parameters);
    g_free(freed->guest_kernel);
    g_strfreev(freed->guest_features);
    g_clear_pointer(&freed->guest.cell_mib, g_array_unref);
    g_free(freed);
}

void configuration_forget_guest(Configuration *configuration)
{
    empty_list(&configuration->guest_parameters);
    empty_list(&configuration->guest_features);
    g_clear_pointer(&configuration->guest_kernel, g_free);
    configuration->windows = (WindowsSetting){ 0 };
}

bool configuration_sets_plain_knob(const Configuration *configuration)
{
    plain_knob_foreach(id)
        if (configuration->setting.values[id] != KNOB_AS_FOUND)
            return true;
    return false;
}

bool configuration_can_run(const Configuration *configuration, const Workload *workload)
{
    return workload_on(workload, configuration->system) &&
           !(configuration->place == PLACE_HOST && workload->guest_only);
}

bool configurations_boot_guest_alike(const Configuration *first, const Configuration *second)
{
    return first->system == second->system && guests_are_alike(&first->guest, &second->guest) &&
           first->windows.kva_shadow == second->windows.kva_shadow &&
           first->windows.spectre_v2 == second->windows.spectre_v2 &&
           g_strcmp0(first->guest_kernel, second->guest_kernel) == 0 &&
           g_strv_equal(TEXTS(first->guest_features), TEXTS(second->guest_features)) &&
           g_strv_equal(TEXTS(first->guest_parameters), TEXTS(second->guest_parameters));
}

bool configurations_may_share_boot(const Configuration *first, const Configuration *second)
{
    knob_foreach(id)
        if (!knob_table[id].acts_at_once && first->setting.values[id] != second->setting.values[id])
            return false;
    return first->place == PLACE_GUEST && second->place == PLACE_GUEST &&
           configurations_boot_guest_alike(first, second);
}

bool configurations_boot_host_alike(const Configuration *first, const Configuration *second)
{
    return g_strcmp0(first->host_kernel, second->host_kernel) == 0 &&
           g_strv_equal(TEXTS(first->host_parameters), TEXTS(second->host_parameters));
}

bool configuration_check_kernel(const char *name, GError **error)
{
    return pattern_matches("^[A-Za-z0-9][-A-Za-z0-9_.+~]{0,63}\\z", name) ||
           refuse(error,
                  "'%.70s' is no kernel's release; expected one as 'uname -r' prints it, such as "
                  "6.1.0-30-amd64",
                  name);
}

static bool check_parameters(const xmlNode *node, const char *attribute, GError **error)
{
    /* These decide what a machine boots into, and how vmtax hears from it. */
    static const char *const reserved[] = {
        "init",    "rdinit", "initrd", "noinitrd", "root",  "rootfstype", "rootflags",
        "nfsroot", "ro",     "rw",     "console",  "panic", NULL,
    };
    const char *text = node_attribute(node, attribute);
    g_auto(GStrv) words = split_at_spaces(text);
    if (text && strlen(text) > LONGEST_PARAMETERS)
        return node_refuse(node, attribute, error, "%s is too long; expected at most %d characters",
                           attribute, LONGEST_PARAMETERS);
    for (char **word = words; *word; word++) {
        if (!pattern_matches("^[A-Za-z0-9][-A-Za-z0-9_.]*(=[-A-Za-z0-9_.,:=+/@!^]*)?$", *word))
            return node_refuse(node, attribute, error,
                               "'%.60s' is not a kernel parameter; expected words such as "
                               "pti=off, with spaces between them and no quotes",
                               *word);
        g_autofree char *name = parameter_name(*word);
        if (g_strv_contains(reserved, name) || g_str_has_prefix(name, "vmtax"))
            return node_refuse(node, attribute, error,
                               "'%.60s' would change how vmtax boots the %s; remove it", *word,
                               g_str_has_prefix(attribute, "guest") ? "guest" : "host");
    }
    return true;
}

bool configurations_check_spelling(const xmlNode *root, GError **error)
{
    node_foreach(node, root, "configuration")
        for_each_text(attribute, parameter_attributes) {
            g_auto(GStrv) words = split_at_spaces(node_attribute(node, attribute));
            for_each_text(word, words)
                if (!parameter_check_spelling(word, error))
                    return node_blame(node, attribute, error);
        }
    return true;
}

static void set_parameters(GStrv *list, const char *shared, const char *own)
{
    g_autofree char *text = g_strjoin(" ", text_or(shared, ""), own, NULL);
    g_auto(GStrv) words = split_at_spaces(text);
    g_strfreev(*list);
    *list = parameters_complete(TEXTS(words));
}

static bool read_kernel(const xmlNode *node, const char *attribute, char **kernel, GError **error)
{
    *kernel = g_strdup(node_attribute(node, attribute));
    return !*kernel || configuration_check_kernel(*kernel, error) ||
           node_blame(node, attribute, error);
}

static bool read_features(const xmlNode *node, Configuration *configuration, GError **error)
{
    static const char attribute[] = "guest-features";
    g_strfreev(configuration->guest_features);
    configuration->guest_features = split_at_spaces(node_attribute(node, attribute));
    for (char **word = configuration->guest_features; *word; word++) {
        if (!pattern_matches("^[-+][a-z0-9][-a-z0-9_.]{0,40}$", *word))
            return node_refuse(node, attribute, error,
                               "'%.60s' is not a change of a CPU feature; expected words such as "
                               "+md-clear to add one and -pcid to hide one",
                               *word);
        for (char **earlier = configuration->guest_features; earlier < word; earlier++)
            if (g_str_equal(*earlier + 1, *word + 1))
                return node_refuse(node, attribute, error, "%s is named twice; remove one",
                                   *word + 1);
    }
    return true;
}

static bool read_system(const xmlNode *node, Configuration *configuration, GError **error)
{
    WindowsSetting *windows = &configuration->windows;
    windows->kva_shadow = node_choice(node, "kva-shadow", switch_names, SWITCH_AS_FOUND);
    windows->spectre_v2 = node_choice(node, "spectre-v2", switch_names, SWITCH_AS_FOUND);
    configuration->system = system_find(node_attribute(node, "system"));
    if (configuration->system->has_switches || (!windows->kva_shadow && !windows->spectre_v2))
        return true;
    const char *useless = windows->kva_shadow ? "kva-shadow" : "spectre-v2";
    return node_refuse(node, useless, error,
                       "%s acts only on Windows; add system=\"windows\", or for Linux use "
                       "guest-parameters",
                       useless);
}

/* The first of the configuration's attributes that acts only on a guest, or NULL. */
static const char *find_guest_attribute(const xmlNode *node, const Configuration *configuration)
{
    if (configuration->setting.values[KNOB_FLUSH] != FLUSH_AS_FOUND)
        return "flush";
    if (!configuration->system->runs_on_host)
        return "system";
    if (configuration->guest_parameters[0])
        return "guest-parameters";
    if (configuration->guest_features[0])
        return "guest-features";
    return configuration->guest_kernel ? "guest-kernel" : guest_spec_find_device(node);
}

static bool check_place(const xmlNode *node, const Configuration *configuration, GError **error)
{
    if (configuration->place == PLACE_GUEST)
        return !configuration->is_optional || configuration->is_for_knobs ||
               configuration->guest.core_scheduling == SWITCH_ON ||
               node_refuse(node, "optional", error,
                           "only a configuration with place=\"host\", core-scheduling=\"on\", "
                           "smt=\"off\" or a <set> can be optional");
    const char *useless = find_guest_attribute(node, configuration);
    return !useless ||
           node_refuse(node, useless, error,
                       "%s acts only on guests, and the place is the host; remove it", useless);
}

static bool check_company(const xmlNode *node, const Configuration *configuration, GError **error)
{
    const GuestSpec *guest = &configuration->guest;
    if (node_attribute(node, "overcommit") && guest->overcommit > 1 &&
        !guest_spec_has_several(guest))
        return node_refuse(node, "overcommit", error,
                           "overcommit needs several guests; add guests or neighbours");
    if (node_attribute(node, "neighbour-load") && guest->neighbours == 0)
        return node_refuse(node, "neighbour-load", error,
                           "there is no neighbour to make that load; add neighbours=\"1\"");
    return guest->core_scheduling != SWITCH_ON ||
           configuration->setting.values[KNOB_SMT] != SMT_OFF ||
           node_refuse(node, "smt", error,
                       "core scheduling does nothing without SMT; add core-scheduling=\"off\"");
}

/* `named` has the knobs that the configuration has set so far. */
static bool read_set(const xmlNode *node, Configuration *configuration, bool *named, GError **error)
{
    g_autofree char *name = g_ascii_strdown(node_attribute(node, "knob"), -1);
    KnobId id = knob_by_name(name);
    if (id == KNOB_UNKNOWN) {
        const char *names[MOST_KNOBS + 1] = { NULL };
        knob_foreach(each)
            names[each] = knob_table[each].follows ? NULL : knob_table[each].name;
        g_autofree char *hint = text_suggest(name, names);
        return node_refuse(node, "knob", error, "there is no knob '%.60s'; %s", name, hint);
    }
    const Knob *knob = &knob_table[id];
    /* A study may have any letter case, and the kernel's own words have both. */
    const char *text = node_attribute(node, "value");
    for_each_text(choice, knob->choices)
        if (g_ascii_strcasecmp(text, choice) == 0)
            text = choice;
    KnobValue value = knob_parse(id, text);
    if (value == KNOB_AS_FOUND && g_ascii_strcasecmp(text, "as-found") != 0) {
        g_autofree char *hint =
            knob->kind == KNOB_INTEGER
                ? g_strdup_printf("expected a whole number from 0 to %" G_GINT64_FORMAT
                                  ", with no unit, sign or leading zero",
                                  knob->most)
                : text_suggest(text, knob->choices);
        return node_refuse(node, "value", error, "%s cannot be '%.60s'; %s", knob->name, text,
                           hint);
    }
    if (named[id])
        return node_refuse(node, "knob", error, "%s is set twice; remove one", name);
    if (value != KNOB_AS_FOUND && knob->is_for_guests && configuration->place == PLACE_HOST)
        return node_refuse(node, "knob", error,
                           "%s acts only on guests, and the place is the host; remove it", name);
    named[id] = true;
    configuration->setting.values[id] = value;
    return true;
}

/* The flush mode and SMT are attributes too, whose values the schema has checked. */
static bool read_setting(const xmlNode *node, Configuration *configuration, GError **error)
{
    bool named[MOST_KNOBS] = { false };
    for (KnobId id = 0; id < KNOB_FIRST_PLAIN; id++) {
        const char *text = node_attribute(node, knob_table[id].name);
        named[id] = text != NULL;
        configuration->setting.values[id] = text ? knob_parse(id, text) : KNOB_AS_FOUND;
    }
    node_foreach(set, node, "set")
        if (!read_set(set, configuration, named, error))
            return false;
    configuration->is_for_knobs =
        configuration->is_optional && (configuration_sets_plain_knob(configuration) ||
                                       (configuration->place == PLACE_GUEST &&
                                        configuration->setting.values[KNOB_SMT] == SMT_OFF));
    return true;
}

static bool read_configuration(const xmlNode *node, Study *study, GError **error)
{
    Configuration *configuration = configuration_new(node_attribute(node, "name"));
    g_ptr_array_add(study->configurations, configuration);
    configuration->place = node_choice(node, "place", place_names, PLACE_GUEST);
    configuration->is_optional = node_flag(node, "optional", false);
    configuration->guest = study->guest;
    if (configuration->place == PLACE_HOST)
        guest_spec_fit_host(&configuration->guest);
    if (!read_setting(node, configuration, error) ||
        !guest_spec_read(node, &configuration->guest, error))
        return false;

    for_each_text(attribute, parameter_attributes)
        if (!check_parameters(node, attribute, error))
            return false;
    const char *shared = node_attribute(node, "parameters");
    set_parameters(&configuration->host_parameters, shared,
                   node_attribute(node, "host-parameters"));
    set_parameters(&configuration->guest_parameters,
                   configuration->place == PLACE_GUEST ? shared : NULL,
                   node_attribute(node, "guest-parameters"));
    return read_kernel(node, "host-kernel", &configuration->host_kernel, error) &&
           read_kernel(node, "guest-kernel", &configuration->guest_kernel, error) &&
           read_features(node, configuration, error) && read_system(node, configuration, error) &&
           check_place(node, configuration, error) && check_company(node, configuration, error);
}

/* Adds a configuration for each mitigation. Those that a host does not use are dropped later. */
static bool add_each_mitigation(const xmlNode *node, Study *study, GError **error)
{
    mitigation_foreach(row) {
        /* Coupled mitigations share the configuration of the first of them. */
        const Mitigation *first = mitigation_rows;
        while (!row->is_apart && !mitigation_is_coupled(first, row))
            first++;
        if (row->is_apart || first != row)
            continue;
        g_autofree char *name = g_strconcat("no-", row->group ? row->group : row->name, NULL);
        bool is_taken = study_find_configuration(study, name, NULL);
        /* A study may have combined the switches by itself. */
        if (is_taken && row->combines)
            continue;
        if (is_taken)
            return node_refuse(node, NULL, error,
                               "this needs the name '%s', which a configuration has; rename it",
                               name);
        g_autoptr(GString) off = g_string_new(NULL);
        mitigation_foreach(part) {
            g_autofree char *word = mitigation_off_parameter(part);
            if (word &&
                (row->combines ? mitigation_list_has(row->combines, part->name) : part == row))
                text_append_item(off, " ", "%s", word);
        }
        Configuration *configuration = configuration_new(name);
        configuration->guest = study->guest;
        configuration->priced = row;
        configuration->is_optional = true;
        set_parameters(&configuration->host_parameters, off->str, NULL);
        set_parameters(&configuration->guest_parameters, row->is_for_hosts ? NULL : off->str, NULL);
        g_ptr_array_add(study->configurations, configuration);
    }
    return true;
}

bool configurations_read(const xmlNode *root, Study *study, GError **error)
{
    study->configurations = g_ptr_array_new_with_free_func(configuration_free);
    node_foreach(node, root, "configuration")
        if (!read_configuration(node, study, error))
            return false;
    if (study->configurations->len == 0)
        return node_refuse(root, NULL, error, "expected at least one <configuration>");
    /* The guests are alike in this, so that only the knob differs between them. */
    study->guest.is_mergeable = study_sets_knob(study, knob_by_name("ksm"));
    for_each(Configuration, configuration, study->configurations)
        configuration->guest.is_mergeable = study->guest.is_mergeable;
    const xmlNode *each = node_child(root, "each-mitigation");
    if (each && !add_each_mitigation(each, study, error))
        return false;

    const char *baseline = node_attribute(root, "baseline");
    study->baseline = baseline ? study_find_configuration(study, baseline, error)
                               : study->configurations->pdata[0];
    return study->baseline || node_blame(root, "baseline", error);
}
