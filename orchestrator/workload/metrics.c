/*
 * Turns a command's output into a workload's values. A pattern can match a mere part of a number,
 * as the 5 of "7,5", which would be a wrong figure that looks right. So the text on both sides of a
 * match is examined too.
 */
#include "workload/output.h"

#include <math.h>

#define MINUS_SIGN "\u2212"
/*
 * Between digits, these make one number of them: 7,5 or 1'000 or 1:23.4. So does anything outside
 * ASCII, such as the narrow space that some locales group digits with.
 */
#define JOINERS ".,'_:"

/* Decimal notation only, so no nan, inf or hexadecimal. */
static bool parse_number(const char *text, double *value)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    char *end = NULL;
    *value = g_ascii_strtod(number, &end);
    return *number && !*end && !number[strspn(number, "0123456789.+-eE")];
}

static bool joins(char character, char separator)
{
    return character && character != separator && strchr(JOINERS, character);
}

/* Whether the text before a match ends in what may be the start of the same number. */
static bool continues_before(const char *before, char separator)
{
    size_t length = strlen(before);
    char last = length > 0 ? before[length - 1] : ' ';
    char earlier = length > 1 ? before[length - 2] : ' ';
    bool in_exponent = length > 2 && strchr("+-", last) && g_ascii_tolower(earlier) == 'e' &&
                       g_ascii_isdigit(before[length - 3]);
    size_t ascii_end = length;
    while (ascii_end > 0 && before[ascii_end - 1] & 0x80)
        ascii_end--;
    bool after_digit = ascii_end > 0 && g_ascii_isdigit(before[ascii_end - 1]);
    return after_digit || in_exponent || g_str_has_suffix(before, MINUS_SIGN) ||
           (g_ascii_isdigit(earlier) && (joins(last, separator) || strchr("eExX", last))) ||
           (last == '-' && !g_ascii_isalnum(earlier) && earlier != '-') ||
           (last == '.' && !g_ascii_isalnum(earlier) && earlier != '.');
}

static bool continues_after(const char *after, char separator)
{
    if (g_ascii_tolower(*after) == 'e')
        return g_ascii_isdigit(after[after[1] == '+' || after[1] == '-' ? 2 : 1]);
    size_t foreign = 0;
    while (after[foreign] & 0x80)
        foreign++;
    return g_ascii_isdigit(after[joins(*after, separator) ? 1 : foreign]);
}

static bool read_figure(const Metric *metric, const Match *match, double *figure, GError **error)
{
    if (!parse_number(match->text, figure))
        return fail(error, "'%.60s' is not a plain decimal number", match->text);
    const char *before = g_ascii_isspace(*match->text) ? "" : match->before;
    const char *after = g_ascii_isspace(match->text[strlen(match->text) - 1]) ? "" : match->after;
    if (continues_before(before, metric->separator) || continues_after(after, metric->separator))
        return fail(error, "'%.60s' is only a part of the number in '%s%.60s%s'", match->text,
                    before, match->text, after);
    if (!match->closed && (g_ascii_isalpha(*after) || *after & 0x80))
        return fail(error, "'%.60s%s' has a unit that the pattern does not name", match->text,
                    after);
    /* One term of a sum may be 0 in any metric. */
    if (!isfinite(*figure) || *figure < 0)
        return fail(error, "the figure is %.60s; expected a finite one %s", match->text,
                    metric->may_be_zero ? "of 0 or more" : "above 0");
    return true;
}

static bool read_combined(const Metric *metric, const CommandResult *result, double *combined,
                          GError **error)
{
    g_autoptr(GPtrArray) matches = output_select(metric->selector, result, false, error);
    if (!matches)
        return false;
    if (matches->len == 0)
        return fail_as(error, ERROR_NOT_FOUND, "nothing in the output matches '%s'",
                       metric->selector->text);
    if (metric->matches > 0 && matches->len != (guint)metric->matches)
        return fail(error, "'%s' matches %u time%s; expected %d", metric->selector->text,
                    matches->len, text_plural(matches->len), metric->matches);

    *combined = 0;
    for (guint i = metric->combine == COMBINE_LAST ? matches->len - 1 : 0; i < matches->len; i++) {
        double figure = 0;
        if (!read_figure(metric, matches->pdata[i], &figure, error))
            return false;
        if (figure == 0 && metric->combine == COMBINE_MEAN && !metric->may_be_zero)
            return fail(error, "one of the figures is 0; expected all above 0");
        *combined += figure;
    }
    if (metric->combine == COMBINE_MEAN)
        *combined /= matches->len;
    return true;
}

static bool is_equal(const char *found, const char *expected)
{
    double first = 0;
    double second = 0;
    if (parse_number(found, &first) && parse_number(expected, &second))
        return first == second;
    return g_str_equal(found, expected);
}

static bool check_rule(const OutputRule *rule, const CommandResult *result, GError **error)
{
    /* An error counts even if a progress line was written over it. */
    g_autoptr(GPtrArray) matches = output_select(rule->selector, result, rule->forbidden, error);
    if (!matches)
        return false;
    if (!rule->forbidden && matches->len == 0)
        return fail(error, "nothing in the output matches '%s'", rule->selector->text);
    for_each(const Match, match, matches) {
        if (rule->forbidden)
            return fail(error, "the output reports a failure: %s%.200s%s", match->before,
                        match->text, match->after);
        if (rule->equals && !is_equal(match->text, rule->equals))
            return fail(error, "'%s' is '%.60s' in the output; expected '%s'", rule->selector->text,
                        match->text, rule->equals);
    }
    return true;
}

static bool read_value(const Metric *metric, const CommandResult *result, double *value,
                       GError **error)
{
    double figure = (double)result->duration_ns / 1e9;
    if (metric->selector && !read_combined(metric, result, &figure, error))
        return false;
    if (figure == 0 && metric->may_be_zero) {
        *value = 0;
        return true;
    }
    if (figure <= 0)
        return fail(error, "the figure is %g; expected one above 0", figure);
    *value = metric->invert ? metric->scale / figure : metric->scale * figure;
    return isnormal(*value) || fail(error, "the figure %g is out of range", figure);
}

double *metrics_read(const Workload *workload, const CommandResult *result, GError **error)
{
    for_each(const OutputRule, rule, workload->rules)
        if (!check_rule(rule, result, error))
            return NULL;
    if (workload->log_readers->len > 0)
        return output_check_whole(result, error) ? log_read(workload, result->out, error) : NULL;
    g_autofree double *values = g_new0(double, workload->metrics->len);
    guint absent = 0;
    for (guint i = 0; i < workload->metrics->len; i++) {
        const Metric *metric = workload->metrics->pdata[i];
        g_autoptr(GError) problem = NULL;
        if (read_value(metric, result, &values[i], &problem))
            continue;
        bool is_absent = metric->is_optional && error_is(problem, ERROR_NOT_FOUND);
        if (!is_absent || ++absent == workload->metrics->len)
            return null_after(fail(error, "metric %s: %s", metric->name, problem->message));
    }
    return g_steal_pointer(&values);
}
