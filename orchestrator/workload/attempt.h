/* One execution under way: what its steps share, and how one of them is run. */
#pragma once

#include "study/template.h"
#include "workload/execute.h"

typedef struct {
    const Workload *workload;
    const ExecutionSite *site;
    Execution *execution;
    char *directory; /* ${scratch}: inside the site's, so that only our own files are removed */
    Bindings bindings;
} Attempt;

/* A Step with its variables filled in. */
typedef struct {
    Command command; /* points into the members below */
    GStrv argv;
    GStrv environment;
    char *shown; /* quoted to read */
} Invocation;

Invocation *invocation_new(const Attempt *attempt, const Step *step, GError **error);
void invocation_free(Invocation *invocation);

/* A time limit, stretched by the site's patience. */
int64_t attempt_limit_ms(const Attempt *attempt, int64_t limit_s);
/* Makes this the Execution's command and result. Takes `result`, which may be NULL. */
void attempt_record(Attempt *attempt, const char *shown, CommandResult *result);
/* Anything but status 0 is an error, which calls the step `role`, and is recorded. */
bool attempt_run(Attempt *attempt, const Step *step, const char *role, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)
