#include "guardian/account.h"

#include <stdarg.h>
#include <stdio.h>

void account_add(Buffer *account, WireLine kind, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    wire_put_int(account, kind);
    wire_put_text(account, line);
}
