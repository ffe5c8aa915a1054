/*
 * Turns a profile's results-definition.xml into a workload's metrics and log readers. Each
 * <ResultsParser> block that fits the arguments becomes a LogReader. A profile with a
 * <SystemMonitor> of the time is measured by wall time instead.
 */
#include "study/profile/profile.h"

#include "base/pattern.h"

#include <math.h>

#define MOST_READERS 256
#define LONGEST_UNIT 80

static const char *const combination_names[] = {
    [MATCHES_LAST] = "NONE",
    [MATCHES_MEAN] = "AVERAGE",
    [MATCHES_GEOMETRIC] = "GEOMETRIC_MEAN",
    [MATCHES_HARMONIC] = "HARMONIC_MEAN",
};

/* The block's field `name`, or else the profile's field at `path`. */
static char *inherited(const Profile *profile, const xmlNode *block, const char *name,
                       const char *path)
{
    char *own = profile_child_word(block, name);
    return own ? own : profile_field(profile, path);
}

static bool check_is_number(const Profile *profile, const xmlNode *block, GError **error)
{
    g_autofree char *format =
        inherited(profile, block, "DisplayFormat", "TestInformation/DisplayFormat");
    return !format || g_str_equal(format, "BAR_GRAPH") ||
           profile_refuse(profile, error, "a %.40s result is not supported", format);
}

static char *name_metric(const Workload *workload, const char *label, const char *unit)
{
    g_autofree char *both = g_strjoin(" ", label, unit, NULL);
    g_autofree char *slug = profile_slug(*label ? label : unit);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    for_each(const Metric, metric, workload->metrics)
        g_hash_table_add(taken, metric->name);
    char *name = g_strdup(*slug ? slug : "result");
    for (guint tries = 0; g_hash_table_contains(taken, name);) {
        g_free(name);
        name = tries++ ? g_strdup_printf("result-%u", tries) : profile_slug(both);
    }
    return name;
}

/* Blocks with one description and one unit give one metric. `keys` has those of the metrics. */
static bool find_metric(const Profile *profile, const xmlNode *block, Workload *workload,
                        GPtrArray *keys, guint *index, GError **error)
{
    g_autofree char *scale =
        inherited(profile, block, "ResultScale", "TestInformation/ResultScale");
    g_autofree char *better =
        inherited(profile, block, "ResultProportion", "TestInformation/Proportion");
    if (!check_is_number(profile, block, error))
        return false;
    if (!better || !pattern_matches("^[HL]IB\\z", better))
        return profile_refuse(profile, error,
                              "a result with no better direction (Proportion) is not supported");
    g_autofree char *whole = profile_child_word(block, "ArgumentsDescription");
    g_autofree char *added = profile_child_word(block, "AppendToArgumentsDescription");
    g_autofree char *label = g_strconcat(text_or(whole, ""), added ? " " : NULL, added, NULL);
    g_autofree char *unit = text_printable(text_or(scale, ""), -1);
    g_autofree char *key = g_strjoin("\n", label, unit, NULL);
    if (g_ptr_array_find_with_equal_func(keys, key, g_str_equal, index))
        return true;
    Metric *metric = g_new(Metric, 1);
    *metric = (Metric){
        .name = name_metric(workload, label, unit),
        .unit = g_strdelimit(g_utf8_substring(unit, 0, MIN(g_utf8_strlen(unit, -1), LONGEST_UNIT)),
                             "\n\t", ' '),
        .better = *better == 'H' ? BETTER_HIGHER : BETTER_LOWER,
        .scale = 1,
    };
    *index = keys->len;
    g_ptr_array_add(keys, g_steal_pointer(&key));
    g_ptr_array_add(workload->metrics, metric);
    return true;
}

static double read_factor(const xmlNode *block, const char *name)
{
    g_autofree char *text = profile_child_word(block, name);
    double factor = text ? g_ascii_strtod(text, NULL) : 0;
    return isfinite(factor) ? factor : 0;
}

static bool read_block(const Profile *profile, const xmlNode *block, const char *template,
                       const char *marker, LogReader *reader, GError **error)
{
    *reader = (LogReader){
        .template = g_strdup(template),
        .marker = g_strdup(marker),
        .line_hint = profile_child_text(block, "LineHint"),
        .line_before_hint = profile_child_text(block, "LineBeforeHint"),
        .line_after_hint = profile_child_text(block, "LineAfterHint"),
        .word_after = profile_child_text(block, "ResultBeforeString"),
        .word_before = profile_child_text(block, "ResultAfterString"),
        .start = profile_child_text(block, "DeleteOutputBefore"),
        .end = profile_child_text(block, "DeleteOutputAfter"),
        .blank = profile_child_text(block, "TurnCharsToSpace"),
        .strip = profile_child_text(block, "StripFromResult"),
        .strip_postfix = profile_child_text(block, "StripResultPostfix"),
        .divisor = read_factor(block, "DivideResultBy"),
        .dividend = read_factor(block, "DivideResultDivisor"),
        .factor = read_factor(block, "MultiplyResultBy"),
    };
    g_autofree char *added = profile_child_word(block, "AppendToArgumentsDescription");
    reader->may_repeat = added != NULL;

    g_autofree char *format = profile_child_word(block, "FileFormat");
    g_autofree char *matches = profile_child_word(block, "MultiMatch");
    reader->is_csv = g_strcmp0(format, "CSV") == 0;
    if (format && !reader->is_csv)
        return profile_refuse(profile, error, "the FileFormat %.40s is not supported", format);
    if (pattern_matches("^(libframetime-output|csv-dump-frame)", reader->template))
        return profile_refuse(profile, error, "frame times are not supported");
    const char *wanted = text_or(matches, "NONE");
    if (g_str_equal(wanted, "MEAN"))
        wanted = "AVERAGE";
    for (MatchCombination each = 0; each < G_N_ELEMENTS(combination_names); each++) {
        reader->combination = each;
        if (g_str_equal(wanted, combination_names[each]))
            return true;
    }
    return profile_refuse(profile, error, "the MultiMatch %.40s is not supported", matches);
}

/* The text that stands for the figure in the template. NULL if the block is for other arguments. */
static char *choose_marker(const xmlNode *block, const char *template, const char *command_line,
                           const Selection *selection)
{
    g_autofree char *condition = profile_child_text(block, "MatchToTestArguments");
    g_autofree char *key = profile_child_word(block, "ResultKey");
    if (condition && !strstr(command_line, condition))
        return NULL;
    const char *arguments = NULL;
    if (g_strcmp0(key, "PTS_TEST_ARGUMENTS") == 0)
        arguments = command_line;
    else if (g_strcmp0(key, "PTS_USER_SET_ARGUMENTS") == 0)
        arguments = selection->arguments;
    g_autofree char *inside = pattern_replace(" ", text_or(arguments, "RESULT"), "");
    g_autofree char *marker = g_strconcat("#_", inside, "_#", NULL);
    return !arguments || strstr(template, marker) ? g_steal_pointer(&marker) : NULL;
}

bool profile_read_results(const Profile *profile, const char *command_line,
                          const Selection *selection, Workload *workload, GError **error)
{
    const Profile *owner = profile;
    while (!owner->results && owner->extended)
        owner = owner->extended;
    if (!owner->results)
        return profile_refuse(profile, error,
                              "it has no results-definition.xml, so measures nothing");
    const xmlNode *root = owner->results->root;
    g_autoptr(GPtrArray) keys = texts_new();
    guint index = 0;
    node_foreach(node, root, "SystemMonitor") {
        g_autofree char *sensor = profile_child_word(node, "Sensor");
        if (g_strcmp0(sensor, "sys.time") != 0)
            return profile_refuse(profile, error, "the sensor %.40s is not supported",
                                  text_or(sensor, "without a name"));
    }
    if (!node_limit_children(root, "ResultsParser", MOST_READERS, error))
        return false;
    if (node_child(root, "SystemMonitor"))
        return find_metric(profile, NULL, workload, keys, &index, error);

    node_foreach(block, root, "ResultsParser") {
        g_autofree char *template = profile_child_text(block, "OutputTemplate");
        g_autofree char *marker =
            template ? choose_marker(block, template, command_line, selection) : NULL;
        if (!marker)
            continue;
        LogReader *reader = g_new(LogReader, 1);
        g_ptr_array_add(workload->log_readers, reader);
        if (!read_block(profile, block, template, marker, reader, error) ||
            !find_metric(profile, block, workload, keys, &reader->metric, error))
            return false;
    }
    return workload->metrics->len > 0 ||
           (check_is_number(profile, NULL, error) &&
            profile_refuse(profile, error, "it has no ResultsParser for the arguments '%.100s'",
                           command_line));
}
