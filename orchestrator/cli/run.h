/* What `try` and `shell` take over from `run`. */
#pragma once

#include "cli/options.h"
#include "link/link.h"

/* A run that changes nothing may load this many CPUs beside other VMs without consent. */
#define HARMLESS_VCPUS 2

typedef struct {
    bool is_brief;          /* it prints a few lines, unless the options ask for a report */
    OutputSink live_output; /* may be NULL */
} RunStyle;

/* Runs the study, or with --print-study only prints it. */
bool run_in_style(const Options *options, Study *study, const RunStyle *style, GError **error);
/* By --yes, or else on the terminal. What it is for must have been said. */
bool run_ask_consent(const Options *options, GError **error);
