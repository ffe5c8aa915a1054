#include "cli/options.h"

#include "base/base.h"
#include "base/files.h"
#include "study/catalog.h"

#include <stddef.h>

#define MOST_ROUNDS 9999
#define SHORTEST_LEASE_S 2
#define LONGEST_LEASE_S 3600

/* GLib's "filename" kinds take any bytes, whatever the locale. */
#define ONCE G_OPTION_ARG_FILENAME
#define REPEATED G_OPTION_ARG_FILENAME_ARRAY
#define SMALL_GUEST (TAKES_TRIAL | TAKES_SHELL)
#define COMMAND_STEPS (TAKES_ADDITIONS | TAKES_TRIAL)
#define COMMAND_FILES (COMMAND_STEPS | TAKES_SHELL)
#define FIELD(name) offsetof(Options, name)

static const struct {
    OptionGroups group;
    char letter;
    const char *name;
    GOptionArg kind;
    size_t field;
    const char *value;
    const char *help;
} option_table[] = {
    { TAKES_CONNECT, 'c', "connect", ONCE, FIELD(connect), "URI",
      "qemu:///system, qemu:///session, qemu:///embed, or qemu+ssh://USER@HOST/system" },
    { TAKES_SNAPSHOT, 0, "snapshot", ONCE, FIELD(snapshot), "FILE",
      "Answer for the host that 'vmtax snapshot' wrote this of" },
    { TAKES_PLAN_FORMAT, 0, "format", ONCE, FIELD(format), "NAME", "text (the default) or json" },
    { TAKES_STORE, 0, "store", ONCE, FIELD(store), "FILE", "The SQLite file of results" },
    { TAKES_FORMAT, 0, "format", ONCE, FIELD(format), "NAME",
      "text, html, markdown, json, csv, benchstat or pts; by default as -o's extension says" },
    { TAKES_GATE, 0, "format", ONCE, FIELD(format), "NAME",
      "text, json, junit or markdown; by default as -o's extension says" },
    { TAKES_GATE, 0, "accept", G_OPTION_ARG_NONE, FIELD(accept), NULL,
      "Make this run's levels the normal ones" },
    { TAKES_GATE, 0, "reason", ONCE, FIELD(reason), "TEXT",
      "Why they are accepted, for the record" },
    { TAKES_LABEL, 0, "label", ONCE, FIELD(label), "LABEL",
      "A name for the run, which every command takes for RUN" },
    { TAKES_CLEAR, 0, "clear", G_OPTION_ARG_NONE, FIELD(clear), NULL,
      "Remove what was given before" },
    { TAKES_RUN_FILTER, 0, "older-than", ONCE, FIELD(older_than), "AGE",
      "Only runs that started before this: 90d, 12h or 2026-01-31" },
    { TAKES_RUN_FILTER, 0, "since", ONCE, FIELD(since), "AGE",
      "Only runs that started since then" },
    { TAKES_RUN_FILTER, 0, "study", ONCE, FIELD(study), "GLOB", "Only runs of this study" },
    { TAKES_RUN_FILTER, 0, "host", ONCE, FIELD(host), "GLOB", "Only runs on this host" },
    { TAKES_RUN_FILTER, 0, "kernel", ONCE, FIELD(kernel_glob), "GLOB",
      "Only runs that found the host on this kernel" },
    { TAKES_RUN_FILTER, 0, "label", ONCE, FIELD(label), "GLOB", "Only runs with this label" },
    { TAKES_RUN_FILTER, 0, "status", ONCE, FIELD(status), "STATUS",
      "running, complete, incomplete, interrupted or failed; only such runs" },
    { TAKES_PRUNING, 0, "forget-history", G_OPTION_ARG_NONE, FIELD(forget_history), NULL,
      "Also remove the runs that 'vmtax check' rests on" },
    { TAKES_REMOVAL, 0, "dry-run", G_OPTION_ARG_NONE, FIELD(dry_run), NULL,
      "Only show what would be removed" },
    { TAKES_REMOVAL, 0, "yes", G_OPTION_ARG_NONE, FIELD(yes), NULL, "Remove without being asked" },
    { TAKES_EXTENSION, 0, "rounds", ONCE, FIELD(rounds), "N",
      "How many rounds to add; by default as many as the run has" },
    { TAKES_EXTENSION, 0, "budget", ONCE, FIELD(budget), "DURATION",
      "A time limit for them; by default the run's own, anew" },
    { TAKES_OUTPUT, 'o', "output", ONCE, FIELD(output), "FILE", "Write here, not to stdout" },
    { TAKES_COLUMNS, 0, "baseline", ONCE, FIELD(baseline), "NAME",
      "The configuration to compare with" },
    { TAKES_COLUMNS | TAKES_CONFIGURATION, 0, "configuration", REPEATED, FIELD(configurations),
      "NAME", "Only this configuration; repeatable" },
    { TAKES_SAMPLE_FILTER, 0, "configuration", REPEATED, FIELD(configurations), "NAME",
      "Only this configuration; repeatable" },
    { TAKES_SAMPLE_FILTER, 0, "round", ONCE, FIELD(round), "N", "Only this round" },
    { TAKES_SAMPLE_FILTER, 0, "status", ONCE, FIELD(status), "STATUS",
      "failed, void, ok, pending or all; by default failed, and with another filter all" },
    { TAKES_PLACE | TAKES_TRIAL, 0, "place", REPEATED, FIELD(places), "PLACE",
      "Run in this place, guest or host; repeatable" },
    { TAKES_PLACE, 0, "side", REPEATED, FIELD(sides), "SIDE",
      "Apply the study's boot parameters only to this kernel: host or guest" },
    { TAKES_PLACE, 0, "kernel", REPEATED, FIELD(kernels), "RELEASE",
      "Run every configuration on this kernel; repeatable" },
    { TAKES_PLACE, 0, "windows", ONCE, FIELD(windows), "IMAGE",
      "The Windows guest: [USER@]TEMPLATE or [USER@]/PATH" },
    { TAKES_PLACE, 0, "boot-method", ONCE, FIELD(boot_method), "NAME",
      "How to reboot the host: kexec, grub or systemd-boot" },
    { TAKES_WORKLOAD, 0, "workload", REPEATED, FIELD(workloads), "GLOB",
      "Only these workloads; repeatable" },
    { TAKES_ADDITIONS, 0, "add", REPEATED, FIELD(added), "WORKLOAD",
      "Also run this workload file or built-in workload; repeatable" },
    { TAKES_ADDITIONS, 0, "command", ONCE, FIELD(command), "COMMAND",
      "Time this command in place of the study's workloads" },
    { COMMAND_FILES, 0, "copy", REPEATED, FIELD(copies), "PATH",
      "Copy this file or directory in; repeatable" },
    { COMMAND_FILES, 0, "packages", REPEATED, FIELD(packages), "NAMES",
      "Debian packages to have in the image; repeatable" },
    { COMMAND_FILES, 0, "setup", REPEATED, FIELD(setups), "COMMAND",
      "Run this first, untimed; repeatable" },
    { COMMAND_FILES, 0, "scratch", ONCE, FIELD(scratch), "SIZE",
      "Disk space to write to; by default 512M" },
    { COMMAND_STEPS, 0, "server", ONCE, FIELD(server), "COMMAND",
      "Have this running while the command does" },
    { COMMAND_STEPS, 0, "ready", ONCE, FIELD(ready), "PORT",
      "The server's TCP port, or a command that succeeds once it answers" },
    { COMMAND_STEPS, 0, "figure", REPEATED, FIELD(figures), "FIGURE",
      "Read NAME,UNIT,lower|higher,PATTERN from the output, not the time; repeatable" },
    { COMMAND_STEPS, 0, "keep", REPEATED, FIELD(kept), "GLOB",
      "Bring these files back after each sample; repeatable" },
    { COMMAND_STEPS, 0, "time-limit", ONCE, FIELD(time_limit), "DURATION",
      "How long the command may take; by default 10m" },
    { COMMAND_STEPS, 0, "name", ONCE, FIELD(name), "NAME",
      "What reports call the command; by default its program" },
    { TAKES_SHELL, 0, "configuration", REPEATED, FIELD(configurations), "NAME",
      "The study's configuration; by default its baseline, or its first guest" },
    { TAKES_SHELL, 0, "place", REPEATED, FIELD(places), "PLACE", "guest (the default) or host" },
    { SMALL_GUEST, 0, "vcpus", ONCE, FIELD(vcpus), "N", "The guest's vCPUs; by default at most 2" },
    { SMALL_GUEST, 0, "memory", ONCE, FIELD(memory), "SIZE", "The guest's memory, such as 8G" },
    { SMALL_GUEST, 0, "yes", G_OPTION_ARG_NONE, FIELD(yes), NULL,
      "Consent to more than 2 vCPUs beside other VMs" },
    { TAKES_TRIAL, 0, "live", G_OPTION_ARG_NONE, FIELD(live), NULL,
      "Show a command's output as it comes" },
    { TAKES_TRIAL, 0, "no-live", G_OPTION_ARG_NONE, FIELD(no_live), NULL,
      "Do not show a workload's" },
    { TAKES_PRINT_STUDY, 0, "print-study", G_OPTION_ARG_NONE, FIELD(print_study), NULL,
      "Print the study with its command and workloads, and run nothing" },
    { TAKES_PROFILES, 0, "profiles", ONCE, FIELD(profiles), "DIRECTORY",
      "Phoronix test profiles, to name and to replace stand-ins" },
    { TAKES_DOWNLOADS, 0, "downloads", ONCE, FIELD(downloads), "DIRECTORY",
      "Look here first for the files that profiles download" },
    { TAKES_SIZE, 0, "size", ONCE, FIELD(size), "SIZE", "smoke, standard or full" },
    { TAKES_METHOD, 0, "rounds", ONCE, FIELD(rounds), "N", "A fixed number of rounds" },
    { TAKES_METHOD, 0, "precision", ONCE, FIELD(precision), "PERCENT",
      "Measure until intervals are this narrow" },
    { TAKES_METHOD, 0, "budget", ONCE, FIELD(budget), "DURATION", "A time limit, such as 1h30m" },
    { TAKES_METHOD, 0, "seed", ONCE, FIELD(seed), "N", "Repeat an earlier run's order" },
    { TAKES_METHOD, 0, "null", G_OPTION_ARG_NONE, FIELD(null), NULL,
      "Run the baseline against itself, to see the host's noise" },
    { TAKES_METHOD, 0, "guest-boots", ONCE, FIELD(guest_boots), "HOW",
      "shared (where configurations can), or one for each" },
    { TAKES_METHOD, 0, "count-exits", G_OPTION_ARG_NONE, FIELD(count_exits), NULL,
      "Count exits by reason in every sample, though that slows each" },
    { TAKES_WATCH, 0, "for", ONCE, FIELD(duration), "DURATION",
      "How long to watch; by default 30s" },
    { TAKES_WATCH, 0, "format", ONCE, FIELD(format), "NAME",
      "text, json or prometheus; by default as -o's extension says" },
    { TAKES_TRUST, 0, "guests", ONCE, FIELD(guests), "TRUST",
      "untrusted (the default) or trusted" },
    { TAKES_TRUST, 0, "host-users", ONCE, FIELD(host_users), "TRUST",
      "untrusted (the default) or trusted; QEMU counts among them" },
    { TAKES_ADVICE, 0, "print-study", G_OPTION_ARG_NONE, FIELD(print_study), NULL,
      "Print a study that prices the advice" },
    { TAKES_DECISION, 0, "format", ONCE, FIELD(format), "NAME",
      "text, html, markdown or json; by default as -o's extension says" },
    { TAKES_SUITE, 0, "suite", ONCE, FIELD(suite), "NAME", "The Debian release to build from" },
    { TAKES_CONSENT, 0, "lease", ONCE, FIELD(lease), "DURATION",
      "Restore the host after this long without word from vmtax" },
    { TAKES_CONSENT, 0, "yes", G_OPTION_ARG_NONE, FIELD(yes), NULL,
      "Consent to changing the host without being asked" },
    { TAKES_CONSENT, 0, "reboot", G_OPTION_ARG_NONE, FIELD(reboot), NULL,
      "Allow the study to reboot the host" },
    { TAKES_AFTER_BOOT, 0, "after-boot", G_OPTION_ARG_NONE, FIELD(after_boot), NULL,
      "For vmtax's own unit, which carries a run on after a reboot" },
    { TAKES_PROBE, 0, "probe", G_OPTION_ARG_NONE, FIELD(probe), NULL,
      "Also try what a first run would, with a tiny guest" },
};

/* GLib's own message would not say what was meant. */
static bool check_long_options(const Subcommand *command, char **argv, GError **error)
{
    const char *known[G_N_ELEMENTS(option_table) + 2] = { "help" };
    for (size_t i = 0, count = 1; i < G_N_ELEMENTS(option_table); i++)
        if (option_table[i].group & command->groups)
            known[count++] = option_table[i].name;
    for (char **word = argv; *word && !g_str_equal(*word, "--"); word++) {
        if (!g_str_has_prefix(*word, "--"))
            continue;
        g_autofree char *name = g_strndup(*word + 2, strcspn(*word + 2, "="));
        if (g_strv_contains(known, name))
            continue;
        if (g_str_equal(name, "snapshot"))
            return refuse(
                error, "nothing can be run on a snapshot; only 'doctor', 'plan' and 'advise' take "
                       "--snapshot");
        const char *nearest = text_nearest(name, known);
        if (nearest)
            return refuse(error, "'%s' has no option --%s; did you mean --%s?", command->name, name,
                          nearest);
        return refuse(error, "'%s' has no option --%s; see 'vmtax %s --help'", command->name, name,
                      command->name);
    }
    return true;
}

static GOptionContext *make_context(const Subcommand *command, Options *options)
{
    GOptionEntry entries[G_N_ELEMENTS(option_table) + 2] = {
        { G_OPTION_REMAINING, .arg = REPEATED, .arg_data = &options->arguments },
    };
    for (size_t i = 0, count = 1; i < G_N_ELEMENTS(option_table); i++)
        if (option_table[i].group & command->groups)
            entries[count++] = (GOptionEntry){
                .long_name = option_table[i].name,
                .short_name = option_table[i].letter,
                .arg = option_table[i].kind,
                .arg_data = (char *)options + option_table[i].field,
                .description = option_table[i].help,
                .arg_description = option_table[i].value,
            };
    g_autofree char *program = g_strconcat("vmtax ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_set_prgname(program);
    GOptionContext *context = g_option_context_new(command->arguments);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, entries, NULL);
    return context;
}

/* NULL for an extension that names none of the command's formats, which gets text. */
static const char *name_format_by_extension(const Subcommand *command, const char *path)
{
    static const struct {
        const char *extension;
        const char *of_report;
        const char *of_check;
    } formats[] = {
        { ".html", "html", NULL },         { ".htm", "html", NULL },
        { ".md", "markdown", "markdown" }, { ".markdown", "markdown", "markdown" },
        { ".json", "json", "json" },       { ".csv", "csv", NULL },
        { ".xml", "pts", "junit" },
    };
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strcasecmp(extension, formats[i].extension) != 0)
            continue;
        if (command->groups & (TAKES_FORMAT | TAKES_DECISION))
            return formats[i].of_report;
        if (command->groups & TAKES_GATE)
            return formats[i].of_check;
        if ((command->groups & TAKES_ADVICE) && g_str_equal(formats[i].of_report, "json"))
            return "json";
    }
    return NULL;
}

bool options_parse(const Subcommand *command, char **argv, Options *options, GError **error)
{
    if (!check_long_options(command, argv, error))
        return false;
    g_autoptr(GOptionContext) context = make_context(command, options);
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse_strv(context, &words, &problem))
        return refuse(error, "%s; %ssee 'vmtax %s --help'", problem->message,
                      command->groups & TAKES_TRIAL ? "a command goes after --; " : "",
                      command->name);
    if (!options->arguments)
        options->arguments = g_new0(char *, 1);
    guint count = g_strv_length(options->arguments);
    for (guint i = 0; argv[i] && !options->has_separator; i++)
        options->has_separator = g_str_equal(argv[i], "--") && g_strv_length(argv + i + 1) == count;
    if (count < command->fewest_arguments || count > command->most_arguments)
        return refuse(error, "usage: vmtax %s %s; see 'vmtax %s --help'", command->name,
                      *command->arguments ? command->arguments : "(no arguments)", command->name);
    if (options->snapshot && (options->connect || options->probe))
        return refuse(error, "%s needs a host, and nothing can be run on a snapshot; leave one out",
                      options->probe ? "--probe" : "--connect");
    if (!options->format && options->output)
        options->format = g_strdup(name_format_by_extension(command, options->output));
    for_each_row(option, option_table) {
        const char *value =
            option->kind == ONCE ? G_STRUCT_MEMBER(char *, options, option->field) : NULL;
        if (value && !*value)
            return refuse(error, "--%s is empty; it takes a %s", option->name, option->value);
    }
    return !(command->groups & TAKES_FORMAT) || report_validate_format(options->format, error);
}

void options_clear(Options *options)
{
    for (size_t i = 0; i < G_N_ELEMENTS(option_table); i++) {
        if (option_table[i].kind == ONCE)
            g_clear_pointer(&G_STRUCT_MEMBER(char *, options, option_table[i].field), g_free);
        else if (option_table[i].kind == REPEATED)
            g_clear_pointer(&G_STRUCT_MEMBER(GStrv, options, option_table[i].field), g_strfreev);
    }
    g_strfreev(options->arguments);
}

static bool parse_whole(const char *option, const char *text, guint64 least, guint64 most,
                        guint64 *value, GError **error)
{
    return g_ascii_string_to_unsigned(text, 10, least, most, value, NULL) ||
           refuse(error, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                  option, least, most, text);
}

OwnCommand options_own_command(const Options *options)
{
    return (OwnCommand){
        .name = options->name,
        .copies = TEXTS(options->copies),
        .packages = TEXTS(options->packages),
        .setups = TEXTS(options->setups),
        .server = options->server,
        .ready = options->ready,
        .figures = TEXTS(options->figures),
        .kept = TEXTS(options->kept),
        .scratch = options->scratch,
        .time_limit = options->time_limit,
    };
}

bool options_check_no_command_parts(const Options *options, GError **error)
{
    for_each_row(option, option_table)
        if ((option->group & COMMAND_STEPS) == COMMAND_STEPS &&
            G_STRUCT_MEMBER(gpointer, options, option->field))
            return refuse(error,
                          "--%s describes a command, and none is given; a workload has such things "
                          "in its file",
                          option->name);
    return true;
}

Study *options_compose_study(const Options *options, const Composition *composition, GError **error)
{
    StudyOverrides overrides = {
        .baseline = options->baseline,
        .workload_globs = TEXTS(options->workloads),
        .configurations = TEXTS(options->configurations),
        .places = TEXTS(options->places),
        .sides = TEXTS(options->sides),
        .kernels = TEXTS(options->kernels),
        .profiles = options->profiles,
        .windows = options->windows,
        .is_null = options->null,
        .counts_exits = options->count_exits,
        .guest_boots = options->guest_boots,
        .size = options->size,
    };
    guint64 rounds = 0;
    if (options->rounds && !parse_whole("rounds", options->rounds, 1, MOST_ROUNDS, &rounds, error))
        return NULL;
    overrides.rounds = (int)rounds;
    if (options->precision) {
        char *end = NULL;
        double percent = g_ascii_strtod(options->precision, &end);
        if (!(percent >= 0.01 && percent <= 50) || (*end && !g_str_equal(end, "%")))
            return null_after(refuse(error,
                                     "--precision takes a percentage from 0.01 to 50, not '%s'",
                                     options->precision));
        overrides.precision = percent / 100;
    }
    if (options->budget && !text_parse_duration(options->budget, &overrides.budget_s, error))
        return null_after(fail_prefix(error, "--budget"));
    Composition sized = *composition;
    sized.vcpus = options->vcpus;
    sized.memory = options->memory;
    return study_compose(&sized, &overrides, error);
}

Study *options_load_study(const Options *options, const char *name, GError **error)
{
    if (!options->command && !options_check_no_command_parts(options, error))
        return NULL;
    OwnCommand command = options_own_command(options);
    command.line = options->command;
    const Composition composition = { name, TEXTS(options->added),
                                      .command = options->command ? &command : NULL };
    return options_compose_study(options, &composition, error);
}

GPtrArray *options_built_in_workloads(const Options *options, GError **error)
{
    WorkloadSize size = SIZE_STANDARD;
    if (options->size && !workload_size_parse(options->size, &size, error))
        return NULL;
    return catalog_matching_workloads(TEXTS(options->workloads), size, error);
}

bool options_seed(const Options *options, uint32_t *seed, GError **error)
{
    guint64 value = g_random_int();
    if (options->seed && !parse_whole("seed", options->seed, 0, UINT32_MAX, &value, error))
        return false;
    *seed = (uint32_t)value;
    return true;
}

bool options_extension(const Options *options, const RunData *run, RunExtension *extension,
                       GError **error)
{
    guint64 rounds = MAX(run->progress.rounds, 1);
    int64_t budget_s = run->spec->options.budget_s;
    if (options->rounds && !parse_whole("rounds", options->rounds, 1, MOST_ROUNDS, &rounds, error))
        return false;
    if (options->budget && !text_parse_duration(options->budget, &budget_s, error))
        return fail_prefix(error, "--budget");
    *extension = (RunExtension){ .first_round = run->progress.rounds + 1,
                                 .last_round = run->progress.rounds + (int)rounds,
                                 .budget_s = run->progress.spent_s + budget_s,
                                 .is_new = true };
    return true;
}

static bool parse_trust(const char *option, const char *text, bool *is_trusted, GError **error)
{
    *is_trusted = text && g_ascii_strcasecmp(text, trust_name(true)) == 0;
    return !text || *is_trusted || g_ascii_strcasecmp(text, trust_name(false)) == 0 ||
           refuse(error, "--%s takes trusted or untrusted, not '%s'", option, text);
}

bool options_trust(const Options *options, Trust *trust, GError **error)
{
    return parse_trust("guests", options->guests, &trust->trusts_guests, error) &&
           parse_trust("host-users", options->host_users, &trust->trusts_host_users, error);
}

bool options_lease(const Options *options, int *lease_s, GError **error)
{
    int64_t seconds = 0;
    if (options->lease && !text_parse_duration(options->lease, &seconds, error))
        return fail_prefix(error, "--lease");
    if (options->lease && (seconds < SHORTEST_LEASE_S || seconds > LONGEST_LEASE_S))
        return refuse(error, "--lease takes from 2s to 1h, not '%s'", options->lease);
    *lease_s = (int)seconds;
    return true;
}

bool options_wants_json(const Options *options, bool *as_json, GError **error)
{
    const char *format = text_or(options->format, "text");
    *as_json = g_ascii_strcasecmp(format, "json") == 0;
    return *as_json || g_ascii_strcasecmp(format, "text") == 0 ||
           refuse(error, "--format takes text or json here, not '%s'", format);
}

char *options_store_path(const Options *options)
{
    return options->store ? g_strdup(options->store) : files_default_store();
}
