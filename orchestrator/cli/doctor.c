/* `doctor` and `snapshot`, which survey a host in the same way and change nothing on it. */
#include "base/base.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "cli/commands.h"
#include "cli/host-advice.h"
#include "cli/terminal.h"
#include "host/boot.h"
#include "host/environment.h"
#include "host/mitigations.h"
#include "host/snapshot.h"
#include "host/survey.h"
#include "image/build.h"
#include "image/source.h"
#include "plan/placement.h"
#include "run/probe.h"

#define NEXT_HEADING "What this host can do next"
#define TO_FIX "  TO FIX:         "

static const char *or_else(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

static void print_cpus(const char *label, const CpuSet *cpus, const char *consequence)
{
    g_autofree char *list = cpuset_format(cpus);
    if (*list)
        print_row(label, "%s; %s", list, consequence);
}

static void print_machine(const Facts *facts)
{
    const Topology *topology = &facts->topology;
    g_autofree char *online = cpuset_format(&topology->online);
    print_row("Host", "%s%s%s", facts->name, facts->is_snapshot ? " (a snapshot)" : "",
              facts->is_emulated ? " (emulated in software)" : "");
    print_row("CPU", "%s, microcode %s", or_else(facts->cpu_model, "unknown"),
              or_else(facts->microcode, "unknown"));
    print_row("Topology", "%d threads (%s) on %u cores in %u NUMA node(s)",
              cpuset_count(&topology->online), online, topology->cores->len, topology->nodes->len);
    CpuSet other_kinds = cores_of_other_kinds(topology);
    CpuSet outside_own = survey_outside_own_cpuset(facts);
    CpuSet outside_libvirt = survey_outside_libvirt_cpuset(facts);
    print_cpus("Other cores", &other_kinds, "hybrid or otherwise unlike the rest, and left out");
    print_cpus("Isolated CPUs", &topology->isolated, "a study with place host leaves them out");
    print_cpus("Not for vmtax", &outside_own, "they are outside the cpuset that it runs in");
    print_cpus("Not for guests", &outside_libvirt, "they are outside libvirt's cpuset");
    print_row("Kernel", "%s", or_else(facts->kernel, "unknown"));
    print_row("SMT", "%s",
              or_else(facts->smt_control, facts->is_snapshot ? "unknown" : "no control"));
    if (g_strcmp0(facts_vulnerability(facts, "l1tf"), "Not affected") != 0)
        print_row("L1D flush mode", "%s",
                  or_else(facts->flush_mode, "none: kvm_intel is not loaded"));
}

static void print_vulnerabilities(const Facts *facts)
{
    g_auto(GStrv) names = facts_vulnerability_names(facts);
    g_autoptr(GString) immune = g_string_new(NULL);
    puts("\nVulnerabilities, in the kernel's words");
    for (char **name = names; *name; name++) {
        const char *line = facts_vulnerability(facts, *name);
        g_autofree char *label = g_strdup_printf("  %-22s ", *name);
        const Mitigation *row = mitigation_of_file(*name);
        MitigationState state = row ? mitigation_classify(row, line) : STATE_UNKNOWN;
        g_autofree char *text = g_strdup_printf("%s [%s]", line, mitigation_state_names[state]);
        if (g_str_equal(line, "Not affected"))
            g_string_append_printf(immune, "%s%s", immune->len ? ", " : "", *name);
        else
            print_hanging(stdout, label, text);
    }
    if (immune->len)
        print_hanging(stdout, "  Not affected:          ", immune->str);
    putchar('\n');
}

static void print_guests(const Facts *survey)
{
    const char *why_emulated = hypervisor_why_emulated(survey);
    const char *limit = survey_get(survey, SURVEY_MOST_VCPUS);
    if (why_emulated)
        print_row("Guests", "emulated in software, since %s", why_emulated);
    else
        print_row("Guests", "run under KVM%s%s%s", limit ? ", with at most " : "",
                  text_or(limit, ""), limit ? " vCPUs" : "");
}

static void print_hypervisor(const HostSession *host)
{
    const Hypervisor *hypervisor = host->hypervisor;
    print_row("libvirt", "%s at %s, with QEMU %s", hypervisor->libvirt_version, hypervisor->uri,
              hypervisor->qemu_version);
    print_guests(host->found);
    g_autoptr(GError) problem = NULL;
    g_autofree char *others = session_other_vms(host, &problem);
    print_row("Other VMs", "%s", others ? or_else(others, "none seen") : problem->message);
}

static void print_boot_methods(const Facts *survey)
{
    const char *label = "Reboots";
    for (const BootMethod *const *method = boot_methods; *method; method++) {
        g_autofree char *name = g_strconcat(SURVEY_BOOT_PREFIX, (*method)->name, NULL);
        const char *verdict = survey_get(survey, name);
        if (!verdict)
            continue;
        print_row(label, "by %s: %s%s", (*method)->name,
                  g_str_has_prefix(verdict, SURVEY_YES) ? "" : "no, ", verdict);
        label = "";
    }
}

static void print_noise(const Facts *survey)
{
    g_auto(GStrv) sentences = environment_name_noise(survey->files, survey);
    for (char **sentence = sentences; *sentence; sentence++)
        print_row(sentence == sentences ? "Noise" : "", "%s", *sentence);
    print_row(*sentences ? "" : "Noise", "'vmtax run STUDY --null' measures it.");
}

static bool print_probe(HostSession *host, bool *works, GError **error)
{
    static const char *const marks[] = {
        [FINDING_WORKS] = "ok: ", [FINDING_REMARK] = "", [FINDING_FAILS] = "TO FIX: "
    };
    fflush(stdout);
    g_autoptr(GPtrArray) findings = probe_host(host, error);
    if (!findings)
        return false;
    terminal_clear_step();
    puts("What a first run would do");
    for_each(const Finding, finding, findings) {
        g_autofree char *label = g_strconcat("  ", finding->subject, NULL);
        print_row(label, "%s%s", marks[finding->kind], finding->text);
        *works &= finding->kind != FINDING_FAILS;
    }
    putchar('\n');
    return true;
}

static void print_files(const Options *options)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GPtrArray) images = sources_list_images();
    g_autofree char *cache = files_cache_path("images");
    g_autofree char *store = options_store_path(options);
    print_row("Images", "%u in %s", images->len, cache);
    if (images->len && !build_check_tools(&problem))
        print_row("", "For any other: %s", problem->message);
    print_row("Store", "%s", store);
}

static bool examine_snapshot(const char *path, GError **error)
{
    g_autoptr(Facts) survey = snapshot_load(path, error);
    if (!survey)
        return false;
    puts(NEXT_HEADING);
    advise_of_studies(stdout, survey, NULL, false);
    putchar('\n');
    print_machine(survey);
    print_vulnerabilities(survey);
    print_row("libvirt", "%s, with QEMU %s",
              or_else(survey_get(survey, SURVEY_LIBVIRT_VERSION), "unknown"),
              or_else(survey_get(survey, SURVEY_QEMU_VERSION), "unknown"));
    print_guests(survey);
    print_noise(survey);
    print_boot_methods(survey);
    g_autofree char *gaps = snapshot_name_gaps(survey);
    if (gaps)
        print_row("Unknown", "the snapshot lacks %s", gaps);
    advise_of_weaknesses(survey);
    return true;
}

/* `holder` is set unless the guardian is idle. */
static bool open_host(HostSession *host, GuardianState *state, char **holder, GError **error)
{
    interrupt_install();
    return hypervisor_check_uri(host->uri, error) && session_open(host, error) &&
           guardian_inspect(host->link, state, holder, error);
}

/* `no_libvirt` is why libvirt cannot be used, or NULL. */
static void print_next_steps(const Facts *facts, const GError *no_libvirt, bool needs_fixing)
{
    g_autoptr(GPtrArray) images = sources_list_images();
    g_autoptr(GError) no_image = NULL;
    if (no_libvirt)
        print_row(TO_FIX, "%s", no_libvirt->message);
    if (!images->len && !build_check_tools(&no_image))
        print_row(TO_FIX, "%s", no_image->message);
    needs_fixing |= no_libvirt || no_image;
    if (!needs_fixing)
        print_hanging(stdout, "  Your own command ",
                      "'vmtax try -- COMMAND' times it in a guest and on the host");
    advise_of_studies(stdout, facts, NULL, needs_fixing);
    putchar('\n');
}

static void print_details(const HostSession *host, const Options *options)
{
    const Facts *facts = host->found;
    print_machine(facts);
    print_vulnerabilities(facts);
    if (host->hypervisor)
        print_hypervisor(host);
    g_auto(GStrv) sentences = environment_name_daemons(host->link, NULL);
    for (char **sentence = sentences; sentence && *sentence; sentence++)
        print_row(sentence == sentences ? "Daemons" : "", "%s", *sentence);
    print_noise(facts);
    print_boot_methods(facts);
    g_autoptr(BootFacts) boots = boot_facts_read(host->link, NULL);
    g_autoptr(GError) obstacle = NULL;
    if (boots && !boot_facts_check_no_autostart(boots, &obstacle))
        print_row("", "No study may reboot this host: %s", obstacle->message);
    print_files(options);
}

static bool doctor(const Options *options, GError **error)
{
    if (options->snapshot)
        return examine_snapshot(options->snapshot, error);
    g_auto(HostSession) host = session_new(options->connect, NULL, 0);
    GuardianState state = GUARDIAN_IDLE;
    g_autofree char *holder = NULL;
    if (!open_host(&host, &state, &holder, error))
        return false;
    g_autoptr(GError) no_libvirt = NULL;
    session_connect(&host, &no_libvirt);
    if (!probe_complete_survey(&host, error))
        return false;
    bool probe_works = true;
    if (options->probe && state != GUARDIAN_ABANDONED &&
        (!interrupt_check(error) || !print_probe(&host, &probe_works, error)))
        return false;

    puts(NEXT_HEADING);
    if (state == GUARDIAN_ACTIVE)
        print_row("  Busy            ",
                  "a run has the host (%s), so what follows is that run's state", holder);
    if (state == GUARDIAN_ABANDONED)
        print_row(TO_FIX, "a run that died left the host changed; run 'vmtax restore' as root");
    print_next_steps(host.found, no_libvirt, !probe_works || state == GUARDIAN_ABANDONED);
    print_details(&host, options);
    if (state == GUARDIAN_ABANDONED)
        return fail_as(error, ERROR_NOT_RESTORED,
                       "a run that died (%s) left the host changed; run 'vmtax restore' as root",
                       holder);
    if (state == GUARDIAN_IDLE)
        advise_of_weaknesses(host.found);
    return interrupt_check(error) &&
           (probe_works || refuse(error, "a run would fail on this host; see TO FIX above"));
}

static bool snapshot(const Options *options, GError **error)
{
    g_autofree char *store = options_store_path(options);
    g_auto(HostSession) host = session_new(options->connect, NULL, 0);
    GuardianState state = GUARDIAN_IDLE;
    g_autofree char *holder = NULL;
    if (!output_check(options->output, store, error) || !open_host(&host, &state, &holder, error))
        return false;
    if (state != GUARDIAN_IDLE)
        terminal_say("warning: the snapshot shows the host as a run has changed it (%s)", holder);

    g_autoptr(GError) problem = NULL;
    session_connect(&host, &problem);
    if (!probe_complete_survey(&host, error))
        return false;
    if (problem)
        terminal_say("warning: the snapshot has nothing on libvirt: %s", problem->message);
    g_autoptr(GString) text = snapshot_format(host.found);
    return output_write(options->output, text, error);
}

const Subcommand doctor_command = {
    .name = "doctor",
    .arguments = "",
    .summary = "Show what this host can do next, what to fix, and what it is",
    .examples = "  vmtax doctor\n"
                "  vmtax doctor --snapshot server.txt\n"
                "  vmtax doctor --probe --connect qemu+ssh://admin@lab1/system\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_PROBE | TAKES_SNAPSHOT,
    .run = doctor,
};

const Subcommand snapshot_command = {
    .name = "snapshot",
    .arguments = "",
    .summary = "Write what vmtax reads of this host, to plan for it elsewhere",
    .examples = "  vmtax snapshot -o server.txt\n"
                "  vmtax snapshot --connect qemu+ssh://admin@lab1/system -o lab1.txt\n",
    .groups = TAKES_CONNECT | TAKES_OUTPUT,
    .run = snapshot,
};
