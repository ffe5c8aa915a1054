/*
 * One figure, night after night. Each night is judged against the nights that were normal, by the
 * spread between them. Values are logarithms, and lower is worse.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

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
    double value;
    int level; /* nights of one level share a mean, and all levels share the spread */
} Night;

typedef struct {
    GArray *normal;  /* Night: the latest that were */
    GArray *unusual; /* double: those since, which all lie on one side */
    int began;       /* the caller's number for the first of those */
    int level;
    Trend trend;
    /* What the latest night was judged by. NAN while the trend is new. */
    double mean;
    double spread;
    double latest;
} Nights;

Nights nights_new(void);
void nights_clear(Nights *nights);
/* `figures` is how many are watched side by side, each of which is a chance to cry wolf. */
void nights_add(Nights *nights, double value, int number, guint figures);
/* Makes the unusual nights the normal level. */
void nights_accept(Nights *nights);
