/*
 * The order of visits and workloads. A resumed run computes it again from the recorded seed, so
 * these sequences must never change.
 */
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

/*
 * A Williams square, whose rows come in pairs of an order and its reverse. Every two rounds thus
 * cancel a steady drift. In a block of rounds each configuration has each place, and follows each
 * other one, equally often. The seed decides anew for each block which configuration is which.
 */
static guint *balance(uint32_t seed, int round, guint count)
{
    guint block_rounds = count % 2 ? 2 * count : MAX(count, 1);
    guint row = (guint)(round - 1) % block_rounds;
    int block = (int)((guint)(round - 1) / block_rounds) + 1;
    g_autofree guint *labels = shuffle(seed, block, STREAM_CONFIGURATIONS, count);
    guint *order = g_new0(guint, MAX(count, 1));
    for (guint i = 0; i < count; i++) {
        /* The first row is 0, 1, count - 1, 2, count - 2 and so on. */
        guint first = i % 2 ? (i + 1) / 2 : count - i / 2;
        order[row % 2 ? count - 1 - i : i] = labels[(first + row / 2) % count];
    }
    return order;
}

/* The boots are balanced among each other, and so are the visits within each. */
guint *schedule_visits(uint32_t seed, int round, const guint *boots, guint count)
{
    if (!boots)
        return balance(seed, round, count);
    guint boot_count = 0;
    for (guint i = 0; i < count; i++)
        boot_count = MAX(boot_count, boots[i] + 1);
    g_autofree guint *boot_order = balance(seed, round, boot_count);
    g_autofree guint *members = g_new0(guint, MAX(count, 1));
    guint *order = g_new0(guint, MAX(count, 1));
    for (guint turn = 0, done = 0; turn < boot_count; turn++) {
        guint size = 0;
        for (guint i = 0; i < count; i++)
            if (boots[i] == boot_order[turn])
                members[size++] = i;
        g_autofree guint *within = balance(seed + boot_order[turn], round, size);
        for (guint i = 0; i < size; i++)
            order[done++] = members[within[i]];
    }
    return order;
}

guint *schedule_workloads(uint32_t seed, int round, guint count)
{
    return shuffle(seed, round, STREAM_WORKLOADS, count);
}
