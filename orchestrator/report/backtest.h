/* A study as a test of the model behind `vmtax watch`. */
#pragma once

#include "report/contents.h"

/* char: a paragraph for the whole, and then a line for each configuration. None without trials. */
GPtrArray *backtest_describe(const Report *report);
/* JSON's null without trials. */
json_t *backtest_to_json(const Report *report);
