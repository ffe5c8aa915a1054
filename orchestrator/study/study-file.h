/* A study file to a Study, as the file has it. */
#pragma once

#include "study/document.h"
#include "study/study.h"

#define STUDY_MOST_ROUNDS 9999
#define STUDY_LOOSEST_PRECISION 0.5

/* `size` replaces the file's own, unless it is NULL. */
Study *study_file_read(const Document *document, const WorkloadSize *size, GError **error);
/* The error suggests the nearest name. */
const Configuration *study_find_configuration(const Study *study, const char *name, GError **error);
