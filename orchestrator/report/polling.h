/* The text report's table of what KVM's halt polling did, where a study sets halt_poll_ns. */
#pragma once

#include "report/contents.h"

/* Appends nothing for any other run, or one without the counters. */
void polling_write(const Report *report, GString *out);
