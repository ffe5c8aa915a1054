/* The unit that runs after each boot. Unless the run comes back in time, it restores the host. */
#include "boot/trial.h"
#include "guardian/guardian.h"
#include "guardian/host-lock.h"

#include <stdio.h>
#include <stdlib.h>

#define POLL_NS (500 * NS_PER_MS)
#define NOT_RESTORED_STATUS 4

static bool is_from_earlier_boot(const BootRecord *record, BootState state)
{
    return record->exists && record->state == state && !boot_is_present(&record->state_boot_id);
}

/* 0 if there is none to start, and -1 if it cannot be started. */
static int start_run(const BootRecord *record)
{
    if (record->command.length == 0)
        return 0;
    const char **argv = calloc(record->command.length, sizeof *argv);
    size_t count = 0;
    for (WireReader words = wire_reader(&record->command); argv && wire_has_more(&words);)
        argv[count++] = wire_get_text(&words);
    int pid = -1;
    if (!argv || platform_start_child(argv, &pid) != 0)
        pid = -1;
    free(argv);
    return pid;
}

/* Waits until the run's new guardian has claimed the record, or we are told to stop. */
static int expect_run(const BootRecord *record)
{
    int run = start_run(record);
    int status = 0;
    int64_t deadline_ns = platform_monotonic_ns() + record->lease_s * NS_PER_S;
    do {
        bool has_ended = run < 0 || (run > 0 && platform_child_has_ended(run));
        ScopedBootRecord latest = { 0 };
        boot_record_load(&latest);
        if (!is_from_earlier_boot(&latest, BOOT_REBOOTING))
            break;
        if (has_ended || platform_monotonic_ns() > deadline_ns) {
            puts("the run has not come back, so the host is restored");
            platform_write_file(LAPSED_PATH, 0, "", 0, 0644);
            status = guardian_restore_main();
            break;
        }
    } while (platform_wait(NULL, 0, platform_monotonic_ns() + POLL_NS) != PLATFORM_TERMINATED);
    /* systemd would stop the run together with this process. */
    if (run > 0)
        platform_await_child(run);
    return status;
}

int after_boot_main(void)
{
    ScopedBootRecord record = { 0 };
    platform_begin_serving();
    boot_record_load(&record);
    if (is_from_earlier_boot(&record, BOOT_REBOOTING))
        return expect_run(&record);
    if (is_from_earlier_boot(&record, BOOT_RETURNING) && trial_is_present_boot()) {
        puts("the reboot to normal gave the trial's command line again, and is not repeated; see "
             "what boots this host");
        return NOT_RESTORED_STATUS;
    }
    ScopedBuffer holder = { 0 };
    return host_lock_inspect(&holder) == WIRE_ACTIVE ? 0 : guardian_restore_main();
}
