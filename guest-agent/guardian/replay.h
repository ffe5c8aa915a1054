/* Putting the host back as a journal says it was. Waits for no disk. */
#pragma once

#include "guardian/ledger.h"

/* Goes on past errors. Returns whether everything was read back as it should be. */
bool replay(Ledger *ledger, Buffer *account);
/* After SMT or a CPU has changed during a run: repairs what that did to the rest. */
void replay_side_effects(Ledger *ledger, Knob changed, const Buffer *heirs);
