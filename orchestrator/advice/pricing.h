/* What the advice costs or gains: the study that measures it, and what a run has measured. */
#pragma once

#include "advice/advice.h"
#include "stats/estimate.h"
#include "store/store.h"

typedef struct {
    int64_t run;         /* 0 if the store has none that serves */
    char *present;       /* the configuration in which the host was as it is now */
    char *configuration; /* the fastest that is safe for the trust model */
    Estimate estimate;   /* of that one, against the other */
    double margin;
    bool is_emulated;
} MeasuredGain;

/* The text of a study with the host as found, as advised, and with everything off. */
GString *pricing_write_study(const Advice *advice);
/* From the newest run of this host, kernel and microcode that has both configurations. */
bool pricing_find_gain(Store *store, const Advice *advice, MeasuredGain *gain, GError **error);
void measured_gain_clear(MeasuredGain *gain);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MeasuredGain, measured_gain_clear)
