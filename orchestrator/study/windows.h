/* The option --windows. */
#pragma once

#include "study/study.h"

/* Names the image. A study without Windows guests gets them in place of its Linux ones. */
bool windows_choose_image(Study *study, const char *choice, GError **error);
/* For advice: names a made-up image if the study needs one. Returns the option for that, or "". */
const char *windows_assume_image(Study *study);
