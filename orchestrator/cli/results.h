/* What the subcommands that show results have in common. */
#pragma once

#include "cli/options.h"

/* ERROR_NOT_FOUND, with advice, where there is no store or it has no runs. */
Store *results_open(const char *path, GError **error);
/* Refuses a --configuration or --workload that the stored run lacks. */
bool results_check_names(const Options *options, const RunData *run, GError **error);
bool results_match_workload(const char *const *globs, const char *name);
/* Appends it in ASCII, so that no text in it can steer a terminal. */
void results_add_json(GString *out, const json_t *value);
bool results_print_json(const json_t *value, GError **error);
bool results_write(const RunData *const *runs, guint count, const ReportOptions *report,
                   const char *path, GError **error);
bool results_print(Store *store, int64_t run, const ReportOptions *report, const char *output,
                   GError **error);
