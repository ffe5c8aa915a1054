#include "guardian/heirs.h"

#include "guardian/account.h"

#include <string.h>

#define TOP_TIMEOUT_NS (2 * NS_PER_S)
#define TOP_POLL_MS 20

static bool is_same(const Buffer *one, const Buffer *other)
{
    return strcmp(buffer_text(one), buffer_text(other)) == 0;
}

static bool read_with_parent(const char *path, Buffer *own, Buffer *parents)
{
    const char *name = strrchr(path, '/');
    ScopedBuffer parent = { 0 };
    buffer_printf(&parent, "%.*s/..%s", (int)(name - path), path, name);
    return knob_read(path, own) == 0 && knob_read(buffer_text(&parent), parents) == 0;
}

bool heir_matches_parent(const char *path)
{
    ScopedBuffer own = { 0 };
    ScopedBuffer parents = { 0 };
    return read_with_parent(path, &own, &parents) && own.length > 0 && is_same(&own, &parents);
}

void heirs_find(const Journal *journal, Buffer *heirs)
{
    ScopedBuffer paths = { 0 };
    knob_list_cpusets(&paths);
    for (WireReader list = wire_reader(&paths); wire_has_more(&list);) {
        const char *path = wire_get_text(&list);
        if (!journal_find(journal, path) && heir_matches_parent(path))
            wire_put_text(heirs, path);
    }
}

/* Older kernels widen the top cpuset only some time after the CPUs come online. */
static void await_top(void)
{
    ScopedBuffer top = { 0 };
    ScopedBuffer online = { 0 };
    int64_t deadline_ns = platform_monotonic_ns() + TOP_TIMEOUT_NS;
    while (knob_read_top_cpuset(&top) == 0 && knob_read(ONLINE_CPUS_PATH, &online) == 0 &&
           !is_same(&top, &online) && platform_monotonic_ns() < deadline_ns)
        platform_sleep_ms(TOP_POLL_MS);
}

/* One that cannot be read has gone. */
static bool widen(const char *path, Buffer *changes, Buffer *findings)
{
    ScopedBuffer before = { 0 };
    ScopedBuffer wanted = { 0 };
    ScopedBuffer after = { 0 };
    if (!read_with_parent(path, &before, &wanted) || is_same(&before, &wanted))
        return true;
    platform_write_setting(path, buffer_text(&wanted));
    if (knob_read(path, &after) != 0)
        return true;
    bool widened = is_same(&after, &wanted);
    account_add(widened ? changes : findings, widened ? WIRE_LINE_CHANGE : WIRE_LINE_DIFFERENCE,
                "%s was made with '%s' while CPUs were offline, and %s '%s' like its parent", path,
                buffer_text(&before), widened ? "is now" : "should be", buffer_text(&wanted));
    return widened;
}

bool heirs_widen(const Buffer *heirs, Buffer *changes, Buffer *findings)
{
    if (heirs->length > 0)
        await_top();
    bool widened = true;
    for (WireReader list = wire_reader(heirs); wire_has_more(&list);)
        widened &= widen(wire_get_text(&list), changes, findings);
    return widened;
}
