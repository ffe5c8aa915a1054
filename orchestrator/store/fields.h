/*
 * Structs to JSON and back, by a table with a row for each member, so that a key is spelt once.
 *
 * A struct that is to be written borrows all that it points to. One that was read points into its
 * JSON and into an arena. Reading never fails: a store may be older than this program, imported or
 * damaged, so a member that is missing or has another type reads as NULL or 0.
 */
#pragma once

#include "base/json.h"

#include <stddef.h>
#include <stdint.h>

/* Texts by name, in order, where the names are data too: vulnerabilities, files, programs. */
typedef struct {
    json_t *json; /* NULL if there is no such map */
} TextMap;

const char *text_map_get(TextMap map, const char *name);
void text_map_set(TextMap map, const char *name, const char *text);
bool text_map_equal(TextMap first, TextMap second);
/* Goes on to the text after `*name`, or with NULL to the first. */
bool text_map_next(TextMap map, const char **name, const char **text);
/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses. */
#define text_map_foreach(name, text, map)                                                          \
    for (const char *name = NULL, *text = NULL; text_map_next(map, &name, &text);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Owns what a struct points to, and frees it all at once. All zeros are an empty one. */
typedef struct {
    GArray *owned;
} Arena;

/* These three take their argument, which may be NULL, and return it. */
void *arena_own(Arena *arena, void *object, GDestroyNotify release);
void *arena_keep(Arena *arena, void *block);
TextMap arena_keep_json(Arena *arena, json_t *json);
#define arena_array(arena, Type, count) ((Type *)arena_keep(arena, g_new0(Type, count)))
/* An empty list, and an empty table by text. The functions may be NULL. */
GPtrArray *arena_list(Arena *arena, GDestroyNotify free_item);
GHashTable *arena_table(Arena *arena, GDestroyNotify free_key, GDestroyNotify free_value);
void arena_clear(Arena *arena);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arena, arena_clear)

/* A boolean that may not have been recorded. */
typedef enum {
    FLAG_UNKNOWN,
    FLAG_NO,
    FLAG_YES,
} RecordedFlag;

#define NO_LIMIT (-1)

typedef enum {
    FIELD_END,
    FIELD_TEXT,
    FIELD_TEXTS, /* a list that ends with NULL */
    FIELD_MAP,
    FIELD_BOOL,
    FIELD_FLAG,
    FIELD_INT,
    FIELD_INT64,
    FIELD_LIMIT, /* an int64_t, whose NO_LIMIT is JSON's null */
    FIELD_REAL,
    FIELD_STRUCT,
    FIELD_ARRAY, /* a pointer to the elements, and a guint that counts them */
} JsonFieldType;

typedef struct JsonField {
    /* NULL: the field is the very JSON value that its table describes, or a part of that object. */
    const char *key;
    JsonFieldType type;
    size_t offset;
    size_t size;
    const struct JsonField *fields; /* of a struct, or of an array's element; ends with FIELD_END */
    size_t element_size;
    size_t count_offset;
    bool has_tuples;  /* each element is a JSON array of its fields, without their keys */
    bool is_optional; /* it is left out if it is all zeros */
    bool is_nullable; /* it is null then */
} JsonField;

/* These begin a row. JSON_FIELD takes the type from the member, so the two cannot disagree. */
#define JSON_FIELD_AS(kind, Type, member, name)                                                    \
    .key = (name), .type = (kind), .offset = offsetof(Type, member),                               \
    .size = sizeof(((Type *)0)->member)
#define FIELD_TYPE_OF(value)                                                                       \
    _Generic(value, const char *: FIELD_TEXT, const char *const *: FIELD_TEXTS, TextMap: FIELD_MAP, \
             bool: FIELD_BOOL, RecordedFlag: FIELD_FLAG, int: FIELD_INT, int64_t: FIELD_INT64, \
             double: FIELD_REAL)
#define JSON_FIELD(Type, member, name)                                                             \
    JSON_FIELD_AS(FIELD_TYPE_OF(((Type *)0)->member), Type, member, name)
#define STRUCT_FIELD(Type, member, name, table)                                                    \
    JSON_FIELD_AS(FIELD_STRUCT, Type, member, name), .fields = (table)
#define ARRAY_FIELD(Type, member, count, name, table)                                              \
    JSON_FIELD_AS(FIELD_ARRAY, Type, member, name), .fields = (table),                             \
                                                    .count_offset = offsetof(Type, count),         \
                                                    .element_size = sizeof(*((Type *)0)->member)
/* More members of the same struct, which have an object of their own or are left out together. */
#define FIELD_GROUP(name, table) .key = (name), .type = FIELD_STRUCT, .fields = (table)

/* `record` is all zeros. `json` may be NULL, and must outlive it. */
void fields_read(const JsonField *fields, json_t *json, void *record, Arena *arena);
json_t *fields_write(const JsonField *fields, const void *record);
