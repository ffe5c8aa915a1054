/*
 * A run publishes its position with its claim, as names of abstract sockets on the host. Every user
 * there can list those, they touch no disk, and they go with the run however it ends. They travel
 * in the checks of the claim that the run makes anyway, between samples.
 *
 * Each name is WIRE_PROGRESS_NAME, the host's clock in ms, the run's process id, a key and a value.
 * Any user could bind such a name, so what is read is untrusted.
 */
#include "run/position.h"

#include "base/base.h"
#include "base/progress.h"
#include "report/figures.h"
#include "wire/claim-names.h"

#include <math.h>
#include <unistd.h>

/* A socket's name has 107 bytes, and a path that was cut would name another file. */
#define LONGEST_STORE_PATH 60
#define MILLIONTHS 1e6
#define LARGEST_NUMBER ((int64_t)1 << 50)

enum {
    AT_NUMBER,
    AT_SPENT,
    AT_LEFT,
    AT_WIDTH,
    AT_PRECISION,
    AT_PRECISE,
    AT_WORKLOADS,
    AT_FIELDS
};

RunPosition position_of(const Run *run)
{
    return (RunPosition){
        .number = run->number,
        .spent_s = (int64_t)((double)run->study->method.budget_s - run_time_left_s(run)),
        .left_s = progress_remaining_s(),
        .standing = run->standing,
    };
}

void position_tell_step(const Run *run, const char *label, const char *what)
{
    g_autofree char *whole = g_strdup_printf("%s: %s", label, what);
    g_autofree char *step = text_one_line(whole);
    progress_tell(PROGRESS_STEP, "%s", step);

    const RunPosition at = position_of(run);
    const Standing *standing = &at.standing;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_string_printf(lines, "%d at %" PRId64 " %" PRId64 " %" PRId64 " %.0f %.0f %d %d\n", getpid(),
                    at.number, at.spent_s, at.left_s,
                    isfinite(standing->width) ? fmin(standing->width, 1000) * MILLIONTHS : -1,
                    standing->precision * MILLIONTHS, standing->precise, standing->workloads);
    g_string_append_printf(lines, "%d step %s\n", getpid(), step);
    g_autofree char *path = g_canonicalize_filename(store_path(run->store), NULL);
    if (strlen(path) <= LONGEST_STORE_PATH && !strchr(path, '\n'))
        g_string_append_printf(lines, "%d store %s\n", getpid(), path);
    claim_set_progress(run->host.claim, lines->str);
}

static void free_sighting(gpointer data)
{
    Sighting *sighting = data;
    g_free(sighting->holder);
    g_free(sighting->step);
    g_free(sighting->store_path);
    g_free(sighting);
}

/* What follows `prefix` in the name that ends a line of /proc/net/unix, or NULL. */
static const char *find_name(const char *line, const char *prefix)
{
    const char *name = strstr(line, " @");
    return name && g_str_has_prefix(name + 2, prefix) ? name + 2 + strlen(prefix) : NULL;
}

/* The key's newest value, or NULL. While a run moves on, it has two for a moment. */
static char *find_value(char **lines, const char *process, const char *key, int64_t *stamp_ms)
{
    char *value = NULL;
    *stamp_ms = -1;
    for_each_text(line, lines) {
        const char *name = find_name(line, WIRE_PROGRESS_NAME);
        g_auto(GStrv) words = name ? g_strsplit(name, " ", 4) : NULL;
        gint64 stamp = 0;
        if (!words || g_strv_length(words) < 4 || !g_str_equal(words[1], process) ||
            !g_str_equal(words[2], key) ||
            !g_ascii_string_to_signed(words[0], 10, *stamp_ms + 1, LARGEST_NUMBER, &stamp, NULL))
            continue;
        *stamp_ms = stamp;
        g_free(value);
        value = text_one_line(words[3]);
        if (stamp == LARGEST_NUMBER)
            break;
    }
    return value;
}

static bool parse_position(const char *text, int64_t age_s, RunPosition *position)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    gint64 at[AT_FIELDS];
    if (g_strv_length(words) != AT_FIELDS)
        return false;
    for (int i = 0; i < AT_FIELDS; i++)
        if (!g_ascii_string_to_signed(words[i], 10, -1, G_MAXINT, &at[i], NULL))
            return false;
    *position = (RunPosition){
        .number = at[AT_NUMBER],
        .spent_s = at[AT_SPENT] + age_s,
        .left_s = at[AT_LEFT] < 0 ? -1 : MAX(1, at[AT_LEFT] - age_s),
        .standing = { .width = at[AT_WIDTH] < 0 ? INFINITY : (double)at[AT_WIDTH] / MILLIONTHS,
                      .precision = (double)at[AT_PRECISION] / MILLIONTHS,
                      .precise = (int)at[AT_PRECISE],
                      .workloads = (int)at[AT_WORKLOADS] },
    };
    return true;
}

static void add_position(Sighting *sighting, char **lines, int64_t now_ms)
{
    const char *mark = g_strrstr(sighting->holder, ", process ");
    const char *digits = mark ? mark + strlen(", process ") : "";
    g_autofree char *process = g_strndup(digits, strspn(digits, G_CSET_DIGITS));
    int64_t stamp_ms = 0;
    g_autofree char *at = find_value(lines, process, "at", &stamp_ms);
    int64_t age_s = MAX(0, (now_ms - stamp_ms) / 1000);
    sighting->has_position = at && parse_position(at, age_s, &sighting->position);
    if (!sighting->has_position)
        return;
    sighting->step_s = age_s;
    sighting->step = find_value(lines, process, "step", &stamp_ms);
    sighting->store_path = find_value(lines, process, "store", &stamp_ms);
}

GPtrArray *position_parse(const char *sockets, int64_t now_ms)
{
    GPtrArray *sightings = g_ptr_array_new_with_free_func(free_sighting);
    g_auto(GStrv) lines = g_strsplit(sockets, "\n", -1);
    for_each_text(line, lines) {
        const char *holder = find_name(line, WIRE_HOLDER_NAME);
        if (!holder)
            continue;
        Sighting *sighting = g_new0(Sighting, 1);
        sighting->holder = text_one_line(holder);
        add_position(sighting, lines, now_ms);
        g_ptr_array_add(sightings, sighting);
    }
    return sightings;
}

GPtrArray *position_sight(Link *host, GError **error)
{
    g_autofree char *sockets = link_read_file(host, "/proc/net/unix", error);
    int64_t now_ns = 0;
    if (!sockets || !link_monotonic_ns(host, &now_ns, error))
        return NULL;
    return position_parse(sockets, now_ns / 1000000);
}

/* Nobody knows when precision will be reached, so then only the certain rounds are counted. */
char *position_describe_time(const RunPosition *position)
{
    g_autofree char *spent = text_format_duration(MAX(position->spent_s, 0));
    g_autofree char *left = text_format_duration(MAX(position->left_s, 0));
    if (position->left_s < 0)
        return g_strdup_printf("%s spent", spent);
    if (position->standing.precision > 0)
        return g_strdup_printf("%s spent, %s or more left", spent, left);
    return g_strdup_printf("%s spent, about %s left", spent, left);
}

char *position_describe_precision(const Standing *standing)
{
    GString *text = g_string_new("no interval yet");
    if (isfinite(standing->width))
        g_string_printf(text, "widest interval %s", figure_percent(standing->width).text);
    if (standing->precision > 0)
        g_string_append_printf(text, ", %s%% wanted; %d of %d workload%s done",
                               figure_plain(100 * standing->precision).text, standing->precise,
                               standing->workloads, text_plural(standing->workloads));
    return g_string_free(text, false);
}
