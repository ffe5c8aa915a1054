/* The command that repeats a run must lead to the same plan as the one that made it. */
#include "base/json.h"
#include "cli/commands.h"
#include "host/snapshot.h"
#include "report/repeat.h"
#include "report/report.h"
#include "run/record.h"
#include "run/resume.h"
#include "study/catalog.h"
#include "support/profiles.h"
#include "support/sample-run.h"

#include <string.h>

#define HOST "tests/fixtures/hosts/made-up-skylake-2x20.txt"

static const char study_text[] =
    "<study name='own' baseline='b'><method rounds='7' precision='0.005%' budget='100m'/>"
    "<configuration name='a' guest-parameters='pti=off'/><configuration name='b' smt='off'/>"
    "<configuration name='c' place='host' optional='true'/>"
    "<workload name='syscall'/><workload name='osbench'/>"
    "<workload name='syscall' size='full'/></study>";

/* An @ stands for a directory with that study in it, which also is a collection of profiles. */
static const char *const choices[] = {
    "quick",
    "quick --connect 'qemu+ssh://root@lab1/system?a=1&b' --lease 90s --downloads .",
    "quick --baseline pti-on --workload 's*' --size full --rounds 9999 --budget 1h30m",
    "quick --configuration host --configuration pti-on --precision 0.07",
    "quick --null --configuration pti-on",
    "l1tf --place guest --place host --seed 4294967295",
    "l1tf --windows 'me@/images/my disk.qcow2'",
    "l1tf --windows ./disk.qcow2 --workload ebizzy --configuration full",
    "l1tf --profiles @",
    "l1tf --guest-boots each --count-exits --workload vm-exit",
    "l1tf --null --workload vm-exit",
    "meltdown --side guest",
    "meltdown --kernel 6.1.0-30-amd64 --kernel 6.12.9-amd64 --boot-method grub",
    "meltdown --precision 3",
    "meltdown-windows --windows server-2019",
    "meltdown-windows --windows server-2019 --null",
    "mitigations --side host",
    "guest-vs-host --workload redis --workload fio",
    "@/study.xml",
    "@/study.xml --size standard",
    "@/study.xml --workload osbench",
    "@/study.xml --null --baseline a",
    "@/study.xml --windows server-2019 --configuration b --null",
};

/* These are written into the study's text, which the report shows to be saved. */
static const char composed[] = " --add redis-get --command 'cat data' --name mine --copy README.md "
                               "--packages zstd --setup true"
                               " --server true --ready 80 --figure 'f,s,lower,(.*)' --keep data "
                               "--scratch 1G --time-limit 1h --workload syscall";

/* These say where the result goes or what it is called, or give consent, which a report must never
 * do for its reader. */
static const char *const not_repeated[] = { "help",   "store", "format",      "output", "yes",
                                            "reboot", "label", "print-study", NULL };

/* Stores the start of a run as `run` would, but on a snapshot, and reads it back. */
static RunData *record(const Options *options, Plan plan, const Facts *host, Store *store)
{
    g_autofree char *uuid = g_uuid_string_random();
    Run run = { .request = { .downloads = options->downloads },
                .study = plan.study,
                .host = { .uri = options->connect, .found = (Facts *)host },
                .plan = &plan,
                .store = store,
                .uuid = uuid };
    g_autoptr(GError) error = NULL;
    if (study_reboots(plan.study))
        plan.boot_method =
            boot_method_find(options->boot_method ? options->boot_method : "kexec", &error);
    g_assert_true(options_seed(options, &run.request.seed, NULL));
    g_assert_true(options_lease(options, &run.request.lease_s, NULL));
    record_start(&run, &error);
    g_assert_no_error(error);
    run_spec_unref(run.spec);
    RunData *data = store_load_run(store, run.number, &error);
    g_assert_no_error(error);
    return data;
}

static RunData *start_run(const char *command, const Facts *host)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = NULL;
    g_auto(Options) options = { 0 };
    g_test_message("%s", command);
    g_assert_true(g_shell_parse_argv(command, NULL, &words, NULL));
    options_parse(&run_command, words + 1, &options, &error);
    g_assert_no_error(error);
    g_autoptr(Study) study = options_load_study(&options, options.arguments[0], &error);
    g_assert_no_error(error);
    g_autoptr(ConstPlan) plan = plan_for_survey(study, host, NULL, &error);
    g_assert_no_error(error);
    g_autoptr(Collection) directory = collection_new();
    g_autofree char *path = g_build_filename(directory, "store.db", NULL);
    g_autoptr(Store) store = store_open_for_writing(path, &error);
    g_assert_no_error(error);
    return record(&options, *plan, host, store);
}

static void assert_same_plan(const RunData *first, const RunData *second)
{
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(first->record.resolved_study, key, value)
        if (!json_equal(value, json_object_get(second->record.resolved_study, key)))
            g_error("the repeated run differs in its %s", key);
    g_assert_true(json_equal(first->record.resolved_study, second->record.resolved_study));
    g_assert_cmpstr(first->record.study, ==, second->record.study);
    g_assert_cmpstr(first->record.baseline, ==, second->record.baseline);
    g_assert_cmpuint(first->record.seed, ==, second->record.seed);
}

/* A choice that is not recorded at all would be missing from both plans alike. */
static void assert_keeps_options(const char *choice, const char *repeat)
{
    g_auto(GStrv) words = g_strsplit(choice, " ", -1);
    for (char **word = words; *word; word++) {
        bool is_told_by_baseline =
            g_str_equal(*word, "--configuration") && strstr(choice, "--null");
        if (g_str_has_prefix(*word, "--") && !is_told_by_baseline && !strstr(repeat, *word))
            g_error("%s is not in: %s", *word, repeat);
    }
}

static void test_repeat_resolves_to_the_same_plan(void)
{
    g_autoptr(Facts) host = snapshot_load(HOST, NULL);
    g_autoptr(Collection) directory = collection_new();
    collection_add(directory, "pts/demo-1.0.0", (ProfileText){ 0 });
    collection_put(directory, "study.xml", study_text);
    g_autofree char *quoted = g_shell_quote(directory);
    g_autoptr(GRegex) mark = g_regex_new("(?<= )@", 0, 0, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        g_autofree char *line = g_strconcat("vmtax run ", choices[i], NULL);
        g_autofree char *command = g_regex_replace_literal(mark, line, -1, 0, quoted, 0, NULL);
        g_autoptr(RunData) first = start_run(command, host);
        g_autofree char *repeat = repeat_command(first);
        g_autoptr(RunData) second = start_run(repeat, host);
        assert_same_plan(first, second);
        assert_keeps_options(choices[i], repeat);
    }
}

static void test_a_composed_study_repeats_from_its_text(void)
{
    g_autoptr(Facts) host = snapshot_load(HOST, NULL);
    g_autoptr(Collection) directory = collection_new();
    collection_put(directory, "study.xml", study_text);
    g_autofree char *quoted = g_shell_quote(directory);
    g_autofree char *command = g_strconcat("vmtax run ", quoted, "/study.xml", composed, NULL);
    g_autoptr(RunData) first = start_run(command, host);
    g_assert_cmpuint(first->workloads->len, ==, 3);
    g_assert_true(g_file_set_contents(first->spec->file, repeat_source(first), -1, NULL));
    g_autofree char *repeat = repeat_command(first);
    g_autoptr(RunData) second = start_run(repeat, host);
    assert_same_plan(first, second);
}

static void test_every_option_of_run_is_tried(void)
{
    char *argv[] = { (char *)"/proc/self/exe", (char *)"run", (char *)"--help", NULL };
    g_autofree char *help = NULL;
    g_assert_true(g_spawn_sync(NULL, argv, NULL, 0, NULL, NULL, &help, NULL, NULL, NULL));
    g_autoptr(GRegex) option = g_regex_new("^ +(?:-\\w, )?--([a-z-]+)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_assert_true(g_regex_match(option, help, 0, &match));
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *word = g_strconcat(" --", name, " ", NULL);
        bool is_known = g_strv_contains(not_repeated, name) || strstr(composed, word);
        for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
            is_known |= strstr(choices[i], word) != NULL;
        if (!is_known)
            g_error("no choice of this test has --%s", name);
    }
}

static void assert_repeats(const char *resolved, const char *baseline, const char *expected)
{
    g_autoptr(RunData) run = sample_run_new((const char *[]){ baseline, NULL });
    g_autoptr(json_t) study = json_loads(resolved, 0, NULL);
    const char *file = json_string_value(json_object_get(study, "file"));
    json_object_set_new(study, "source", json_text(catalog_study_source(file)));
    sample_run_set_study(run, study);
    g_autofree char *command = repeat_command(run);
    g_auto(GStrv) words = NULL;
    g_assert_true(g_shell_parse_argv(command, NULL, &words, NULL));
    g_autofree char *joined = g_strjoinv("|", words);
    g_assert_cmpstr(joined, ==, expected);
}

static void test_repeat_names_only_what_was_chosen(void)
{
    assert_repeats("{\"file\": \"quick\", \"configurations\": [{}, {}, {}],"
                   " \"workloads\": [{}, {}, {}, {}],"
                   " \"method\": {\"size\": \"smoke\", \"rounds\": 5, \"budget_s\": 28800}}",
                   "pti-off",
                   "vmtax|run|quick|--size|smoke|--rounds|5|--precision|2|--budget|8h|--seed|7");
    assert_repeats("{\"file\": \"quick\", \"configurations\": [{\"name\": \"pti-on\"}],"
                   " \"workloads\": [{\"name\": \"syscall\"}], \"places\": [\"guest\"],"
                   " \"method\": {\"rounds\": 0, \"budget_s\": 90}}",
                   "pti-on",
                   "vmtax|run|quick|--place|guest|--baseline|pti-on|--configuration|pti-on|"
                   "--workload|syscall|--precision|2|--budget|90s|--seed|7");
    assert_repeats("{\"file\": \"/a b/it's $x.xml\", \"null\": true, \"sides\": [\"host\"],"
                   " \"configurations\": [{\"name\": \"x\"}, {\"name\": \"x-again\"}],"
                   " \"connect\": \"qemu+ssh://root@lab1/system?a=1&b\","
                   " \"boots\": {\"method\": \"kexec\"}}",
                   "x",
                   "vmtax|run|/a b/it's $x.xml|--connect|qemu+ssh://root@lab1/system?a=1&b|--side|"
                   "host|--baseline|x|--null|--precision|2|--seed|7|--boot-method|kexec|--reboot");
}

static void test_repeat_cannot_be_made_to_consent(void)
{
    assert_repeats("{\"file\": \"--yes\", \"connect\": \"x --yes\"}", "--yes",
                   "vmtax|run|./--yes|--connect|x --yes|--baseline=--yes|--precision|2|--seed|7");
}

static void test_a_workloads_own_size_is_reported_and_resumed(void)
{
    static const struct {
        const char *options;
        WorkloadSize size;
    } cases[] = { { "", SIZE_FULL },
                  { "--size standard", SIZE_STANDARD },
                  { "--size smoke", SIZE_SMOKE } };
    g_autoptr(Facts) host = snapshot_load(HOST, NULL);
    g_autoptr(Collection) directory = collection_new();
    collection_put(directory, "study.xml", study_text);
    g_autofree char *quoted = g_shell_quote(directory);
    for_each_row(row, cases) {
        g_autofree char *command =
            g_strdup_printf("vmtax run %s/study.xml %s", quoted, row->options);
        g_autoptr(RunData) run = start_run(command, host);
        g_autoptr(Study) study = resume_load_study(run, NULL);
        const Workload *syscall = study->workloads->pdata[0];
        g_assert_cmpint(syscall->size, ==, row->size);
        g_assert_cmpstr(syscall->hash, ==, run_spec_workload(run->spec, "syscall")->hash);
        g_autoptr(GString) report = report_render((const RunData *[]){ run }, 1,
                                                  &(ReportOptions){ .format = "json" }, NULL);
        bool is_named = strstr(report->str, "another size than standard: syscall (full).") != NULL;
        g_assert_cmpint(is_named, ==, row->size == SIZE_FULL);
    }
}

int main(int argc, char **argv)
{
    /* --help prints and exits, so the test of it starts this program again. */
    if (argc > 1 && g_str_equal(argv[1], "run"))
        return !options_parse(&run_command, argv + 1, &(Options){ 0 }, NULL);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/repeat/same-plan", test_repeat_resolves_to_the_same_plan);
    g_test_add_func("/repeat/every-option", test_every_option_of_run_is_tried);
    g_test_add_func("/repeat/choices", test_repeat_names_only_what_was_chosen);
    g_test_add_func("/repeat/no-consent", test_repeat_cannot_be_made_to_consent);
    g_test_add_func("/repeat/a-workloads-own-size-is-reported-and-resumed",
                    test_a_workloads_own_size_is_reported_and_resumed);
    g_test_add_func("/repeat/composed-study", test_a_composed_study_repeats_from_its_text);
    return g_test_run();
}
