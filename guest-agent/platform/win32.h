/* What the Win32 files share among themselves. */
#pragma once

#include "platform/platform.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <windows.h>

#define WIN32_LONGEST_PATH 32768 /* in UTF-16 units, with the NUL */
/* With this argument the agent ends at once, as a forked child does elsewhere. */
#define WIN32_EXIT_SUBCOMMAND "exit"

/* The platform's code for a Win32 or Winsock error. Never 0. */
int win32_problem(DWORD error);
int win32_last_problem(void);

/* Takes NULL and INVALID_HANDLE_VALUE too. */
void win32_close(HANDLE *handle);
void win32_free_wide(wchar_t **text);

#define ScopedHandle __attribute__((cleanup(win32_close))) HANDLE
#define ScopedWide __attribute__((cleanup(win32_free_wide))) wchar_t

/* These three return text to free(), or NULL with the thread's last error set. */
wchar_t *win32_widen(const char *text);
/* Absolute, with backslashes. */
wchar_t *win32_full_path(const char *path);
/* The same in the form that is not bound by MAX_PATH. */
wchar_t *win32_long_path(const char *path);
void win32_append_narrow(Buffer *buffer, const wchar_t *text);

/* For a wait that is to end no sooner than the deadline, but for the longest ones. */
DWORD win32_ms_until(int64_t deadline_ns);
bool win32_write(HANDLE file, const char *bytes, size_t count);
/* The active ones, in all processor groups. */
int64_t win32_count_cpus(void);
/* NULL if Windows does not tell. */
const wchar_t *win32_own_program(void);

/*
 * Creates the task's first process, suspended. It inherits nothing but `streams`: its input, output
 * and errors. On failure, `reason` says why.
 */
bool win32_spawn(const TaskSpec *spec, HANDLE streams[3], PROCESS_INFORMATION *process,
                 Buffer *reason);
