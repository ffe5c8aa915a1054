/*
 * The keys of a visit's state, and the three jobs that walk all of its facts rather than read some:
 * listing them, finding a contradiction, and naming what has changed. Those work on the JSON, so
 * that they also see the facts that another version of vmtax recorded.
 */
#include "store/visit-state.h"

#include "base/base.h"

#define FACT(member, name)                                                                         \
    {                                                                                              \
        JSON_FIELD(FactsRecord, member, name), .is_optional = true                                 \
    }

const JsonField facts_record_fields[] = {
    FACT(kernel, "kernel"),
    FACT(kernel_build, "kernel_build"),
    FACT(command_line, "command_line"),
    FACT(boot_id, "boot_id"),
    FACT(cpu_model, "cpu_model"),
    FACT(microcode, "microcode"),
    FACT(cpu_flags, "cpu_flags"),
    FACT(flush_mode, "flush_mode"),
    FACT(smt_control, "smt_control"),
    FACT(smt_active, "smt_active"),
    FACT(online_cpus, "online_cpus"),
    FACT(emulated, "emulated"),
    FACT(all, NULL),
    FACT(vulnerabilities, "vulnerabilities"),
    { 0 },
};

static const JsonField cpu_fields[] = { { .type = FIELD_INT }, { 0 } };

static const JsonField pinning_fields[] = {
    { JSON_FIELD(PinningRecord, guests, "guests"), .is_optional = true },
    { JSON_FIELD(PinningRecord, neighbours, "neighbours"), .is_optional = true },
    { JSON_FIELD(PinningRecord, neighbour_load, "neighbour_load"), .is_optional = true },
    { JSON_FIELD(PinningRecord, vcpus, "vcpus") },
    { JSON_FIELD(PinningRecord, is_floating, "floating"), .is_optional = true },
    { JSON_FIELD(PinningRecord, is_unpinned, "unpinned"), .is_optional = true },
    { ARRAY_FIELD(PinningRecord, host_cpus, host_cpu_count, "host_cpus", cpu_fields) },
    { JSON_FIELD(PinningRecord, housekeeping, "housekeeping") },
    { JSON_FIELD(PinningRecord, overcommit, "overcommit") },
    { JSON_FIELD_AS(FIELD_LIMIT, PinningRecord, memory_mib, "memory_mib") },
    { JSON_FIELD(PinningRecord, all, NULL) },
    { 0 },
};

static const JsonField place_fields[] = {
    { STRUCT_FIELD(VisitState, pinning, "pinning", pinning_fields) },
    { JSON_FIELD(VisitState, file_system, "file_system") },
    { 0 },
};

static const JsonField state_fields[] = {
    { JSON_FIELD(VisitState, system, "system"), .is_optional = true },
    { STRUCT_FIELD(VisitState, facts[PLACE_HOST], "host", facts_record_fields),
      .is_optional = true },
    { JSON_FIELD(VisitState, parameters[PLACE_HOST], "host_parameters"), .is_optional = true },
    { STRUCT_FIELD(VisitState, facts[PLACE_GUEST], "guest", facts_record_fields),
      .is_optional = true },
    { JSON_FIELD(VisitState, parameters[PLACE_GUEST], "guest_parameters"), .is_optional = true },
    { JSON_FIELD(VisitState, guest_features, "guest_features"), .is_optional = true },
    { JSON_FIELD(VisitState, devices, "devices"), .is_optional = true },
    { FIELD_GROUP(NULL, place_fields), .is_optional = true },
    { JSON_FIELD(VisitState, all, NULL) },
    { 0 },
};

/* What visit_state_list() calls a key. Any other keeps the name that it was recorded by. */
static const struct {
    const char *key;
    const char *label;
} labels[] = {
    { "vulnerabilities", "" },
    { "pinning", "" },
    { "cpu_model", "CPU" },
    { "flush_mode", "L1D flush mode" },
    { "smt_control", "SMT" },
    { "online_cpus", "online CPUs" },
    { "host_parameters", "host parameters" },
    { "guest_parameters", "guest parameters" },
    { "guest_features", "guest CPU features" },
    { "file_system", "file system" },
    { "devices", "virtual" },
    { "huge_pages", "huge pages" },
    { "disk_cache", "disk's cache" },
    { "disk_io", "disk's I/O" },
    { "qemu", "machine's QEMU" },
    { "qemu_version", "machine's QEMU version" },
    { "io_threads", "disk's I/O threads" },
    { "disk_queues", "disk's queues" },
    { "net_queues", "card's queues" },
    { "vhost", "card's vhost" },
    { "core_scheduling", "CPUs' core scheduling" },
    { "neighbour_load", "neighbours' load" },
    { "vcpus", "vCPUs" },
    { "memory_mib", "memory in MiB" },
};

/* These differ from boot to boot, follow from the rest, or are too long to be listed whole. */
static const char *const unlisted[] = { "boot_id",    "command_line", "kernel_build",
                                        "smt_active", "host_cpus",    "housekeeping",
                                        "emulated",   "cpu_flags",    NULL };

VisitState *visit_state_read(json_t *json)
{
    VisitState *state = g_new0(VisitState, 1);
    arena_keep_json(&state->arena, json_incref(json));
    fields_read(state_fields, json, state, &state->arena);
    return state;
}

VisitState *visit_state_parse(const char *text)
{
    g_autoptr(json_t) json = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    return visit_state_read(json);
}

void visit_state_free(VisitState *state)
{
    if (state)
        arena_clear(&state->arena);
    g_free(state);
}

void visit_state_write(const VisitState *part, json_t *state)
{
    json_object_update_new(state, fields_write(state_fields, part));
}

static bool contradict(json_t *one, const json_t *other)
{
    if (!json_is_object(one))
        return one && other && !json_equal(one, other);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(one, key, member)
        if (contradict(member, json_object_get(other, key)))
            return true;
    return false;
}

bool visit_states_contradict(const VisitState *first, const VisitState *second)
{
    return contradict(first->all.json, second->all.json);
}

static const char *word_of(const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    return json_string_value(value);
}

static void append_words(GString *text, const json_t *value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (text->len > 0)
        g_string_append_c(text, ' ');
    if (word_of(value))
        g_string_append(text, word_of(value));
    else if (json_is_integer(value))
        g_string_append_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        g_string_append(text,
                        g_ascii_formatd(digits, sizeof(digits), "%.3g", json_real_value(value)));
    for (size_t i = 0; i < json_array_size(value); i++)
        append_words(text, json_array_get(value, i));
}

static void list_members(json_t *object, const char *outer, TakeFact *take, void *context)
{
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach(object, key, member) {
        if (g_strv_contains(unlisted, key) || json_is_null(member))
            continue;
        const char *own = key;
        for_each_row(row, labels)
            if (g_str_equal(key, row->key))
                own = row->label;
        g_autofree char *label = g_strconcat(outer, *outer && *own ? " " : "", own, NULL);
        g_autoptr(GString) text = g_string_new(NULL);
        append_words(text, member);
        if (json_is_object(member))
            list_members(member, label, take, context);
        else
            take(label, text->len ? text->str : "none", context);
    }
}

void visit_state_list(const VisitState *state, TakeFact *take, void *context)
{
    list_members(state->all.json, "", take, context);
}

bool facts_record_lacks_flag(const FactsRecord *facts, const char *flag)
{
    return facts->cpu_flags && facts->cpu_flags[0] && !g_strv_contains(facts->cpu_flags, flag);
}

/* The kernel and the microcode are among both the facts and the software, and are named once. */
void facts_list_change(const char *what, const char *then, const char *now, GString *changes)
{
    g_autofree char *line =
        g_strdup_printf("\n    %s was '%s' and is '%s'", what, text_or(then, ""), text_or(now, ""));
    if (g_strcmp0(then, now) != 0 && !strstr(changes->str, line))
        g_string_append(changes, line);
}

static void list_missing(const char *what, const char *verb, const json_t *list,
                         const json_t *other, GString *changes)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *word = json_array_get(list, i);
        bool is_in_other = false;
        for (size_t j = 0; j < json_array_size(other); j++)
            is_in_other |= json_equal(word, json_array_get(other, j));
        if (json_is_string(word) && !is_in_other)
            g_string_append_printf(changes, "\n    %s has %s '%s'", what, verb, word_of(word));
    }
}

void facts_list_changes(TextMap then, TextMap now, GString *changes)
{
    const char *key = NULL;
    json_t *earlier = NULL;
    json_object_foreach(then.json, key, earlier) {
        json_t *present = json_object_get(now.json, key);
        if (json_is_object(earlier)) {
            facts_list_changes((TextMap){ earlier }, (TextMap){ present }, changes);
        } else if (json_is_array(earlier)) {
            list_missing(key, "lost", earlier, present, changes);
            list_missing(key, "gained", present, earlier, changes);
        } else if (!g_str_equal(key, "boot_id")) {
            facts_list_change(key, word_of(earlier), word_of(present), changes);
        }
    }
}
