#include "study/system.h"

#include <glib.h>

const System system_table[SYSTEM_COUNT] = {
    {
        .name = "linux",
        .title = "Linux",
        .separator = "/",
        .shells = (const char *const[]){ "sh", "bash", NULL },
        .scratch_variables = (const char *const[]){ "HOME", "TMPDIR", NULL },
        .advice = "name a Windows image with --windows",
        .is_implied = true,
        .has_packages = true,
        .runs_on_host = true,
        .copies_trees = true,
        .has_terminal = true,
        .takes_parameters = true,
    },
    {
        .name = "windows",
        .title = "Windows",
        .separator = "\\",
        .shells = (const char *const[]){ "powershell", NULL },
        .scratch_variables = (const char *const[]){ "HOME", "TMPDIR", "TEMP", "TMP", NULL },
        .advice = "'vmtax list workloads' marks those that do",
        .has_switches = true,
    },
};

const System *system_find(const char *name)
{
    system_foreach(system)
        if (g_strcmp0(system->name, name) == 0)
            return system;
    return SYSTEM_DEFAULT;
}
