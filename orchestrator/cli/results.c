#include "cli/results.h"

#include "base/base.h"
#include "base/files.h"
#include "cli/terminal.h"

Store *results_open(const char *path, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Store) store = store_open_for_reading(path, &problem);
    int64_t newest = 0;
    if (store && store_find_run(store, NULL, &newest, &problem))
        return g_steal_pointer(&store);
    if (!error_is(problem, ERROR_NOT_FOUND))
        g_propagate_error(error, g_steal_pointer(&problem));
    else if (!g_str_equal(path, ROOT_STORE_PATH) &&
             g_file_test(ROOT_STORE_PATH, G_FILE_TEST_EXISTS))
        fail_as(error, ERROR_NOT_FOUND,
                "there are no runs in %s; for root's, add --store " ROOT_STORE_PATH, path);
    else
        fail_as(error, ERROR_NOT_FOUND, "there are no runs in %s; 'vmtax run quick' makes one",
                path);
    return NULL;
}

void results_add_json(GString *out, const json_t *value)
{
    g_autofree char *dumped = json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    for (const char *at = dumped; at && *at; at++) {
        /* Jansson leaves this one control character as it is. */
        if (*at == '\x7f')
            g_string_append(out, "\\u007F");
        else
            g_string_append_c(out, *at);
    }
}

static void take_text(const GString *text, void *output)
{
    output_append(output, text);
}

bool results_write(const RunData *const *runs, guint count, const ReportOptions *report,
                   const char *path, GError **error)
{
    Output output = { .path = path };
    ReportOptions options = *report;
    options.drain = (ReportDrain){ take_text, &output };
    g_autoptr(GString) rest = report_render(runs, count, &options, error);
    return rest && output_finish(&output, rest, error);
}

bool results_print(Store *store, int64_t run, const ReportOptions *report, const char *output,
                   GError **error)
{
    g_autoptr(RunData) data = store_load_run(store, run, error);
    ReportOptions options = *report;
    options.store = store;
    return data && results_write((const RunData *[]){ data }, 1, &options, output, error);
}
