/*
 * Reads a profile's log as the Phoronix Test Suite (PTS) does.
 *
 * A template gives a text to look for and a word's position on its line. Profiles were tuned until
 * PTS read them right, so its ways are kept, odd as some are; docs/profiles.md has the exceptions.
 */
#include "workload/output.h"

#include "base/pattern.h"

#include <math.h>

#define NUMBER "[-+]?(?:\\d+\\.?\\d*|\\.\\d+)(?:[eE][-+]?\\d+)?"
#define WHITE " \t\r\n\v"

typedef struct {
    const LogReader *reader;
    char separators[8]; /* beside the space */
    char *line;         /* of the template, with the newline before it */
    GStrv words;
    guint position;
} Template;

static void template_clear(Template *template)
{
    g_free(template->line);
    g_strfreev(template->words);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Template, template_clear)

static char *replace(const char *text, const char *old, const char *new)
{
    g_auto(GStrv) parts = old ? g_strsplit(text, old, -1) : NULL;
    return parts ? g_strjoinv(new, parts) : g_strdup(text);
}

static GStrv split(const Template *template, const char *line)
{
    g_autofree char *spaced = g_strdelimit(replace(line, "=", " = "), template->separators, ' ');
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    char *rest = NULL;
    for (char *word = strtok_r(g_strstrip(spaced), " ", &rest); word;
         word = strtok_r(NULL, " ", &rest))
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

static bool find_word(GStrv words, const char *wanted, guint *index)
{
    for (*index = 0; words[*index]; ++*index)
        if (g_str_equal(words[*index], wanted))
            return true;
    return false;
}

static void template_init(Template *template, const LogReader *reader)
{
    const char *text = reader->template;
    const char *found = g_strrstr(text, reader->marker);
    const char *after = found ? found + strlen(reader->marker) : text;
    bool has_slash = found && ((found > text && found[-1] == '/') || *after == '/');
    *template = (Template){ .reader = reader };
    g_snprintf(template->separators, sizeof(template->separators), "()\t%s%s",
               reader->is_csv ? "," : "", has_slash ? "/" : "");
    const char *end = strchrnul(after, '\n');
    const char *start = memrchr(text, '\n', (size_t)(end - text));
    start = start ? start : text;
    template->line = g_strndup(start, (size_t)(end - start));
    g_autofree char *loosened = replace(template->line, ":#", " #");
    template->words = split(template, loosened);
    if (find_word(template->words, reader->marker, &template->position))
        return;
    /* For a marker that is part of a word, PTS takes the first word i with its i-th character. */
    guint i = 0;
    while (template->words[i] && reader->marker[i] &&
           !strchr(template->words[i], reader->marker[i]))
        i++;
    template->position = template->words[i] && reader->marker[i] ? i : 0;
}

static char *choose_search_text(const Template *template, const char *log)
{
    const LogReader *reader = template->reader;
    if (reader->line_hint && strstr(template->line, reader->line_hint))
        return g_strdup(reader->line_hint);
    const char *marker = strstr(template->line, reader->marker);
    g_autofree char *lead = g_strndup(template->line, marker ? marker - template->line : 0);
    if (*lead && strstr(log, lead))
        return g_steal_pointer(&lead);
    for (char **word = template->words; *word; word++)
        if (strchr(*word, ':') && strlen(*word) > 1)
            return g_strdup(*word);
    return g_steal_pointer(&lead);
}

/* The lines that stand `offset` lines from one that holds the text, last first. */
static void add_lines(GPtrArray *found, const char *log, const char *text, int offset)
{
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    int count = (int)g_strv_length(lines);
    for (int i = count - 1; i >= 0; i--)
        if (i + offset >= 0 && i + offset < count && strstr(lines[i], text))
            g_ptr_array_add(found, g_strdup(lines[i + offset]));
}

static GPtrArray *find_candidates(const Template *template, const char *log)
{
    const LogReader *reader = template->reader;
    GPtrArray *lines = texts_new();
    const char *hint =
        reader->line_before_hint ? reader->line_before_hint : reader->line_after_hint;
    g_autofree char *text = hint ? g_strdup(hint) : choose_search_text(template, log);
    if (hint) {
        add_lines(lines, log, hint, reader->line_before_hint ? 1 : -1);
        if (reader->combination == MATCHES_LAST && lines->len > 1)
            g_ptr_array_set_size(lines, 1);
        /* PTS takes this line instead of the one before the hint, and profiles rely on that. */
        if (!reader->line_before_hint && reader->combination == MATCHES_LAST) {
            g_autofree char *trimmed = g_strchomp(g_strdup(log));
            const char *before = strrchr(trimmed, '\n');
            g_ptr_array_add(lines, g_strdup(before ? before + 1 : trimmed));
        }
    } else if (text[strspn(text, WHITE)]) {
        add_lines(lines, log, g_strstrip(text), 0);
    } else if (*text) {
        add_lines(lines, log, text + (*text == '\n'), 0);
    } else if (g_strcmp0(template->words[0], reader->marker) == 0) {
        g_ptr_array_add(lines, g_strdup(log));
    }
    return lines;
}

static double group_value(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text ? g_ascii_strtod(text, NULL) : 0;
}

static bool parse_figure(const LogReader *reader, const char *word, const char *line,
                         double *figure)
{
    g_autofree char *bare = replace(word, reader->strip, "");
    if (reader->strip_postfix && g_str_has_suffix(g_strchomp(bare), reader->strip_postfix))
        bare[strlen(bare) - strlen(reader->strip_postfix)] = '\0';
    g_strstrip(bare);
    g_autoptr(GMatchInfo) match = pattern_find("^(" NUMBER ")(?i:(k)|(m))?\\z", bare);
    if (match) {
        *figure = group_value(match, 1);
        if (pattern_group_start(match, 2) >= 0)
            *figure *= 1e3;
        else if (pattern_group_start(match, 3) >= 0)
            *figure *= 1e6;
        return true;
    }
    match = pattern_find("(?i)^(?=\\d)(?:(\\d+)h:?)?(?:(\\d+)m:?)?(?:(\\d+\\.?\\d*)s)?\\z", bare);
    if (!match && strcasestr(line, "time"))
        match = pattern_find("^()(\\d+):(\\d+\\.\\d+)\\z", bare);
    if (match)
        *figure = group_value(match, 1) * 3600 + group_value(match, 2) * 60 + group_value(match, 3);
    return match != NULL;
}

static const char *choose_word(const Template *template, GStrv words)
{
    const LogReader *reader = template->reader;
    guint at = 0;
    if (reader->word_after)
        return find_word(words, reader->word_after, &at) && at > 0 ? words[at - 1] : NULL;
    if (!reader->word_before)
        return template->position < g_strv_length(words) ? words[template->position] : NULL;
    if (!find_word(words, reader->word_before, &at))
        return NULL;
    while (words[++at] && pattern_matches("^[-:,=]\\z", words[at]))
        continue;
    return words[at];
}

static bool read_line(const Template *template, const char *candidate, double *value)
{
    const LogReader *reader = template->reader;
    g_autofree char *line = replace(candidate, reader->blank, " ");
    g_auto(GStrv) words = split(template, line);
    if (!reader->word_after && !reader->word_before && !choose_word(template, words)) {
        g_autofree char *loosened = replace(line, ":", ": ");
        g_strfreev(words);
        words = split(template, loosened);
    }
    const char *word = choose_word(template, words);
    if (!word || !parse_figure(reader, word, line, value))
        return false;
    if (reader->divisor != 0)
        *value /= reader->divisor;
    if (reader->dividend != 0 && *value != 0)
        *value = reader->dividend / *value;
    if (reader->factor != 0)
        *value *= reader->factor;
    return true;
}

/* The reader's value in the log, or 0 if there is none that a ratio could be made of. */
static double read_value(const LogReader *reader, const char *whole_log)
{
    g_auto(Template) template;
    template_init(&template, reader);
    const char *start = text_or(reader->start ? strstr(whole_log, reader->start) : NULL, whole_log);
    const char *end = reader->end ? strstr(start, reader->end) : NULL;
    g_autofree char *text = end ? g_strndup(start, (size_t)(end - start)) : g_strdup(start);
    g_autoptr(GPtrArray) lines = find_candidates(&template, text);
    MatchCombination how = reader->combination;
    double sum = 0;
    int count = 0;
    for (guint i = 0; i < lines->len && (count == 0 || how != MATCHES_LAST); i++) {
        double value = 0;
        if (!read_line(&template, lines->pdata[i], &value))
            continue;
        if (how == MATCHES_HARMONIC)
            value = 1 / value;
        sum += how == MATCHES_GEOMETRIC ? log(value) : value;
        count++;
    }
    double mean = count ? sum / count : NAN;
    if (how == MATCHES_HARMONIC)
        mean = 1 / mean;
    double value = how == MATCHES_GEOMETRIC ? exp(mean) : mean;
    return isnormal(value) && value > 0 ? value : 0;
}

double *log_read(const Workload *workload, const GString *log, GError **error)
{
    const GPtrArray *readers = workload->log_readers;
    g_autofree char *text = g_memdup2(log->str, log->len + 1);
    for (size_t i = 0; i < log->len; i++)
        text[i] = text[i] ? text[i] : '?';
    g_autofree double *found = g_new0(double, readers->len);
    g_autofree double *values = g_new0(double, workload->metrics->len);
    g_autofree int *counts = g_new0(int, workload->metrics->len);
    guint found_count = 0;
    bool may_repeat = false;
    for_each(const LogReader, reader, readers) {
        double value = read_value(reader, text);
        may_repeat |= value > 0 && reader->may_repeat;
        /* Templates for several versions of a program's output may all find the one figure. */
        bool is_repeat = false;
        for (guint i = 0; i < found_count; i++)
            is_repeat |= found[i] == value;
        if (value == 0 || (is_repeat && !may_repeat))
            continue;
        found[found_count++] = value;
        values[reader->metric] += (value - values[reader->metric]) / ++counts[reader->metric];
    }
    if (found_count > 0)
        return g_steal_pointer(&values);
    fail(error, log->len ? "the log holds no figure above 0 that fits the profile's templates"
                         : "nothing was written to $LOG_FILE");
    return NULL;
}
