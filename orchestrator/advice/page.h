/* The advice, with what else `advise` has found, as text and as JSON. */
#pragma once

#include "advice/guests.h"
#include "advice/pricing.h"

typedef struct {
    const Advice *advice;
    const MeasuredGain *gain;
    const GPtrArray *guests;   /* GuestCpu; NULL if they could not be looked at */
    const GPtrArray *warnings; /* char */
} AdvicePage;

void advice_write_text(const AdvicePage *page, GString *out);
void advice_write_json(const AdvicePage *page, GString *out);
