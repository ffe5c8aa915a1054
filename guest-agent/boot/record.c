#include "boot/record.h"

#include <errno.h>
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

/* The text is "NAME BOOT_ID UPTIME". */
static void parse_state(BootRecord *record, char *text)
{
    const char *name = strsep(&text, " ");
    const char *id = strsep(&text, " ");
    for (BootState state = 0; id && state < BOOT_STATES; state++) {
        if (strcmp(name, state_names[state]) != 0)
            continue;
        record->state = state;
        buffer_set(&record->state_boot_id, id);
        record->state_uptime_s = text ? (int32_t)strtol(text, NULL, 10) : 0;
    }
}

void boot_record_parse(BootRecord *record, const Buffer *text)
{
    record->exists = true;
    record->unknown_format = strncmp(buffer_text(text), HEADER "\n", strlen(HEADER "\n")) != 0;
    if (record->unknown_format)
        return;
    ScopedBuffer copy = { 0 };
    buffer_set(&copy, buffer_text(text));
    /* What follows the last line break is no whole line. */
    for (char *rest = copy.data, *value; (value = strsep(&rest, "\n")) && rest;) {
        const char *key = strsep(&value, " ");
        if (!value)
            continue;
        for (size_t i = 0; i < TEXT_FIELDS; i++)
            if (strcmp(key, text_fields[i].key) == 0 && text_field(record, i)->length == 0)
                buffer_set(text_field(record, i), value);
        if (strcmp(key, "lease") == 0)
            record->lease_s = (int32_t)strtol(value, NULL, 10);
        else if (strcmp(key, "argument") == 0)
            wire_put_text(&record->command, value);
        else if (strcmp(key, "found") == 0)
            buffer_printf(&record->knobs, "found %s\n", value);
        else if (strcmp(key, "state") == 0)
            parse_state(record, value);
        else if (strcmp(key, "keep") == 0 && strcmp(value, "next_entry") == 0)
            record->keeps_variable = true;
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
