/* Choosing among the store's runs, and showing them as a list. */
#pragma once

#include "cli/options.h"

#include <stdio.h>

/* It points into the options. */
typedef struct {
    const Options *options;
    int status;     /* a RunStatus, or -1 for any */
    char since[32]; /* times as the store writes them, or empty */
    char before[32];
} RunFilter;

bool run_filter_is_given(const Options *options);
bool run_filter_parse(const Options *options, RunFilter *filter, GError **error);
/* Those of the RunListing that pass, borrowed. */
GPtrArray *run_filter_apply(const RunFilter *filter, const GPtrArray *runs);

/* "complete, emulated" */
char *run_list_describe_status(const RunListing *run);
void run_list_print(FILE *stream, const GPtrArray *runs);
json_t *run_list_describe(const RunListing *run);
/* `vmtax list runs` */
bool run_list_show(const Options *options, GError **error);
