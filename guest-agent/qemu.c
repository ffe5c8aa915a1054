#include "qemu.h"

#include <argz.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* QEMU takes each option with one dash or two. */
static bool is_option(const char *argument, const char *option)
{
    return strcmp(argument + starts_with(argument, "--"), option) == 0;
}

static const char *option_value(const Buffer *line, const char *option)
{
    const char *previous = "";
    for (const char *argument = NULL; (argument = argz_next(line->data, line->length, argument));) {
        if (is_option(previous, option))
            return argument;
        previous = argument;
    }
    return NULL;
}

bool qemu_is_probe(const Buffer *line)
{
    const char *machine = option_value(line, "-machine");
    return machine && strncmp(machine, "none,", 5) == 0;
}

bool qemu_guest_name(const Buffer *line, Buffer *name)
{
    const char *value = option_value(line, "-name");
    if (!value)
        return false;
    if (strncmp(value, "guest=", 6) == 0)
        value += 6;
    /* A comma ends the name, unless it is doubled. */
    for (; *value && (*value != ',' || *++value == ','); value++)
        buffer_append(name, value, 1);
    return name->length > 0;
}

static const char *first_accelerator(const Buffer *line)
{
    const char *previous = "";
    for (const char *argument = NULL; (argument = argz_next(line->data, line->length, argument));) {
        const char *property = strstr(argument, "accel=");
        if (is_option(argument, "-enable-kvm"))
            return "kvm";
        if (is_option(previous, "-accel"))
            return property ? property + strlen("accel=") : argument;
        if (property && (is_option(previous, "-machine") || is_option(previous, "-M")))
            return property + strlen("accel=");
        previous = argument;
    }
    return NULL;
}

bool qemu_asks_for_kvm(const Buffer *line)
{
    const char *slash = strrchr(buffer_text(line), '/');
    const char *program = slash ? slash + 1 : buffer_text(line);
    bool kvm_by_default = strcmp(program, "kvm") == 0 || strcmp(program, "qemu-kvm") == 0;
    if (!kvm_by_default && !starts_with(program, "qemu"))
        return false;
    const char *accelerator = first_accelerator(line);
    return accelerator ? starts_with(accelerator, "kvm") : kvm_by_default;
}

bool qemu_is_kvm_thread(const char *thread_name)
{
    if (!starts_with(thread_name, "CPU "))
        return false;
    const char *number = thread_name + strlen("CPU ");
    return starts_with(number + strspn(number, "0123456789"), "/KVM");
}

bool qemu_names_directory(const Buffer *line, const char *directory)
{
    ScopedBuffer plain = { 0 };
    ScopedBuffer escaped = { 0 };
    buffer_printf(&plain, "%s/", directory);
    for (const char *next = buffer_text(&plain); *next; next++)
        buffer_printf(&escaped, *next == ',' ? ",%c" : "%c", *next);
    if (plain.failed || escaped.failed)
        return false;
    for (const char *argument = NULL; (argument = argz_next(line->data, line->length, argument));) {
        if (strstr(argument, buffer_text(&plain)) || strstr(argument, buffer_text(&escaped)))
            return true;
    }
    return false;
}
