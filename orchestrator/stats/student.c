/* The distribution, through the incomplete beta function, which neither libc nor GLib has. */
#include "stats/student.h"

#include <float.h>
#include <math.h>

#define MOST_TERMS 10000
#define MOST_STEPS 200

static double log_beta(double a, double b)
{
    return lgamma(a) + lgamma(b) - lgamma(a + b);
}

static double away_from_zero(double value)
{
    return fabs(value) < 1e-300 ? 1e-300 : value;
}

/* The continued fraction of the incomplete beta function, by Lentz's method. */
static double beta_fraction(double x, double a, double b)
{
    double fraction = 1;
    double numerators = 1;
    double denominators = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        int m = term / 2;
        double top = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        double coefficient = top * x / ((a + term - 1) * (a + term));
        numerators = away_from_zero(1 + coefficient / numerators);
        denominators = 1 / away_from_zero(1 + coefficient * denominators);
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 2 * DBL_EPSILON)
            break;
    }
    return fraction;
}

/* Regularized. `rest` is 1 - x, which the caller knows more exactly than a subtraction would. */
static double incomplete_beta(double x, double rest, double a, double b)
{
    double front = exp(a * log(x) + b * log(rest) - log_beta(a, b));
    if (x < (a + 1) / (a + b + 2))
        return front / (a * beta_fraction(x, a, b));
    return 1 - front / (b * beta_fraction(rest, b, a));
}

double t_two_sided_p(double t, double degrees)
{
    double square = t * t;
    if (square == 0 || isinf(square))
        return square == 0;
    return incomplete_beta(degrees / (degrees + square), square / (degrees + square), degrees / 2,
                           0.5);
}

/* The tail is convex, so Newton's steps from 0 rise to the answer and never pass it. */
double t_quantile(double probability, double degrees)
{
    double tail = fmin(probability, 1 - probability);
    double t = 0;
    for (int i = 0; i < MOST_STEPS; i++) {
        double density =
            exp(-(degrees + 1) / 2 * log1p(t * t / degrees) - log_beta(degrees / 2, 0.5)) /
            sqrt(degrees);
        double step = (t_two_sided_p(t, degrees) / 2 - tail) / density;
        t += step;
        if (step <= 1e-12 * t)
            break;
    }
    return probability < 0.5 ? -t : t;
}
