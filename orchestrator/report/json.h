/* What the JSON of a report and that of a check have in common. */
#pragma once

#include "report/contents.h"

#define JSON_SCHEMA 1

/* Takes `value`. NULL, which json_real() gives for what is not finite, becomes null. */
void json_put(json_t *object, const char *name, json_t *value);
void json_put_result_name(json_t *object, const char *workload, const char *metric);
/* Appends an empty object, which stays the array's. */
json_t *json_add_object(json_t *array);
/* Appends to `array`, and returns it. */
json_t *json_append_texts(json_t *array, const GPtrArray *texts);
/* Null for a number that is not above 0. */
json_t *json_positive(int64_t value);
json_t *json_of_run(const RunData *run);
json_t *json_of_baseline(const Comparison *comparison);
/* Indented, and in ASCII. */
GString *json_dump_text(const json_t *value);
