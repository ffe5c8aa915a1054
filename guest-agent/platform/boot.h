/* What trial boots need of a host. A function that returns `int` gives 0 or an errno value. */
#pragma once

#include "platform/platform.h"

bool platform_path_exists(const char *path);
/* The whole content or none of it, on the disk when this returns. An existing file keeps its mode.
 */
int platform_replace_file(const char *path, const char *bytes, size_t count, unsigned mode);
/* Needs no free space. */
int platform_truncate_file(const char *path, size_t length);
/* Synced. After a failure the file is as it was. */
int platform_append_file(const char *path, const Buffer *text);
int platform_make_link(const char *target, const char *path);
/* Copies a program to where systemd may run it, and appends its path. `source` is NULL for ours. */
int platform_install_program(const char *state_directory, const char *source, const char *name,
                             Buffer *path);

/*
 * Runs a system tool to its end, even after a request to terminate. EIO if it fails, and then
 * `output` has the start of what it said.
 */
int platform_run_tool(const char *const *argv, Buffer *output);
/* Starts a program on our own standard streams. */
int platform_start_child(const char *const *argv, int *pid);
bool platform_child_has_ended(int pid);
void platform_await_child(int pid);
