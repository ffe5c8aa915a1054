/* The parts of loading a study, for study/ alone. All errors are ERROR_REFUSED. */
#pragma once

#include "study/document.h"
#include "study/study.h"

#define STUDY_MOST_WORKLOADS 1024

/* A file, or else a built-in study. */
Document *study_find_document(const char *name, GError **error);

extern const GuestSpec guest_spec_usual;
/* Takes out what a sandbox cannot have, and a plan would otherwise ask of the host. */
void guest_spec_fit_host(GuestSpec *guest);
/* Changes `guest` by the attributes of a <guest> or a <configuration>. */
bool guest_spec_read(const xmlNode *node, GuestSpec *guest, GError **error);
/* The first of the node's attributes that a sandbox has no use for, or NULL. */
const char *guest_spec_find_device(const xmlNode *node);
/* Reads the study's <image> and <windows>, and the suite of its <guest>. */
bool image_specs_read(const Document *document, Study *study, GError **error);

/* Sets the study's configurations and its baseline. */
bool configurations_read(const xmlNode *root, Study *study, GError **error);
/* Refuses a kernel parameter that is known to be mistyped. */
bool configurations_check_spelling(const xmlNode *root, GError **error);
bool configuration_check_kernel(const char *name, GError **error);
Configuration *configuration_copy(const Configuration *original, const char *name);
/* Removes all that it asks of the guest's kernel and CPU. */
void configuration_forget_guest(Configuration *configuration);

/* Reads the <workload>s and <profile>s, once the method and the configurations are read. */
bool study_workloads_read(const Document *document, Study *study, GError **error);
/* After that, gives the workloads of each <workload> that names a size that size. */
bool study_workloads_resize(const Document *document, Study *study, GError **error);
/* Applies the sides, kernels, places, baseline and configurations of the file and the options. */
bool study_columns_choose(Study *study, const xmlNode *root, const StudyOverrides *overrides,
                          GError **error);
/* Leaves the baseline and a copy of it, under a name that keeps the run out of the history. */
void study_columns_make_null(Study *study);
