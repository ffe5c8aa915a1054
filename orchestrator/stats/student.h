/* Student's t distribution. Degrees of freedom are at least 1, and need not be whole. */
#pragma once

/* The probability of a value at least as far from 0 as `t`, on either side. */
double t_two_sided_p(double t, double degrees);
/* The value below which lies `probability`, which is strictly between 0 and 1. */
double t_quantile(double probability, double degrees);
