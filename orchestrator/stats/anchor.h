/*
 * The test for a figure that has left its anchor, slowly or too early for the test for a step. It
 * looks for the point from which the latest nights differ most from the anchor, and then judges
 * that difference by the spread from each night to the next, which neither kind of move widens.
 */
#pragma once

#include "stats/normal.h"

/* A fluke must not become a level. */
#define NIGHTS_OF_A_LEVEL 3

typedef struct {
    Level anchor; /* of its nights before the stretch */
    double mean;  /* of the stretch */
    guint count;
    int began; /* the number of its first night */
} Departure;

/*
 * `anchor` and `recent` hold Night, oldest first, and may overlap. `recent` has at most
 * MOST_NIGHTS, and its last stretch may get a level of its own. False if none is `least` away from
 * the anchor.
 */
bool anchor_find_departure(const GArray *anchor, GArray *recent, double least,
                           Departure *departure);
