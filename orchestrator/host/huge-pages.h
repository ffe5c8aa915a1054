/* The huge pages that a host has set aside. vmtax uses them, and never changes their number. */
#pragma once

#include "host/facts.h"
#include "plan/placement.h"

/* Refuses, with the command that mends it, a guest that would not find its pages. */
bool huge_pages_check(const Facts *surveyed, const Placement *placement, GError **error);
