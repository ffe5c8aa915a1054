/*
 * What is usual for one figure, from nights of which a few may be outliers. Those are set aside,
 * and the rest give an ordinary mean and spread, so that clean nights lose no power.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MOST_NIGHTS 60

typedef struct {
    double value; /* a logarithm */
    int level;    /* nights of one level share a mean, and all levels share the spread */
    int number;   /* the caller's for its run */
} Night;

/* A mean, and how well it is known. */
typedef struct {
    double mean;
    int count;
    double spread; /* of one night */
    double degrees;
} Level;

typedef struct {
    Level level; /* the latest */
    /* The spread from each night to the next, which a drift does not widen. */
    double step_spread;
    double step_degrees;
    double reach; /* a night that is further than this from the others is an outlier */
} Normal;

/* `nights` has from 1 to MOST_NIGHTS, and those of one level are neighbours. */
Normal normal_describe(const GArray *nights);
/* Of from 1 to MOST_NIGHTS. Of an even number it is the lower one, so it is always one of them. */
double normal_median(const Night *nights, guint count);

/* How many standard errors the mean of `count` new nights lies above the level. */
double normal_t(const Level *level, double mean, guint count);
/* One-sided: that the mean of `count` nights of this level lies as far out on this side. */
double normal_chance(const Level *level, double mean, guint count);
