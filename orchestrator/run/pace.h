/* What a run has learnt of its times and its intervals. It keeps no sample. */
#pragma once

#include "run/estimate.h"
#include "run/state.h"
#include "stats/sums.h"

typedef struct {
    double seconds; /* of one sample: a guess until `rounds` have measured it */
    int rounds;
} SampleTime;

typedef struct {
    Forecast estimate;
    Sums *sums;
    SampleTime *samples; /* in the order of the study's workloads */
    double visit_s;      /* without its samples: a guess until `times` has a visit */
    VisitTimes times;
    int rounds_seen;
} Pace;

/* Its guesses go by the study's last run on this host. */
Pace pace_begin(const Run *run);
/* Takes in the rounds that are done, and that it has not seen. */
bool pace_catch_up(Pace *pace, const Run *run, GError **error);
void pace_clear(Pace *pace);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pace, pace_clear)
