/* A judge says EFFECT_IGNORED only where it is certain, since that drops a configuration. */
#include "host/witnesses.h"

#include "base/pattern.h"
#include "host/mitigations.h"
#include "host/sysfs-topology.h"
#include "mitigation/parameters.h"
#include "mitigation/spelling.h"

#include <string.h>

#define CPU_LIST "\\d+(-\\d+)?(,\\d+(-\\d+)?)*"
#define POOLS "/sys/kernel/mm/hugepages/hugepages-"
#define NOT_ENHANCED "^\\w+: (?!Enhanced|eIBRS)[^;,]*"

/* How the line of a mitigation that is on names the variant that a parameter asks for. */
static const struct {
    const char *parameters;
    const char *pattern;
} variants[] = {
    { "spectre_v2=retpoline spectre_v2=retpoline,generic", NOT_ENHANCED "[Rr]etpoline" },
    { "spectre_v2=retpoline,lfence spectre_v2=retpoline,amd", NOT_ENHANCED "(LFENCE|AMD)" },
    { "spectre_v2=ibrs", "^Mitigation: IBRS" },
    { "spectre_v2=eibrs", "Enhanced (/ Automatic )?IBRS(?! \\+)|eIBRS with" },
    { "spectre_v2=eibrs,lfence", "IBRS ?\\+ ?LFENCE" },
    { "spectre_v2=eibrs,retpoline", "IBRS \\+ Retpolines" },
    { "spec_store_bypass_disable=on", "disabled$" },
    { "spec_store_bypass_disable=prctl", "prctl$" },
    { "spec_store_bypass_disable=seccomp", "seccomp$" },
    { "l1tf=flush l1tf=flush,nowarn kvm_intel.vmentry_l1d_flush=cond", "VMX: conditional" },
    { "l1tf=flush,nosmt", "VMX: conditional cache flushes, SMT disabled" },
    { "kvm_intel.vmentry_l1d_flush=always", "VMX: cache flushes" },
    { "l1tf=full l1tf=full,force", "VMX: cache flushes, SMT disabled" },
    { "retbleed=unret", "untrained return thunk" },
    { "retbleed=ibpb", "IBPB" },
    { "retbleed=stuff", "Stuffing" },
    { "spec_rstack_overflow=safe-ret", ": [Ss]afe RET" },
    { "spec_rstack_overflow=ibpb", "IBPB(?! on VMEXIT)" },
    { "spec_rstack_overflow=ibpb-vmexit", "IBPB on VMEXIT|Reduced Speculation" },
    { "indirect_target_selection=stuff", "Stuffing" },
    { "tsa=user", "user/kernel boundary" },
    { "tsa=vm", ": VM" },
};

static Effect effect_of(bool is_taken)
{
    return is_taken ? EFFECT_TAKEN : EFFECT_IGNORED;
}

static const char *find_variant(const char *parameter)
{
    for (size_t i = 0; i < G_N_ELEMENTS(variants); i++)
        if (mitigation_list_has(variants[i].parameters, parameter))
            return variants[i].pattern;
    return NULL;
}

static Effect judge_variant(const Testimony *testimony)
{
    MitigationState state =
        facts_mitigation_state(testimony->facts, parameter_mitigation(testimony->parameter));
    bool is_named = pattern_matches(find_variant(testimony->parameter), testimony->line);
    return is_named || state == STATE_ON ? effect_of(is_named) : EFFECT_UNSEEN;
}

/* As the kernel reads a boolean, by its first letters. A bare name is a yes. */
static Effect judge_boolean(const Testimony *testimony)
{
    bool is_set = g_str_equal(testimony->line, "Y");
    if (pattern_matches("(?i)^($|[yt1]|on)", testimony->value))
        return effect_of(is_set);
    if (pattern_matches("(?i)^([nf0]|of)", testimony->value))
        return effect_of(!is_set);
    return EFFECT_UNSEEN;
}

/* A negative number is left out, since it often asks a module to choose one by itself. */
static bool parse_number(const char *text, guint64 *number)
{
    char *end = NULL;
    *number = g_ascii_strtoull(text, &end, 0);
    return g_ascii_isdigit(*text) && !*end;
}

/* A file that holds a boolean, a number, a text, or choices such as "always [madvise] never". */
static Effect judge_setting(const Testimony *testimony)
{
    if (mitigation_list_has("Y N", testimony->line))
        return judge_boolean(testimony);
    guint64 asked = 0;
    guint64 shown = 0;
    if (parse_number(testimony->value, &asked) && parse_number(testimony->line, &shown))
        return effect_of(asked == shown);
    g_autofree char *chosen = pattern_fetch("\\[(\\S+)\\]", testimony->line, 1);
    if (g_str_equal(chosen ? chosen : testimony->line, testimony->value))
        return EFFECT_TAKEN;
    return chosen && mitigation_list_has(testimony->line, testimony->value) ? EFFECT_IGNORED
                                                                            : EFFECT_UNSEEN;
}

static Effect judge_forced_splitting(const Testimony *testimony)
{
    return effect_of(g_str_equal(testimony->line, "Y"));
}

static Effect judge_balancing(const Testimony *testimony)
{
    return effect_of(g_str_equal(testimony->line, "0") == g_str_equal(testimony->value, "disable"));
}

/* The TSC goes by another name until its calibration has been refined. */
static Effect judge_clock(const Testimony *testimony)
{
    const char *clock = g_str_equal(testimony->line, "tsc-early") ? "tsc" : testimony->line;
    return effect_of(g_str_equal(clock, testimony->value));
}

/* The kernel may keep its boot CPU for housekeeping, whatever the list says. */
static Effect judge_cpus(const Testimony *testimony)
{
    CpuSet asked = { 0 };
    CpuSet shown = { 0 };
    if (!cpuset_parse(strpbrk(testimony->value, G_CSET_DIGITS), &asked, NULL))
        return EFFECT_UNSEEN;
    if (!cpuset_parse(testimony->line, &shown, NULL) || cpuset_count(&shown) == 0)
        return EFFECT_IGNORED;
    cpuset_remove(&asked, 0);
    cpuset_remove(&shown, 0);
    return effect_of(cpuset_contains(&shown, &asked));
}

static Effect judge_cpu_count(const Testimony *testimony)
{
    guint64 most = g_ascii_strtoull(testimony->value, NULL, 10);
    return effect_of((guint64)cpuset_count(&testimony->facts->topology.online) <= most);
}

/* The parameter is the flag's name after "no". */
static Effect judge_hidden_flag(const Testimony *testimony)
{
    if (!facts_has_cpu_flag(testimony->facts, "fpu"))
        return EFFECT_UNSEEN;
    return effect_of(!facts_has_cpu_flag(testimony->facts, testimony->parameter + strlen("no")));
}

static Effect judge_forced_smt(const Testimony *testimony)
{
    return effect_of(mitigation_list_has("forceoff notsupported", testimony->line));
}

/* These words turn SMT off only on a CPU that needs it, so SMT that is on disproves nothing. */
static Effect judge_needed_smt(const Testimony *testimony)
{
    bool is_off = mitigation_list_has("off forceoff notsupported", testimony->line);
    return is_off ? EFFECT_TAKEN : EFFECT_UNSEEN;
}

/* The value is a number and then M or G. */
static guint64 parse_page_kib(const char *value)
{
    char *end = NULL;
    guint64 number = g_ascii_strtoull(value, &end, 10);
    return number << (g_ascii_toupper(*end) == 'G' ? 20 : 10);
}

static Effect judge_page_size(const Testimony *testimony)
{
    guint64 kib = g_ascii_strtoull(testimony->path + strlen(POOLS), NULL, 10);
    return effect_of(kib == parse_page_kib(testimony->value));
}

static Effect judge_default_page_size(const Testimony *testimony)
{
    g_autofree char *kib = pattern_capture(
        "^Hugepagesize: *(\\d+) kB", g_hash_table_lookup(testimony->facts->files, testimony->path));
    if (!kib)
        return EFFECT_UNSEEN;
    return effect_of(g_ascii_strtoull(kib, NULL, 10) == parse_page_kib(testimony->value));
}

static const struct {
    const char *pattern; /* for the parameter */
    const char *path;
    Effect (*judge)(const Testimony *testimony);
} files[] = {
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

/* Takes `path`. */
static Witness *witness_new(char *path, Effect (*judge)(const Testimony *), bool is_often_silent)
{
    Witness *witness = g_new(Witness, 1);
    witness->path = path;
    witness->judge = judge;
    witness->is_often_silent = is_often_silent;
    return witness;
}

/* Of sysctl.NAME=VALUE or MODULE.NAME=VALUE; NULL for any other word. */
static char *locate_setting(const char *parameter)
{
    g_autofree char *sysctl = pattern_fetch("^sysctl\\.([^=]+)=", parameter, 1);
    if (sysctl)
        return g_strconcat("/proc/sys/", g_strdelimit(sysctl, ".", '/'), NULL);
    g_autofree char *name = parameter_name(parameter);
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    if (g_strv_length(parts) < 2)
        return NULL;
    return g_strdup_printf("/sys/module/%s/parameters/%s", parts[0], parts[1]);
}

Witness *witness_find(const char *parameter)
{
    g_autofree char *word = parameter_normalize(parameter);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (pattern_matches(files[i].pattern, word))
            return witness_new(g_strdup(files[i].path), files[i].judge, false);
    const Mitigation *mitigation = parameter_mitigation(word);
    if (find_variant(word))
        return witness_new(
            g_strconcat(CPU_DIRECTORY "/vulnerabilities/", mitigation->vulnerability, NULL),
            judge_variant, true);
    if (pattern_matches("=(auto|full),nosmt", word) && parameter_has_known_value(word))
        return witness_new(g_strdup(SMT_CONTROL_PATH), judge_needed_smt, true);
    char *path = mitigation ? NULL : locate_setting(parameter);
    return path ? witness_new(path, judge_setting, true) : NULL;
}

void witness_free(Witness *witness)
{
    if (!witness)
        return;
    g_free(witness->path);
    g_free(witness);
}
