/* The words by which files, options and the store know each enum. */
#include "study/study.h"

const char *const switch_names[] = { "as-found", "on", "off", NULL };
const char *const flush_mode_names[] = { "as-found", "never", "cond", "always", NULL };
const char *const smt_mode_names[] = { "as-found", "on", "off", NULL };
const char *const place_names[] = { "guest", "host", NULL };
const char *const vcpu_policy_names[] = { "keep", "shrink", NULL };
