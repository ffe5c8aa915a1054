/* Studies that consist of settings alone, for tests that need no study file. */
#pragma once

#include "study/study.h"

typedef Study SettingsStudy;

/* From "name:flush:smt[:guest parameter]..." words, as in "default:cond:on full:always:off". */
SettingsStudy *settings_study_new(const char *configurations);
void settings_study_free(SettingsStudy *study);

#define L1TF_CONFIGURATIONS                                                                        \
    "unmitigated:never:on default:cond:on always-flush:always:on full:always:off"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SettingsStudy, settings_study_free)
