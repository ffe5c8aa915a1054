#include "store/fields.h"

#include "base/base.h"

/* The member at that offset of a struct. Only this file sees members without their types. */
#define MEMBER(Type, record, offset) (*(Type *)((char *)(record) + (offset)))

const char *text_map_get(TextMap map, const char *name)
{
    return json_string_value(json_object_get(map.json, name));
}

void text_map_set(TextMap map, const char *name, const char *text)
{
    json_object_set_new(map.json, name, json_text(text));
}

bool text_map_equal(TextMap first, TextMap second)
{
    return first.json == second.json || json_equal(first.json, second.json);
}

bool text_map_next(TextMap map, const char **name, const char **text)
{
    void *at = *name ? json_object_iter_next(map.json, json_object_key_to_iter(*name))
                     : json_object_iter(map.json);
    while (at && !json_is_string(json_object_iter_value(at)))
        at = json_object_iter_next(map.json, at);
    *name = json_object_iter_key(at);
    *text = json_string_value(json_object_iter_value(at));
    return at != NULL;
}

typedef struct {
    void *object;
    GDestroyNotify release;
} Owned;

void *arena_own(Arena *arena, void *object, GDestroyNotify release)
{
    if (!arena->owned)
        arena->owned = g_array_new(false, false, sizeof(Owned));
    if (object)
        g_array_append_val(arena->owned, ((Owned){ object, release }));
    return object;
}

void *arena_keep(Arena *arena, void *block)
{
    return arena_own(arena, block, g_free);
}

TextMap arena_keep_json(Arena *arena, json_t *json)
{
    return (TextMap){ arena_own(arena, json, (GDestroyNotify)json_decref) };
}

GPtrArray *arena_list(Arena *arena, GDestroyNotify free_item)
{
    return arena_own(arena, g_ptr_array_new_with_free_func(free_item),
                     (GDestroyNotify)g_ptr_array_unref);
}

GHashTable *arena_table(Arena *arena, GDestroyNotify free_key, GDestroyNotify free_value)
{
    return arena_own(arena, g_hash_table_new_full(g_str_hash, g_str_equal, free_key, free_value),
                     (GDestroyNotify)g_hash_table_unref);
}

void arena_clear(Arena *arena)
{
    g_autoptr(GArray) all = g_steal_pointer(&arena->owned);
    if (all)
        for_each_struct(const Owned, owned, all)
            owned->release(owned->object);
}

static const char *const *read_texts(const json_t *array, Arena *arena)
{
    if (!json_is_array(array))
        return NULL;
    const char **texts = arena_array(arena, const char *, json_array_size(array) + 1);
    for (size_t i = 0, count = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            texts[count++] = json_string_value(json_array_get(array, i));
    return texts;
}

static void read_field(const JsonField *field, json_t *json, void *record, Arena *arena);

static void read_array(const JsonField *field, const json_t *array, void *record, Arena *arena)
{
    size_t count = json_array_size(array);
    char *element = arena_keep(arena, g_malloc0_n(count, field->element_size));
    MEMBER(void *, record, field->offset) = element;
    MEMBER(guint, record, field->count_offset) = (guint)count;
    for (size_t i = 0; i < count; i++, element += field->element_size) {
        json_t *json = json_array_get(array, i);
        for (size_t j = 0; field->has_tuples && field->fields[j].type != FIELD_END; j++)
            read_field(&field->fields[j], json_array_get(json, j), element, arena);
        if (!field->has_tuples)
            fields_read(field->fields, json, element, arena);
    }
}

static void read_field(const JsonField *field, json_t *json, void *record, Arena *arena)
{
    void *member = &MEMBER(char, record, field->offset);
    if (field->type == FIELD_TEXT)
        *(const char **)member = json_string_value(json);
    else if (field->type == FIELD_TEXTS)
        *(const char *const **)member = read_texts(json, arena);
    else if (field->type == FIELD_MAP && json_is_object(json))
        *(TextMap *)member = (TextMap){ json };
    else if (field->type == FIELD_BOOL)
        *(bool *)member = json_is_true(json);
    else if (field->type == FIELD_FLAG && json_is_boolean(json))
        *(RecordedFlag *)member = json_is_true(json) ? FLAG_YES : FLAG_NO;
    else if (field->type == FIELD_INT)
        *(int *)member = (int)json_integer_value(json);
    else if (field->type == FIELD_LIMIT && json_is_null(json))
        *(int64_t *)member = NO_LIMIT;
    else if (field->type == FIELD_INT64 || field->type == FIELD_LIMIT)
        *(int64_t *)member = json_integer_value(json);
    else if (field->type == FIELD_REAL)
        *(double *)member = json_number_value(json);
    else if (field->type == FIELD_STRUCT)
        fields_read(field->fields, json, member, arena);
    else if (field->type == FIELD_ARRAY)
        read_array(field, json, record, arena);
}

void fields_read(const JsonField *fields, json_t *json, void *record, Arena *arena)
{
    for (const JsonField *field = fields; field->type != FIELD_END; field++)
        read_field(field, field->key ? json_object_get(json, field->key) : json, record, arena);
}

/* A struct is asked member by member, since its padding may hold anything. */
static bool is_all_zeros(const JsonField *field, const void *record)
{
    static const char zeros[sizeof(int64_t)];
    const void *member = &MEMBER(const char, record, field->offset);
    if (field->type != FIELD_STRUCT)
        return memcmp(member, zeros, field->size) == 0;
    for (const JsonField *inner = field->fields; inner->type != FIELD_END; inner++)
        if (!is_all_zeros(inner, member))
            return false;
    return true;
}

static json_t *write_field(const JsonField *field, const void *record);

static json_t *write_array(const JsonField *field, const void *record)
{
    json_t *array = json_array();
    const char *element = MEMBER(const void *const, record, field->offset);
    guint count = MEMBER(const guint, record, field->count_offset);
    for (guint i = 0; i < count; i++, element += field->element_size) {
        json_t *json = field->has_tuples ? json_array() : fields_write(field->fields, element);
        for (size_t j = 0; field->has_tuples && field->fields[j].type != FIELD_END; j++)
            json_array_append_new(json, write_field(&field->fields[j], element));
        json_array_append_new(array, json);
    }
    return array;
}

static json_t *write_field(const JsonField *field, const void *record)
{
    const void *member = &MEMBER(const char, record, field->offset);
    if ((field->is_nullable && is_all_zeros(field, record)) ||
        (field->type == FIELD_LIMIT && *(const int64_t *)member == NO_LIMIT))
        return json_null();
    switch (field->type) {
    case FIELD_TEXT:
        return json_text(*(const char *const *)member);
    case FIELD_TEXTS:
        return json_text_array(*(const char *const *const *)member);
    case FIELD_MAP:
        return json_incref(((const TextMap *)member)->json);
    case FIELD_BOOL:
        return json_boolean(*(const bool *)member);
    case FIELD_FLAG:
        return json_boolean(*(const RecordedFlag *)member == FLAG_YES);
    case FIELD_INT:
        return json_integer(*(const int *)member);
    case FIELD_INT64:
    case FIELD_LIMIT:
        return json_integer(*(const int64_t *)member);
    case FIELD_REAL:
        return json_real(*(const double *)member);
    case FIELD_STRUCT:
        return fields_write(field->fields, member);
    default:
        return write_array(field, record);
    }
}

json_t *fields_write(const JsonField *fields, const void *record)
{
    g_autoptr(json_t) object = json_object();
    for (const JsonField *field = fields; field->type != FIELD_END; field++) {
        if (field->is_optional && is_all_zeros(field, record))
            continue;
        g_autoptr(json_t) json = write_field(field, record);
        if (field->key)
            json_object_set(object, field->key, json);
        else if (json_is_object(json))
            json_object_update(object, json);
        else if (json)
            return g_steal_pointer(&json);
    }
    return g_steal_pointer(&object);
}
