/* Parts: a log; a profile's results, definition and downloads; the study's <option>s for it. */
#include "fuzz/fuzz.h"

#include "study/profile/profile.h"
#include "workload/output.h"

#include <math.h>
#include <string.h>

#define PROFILE "pts/demo-1.0.0"

static void put_document(const char *name, const char *inside)
{
    g_autofree char *path = g_build_filename(PROFILE, name, NULL);
    g_autofree char *text = g_strdup_printf("<PhoronixTestSuite>%s</PhoronixTestSuite>", inside);
    g_free(fuzz_put_file(path, text, strlen(text)));
}

static GPtrArray *load(const char *options)
{
    g_autofree char *element = g_strdup_printf("<profile name='demo'>%s</profile>", options);
    g_autoptr(Document) document = document_parse("study.xml", element, NULL);
    if (!document)
        return NULL;
    /* A study's schema demands both. */
    for (const xmlNode *node = node_child(document->root, NULL); node; node = node_next(node, NULL))
        if (!node_attribute(node, "name") || !node_attribute(node, "value"))
            return NULL;
    g_autoptr(GPtrArray) configurations = g_ptr_array_new();
    Study study = { .profiles = (char *)fuzz_directory(), .configurations = configurations };
    GError *error = NULL;
    GPtrArray *workloads = profile_workloads_of_element(&study, document, document->root, &error);
    fuzz_check_refusal(workloads, &error);
    return workloads;
}

static void read_log(const Workload *workload, const GString *log)
{
    g_autoptr(GString) nothing = g_string_new(NULL);
    const CommandResult result = { .duration_ns = 1000, .out = (GString *)log, .err = nothing };
    GError *error = NULL;
    g_autofree double *values = metrics_read(workload, &result, &error);
    fuzz_check_outcome(values, &error);
    for (guint i = 0; values && i < workload->metrics->len; i++)
        g_assert_true(isfinite(values[i]) && values[i] >= 0); /* 0: the log lacks it */
}

void fuzz_one(const char *data, size_t size G_GNUC_UNUSED)
{
    g_auto(GStrv) parts = fuzz_parts(data, 5);
    put_document("results-definition.xml", parts[1]);
    put_document("test-definition.xml", parts[2]);
    put_document("downloads.xml", parts[3]);
    g_free(fuzz_put_file(PROFILE "/install.sh", "", 0));
    g_autoptr(GPtrArray) workloads = load(parts[4]);
    g_autoptr(GString) log = g_string_new(parts[0]);
    for (guint i = 0; workloads && i < workloads->len; i++)
        read_log(workloads->pdata[i], log);
}

/* A log, and the inside of a ResultsParser that reads it. */
static const char *const readings[][2] = {
    { "Result: 1.5k\n", "<OutputTemplate>Result: #_RESULT_#</OutputTemplate>" },
    { "a,2/s\na,8/s\n", "<OutputTemplate>a,#_RESULT_#/s</OutputTemplate><LineHint>a,</LineHint>"
                        "<FileFormat>CSV</FileFormat><MultiMatch>GEOMETRIC_MEAN</MultiMatch>" },
    { "head\n1h2m3.5s\n", "<OutputTemplate>#_RESULT_#</OutputTemplate>"
                          "<LineBeforeHint>head</LineBeforeHint>" },
    { "time = 1:02.5\nend\n", "<OutputTemplate>time = #_RESULT_#</OutputTemplate>"
                              "<LineAfterHint>end</LineAfterHint><MultiMatch>MEAN</MultiMatch>" },
    { "x [rate: - 5ms] y\n",
      "<OutputTemplate>rate: #_RESULT_#</OutputTemplate><ResultAfterString>rate:"
      "</ResultAfterString><TurnCharsToSpace>[</TurnCharsToSpace><StripFromResult>]"
      "</StripFromResult><StripResultPostfix>ms</StripResultPostfix><DivideResultBy>2"
      "</DivideResultBy><DeleteOutputBefore>x</DeleteOutputBefore>" },
    { "took 7 fps.\n",
      "<OutputTemplate>took #_RESULT_# fps.</OutputTemplate><ResultBeforeString>fps."
      "</ResultBeforeString><DivideResultDivisor>1</DivideResultDivisor><MultiplyResultBy>3"
      "</MultiplyResultBy><AppendToArgumentsDescription>Rate</AppendToArgumentsDescription>" },
};

void fuzz_add_seeds(GPtrArray *seeds)
{
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        g_autofree char *seed = g_strdup_printf(
            "%s\f<ResultsParser>%s</ResultsParser>\f<TestInformation><Proportion>HIB</Proportion>"
            "</TestInformation>",
            readings[i][0], readings[i][1]);
        seeds_add_text(seeds, seed);
    }
}
