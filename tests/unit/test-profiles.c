/* From a study's <profile> to workloads. */
#include "base/error.h"
#include "image/recipe.h"
#include "support/host-files.h"
#include "support/profiles.h"

#include <unistd.h>

#define ENTRY(name, value) "<Entry><Name>" name "</Name><Value>" value "</Value></Entry>"
#define OPTION(id, rest) "<Option><Identifier>" id "</Identifier>" rest "</Option>"
#define MENUS                                                                                      \
    "<Default><Arguments>-q</Arguments><PostArguments>${HOME}</PostArguments></Default>" OPTION(   \
        "test", "<DisplayName>Test</DisplayName><ArgumentPrefix>-t </ArgumentPrefix><Menu>" ENTRY( \
                    "GET (fast)", "get") ENTRY("SET", "set") "</Menu>")                            \
        OPTION("size", "<DisplayName>Size</DisplayName><ArgumentPostfix>k</ArgumentPostfix>"       \
                       "<DefaultEntry>2</DefaultEntry><Menu>" ENTRY("Small", "4")                  \
                           ENTRY("Large", "64") "</Menu>")
#define DEMO "pts/demo-1.0.0"

static const Workload *workload_at(const Study *study, guint index)
{
    g_assert_cmpuint(index, <, study->workloads->len);
    return study->workloads->pdata[index];
}

static Study *load(const Collection *collection, const char *elements)
{
    g_autoptr(GError) error = NULL;
    Study *study = collection_load(collection, elements, &error);
    g_assert_no_error(error);
    return study;
}

static void assert_refused(const Collection *collection, const char *elements, const char *part)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(collection_load(collection, elements, &error));
    assert_error_says(&error, ERROR_REFUSED, part);
}

static void test_options_make_the_command_line(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, DEMO, (ProfileText){ .settings = MENUS });
    g_autoptr(Study) study =
        load(collection, "<profile directory='" DEMO "'/><profile name='pts/demo' as='mine'>"
                         "<option name='Test' value='set'/><option name='size' value='4'/>"
                         "<option name='size' value='large'/></profile>");
    g_assert_cmpuint(study->workloads->len, ==, 3);
    g_assert_cmpstr(workload_at(study, 0)->name, ==, "pts-demo");
    g_assert_cmpstr(workload_at(study, 0)->title, ==, "Demo: Test: GET - Size: Large");
    g_assert_cmpstr(workload_at(study, 0)->command->words[3], ==, "-q -t get 64k $${HOME}");
    g_assert_cmpstr(workload_at(study, 1)->name, ==, "mine-set-small");
    g_assert_cmpstr(workload_at(study, 2)->command->words[3], ==, "-q -t set 64k $${HOME}");
    g_assert_cmpstr(workload_at(study, 1)->hash, !=, workload_at(study, 2)->hash);
    g_autoptr(Recipe) recipe = recipe_for_study(study, "bookworm", NULL);
    g_assert_cmpuint(recipe->guest_installs->len, ==, 1);
    g_assert_cmpstr(recipe->whole_id, !=, recipe->id);
}

static void test_an_unknown_choice_lists_the_known(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, DEMO, (ProfileText){ .settings = MENUS });
    assert_refused(collection, "<profile name='demo'><option name='x' value='1'/></profile>",
                   "study.xml:1: profile " DEMO ": there is no option 'x'; expected one of: "
                   "'test', 'size'");
    assert_refused(collection, "<profile name='demo'><option name='size' value='1'/></profile>",
                   "the option size cannot be '1'; expected one of: 'Small', 'Large'");
    assert_refused(collection, "<profile name='deno'/>", "did you mean 'demo'?");
    assert_refused(collection, "<profile/>", "either the attribute 'directory' or 'name'");
    assert_refused(collection, "<profile directory='pts'/>", "expected a profile's directory");
}

static void test_what_is_not_supported_is_named(void)
{
    static const struct {
        ProfileText text;
        const char *reason;
    } cases[] = {
        { { .needs = "<TestType>Graphics</TestType>" }, "needs a display" },
        { { .needs = "<SupportedPlatforms>Windows, BSD</SupportedPlatforms>" }, "not for Linux" },
        { { .needs = "<RequiresInternet>TRUE</RequiresInternet>" }, "internet while it runs" },
        { { .needs = "<InstallRequiresInternet>TRUE</InstallRequiresInternet>" }, "online=" },
        { { .needs = "<ExternalDependencies>yasm, odd</ExternalDependencies>" }, "depends on odd" },
        { { .needs = "<SystemDependencies>docker</SystemDependencies>" }, "cannot get" },
        { { .needs = "<Extends>pts/absent</Extends>" }, "it extends pts/absent" },
        { { .needs = "<Extends>pts/demo</Extends>" }, "extend each other" },
        { { .information = "<DisplayFormat>PASS_FAIL</DisplayFormat>" }, "a PASS_FAIL result" },
        { { .settings = OPTION("auto-resolution", "") }, "auto-resolution is not supported" },
        { { .settings = OPTION("server", "") }, "no default; add <option name=\"server\"" },
        { { .results = "" }, "no results-definition.xml" },
        { { .results = "<SystemMonitor><Sensor>sys.power</Sensor></SystemMonitor>" }, "sys.power" },
        { { .results = PARSER(TEMPLATE("#_RESULT_#") "<MultiMatch>REPORT_ALL</MultiMatch>") },
          "REPORT_ALL" },
        { { .results = "<Oops>" }, "results-definition.xml:1: expected </Oops>" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Collection) collection = collection_new();
        collection_add(collection, DEMO, cases[i].text);
        assert_refused(collection, "<profile name='demo'/>", cases[i].reason);
    }
}

static void test_a_profile_reaches_no_other_file(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, DEMO, (ProfileText){ 0 });
    collection_put(collection, DEMO "/downloads.xml",
                   "<PhoronixTestSuite><Downloads><Package><FileName>../x</FileName></Package>"
                   "</Downloads></PhoronixTestSuite>");
    assert_refused(collection, "<profile name='demo'/>", "a download cannot be named '../x'");
    g_autofree char *link = g_build_filename(collection, DEMO, "pre.sh", NULL);
    g_assert_cmpint(symlink("downloads.xml", link), ==, 0);
    assert_refused(collection, "<profile name='demo'/>", "is a symbolic link");
}

static void test_the_newest_version_and_its_packages(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, "pts/demo-1.9.0", (ProfileText){ 0 });
    collection_add(collection, "pts/demo-1.10.0",
                   (ProfileText){ .needs = "<ExternalDependencies>zlib-development, odd"
                                           "</ExternalDependencies>" });
    g_autoptr(Study) study = load(collection, "<profile name='demo' packages='hello'/>");
    g_assert_cmpstr(workload_at(study, 0)->guest_install->name, ==, "pts/demo-1.10.0");
    g_autofree char *packages = g_strjoinv(" ", workload_at(study, 0)->packages);
    g_assert_cmpstr(packages, ==, "zlib1g-dev hello bzip2 procps unzip xz-utils");
}

static bool has_workload(const Study *study, const char *name)
{
    for (guint i = 0; i < study->workloads->len; i++)
        if (g_str_equal(workload_at(study, i)->name, name))
            return true;
    return false;
}

static void test_originals_replace_stand_ins(void)
{
    g_autoptr(Collection) collection = collection_new();
    collection_add(collection, "pts/pybench-1.0.0", (ProfileText){ 0 });
    collection_add(collection, "pts/phpbench-1.0.0", (ProfileText){ .results = "" });
    g_autoptr(Study) study =
        study_load("meltdown", &(StudyOverrides){ .profiles = collection }, NULL);
    g_assert_true(has_workload(study, "pts-pybench") && !has_workload(study, "python-loops"));
    g_assert_true(has_workload(study, "php-loops") && has_workload(study, "java-numeric"));
    g_autoptr(Study) own = load(collection, "<workload name='python-loops'/>");
    g_assert_true(has_workload(own, "python-loops"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/profiles/options-make-the-command-line", test_options_make_the_command_line);
    g_test_add_func("/profiles/an-unknown-choice-lists-the-known",
                    test_an_unknown_choice_lists_the_known);
    g_test_add_func("/profiles/what-is-not-supported-is-named",
                    test_what_is_not_supported_is_named);
    g_test_add_func("/profiles/a-profile-reaches-no-other-file",
                    test_a_profile_reaches_no_other_file);
    g_test_add_func("/profiles/the-newest-version-and-its-packages",
                    test_the_newest_version_and_its_packages);
    g_test_add_func("/profiles/originals-replace-stand-ins", test_originals_replace_stand_ins);
    return g_test_run();
}
