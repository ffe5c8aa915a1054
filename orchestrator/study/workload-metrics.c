/*
 * The elements of a workload file that say how to read the output: <metric>, <require> and
 * <fail-on>.
 */
#include "study/workload-file.h"

#include "base/pattern.h"
#include "base/time-unit.h"

#include <math.h>

static const char *const stream_names[] = { "both", "stdout", "stderr", NULL };
static const char *const combine_names[] = { "sum", "mean", "last", NULL };

static char *read_expanded(WorkloadReader *reader, const xmlNode *node, const char *attribute,
                           GError **error)
{
    Bindings bindings = reader->bindings;
    bindings.scratch = NULL;
    bindings.for_pattern = g_str_equal(attribute, "pattern");
    char *text = template_expand(node_attribute(node, attribute), &bindings, error);
    return text ? text : null_after(node_blame(node, attribute, error));
}

Selector *workload_metrics_selector(WorkloadReader *reader, const xmlNode *node, bool captures,
                                    GError **error)
{
    bool json = node_attribute(node, "json");
    const char *attribute = json ? "json" : "pattern";
    g_autofree char *text = read_expanded(reader, node, attribute, error);
    if (!text)
        return NULL;
    Stream stream = node_choice(node, "stream", stream_names, json ? STREAM_STDOUT : STREAM_BOTH);
    g_autoptr(Selector) selector =
        json ? selector_new_json(text, stream, error) : selector_new_pattern(text, stream, error);
    if (!selector)
        return null_after(node_blame(node, attribute, error));
    if (!json && captures && selector->group_count != 1)
        return null_after(
            node_refuse(node, attribute, error,
                        "the pattern has %d groups; expected one, around the value, as in "
                        "'^Time: (\\S+)$'; write any other as (?:...)",
                        (int)selector->group_count));
    return g_steal_pointer(&selector);
}

/*
 * Wall time is measured in seconds. A `scale` is the whole way from there to the unit, since it may
 * also hold a count of the work done; without one, the unit decides.
 */
static bool convert_wall_time(const xmlNode *node, Metric *metric, GError **error)
{
    /* The compatibility form has one slash and one space for Unicode's many. */
    g_autofree char *plain = g_utf8_normalize(metric->unit, -1, G_NORMALIZE_NFKC);
    g_auto(GStrv) parts = pattern_split("(?i)/|\\bper ", plain);
    /* "runs/min" is a rate over a time. "ms" and "ms/op" are times. */
    const TimeUnit *rate = NULL;
    for (guint i = 1; !rate && i < g_strv_length(parts); i++)
        rate = time_unit_find(parts[i]);
    const TimeUnit *time = *parts && !rate ? time_unit_find(*parts) : NULL;
    if (metric->invert && time)
        return node_refuse(node, "unit", error,
                           "inverted wall time is a rate, and '%s' is a time; remove invert, or "
                           "write a unit such as runs/s",
                           metric->unit);
    if (!metric->invert && rate)
        return node_refuse(node, "unit", error,
                           "'%s' is a rate, and wall time is a time; add invert=\"true\", with the "
                           "amount of work as scale",
                           metric->unit);
    if (time || rate)
        metric->scale = time ? time->per_second : rate->seconds;
    return time || metric->invert ||
           node_refuse(node, "unit", error,
                       "wall time cannot be given in '%s'; expected ns, us, ms, s, min or h, or a "
                       "scale that turns seconds into that unit",
                       metric->unit);
}

static bool read_scale_and_unit(const xmlNode *node, Metric *metric, GError **error)
{
    /* "60", "1e-3" or "1/1024". */
    const char *scale = node_attribute(node, "scale");
    char *end = NULL;
    metric->scale = g_ascii_strtod(text_or(scale, "1"), &end);
    if (*end == '/')
        metric->scale /= g_ascii_strtod(end + 1, NULL);
    if (!isfinite(metric->scale) || metric->scale <= 0)
        return node_refuse(node, "scale", error,
                           "scale cannot be '%.40s'; expected a number above 0", scale);

    const char *unit = node_attribute(node, "unit");
    bool is_wall_time = !metric->selector;
    bool is_in_seconds = is_wall_time && !metric->invert && !scale;
    if (!unit && !is_in_seconds)
        return node_refuse(node, NULL, error, "<metric> needs the attribute 'unit'%s",
                           is_wall_time ? " where it has scale or invert" : "");
    if (!is_wall_time && !node_attribute(node, "better"))
        return node_refuse(node, NULL, error, "<metric> needs the attribute 'better'");
    metric->unit = g_strdup(text_or(unit, "s"));
    metric->better =
        node_choice(node, "better", better_names, metric->invert ? BETTER_HIGHER : BETTER_LOWER);
    return !is_wall_time || scale || convert_wall_time(node, metric, error);
}

static bool read_role(const xmlNode *node, Metric *metric, GError **error)
{
    metric->may_be_zero = node_flag(node, "may-be-zero", false);
    metric->is_optional = node_flag(node, "optional", false);
    metric->is_aside = !node_flag(node, "summary", !metric->may_be_zero && !metric->is_optional);
    if (metric->is_optional && (metric->may_be_zero || !metric->is_aside))
        return node_refuse(node, "optional", error,
                           "a metric that may be absent can be in no summary, and cannot be told "
                           "from one that is zero; remove optional, or summary and may-be-zero");
    if (metric->may_be_zero && !metric->is_aside)
        return node_refuse(node, "summary", error,
                           "a metric that may be zero has no ratio then, so it can be in no "
                           "summary; remove summary or may-be-zero");
    if (metric->may_be_zero && metric->invert)
        return node_refuse(node, "may-be-zero", error,
                           "a figure of 0 cannot be inverted; remove invert or may-be-zero");
    return true;
}

bool workload_metrics_read(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    Metric *metric = g_new0(Metric, 1);
    g_ptr_array_add(reader->workload->metrics, metric);
    const char *separator = node_attribute(node, "separator");
    metric->name = g_strdup(node_attribute(node, "name"));
    metric->matches = (int)node_number(node, "matches", 1);
    metric->combine = node_choice(node, "combine", combine_names, COMBINE_SUM);
    metric->separator = separator ? separator[0] : '\0';
    metric->invert = node_flag(node, "invert", false);
    if (!read_role(node, metric, error))
        return false;

    static const char *const about_output[] = { "stream", "matches", "combine", "separator", NULL };
    bool wall_time = node_flag(node, "wall-time", false);
    if (!!node_attribute(node, "pattern") + !!node_attribute(node, "json") + wall_time != 1)
        return node_refuse(node, NULL, error,
                           "<metric> needs exactly one of pattern, json and wall-time=\"true\"");
    for_each_text(attribute, about_output)
        if (wall_time && node_attribute(node, attribute))
            return node_refuse(node, attribute, error,
                               "'%s' does not apply to wall time; remove it", attribute);
    metric->selector = wall_time ? NULL : workload_metrics_selector(reader, node, true, error);
    if (!wall_time && !metric->selector)
        return false;
    if ((metric->matches != 1) != !!node_attribute(node, "combine"))
        return node_refuse(node, NULL, error,
                           "'combine' and a 'matches' other than 1 go together; expected both or "
                           "neither");
    return read_scale_and_unit(node, metric, error);
}

bool workload_metrics_read_rule(WorkloadReader *reader, const xmlNode *node, GError **error)
{
    OutputRule *rule = g_new0(OutputRule, 1);
    g_ptr_array_add(reader->workload->rules, rule);
    rule->forbidden = g_str_equal(node_name(node), "fail-on");
    if (!node_attribute(node, "pattern") == !node_attribute(node, "json"))
        return node_refuse(node, NULL, error, "<require> needs exactly one of pattern and json");
    if (node_attribute(node, "equals")) {
        rule->equals = read_expanded(reader, node, "equals", error);
        if (!rule->equals)
            return false;
    }
    rule->selector = workload_metrics_selector(reader, node, rule->equals, error);
    return rule->selector;
}
