/* Sentences on what the user should know about a study on this host before agreeing to it. */
#pragma once

#include "host/facts.h"
#include "study/study.h"

/* One for each group of configurations that would be the same on this host. */
GStrv warnings_of_duplicates(const Study *study, const Facts *found);
/* One for each protection that the host has now and loses in the study, and each other knob set. */
GStrv warnings_of_changes(const Study *study, const Facts *found);
/* One for each way in which the kernel or the microcode makes a column mean less than it seems. */
GStrv warnings_of_caveats(const Study *study, const Facts *found);
/* One for each way in which the host, as found, is weaker than its kernel's default. */
GStrv warnings_of_weaknesses(const Facts *found);
