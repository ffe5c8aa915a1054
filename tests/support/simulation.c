#include "support/simulation.h"

#include <math.h>

void tally_add(Tally *tally, int hits)
{
    tally->hits += hits;
    tally->tries++;
}

double tally_share(Tally tally)
{
    return tally.tries ? (double)tally.hits / tally.tries : 0;
}

double draw_normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

double draw_heavy_tailed(GRand *random)
{
    double squares = 0;
    for (int i = 0; i < 3; i++)
        squares += pow(draw_normal(random), 2);
    return draw_normal(random) / sqrt(squares);
}

bool simulation_is_full(void)
{
    return g_getenv("CALIBRATE") != NULL;
}

void simulation_tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_test_message("%s%s", simulation_is_full() ? "measured: " : "", text);
}
