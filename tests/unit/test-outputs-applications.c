/* Builds, applications and language runtimes: recorded outputs, altered as a bad run would. */
#include "study/catalog.h"
#include "workload/output.h"

#include <string.h>

typedef struct {
    const char *workload;
    const char *from; /* replaced in the recorded output; NULL appends `to` as standard error */
    const char *to;
    const char *reason; /* a part of the error */
} Alteration;

static const Workload *find(const GPtrArray *workloads, const char *name)
{
    for (guint i = 0; i < workloads->len; i++) {
        const Workload *workload = workloads->pdata[i];
        if (g_str_equal(workload->name, name))
            return workload;
    }
    g_error("no workload '%s'", name);
}

static CommandResult *recorded(const char *name)
{
    g_autofree char *path = g_strdup_printf("tests/fixtures/outputs/%s.txt", name);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    CommandResult *result = g_new0(CommandResult, 1);
    result->out = g_string_new(text);
    result->err = g_string_new(NULL);
    result->duration_ns = 2000000000;
    return result;
}

static void expect_failures(const Alteration *alterations)
{
    g_autoptr(GPtrArray) workloads = catalog_workloads(SIZE_SMOKE, NULL);
    for (const Alteration *each = alterations; each->workload; each++) {
        g_autoptr(CommandResult) result = recorded(each->workload);
        if (each->from)
            g_assert_cmpuint(g_string_replace(result->out, each->from, each->to, 1), ==, 1);
        else
            g_string_append(result->err, each->to);
        g_autoptr(GError) error = NULL;
        g_autofree double *values = metrics_read(find(workloads, each->workload), result, &error);
        if (values || !strstr(error->message, each->reason))
            g_error("%s with '%s': %s", each->workload, each->to,
                    values ? "gave a value" : error->message);
    }
}

static void test_reported_errors_give_no_value(void)
{
    static const char *const failure = "reports a failure";
    expect_failures((const Alteration[]){
        { "gimp-resize", NULL, "batch command experienced an execution error:\n", failure },
        { "gimp-rotate", NULL, "GIMP-Error: Calling error for procedure 'gimp-file-load':\n",
          failure },
        { "gimp-rotate", "batch command executed successfully", "", "nothing in the output" },
        { "graphicsmagick-rotate", NULL,
          "gm benchmark convert: Unable to open file (input.mpc) [No such file or directory].\n",
          failure },
        { "build-linux", NULL, "make[2]: *** [Makefile:250: super.o] Error 1\n", failure },
        { "build-llvm", NULL, "make: *** [<builtin>: Dwarf.o] Killed\n", failure },
        { "build-gcc", NULL, "make: *** No rule to make target 'md5.o'.  Stop.\n", failure },
        { "git", NULL, "error: unable to write file part0/file0\n", failure },
        { "octave-scripts", NULL, "error: wrong result\n", failure },
        { "octave-scripts", "verified", "", "nothing in the output" },
        { "php-loops", "rate", "\nWarning: Undefined variable $i in loops.php on line 9\nrate",
          failure },
        { "python-loops", NULL, "wrong result in strings\n", failure },
        { "java-actors", NULL, "Exception in thread \"pool-1-thread-1\"\n", failure },
        { "java-actors", "messages: 0", "messages: 3", "is '3'" },
        { "java-h2-http", NULL, "java.net.SocketException: Connection reset\n", failure },
        { "java-h2-direct", "orders: 0", "orders: 2", "is '2'" },
        { "fft-3d", "points: 0", "points: 32768", "is '32768'" },
        { 0 },
    });
}

static void test_changed_figures_give_no_value(void)
{
    expect_failures((const Alteration[]){
        { "graphicsmagick-hwb", " iter/s", " iter/min", "nothing in the output" },
        { "graphicsmagick-hwb", "943.520", "943,520", "not a plain decimal" },
        { "graphicsmagick-hwb", "943.520", "inf", "not a plain decimal" },
        { "graphicsmagick-hwb", "943.520", "0.000", "above 0" },
        { "graphicsmagick-hwb", NULL,
          "Results: 2 threads 9 iter 0.60s user 0.300000s total 30.000 iter/s 15.000 iter/cpu\n",
          "matches 2 times" },
        { "java-numeric", "lu: ", "qr: ", "nothing in the output" },
        { "java-numeric", "Mflop/s", "Gflop/s", "nothing in the output" },
        { "java-numeric", ".", ",", "not a plain decimal" },
        { "java-actors", " ms", " s", "nothing in the output" },
        { "python-loops", "round: ", "round: -", "above 0" },
        { 0 },
    });
}

/* The count that is encoded and the count that is divided by the time are written apart. */
static void test_frame_rates_count_the_frames_encoded(void)
{
    for (WorkloadSize size = SIZE_SMOKE; size <= SIZE_FULL; size++) {
        g_autoptr(GPtrArray) workloads = catalog_workloads(size, NULL);
        const Workload *workload = find(workloads, "vpxenc-psnr");
        g_autoptr(CommandResult) result = recorded(workload->name);
        g_autofree double *values = metrics_read(workload, result, NULL);
        double frames = g_ascii_strtod(g_hash_table_lookup(workload->variables, "frames"), NULL);
        g_assert_nonnull(values);
        g_assert_cmpfloat_with_epsilon(values[0], frames / 2, 1e-9);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/applications/reported-errors-give-no-value",
                    test_reported_errors_give_no_value);
    g_test_add_func("/applications/changed-figures-give-no-value",
                    test_changed_figures_give_no_value);
    g_test_add_func("/applications/frame-rates-count-the-frames-encoded",
                    test_frame_rates_count_the_frames_encoded);
    return g_test_run();
}
