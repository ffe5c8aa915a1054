/* The files that an install needs: found on this machine or fetched, and checked. */
#pragma once

#include "study/workload.h"

/*
 * The path of a file that has the right sum. `directory`, which may be NULL, is searched by name
 * before the cache and the mirrors. Errors are ERROR_REFUSED, and name each place that was tried.
 */
char *download_obtain(const Download *download, const char *directory, GError **error);
