/*
 * A row is all that a knob needs. This program and its agent are linked with the table in
 * tests/fixtures/knob-table.c, and take each kind of knob from a study to the real guardian.
 */
#include "base/resource.h"
#include "host/feasibility.h"
#include "host/setting.h"
#include "host/warnings.h"
#include "support/private-guardian.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GUARD "/sys/test/guard"
#define PAGES "/sys/test/pages"
#define DELAY "/sys/test/delay"
#define BIAS(cpu) "/sys/devices/system/cpu/cpu" #cpu "/power/bias"
#define SET(knob, value) "<set knob='" knob "' value='" value "'/>"
#define ALL_SET SET("guard", "none") SET("pages", "never") SET("delay", "0") SET("bias", "15")

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names. */
const Resource *__real_resource_find(const char *name);
const Resource *__wrap_resource_find(const char *name);

const Resource *__wrap_resource_find(const char *name)
{
    static Resource agent;
    if (!g_str_equal(name, LINK_AGENT_PROGRAM))
        return __real_resource_find(name);
    if (!agent.data) {
        char *bytes = NULL;
        gsize size = 0;
        g_assert_true(g_file_get_contents(g_test_get_filename(G_TEST_BUILT, "knobs-agent", NULL),
                                          &bytes, &size, NULL));
        agent = (Resource){ LINK_AGENT_PROGRAM, bytes, bytes + size };
    }
    return &agent;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static Facts *read_host(void)
{
    g_autoptr(GError) error = NULL;
    Facts *facts = facts_read(host, &error);
    g_assert_no_error(error);
    return facts;
}

/* The CPUs differ in their bias, so no one value would put them all back. */
static Facts *furnish_host(void)
{
    put(ONLINE, "0-2");
    put("/sys/devices/system/cpu/smt/active", "1");
    put(GUARD, "some");
    put(PAGES, "always [madvise] never\n");
    put(DELAY, "2000\n");
    put(BIAS(0), "6");
    put(BIAS(1), "4");
    put(BIAS(2), "6");
    return read_host();
}

static void assert_knobs(const char *expected)
{
    g_autoptr(Facts) now = read_host();
    g_autoptr(GString) values = g_string_new(NULL);
    plain_knob_foreach(id) {
        g_autofree char *value = facts_knob(now, id);
        g_string_append_printf(values, "%s ", value);
    }
    g_assert_cmpstr(g_strchomp(values->str), ==, expected);
}

static void assert_knobs_as_found(void)
{
    assert_knobs("some madvise 2000 6,4");
    g_assert_true(holds(BIAS(1), "4") && holds(BIAS(2), "6"));
}

/* Its first configuration, 'a', has these attributes and children. */
static Study *try_load(const char *attributes, const char *children, const StudyOverrides *options,
                       GError **error)
{
    g_autofree char *text =
        g_strdup_printf("<study><configuration name='a' %s>\n%s</configuration>"
                        "<configuration name='b'/><workload name='syscall'/></study>",
                        attributes, children);
    return study_load_text("/s.xml", text, options, error);
}

static Study *load(const char *children)
{
    g_autoptr(GError) error = NULL;
    Study *study = try_load("", children, &(StudyOverrides){ 0 }, &error);
    g_assert_no_error(error);
    return study;
}

static void apply(Guardian *guardian, const Setting *setting, const Facts *found)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Facts) now = setting_apply(host, guardian, setting, found, &error);
    g_assert_no_error(error);
}

static void test_every_kind_is_set_and_put_back(void)
{
    g_autoptr(Facts) found = furnish_host();
    g_autoptr(Study) study = load(ALL_SET);
    Guardian *guardian = try_start(600, NULL);
    apply(guardian, &study->baseline->setting, found);
    assert_knobs("none never 0 15");
    g_autofree char *journal = get(JOURNAL);
    g_assert_nonnull(strstr(journal, "found madvise " PAGES "\n"));
    g_assert_nonnull(strstr(journal, "found 4 " BIAS(1) "\n"));

    apply(guardian, &(Setting){ 0 }, found);
    assert_knobs_as_found();
    apply(guardian, &study->baseline->setting, found);
    put_as_kernel(PAGES, "always madvise [never]\n");
    release(guardian);
    assert_knobs_as_found();
    assert_as_found();
    g_assert_cmpuint(kept->len, ==, 0);
}

static void test_a_dead_runs_knobs_are_restored(void)
{
    g_autoptr(Facts) found = furnish_host();
    g_autoptr(Study) study = load(ALL_SET);
    pid_t run = fork();
    if (run == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        apply(try_start(600, NULL), &study->baseline->setting, found);
        raise(SIGSTOP);
    }
    g_assert_cmpint(waitpid(run, NULL, WUNTRACED), ==, run);
    kill(guardian_pid(), SIGKILL);
    end_process(run);
    EVENTUALLY(state_now() == GUARDIAN_ABANDONED);
    assert_knobs("none never 0 15");
    g_assert_true(guardian_restore(host, notes, NULL));
    assert_knobs_as_found();
}

static void test_a_cpu_that_comes_and_goes_is_no_intruder(void)
{
    g_autoptr(Facts) found = furnish_host();
    Guardian *guardian = try_start(600, NULL);
    g_assert_true(guardian_write(guardian, BIAS(1), "15", NULL));
    g_assert_true(guardian_write(guardian, CPU1, "0", NULL));
    put_as_kernel(BIAS(1), "6");
    g_assert_true(guardian_write(guardian, DELAY, "1", NULL));
    release(guardian);
    assert_knobs_as_found();
    g_assert_cmpuint(kept->len, ==, 0);
}

static void test_someone_elses_value_is_kept(void)
{
    static const char *const writes[][3] = { { DELAY, "7", "some madvise 7 6,4" },
                                             { PAGES, "[always] never", "some always 2000 6,4" },
                                             { BIAS(2), "1", "some madvise 2000 6,4,1" } };
    g_autoptr(Study) study = load(ALL_SET);
    for (size_t i = 0; i < G_N_ELEMENTS(writes); i++) {
        g_autoptr(Facts) found = furnish_host();
        Guardian *guardian = try_start(600, NULL);
        apply(guardian, &study->baseline->setting, found);
        put(writes[i][0], writes[i][1]);
        await_ending(guardian, writes[i][0]);
        release(guardian);
        assert_knobs(writes[i][2]);
        g_assert_cmpuint(kept->len, ==, i + 1);
    }
}

static void test_nothing_outside_the_table_is_written(void)
{
    static const char *const writes[][2] = {
        { DELAY, "5001" },
        { DELAY, "-1" },
        { DELAY, "010" },
        { DELAY, "" },
        { DELAY, "1 2" },
        { PAGES, "[never]" },
        { GUARD, "as-found" },
        { HUGE_PAGES, "N" },
        { "/sys/devices/system/cpu/cpu/power/bias", "1" },
        { "/sys/devices/system/cpu/cpu1/../cpu2/power/bias", "1" },
    };
    g_autoptr(Facts) found = furnish_host();
    Guardian *guardian = try_start(600, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(writes); i++) {
        GError *error = NULL;
        g_assert_false(guardian_write(guardian, writes[i][0], writes[i][1], &error));
        take_error(&error, ERROR_FAILED, "never writes");
    }
    assert_knobs_as_found();
    release(guardian);
}

static void test_a_knob_is_verified_file_by_file(void)
{
    g_autoptr(Facts) found = furnish_host();
    g_autoptr(Study) study = load(SET("pages", "never"));
    GError *error = NULL;
    g_assert_false(setting_verify(&study->baseline->setting, found, found, &error));
    take_error(&error, ERROR_FAILED, "pages reads 'madvise' and should read 'never'");
    put(BIAS(1), "6");
    g_autoptr(Facts) now = read_host();
    g_assert_false(setting_verify(&(Setting){ 0 }, found, now, &error));
    take_error(&error, ERROR_FAILED, BIAS(1) " reads '6' and should read '4'");
}

static void test_a_change_needs_root_and_is_told(void)
{
    g_autoptr(Facts) found = furnish_host();
    g_autoptr(Study) same = load(SET("delay", "2000") SET("pages", "as-found"));
    g_assert_false(setting_changes_host(same, found));
    g_auto(GStrv) duplicates = warnings_of_duplicates(same, found);
    g_assert_cmpstr(*duplicates, ==, "'a' and 'b' are the same on this host.");

    g_autoptr(Study) study = load(SET("guard", "none") SET("bias", "6"));
    GError *error = NULL;
    g_assert_true(setting_changes_host(study, found));
    g_assert_false(feasibility_check(study, found, false, &error));
    take_error(&error, ERROR_REFUSED, "changes the host's guard, which only root may do");
    g_auto(GStrv) sentences = warnings_of_changes(study, found);
    g_autofree char *all = g_strjoinv(" ", sentences);
    g_assert_cmpstr(all, ==,
                    "Under 'a', nothing is guarded. Under 'a', guard is none instead of some. "
                    "Under 'a', bias is 6 instead of 6,4.");
}

static void test_a_host_without_the_knob_is_refused(void)
{
    g_autoptr(Facts) whole = furnish_host();
    g_autoptr(Study) study = load(ALL_SET);
    g_assert_true(feasibility_check(study, whole, true, NULL));
    GError *error = NULL;
    g_assert_cmpint(unlink(BIAS(2)), ==, 0);
    g_autoptr(Facts) lacking = read_host();
    g_assert_false(feasibility_check(study, lacking, true, &error));
    take_error(&error, ERROR_REFUSED, "sets bias, but this host has no " BIAS(2));
    put(PAGES, "always [newer] never");
    g_autoptr(Facts) newer = read_host();
    g_assert_false(feasibility_check(study, newer, true, &error));
    take_error(&error, ERROR_REFUSED, "reads 'newer', which vmtax could not put back");
}

static void test_a_mistake_gets_its_line_and_a_hint(void)
{
    static const char *const cases[][3] = {
        { "", SET("dealy", "1"), ":2: there is no knob 'dealy'; did you mean 'delay'?" },
        { "", SET("pages", "nevr"), ":2: pages cannot be 'nevr'; did you mean 'never'?" },
        { "", SET("delay", "5001"),
          "delay cannot be '5001'; expected a whole number from 0 to 5000" },
        { "", SET("delay", "1ms"), "with no unit" },
        { "", SET("delay", "99999999999999999999"), "from 0 to 5000" },
        { "", SET("delay", "1") SET("delay", "1"), "delay is set twice" },
        { "smt='on'", SET("smt", "off"), "smt is set twice" },
        { "place='host'", SET("guard", "all"), "guard acts only on guests" },
        { "", "<set knob='delay'/>", "value" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        g_assert_null(try_load(cases[i][0], cases[i][1], &(StudyOverrides){ 0 }, &error));
        take_error(&error, ERROR_REFUSED, cases[i][2]);
    }
}

static void test_places_and_sides_follow_the_row(void)
{
    const StudyOverrides both = { .places = (const char *[]){ "guest", "host", NULL } };
    g_autoptr(Study) shared = try_load("", SET("guard", "all"), &both, NULL);
    g_assert_cmpuint(shared->configurations->len, ==, 3);
    const Configuration *counterpart = shared->configurations->pdata[2];
    g_assert_true(setting_equal(&counterpart->setting, &(Setting){ 0 }));

    g_autoptr(Study) apart = try_load("", SET("delay", "1"), &both, NULL);
    g_assert_cmpuint(apart->configurations->len, ==, 4);
    counterpart = apart->configurations->pdata[2];
    g_assert_cmpstr(counterpart->name, ==, "host-a");
    g_assert_true(setting_equal(&counterpart->setting, &apart->baseline->setting));

    GError *error = NULL;
    const StudyOverrides guest = { .sides = (const char *[]){ "guest", NULL } };
    g_assert_null(try_load("", SET("delay", "1"), &guest, &error));
    take_error(&error, ERROR_REFUSED, "'a' sets delay, which only a host has");
}

int main(int argc, char **argv)
{
    static const HostTest tests[] = {
        { "/knobs/every-kind-is-set-and-put-back", test_every_kind_is_set_and_put_back },
        { "/knobs/a-dead-runs-knobs-are-restored", test_a_dead_runs_knobs_are_restored },
        { "/knobs/a-cpu-that-comes-and-goes-is-no-intruder",
          test_a_cpu_that_comes_and_goes_is_no_intruder },
        { "/knobs/someone-elses-value-is-kept", test_someone_elses_value_is_kept },
        { "/knobs/nothing-outside-the-table-is-written",
          test_nothing_outside_the_table_is_written },
        { "/knobs/a-knob-is-verified-file-by-file", test_a_knob_is_verified_file_by_file },
        { "/knobs/a-change-needs-root-and-is-told", test_a_change_needs_root_and_is_told },
        { "/knobs/a-host-without-the-knob-is-refused", test_a_host_without_the_knob_is_refused },
        { "/knobs/a-mistake-gets-its-line-and-a-hint", test_a_mistake_gets_its_line_and_a_hint },
        { "/knobs/places-and-sides-follow-the-row", test_places_and_sides_follow_the_row },
    };
    return private_host_main(argc, argv, tests, G_N_ELEMENTS(tests));
}
