/* The <configuration> and <each-mitigation> elements of a study file. */
#pragma once

#include "study/document.h"
#include "study/study.h"

/* Sets the study's configurations and its baseline. */
bool configurations_read(const xmlNode *root, Study *study, GError **error);
/* Refuses a kernel parameter that is known to be mistyped. */
bool configurations_check_spelling(const xmlNode *root, GError **error);
