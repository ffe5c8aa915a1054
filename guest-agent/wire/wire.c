#include "wire/wire.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define INT_SIZE 8

char *buffer_extend(Buffer *buffer, size_t count)
{
    if (buffer->failed || count > WIRE_PAYLOAD_LIMIT - buffer->length) {
        buffer->failed = true;
        return NULL;
    }
    size_t needed = buffer->length + count + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t capacity = needed > 2 * buffer->capacity ? needed + 64 : 2 * buffer->capacity;
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    char *added = buffer->data + buffer->length;
    buffer->length += count;
    added[count] = '\0';
    return added;
}

void buffer_append(Buffer *buffer, const char *bytes, size_t count)
{
    char *added = buffer_extend(buffer, count);
    if (added && count > 0)
        memcpy(added, bytes, count);
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    char *added = buffer_extend(buffer, (size_t)length);
    if (!added)
        return;
    va_start(arguments, format);
    vsnprintf(added, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

void buffer_set(Buffer *buffer, const char *text)
{
    buffer_clear(buffer);
    buffer_append(buffer, text, strlen(text));
}

void buffer_truncate(Buffer *buffer, size_t length)
{
    if (length >= buffer->length)
        return;
    buffer->length = length;
    buffer->data[length] = '\0';
}

const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

bool buffer_is(const Buffer *buffer, const char *text)
{
    return strcmp(buffer_text(buffer), text) == 0;
}

void buffer_clear(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){ 0 };
}

static void store_little_endian(char *bytes, uint64_t value, int size)
{
    for (int i = 0; i < size; i++)
        bytes[i] = (char)(value >> (8 * i));
}

static uint64_t load_little_endian(const char *bytes, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)(unsigned char)bytes[i] << (8 * i);
    return value;
}

/* The first byte never occurs in UTF-8, so a login banner cannot pass for a frame. */
static const char magic[2] = { '\xfe', 'V' };

void wire_format_header(char bytes[WIRE_HEADER_SIZE], WireType type, size_t length)
{
    memcpy(bytes, magic, sizeof magic);
    bytes[2] = WIRE_VERSION;
    bytes[3] = (char)type;
    store_little_endian(bytes + 4, length, 4);
}

WireHeaderCheck wire_parse_header(const char bytes[WIRE_HEADER_SIZE], WireHeader *header)
{
    header->version = (unsigned char)bytes[2];
    header->type = (unsigned char)bytes[3];
    header->length = load_little_endian(bytes + 4, 4);
    if (memcmp(bytes, magic, sizeof magic) != 0)
        return WIRE_HEADER_GARBAGE;
    if (header->version != WIRE_VERSION)
        return WIRE_HEADER_OTHER_VERSION;
    return header->length > WIRE_PAYLOAD_LIMIT ? WIRE_HEADER_OVERSIZE : WIRE_HEADER_VALID;
}

void wire_put_int(Buffer *payload, int64_t value)
{
    char *bytes = buffer_extend(payload, INT_SIZE);
    if (bytes)
        store_little_endian(bytes, (uint64_t)value, INT_SIZE);
}

void wire_put_bytes(Buffer *payload, const char *bytes, size_t count)
{
    wire_put_int(payload, (int64_t)count);
    buffer_append(payload, bytes, count);
    buffer_append(payload, "", 1);
}

void wire_put_text(Buffer *payload, const char *text)
{
    wire_put_bytes(payload, text, strlen(text));
}

void wire_put_texts(Buffer *payload, const char *const *texts)
{
    int count = 0;
    while (texts && texts[count])
        count++;
    wire_put_int(payload, count);
    for (int i = 0; i < count; i++)
        wire_put_text(payload, texts[i]);
}

void wire_put_entry(Buffer *payload, const WireFileEntry *entry)
{
    wire_put_text(payload, entry->path);
    wire_put_int(payload, entry->kind);
    wire_put_int(payload, entry->mode);
    wire_put_int(payload, entry->modified_ns);
    wire_put_int(payload, entry->offset);
    wire_put_bytes(payload, entry->bytes, entry->count);
}

void wire_put_line(Buffer *report, WireLine kind, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    wire_put_int(report, kind);
    wire_put_text(report, line);
}

WireType wire_put_error(Buffer *payload, WireError code, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    buffer_clear(payload);
    wire_put_int(payload, code);
    wire_put_text(payload, message);
    return WIRE_ERROR;
}

WireReader wire_reader(const Buffer *payload)
{
    return (WireReader){ .next = buffer_text(payload), .left = payload->length };
}

static const char *take(WireReader *reader, size_t count)
{
    if (reader->failed || count > reader->left) {
        reader->failed = true;
        return NULL;
    }
    const char *taken = reader->next;
    reader->next += count;
    reader->left -= count;
    return taken;
}

int64_t wire_get_int(WireReader *reader)
{
    const char *bytes = take(reader, INT_SIZE);
    return bytes ? (int64_t)load_little_endian(bytes, INT_SIZE) : 0;
}

int64_t wire_get_int_between(WireReader *reader, int64_t lowest, int64_t highest)
{
    int64_t value = wire_get_int(reader);
    if (value < lowest || value > highest)
        reader->failed = true;
    return reader->failed ? 0 : value;
}

const char *wire_get_bytes(WireReader *reader, size_t *count)
{
    size_t length = wire_get_int_between(reader, 0, WIRE_PAYLOAD_LIMIT);
    const char *bytes = take(reader, length + 1);
    if (!bytes || bytes[length] != '\0') {
        reader->failed = true;
        *count = 0;
        return "";
    }
    *count = length;
    return bytes;
}

const char *wire_get_text(WireReader *reader)
{
    size_t count;
    const char *text = wire_get_bytes(reader, &count);
    if (strlen(text) != count)
        reader->failed = true;
    return reader->failed ? "" : text;
}

const char **wire_get_texts(WireReader *reader)
{
    size_t count = wire_get_int_between(reader, 0, (int64_t)(reader->left / INT_SIZE));
    const char **texts = calloc(count + 1, sizeof *texts);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = wire_get_text(reader);
    if (texts && !reader->failed)
        return texts;
    free(texts);
    reader->failed = true;
    return NULL;
}

WireFileEntry wire_get_entry(WireReader *reader)
{
    WireFileEntry entry = { .path = wire_get_text(reader) };
    entry.kind = wire_get_int_between(reader, 0, WIRE_ENTRY_LINK);
    entry.mode = wire_get_int_between(reader, 0, 0777);
    entry.modified_ns = wire_get_int_between(reader, 0, INT64_MAX);
    entry.offset = wire_get_int_between(reader, 0, INT64_MAX);
    entry.bytes = wire_get_bytes(reader, &entry.count);
    return entry;
}

bool wire_has_more(const WireReader *reader)
{
    return !reader->failed && reader->left > 0;
}

bool wire_finished(const WireReader *reader)
{
    return !reader->failed && reader->left == 0;
}
