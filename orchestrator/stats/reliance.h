/* Which of a history's runs the nightly gate's verdicts rest on. */
#pragma once

#include "stats/history.h"

/* Sets them in `is_needed`, which has an element for each of the history's marks. */
void reliance_find(const History *history, bool *is_needed);
/* Whether two histories of one run give each figure the same verdict, level and anchor. */
bool reliance_is_alike(const History *whole, const History *part);
