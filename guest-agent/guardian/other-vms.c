/*
 * Looking through every process is costly, so it is done only after the kernel has announced a VM,
 * and by the clock only where the kernel announces nothing.
 */
#include "guardian/other-vms.h"

#include <string.h>

/* The announcement comes before the process holds its VM, so one look could be too early. */
#define LOOKS_AFTER_NEWS 3
#define FIRST_LOOK_NS (100 * NS_PER_MS)
#define LOOK_INTERVAL_NS (500 * NS_PER_MS)
/* libvirt holds an empty VM for an instant, to ask the kernel about the CPU. */
#define CONFIRMATION_MS 100

static void schedule(VmWatch *watch)
{
    bool due = watch->news == STREAM_NONE || watch->looks_left > 0;
    watch->next_look_ns = due ? platform_monotonic_ns() + LOOK_INTERVAL_NS : PLATFORM_NEVER;
}

VmWatch other_vms_watch(void)
{
    VmWatch watch = { .news = platform_watch_vms() };
    schedule(&watch);
    return watch;
}

void other_vms_take_news(VmWatch *watch)
{
    if (!platform_vm_was_created(watch->news))
        return;
    int64_t soon_ns = platform_monotonic_ns() + FIRST_LOOK_NS;
    watch->looks_left = LOOKS_AFTER_NEWS;
    if (soon_ns < watch->next_look_ns)
        watch->next_look_ns = soon_ns;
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

bool other_vms_find(const char *own_prefix, Buffer *description)
{
    if (!find_once(own_prefix, description))
        return false;
    platform_sleep_ms(CONFIRMATION_MS);
    return find_once(own_prefix, description);
}

bool other_vms_look(VmWatch *watch, const char *own_prefix, Buffer *description)
{
    bool found = other_vms_find(own_prefix, description);
    if (watch->looks_left > 0)
        watch->looks_left--;
    schedule(watch);
    return found;
}
