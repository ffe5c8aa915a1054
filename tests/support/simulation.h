/* Chance and counting, for the tests that calibrate the statistics. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    int hits;
    int tries;
} Tally;

void tally_add(Tally *tally, int hits);
double tally_share(Tally tally);

double draw_normal(GRand *random);
/* Student's t with 3 degrees of freedom, scaled to a variance of 1. */
double draw_heavy_tailed(GRand *random);

/* Whether `make calibrate` asks for the full size rather than the short form. */
bool simulation_is_full(void);
/* A figure that is shown even when the test passes. */
void simulation_tell(const char *format, ...) G_GNUC_PRINTF(1, 2);
