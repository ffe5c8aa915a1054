/* An account of a restoration is a row of lines, each a WireLine and a text. */
#pragma once

#include "wire/wire.h"

void account_add(Buffer *account, WireLine kind, const char *format, ...) PRINTF_LIKE(3, 4);
