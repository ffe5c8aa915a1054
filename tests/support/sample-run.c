#include "support/sample-run.h"

#include <math.h>

RunData *sample_run_new(const char *const *configurations)
{
    const RunRecord record = {
        .uuid = "5f0c2a9e-7d41-4b6a-9c1e-3a8f6b2d4e70",
        .host_name = "lab1",
        .started = "2026-01-15T02:00:00Z",
        .study = "l1tf",
        .baseline = configurations[0],
        .seed = 7,
        .precision = 0.02,
    };
    RunData *run = run_data_new(&record, RUN_COMPLETE, NULL);
    for (; *configurations; configurations++)
        run_data_add_configuration(run, &(ConfigurationRecord){ .name = *configurations });
    return run;
}

void sample_run_set_study(RunData *run, json_t *resolved_study)
{
    RunSpec *earlier = run->spec;
    run->spec = run_spec_read(resolved_study, run->record.software);
    run->record.resolved_study = resolved_study;
    run_spec_unref(earlier);
}

RunVisit *sample_run_visit(RunData *run, int round, const char *configuration, const char *state)
{
    const VisitRecord record = { .round = round, .configuration = configuration, .attempt = 1 };
    const VisitOutcome outcome = { .status = SAMPLE_OK, .state = state, .segment = 1 };
    return run_data_add_visit(run, &record, &outcome);
}

void sample_run_add(RunData *run, RunVisit *visit, const char *workload, double value)
{
    const ExecutionRecord execution = {
        .workload = workload,
        .values = &(ValueRecord){ "rate", "ops/s", BETTER_HIGHER, .value = value },
        .value_count = 1,
    };
    run_data_add_execution(run, visit, &execution, visit->outcome.status);
}

void sample_run_add_rounds(RunData *run, const char *configuration, const char *workload,
                           const double *values, int count)
{
    for (int i = 0; i < count; i++)
        if (!isnan(values[i]))
            sample_run_add(run, sample_run_visit(run, i + 1, configuration, NULL), workload,
                           values[i]);
}
