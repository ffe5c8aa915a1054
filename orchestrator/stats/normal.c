/*
 * Finds the outliers among a figure's nights by their distance from their level's median, and gives
 * the mean and spread of the rest. It runs for every figure in every night of a history.
 */
#include "stats/normal.h"

#include "stats/student.h"

#include <math.h>

/* Nights that tie must not make a rounding error look certain. */
#define SMALLEST_SPREAD 0.002
/* One clean night in 10,000 is taken for an outlier. */
#define OUTLIER_QUANTILE 0.99995
#define FEWEST_DEGREES_FOR_OUTLIERS 3
/* More than a sixth are no accident: the figure has two modes, and the spread must span them. */
#define NIGHTS_PER_OUTLIER 6
/* Successive differences overlap, so each is worth two thirds of a degree of freedom. */
#define DEGREES_PER_STEP (2.0 / 3)

/* For so few values this is several times faster than qsort(), and it runs for every night. */
static void insert_sorted(double *sorted, guint count, double value)
{
    for (; count > 0 && sorted[count - 1] > value; count--)
        sorted[count] = sorted[count - 1];
    sorted[count] = value;
}

/* Returns the index of the median. */
static guint sort_values(const Night *nights, guint count, double *sorted)
{
    for (guint i = 0; i < count; i++)
        insert_sorted(sorted, i, nights[i].value);
    return (count - 1) / 2;
}

double normal_median(const Night *nights, guint count)
{
    double sorted[MOST_NIGHTS] = { 0 };
    return sorted[sort_values(nights, count, sorted)];
}

static guint end_of_level(const Night *nights, guint count, guint first)
{
    guint end = first;
    while (end < count && nights[end].level == nights[first].level)
        end++;
    return end;
}

static double find_reach(double squares, int degrees)
{
    static double factors[MOST_NIGHTS];
    if (degrees < FEWEST_DEGREES_FOR_OUTLIERS)
        return INFINITY;
    if (factors[degrees] == 0)
        factors[degrees] = t_quantile(OUTLIER_QUANTILE, degrees) * sqrt(1 + 1.0 / (degrees + 1));
    return factors[degrees] * fmax(sqrt(squares / degrees), SMALLEST_SPREAD);
}

/*
 * Goes outward from the median until a night is out of the reach of those before it. Outliers
 * thus cannot hide each other by widening the spread, as in Rosner's test for several outliers.
 */
static double find_outlier_distance(const double *sorted, guint count, int levels)
{
    double squares = 0;
    guint kept = 0;
    for (; kept < count; kept++) {
        bool may_be_outlier = kept >= count - MAX(count / NIGHTS_PER_OUTLIER, 1);
        if (may_be_outlier && sorted[kept] > find_reach(squares, (int)kept - levels))
            break;
        squares += sorted[kept] * sorted[kept];
    }
    /* With two modes, the last night that had to be kept may be further out than that. */
    return fmax(find_reach(squares, (int)kept - levels), kept > 0 ? sorted[kept - 1] : 0);
}

/*
 * Adds the distances of one level's nights from their median to the `known` sorted ones, and
 * returns that median. Going outward from it gives them in order, so they need not be sorted again.
 */
static double add_distances(const Night *nights, guint count, double *distances, guint known)
{
    double values[MOST_NIGHTS] = { 0 };
    guint below = sort_values(nights, count, values);
    double median = values[below];
    for (guint above = below; below > 0 || above < count; known++) {
        if (above == count || (below > 0 && median - values[below - 1] < values[above] - median))
            insert_sorted(distances, known, median - values[--below]);
        else
            insert_sorted(distances, known, values[above++] - median);
    }
    return median;
}

/* Returns how many it keeps. A level's median is one of its nights, so no level is lost. */
static guint keep_inliers(const GArray *nights, Night *inliers, double *reach)
{
    const Night *all = (const Night *)nights->data;
    double distances[MOST_NIGHTS] = { 0 };
    double sorted[MOST_NIGHTS] = { 0 };
    int levels = 0;
    for (guint first = 0, end = 0; first < nights->len; first = end, levels++) {
        end = end_of_level(all, nights->len, first);
        double median = add_distances(all + first, end - first, sorted, first);
        for (guint i = first; i < end; i++)
            distances[i] = fabs(all[i].value - median);
    }
    *reach = find_outlier_distance(sorted, nights->len, levels);
    guint count = 0;
    for (guint i = 0; i < nights->len; i++)
        if (distances[i] <= *reach)
            inliers[count++] = all[i];
    return count;
}

Normal normal_describe(const GArray *nights)
{
    Normal normal = { 0 };
    Level *level = &normal.level;
    Night inliers[MOST_NIGHTS];
    guint count = keep_inliers(nights, inliers, &normal.reach);
    double squares = 0;
    double step_squares = 0;
    for (guint first = 0, end = 0; first < count; first = end) {
        end = end_of_level(inliers, count, first);
        double sum = 0;
        for (guint i = first; i < end; i++)
            sum += inliers[i].value;
        level->count = (int)(end - first);
        level->mean = sum / level->count;
        level->degrees += level->count - 1;
        for (guint i = first; i < end; i++)
            squares += pow(inliers[i].value - level->mean, 2);
        for (guint i = first + 1; i < end; i++)
            step_squares += pow(inliers[i].value - inliers[i - 1].value, 2);
    }
    level->degrees = fmax(level->degrees, 1);
    level->spread = fmax(sqrt(squares / level->degrees), SMALLEST_SPREAD);
    normal.step_spread = fmax(sqrt(step_squares / level->degrees / 2), SMALLEST_SPREAD);
    normal.step_degrees = fmax(level->degrees * DEGREES_PER_STEP, 1);
    return normal;
}

double normal_t(const Level *level, double mean, guint count)
{
    return (mean - level->mean) / (level->spread * sqrt(1.0 / count + 1.0 / level->count));
}

double normal_chance(const Level *level, double mean, guint count)
{
    return t_two_sided_p(normal_t(level, mean, count), level->degrees) / 2;
}
