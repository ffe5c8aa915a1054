#include "report/repeat.h"

#include "study/catalog.h"

#include <string.h>

#define LONGEST_UNBROKEN_LINE 64
/* A study's file may ask for a finer one than --precision takes. */
#define FINEST_PRECISION_OPTION 0.0001
#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.,:/@"

static const json_t *recorded(const RunData *run, const char *key)
{
    return json_object_get(run->record.resolved_study, key);
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static void add_word(GString *command, const char *before, const char *word)
{
    bool is_plain = *word && !word[strspn(word, PLAIN_CHARACTERS)];
    g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append_printf(command, "%s%s", before, quoted);
}

static void add_flag(GString *command, const char *name)
{
    const char *line = strrchr(command->str, '\n');
    bool is_full = strlen(line ? line : command->str) > LONGEST_UNBROKEN_LINE;
    g_string_append_printf(command, "%s--%s", is_full ? " \\\n    " : " ", name);
}

/* The store may be someone else's, so no value may pass for an option. */
static void add_option(GString *command, const char *name, const char *value)
{
    if (!value)
        return;
    add_flag(command, name);
    add_word(command, *value == '-' ? "=" : " ", value);
}

static void add_number(GString *command, const char *name, double value, const char *unit)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    add_flag(command, name);
    g_string_append_printf(command, " %s%s",
                           g_ascii_formatd(digits, sizeof(digits), "%.10g", value), unit);
}

/* The texts of an array, or the names of its objects. They stay the run's. */
static const char **list_names(const RunData *run, const char *key)
{
    const json_t *array = recorded(run, key);
    const char **names = g_new0(const char *, json_array_size(array) + 1);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        names[i] = json_is_object(item) ? text_at(item, "name") : json_string_value(item);
    }
    return names;
}

static void add_list(GString *command, const char *option, const RunData *run, const char *key)
{
    g_autofree const char **names = list_names(run, key);
    for (const char **name = names; *name; name++)
        add_option(command, option, *name);
}

const char *repeat_source(const RunData *run)
{
    const char *file = json_string_value(recorded(run, "file"));
    const char *source = json_string_value(recorded(run, "source"));
    return file && g_strcmp0(catalog_study_source(file), source) != 0 ? source : NULL;
}

/* Only a built-in one: a file's would have this read the files that a store names. */
static Study *load_whole_study(const RunData *run, const char *file)
{
    const char *source = catalog_study_source(file);
    if (!source || repeat_source(run) || json_is_string(recorded(run, "profiles")))
        return NULL;
    g_autofree const char **places = list_names(run, "places");
    g_autofree const char **sides = list_names(run, "sides");
    g_autofree const char **kernels = list_names(run, "kernels");
    const StudyOverrides overrides = {
        .places = places,
        .sides = sides,
        .kernels = kernels,
        .windows = json_string_value(recorded(run, "windows")),
    };
    return study_load_text(file, source, &overrides, NULL);
}

/* With --windows a study is refused for its Linux parameters, unless those columns are left out. */
static void add_null(GString *command, const RunData *run, const Study *whole)
{
    if (!whole && json_is_string(recorded(run, "windows")))
        add_option(command, "configuration", run->record.baseline);
    add_flag(command, "null");
}

/* A choice can only narrow a study, so as many as it has are all of them. */
static void add_choices(GString *command, const RunData *run, const char *file)
{
    g_autoptr(Study) whole = load_whole_study(run, file);
    add_list(command, "place", run, "places");
    add_list(command, "side", run, "sides");
    add_list(command, "kernel", run, "kernels");
    if (!whole || g_strcmp0(whole->baseline->name, run->record.baseline) != 0)
        add_option(command, "baseline", run->record.baseline);
    if (json_is_true(recorded(run, "null")))
        add_null(command, run, whole);
    else if (!whole ||
             whole->configurations->len != json_array_size(recorded(run, "configurations")))
        add_list(command, "configuration", run, "configurations");
    if (!whole || whole->workloads->len != json_array_size(recorded(run, "workloads")))
        add_list(command, "workload", run, "workloads");
}

static void add_method(GString *command, const RunData *run)
{
    const json_t *method = recorded(run, "method");
    json_int_t rounds = json_integer_value(json_object_get(method, "rounds"));
    json_int_t budget_s = json_integer_value(json_object_get(method, "budget_s"));
    add_option(command, "size", text_at(method, "size"));
    if (rounds > 0)
        add_number(command, "rounds", (double)rounds, "");
    if (run->record.precision >= FINEST_PRECISION_OPTION)
        add_number(command, "precision", 100 * run->record.precision, "");
    if (budget_s > 0 && budget_s % 3600 == 0)
        add_number(command, "budget", (double)budget_s / 3600, "h");
    else if (budget_s > 0)
        add_number(command, "budget", (double)budget_s, "s");
    add_number(command, "seed", run->record.seed, "");
}

char *repeat_command(const RunData *run)
{
    const char *file = json_string_value(recorded(run, "file"));
    if (!file)
        return NULL;
    GString *command = g_string_new("vmtax run");
    add_word(command, *file == '-' ? " ./" : " ", file);
    static const char *const as_recorded[] = { "connect", "windows", "profiles", "downloads" };
    for (size_t i = 0; i < G_N_ELEMENTS(as_recorded); i++)
        add_option(command, as_recorded[i], json_string_value(recorded(run, as_recorded[i])));
    add_choices(command, run, file);
    add_method(command, run);
    json_int_t lease_s = json_integer_value(recorded(run, "lease_s"));
    if (lease_s > 0)
        add_number(command, "lease", (double)lease_s, "s");
    const char *boot_method = text_at(recorded(run, "boots"), "method");
    add_option(command, "boot-method", boot_method);
    if (boot_method)
        add_flag(command, "reboot");
    return g_string_free(command, false);
}
