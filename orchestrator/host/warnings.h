/* What the user should know about a study on this host before agreeing to it. Each gives sentences.
 */
#pragma once

#include "host/facts.h"
#include "study/study.h"

/* One for each group of configurations that would be the same on this host. */
GStrv study_name_duplicates(const Study *study, const Facts *found);
/* One for each protection that the host has now and loses in the study, and each other knob set. */
GStrv study_name_lost_protections(const Study *study, const Facts *found);
/* One for each way in which the kernel or the microcode makes a column mean less than it seems to.
 */
GStrv study_name_caveats(const Study *study, const Facts *found);
/* One for each way in which the host, as found, is weaker than its kernel's default. */
GStrv host_name_weaknesses(const Facts *found);
