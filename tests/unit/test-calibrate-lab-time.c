/*
 * How long the l1tf study takes on a server of 80 threads, at 2% precision, through the product's
 * round loop. It is compared with the same loop when each configuration has a boot of its own and
 * stays until all are precise.
 */
#include "support/simulated-rounds.h"
#include "support/simulation.h"

#include <math.h>

#define CONFIGURATIONS 4
#define WORKLOADS G_N_ELEMENTS(sample_s)
/* These are estimates for such a server. A boot includes the switch of SMT. */
#define ALL_SAMPLES_S 500
#define BOOT_S 25
#define WARMING_S 25
#define RESET_S 8
#define CACHE_DROP_S 1 /* with reading the program anew */

/* Of 58 workloads at size standard, with their preparation, as measured on two CPUs. */
static const double sample_s[] = { 5.1,  9.2,  6.8,  6.1,  5.0,  7.1,  59.5, 5.1,  21.0, 8.1,
                                   5.0,  14.0, 24.1, 11.4, 37.2, 10.8, 27.0, 16.0, 11.5, 18.1,
                                   8.1,  11.0, 9.9,  15.0, 8.5,  7.5,  10.6, 7.4,  7.8,  7.4,
                                   9.9,  6.4,  8.1,  5.1,  7.8,  5.1,  7.4,  5.1,  10.1, 5.0,
                                   17.3, 5.1,  7.5,  5.1,  13.0, 5.1,  8.7,  5.0,  8.1,  5.2,
                                   8.5,  7.6,  10.5, 5.1,  10.4, 5.5,  8.7,  6.7 };

typedef struct {
    SimulatedRounds simulation;
    GRand *random;
    double boot_noise[WORKLOADS];
    double sample_noise[WORKLOADS];
    double boot_level[WORKLOADS];
    double speed; /* scales `sample_s` to the server */
    double lab_s;
} World;

static void begin_visit(SimulatedRounds *simulation)
{
    World *world = (World *)simulation;
    world->lab_s += simulation->boots ? RESET_S : 0;
    if (simulation->previous_in_boot >= 0)
        return;
    world->lab_s += BOOT_S + (simulation->boots ? WARMING_S : 0);
    for (guint i = 0; i < WORKLOADS; i++)
        world->boot_level[i] = world->boot_noise[i] * draw_normal(world->random);
}

static double take_sample(SimulatedRounds *simulation, guint workload, guint configuration)
{
    (void)configuration;
    World *world = (World *)simulation;
    world->lab_s += sample_s[workload] * world->speed;
    world->lab_s += simulation->loop.is_uneven ? CACHE_DROP_S : 0;
    return exp(world->boot_level[workload] +
               world->sample_noise[workload] * draw_normal(world->random));
}

static double mean_hours(const guint *boots, bool keeps_configurations)
{
    static const char *const names[] = { "a", "b", "c", "d", NULL };
    int studies = simulation_is_full() ? 500 : 10;
    double total_s = 0;
    for (int study = 0; study < studies; study++) {
        g_autoptr(GRand) random = g_rand_new_with_seed((guint32)study);
        World world = { { .begin_visit = begin_visit,
                          .draw = take_sample,
                          .budget_s = 1e9,
                          .boots = boots,
                          .keeps_configurations = keeps_configurations },
                        .random = random };
        double all_s = 0;
        for (guint i = 0; i < WORKLOADS; i++) {
            world.boot_noise[i] = 0.003 * pow(10, g_rand_double(random));
            world.sample_noise[i] = 0.003 * pow(10, g_rand_double(random));
            all_s += sample_s[i];
        }
        world.speed = ALL_SAMPLES_S / all_s;
        run_data_free(simulated_rounds_make(&world.simulation, names, WORKLOADS, (uint32_t)study));
        total_s += world.lab_s;
    }
    return total_s / studies / 3600;
}

static void test_both_savings_shorten_l1tf(void)
{
    static const guint one_boot[CONFIGURATIONS] = { 0 };
    double plain = mean_hours(NULL, true);
    double sharing = mean_hours(one_boot, true);
    double leaving = mean_hours(NULL, false);
    double both = mean_hours(one_boot, false);
    simulation_tell("l1tf takes %.1f h with neither saving; %.2f of that with a shared boot, %.2f "
                    "where configurations leave, and %.2f, or %.1f h, with both",
                    plain, sharing / plain, leaving / plain, both / plain, both);
    g_assert_cmpfloat(both / plain, <=, 0.7);
    g_assert_cmpfloat(both, <, fmin(sharing, leaving));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/calibrate/lab-time", test_both_savings_shorten_l1tf);
    return g_test_run();
}
