/* The kind of guest with Windows, and the meaning of its registry values and its kernel's flags. */
#pragma once

#include "guest/guest.h"
#include "link/windows.h"

#define WINDOWS_SCRATCH "C:\\vmtax"

extern const GuestKind windows_guest;

/* FeatureSettingsOverride and FeatureSettingsOverrideMask. */
typedef struct {
    uint32_t value;
    uint32_t mask;
} Overrides;

/* Keeps all that the setting does not name as it is in this boot. */
Overrides windows_overrides(const WindowsSetting *setting, const WindowsFacts *facts);
/* Refuses unless the kernel itself reports the setting. The registry proves nothing. */
bool windows_check_setting(const WindowsSetting *setting, const WindowsFacts *facts,
                           GError **error);
/* A visit's section "guest", with "kernel" and "vulnerabilities" as a Linux guest's has. */
json_t *windows_describe(const WindowsFacts *facts);
