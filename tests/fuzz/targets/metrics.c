/* Parts: a built-in workload's name, or a pattern, or a JSON path; standard error; the output. */
#include "fuzz/fuzz.h"

#include "base/files.h"
#include "study/catalog.h"
#include "workload/output.h"

#include <math.h>
#include <string.h>

#define OUTPUTS "tests/fixtures/outputs"

static const Workload *find_built_in(const char *name)
{
    static GPtrArray *workloads;
    if (!workloads)
        workloads = catalog_workloads(SIZE_SMOKE, NULL);
    for (guint i = 0; i < workloads->len; i++)
        if (g_str_equal(((const Workload *)workloads->pdata[i])->name, name))
            return workloads->pdata[i];
    return NULL;
}

static void read_output(const Workload *workload, const CommandResult *result)
{
    GError *error = NULL;
    g_autofree double *values = metrics_read(workload, result, &error);
    fuzz_check_outcome(values, &error);
    for (guint i = 0; values && i < workload->metrics->len; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        if (values[i] == 0)
            g_assert_true(metric->is_optional || metric->may_be_zero);
        else
            g_assert_true(isnormal(values[i]) && values[i] > 0);
    }
}

/* Takes the selector. */
static void read_selected(Selector *selector, const CommandResult *result, GError **error)
{
    if (!fuzz_check_refusal(selector, error))
        return;
    size_t choice = result->out->len;
    g_autoptr(Workload) workload = workload_new();
    Metric *metric = g_new(Metric, 1);
    *metric = (Metric){ .name = g_strdup("figure"),
                        .selector = selector,
                        .combine = choice % 3,
                        .separator = choice % 5 ? 0 : ',',
                        .invert = choice % 2,
                        .scale = 1000 };
    g_ptr_array_add(workload->metrics, metric);
    read_output(workload, result);
}

void fuzz_one(const char *data, size_t size)
{
    g_auto(GStrv) parts = fuzz_parts(data, 3);
    size_t start = MIN(size, strlen(parts[0]) + strlen(parts[1]) + 2);
    g_autoptr(GString) err = g_string_new(parts[1]);
    g_autoptr(GString) out = g_string_new_len(data + start, (gssize)(size - start));
    const CommandResult result = { .duration_ns = 1000, .out = out, .err = err };
    const Workload *built_in = find_built_in(parts[0]);
    GError *error = NULL;
    if (built_in) {
        read_output(built_in, &result);
    } else if (g_utf8_validate(parts[0], -1, NULL)) {
        read_selected(selector_new_pattern(parts[0], STREAM_BOTH, &error), &result, &error);
        read_selected(selector_new_json(parts[0], STREAM_STDOUT, &error), &result, &error);
    }
}

void fuzz_add_seeds(GPtrArray *seeds)
{
    seeds_add_text(seeds, "^rate: (\\S+) ops$\fwarning\f10%\rrate: 1.5e3 ops\r\nrate: 2 ops\n");
    seeds_add_text(seeds, "$.a[*].b|[\"c d\"][0]\f\f[x]\n{\"a\": [{\"b\": 1}], \"c d\": [\"2\"]}");
    g_auto(GStrv) names = files_list(OUTPUTS);
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(OUTPUTS, *name, NULL);
        g_autoptr(GBytes) output = fuzz_read_file(path);
        g_autofree char *seed = g_strdup_printf("%.*s\f\f%s", (int)strcspn(*name, "."), *name,
                                                (const char *)g_bytes_get_data(output, NULL));
        seeds_add_text(seeds, seed);
    }
}
