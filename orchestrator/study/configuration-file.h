/* The <configuration> and <each-mitigation> elements of a study file. */
#pragma once

#include "study/document.h"
#include "study/study.h"

/* Sets the study's configurations and its baseline. */
bool configurations_read(const xmlNode *root, Study *study, GError **error);
