#include "wire/wire.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

void buffer_clear(Buffer *buffer)
{
    free(buffer->data);
    *buffer = (Buffer){ 0 };
}
