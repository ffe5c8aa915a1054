/*
 * The host's load is read every few seconds, for its peak. The VMs are read at the start, at the
 * end and once a minute between, since asking an older QEMU interrupts every vCPU.
 */
#include "watch/watch.h"

#include "base/base.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "link/lab.h"
#include "report/prices.h"

#include <poll.h>

#define STEP_S 5
#define STEPS_PER_READING 12

typedef struct {
    const WatchRequest *request;
    Link *host;
    Viewer *viewer; /* NULL without libvirt */
} Watcher;

static void watcher_clear(Watcher *watcher)
{
    g_clear_pointer(&watcher->viewer, viewer_close);
    g_clear_pointer(&watcher->host, link_close);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watcher, watcher_clear)

static Defences read_defences(const Facts *facts)
{
    g_auto(Arena) arena = { 0 };
    const FactsRecord record = facts_describe(facts, &arena);
    return forecast_read_defences(&record);
}

Watch *watch_new(Facts *facts)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .facts = facts,
        .defences = read_defences(facts),
        .prices = forecast_published_prices(),
        .observation = observation_new(),
        .warnings = texts_new(),
    };
    return watch;
}

void watch_free(Watch *watch)
{
    facts_free(watch->facts);
    observation_free(watch->observation);
    g_ptr_array_unref(watch->warnings);
    g_clear_error(&watch->cut_short);
    g_free(watch);
}

static void warn(Watch *watch, const GError *problem, const char *consequence)
{
    g_autofree char *warning = g_strdup_printf("%s; %s.", problem->message, consequence);
    texts_add_once(watch->warnings, warning);
}

/* The VMs are worth watching without prices too, so a bad store is only warned of. */
static bool find_prices(Watch *watch, const char *store_path, GError **error)
{
    g_auto(Arena) arena = { 0 };
    const FactsRecord host = facts_describe(watch->facts, &arena);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Store) store = store_open_untouched(store_path, &problem);
    if (store)
        prices_find_in_store(store, &host, &watch->prices, &problem);
    if (error_is(problem, ERROR_INTERRUPTED))
        return fail_with(error, &problem);
    if (problem && !error_is(problem, ERROR_NOT_FOUND))
        warn(watch, problem, "its prices are not used");
    return true;
}

/* A daemon that was not asked for by its URI is only one way to the counters. */
static bool open_libvirt(Watcher *watcher, Watch *watch, GError **error)
{
    const char *uri = watcher->request->uri;
    g_autoptr(GError) problem = NULL;
    if (viewer_open(uri, watcher->host, &watcher->viewer, &problem))
        return true;
    if (uri && !link_lab(watcher->host))
        return refuse(error, "%s; without --connect, vmtax needs no daemon", problem->message);
    warn(watch, problem, "the VMs were read without libvirt");
    return true;
}

static bool check_names(const GPtrArray *vms, const char *const *names, GError **error)
{
    GPtrArray *list = texts_new();
    for_each(const VmReading, vm, vms)
        texts_add(list, "%s", vm->name);
    g_auto(GStrv) running = texts_end_sorted(list);
    for_each_text(name, names) {
        if (g_strv_contains(TEXTS(running), name))
            continue;
        g_autofree char *way_out =
            *running ? text_suggest(name, TEXTS(running)) : g_strdup("none runs on this host");
        return refuse(error, "no running VM is named '%s'; %s", name, way_out);
    }
    return true;
}

static bool read_vms(const Watcher *watcher, Watch *watch, GError **error)
{
    const char *const *names = watcher->request->names;
    bool is_first = watch->observation->readings == 0;
    g_autoptr(GError) problem = NULL;
    g_autoptr(GPtrArray) vms =
        watcher->viewer ? domains_read(watcher->viewer, names, &problem)
                        : g_ptr_array_new_with_free_func((GDestroyNotify)vm_reading_free);
    if (problem && is_first)
        return fail_with(error, &problem);
    if (problem) {
        warn(watch, problem, "a reading of the VMs was left out");
        return true;
    }
    if (!processes_read(watcher->host, names, vms, error) ||
        (is_first && !check_names(vms, names, error)))
        return false;
    observation_add_vms(watch->observation, vms, names);
    return true;
}

/* Of the host's setting, only the flush mode can change what an exit costs without a reboot. */
static bool read_host(const Watcher *watcher, Watch *watch, GError **error)
{
    const char *const paths[] = { "/proc/stat", FLUSH_MODE_PATH, NULL };
    g_autoptr(GHashTable) files = link_read_files(watcher->host, paths, error);
    if (!files)
        return false;
    const char *mode = text_or(g_hash_table_lookup(files, FLUSH_MODE_PATH), "");
    watch->has_setting_changed |= !g_str_equal(mode, watch->facts->flush_mode);
    const char *ticks = text_or(g_hash_table_lookup(files, "/proc/stat"), "");
    observation_add_ticks(watch->observation, processes_parse_ticks(ticks));
    return true;
}

static bool sleep_until(int64_t deadline_us, GError **error)
{
    while (interrupt_check(error)) {
        int64_t left_us = deadline_us - g_get_monotonic_time();
        if (left_us <= 0)
            return true;
        poll(&(struct pollfd){ .fd = interrupt_fd(), .events = POLLIN }, 1,
             (int)(left_us / G_TIME_SPAN_MILLISECOND) + 1);
    }
    return false;
}

static void keep_watching(const Watcher *watcher, Watch *watch)
{
    int64_t duration_s = watcher->request->duration_s;
    int64_t steps = (duration_s + STEP_S - 1) / STEP_S;
    int64_t start_us = g_get_monotonic_time();
    progress_set_remaining(duration_s);
    progress_tell(PROGRESS_STEP, "watching %u VM%s", watch->observation->vms->len,
                  text_plural(watch->observation->vms->len));
    for (int64_t step = 1; step <= steps && !watch->cut_short; step++) {
        g_autoptr(GError) interruption = NULL;
        /* The link would refuse the last reading, without which the VMs have no figures. */
        if (!sleep_until(start_us + duration_s * G_USEC_PER_SEC * step / steps, &interruption))
            interrupt_clear();
        watch->seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
        bool is_due = interruption || step == steps || step % STEPS_PER_READING == 0;
        if (read_host(watcher, watch, &watch->cut_short) &&
            (!is_due || read_vms(watcher, watch, &watch->cut_short)))
            watch->cut_short = g_steal_pointer(&interruption);
    }
    progress_set_remaining(-1);
}

Watch *watch_run(const WatchRequest *request, GError **error)
{
    g_auto(Watcher) watcher = { .request = request, .host = link_open_host(request->uri, error) };
    Facts *facts = watcher.host ? facts_read(watcher.host, error) : NULL;
    if (!facts)
        return NULL;
    g_autoptr(Watch) watch = watch_new(facts);
    if (!find_prices(watch, request->store_path, error) || !open_libvirt(&watcher, watch, error) ||
        !read_vms(&watcher, watch, error) || !read_host(&watcher, watch, error))
        return NULL;
    keep_watching(&watcher, watch);
    return g_steal_pointer(&watch);
}
