#include "qemu.h"

#include <string.h>

static const char *option_value(const Buffer *command_line, const char *option)
{
    const char *text = buffer_text(command_line);
    for (size_t at = 0; at < command_line->length;) {
        size_t next = at + strlen(text + at) + 1;
        if (next < command_line->length && strcmp(text + at, option) == 0)
            return text + next;
        at = next;
    }
    return NULL;
}

bool qemu_is_probe(const Buffer *command_line)
{
    const char *machine = option_value(command_line, "-machine");
    return machine && strncmp(machine, "none,", 5) == 0;
}

bool qemu_guest_name(const Buffer *command_line, Buffer *name)
{
    const char *value = option_value(command_line, "-name");
    if (!value)
        return false;
    if (strncmp(value, "guest=", 6) == 0)
        value += 6;
    /* A comma ends the name, unless it is doubled. */
    for (; *value && (*value != ',' || *++value == ','); value++)
        buffer_append(name, value, 1);
    return name->length > 0;
}
