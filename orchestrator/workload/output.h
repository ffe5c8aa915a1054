/* Reading a command's output. Whatever is doubtful is an error, never a guess. */
#pragma once

#include "link/link.h"
#include "study/workload.h"

typedef struct {
    char *text;   /* the pattern's group, or else all that it matched; or the JSON value */
    char *before; /* what stands on its line before it, */
    char *after;  /* and after it; both cut short, and empty for JSON */
    bool closed;  /* the pattern itself says what follows */
} Match;

/* Fails if the agent had to cut the output short. */
bool output_check_whole(const CommandResult *result, GError **error);
/*
 * All matches, in order: Match. A carriage return wipes out its line as on a terminal, unless
 * `with_progress`. It is an error if a JSON path leads nowhere, but not if a pattern does.
 */
GPtrArray *output_select(const Selector *selector, const CommandResult *result, bool with_progress,
                         GError **error);

/* Applies the workload's rules, and gives its values as an Execution has them: 0 for one that is
 * optional and absent. */
double *metrics_read(const Workload *workload, const CommandResult *result, GError **error);
/* By the LogReaders: one value per metric, and 0 for those that the log lacks. None is an error. */
double *log_read(const Workload *workload, const GString *log, GError **error);
