/* One figure, night after night, and the verdict on the latest. Values are logarithms. */
#pragma once

#include "stats/normal.h"

#define FEWEST_NIGHTS 5

typedef enum {
    TREND_NEW, /* too few nights to tell */
    TREND_STEADY,
    TREND_IMPROVED,
    TREND_SUSPECT,
    TREND_REGRESSED,
} Trend;

/* Indexed by the enum, and ends with NULL. */
extern const char *const trend_names[];

typedef struct {
    bool is_gap;        /* it is worse further from 0, on either side; else it is worse lower */
    guint figures;      /* that are watched side by side, each a chance of a false alarm */
    double least_drift; /* a smaller distance from the anchor does not count, however certain */
} NightRules;

/* The last move to a new level. */
typedef struct {
    bool was_accepted; /* false if there was none, or if it was an improvement that held */
    int began;
    double from;
    double to;
} LevelChange;

typedef struct {
    NightRules rules;
    GArray *normal;        /* Night: the latest that were */
    GArray *unusual;       /* Night: those since, which all lie on one side */
    GArray *anchor;        /* Night: the first normal ones since the anchor was last moved */
    bool is_anchor_closed; /* it takes no more nights, since the figure has been seen to leave it */
    int level;
    Trend step; /* what the test for a step makes of the unusual nights */
    int streak; /* of nights with the same trend */
    LevelChange change;
    int drift_began; /* of the last drift that was found */
    int drift_seen;  /* the number of the last run in which it was; -1 before any */

    /* The verdict on the latest night, and what it was judged by. NAN while the trend is new. */
    Trend trend;
    bool has_drifted; /* the anchor gave the verdict */
    int began;        /* the number of the run where the step or the drift began */
    double mean;
    double spread;
    double latest;
} Nights;

Nights nights_new(NightRules rules);
void nights_clear(Nights *nights);
/* Numbers must rise. */
void nights_add(Nights *nights, double value, int number);
/* Makes the latest night's level the normal one, and the anchor. There must be a night. */
void nights_accept(Nights *nights);
/* The normal level, also of a figure that is new. There must be a night. */
double nights_level(const Nights *nights);
/* The logarithm of the change in performance from one value to another: below 0 is worse. */
double nights_gain(const Nights *nights, double from, double to);
