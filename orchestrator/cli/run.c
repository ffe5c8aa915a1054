/* `run` and `resume`: from the options to consent, and from the run to its report. */
#include "run/run.h"

#include "base/base.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/host-advice.h"
#include "cli/live.h"
#include "cli/results.h"
#include "cli/run.h"
#include "cli/terminal.h"
#include "host/environment.h"
#include "host/warnings.h"
#include "report/brief.h"
#include "run/estimate.h"
#include "run/probe.h"
#include "run/resume.h"
#include "store/manage.h"

static bool explain_changes(const Run *run, const char *duration, const char *reboots,
                            GError **error)
{
    const Facts *found = run->host.found;
    const BootMethod *method = run->plan->boot_method;
    /* These CPUs are online now, and some configuration takes them offline. */
    CpuSet going = { 0 };
    for_each(const Configuration, configuration, run->study->configurations) {
        CpuSet staying =
            topology_expect_online(&found->topology, configuration->setting.values[KNOB_SMT]);
        CpuSet lost = cpuset_difference(&found->topology.online, &staying);
        going = cpuset_union(&going, &lost);
    }
    g_auto(GStrv) bystanders =
        cpuset_count(&going) == 0
            ? g_new0(char *, 1)
            : environment_name_pinned(run->host.link, &found->topology.online, &going, error);
    if (!bystanders)
        return false;
    terminal_say("The study '%s' changes %s for every VM on it. It takes %s, with %s%s%s.",
                 run->study->name, found->name, duration, reboots, method ? " by " : "",
                 method ? method->name : "");
    g_auto(GStrv) losses = warnings_of_changes(run->study, found);
    for (char **loss = losses; *loss; loss++)
        print_hanging(stderr, "  - ", *loss);
    for (char **sentence = bystanders; *sentence; sentence++)
        print_hanging(stderr, "  - ", *sentence);
    terminal_say(
        method
            ? "Each command line lasts one boot, and the last reboot is back to normal."
            : "The host is put back as it was found at the end, or as soon as another VM starts.");
    advise_of_weaknesses(found);
    return true;
}

/* Of an extension, only the rounds that it adds are still to come. */
static Forecast forecast(const Run *run, const RunData *basis)
{
    const RunData *earlier = run->request.earlier;
    if (!earlier || earlier->extension.last_round == 0)
        return estimate_study(run->plan, run->host.found, basis);
    const RunExtension *more = &earlier->extension;
    g_autoptr(GPtrArray) workloads = g_ptr_array_new();
    for_each(Workload, workload, run->study->workloads)
        if (!more->workloads || g_strv_contains(more->workloads, workload->name))
            g_ptr_array_add(workloads, workload);
    Study rest = *run->study;
    rest.workloads = workloads;
    rest.method.rounds = MAX(1, more->last_round - earlier->progress.rounds);
    rest.method.budget_s = MAX(1, more->budget_s - earlier->progress.spent_s);
    Plan plan = *run->plan;
    plan.study = &rest;
    return estimate_study(&plan, run->host.found, basis);
}

bool run_ask_consent(const Options *options, GError **error)
{
    if (options->yes)
        return true;
    if (!terminal_can_ask())
        return refuse(error, "this needs consent, and there is no terminal to ask on; add --yes");
    return terminal_ask("Go on?") || refuse(error, "no consent was given; nothing was changed");
}

/* The most that any configuration can keep busy. */
static int count_loaded_cpus(const Plan *plan, const Facts *found)
{
    int most = 0;
    for_each(const Configuration, configuration, plan->study->configurations) {
        int vcpus = plan_placement(plan, configuration)->vcpus *
                    (int)plan_layout(plan, configuration)->guests->len;
        g_autoptr(GPtrArray) pinnings = plan_expect_pinnings(plan, configuration, found, NULL);
        const CpuSet cpus = pinnings ? pinnings_cpus(pinnings) : found->topology.online;
        most = MAX(most, MIN(vcpus, cpuset_count(&cpus)));
    }
    return most;
}

/*
 * Nothing that touches the host or its other VMs happens without the operator's word. ERROR_BUSY
 * where consent could not make it safe, and ERROR_REFUSED where it is not given.
 */
static bool obtain_consent(const Run *run, const Options *options, GError **error)
{
    const Plan *plan = run->plan;
    g_autofree char *others = session_other_vms(&run->host, error);
    if (!others)
        return false;
    if (*others && plan->changes_host)
        return fail_as(error, ERROR_BUSY,
                       "the host is busy: this study would change the protection of other VMs "
                       "(%s); stop or migrate them first",
                       others);
    if (*others)
        terminal_say("warning: other VMs are running (%s) and may disturb the samples", others);

    const Facts *found = run->host.found;
    g_autoptr(RunData) basis = estimate_load_basis(run->request.store_path, plan, found);
    Forecast estimate = forecast(run, basis);
    g_autofree char *duration = estimate_describe(&estimate);
    g_autofree char *reboots = estimate_describe_reboots(run->study, &estimate);
    if (plan->boot_method && !options->reboot)
        return refuse(error,
                      "the study '%s' needs %s of %s; add --reboot to allow that, or --side guest "
                      "to switch the guest's side alone",
                      run->study->name, reboots, found->name);
    /* A run that is resumed keeps its budget and its study, so there is no way out to offer. */
    g_autofree char *shortfall =
        run->request.earlier ? NULL : estimate_warn_of_budget(plan, found, basis);
    if (shortfall)
        terminal_say("warning: %s", shortfall);
    int loaded_cpus = count_loaded_cpus(plan, found);
    if (!plan->changes_host && (!*others || loaded_cpus <= HARMLESS_VCPUS))
        return true;
    if (!plan->changes_host)
        terminal_say("The study '%s' loads %d of the host's CPUs beside them. It takes %s.",
                     run->study->name, loaded_cpus, duration);
    else if (!explain_changes(run, duration, reboots, error))
        return false;
    return run_ask_consent(options, error);
}

static void rescue_store(Store *store, int64_t run)
{
    g_autofree char *directory = files_cache_path("rescued");
    g_autoptr(GError) unsaved = NULL;
    g_autofree char *copy = store_rescue(store, directory, &unsaved);
    if (copy)
        terminal_say("The store has vanished. A copy, with run %" PRId64 ", is saved as %s.", run,
                     copy);
    else
        terminal_say("The store has vanished, and no copy could be saved: %s.", unsaved->message);
}

static void print_epilogue(Run *run, const RunOutcome *outcome, bool is_restored)
{
    HostSession *host = &run->host;
    const char *path = store_path(run->store);
    terminal_say("%s", "");
    if (outcome->is_returning) {
        terminal_say("The host reboots now, to its normal command line.");
    } else if (is_restored && host->has_kept_others_changes) {
        terminal_say("vmtax has undone its own changes to the host, and kept someone else's.");
    } else if (is_restored && (host->may_be_changed || host->has_rebooted) && host->found) {
        terminal_say("The host is back as it was found.");
        advise_of_weaknesses(host->found);
    }
    if (!store_check_in_place(run->store, NULL)) {
        rescue_store(run->store, run->number);
        return;
    }
    terminal_say("This is run %" PRId64 " in %s.", run->number, path);
    g_autofree char *kept = files_kept_of_run(path, run->uuid);
    if (g_file_test(kept, G_FILE_TEST_IS_DIR))
        terminal_say("The files that its samples brought back are in %s.", kept);
    if (run->tally.failed_samples > 0) {
        g_autofree char *quoted = g_shell_quote(path);
        terminal_say("For all that its failed samples printed: vmtax log %" PRId64 " --store %s",
                     run->number, quoted);
    }
    if (!outcome->reached_end) {
        g_autofree char *quoted = g_shell_quote(path);
        terminal_say("To go on with it: vmtax resume %" PRId64 " --store %s%s", run->number, quoted,
                     study_reboots(run->study) ? " --reboot" : "");
    } else if (host->link && g_str_equal(run->study->name, "quick") &&
               probe_complete_survey(host, NULL)) {
        terminal_say("Which larger studies this host can run:");
        advise_of_studies(stderr, host->found, "quick", false);
    }
}

static bool print_result(const Run *run, const Options *options, const RunStyle *style,
                         GError **error)
{
    const ReportOptions choices = { .format = options->format,
                                    .colour = output_takes_colour(options->output) };
    if (!style->is_brief || options->format)
        return results_print(run->store, run->number, &choices, options->output, error);
    g_autoptr(RunData) data = store_load_run(run->store, run->number, error);
    g_autoptr(GString) text = data ? report_brief(data) : NULL;
    return text && output_write(options->output, text, error);
}

/* Whatever was measured is reported, however the run ended. */
static bool execute_and_report(Run *run, const Options *options, const RunStyle *style,
                               GError **error)
{
    RunOutcome outcome = { 0 };
    live_start(run);
    bool is_complete = run_execute(run, &outcome, error);
    live_stop();
    if (!run->number)
        return false;
    if (run->rebooting_for)
        return fail(error,
                    "run %" PRId64 " in %s goes on by itself; follow it with 'journalctl -f -u "
                    "vmtax-boot', and see its result with 'vmtax report': the host reboots now, "
                    "for %s",
                    run->number, store_path(run->store), run->rebooting_for);
    g_autoptr(GError) unprinted = NULL;
    print_result(run, options, style, &unprinted);
    print_epilogue(run, &outcome, !error_is(*error, ERROR_NOT_RESTORED));
    if (is_complete && unprinted)
        return fail(error, "%s; 'vmtax report' will print the result", unprinted->message);
    return is_complete;
}

/* A store that cannot be read is for the run itself to refuse. */
static bool check_label(const char *path, const char *label, GError **error)
{
    g_autoptr(Store) store = store_open_for_reading(path, NULL);
    return store_validate_label(label, error) &&
           (!store || store_check_label_free(store, 0, label, error));
}

/* `earlier` is the run to go on with, or NULL. After a reboot it keeps the consent that it had. */
static bool launch(const Options *options, Study *study, const RunData *earlier,
                   const RunStyle *style, GError **error)
{
    g_autofree char *path = options_store_path(options);
    RunRequest request = {
        .study = study,
        .store_path = path,
        .is_after_boot = options->after_boot,
        .earlier = earlier,
        .uri = earlier && !options->connect ? earlier->spec->connect : options->connect,
        .boot_method = earlier ? earlier->spec->boot_method : options->boot_method,
        .downloads = options->downloads,
        .output = options->output,
        .format = options->format,
        .label = options->label,
        .live_output = style->live_output,
    };
    if (!options_seed(options, &request.seed, error) ||
        !options_lease(options, &request.lease_s, error))
        return false;
    /* These were checked before the first reboot, and must not keep a trial boot waiting. */
    if (!request.is_after_boot &&
        !(output_check(options->output, path, error) && hypervisor_check_uri(request.uri, error)))
        return false;
    if (request.label && !check_label(path, request.label, error))
        return false;
    if (earlier)
        request.seed = earlier->record.seed;
    g_autoptr(Run) run = run_open(&request, error);
    return run && (request.is_after_boot || obtain_consent(run, options, error)) &&
           execute_and_report(run, options, style, error);
}

/* A command's files are copied without being asked for, so they are named. */
static void tell_copies(const Study *study)
{
    g_autoptr(GPtrArray) names = texts_new();
    for_each(const Workload, workload, study->workloads)
        for_each(const WorkloadFile, file, workload->files)
            if (file->is_copied)
                texts_add_once(names, file->tree ? file->tree->path : file->name);
    if (names->len == 0)
        return;
    g_autofree char *list = texts_join(g_steal_pointer(&names), ", ");
    terminal_say("Each sample starts with a fresh copy of: %s", list);
}

bool run_in_style(const Options *options, Study *study, const RunStyle *style, GError **error)
{
    if (!options->print_study) {
        if (style->is_brief || options->command)
            tell_copies(study);
        return launch(options, study, NULL, style, error);
    }
    g_autofree char *path = options_store_path(options);
    g_autoptr(GString) text = g_string_new(study->source);
    return output_check(options->output, path, error) && output_write(options->output, text, error);
}

static bool run(const Options *options, GError **error)
{
    g_autoptr(Study) study = options_load_study(options, options->arguments[0], error);
    return study && run_in_style(options, study, &(RunStyle){ 0 }, error);
}

static RunData *load_earlier(const Options *options, const char *verb, GError **error)
{
    g_autofree char *path = options_store_path(options);
    g_autoptr(Store) store = store_open_for_reading(path, error);
    if (store && options->after_boot)
        store_keep_log(store);
    int64_t number = 0;
    const char *name = options->arguments[0];
    if (store &&
        (!name && g_str_equal(verb, "resume") ? store_find_resumable_run(store, &number, error)
                                              : store_find_run(store, name, &number, error)))
        return store_load_run(store, number, error);
    if (error_is(*error, ERROR_NOT_FOUND))
        fail_prefix(error, "nothing to %s", verb);
    return NULL;
}

static bool resume(const Options *options, GError **error)
{
    g_autoptr(RunData) earlier = load_earlier(options, "resume", error);
    g_autoptr(Study) study = earlier ? resume_load_study(earlier, error) : NULL;
    return study && launch(options, study, earlier, &(RunStyle){ 0 }, error);
}

static bool extend(const Options *options, GError **error)
{
    g_autoptr(RunData) earlier = load_earlier(options, "extend", error);
    if (!earlier || !results_check_names(options, earlier, error))
        return false;
    if (earlier->record.imported)
        return refuse(error,
                      "run %" PRId64 " was imported, and only a measured one can be extended",
                      earlier->number);
    if (!run_data_reached_end(earlier))
        return refuse(error,
                      "run %" PRId64 " has not reached its end; 'vmtax resume' goes on with it",
                      earlier->number);
    if (!options_extension(options, earlier, &earlier->extension, error))
        return false;
    GPtrArray *names = texts_new();
    for_each(const RunWorkload, workload, earlier->workloads)
        if (results_match_workload(TEXTS(options->workloads), workload->name))
            texts_add(names, "%s", workload->name);
    g_auto(GStrv) chosen = texts_end(names);
    earlier->extension.workloads = options->workloads ? TEXTS(chosen) : NULL;
    g_autoptr(Study) study = resume_load_study(earlier, error);
    return study && launch(options, study, earlier, &(RunStyle){ 0 }, error);
}

const Subcommand extend_command = {
    .name = "extend",
    .arguments = "[RUN]",
    .summary = "Add rounds to a run whose result was unclear, by default the newest",
    .examples = "  sudo vmtax extend\n"
                "  vmtax extend 12 --rounds 10 --workload redis\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_CONSENT |
              TAKES_WORKLOAD | TAKES_EXTENSION,
    .most_arguments = 1,
    .run = extend,
};

const Subcommand run_command = {
    .name = "run",
    .arguments = "STUDY",
    .summary = "Run a study, a file or a built-in one, and report the result",
    .examples = "  vmtax run quick\n"
                "  sudo vmtax run l1tf --place guest --place host\n"
                "  vmtax run l1tf --connect qemu+ssh://root@lab1/system --workload 'redis*'\n"
                "  sudo vmtax run mitigations --reboot --label before-microcode\n"
                "  sudo vmtax run l1tf --command './simulate input.dat'\n"
                "  sudo vmtax run l1tf --add mine.xml --add nginx-wrk\n"
                "  vmtax run meltdown --side guest\n"
                "  vmtax run meltdown-windows --windows Administrator@server-2019\n"
                "  sudo vmtax run taa --reboot --profiles ~/test-profiles\n"
                "  sudo vmtax run my-study.xml --yes --budget 6h --format json -o night.json\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_COLUMNS |
              TAKES_PLACE | TAKES_WORKLOAD | TAKES_SIZE | TAKES_METHOD | TAKES_CONSENT |
              TAKES_PROFILES | TAKES_DOWNLOADS | TAKES_ADDITIONS | TAKES_PRINT_STUDY | TAKES_LABEL,
    .fewest_arguments = 1,
    .most_arguments = 1,
    .run = run,
};

const Subcommand resume_command = {
    .name = "resume",
    .arguments = "[RUN]",
    .summary = "Go on with a run that was cut short, by default the newest",
    .examples = "  sudo vmtax resume\n"
                "  vmtax resume 12 --store lab.db --yes\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_CONSENT |
              TAKES_AFTER_BOOT,
    .most_arguments = 1,
    .run = resume,
};
