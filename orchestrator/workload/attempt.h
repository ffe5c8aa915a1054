/* Inside workload/: what an execution and a shell share, from the scratch directory to the steps.
 */
#pragma once

#include "study/template.h"
#include "workload/execute.h"

typedef struct {
    const Workload *workload;
    const ExecutionSite *site;
    Execution *execution; /* what is known so far */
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

Attempt attempt_new(const Workload *workload, const ExecutionSite *site);
void attempt_clear(Attempt *attempt);
int64_t attempt_limit_ms(const Attempt *attempt, int64_t limit_s);
/* Makes this the Execution's command and result. Takes `result`, which may be NULL. */
void attempt_record(Attempt *attempt, const char *shown, CommandResult *result);
/* Tells whoever watches the output of a step, by its role. */
void attempt_announce(const Attempt *attempt, const char *role, const Invocation *invocation);
/* Runs it, for whoever watches too. NULL only if the link failed. */
CommandResult *attempt_run(const Attempt *attempt, const char *role, const Invocation *invocation,
                           GError **error);
/* Any status but 0 is an error, which calls the step `role`, and is recorded. */
bool attempt_run_steps(Attempt *attempt, const GPtrArray *steps, const char *role, GError **error);

/* Makes the scratch directory anew, with the workload's files in it. */
bool attempt_place_files(const Attempt *attempt, GError **error);
/* Brings back the files that the workload keeps. A failure is only a warning. */
void attempt_keep_files(const Attempt *attempt);
bool attempt_remove_files(const Attempt *attempt, GError **error);
/* Otherwise what was written earlier would reach the disk in the middle of a sample. */
bool attempt_sync_disk(const Attempt *attempt, GError **error);

Invocation *invocation_new(const Attempt *attempt, const Step *step, GError **error);
void invocation_free(Invocation *invocation);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)
