#include "frame.h"

#include <string.h>

/* Up to this size a frame is written at once, and so travels as one packet. */
#define SMALL_PAYLOAD 1024

bool frame_send(Stream stream, WireType type, const Buffer *payload)
{
    char start[WIRE_HEADER_SIZE + SMALL_PAYLOAD];
    size_t head = payload->length < SMALL_PAYLOAD ? payload->length : SMALL_PAYLOAD;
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
