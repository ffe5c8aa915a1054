/*
 * A profile's options, and the study's choices among them. An option that is chosen several times
 * gives a Selection for each choice, and one that is not chosen takes its default.
 */
#include "study/profile/profile.h"

#include "base/pattern.h"

#define MOST_OPTIONS 64
#define MOST_CHOICES 256
#define MOST_SELECTIONS 256
#define LONGEST_NAME 1024
#define LONGEST_ARGUMENTS_KIB 64

/* PTS fills these in from the machine. Here they take any value, and have this one by default. */
static const struct {
    const char *identifier;
    const char *name;
    const char *value;
} open_options[] = {
    { "cpu-threads", "1", "1" },
    { "cpu-physical-threads", "1", "1" },
    { "ram-capacity", "32MB", "32" },
    { "auto-disk-mount-points", "Default Test Directory", "" },
};

static void selection_free(gpointer data)
{
    Selection *selection = data;
    g_free(selection->arguments);
    g_free(selection->description);
    g_free(selection->suffix);
    g_free(selection);
}

static bool is_named(const xmlNode *option, const char *name)
{
    g_autofree char *identifier = profile_child_word(option, "Identifier");
    g_autofree char *shown = profile_child_word(option, "DisplayName");
    return (identifier && g_ascii_strcasecmp(identifier, name) == 0) ||
           (shown && g_ascii_strcasecmp(shown, name) == 0);
}

static char *name_of(const xmlNode *option)
{
    char *name = profile_child_word(option, "Identifier");
    name = name ? name : profile_child_word(option, "DisplayName");
    return name ? name : g_strdup("");
}

/* Lists all the known names, since the user cannot see a profile's list at a glance. */
static bool refuse_unknown(const Profile *profile, const char *what, const char *name,
                           GPtrArray *known, GError **error)
{
    g_ptr_array_add(known, NULL);
    g_autofree char *list = g_strjoinv("', '", (char **)known->pdata);
    return profile_refuse(profile, error, "%s '%.60s'; %s%s%s", what, name,
                          *list ? "expected one of: '" : "it has none", list, *list ? "'" : "");
}

static bool take_choice(const Profile *profile, const char *name, const GPtrArray *menu,
                        bool is_open, const char *wanted, GPtrArray *taken, GError **error)
{
    /* A name wins over a value. */
    const OptionChoice *entry = NULL;
    for_each(const OptionChoice, each, menu)
        if (!entry && g_ascii_strcasecmp(each->name, wanted) == 0)
            entry = each;
    for_each(const OptionChoice, each, menu)
        if (!entry && g_str_equal(each->value, wanted))
            entry = each;
    if (entry || is_open) {
        g_autofree char *quoted =
            pattern_matches("^[\\w.,:/=+-]+\\z", wanted) ? g_strdup(wanted) : g_shell_quote(wanted);
        option_choices_add(taken, entry ? entry->name : wanted, entry ? entry->value : quoted);
        return true;
    }
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for_each(const OptionChoice, other, menu)
        g_ptr_array_add(known, other->name);
    g_autofree char *what = g_strdup_printf("the option %s cannot be", name);
    return refuse_unknown(profile, what, wanted, known, error);
}

/* The entries that the option is to be run with: OptionChoice. */
static GPtrArray *choose_entries(const Profile *profile, const xmlNode *option,
                                 const GPtrArray *choices, bool *is_chosen, GError **error)
{
    g_autofree char *name = name_of(option);
    g_autoptr(GPtrArray) menu = option_choices_new();
    for_each_row(open, open_options)
        if (g_str_equal(name, open->identifier))
            option_choices_add(menu, open->name, open->value);
    bool is_open = menu->len > 0;
    node_foreach(node, node_child(option, "Menu"), "Entry") {
        g_autofree char *shown = profile_child_word(node, "Name");
        g_autofree char *value = profile_child_text(node, "Value");
        if (!is_open && (shown || value))
            option_choices_add(menu, text_or(shown, value), value);
    }
    if (!is_open && g_str_has_prefix(name, "auto-") && !g_str_equal(name, "auto-disks"))
        return null_after(
            profile_refuse(profile, error, "the option %.60s is not supported", name));

    g_autoptr(GPtrArray) taken = option_choices_new();
    for_each(const OptionChoice, choice, choices)
        if (is_named(option, choice->name) &&
            !take_choice(profile, name, menu, is_open || menu->len == 0, choice->value, taken,
                         error))
            return NULL;
    *is_chosen = taken->len > 0;
    if (!*is_chosen && menu->len == 0)
        return null_after(profile_refuse(
            profile, error, "it has no default; add <option name=\"%.60s\" value=\"\"/>", name));
    g_autofree char *usual = profile_child_word(option, "DefaultEntry");
    guint64 number = 1;
    if (!*is_chosen) {
        g_ascii_string_to_unsigned(text_or(usual, ""), 10, 1, menu->len, &number, NULL);
        g_ptr_array_add(taken, g_ptr_array_steal_index(menu, number - 1));
    }
    return g_steal_pointer(&taken);
}

static Selection *extend(const Selection *start, const xmlNode *option, const OptionChoice *entry,
                         bool is_chosen)
{
    g_autofree char *prefix = profile_child_text(option, "ArgumentPrefix");
    g_autofree char *postfix = profile_child_text(option, "ArgumentPostfix");
    g_autofree char *shown = profile_child_word(option, "DisplayName");
    g_autofree char *start_of_name = g_strndup(entry->name, MIN(strlen(entry->name), LONGEST_NAME));
    g_autofree char *name = pattern_replace("(?<=..)\\s*\\(.*\\).*", start_of_name, "");
    g_autofree char *slug = profile_slug(entry->name);
    Selection *longer = g_new(Selection, 1);
    longer->arguments = g_strconcat(start->arguments, *start->arguments ? " " : "",
                                    text_or(prefix, ""), entry->value, postfix, NULL);
    longer->description = g_strconcat(start->description, *start->description ? " - " : "",
                                      text_or(shown, ""), shown ? ": " : "", name, NULL);
    longer->suffix = g_strconcat(start->suffix, is_chosen && *slug ? "-" : NULL, slug, NULL);
    return longer;
}

bool profile_check_arguments(const Profile *profile, const char *arguments, GError **error)
{
    return strlen(arguments) <= (size_t)LONGEST_ARGUMENTS_KIB << 10 ||
           profile_refuse(profile, error, "its arguments are over the limit of %d KiB",
                          LONGEST_ARGUMENTS_KIB);
}

GPtrArray *profile_select(const Profile *profile, const GPtrArray *choices, GError **error)
{
    const xmlNode *settings = node_child(profile->definition->root, "TestSettings");
    if (!node_limit_children(settings, "Option", MOST_OPTIONS, error))
        return NULL;
    for_each(const OptionChoice, choice, choices) {
        g_autoptr(GPtrArray) known = texts_new();
        const xmlNode *option = node_child(settings, "Option");
        for (; option && !is_named(option, choice->name); option = node_next(option, "Option"))
            g_ptr_array_add(known, name_of(option));
        if (!option)
            return null_after(
                refuse_unknown(profile, "there is no option", choice->name, known, error));
    }

    g_autoptr(GPtrArray) selections = g_ptr_array_new_with_free_func(selection_free);
    Selection *none = g_new(Selection, 1);
    *none = (Selection){ g_strdup(""), g_strdup(""), g_strdup("") };
    g_ptr_array_add(selections, none);
    node_foreach(node, settings, "Option") {
        bool is_chosen = false;
        g_autoptr(GPtrArray) entries = choose_entries(profile, node, choices, &is_chosen, error);
        if (!entries)
            return NULL;
        /* Each selection is replaced by one for each entry. */
        guint count = selections->len;
        if (count * entries->len > MOST_SELECTIONS)
            return null_after(profile_refuse(profile, error,
                                             "the options make over %d workloads; choose fewer",
                                             MOST_SELECTIONS));
        for (guint i = 0; i < count; i++)
            for_each(const OptionChoice, entry, entries) {
                Selection *longer = extend(selections->pdata[i], node, entry, is_chosen);
                g_ptr_array_add(selections, longer);
                if (!profile_check_arguments(profile, longer->arguments, error))
                    return NULL;
            }
        g_ptr_array_remove_range(selections, 0, count);
    }
    return g_steal_pointer(&selections);
}

GPtrArray *profile_read_choices(const xmlNode *node, GError **error)
{
    if (!node_limit_children(node, "option", MOST_CHOICES, error))
        return NULL;
    GPtrArray *choices = option_choices_new();
    node_foreach(each, node, "option")
        option_choices_add(choices, node_attribute(each, "name"), node_attribute(each, "value"));
    return choices;
}
