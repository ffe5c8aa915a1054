#include "boot/method.h"

#include "platform/boot.h"

#include <string.h>

const BootMethod *boot_method_find(const char *name)
{
    static const BootMethod *const methods[] = { &kexec_method, &grub_menu_method,
                                                 &grub_entries_method, NULL };
    const BootMethod *const *method = methods;
    while (*method && strcmp((*method)->name, name) != 0)
        method++;
    return *method;
}

bool boot_run_tool(const char *const *argv, Buffer *why)
{
    ScopedBuffer output = { 0 };
    int problem = platform_run_tool(argv, &output);
    const char *said = output.length ? output.data : strerror(problem);
    if (problem)
        buffer_printf(why, "%s failed: %.*s", argv[0], (int)strcspn(said, "\n"), said);
    return !problem;
}

bool boot_check(int problem, const char *action, const char *path, Buffer *why)
{
    if (problem)
        buffer_printf(why, "cannot %s %s: %s", action, path, strerror(problem));
    return !problem;
}
