/*
 * The nightly gate, for one figure. Each night's logarithm meets two tests.
 *
 * The test for a step compares it with the latest normal nights. A night far outside their spread
 * is a regression at once. A less unusual one is suspect, and stays out of the normal nights until
 * the next ones confirm it or the figure comes back. An improvement that lasts becomes the new
 * level, but a regression only when a user accepts it.
 *
 * The normal nights follow a slow drift, so the second test compares the latest nights with an
 * anchor: the first nights of the history, or the first since a new level was accepted or an
 * improvement was established.
 *
 * The chance of a false alarm is shared among all figures that are watched. Any change here must
 * keep the error rates of `make calibrate`.
 */
#include "stats/nights.h"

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
/* A fluke must not become a level. */
#define NIGHTS_OF_A_LEVEL 3
#define NIGHTS_BEFORE_A_REPAIR 5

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

static bool is_narrow_gap(const Nights *nights, const Level *level)
{
    return nights->rules.is_gap && fabs(level->mean) < NARROW_GAP_SPREADS * level->spread;
}

/* The number of tests among which the chance of a false alarm is shared. */
static double count_tests(const Nights *nights, const Level *level)
{
    return nights->rules.figures * (is_narrow_gap(nights, level) ? 2.0 : 1.0);
}

static bool is_established(Trend trend)
{
    return trend == TREND_REGRESSED || trend == TREND_IMPROVED;
}

/*
 * The test for a drift looks for the point from which the latest nights differ most from the
 * anchor. It judges that difference by the spread from each night to the next, which a move does
 * not widen.
 */

typedef struct {
    Level anchor; /* of its nights before the stretch */
    double mean;  /* of the stretch */
    guint count;
    int began; /* the number of its first night */
} Departure;

static guint count_before(const GArray *anchor, int number)
{
    guint count = anchor->len;
    while (count > 0 && night_at(anchor, count - 1)->number >= number)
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
        const Night *night = night_at(recent, recent->len - count);
        guint before = count_before(anchor, night->number);
        if (before < NIGHTS_OF_A_LEVEL)
            break;
        if (before != span)
            centre = normal_median((const Night *)anchor->data, span = before);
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

/* Of the nights that are within reach of their median. */
static Level average_inliers(const Night *nights, guint count, const Normal *normal)
{
    Level level = { .spread = normal->step_spread, .degrees = normal->step_degrees };
    double centre = normal_median(nights, count);
    for (guint i = 0; i < count; i++)
        if (fabs(nights[i].value - centre) <= normal->reach)
            level.mean += (nights[i].value - level.mean) / ++level.count;
    return level;
}

/*
 * `anchor` and `recent` may overlap. The last stretch of `recent` may get a level of its own.
 * False if no stretch is `least` away from the anchor.
 */
static bool find_departure(const GArray *anchor, GArray *recent, double least, Departure *departure)
{
    guint count = choose_stretch(anchor, recent, least);
    if (count == 0)
        return false;
    /* As a level of its own the stretch adds nothing to the spread, in which outliers hide. */
    Night *stretch = night_at(recent, recent->len - count);
    for (guint i = 0; i < count; i++)
        stretch[i].level = -1 - stretch[i].level;
    const Normal normal = normal_describe(recent);
    const Level later = average_inliers(stretch, count, &normal);
    const Level earlier = average_inliers((const Night *)anchor->data,
                                          count_before(anchor, stretch->number), &normal);
    *departure = (Departure){ earlier, later.mean, (guint)later.count, stretch->number };
    if (later.count < NIGHTS_OF_A_LEVEL || earlier.count < NIGHTS_OF_A_LEVEL ||
        fabs(later.mean - earlier.mean) < least)
        return false;
    /* A long stretch is not far away on the whole, so noise alone could keep a repair inside it. */
    const Night *latest = &stretch[count - 1];
    guint before = MIN(count - 1, NIGHTS_BEFORE_A_REPAIR);
    return fabs(latest->value - earlier.mean) >=
           fabs(normal_median(latest - before, before) - earlier.mean) / 2;
}

/* A gap that has only changed its side is as wide as before. */
static double on_side_of(const Nights *nights, const Level *level, double value)
{
    return nights->rules.is_gap && !is_narrow_gap(nights, level) ? copysign(value, level->mean)
                                                                 : value;
}

static void judge_drift(Nights *nights, int number)
{
    /* The last MOST_NIGHTS, whether they were normal or not. */
    g_autoptr(GArray) recent = g_array_sized_new(false, false, sizeof(Night), MOST_NIGHTS);
    g_array_append_vals(recent, nights->normal->data, nights->normal->len);
    g_array_append_vals(recent, nights->unusual->data, nights->unusual->len);
    if (recent->len > MOST_NIGHTS)
        g_array_remove_range(recent, 0, recent->len - MOST_NIGHTS);
    Departure away;
    if (!find_departure(nights->anchor, recent, nights->rules.least_drift, &away))
        return;
    double mean = on_side_of(nights, &away.anchor, away.mean);
    if (fabs(normal_t(&away.anchor, mean, away.count)) < NEVER_SUSPECT_T ||
        normal_chance(&away.anchor, mean, away.count) >=
            ALARM_BY_DRIFT / count_tests(nights, &away.anchor))
        return;
    bool is_worse = nights_gain(nights, away.anchor.mean, away.mean) < 0;
    if (!is_worse && nights->step != TREND_STEADY)
        return;
    if (is_worse) {
        /* Nights from after a departure must not become the anchor that they are judged by. */
        GArray *anchor = nights->anchor;
        while (night_at(anchor, anchor->len - 1)->number >= away.began)
            g_array_set_size(anchor, anchor->len - 1);
        nights->is_anchor_closed = true;
    }
    nights->trend = is_worse ? TREND_REGRESSED : TREND_IMPROVED;
    nights->has_drifted = true;
    /* A stretch reaches back only so far, and the drift may have been found before that. */
    if (nights->drift_seen < away.began)
        nights->drift_began = away.began;
    nights->drift_seen = number;
    nights->began = nights->drift_began;
    nights->mean = away.anchor.mean;
}

static void reset_anchor(Nights *nights)
{
    g_array_set_size(nights->anchor, 0);
    nights->is_anchor_closed = false;
    nights->drift_seen = -1;
}

/* A level is a stretch of normal nights with one mean. */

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
 * that was certain counts as one night, which is an outlier unless the figure often has them.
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
        reset_anchor(nights);
    nights->level++;
    nights->step = TREND_STEADY;
    for (guint i = 0; i < count; i++)
        add_normal(nights, last[i]);
}

void nights_accept(Nights *nights)
{
    if (nights->trend <= TREND_STEADY) {
        /* It is not known to have moved, so only its anchor starts anew, with the latest night. */
        reset_anchor(nights);
        if (nights->unusual->len > 0)
            return;
        Night *latest = night_at(nights->normal, nights->normal->len - 1);
        /* Among so few nights a step cannot be told, so there may have been one. */
        if (nights->trend == TREND_NEW && nights->normal->len > 1)
            latest->level = ++nights->level;
        g_array_append_vals(nights->anchor, latest, 1);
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
                                nights_gain(nights, normal_median(night_at(anchor, 0), anchor->len),
                                            gained) > 0);
    } else if (nights->trend == TREND_IMPROVED && nights->has_drifted &&
               nights->streak >= NIGHTS_OF_A_LEVEL) {
        begin_level(nights, true);
    }
}

/* The test for a step. */

static bool is_ordinary(const Nights *nights, const Level *level, double value)
{
    return fabs(normal_t(level, value, 1)) < NEVER_SUSPECT_T ||
           normal_chance(level, value, 1) >=
               fmin(SUSPICION / count_tests(nights, level), WEAKEST_SUSPICION);
}

static Trend judge_unusual(const Nights *nights, const Level *level)
{
    guint count = nights->unusual->len;
    double tests = count_tests(nights, level);
    bool is_certain = normal_chance(level, nights->latest, 1) < ALARM_AT_ONCE / tests;
    if (count > 1 && !is_certain)
        is_certain = is_established(nights->step) ||
                     normal_chance(level, mean_of_last(nights->unusual, count), count) <
                         ALARM_BY_CONFIRMATION / tests;
    if (nights_gain(nights, level->mean, nights->latest) < 0)
        return is_certain ? TREND_REGRESSED : TREND_SUSPECT;
    return is_certain ? TREND_IMPROVED : TREND_STEADY;
}

static void judge_step(Nights *nights, const Level *level, Night night)
{
    bool continues = false;
    if (nights->unusual->len > 0) {
        double step = mean_of_last(nights->unusual, nights->unusual->len) - level->mean;
        double own = night.value - level->mean;
        continues =
            own * step > 0 && (normal_chance(level, night.value, 1) < WEAKEST_SUSPICION ||
                               (is_established(nights->step) && fabs(own) > fabs(step) / 2));
    }
    if (!continues) {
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
