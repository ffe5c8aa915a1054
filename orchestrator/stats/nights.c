#include "stats/nights.h"

#include <math.h>

/* The chances, for all figures together, that one night raises a false alarm in each way. */
#define ALARM_AT_ONCE 0.0005
#define ALARM_BY_CONFIRMATION 0.002
#define ALARM_BY_DRIFT 0.0001
#define SUSPICION 0.1
#define WEAKEST_SUSPICION 0.01
/* Below this the chance, which is dear to compute, is over 0.02 whatever the degrees. */
#define NEVER_SUSPECT_T 2
/* A fluke must not become the level that all later nights fall short of. */
#define NIGHTS_OF_A_LEVEL 3
/* More would know the level better, but would take in more of a drift that starts at once. */
#define ANCHOR_NIGHTS 20
#define MOST_DRIFT_NIGHTS 30
/* A gap of fewer spreads than this can widen on either side of 0, which is two ways to err. */
#define NARROW_GAP_SPREADS 3

const char *const trend_names[] = { "new", "steady", "improved", "suspect", "regression", NULL };

Nights nights_new(NightRules rules)
{
    return (Nights){
        .rules = rules,
        .normal = g_array_new(false, false, sizeof(Night)),
        .unusual = g_array_new(false, false, sizeof(Night)),
        .anchor = g_array_new(false, false, sizeof(Night)),
        .drift_seen = -1,
        .mean = NAN,
        .spread = NAN,
    };
}

void nights_clear(Nights *nights)
{
    g_array_unref(nights->normal);
    g_array_unref(nights->unusual);
    g_array_unref(nights->anchor);
}

double nights_gain(const Nights *nights, double from, double to)
{
    return nights->rules.is_gap ? fabs(from) - fabs(to) : to - from;
}

static Night *night_at(const GArray *nights, guint index)
{
    return &g_array_index(nights, Night, index);
}

static double mean_of_last(const GArray *nights, guint count)
{
    double sum = 0;
    for (guint i = nights->len - count; i < nights->len; i++)
        sum += night_at(nights, i)->value;
    return sum / count;
}

/* Among how many the chance of a false alarm is shared. */
static double count_tests(const Nights *nights, const Level *level)
{
    bool has_two_sides =
        nights->rules.is_gap && fabs(level->mean) < NARROW_GAP_SPREADS * level->spread;
    return nights->rules.figures * (has_two_sides ? 2.0 : 1.0);
}

static bool is_established(Trend trend)
{
    return trend == TREND_REGRESSED || trend == TREND_IMPROVED;
}

/* The anchor. */

/*
 * It takes at most half of the nights, so that some are left to compare with it, and `last` is the
 * number of its last one. It is centred on the very first nights: a step that comes soon after
 * them is then a departure from the anchor, however long it lasts.
 */
static Level describe_anchor(const Nights *nights, const Normal *normal, int *last)
{
    Level level = { .spread = normal->step_spread, .degrees = normal->step_degrees };
    const Night *first = night_at(nights->anchor, 0);
    guint since = nights->unusual->len;
    for (guint i = 0; i < nights->normal->len; i++)
        since += night_at(nights->normal, i)->number >= first->number;
    guint span = CLAMP(since / 2, 1, nights->anchor->len);
    *last = first[span - 1].number;

    /* Where most of the first nights are wild, they agree on no centre. */
    const guint centred_on[] = { MIN(span, FEWEST_NIGHTS), span };
    for (size_t i = 0; i < G_N_ELEMENTS(centred_on) && level.count < NIGHTS_OF_A_LEVEL; i++) {
        double centre = nights_median(first, centred_on[i]);
        level.mean = 0;
        level.count = 0;
        for (guint j = 0; j < span; j++)
            if (fabs(first[j].value - centre) <= normal->reach)
                level.mean += (first[j].value - level.mean) / ++level.count;
    }
    return level;
}

/* Counts back from the latest night, which is 0. NULL before the first. */
static const Night *night_back(const Nights *nights, guint back)
{
    if (back < nights->unusual->len)
        return night_at(nights->unusual, nights->unusual->len - 1 - back);
    back -= nights->unusual->len;
    return back < nights->normal->len ? night_at(nights->normal, nights->normal->len - 1 - back)
                                      : NULL;
}

typedef struct {
    double mean;
    guint count; /* 0 if there is none */
    int began;
} Stretch;

/*
 * Of the stretches that end with the latest night, the one that is most surely away from the
 * anchor. Each of its own later parts must be at least half as far away. So one wild night makes
 * no drift, and a figure that has come back is not held to its past.
 */
static Stretch find_stretch(const Nights *nights, const Level *anchor, int anchor_end)
{
    Stretch best = { 0 };
    double best_t = NEVER_SUSPECT_T;
    double side = nights->latest < anchor->mean ? -1 : 1;
    double sum = 0;
    double nearest = INFINITY;
    for (guint count = 1; count <= MOST_DRIFT_NIGHTS; count++) {
        const Night *night = night_back(nights, count - 1);
        if (!night || night->number <= anchor_end)
            break;
        sum += night->value;
        double distance = side * (sum / count - anchor->mean);
        double t = side * level_t(anchor, sum / count, count);
        nearest = fmin(nearest, distance);
        if (count >= NIGHTS_OF_A_LEVEL && distance >= nights->rules.least_drift &&
            nearest > distance / 2 && t > best_t) {
            best = (Stretch){ sum / count, count, night->number };
            best_t = t;
        }
    }
    return best;
}

static void judge_drift(Nights *nights, const Normal *normal)
{
    int anchor_end = 0;
    const Level anchor = describe_anchor(nights, normal, &anchor_end);
    if (anchor.count < NIGHTS_OF_A_LEVEL)
        return;
    const Stretch stretch = find_stretch(nights, &anchor, anchor_end);
    if (stretch.count == 0 || level_chance(&anchor, stretch.mean, stretch.count) >=
                                  ALARM_BY_DRIFT / count_tests(nights, &anchor))
        return;
    bool is_worse = nights_gain(nights, anchor.mean, stretch.mean) < 0;
    if (!is_worse && nights->step != TREND_STEADY)
        return;
    nights->trend = is_worse ? TREND_REGRESSED : TREND_IMPROVED;
    nights->has_drifted = true;
    /* A stretch reaches back only so far, and the drift may have been found before that. */
    if (nights->drift_seen < stretch.began)
        nights->drift_began = stretch.began;
    nights->drift_seen = night_back(nights, 0)->number;
    nights->began = nights->drift_began;
    nights->mean = anchor.mean;
}

/* Levels. */

static void add_normal(Nights *nights, Night night)
{
    night.level = nights->level;
    g_array_append_val(nights->normal, night);
    if (nights->normal->len > MOST_NIGHTS)
        g_array_remove_index(nights->normal, 0);
    if (nights->anchor->len < ANCHOR_NIGHTS)
        g_array_append_val(nights->anchor, night);
}

/* Leaving out the nights that merely looked odd would make the spread seem too small. */
static void end_unusual(Nights *nights)
{
    for (guint i = 0; !is_established(nights->step) && i < nights->unusual->len; i++)
        add_normal(nights, *night_at(nights->unusual, i));
    g_array_set_size(nights->unusual, 0);
    nights->step = TREND_STEADY;
}

/* Only the last few nights make the level, since earlier ones may be from on the way to it. */
static void begin_level(Nights *nights, bool moves_anchor)
{
    bool is_step = is_established(nights->step) || !nights->has_drifted;
    if (!is_step)
        end_unusual(nights);
    GArray *source = is_step ? nights->unusual : nights->normal;
    guint count = MIN(source->len, NIGHTS_OF_A_LEVEL);
    Night last[NIGHTS_OF_A_LEVEL];
    for (guint i = 0; i < count; i++)
        last[i] = *night_at(source, source->len - count + i);
    nights->change =
        (LevelChange){ false, nights->began, nights->mean, mean_of_last(source, count) };
    g_array_set_size(source, is_step ? 0 : source->len - count);
    if (moves_anchor) {
        g_array_set_size(nights->anchor, 0);
        nights->drift_seen = -1;
    }
    nights->level++;
    nights->step = TREND_STEADY;
    for (guint i = 0; i < count; i++)
        add_normal(nights, last[i]);
}

void nights_accept(Nights *nights)
{
    if (nights->trend <= TREND_STEADY)
        return;
    begin_level(nights, true);
    nights->change.was_accepted = true;
    nights->trend = TREND_STEADY;
    nights->has_drifted = false;
    nights->mean = nights->change.to;
}

/* A gain that only makes up for a part of a drift leaves the anchor where it is. */
static void trust_gain(Nights *nights)
{
    if (nights->step == TREND_IMPROVED && nights->unusual->len >= NIGHTS_OF_A_LEVEL) {
        const Normal normal = normal_describe(nights->normal);
        int anchor_end = 0;
        double anchor = describe_anchor(nights, &normal, &anchor_end).mean;
        double gained = mean_of_last(nights->unusual, NIGHTS_OF_A_LEVEL);
        begin_level(nights, nights_gain(nights, anchor, gained) > 0);
    } else if (nights->trend == TREND_IMPROVED && nights->has_drifted &&
               nights->streak >= NIGHTS_OF_A_LEVEL) {
        begin_level(nights, true);
    }
}

/* Steps. */

static bool is_ordinary(const Nights *nights, const Level *level, double value)
{
    return fabs(level_t(level, value, 1)) < NEVER_SUSPECT_T ||
           level_chance(level, value, 1) >=
               fmin(SUSPICION / count_tests(nights, level), WEAKEST_SUSPICION);
}

static bool continues(const Nights *nights, const Level *level, double value)
{
    if (nights->unusual->len == 0)
        return false;
    double step = mean_of_last(nights->unusual, nights->unusual->len) - level->mean;
    double own = value - level->mean;
    return own * step > 0 && (level_chance(level, value, 1) < WEAKEST_SUSPICION ||
                              (is_established(nights->step) && fabs(own) > fabs(step) / 2));
}

static Trend judge_unusual(const Nights *nights, const Level *level)
{
    guint count = nights->unusual->len;
    double tests = count_tests(nights, level);
    bool is_certain = level_chance(level, nights->latest, 1) < ALARM_AT_ONCE / tests;
    if (count > 1 && !is_certain)
        is_certain = is_established(nights->step) ||
                     level_chance(level, mean_of_last(nights->unusual, count), count) <
                         ALARM_BY_CONFIRMATION / tests;
    if (nights_gain(nights, level->mean, nights->latest) < 0)
        return is_certain ? TREND_REGRESSED : TREND_SUSPECT;
    return is_certain ? TREND_IMPROVED : TREND_STEADY;
}

static void judge_step(Nights *nights, const Level *level, Night night)
{
    if (!continues(nights, level, night.value)) {
        end_unusual(nights);
        if (is_ordinary(nights, level, night.value)) {
            add_normal(nights, night);
            return;
        }
    }
    g_array_append_val(nights->unusual, night);
    nights->step = judge_unusual(nights, level);
    nights->began = night_at(nights->unusual, 0)->number;
}

void nights_add(Nights *nights, double value, int number)
{
    const Night night = { value, .number = number };
    trust_gain(nights);
    nights->latest = value;
    if (nights->normal->len < FEWEST_NIGHTS) {
        add_normal(nights, night);
        return;
    }
    const Normal normal = normal_describe(nights->normal);
    Trend before = nights->trend;
    judge_step(nights, &normal.level, night);
    nights->trend = nights->step;
    nights->has_drifted = false;
    nights->mean = normal.level.mean;
    nights->spread = normal.level.spread;
    if (nights->step != TREND_REGRESSED)
        judge_drift(nights, &normal);
    nights->streak = nights->trend == before ? nights->streak + 1 : 1;
}
