/* Putting the host back as a journal says it was. Waits for no disk. */
#pragma once

#include "guardian/journal.h"

/* Goes on past errors. Returns whether everything was read back as it should be. */
bool replay(Journal *journal, Buffer *report);
/* After SMT or a CPU has changed during a run: repairs what that did to the rest. */
void replay_side_effects(Journal *journal, FileRole changed, const Buffer *child_cpusets);
