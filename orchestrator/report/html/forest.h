/*
 * A forest plot is one SVG to a table row. So names wrap and rows sort as in any table, and
 * positions, which are percentages, fit any width.
 */
#pragma once

#include "stats/estimate.h"

#define MOST_TICKS 8

typedef enum {
    FOREST_RATIOS, /* dots, over an axis of ratios */
    FOREST_COSTS,  /* bars from the baseline too, over an axis of percentages */
} ForestKind;

/* The axis is logarithmic, so that half and double are equally far from 1. */
typedef struct {
    ForestKind kind;
    double margin; /* is shaded on both sides of 1; 0 for none */
    double least;  /* these four are logarithms: of the ratios, */
    double most;
    double lowest; /* and of their intervals */
    double highest;
    double left; /* forest_fit_axis() sets the rest */
    double right;
    double ticks[MOST_TICKS];
    int tick_count;
} Forest;

/* Every estimate is included first, then the axis is fitted, and then it can be drawn. */
void forest_include(Forest *forest, const Estimate *estimate);
void forest_fit_axis(Forest *forest);
void forest_write_axis(const Forest *forest, GString *out);
void forest_write_row(const Forest *forest, const Estimate *estimate, GString *out);
