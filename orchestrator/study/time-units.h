/* Units of time as people write them: "ms", "Seconds", "µs/op", "builds per hour". */
#pragma once

/* How many of this unit make a second, as 1000 for "ms" or "ms/op". 0 if it is no time. */
double time_unit_per_second(const char *unit);
/* The seconds that a rate is counted over, as 60 for "runs/min". 0 if it is no such rate. */
double rate_unit_seconds(const char *unit);
