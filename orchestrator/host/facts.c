/* The files may be a guest's, so every string taken from them is bounded and made printable. */
#include "host/facts.h"

#include "base/base.h"
#include "base/pattern.h"

#define MAX_LINE_LENGTH 8192
#define MAX_VULNERABILITIES 256
#define MACHINE_ID_PATTERN "^(?!0{32})[0-9a-f]{32}\\z"

#define HOSTNAME_PATH "/proc/sys/kernel/hostname"
#define RELEASE_PATH "/proc/sys/kernel/osrelease"
#define BUILD_PATH "/proc/sys/kernel/version"
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define MACHINE_ID_PATH "/etc/machine-id"
#define DBUS_MACHINE_ID_PATH "/var/lib/dbus/machine-id"
#define VULNERABILITY_PREFIX CPU_DIRECTORY "/vulnerabilities/"
#define SMT_ACTIVE_PATH CPU_DIRECTORY "/smt/active"
#define CLOCKS_PATH "/sys/devices/system/clocksource/clocksource0/available_clocksource"
#define BIOS_VENDOR_PATH "/sys/class/dmi/id/bios_vendor"
#define SYSTEM_VENDOR_PATH "/sys/class/dmi/id/sys_vendor"
#define PRODUCT_PATH "/sys/class/dmi/id/product_name"
#define EPT_PATH "/sys/module/kvm_intel/parameters/ept"
#define NPT_PATH "/sys/module/kvm_amd/parameters/npt"
#define POLICY_CPUS_PATTERN EACH_POLICY "/affected_cpus"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
static const char *const other_patterns[] = {
    "/proc/cmdline",
    "/proc/cpuinfo",
    "/proc/meminfo",
    HOSTNAME_PATH,
    RELEASE_PATH,
    BUILD_PATH,
    BOOT_ID_PATH,
    MACHINE_ID_PATH,
    DBUS_MACHINE_ID_PATH,
    CPU_DIRECTORY "/online",
    CPU_DIRECTORY "/cpu[0-9]*/topology/thread_siblings_list",
    CPU_DIRECTORY "/cpu[0-9]*/topology/physical_package_id",
    CPU_DIRECTORY "/cpu[0-9]*/cache/index3/shared_cpu_list",
    ISOLATED_CPUS_PATH,
    EFFICIENT_CPUS_PATH,
    LOW_POWER_CPUS_PATH,
    NODE_DIRECTORY "/node[0-9]*/cpulist",
    NODE_DIRECTORY "/node[0-9]*/meminfo",
    VULNERABILITY_PREFIX "*",
    SMT_ACTIVE_PATH,
    CLOCKS_PATH,
    BIOS_VENDOR_PATH,
    SYSTEM_VENDOR_PATH,
    PRODUCT_PATH,
    EPT_PATH,
    NPT_PATH,
    POLICY_CPUS_PATTERN,
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

/* A kernel that was built on the spot has its builder's time and more in BUILD_PATH. */
const char *const facts_identifying_paths[] = {
    HOSTNAME_PATH, BUILD_PATH, BOOT_ID_PATH, MACHINE_ID_PATH, DBUS_MACHINE_ID_PATH, NULL,
};

GStrv facts_list_patterns(void)
{
    GPtrArray *patterns = texts_new();
    for_each_row(pattern, other_patterns)
        texts_add_once(patterns, *pattern);
    knob_foreach(id)
        texts_add_once(patterns, knob_table[id].path);
    return texts_end(patterns);
}

static char *first_line(const char *text)
{
    if (!text)
        return g_strdup("");
    return g_strstrip(text_printable(text, (gssize)MIN(strcspn(text, "\n"), MAX_LINE_LENGTH)));
}

char *facts_line(const Facts *facts, const char *path)
{
    return first_line(g_hash_table_lookup(facts->files, path));
}

/* A policy outlives its CPUs, and then names none. A host without any lacks the first one's file.
 */
static GStrv list_policy_paths(const Facts *facts, const char *name)
{
    GPtrArray *paths = texts_new();
    table_foreach(path, cpus, facts->files) {
        if (!knob_path_matches(POLICY_CPUS_PATTERN, path) || !g_ascii_isdigit(*(char *)cpus))
            continue;
        g_autofree char *policy = g_path_get_dirname(path);
        texts_add(paths, "%s%s", policy, name);
    }
    if (paths->len == 0)
        texts_add(paths, CPU_DIRECTORY "/cpufreq/policy0%s", name);
    return texts_end_sorted(paths);
}

GStrv facts_knob_paths(const Facts *facts, KnobId id)
{
    const char *path = knob_table[id].path;
    if (!knob_is_per_cpu(id))
        return g_strdupv((char *[]){ (char *)path, NULL });
    if (g_str_has_prefix(path, EACH_POLICY))
        return list_policy_paths(facts, path + strlen(EACH_POLICY));
    GPtrArray *paths = texts_new();
    cpuset_foreach(cpu, &facts->topology.online)
        texts_add(paths, CPU_DIRECTORY "/cpu%d%s", cpu, path + strlen(EACH_CPU));
    return texts_end(paths);
}

char *facts_knob_file(const Facts *facts, KnobId id, const char *path)
{
    char *line = facts_line(facts, path);
    if (knob_table[id].kind == KNOB_BRACKETED_CHOICE)
        knob_keep_chosen(line);
    return line;
}

char *facts_knob(const Facts *facts, KnobId id)
{
    g_auto(GStrv) paths = facts_knob_paths(facts, id);
    GPtrArray *distinct = texts_new();
    for (char **path = paths; *path; path++) {
        g_autofree char *value = facts_knob_file(facts, id, *path);
        texts_add_once(distinct, value);
    }
    return texts_join(distinct, ",");
}

/* Looks no further than the first CPU, whose block ends with an empty line. */
static char *cpuinfo_field(const Facts *facts, const char *key)
{
    const char *line = g_hash_table_lookup(facts->files, "/proc/cpuinfo");
    size_t length = strlen(key);
    while (line && *line && *line != '\n') {
        if (strncmp(line, key, length) == 0) {
            const char *colon = line + length + strspn(line + length, " \t");
            if (*colon == ':')
                return first_line(colon + 1);
        }
        line = strchrnul(line, '\n');
        line += *line == '\n';
    }
    return g_strdup("");
}

/* A keyed hash, as machine-id(5) asks of anything that may leave the machine. */
static char *derive_machine_id(const Facts *facts)
{
    g_autofree char *id = facts_line(facts, MACHINE_ID_PATH);
    g_autofree char *dbus_id = facts_line(facts, DBUS_MACHINE_ID_PATH);
    g_autofree char *product = facts_line(facts, PRODUCT_PATH);
    /* The last resort is what any user can read, so that root and others see the same machine. */
    g_autofree char *visible = g_strjoin("\n", facts->name, facts->cpu_model, product, NULL);
    const char *identity = visible;
    if (pattern_matches(MACHINE_ID_PATTERN, id))
        identity = id;
    else if (pattern_matches(MACHINE_ID_PATTERN, dbus_id))
        identity = dbus_id;
    g_autofree char *hex = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)identity,
                                                     strlen(identity), "vmtax host", -1);
    return text_uuid_from_hash(hex);
}

static bool line_contains(const Facts *facts, const char *path, const char *part)
{
    g_autofree char *line = facts_line(facts, path);
    return strstr(line, part) != NULL;
}

static bool detect_emulation(const Facts *facts)
{
    if (strstr(facts->cpu_model, "QEMU TCG"))
        return true;
    if (line_contains(facts, CLOCKS_PATH, "kvm-clock") ||
        line_contains(facts, CLOCKS_PATH, "hyperv") || line_contains(facts, CLOCKS_PATH, "xen"))
        return false;

    /* Bochs copies a real CPU in full. Older QEMU firmware goes by its name too. */
    bool says_bochs = line_contains(facts, BIOS_VENDOR_PATH, "Bochs") ||
                      line_contains(facts, SYSTEM_VENDOR_PATH, "Bochs");
    if (says_bochs && !facts_has_cpu_flag(facts, "hypervisor"))
        return true;

    /* A KVM guest can be denied its clock and its flag, but TCG has neither of these features. */
    bool is_qemu = says_bochs || line_contains(facts, SYSTEM_VENDOR_PATH, "QEMU") ||
                   line_contains(facts, PRODUCT_PATH, "Standard PC (") ||
                   line_contains(facts, PRODUCT_PATH, "KVM");
    return is_qemu && !facts_has_cpu_flag(facts, "tsc_deadline_timer") &&
           !facts_has_cpu_flag(facts, "pcid");
}

Facts *facts_from_files(GHashTable *files, GError **error)
{
    g_autoptr(Facts) facts = g_new0(Facts, 1);
    facts->files = g_hash_table_ref(files);
    if (!sysfs_read_topology(files, &facts->topology, error))
        return NULL;

    g_autofree char *flags = cpuinfo_field(facts, "flags");
    facts->cpu_flags = g_strsplit(flags, " ", -1);
    facts->cpu_model = cpuinfo_field(facts, "model name");
    facts->microcode = cpuinfo_field(facts, "microcode");
    facts->name = facts_line(facts, HOSTNAME_PATH);
    facts->machine_id = derive_machine_id(facts);
    facts->boot_id = facts_line(facts, BOOT_ID_PATH);
    facts->kernel = facts_line(facts, RELEASE_PATH);
    facts->command_line = facts_line(facts, "/proc/cmdline");
    facts->flush_mode = facts_line(facts, FLUSH_MODE_PATH);
    facts->smt_control = facts_line(facts, SMT_CONTROL_PATH);
    facts->smt_active = line_contains(facts, SMT_ACTIVE_PATH, "1");
    facts->smt_is_switchable = g_str_equal(facts->smt_control, facts->smt_active ? "on" : "off");
    knob_foreach(id) {
        g_autofree char *value = facts_knob(facts, id);
        facts->knobs.values[id] = knob_parse(id, value);
    }
    facts->vulnerabilities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    table_foreach(path, content, files) {
        g_autofree char *name =
            pattern_fetch("^" VULNERABILITY_PREFIX "([-0-9A-Z_a-z]{1,64})\\z", path, 1);
        if (name && g_hash_table_size(facts->vulnerabilities) < MAX_VULNERABILITIES)
            g_hash_table_insert(facts->vulnerabilities, g_strdup(name), first_line(content));
    }
    facts->has_kvm = (facts_has_cpu_flag(facts, "vmx") && g_hash_table_contains(files, EPT_PATH)) ||
                     (facts_has_cpu_flag(facts, "svm") && g_hash_table_contains(files, NPT_PATH));
    facts->is_emulated = detect_emulation(facts);
    return g_steal_pointer(&facts);
}

void facts_free(Facts *facts)
{
    if (!facts)
        return;
    g_hash_table_unref(facts->files);
    g_free(facts->name);
    g_free(facts->machine_id);
    g_free(facts->boot_id);
    g_free(facts->kernel);
    g_free(facts->command_line);
    g_free(facts->cpu_model);
    g_free(facts->microcode);
    g_free(facts->flush_mode);
    g_free(facts->smt_control);
    g_strfreev(facts->cpu_flags);
    g_clear_pointer(&facts->vulnerabilities, g_hash_table_unref);
    topology_clear(&facts->topology);
    topology_clear(&facts->with_smt);
    g_free(facts);
}

const Topology *facts_full_topology(const Facts *facts)
{
    return facts->with_smt.cores ? &facts->with_smt : &facts->topology;
}

bool facts_has_parameter(const Facts *facts, const char *parameter)
{
    g_autofree char *line = g_strdelimit(g_strdup_printf(" %s ", facts->command_line), "\t", ' ');
    g_autofree char *word = g_strdup_printf(" %s ", parameter);
    const char *found = strstr(line, word);
    const char *end = strstr(line, " -- ");
    return found && (!end || found < end);
}

bool facts_has_cpu_flag(const Facts *facts, const char *flag)
{
    return g_strv_contains(TEXTS(facts->cpu_flags), flag);
}

const char *facts_vulnerability(const Facts *facts, const char *name)
{
    return g_hash_table_lookup(facts->vulnerabilities, name);
}

GStrv facts_vulnerability_names(const Facts *facts)
{
    GPtrArray *names = texts_new();
    table_foreach(name, line, facts->vulnerabilities)
        g_ptr_array_add(names, g_strdup(name));
    return texts_end_sorted(names);
}

/* Of a list of choices such as "always [madvise] never", only the chosen one is kept. */
static const char *read_chosen(const Facts *facts, const char *path, Arena *arena)
{
    char *line = arena_keep(arena, facts_line(facts, path));
    knob_keep_chosen(line);
    return line;
}

FactsRecord facts_describe(const Facts *facts, Arena *arena)
{
    const FactsRecord record = {
        .kernel = facts->kernel,
        .kernel_build = read_chosen(facts, BUILD_PATH, arena),
        .command_line = facts->command_line,
        .boot_id = facts->boot_id,
        .cpu_model = facts->cpu_model,
        .microcode = facts->microcode,
        .cpu_flags = TEXTS(facts->cpu_flags),
        .flush_mode = facts->flush_mode,
        .smt_control = facts->smt_control,
        .smt_active = facts->smt_active ? FLAG_YES : FLAG_NO,
        .online_cpus = arena_keep(arena, cpuset_format(&facts->topology.online)),
        .emulated = facts->is_emulated ? FLAG_YES : FLAG_NO,
        .vulnerabilities = arena_keep_json(arena, json_object()),
        .all = arena_keep_json(arena, json_object()),
    };
    plain_knob_foreach(id)
        text_map_set(record.all, knob_key(id), arena_keep(arena, facts_knob(facts, id)));
    text_map_set(record.all, "ept", read_chosen(facts, EPT_PATH, arena));
    text_map_set(record.all, "npt", read_chosen(facts, NPT_PATH, arena));
    g_auto(GStrv) names = facts_vulnerability_names(facts);
    for (char **name = names; *name; name++)
        text_map_set(record.vulnerabilities, *name, facts_vulnerability(facts, *name));
    return record;
}

json_t *facts_to_json(const Facts *facts)
{
    g_auto(Arena) arena = { 0 };
    const FactsRecord record = facts_describe(facts, &arena);
    return fields_write(facts_record_fields, &record);
}
