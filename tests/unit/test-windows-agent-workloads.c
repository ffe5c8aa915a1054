/* Workloads and settings, through the real agent under Wine. */
#include "base/error.h"
#include "guest/windows.h"
#include "study/catalog.h"
#include "support/wine.h"
#include "workload/execute.h"

#include <string.h>

static Wine *wine;

static Link *log_in(void)
{
    if (!wine) {
        g_test_skip(wine_missing());
        return NULL;
    }
    const GuestLogin login = wine_login(wine);
    g_autoptr(GError) error = NULL;
    Link *link = link_open_guest(&login, &error);
    g_assert_no_error(error);
    return link;
}

static void test_wine_confirms_no_setting_whatever_the_registry_says(void)
{
    g_autoptr(Link) link = log_in();
    for (Switch wanted = SWITCH_ON; link && wanted <= SWITCH_OFF; wanted++) {
        const WindowsSetting setting = { .kva_shadow = wanted };
        WindowsFacts facts;
        g_assert_true(link_inspect_windows(link, &facts, NULL));
        Overrides overrides = windows_overrides(&setting, &facts);
        g_assert_true(link_set_windows_overrides(link, overrides.value, overrides.mask, NULL));

        g_autoptr(GError) error = NULL;
        Guest guest = { .request.configuration = &(Configuration){ .windows = setting },
                        .link = link };
        g_auto(Inspection) inspection = { 0 };
        g_assert_false(windows_guest.inspect(&guest, &inspection, &error));
        g_assert_true(link_inspect_windows(link, &facts, NULL));
        g_assert_cmpint(facts.override, ==, wanted == SWITCH_OFF ? 2 : 0);
        g_assert_error(error, VMTAX_ERROR, ERROR_REFUSED);
        g_assert_nonnull(strstr(error->message, "cannot confirm the state of Kernel VA Shadow"));
    }
}

static void test_each_portable_workload_gives_its_metrics(void)
{
    g_autoptr(Link) link = log_in();
    if (!link)
        return;
    const ExecutionSite site = { link, WINDOWS_SCRATCH, .threads = 2, .patience = 5 };
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_SMOKE, NULL);
    int count = 0;
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = ((const Workload *)workloads->pdata[i])->next;
        if (!workload)
            continue;
        g_autoptr(Execution) execution = workload_execute(workload, &site, NULL);
        if (execution->failure)
            g_error("%s: %s: %s", workload->name, execution->failure,
                    execution->result ? execution->result->err->str : "");
        g_assert_cmpfloat(execution->values[0], >, 0);
        g_assert_nonnull(execution->version);
        count++;
    }
    g_assert_cmpint(count, >=, 15);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/windows-agent-workloads/wine-confirms-no-setting-whatever-the-registry-says",
                    test_wine_confirms_no_setting_whatever_the_registry_says);
    g_test_add_func("/windows-agent-workloads/each-portable-workload-gives-its-metrics",
                    test_each_portable_workload_gives_its_metrics);
    wine = wine_missing() ? NULL : wine_start();
    int status = g_test_run();
    if (wine)
        wine_stop(wine);
    return status;
}
