/*
 * Studies that a command line describes. Each is written as a study's text and loaded like any
 * other, so a run stores it, resumes it and shows it as it does a file's.
 */
#pragma once

#include "study/own-command.h"
#include "study/study.h"

/* Any member may be NULL, but there must be a study or a workload. */
typedef struct {
    const char *study;        /* a file or a built-in name; NULL for a small guest and the host */
    const char *const *added; /* workload files, and names of built-in workloads */
    /* Takes the place of the study's workloads, unless the overrides name some. */
    const OwnCommand *command;
    const char *vcpus; /* these two are the small guest's */
    const char *memory;
} Composition;

/* The overrides' globs choose among the study's own workloads. Errors are ERROR_REFUSED. */
Study *study_compose(const Composition *composition, const StudyOverrides *overrides,
                     GError **error);
/* Whether this is a built-in study's name, or a file that has no workload as its root. */
bool study_is_meant_by(const char *file_or_name);
/*
 * Leaves one configuration, in a guest if there is one, which asks nothing of the host. Returns
 * whether it did ask something.
 */
bool study_narrow_to_one_machine(Study *study);
