/*
 * A kernel takes most parameters in silence, so each is looked for in the file that shows its
 * effect. A judge for each kind of file says whether it was taken, was ignored or cannot be seen.
 * It says EFFECT_IGNORED only where that is certain, since it drops a configuration.
 */
#include "host/read-back.h"

#include "base/base.h"
#include "base/pattern.h"
#include "host/mitigations.h"
#include "mitigation/parameters.h"

#define CPU_LIST "\\d+(-\\d+)?(,\\d+(-\\d+)?)*"
#define POOLS "/sys/kernel/mm/hugepages/hugepages-"
#define LOG_TIMEOUT_MS 30000
#define LONGEST_LINE 200
/* These may be given several times, once for each size of page. */
#define REPEATABLE "hugepages hugepagesz"
#define UNVERIFIABLE "The %s's %s is not verified: vmtax cannot read back its effect."

typedef enum {
    EFFECT_UNSEEN,
    EFFECT_TAKEN,
    EFFECT_IGNORED,
} Effect;

/* A parameter, and one file that may show its effect. */
typedef struct {
    const char *parameter; /* with '_' in its name */
    const char *value;
    const char *path;
    const char *line; /* the first of that file */
    const Facts *facts;
} Reading;

typedef Effect Judge(const Reading *reading);

/* One word of a command line, and what can be known of its effect. */
typedef struct {
    const char *word;
    const char *path; /* a glob pattern, of whose files one is enough; NULL if none is known */
    Judge *judge;
    bool is_often_silent; /* whether that file tells depends on the kernel or the CPU */
    bool is_overridden;   /* by a later word */
    bool is_unverifiable;
} Parameter;

static Effect effect_of(bool is_taken)
{
    return is_taken ? EFFECT_TAKEN : EFFECT_IGNORED;
}

static Effect judge_variant(const Reading *reading)
{
    MitigationState state =
        mitigations_state(reading->facts, parameter_mitigation(reading->parameter));
    bool is_named = pattern_matches(parameter_variant_pattern(reading->parameter), reading->line);
    return is_named || state == STATE_ON ? effect_of(is_named) : EFFECT_UNSEEN;
}

/* A negative number is left out, since it often asks a module to choose one by itself. */
static bool parse_number(const char *text, guint64 *number)
{
    char *end = NULL;
    *number = g_ascii_strtoull(text, &end, 0);
    return g_ascii_isdigit(*text) && !*end;
}

/* A file that holds a boolean, a number, a text, or choices such as "always [madvise] never". */
static Effect judge_setting(const Reading *reading)
{
    /* The kernel reads a boolean by its first letters. A bare name is a yes. */
    if (mitigation_list_has("Y N", reading->line)) {
        bool is_yes = pattern_matches("(?i)^($|[yt1]|on)", reading->value);
        bool is_no = pattern_matches("(?i)^([nf0]|of)", reading->value);
        return is_yes || is_no ? effect_of(is_yes == (*reading->line == 'Y')) : EFFECT_UNSEEN;
    }
    guint64 asked = 0;
    guint64 shown = 0;
    if (parse_number(reading->value, &asked) && parse_number(reading->line, &shown))
        return effect_of(asked == shown);
    g_autofree char *chosen = pattern_fetch("\\[(\\S+)\\]", reading->line, 1);
    if (g_str_equal(text_or(chosen, reading->line), reading->value))
        return EFFECT_TAKEN;
    return chosen && mitigation_list_has(reading->line, reading->value) ? EFFECT_IGNORED
                                                                        : EFFECT_UNSEEN;
}

static Effect judge_forced_splitting(const Reading *reading)
{
    return effect_of(g_str_equal(reading->line, "Y"));
}

static Effect judge_balancing(const Reading *reading)
{
    return effect_of(g_str_equal(reading->line, "0") == g_str_equal(reading->value, "disable"));
}

/* The TSC goes by another name until its calibration has been refined. */
static Effect judge_clock(const Reading *reading)
{
    const char *clock = g_str_equal(reading->line, "tsc-early") ? "tsc" : reading->line;
    return effect_of(g_str_equal(clock, reading->value));
}

/* The kernel may keep its boot CPU for housekeeping, whatever the list says. */
static Effect judge_cpus(const Reading *reading)
{
    CpuSet asked = { 0 };
    CpuSet shown = { 0 };
    if (!cpuset_parse(strpbrk(reading->value, G_CSET_DIGITS), &asked, NULL))
        return EFFECT_UNSEEN;
    if (!cpuset_parse(reading->line, &shown, NULL) || cpuset_count(&shown) == 0)
        return EFFECT_IGNORED;
    cpuset_remove(&asked, 0);
    cpuset_remove(&shown, 0);
    return effect_of(cpuset_contains(&shown, &asked));
}

static Effect judge_cpu_count(const Reading *reading)
{
    guint64 most = g_ascii_strtoull(reading->value, NULL, 10);
    return effect_of((guint64)cpuset_count(&reading->facts->topology.online) <= most);
}

/* The parameter is the flag's name after "no". */
static Effect judge_hidden_flag(const Reading *reading)
{
    if (!facts_has_cpu_flag(reading->facts, "fpu"))
        return EFFECT_UNSEEN;
    return effect_of(!facts_has_cpu_flag(reading->facts, reading->parameter + strlen("no")));
}

static Effect judge_forced_smt(const Reading *reading)
{
    return effect_of(mitigation_list_has("forceoff notsupported", reading->line));
}

/* These words turn SMT off only on a CPU that needs it, so SMT that is on disproves nothing. */
static Effect judge_needed_smt(const Reading *reading)
{
    bool is_off = mitigation_list_has("off forceoff notsupported", reading->line);
    return is_off ? EFFECT_TAKEN : EFFECT_UNSEEN;
}

/* The value is a number and then M or G. */
static guint64 parse_page_kib(const char *value)
{
    char *end = NULL;
    guint64 number = g_ascii_strtoull(value, &end, 10);
    return number << (g_ascii_toupper(*end) == 'G' ? 20 : 10);
}

static Effect judge_page_size(const Reading *reading)
{
    guint64 kib = g_ascii_strtoull(reading->path + strlen(POOLS), NULL, 10);
    return effect_of(kib == parse_page_kib(reading->value));
}

static Effect judge_default_page_size(const Reading *reading)
{
    g_autofree char *kib = pattern_capture(
        "^Hugepagesize: *(\\d+) kB", g_hash_table_lookup(reading->facts->files, reading->path));
    if (!kib)
        return EFFECT_UNSEEN;
    return effect_of(g_ascii_strtoull(kib, NULL, 10) == parse_page_kib(reading->value));
}

static const struct {
    const char *pattern; /* for the parameter */
    const char *path;
    Judge *judge;
} known_files[] = {
    { "^transparent_hugepage=", "/sys/kernel/mm/transparent_hugepage/enabled", judge_setting },
    { "^numa_balancing=(en|dis)able$", "/proc/sys/kernel/numa_balancing", judge_balancing },
    { "^clocksource=.", "/sys/devices/system/clocksource/clocksource0/current_clocksource",
      judge_clock },
    { "^isolcpus=(([a-z_]+,)*domain,([a-z_]+,)*)?" CPU_LIST "$", ISOLATED_CPUS_PATH, judge_cpus },
    { "^nohz_full=" CPU_LIST "$", CPU_DIRECTORY "/nohz_full", judge_cpus },
    { "^(maxcpus|nr_cpus)=[1-9]\\d*$", CPU_DIRECTORY "/online", judge_cpu_count },
    { "^hugepages=(0|[1-9]\\d*)$", POOLS "*/nr_hugepages", judge_setting },
    { "^hugepagesz=\\d+[MGmg]B?$", POOLS "*/nr_hugepages", judge_page_size },
    { "^default_hugepagesz=\\d+[MGmg]B?$", "/proc/meminfo", judge_default_page_size },
    { "^no(pcid|invpcid|smap|smep|fsgsbase|xsave|xsaves|xsaveopt)$", "/proc/cpuinfo",
      judge_hidden_flag },
    { "^nosmt=force$", SMT_CONTROL_PATH, judge_forced_smt },
    { "^kvm\\.nx_huge_pages=force$", NX_HUGE_PAGES_PATH, judge_forced_splitting },
};

/* Whether a mitigation is on or off is left to mitigations_verify_parameters(). */
static Parameter find_judge(const char *parameter)
{
    g_autofree char *word = parameter_normalize(parameter);
    for_each_row(known, known_files)
        if (pattern_matches(known->pattern, word))
            return (Parameter){ parameter, known->path, .judge = known->judge };

    const Mitigation *mitigation = parameter_mitigation(word);
    g_autofree char *sysctl = pattern_fetch("^sysctl\\.([^=]+)=", parameter, 1);
    g_autofree char *name = parameter_name(parameter);
    g_auto(GStrv) module = g_strsplit(name, ".", 2);
    g_autofree char *path = NULL;
    Judge *judge = judge_setting;
    if (parameter_variant_pattern(word)) {
        path = g_strconcat(CPU_DIRECTORY "/vulnerabilities/", mitigation->vulnerability, NULL);
        judge = judge_variant;
    } else if (pattern_matches("=(auto|full),nosmt", word) && parameter_has_known_value(word)) {
        path = g_strdup(SMT_CONTROL_PATH);
        judge = judge_needed_smt;
    } else if (sysctl) {
        path = g_strconcat("/proc/sys/", g_strdelimit(sysctl, ".", '/'), NULL);
    } else if (!mitigation && g_strv_length(module) == 2) {
        path = g_strdup_printf("/sys/module/%s/parameters/%s", module[0], module[1]);
    }
    return (Parameter){ parameter, g_intern_string(path), judge, .is_often_silent = true };
}

/* Whether it asks only what mitigations_verify_parameters() checks, or lets the kernel choose. */
static bool is_plain_switch(const char *parameter)
{
    if (g_str_has_prefix(parameter, "mitigations="))
        return parameter_has_known_value(parameter);
    if (parameter_turns_off(parameter) ||
        mitigation_list_has("nosmt kvm.nx_huge_pages=auto", parameter))
        return true;
    return parameter_mitigation(parameter) && parameter_has_known_value(parameter) &&
           mitigation_list_has("on full auto", parameter_value(parameter));
}

/* The first of `words`, in the light of those that follow it. */
static Parameter examine(const char *const *words)
{
    Parameter first = find_judge(*words);
    g_autofree char *name = parameter_name(*words);
    const Mitigation *mitigation = parameter_mitigation(*words);
    const char *last = mitigation ? parameters_find(words + 1, mitigation) : NULL;
    if (last) {
        /* A mitigation's last switch may have another name, and leave open what this one did. */
        g_autofree char *last_name = parameter_name(last);
        bool both_turn_off = parameter_turns_off(*words) && parameter_turns_off(last);
        first.is_overridden = true;
        first.is_unverifiable = !both_turn_off && !g_str_equal(name, last_name);
        return first;
    }

    bool is_known = first.path || parameter_has_known_value(*words);
    for_each_text(later, words + 1) {
        g_autofree char *other = parameter_name(later);
        if (is_known && g_str_equal(name, other) && !mitigation_list_has(REPEATABLE, name))
            first.is_overridden = true;
    }
    first.is_unverifiable = !first.path && !is_plain_switch(*words) && !first.is_overridden;
    return first;
}

/* `shown` gets what the files read that speak against the parameter. */
static Effect find_effect(const Parameter *parameter, const Facts *facts, GHashTable *files,
                          GString *shown)
{
    g_autofree char *word = parameter_normalize(parameter->word);
    GHashTable *source =
        g_hash_table_contains(facts->files, parameter->path) ? facts->files : files;
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(source), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next) {
        if (!g_pattern_match_simple(parameter->path, path->data))
            continue;
        const char *content = g_hash_table_lookup(source, path->data);
        g_autofree char *line = g_strstrip(text_printable(content, (gssize)strcspn(content, "\n")));
        const Reading reading = { word, parameter_value(word), path->data, line, facts };
        Effect effect = parameter->judge(&reading);
        if (effect != EFFECT_IGNORED)
            return effect;
        text_append_item(shown, ", and ", "%s ", reading.path);
        if (strchr(content, '\n') || strlen(line) > LONGEST_LINE)
            g_string_append(shown, "says otherwise");
        else
            g_string_append_printf(shown, "reads '%s'", line);
    }
    return shown->len ? EFFECT_IGNORED : EFFECT_UNSEEN;
}

bool read_back_verify(const char *const *parameters, const Facts *facts, GHashTable *files,
                      const char *side, GPtrArray *doubts, GError **error)
{
    g_autofree char *log = g_strdup(text_or(g_hash_table_lookup(files, READ_BACK_LOG), ""));
    g_strdelimit(log, "\"\n", ' ');
    for (; *parameters; parameters++) {
        const char *word = *parameters;
        const Parameter parameter = examine(parameters);
        /* Only a resumed run can still have such a word, since its study is loaded as it was. */
        g_autoptr(GError) slip = NULL;
        if (!parameter_check_spelling(word, &slip))
            return fail(error, "the %s's kernel ignored %s: %s", side, word, slip->message);
        if (parameter.is_unverifiable)
            texts_add(doubts, UNVERIFIABLE, side, word);
        /*
         * The log is no proof that a word did nothing: it also has those that early code picks out
         * of the command line, such as nokaslr, and those that are meant for programs.
         */
        if (parameter.is_unverifiable && !parameter_mitigation(word) &&
            mitigation_list_has(log, word))
            texts_add(doubts,
                      "The %s's kernel logged %s as unknown, so it may have done nothing; "
                      "check its spelling.",
                      side, word);
        if (vectors_dropped_by(word) && !kernel_has_vectors(facts->kernel))
            texts_add(doubts,
                      "The %s's %s is not verified: attack vectors "
                      "came with Linux 6.17, and its kernel is %s.",
                      side, word, facts->kernel);
        if (!parameter.path || parameter.is_overridden)
            continue;
        g_autoptr(GString) shown = g_string_new(NULL);
        Effect effect = find_effect(&parameter, facts, files, shown);
        if (effect == EFFECT_IGNORED)
            return fail(error, "the %s's kernel ignored %s, or something has undone it: %s", side,
                        word, shown->str);
        if (effect == EFFECT_UNSEEN)
            texts_add(doubts, "The %s's %s is not verified: its kernel does not show it in %s.",
                      side, word, parameter.path);
    }
    return true;
}

bool read_back_check_boot(Link *link, const char *const *parameters, const Facts *facts,
                          const char *side, GPtrArray *doubts, GError **ignored, GError **error)
{
    if (!mitigations_verify_parameters(parameters, facts, side, ignored))
        return true;

    GPtrArray *list = texts_new();
    bool needs_log = false;
    for (const char *const *word = parameters; *word; word++) {
        const Parameter parameter = examine(word);
        if (parameter.path)
            texts_add_once(list, parameter.path);
        needs_log |= parameter.is_unverifiable;
    }
    g_auto(GStrv) paths = texts_end(list);
    g_autoptr(GHashTable) files =
        *paths ? link_read_files(link, TEXTS(paths), error)
               : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!files)
        return false;

    /* A kernel before Linux 5.14 logs no such line, and a user may be unable to read the log. */
    if (needs_log) {
        static const char script[] = "dmesg | grep -a -m 1 'Unknown .*command line parameters'";
        const Command command = { (const char *[]){ "sh", "-c", script, NULL },
                                  .timeout_ms = LOG_TIMEOUT_MS };
        g_autoptr(CommandResult) result = link_run(link, &command, error);
        if (!result)
            return false;
        g_hash_table_insert(files, g_strdup(READ_BACK_LOG), g_strdup(result->out->str));
    }
    if (!read_back_verify(parameters, facts, files, side, doubts, ignored))
        g_ptr_array_set_size(doubts, 0);
    return true;
}

/* A sentence on the first of `words` if it is unverifiable, or else if it is uncertain; or NULL. */
static char *describe(const char *const *words, Place place, bool if_unverifiable)
{
    const Parameter parameter = examine(words);
    const char *side = place_names[place];
    if (if_unverifiable)
        return parameter.is_unverifiable ? g_strdup_printf(UNVERIFIABLE, side, *words) : NULL;
    if (vectors_dropped_by(*words))
        return g_strdup_printf("The %s's %s is not verified on a kernel before Linux 6.17.", side,
                               *words);
    if (!parameter.path || !parameter.is_often_silent || parameter.is_overridden)
        return NULL;
    return g_strdup_printf("The %s's %s is not verified unless its kernel shows it in %s.", side,
                           *words, parameter.path);
}

static GStrv describe_study(const Study *study, bool if_unverifiable)
{
    static const Place sides[] = { PLACE_HOST, PLACE_GUEST };
    GPtrArray *sentences = texts_new();
    for_each(const Configuration, configuration, study->configurations) {
        GStrv words[] = { configuration->host_parameters, configuration->guest_parameters };
        for (size_t i = 0; i < G_N_ELEMENTS(sides); i++) {
            for (char **word = words[i]; *word; word++) {
                g_autofree char *sentence = describe(TEXTS(word), sides[i], if_unverifiable);
                if (sentence)
                    texts_add_once(sentences, sentence);
            }
        }
    }
    return texts_end(sentences);
}

GStrv read_back_name_unverifiable(const Study *study)
{
    return describe_study(study, true);
}

GStrv read_back_name_uncertain(const Study *study)
{
    return describe_study(study, false);
}
