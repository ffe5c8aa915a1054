/* Putting the host back as a journal says it was. Writes nothing to any disk. */
#pragma once

#include "guardian/journal.h"

/* An account is a row of lines, each a WireLine and a text. */
void account_add(Buffer *account, WireLine kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Goes on past errors. Returns whether everything was read back as it should be. */
bool replay(const Journal *journal, Buffer *account);
/* Whether a CPU that was found online is offline now. */
bool replay_misses_cpus(const Journal *journal);
/* After SMT or a CPU came back during a run: repairs what its absence did to the rest. */
void replay_side_effects(const Journal *journal, Knob changed, const Buffer *heirs);
