#include "stats/anchor.h"

#include <math.h>

#define NIGHTS_BEFORE_A_REPAIR 5

static guint count_before(const GArray *anchor, int number)
{
    guint count = anchor->len;
    while (count > 0 && g_array_index(anchor, Night, count - 1).number >= number)
        count--;
    return count;
}

/*
 * Each of a stretch's own later parts must be at least half as far away as the whole. So a figure
 * that has come back is not held to its past. Returns the stretch's length, or 0.
 */
static guint choose_stretch(const GArray *anchor, const GArray *recent, double least)
{
    guint best = 0;
    double best_weight = 0;
    double sum = 0;
    double lowest = INFINITY;
    double highest = -INFINITY;
    double centre = NAN;
    for (guint count = 1, span = 0; count <= recent->len; count++) {
        const Night *night = &g_array_index(recent, Night, recent->len - count);
        guint before = count_before(anchor, night->number);
        if (before < NIGHTS_OF_A_LEVEL)
            break;
        if (before != span)
            centre = nights_median((const Night *)anchor->data, span = before);
        sum += night->value;
        double mean = sum / count;
        lowest = fmin(lowest, mean);
        highest = fmax(highest, mean);
        double distance = fabs(mean - centre);
        double nearest = mean < centre ? centre - highest : lowest - centre;
        double weight = distance / sqrt(1.0 / count + 1.0 / span);
        if (count >= NIGHTS_OF_A_LEVEL && distance >= least && nearest > distance / 2 &&
            weight > best_weight) {
            best = count;
            best_weight = weight;
        }
    }
    return best;
}

/* A long stretch is not far away on the whole, so noise alone could keep a repair inside it. */
static bool has_just_come_back(const GArray *recent, guint count, double anchor)
{
    const Night *latest = &g_array_index(recent, Night, recent->len - 1);
    guint before = MIN(count - 1, NIGHTS_BEFORE_A_REPAIR);
    return fabs(latest->value - anchor) < fabs(nights_median(latest - before, before) - anchor) / 2;
}

/* Of the nights that are within reach of their median. */
static Level average_tame(const Night *nights, guint count, const Normal *normal)
{
    Level level = { .spread = normal->step_spread, .degrees = normal->step_degrees };
    double centre = nights_median(nights, count);
    for (guint i = 0; i < count; i++)
        if (fabs(nights[i].value - centre) <= normal->reach)
            level.mean += (nights[i].value - level.mean) / ++level.count;
    return level;
}

bool anchor_find_departure(const GArray *anchor, GArray *recent, double least, Departure *departure)
{
    guint count = choose_stretch(anchor, recent, least);
    if (count == 0)
        return false;
    /* As a level of its own the stretch adds nothing to the spread, in which wild nights hide. */
    Night *stretch = &g_array_index(recent, Night, recent->len - count);
    for (guint i = 0; i < count; i++)
        stretch[i].level = -1 - stretch[i].level;
    const Normal normal = normal_describe(recent);
    const Level later = average_tame(stretch, count, &normal);
    const Level earlier =
        average_tame((const Night *)anchor->data, count_before(anchor, stretch->number), &normal);
    *departure = (Departure){ earlier, later.mean, (guint)later.count, stretch->number };
    return later.count >= NIGHTS_OF_A_LEVEL && earlier.count >= NIGHTS_OF_A_LEVEL &&
           fabs(later.mean - earlier.mean) >= least &&
           !has_just_come_back(recent, count, earlier.mean);
}
