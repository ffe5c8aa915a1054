/*
 * Looking through every process is costly, so it is done only after the kernel has announced a VM,
 * and by the clock only where the kernel announces nothing.
 */
#include "guardian/tenants.h"

#include <string.h>

/* The announcement comes before the process holds its VM, so one look could be too early. */
#define LOOKS_AFTER_NEWS 3
#define FIRST_LOOK_NS (100 * NS_PER_MS)
#define LOOK_INTERVAL_NS (500 * NS_PER_MS)
/* libvirt holds an empty VM for an instant, to ask the kernel about the CPU. */
#define CONFIRMATION_MS 100

static void schedule(Tenants *tenants)
{
    bool due = tenants->news == STREAM_NONE || tenants->looks_left > 0;
    tenants->next_look_ns = due ? platform_monotonic_ns() + LOOK_INTERVAL_NS : PLATFORM_NEVER;
}

Tenants tenants_watch(void)
{
    Tenants tenants = { .news = platform_watch_vms() };
    schedule(&tenants);
    return tenants;
}

void tenants_take_news(Tenants *tenants)
{
    if (!platform_vm_was_created(tenants->news))
        return;
    int64_t soon_ns = platform_monotonic_ns() + FIRST_LOOK_NS;
    tenants->looks_left = LOOKS_AFTER_NEWS;
    if (soon_ns < tenants->next_look_ns)
        tenants->next_look_ns = soon_ns;
}

static bool find_once(const char *own_prefix, Buffer *description)
{
    ScopedBuffer vms = { 0 };
    buffer_clear(description);
    platform_list_vms(&vms);
    for (WireReader list = wire_reader(&vms); wire_has_more(&list);) {
        int pid = (int)wire_get_int(&list);
        const char *name = wire_get_text(&list);
        if (own_prefix[0] == '\0' || strncmp(name, own_prefix, strlen(own_prefix)) != 0) {
            buffer_printf(description, "%s (process %d)", name, pid);
            return true;
        }
    }
    /* A host that cannot be seen is not known to be empty. */
    if (vms.failed)
        buffer_printf(description, "unknown, since /proc cannot be read");
    return vms.failed;
}

bool tenants_find(const char *own_prefix, Buffer *description)
{
    if (!find_once(own_prefix, description))
        return false;
    platform_sleep_ms(CONFIRMATION_MS);
    return find_once(own_prefix, description);
}

bool tenants_look(Tenants *tenants, const char *own_prefix, Buffer *description)
{
    bool found = tenants_find(own_prefix, description);
    if (tenants->looks_left > 0)
        tenants->looks_left--;
    schedule(tenants);
    return found;
}
