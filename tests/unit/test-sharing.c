/* Which configurations share a boot of the guest, on a host of 80 threads. */
#include "base/base.h"
#include "host/survey.h"
#include "run/sharing.h"
#include "support/host-files.h"

#define BY_SMT "<configuration name='on' smt='on'/><configuration name='off' smt='off'/>"
#define BY_FLUSH "<configuration name='a' flush='never'/><configuration name='b' flush='always'/>"

typedef struct {
    const char *elements;
    StudyOverrides overrides;
    bool has_cgroup_v1;
    const char *boots;
    bool is_never_uneven;
} Case;

static const Case cases[] = {
    { BY_FLUSH "<configuration name='c' flush='always' smt='off'/>", .boots = "000" },
    { BY_FLUSH "<method guest-boots='each'/>", .boots = "01" },
    { BY_FLUSH, { .guest_boots = "each" }, .boots = "01" },
    { BY_FLUSH "<method guest-boots='each'/>", { .guest_boots = "shared" }, .boots = "00" },
    { BY_FLUSH "<configuration name='c' guest-parameters='nopti'/><configuration name='d'/>",
      .boots = "0010" },
    { BY_FLUSH "<configuration name='c' place='host'/>", .boots = "001", .is_never_uneven = true },
    { BY_FLUSH "<configuration name='c' host-parameters='nopti'/>", .boots = "012" },
    { BY_FLUSH "<guest guests='2'/>", .boots = "01" },
    { BY_FLUSH "<configuration name='c'><set knob='halt_poll_ns' value='0'/></configuration>",
      .boots = "001" },
    { BY_SMT "<guest without-smt='shrink'/>", .boots = "01" },
    { BY_SMT "<guest placement='floating'/>", .boots = "00" },
    { BY_SMT, .has_cgroup_v1 = true, .boots = "01" },
    { BY_FLUSH, .has_cgroup_v1 = true, .boots = "00" },
    { BY_FLUSH, { .is_null = true }, .boots = "00" },
    { "<configuration name='a'/><configuration name='b' guest-parameters='nopti'/>",
      { .is_null = true },
      .boots = "01" },
};

static void test_only_what_can_change_under_a_running_guest_shares_its_boot(void)
{
    for_each_row(each, cases) {
        g_test_message("%s", each->elements);
        g_autoptr(GHashTable) files = host_files_load("default");
        host_files_shape(files, &(HostShape){ 2, 20, 2, .free_mib_per_node = 190000 });
        host_files_set(files, "/sys/module/kvm/parameters/halt_poll_ns", "200000");
        if (each->has_cgroup_v1)
            host_files_set(files, SURVEY_V1_CPUSET, "0-79");
        g_autoptr(Facts) found = host_facts(files);
        g_autofree char *text = g_strconcat("<study name='s'>", each->elements,
                                            "<workload name='syscall'/></study>", NULL);
        g_autoptr(GError) error = NULL;
        g_autoptr(Study) study = study_load_text("s", text, &each->overrides, &error);
        g_assert_no_error(error);
        g_autoptr(ConstPlan) plan = plan_for_survey(study, found, NULL, &error);
        g_assert_no_error(error);

        g_auto(Sharing) sharing = sharing_plan(plan, found);
        g_autoptr(GString) boots = g_string_new(NULL);
        for (guint i = 0; i < study->configurations->len; i++)
            g_string_append_printf(boots, "%u", sharing.boots[i]);
        g_assert_cmpstr(boots->str, ==, each->boots);
        g_assert_true(sharing.has_any == g_str_has_prefix(each->boots, "00"));
        g_assert_true(sharing_allows_uneven_rounds(plan) != each->is_never_uneven);
    }
}

static void test_another_word_is_refused(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(study_load("quick", &(StudyOverrides){ .guest_boots = "one" }, &error));
    assert_error_says(&error, ERROR_REFUSED, "--guest-boots cannot be 'one'; expected shared or");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sharing/boots",
                    test_only_what_can_change_under_a_running_guest_shares_its_boot);
    g_test_add_func("/sharing/option", test_another_word_is_refused);
    return g_test_run();
}
