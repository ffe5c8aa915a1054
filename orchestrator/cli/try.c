/* `try` and `shell`: a run and a visit of a study that the command line describes. */
#include "base/base.h"
#include "base/pattern.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/terminal.h"
#include "run/run.h"

#include <unistd.h>

#define LONGEST_LINE 4096

/* Prints whole lines, marked so that none can pass for vmtax's own. NULL ends the last one. */
static void print_live(const char *bytes, size_t count)
{
    static char line[LONGEST_LINE];
    static size_t length;
    static char previous;
    if (!bytes) {
        bytes = "\n";
        count = length > 0;
        previous = '\0';
    }
    for (size_t i = 0; i < count; previous = bytes[i++]) {
        bool is_end = bytes[i] == '\n' || bytes[i] == '\r';
        if (!is_end)
            line[length++] = bytes[i];
        if (length == LONGEST_LINE || (is_end && (length > 0 || previous == '\n'))) {
            g_autofree char *printable = text_printable(line, (gssize)length);
            terminal_say("  | %s", printable);
            length = 0;
        }
    }
}

/* Without "--", one word is a workload, unless it can only be a command. */
static bool names_command(const Options *options)
{
    const char *first = options->arguments[0];
    if (options->has_separator || options->arguments[1])
        return true;
    if (!g_file_test(first, G_FILE_TEST_IS_REGULAR))
        return strchr(first, ' ') != NULL;
    return strchr(first, '/') && !g_str_has_suffix(first, ".xml") &&
           g_file_test(first, G_FILE_TEST_IS_EXECUTABLE);
}

static Study *compose_for_command(const Options *options, GError **error)
{
    OwnCommand command = options_own_command(options);
    const char *first = options->arguments[0];
    if (!first[strspn(first, " \t\n")])
        return null_after(refuse(error, "the command is empty; see 'vmtax try --help'"));
    if (options->arguments[1] || g_file_test(first, G_FILE_TEST_IS_REGULAR))
        command.words = TEXTS(options->arguments);
    else
        command.line = first;
    return options_compose_study(options, &(Composition){ .command = &command }, error);
}

static Study *compose_for_workload(const Options *options, const char *other_way, GError **error)
{
    const char *name = options->arguments[0];
    if (!options_check_no_command_parts(options, error))
        return NULL;
    const Composition composition = { .added = (const char *[]){ name, NULL } };
    g_autoptr(GError) problem = NULL;
    Study *study = options_compose_study(options, &composition, &problem);
    if (study)
        return study;
    /* The list of all names would bury the more likely way out. */
    if (pattern_matches("^no built-in workload .*; expected one of", problem->message))
        return null_after(refuse(error, "'%s' is no file, and is not in 'vmtax list workloads'; %s",
                                 name, other_way));
    return null_after(fail_with(error, &problem));
}

static bool try(const Options *options, GError **error)
{
    const char *first = options->arguments[0];
    bool is_command = names_command(options);
    if (!is_command && study_is_meant_by(first))
        return refuse(error, "'%s' is a study; 'vmtax run' takes those", first);
    g_autoptr(Study) study = is_command
                                 ? compose_for_command(options, error)
                                 : compose_for_workload(options, "a command goes after --", error);
    if (!study)
        return false;
    bool is_live = options->live || (!is_command && !options->no_live);
    const RunStyle style = { .is_brief = true, .live_output = is_live ? print_live : NULL };
    return run_in_style(options, study, &style, error);
}

/* The study of a shell, and the workload that is laid out in it. */
typedef struct {
    Study *study;
    Workload *workload;
    bool tells_steps; /* which are the user's, and not made up for the shell */
} ShellPlan;

static void shell_plan_clear(ShellPlan *plan)
{
    study_free(plan->study);
    g_clear_pointer(&plan->workload, workload_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShellPlan, shell_plan_clear)

/* Of a study's many workloads none is laid out, unless some are asked for. */
static Workload *choose_workload(const Study *study, bool is_asked_for)
{
    Workload *first = study->workloads->pdata[0];
    if (study->workloads->len == 1)
        return workload_ref(first);
    if (is_asked_for) {
        terminal_say("Of the %u workloads that match, this is %s.", study->workloads->len,
                     first->name);
        return workload_ref(first);
    }
    terminal_say("All the study's programs are there. --workload lays out one workload's files.");
    return workload_new();
}

static bool plan_shell(const Options *options, ShellPlan *plan, GError **error)
{
    const char *name = options->arguments[0];
    if (options->configurations && options->configurations[1])
        return refuse(error, "a shell is in one configuration; give --configuration once");
    if (options->workloads && !name)
        return refuse(error,
                      "--workload chooses among a study's; for a built-in workload, write "
                      "'vmtax shell %s'",
                      options->workloads[0]);
    bool is_study = name && study_is_meant_by(name);
    bool is_bare = !name || (is_study && !options_check_no_command_parts(options, NULL));
    if (is_study && (options->vcpus || options->memory))
        return refuse(error, "a study has its own guest; leave out --vcpus and --memory");
    if (is_bare && options->workloads)
        return refuse(error, "a workload has its own files and packages; leave out --workload, or "
                             "the options that describe others");
    OwnCommand nothing = options_own_command(options);
    nothing.line = "true";
    nothing.name = "shell";
    const Composition composition = { name, .command = is_bare ? &nothing : NULL };
    plan->study =
        is_bare || is_study
            ? options_compose_study(options, &composition, error)
            : compose_for_workload(options, "'vmtax list studies' has the studies", error);
    if (!plan->study)
        return false;
    if (study_narrow_to_one_machine(plan->study))
        terminal_say("A shell leaves the host as it is, without the setting of '%s'.",
                     plan->study->baseline->name);
    const System *system = plan->study->baseline->system;
    if (!system->has_terminal)
        return refuse(error, "'%s' has a %s guest, in which there can be no shell",
                      plan->study->baseline->name, system->title);
    if (!study_settle_systems(plan->study, error))
        return false;
    plan->workload = choose_workload(plan->study, !is_study || options->workloads);
    plan->tells_steps = !is_bare;
    return true;
}

static bool obtain_consent(const Run *run, const Options *options, GError **error)
{
    g_autofree char *others = session_other_vms(&run->host, error);
    int vcpus = plan_placement(run->plan, run->study->baseline)->vcpus;
    if (!others || !*others || vcpus <= HARMLESS_VCPUS)
        return others != NULL;
    terminal_say("Other VMs are running (%s), and the shell can load %d of the host's CPUs.",
                 others, vcpus);
    return run_ask_consent(options, error);
}

static bool shell(const Options *options, GError **error)
{
    g_auto(ShellPlan) plan = { 0 };
    if (!plan_shell(options, &plan, error) || !hypervisor_check_uri(options->connect, error))
        return false;
    if (!isatty(STDIN_FILENO))
        return refuse(error, "a shell needs a terminal; 'vmtax try --live -- COMMAND' needs none");
    const RunRequest request = { plan.study, .uri = options->connect,
                                 .downloads = options->downloads };
    const UserTerminal terminal = { STDIN_FILENO, STDOUT_FILENO, text_or(g_getenv("TERM"), "dumb"),
                                    .tells_steps = plan.tells_steps };
    g_autoptr(Run) run = run_open(&request, error);
    return run && obtain_consent(run, options, error) &&
           run_open_shell(run, plan.workload, &terminal, error);
}

const Subcommand try_command = {
    .name = "try",
    .arguments = "-- COMMAND... | WORKLOAD",
    .summary = "Time a command or a workload in a small guest and on the host",
    .examples = "  vmtax try -- gzip -9 data.txt\n"
                "  vmtax try --packages zstd --setup 'seq 5000000 >data' -- zstd -12 data\n"
                "  vmtax try --copy kv --server kv/server --ready 7000 \\\n"
                "      --figure 'p99,us,lower,^p99 (\\S+)' -- kv/client\n"
                "  vmtax try redis-get\n"
                "  vmtax try mine.xml --place host\n"
                "  vmtax try --print-study -- ./simulate input.dat >simulate.xml\n",
    .groups = TAKES_CONNECT | TAKES_STORE | TAKES_FORMAT | TAKES_OUTPUT | TAKES_SIZE |
              TAKES_METHOD | TAKES_LABEL | TAKES_TRIAL | TAKES_PRINT_STUDY,
    .fewest_arguments = 1,
    .most_arguments = G_MAXUINT,
    .run = try,
};

const Subcommand shell_command = {
    .name = "shell",
    .arguments = "[STUDY | WORKLOAD]",
    .summary = "Open a shell in a guest, with a workload's files in place",
    .examples = "  vmtax shell\n"
                "  vmtax shell mine.xml --place host\n"
                "  vmtax shell --copy kv --packages gdb\n"
                "  sudo vmtax shell l1tf --workload redis-get --configuration full\n",
    .groups = TAKES_CONNECT | TAKES_SIZE | TAKES_WORKLOAD | TAKES_PROFILES | TAKES_DOWNLOADS |
              TAKES_SHELL,
    .most_arguments = 1,
    .run = shell,
};
