#pragma once

/* From now on, an allocation that fails prints one line and ends the program with this status. */
void memory_exit_when_exhausted(int status);
