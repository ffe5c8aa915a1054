#include "boot/record.h"

#include "platform/platform.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define HEADER "vmtax-boots 1"

static const char *const state_names[BOOT_STATES] = {
    [BOOT_CLAIMED] = "claimed",
    [BOOT_REBOOTING] = "rebooting",
    [BOOT_RETURNING] = "returning",
};

static const struct {
    const char *key;
    size_t offset;
} text_fields[] = {
    { "holder", offsetof(BootRecord, holder) },       { "guests", offsetof(BootRecord, guests) },
    { "origin", offsetof(BootRecord, origin) },       { "method", offsetof(BootRecord, method) },
    { "directory", offsetof(BootRecord, directory) },
};

#define TEXT_FIELDS (sizeof text_fields / sizeof text_fields[0])

static Buffer *text_field(const BootRecord *record, size_t index)
{
    return (Buffer *)((char *)record + text_fields[index].offset);
}

void boot_record_clear(BootRecord *record)
{
    for (size_t i = 0; i < TEXT_FIELDS; i++)
        buffer_clear(text_field(record, i));
    buffer_clear(&record->command);
    buffer_clear(&record->knobs);
    buffer_clear(&record->state_boot_id);
    *record = (BootRecord){ 0 };
}

/* What follows the key and a space, or NULL for another line. */
static const char *value_of(const char *line, const char *key)
{
    size_t length = strlen(key);
    return strncmp(line, key, length) == 0 && line[length] == ' ' ? line + length + 1 : NULL;
}

static void parse_state(BootRecord *record, const char *text)
{
    for (BootState state = 0; state < BOOT_STATES; state++) {
        const char *rest = value_of(text, state_names[state]);
        if (!rest)
            continue;
        size_t id_length = strcspn(rest, " ");
        record->state = state;
        buffer_clear(&record->state_boot_id);
        buffer_append(&record->state_boot_id, rest, id_length);
        record->state_uptime_s = (int32_t)strtol(rest + id_length, NULL, 10);
    }
}

static void parse_line(BootRecord *record, const char *line)
{
    for (size_t i = 0; i < TEXT_FIELDS; i++)
        if (value_of(line, text_fields[i].key) && text_field(record, i)->length == 0)
            buffer_printf(text_field(record, i), "%s", value_of(line, text_fields[i].key));
    if (value_of(line, "lease"))
        record->lease_s = (int32_t)strtol(value_of(line, "lease"), NULL, 10);
    if (value_of(line, "argument"))
        wire_put_text(&record->command, value_of(line, "argument"));
    if (value_of(line, "found"))
        buffer_printf(&record->knobs, "%s\n", line);
    if (value_of(line, "state"))
        parse_state(record, value_of(line, "state"));
    record->keeps_variable |= strcmp(line, "keep next_entry") == 0;
}

void boot_record_parse(BootRecord *record, const Buffer *text)
{
    const char *start = buffer_text(text);
    record->exists = true;
    record->unknown_format = strncmp(start, HEADER "\n", strlen(HEADER "\n")) != 0;
    for (const char *end; !record->unknown_format && (end = strchr(start, '\n')); start = end + 1) {
        ScopedBuffer line = { 0 };
        buffer_append(&line, start, (size_t)(end - start));
        parse_line(record, buffer_text(&line));
    }
}

void boot_record_load(BootRecord *record)
{
    ScopedBuffer text = { 0 };
    boot_record_clear(record);
    if (platform_read_file(BOOT_RECORD_PATH, &text) != ENOENT)
        boot_record_parse(record, &text);
}

int boot_record_create(const BootRecord *record)
{
    ScopedBuffer text = { 0 };
    buffer_printf(&text, HEADER "\nlease %d\n%s", (int)record->lease_s,
                  record->keeps_variable ? "keep next_entry\n" : "");
    for (size_t i = 0; i < TEXT_FIELDS; i++)
        buffer_printf(&text, "%s %s\n", text_fields[i].key, buffer_text(text_field(record, i)));
    for (WireReader words = wire_reader(&record->command); wire_has_more(&words);)
        buffer_printf(&text, "argument %s\n", wire_get_text(&words));
    buffer_printf(&text, "%s", buffer_text(&record->knobs));
    return text.failed ? ENOMEM
                       : platform_replace_file(BOOT_RECORD_PATH, text.data, text.length, 0644);
}

int boot_record_set_state(BootState state)
{
    ScopedBuffer id = { 0 };
    ScopedBuffer line = { 0 };
    int problem = kernel_file_read(BOOT_ID_PATH, &id);
    buffer_printf(&line, "state %s %s %d\n", state_names[state], buffer_text(&id),
                  (int)(platform_monotonic_ns() / NS_PER_S));
    return problem ? problem : platform_append_file(BOOT_RECORD_PATH, &line);
}

bool boot_is_present(const Buffer *id)
{
    return kernel_file_holds(BOOT_ID_PATH, buffer_text(id));
}
