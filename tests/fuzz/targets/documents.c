/* Study and workload files. The linker sends two of the loader's calls here: see fuzz.mk. */
#include "fuzz/fuzz.h"

#include "base/source.h"
#include "study/study.h"
#include "study/workload-file.h"

#include <string.h>

#define SMALL_WORKLOAD                                                                             \
    "<workload name='syscall'><command>true</command><metric name='time' unit='s' "                \
    "better='lower' wall-time='true'/><reference studies='l1tf'>A</reference></workload>"

char *__wrap_source_resolve(const char *beside, const char *path);
GPtrArray *__wrap_catalog_workloads(WorkloadSize size, GError **error);

/* No input may have a file of this machine opened. */
char *__wrap_source_resolve(const char *beside G_GNUC_UNUSED, const char *path)
{
    const char *name = g_str_has_suffix(path, ".xml") ? "small.xml" : "absent";
    return g_build_filename(fuzz_directory(), name, NULL);
}

/* Reading the real catalog for each study would take nearly all the time. */
GPtrArray *__wrap_catalog_workloads(WorkloadSize size, GError **error)
{
    static Document *document;
    if (!document)
        document = document_load_text("small.xml", SMALL_WORKLOAD, "workload", error);
    g_assert_no_error(*error);
    return workload_file_read(document, size, error);
}

static void check_workloads(const GPtrArray *workloads)
{
    g_assert_nonnull(workloads);
    g_assert_cmpuint(workloads->len, >, 0);
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        g_assert_true(*workload->name && workload->command && workload->metrics->len > 0);
        g_assert_cmpint(workload->time_limit_s, >, 0);
    }
}

static void try_workload(const char *text, size_t choice)
{
    GError *error = NULL;
    g_autoptr(Document) document = document_load_text("fuzzed.xml", text, "workload", &error);
    g_autoptr(GPtrArray) workloads =
        document ? workload_file_read(document, choice % 3, &error) : NULL;
    if (fuzz_check_refusal(workloads, &error))
        check_workloads(workloads);
}

static void try_study(const char *text, size_t choice)
{
    const StudyOverrides overrides[] = {
        { 0 },
        { .places = (const char *[]){ "guest", "host", NULL } },
        { .sides = (const char *[]){ "guest", NULL }, .windows = "admin@template" },
        { .kernels = (const char *[]){ "6.1", "6.2", NULL } },
        { .is_null = true },
    };
    GError *error = NULL;
    g_autoptr(Study) study =
        study_load_text("fuzzed.xml", text, &overrides[choice % G_N_ELEMENTS(overrides)], &error);
    if (!fuzz_check_refusal(study, &error))
        return;
    g_assert_true(g_ptr_array_find(study->configurations, study->baseline, NULL));
    check_workloads(study->workloads);
}

void fuzz_one(const char *data, size_t size)
{
    static char *small;
    if (!small)
        small = fuzz_put_file("small.xml", SMALL_WORKLOAD, strlen(SMALL_WORKLOAD));
    GError *error = NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autofree char *text = source_decode("fuzzed.xml", bytes, &error);
    if (fuzz_check_refusal(text, &error))
        (strstr(text, "<study") ? try_study : try_workload)(text, size);
}

void fuzz_add_seeds(GPtrArray *seeds)
{
    seeds_add_files(seeds, "configs/*s/*.xml");
    seeds_add_files(seeds, "tests/slow/originals/*.xml");
    seeds_add_files(seeds, "tests/slow/wine/*.xml");
}
