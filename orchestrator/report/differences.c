#include "report/differences.h"

#include "report/figures.h"

/* The member at `path`, which ends with NULL. */
static json_t *look_up(json_t *state, const char *const *path)
{
    for (; *path; path++)
        state = json_object_get(state, *path);
    return state;
}

/* Among the configurations whose state has the path's first step: a host has no guest. */
static bool differs(const Report *report, guint index, const char *const *path)
{
    const json_t *own = look_up(report->states->pdata[index], path);
    for (guint i = 0; own && i < report->states->len; i++) {
        json_t *other = report->states->pdata[i];
        const json_t *section = json_object_get(other, path[0]);
        if (section && !json_is_null(section) && !json_equal(own, look_up(other, path)))
            return true;
    }
    return false;
}

/* Returns whether it added any. */
static bool add_vulnerabilities(const Report *report, guint index, const char *side,
                                GPtrArray *lines)
{
    guint before = lines->len;
    json_t *vulnerabilities = state_member(report->states->pdata[index], side, "vulnerabilities");
    const char *name = NULL;
    json_t *line = NULL;
    json_object_foreach(vulnerabilities, name, line) {
        const char *const path[] = { side, "vulnerabilities", name, NULL };
        if (json_is_string(line) && differs(report, index, path))
            g_ptr_array_add(lines,
                            g_strdup_printf("%s %s: %s", side, name, json_string_value(line)));
    }
    return lines->len > before;
}

static void add_guest_parameters(const Report *report, guint index, GPtrArray *lines)
{
    const char *const path[] = { "guest_parameters", NULL };
    if (!differs(report, index, path))
        return;
    const json_t *parameters = look_up(report->states->pdata[index], path);
    GString *line = g_string_new("guest parameters:");
    for (size_t i = 0; i < json_array_size(parameters); i++)
        if (json_is_string(json_array_get(parameters, i)))
            g_string_append_printf(line, " %s", json_string_value(json_array_get(parameters, i)));
    if (json_array_size(parameters) == 0)
        g_string_append(line, " none");
    g_ptr_array_add(lines, g_string_free(line, false));
}

static void add_vcpus(const Report *report, guint index, const char *unit, GPtrArray *lines)
{
    const json_t *state = report->states->pdata[index];
    int vcpus = (int)json_integer_value(state_member(state, "pinning", "vcpus"));
    double overcommit = json_number_value(state_member(state, "pinning", "overcommit"));
    if (overcommit > 1)
        g_ptr_array_add(lines, g_strdup_printf("%d %ss, overcommitted %s:1", vcpus, unit,
                                               figure_plain(overcommit).text));
    else if (differs(report, index, (const char *const[]){ "pinning", "vcpus", NULL }))
        g_ptr_array_add(lines, g_strdup_printf("%d %s%s", vcpus, unit, vcpus == 1 ? "" : "s"));
}

GPtrArray *differences_describe(const Report *report, guint index)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    const RunConfiguration *configuration = report->comparison->configurations->pdata[index];
    bool in_guest = configuration->record.place == PLACE_GUEST;
    if (!in_guest)
        g_ptr_array_add(lines, g_strdup("on the host, in no guest"));
    add_vulnerabilities(report, index, "host", lines);
    if (in_guest && !add_vulnerabilities(report, index, "guest", lines))
        add_guest_parameters(report, index, lines);
    add_vcpus(report, index, in_guest ? "vCPU" : "thread", lines);
    return lines;
}
