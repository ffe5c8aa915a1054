/* The entry points of the processes that change and restore a host. Each returns an exit status. */
#pragma once

/* Grants one lease to whoever listens at `address`, and restores the host when that ends. */
int guardian_main(const char *address);
/* Replays an abandoned journal, and prints what that did. */
int guardian_restore_main(void);
/* The program of the unit that runs after each boot while a run lasts. */
int after_boot_main(void);
