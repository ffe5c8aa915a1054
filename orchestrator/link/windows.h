/* The login to Windows, and the requests that only an agent there answers. */
#pragma once

#include "link/link.h"

/* The resource, which is absent in a build without mingw-w64. */
#define LINK_WINDOWS_AGENT "vmtax-agent.exe"
#define WINDOWS_TEXT_SIZE 128

/* Of NtQuerySystemInformation(). Words that the kernel did not fill are 0. */
typedef struct {
    uint32_t status; /* an NTSTATUS; 0 for success */
    uint32_t words[2];
} KernelAnswer;

/* Its texts are printable. */
typedef struct {
    char product[WINDOWS_TEXT_SIZE]; /* "Windows Server 2019 Standard"; may be empty */
    char release[WINDOWS_TEXT_SIZE]; /* "10.0.17763.1234" */
    char wine[WINDOWS_TEXT_SIZE];    /* its version; empty on Windows itself */
    int cpus;                        /* active, in all processor groups */
    uint64_t memory_mib;
    bool is_elevated;
    bool awaits_restart;      /* link_expect_windows_restart() was called in this boot */
    KernelAnswer kva_shadow;  /* class 196 */
    KernelAnswer speculation; /* class 201 */
    int64_t override;         /* FeatureSettingsOverride and its mask; -1 where absent */
    int64_t override_mask;
} WindowsFacts;

void link_adapt_to_windows(GuestLogin *login);
bool link_inspect_windows(Link *link, WindowsFacts *facts, GError **error);
/* On the disk when this returns. The kernel reads them at its next boot. */
bool link_set_windows_overrides(Link *link, uint32_t override, uint32_t mask, GError **error);
/* Leaves a mark that lasts only as long as this boot. */
bool link_expect_windows_restart(Link *link, GError **error);
