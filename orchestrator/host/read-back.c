#include "host/read-back.h"

#include "base/error.h"
#include "base/text.h"
#include "base/texts.h"
#include "host/mitigations.h"
#include "host/witnesses.h"
#include "mitigation/parameters.h"
#include "mitigation/spelling.h"

#include <string.h>

#define LOG_TIMEOUT_MS 30000
#define LONGEST_LINE 200

/* These may be given several times, once for each size of page. */
#define REPEATABLE "hugepages hugepagesz"

/* Whether a later word of the list has the last say on the same thing. */
static bool is_overridden(const char *const *word)
{
    g_autofree char *name = parameter_name(*word);
    g_autoptr(Witness) witness = witness_find(*word);
    const Mitigation *mitigation = parameter_mitigation(*word);
    if (mitigation)
        return parameters_find(word + 1, mitigation) != NULL;
    if ((!witness && !parameter_has_known_value(*word)) || mitigation_list_has(REPEATABLE, name))
        return false;
    for (const char *const *later = word + 1; *later; later++) {
        g_autofree char *other = parameter_name(*later);
        if (g_str_equal(name, other))
            return true;
    }
    return false;
}

/* Whether it asks no more than parameters_verify() checks, or leaves the choice to the kernel. */
static bool is_plain_switch(const char *parameter)
{
    if (g_str_has_prefix(parameter, "mitigations="))
        return parameter_has_known_value(parameter);
    if (parameter_turns_off(parameter) ||
        mitigation_list_has("nosmt kvm.nx_huge_pages=auto", parameter))
        return true;
    return parameter_mitigation(parameter) && parameter_has_known_value(parameter) &&
           mitigation_list_has("on full auto", parameter_value(parameter));
}

/* Whether a mitigation's last switch has another name, and leaves open what this one did. */
static bool is_obscured(const char *const *word)
{
    const Mitigation *mitigation = parameter_mitigation(*word);
    const char *last = mitigation ? parameters_find(word + 1, mitigation) : NULL;
    if (!last || (parameter_turns_off(*word) && parameter_turns_off(last)))
        return false;
    g_autofree char *name = parameter_name(*word);
    g_autofree char *last_name = parameter_name(last);
    return !g_str_equal(name, last_name);
}

static bool is_unverifiable(const char *const *word)
{
    if (is_obscured(word))
        return true;
    g_autoptr(Witness) witness = witness_find(*word);
    return !witness && !is_plain_switch(*word) && !is_overridden(word);
}

static char *name_unverifiable(const char *parameter, const char *side)
{
    return g_strdup_printf("The %s's %s is not verified: vmtax cannot read back its effect.", side,
                           parameter);
}

/* A kernel before Linux 5.14 logs no such line, and a user may be unable to read the log. */
static bool fetch_log(Link *link, GHashTable *files, GError **error)
{
    static const char script[] = "dmesg | grep -a -m 1 'Unknown .*command line parameters'";
    const Command command = { (const char *[]){ "sh", "-c", script, NULL },
                              .timeout_ms = LOG_TIMEOUT_MS };
    g_autoptr(CommandResult) result = link_run(link, &command, error);
    if (result)
        g_hash_table_insert(files, g_strdup(READ_BACK_LOG), g_strdup(result->out->str));
    return result != NULL;
}

GHashTable *read_back_fetch(Link *link, const char *const *parameters, GError **error)
{
    GPtrArray *list = texts_new();
    bool needs_log = false;
    for (const char *const *word = parameters; *word; word++) {
        g_autoptr(Witness) witness = witness_find(*word);
        if (witness)
            texts_add_once(list, witness->path);
        needs_log |= is_unverifiable(word);
    }
    g_auto(GStrv) paths = texts_end(list);
    g_autoptr(GHashTable) files =
        *paths ? link_read_files(link, (const char *const *)paths, error)
               : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!files || (needs_log && !fetch_log(link, files, error)))
        return NULL;
    return g_steal_pointer(&files);
}

/*
 * The kernel's list is no proof that a word did nothing: it also has those that early code picks
 * out of the command line, such as nokaslr, and those that are meant for programs.
 */
static void doubt_unverifiable(const char *parameter, GHashTable *files, const char *side,
                               GPtrArray *doubts)
{
    g_ptr_array_add(doubts, name_unverifiable(parameter, side));
    g_autofree char *log = g_strdup(g_hash_table_lookup(files, READ_BACK_LOG));
    if (!log || parameter_mitigation(parameter) ||
        !mitigation_list_has(g_strdelimit(log, "\"\n", ' '), parameter))
        return;
    g_ptr_array_add(doubts, g_strdup_printf("The %s's kernel logged %s as unknown, so it may have "
                                            "done nothing; check its spelling.",
                                            side, parameter));
}

/* The file may be a guest's. */
static char *first_line(const char *text)
{
    return g_strstrip(text_printable(text, (gssize)strcspn(text, "\n")));
}

/* `shown` gets what the files read that speak against the parameter. */
static Effect hear(const Witness *witness, const char *parameter, const Facts *facts,
                   GHashTable *files, GString *shown)
{
    g_autofree char *word = parameter_normalize(parameter);
    GHashTable *source = g_hash_table_contains(facts->files, witness->path) ? facts->files : files;
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(source), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next) {
        if (!g_pattern_match_simple(witness->path, path->data))
            continue;
        const char *content = g_hash_table_lookup(source, path->data);
        g_autofree char *line = first_line(content);
        const Testimony testimony = { word, parameter_value(word), path->data, line, facts };
        Effect effect = witness->judge(&testimony);
        if (effect != EFFECT_IGNORED)
            return effect;
        g_string_append_printf(shown, "%s%s ", shown->len ? ", and " : "", testimony.path);
        if (strchr(content, '\n') || strlen(line) > LONGEST_LINE)
            g_string_append(shown, "says otherwise");
        else
            g_string_append_printf(shown, "reads '%s'", line);
    }
    return shown->len ? EFFECT_IGNORED : EFFECT_UNSEEN;
}

bool read_back_verify(const char *const *parameters, const Facts *facts, GHashTable *files,
                      const char *side, GPtrArray *doubts, GError **error)
{
    for (const char *const *word = parameters; *word; word++) {
        /* Only a resumed run can still have such a word, since its study is loaded as it was. */
        g_autoptr(GError) slip = NULL;
        if (!parameter_check_spelling(*word, &slip))
            return fail(error, "the %s's kernel ignored %s: %s", side, *word, slip->message);
        if (is_unverifiable(word))
            doubt_unverifiable(*word, files, side, doubts);
        if (vectors_dropped_by(*word) && !kernel_has_vectors(facts->kernel))
            g_ptr_array_add(doubts, g_strdup_printf("The %s's %s is not verified: attack vectors "
                                                    "came with Linux 6.17, and its kernel is %s.",
                                                    side, *word, facts->kernel));
        g_autoptr(Witness) witness = witness_find(*word);
        if (!witness || is_overridden(word))
            continue;
        g_autoptr(GString) shown = g_string_new(NULL);
        Effect effect = hear(witness, *word, facts, files, shown);
        if (effect == EFFECT_IGNORED)
            return fail(error, "the %s's kernel ignored %s, or something has undone it: %s", side,
                        *word, shown->str);
        if (effect == EFFECT_UNSEEN)
            g_ptr_array_add(doubts, g_strdup_printf("The %s's %s is not verified: its kernel does "
                                                    "not show it in %s.",
                                                    side, *word, witness->path));
    }
    return true;
}

/* Gives a sentence on the first word of the list, or NULL. */
typedef char *(*Remark)(const char *const *word, const char *side);

static void remark_on_side(GPtrArray *sentences, GStrv parameters, Place side, Remark remark)
{
    for (const char *const *word = (const char *const *)parameters; *word; word++) {
        g_autofree char *sentence = remark(word, place_names[side]);
        if (sentence)
            texts_add_once(sentences, sentence);
    }
}

static GStrv remark_on_study(const Study *study, Remark remark)
{
    GPtrArray *sentences = texts_new();
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        remark_on_side(sentences, configuration->host_parameters, PLACE_HOST, remark);
        remark_on_side(sentences, configuration->guest_parameters, PLACE_GUEST, remark);
    }
    return texts_end(sentences);
}

static char *remark_if_unverifiable(const char *const *word, const char *side)
{
    return is_unverifiable(word) ? name_unverifiable(*word, side) : NULL;
}

static char *remark_if_uncertain(const char *const *word, const char *side)
{
    if (vectors_dropped_by(*word))
        return g_strdup_printf("The %s's %s is not verified on a kernel before Linux 6.17.", side,
                               *word);
    g_autoptr(Witness) witness = witness_find(*word);
    if (!witness || !witness->is_often_silent || is_overridden(word))
        return NULL;
    return g_strdup_printf("The %s's %s is not verified unless its kernel shows it in %s.", side,
                           *word, witness->path);
}

GStrv study_name_unverifiable(const Study *study)
{
    return remark_on_study(study, remark_if_unverifiable);
}

GStrv study_name_uncertain(const Study *study)
{
    return remark_on_study(study, remark_if_uncertain);
}

bool read_back_check_boot(Link *link, const char *const *parameters, const Facts *facts,
                          const char *side, GPtrArray *doubts, GError **ignored, GError **error)
{
    if (!parameters_verify(parameters, facts, side, ignored))
        return true;
    g_autoptr(GHashTable) files = read_back_fetch(link, parameters, error);
    if (files && !read_back_verify(parameters, facts, files, side, doubts, ignored))
        g_ptr_array_set_size(doubts, 0);
    return files != NULL;
}
