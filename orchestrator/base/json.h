/* Jansson, made safe for text of unknown origin. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A JSON string with invalid UTF-8 replaced, or JSON's null for NULL. */
json_t *json_text(const char *text);
/* An array of such strings from a list that ends with NULL, or that is NULL. */
json_t *json_text_array(const char *const *texts);
