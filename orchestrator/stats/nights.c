#include "stats/nights.h"

#include "stats/anchor.h"

#include <math.h>

/* The chances, for all figures together, that one night raises a false alarm in each way. */
#define ALARM_AT_ONCE 0.0005
#define ALARM_BY_CONFIRMATION 0.0009
#define ALARM_BY_DRIFT 0.00005
#define SUSPICION 0.1
#define WEAKEST_SUSPICION 0.01
/* Below this the chance, which is dear to compute, is over 0.02 whatever the degrees. */
#define NEVER_SUSPECT_T 2
/* More would know the level better, but would take in more of a drift that starts at once. */
#define ANCHOR_NIGHTS 20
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

static GArray *list_recent(const Nights *nights)
{
    GArray *recent = g_array_sized_new(false, false, sizeof(Night), MOST_NIGHTS);
    guint unusual = MIN(nights->unusual->len, MOST_NIGHTS);
    guint normal = MIN(nights->normal->len, MOST_NIGHTS - unusual);
    for (guint i = nights->normal->len - normal; i < nights->normal->len; i++)
        g_array_append_vals(recent, night_at(nights->normal, i), 1);
    for (guint i = nights->unusual->len - unusual; i < nights->unusual->len; i++)
        g_array_append_vals(recent, night_at(nights->unusual, i), 1);
    return recent;
}

/* A gap that has only changed its side is as wide as before. */
static double on_side_of(const Nights *nights, const Level *level, double value)
{
    bool is_wide = fabs(level->mean) >= NARROW_GAP_SPREADS * level->spread;
    return nights->rules.is_gap && is_wide ? copysign(value, level->mean) : value;
}

/* Nights from after a departure must not become the anchor that they are judged by. */
static void close_anchor(Nights *nights, int began)
{
    GArray *anchor = nights->anchor;
    while (night_at(anchor, anchor->len - 1)->number >= began)
        g_array_set_size(anchor, anchor->len - 1);
    nights->is_anchor_closed = true;
}

static void judge_drift(Nights *nights, int number)
{
    g_autoptr(GArray) recent = list_recent(nights);
    Departure away;
    if (!anchor_find_departure(nights->anchor, recent, nights->rules.least_drift, &away))
        return;
    double mean = on_side_of(nights, &away.anchor, away.mean);
    if (fabs(level_t(&away.anchor, mean, away.count)) < NEVER_SUSPECT_T ||
        level_chance(&away.anchor, mean, away.count) >=
            ALARM_BY_DRIFT / count_tests(nights, &away.anchor))
        return;
    bool is_worse = nights_gain(nights, away.anchor.mean, away.mean) < 0;
    if (!is_worse && nights->step != TREND_STEADY)
        return;
    if (is_worse)
        close_anchor(nights, away.began);
    nights->trend = is_worse ? TREND_REGRESSED : TREND_IMPROVED;
    nights->has_drifted = true;
    /* A stretch reaches back only so far, and the drift may have been found before that. */
    if (nights->drift_seen < away.began)
        nights->drift_began = away.began;
    nights->drift_seen = number;
    nights->began = nights->drift_began;
    nights->mean = away.anchor.mean;
}

static void raise_anchor(Nights *nights)
{
    g_array_set_size(nights->anchor, 0);
    nights->is_anchor_closed = false;
    nights->drift_seen = -1;
}

/* Levels. */

static void add_normal(Nights *nights, Night night)
{
    night.level = nights->level;
    g_array_append_val(nights->normal, night);
    if (nights->normal->len > MOST_NIGHTS)
        g_array_remove_index(nights->normal, 0);
    if (nights->anchor->len < ANCHOR_NIGHTS && !nights->is_anchor_closed)
        g_array_append_val(nights->anchor, night);
}

/*
 * Leaving out the nights that merely looked odd would make the spread seem too small. An excursion
 * that was certain counts as one night, which is wild unless such excursions are the figure's way.
 */
static void end_unusual(Nights *nights)
{
    guint count = is_established(nights->step) ? 1 : nights->unusual->len;
    for (guint i = 0; i < count; i++)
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
    if (moves_anchor)
        raise_anchor(nights);
    nights->level++;
    nights->step = TREND_STEADY;
    for (guint i = 0; i < count; i++)
        add_normal(nights, last[i]);
}

/* The figure is not known to have moved, so only its anchor starts anew, with the latest night. */
static void accept_as_it_is(Nights *nights)
{
    raise_anchor(nights);
    if (nights->unusual->len > 0)
        return;
    Night *latest = night_at(nights->normal, nights->normal->len - 1);
    /* Among so few nights a step cannot be told, so there may have been one. */
    if (nights->trend == TREND_NEW && nights->normal->len > 1)
        latest->level = ++nights->level;
    g_array_append_vals(nights->anchor, latest, 1);
}

void nights_accept(Nights *nights)
{
    if (nights->trend <= TREND_STEADY) {
        accept_as_it_is(nights);
        return;
    }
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
        const GArray *anchor = nights->anchor;
        double gained = mean_of_last(nights->unusual, NIGHTS_OF_A_LEVEL);
        begin_level(nights, anchor->len == 0 ||
                                nights_gain(nights, nights_median(night_at(anchor, 0), anchor->len),
                                            gained) > 0);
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
    trust_gain(nights);
    const Night night = { value, nights->level, number };
    nights->latest = value;
    if (nights->trend == TREND_NEW && (int)nights->normal->len - nights->level < FEWEST_NIGHTS &&
        nights->normal->len < MOST_NIGHTS) {
        add_normal(nights, night);
        return;
    }
    const Level level = normal_describe(nights->normal).level;
    bool has_only_crossed = !is_ordinary(nights, &level, value) &&
                            is_ordinary(nights, &level, on_side_of(nights, &level, value));
    if (has_only_crossed)
        end_unusual(nights);
    else
        judge_step(nights, &level, night);
    Trend before = nights->trend;
    nights->trend = nights->step;
    nights->has_drifted = false;
    nights->mean = level.mean;
    nights->spread = level.spread;
    if (nights->step != TREND_REGRESSED && !has_only_crossed)
        judge_drift(nights, number);
    nights->streak = nights->trend == before ? nights->streak + 1 : 1;
}

double nights_level(const Nights *nights)
{
    return normal_describe(nights->normal).level.mean;
}
