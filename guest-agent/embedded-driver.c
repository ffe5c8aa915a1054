#include "embedded-driver.h"

#include "platform/platform.h"
#include "qemu.h"

#include <limits.h>
#include <stdlib.h>

#define START_TIMEOUT_NS (3 * NS_PER_S)
#define START_POLL_MS 10

static const struct {
    const char *pattern;
    const char *file; /* within each match */
} pid_files[] = {
    { "/run/qemu/*.pid", "" },
    /* The QEMU that libvirt asks for its capabilities writes the file itself, once it runs. */
    { "/lib/qemu/qmp-*", "/qmp.pid" },
};

/*
 * False while it is too early to tell. libvirt records a process before that becomes QEMU, and
 * until then it cannot be told from a stranger that has been given a stale file's id.
 */
static bool end_recorded(const char *pid_file, const char *directory)
{
    ScopedBuffer text = { 0 };
    if (platform_read_file(pid_file, &text) != 0 || text.length == 0)
        return false;
    long pid = strtol(buffer_text(&text), NULL, 10);
    ProcessIdentity process;
    if (pid < 2 || pid > INT_MAX || platform_identify_process((int)pid, &process) != 0)
        return true;
    ScopedBuffer command_line = { 0 };
    platform_read_command_line(process.pid, &command_line);
    if (!qemu_names_directory(&command_line, directory))
        return false;
    platform_kill_process(&process);
    return true;
}

static bool end_all_recorded(const char *directory)
{
    bool settled = true;
    for (size_t i = 0; i < sizeof pid_files / sizeof pid_files[0]; i++) {
        ScopedBuffer matches = { 0 };
        platform_glob_under(directory, pid_files[i].pattern, &matches);
        for (WireReader list = wire_reader(&matches); wire_has_more(&list);) {
            ScopedBuffer path = { 0 };
            buffer_printf(&path, "%s%s", wire_get_text(&list), pid_files[i].file);
            settled &= end_recorded(buffer_text(&path), directory);
        }
    }
    return settled;
}

void embedded_driver_end_qemus(const char *directory)
{
    int64_t deadline_ns = platform_monotonic_ns() + START_TIMEOUT_NS;
    while (!end_all_recorded(directory) && platform_monotonic_ns() < deadline_ns)
        platform_sleep_ms(START_POLL_MS);
}
