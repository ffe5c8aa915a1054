/* Whole frames over a stream, blocking. */
#pragma once

#include "platform/platform.h"

/* Up to this size, a frame is written in one piece. */
#define FRAME_ATOMIC_PAYLOAD WIRE_LEASE_REQUEST_LIMIT

bool frame_send(Stream stream, WireType type, const Buffer *payload);
/* Replaces `payload`. False at the stream's end, and on anything but a frame of this version. */
bool frame_receive(Stream stream, WireType *type, Buffer *payload);
