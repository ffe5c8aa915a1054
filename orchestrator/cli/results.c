#include "cli/results.h"

#include "base/base.h"
#include "base/files.h"
#include "cli/terminal.h"

#include <fnmatch.h>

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

/* As in `run`, "redis" means all its variants. */
static bool names_workload(const char *glob, const char *name)
{
    g_autofree char *variants = g_strconcat(glob, "-*", NULL);
    return g_str_equal(glob, name) || fnmatch(glob, name, 0) == 0 ||
           fnmatch(variants, name, 0) == 0;
}

/* Takes `known`. */
static bool refuse_unknown(int64_t run, const char *what, const char *name, GPtrArray *known,
                           GError **error)
{
    g_auto(GStrv) names = texts_end(known);
    g_autofree char *way_out = *names ? text_suggest(name, TEXTS(names)) : g_strdup("it has none");
    return refuse(error, "run %" PRId64 " has no %s '%s'; %s", run, what, name, way_out);
}

bool results_match_workload(const char *const *globs, const char *name)
{
    for_each_text(glob, globs)
        if (names_workload(glob, name))
            return true;
    return false;
}

bool results_check_names(const Options *options, const RunData *run, GError **error)
{
    for_each_text(name, options->configurations) {
        if (run_data_configuration(run, name))
            continue;
        GPtrArray *known = texts_new();
        for_each(const RunConfiguration, configuration, run->configurations)
            texts_add(known, "%s", configuration->record.name);
        return refuse_unknown(run->number, "configuration", name, known, error);
    }
    for_each_text(glob, options->workloads) {
        g_autoptr(GPtrArray) known = texts_new();
        bool is_known = false;
        for_each(const RunWorkload, workload, run->workloads) {
            is_known |= names_workload(glob, workload->name);
            texts_add(known, "%s", workload->name);
        }
        if (!is_known)
            return refuse_unknown(run->number, "workload", glob, g_steal_pointer(&known), error);
    }
    return true;
}

void results_add_json(GString *out, const json_t *value)
{
    g_autofree char *dumped =
        json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    for (const char *at = dumped; at && *at; at++) {
        /* Jansson leaves this one control character as it is. */
        if (*at == '\x7f')
            g_string_append(out, "\\u007F");
        else
            g_string_append_c(out, *at);
    }
}

bool results_print_json(const json_t *value, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    results_add_json(text, value);
    return output_write(NULL, g_string_append_c(text, '\n'), error);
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
