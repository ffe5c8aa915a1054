/* What the files of this directory share about the flush mode and SMT. */
#pragma once

#include "host/setting.h"

/* FLUSH_AS_FOUND where the host shows none of the three modes. */
FlushMode knob_flush_mode(const Facts *facts);
/* The modes are declared in rising order of protection. */
bool knob_flush_is_weaker(FlushMode mode, FlushMode other);
/* False also where the switch reads `on` but no core has a second thread online. */
bool knob_smt_is_switchable(const Facts *found);

/* The CPUs that are online now and must not be under `setting`, and the reverse. */
void knob_find_wrong_cpus(const Setting *setting, const Facts *found, const Facts *now,
                          CpuSet *surplus, CpuSet *missing);
