#include "frame.h"

#include <string.h>

bool frame_send(Stream stream, WireType type, const Buffer *payload)
{
    char start[WIRE_HEADER_SIZE + FRAME_ATOMIC_PAYLOAD];
    size_t head = payload->length < FRAME_ATOMIC_PAYLOAD ? payload->length : FRAME_ATOMIC_PAYLOAD;
    wire_format_header(start, type, payload->length);
    memcpy(start + WIRE_HEADER_SIZE, buffer_text(payload), head);
    return platform_write(stream, start, WIRE_HEADER_SIZE + head) &&
           platform_write(stream, buffer_text(payload) + head, payload->length - head);
}

bool frame_receive(Stream stream, WireType *type, Buffer *payload)
{
    char bytes[WIRE_HEADER_SIZE];
    WireHeader header;
    buffer_clear(payload);
    if (!platform_read(stream, bytes, sizeof bytes) ||
        wire_parse_header(bytes, &header) != WIRE_HEADER_VALID)
        return false;
    *type = header.type;
    char *space = buffer_extend(payload, header.length);
    return space && platform_read(stream, space, header.length);
}
