#pragma once

/* The program of the unit that runs after each boot while a run lasts. Returns its exit status. */
int after_boot_main(void);
