/*
 * The gate stores no verdict, and replays a history's runs. Without its oldest runs a figure would
 * get a later anchor, and a drift or a regression that nobody has accepted would become normal.
 */
#include "stats/reliance.h"

#include "base/base.h"

#include <math.h>

/* An anchor that began with a step needs the level before that step, for the replay to find it. */
#define NIGHTS_BEFORE_ANCHOR 20
/* Levels that differ by fewer spreads than this are the same. */
#define TOLERANCE 0.5

static void need_nights(const GArray *nights, bool *is_needed)
{
    for_each_struct(const Night, night, nights)
        is_needed[night->number] = true;
}

void reliance_find(const History *history, bool *is_needed)
{
    /* A figure that the run lacks is not watched, so what it would need is not known. */
    for (guint i = 0; i < history->marks.list->len; i++)
        is_needed[i] = history->vanished->len > 0 || i + 1 == history->marks.list->len;
    for_each_struct(const Watched, watched, history->watched) {
        const Nights *nights = &watched->nights;
        need_nights(nights->normal, is_needed);
        need_nights(nights->unusual, is_needed);
        need_nights(nights->anchor, is_needed);
        int first = nights->anchor->len > 0 ? g_array_index(nights->anchor, Night, 0).number : 0;
        for (int i = MAX(watched->first, first - NIGHTS_BEFORE_ANCHOR); i < first; i++)
            is_needed[i] = true;
    }
}

static double find_anchor(const Nights *nights)
{
    const GArray *anchor = nights->anchor;
    return anchor->len > 0 ? normal_median((const Night *)anchor->data, anchor->len) : NAN;
}

static bool is_near(double one, double other, double spread)
{
    return isnan(one) ? isnan(other) : fabs(one - other) <= TOLERANCE * spread;
}

bool reliance_is_alike(const History *whole, const History *part)
{
    for (guint i = 0; i < whole->watched->len; i++) {
        const Nights *one = &g_array_index(whole->watched, Watched, i).nights;
        const Nights *other = &g_array_index(part->watched, Watched, i).nights;
        if (one->trend != other->trend)
            return false;
        if (one->trend != TREND_NEW &&
            !(is_near(one->mean, other->mean, one->spread) &&
              is_near(find_anchor(one), find_anchor(other), one->spread)))
            return false;
    }
    return whole->vanished->len == part->vanished->len &&
           whole->may_lack_baseline == part->may_lack_baseline;
}
