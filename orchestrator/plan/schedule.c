/* Stored runs are resumed from their seed, so no number that comes out of here may ever change. */
#include "plan/schedule.h"

typedef enum {
    STREAM_CONFIGURATIONS,
    STREAM_WORKLOADS,
} Stream;

/* SplitMix64. GLib's generator would not do: an environment variable changes its sequence. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static guint *shuffle(uint32_t seed, int round, Stream stream, guint count)
{
    uint64_t state = (uint64_t)seed << 32 | (uint32_t)round << 1 | stream;
    guint *order = g_new(guint, MAX(count, 1));
    for (guint i = 0; i < count; i++)
        order[i] = i;
    for (guint left = count; left > 1; left--) {
        guint pick = next_random(&state) % left;
        guint picked = order[pick];
        order[pick] = order[left - 1];
        order[left - 1] = picked;
    }
    return order;
}

guint *schedule_configurations(uint32_t seed, int round, guint count)
{
    return shuffle(seed, round, STREAM_CONFIGURATIONS, count);
}

guint *schedule_workloads(uint32_t seed, int round, guint count)
{
    return shuffle(seed, round, STREAM_WORKLOADS, count);
}
