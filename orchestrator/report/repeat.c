/* Turns a run's record back into options, leaving out the choices that its study makes anyway. */
#include "report/repeat.h"

#include "base/base.h"
#include "study/catalog.h"

#define LONGEST_UNBROKEN_LINE 64
/* A study's file may ask for a finer one than --precision takes. */
#define FINEST_PRECISION_OPTION 0.0001
#define PLAIN_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+.,:/@"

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

static void add_list(GString *command, const char *option, const char *const *values)
{
    for_each_text(value, values)
        add_option(command, option, value);
}

const char *repeat_source(const RunData *run)
{
    const RunSpec *spec = run->spec;
    bool is_of_a_file =
        spec->file && g_strcmp0(catalog_study_source(spec->file), spec->source) != 0;
    return is_of_a_file ? spec->source : NULL;
}

/*
 * The study before any choice narrowed it. Only a built-in one is loaded, since a file's would
 * have this program read the files that someone else's store names.
 */
static Study *load_whole_study(const RunData *run)
{
    const StudyOverrides *options = &run->spec->options;
    const char *source = catalog_study_source(run->spec->file);
    if (!source || repeat_source(run) || options->profiles)
        return NULL;
    const StudyOverrides widening = {
        .places = options->places,
        .sides = options->sides,
        .kernels = options->kernels,
        .windows = options->windows,
    };
    return study_load_text(run->spec->file, source, &widening, NULL);
}

/* A choice can only narrow a study, so as many as it has are all of them. */
static void add_choices(GString *command, const RunData *run)
{
    const StudyOverrides *options = &run->spec->options;
    g_autoptr(Study) whole = load_whole_study(run);
    add_list(command, "place", options->places);
    add_list(command, "side", options->sides);
    add_list(command, "kernel", options->kernels);
    if (!whole || g_strcmp0(whole->baseline->name, run->record.baseline) != 0)
        add_option(command, "baseline", run->record.baseline);
    /* --windows refuses a study's Linux parameters, unless their configurations are left out. */
    if (options->is_null && options->windows && !whole)
        add_option(command, "configuration", run->record.baseline);
    if (options->is_null)
        add_flag(command, "null");
    else if (!whole || whole->configurations->len != run->spec->configuration_count)
        add_list(command, "configuration", options->configurations);
    if (!whole || whole->workloads->len != run->spec->workload_count)
        add_list(command, "workload", options->workload_names);
}

char *repeat_command(const RunData *run)
{
    const RunSpec *spec = run->spec;
    if (!spec->file)
        return NULL;
    GString *command = g_string_new("vmtax run");
    add_word(command, *spec->file == '-' ? " ./" : " ", spec->file);
    add_option(command, "connect", spec->connect);
    add_option(command, "windows", spec->options.windows);
    add_option(command, "profiles", spec->options.profiles);
    add_option(command, "downloads", spec->downloads);
    add_choices(command, run);

    const StudyOverrides *options = &run->spec->options;
    add_option(command, "size", run_spec_common_size(spec));
    if (options->rounds > 0)
        add_number(command, "rounds", options->rounds, "");
    if (run->record.precision >= FINEST_PRECISION_OPTION)
        add_number(command, "precision", 100 * run->record.precision, "");
    if (options->budget_s > 0 && options->budget_s % 3600 == 0)
        add_number(command, "budget", (double)options->budget_s / 3600, "h");
    else if (options->budget_s > 0)
        add_number(command, "budget", (double)options->budget_s, "s");
    add_number(command, "seed", run->record.seed, "");
    add_option(command, "guest-boots", options->guest_boots);
    if (options->counts_exits)
        add_flag(command, "count-exits");

    if (spec->lease_s > 0)
        add_number(command, "lease", spec->lease_s, "s");
    add_option(command, "boot-method", spec->boot_method);
    if (spec->boot_method)
        add_flag(command, "reboot");
    return g_string_free(command, false);
}
