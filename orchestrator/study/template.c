/*
 * Fills in ${variables}, and splits a command into words. A workload's own variables may name only
 * those of the site (threads, memory_mib, scratch and peer), so expansion is at most two levels
 * deep. A value is never split into words or read again as a template, and no shell sees it unless
 * the step asks for one.
 */
#include "study/template.h"

#define LONGEST_EXPANSION (4 * 1024 * 1024)
#define LARGEST_FACTOR 10000
#define THREADS_TIMES "threads*"

static bool refuse_unknown(const char *name, const Bindings *bindings, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, "threads");
    g_ptr_array_add(names, "memory_mib");
    g_ptr_array_add(names, "scratch");
    g_ptr_array_add(names, "peer");
    if (!bindings->variables)
        return refuse(error,
                      "a variable's value can name only ${threads}, ${memory_mib}, ${scratch} and "
                      "${peer}, not ${%.40s}",
                      name);
    g_autoptr(GList) own = g_hash_table_get_keys(bindings->variables);
    for (const GList *key = own; key; key = key->next)
        g_ptr_array_add(names, key->data);
    g_ptr_array_add(names, NULL);
    g_autofree char *hint = text_suggest(name, TEXTS(names->pdata));
    return refuse(error, "unknown variable ${%.40s}; %s", name, hint);
}

static char *site_value(const char *name, const Bindings *bindings, GError **error)
{
    guint64 factor = 1;
    bool multiple = g_str_has_prefix(name, THREADS_TIMES);
    bool is_scratch = g_str_equal(name, "scratch");
    bool is_peer = g_str_equal(name, "peer");
    bool is_memory = g_str_equal(name, "memory_mib");
    if (!multiple && !is_scratch && !is_peer && !is_memory && !g_str_equal(name, "threads"))
        return null_after(refuse_unknown(name, bindings, error));
    if (multiple && !g_ascii_string_to_unsigned(name + strlen(THREADS_TIMES), 10, 1, LARGEST_FACTOR,
                                                &factor, NULL))
        return null_after(refuse(error,
                                 "${%.40s} needs a whole number from 1 to %d, as in ${threads*4}",
                                 name, LARGEST_FACTOR));
    if (!bindings->scratch)
        return null_after(
            refuse(error, "${%s} cannot be used here, since it is known only while running", name));
    if (is_peer)
        return g_strdup(text_or(bindings->peer, LOOPBACK_PEER));
    if (is_memory)
        return g_strdup_printf("%" PRIu64, bindings->memory_mib);
    return is_scratch ? g_strdup(bindings->scratch)
                      : g_strdup_printf("%d", bindings->threads * (int)factor);
}

static char *value_of(const char *name, const Bindings *bindings, GError **error)
{
    const char *own = bindings->variables ? g_hash_table_lookup(bindings->variables, name) : NULL;
    if (!own)
        return site_value(name, bindings, error);
    if (bindings->used)
        g_hash_table_add(bindings->used, g_strdup(name));
    Bindings site = *bindings;
    site.variables = NULL;
    g_autofree char *value = template_expand(own, &site, error);
    return value && bindings->for_pattern ? g_regex_escape_string(value, -1)
                                          : g_steal_pointer(&value);
}

/* `at` points to "${", and is moved past the "}". */
static bool append_variable(GString *text, const char **at, const Bindings *bindings,
                            GError **error)
{
    const char *end = strchr(*at, '}');
    if (!end)
        return refuse(error, "'%.20s' has no closing '}'; write $${ for a plain ${", *at);
    g_autofree char *name = g_strndup(*at + 2, end - *at - 2);
    g_autofree char *value = value_of(name, bindings, error);
    if (!value ||
        (bindings->quota && !workload_quota_charge_text(bindings->quota, strlen(value), error)))
        return false;
    g_string_append(text, value);
    *at = end + 1;
    return text->len <= LONGEST_EXPANSION ||
           refuse(error, "the text is over the limit of %d MiB with its variables",
                  LONGEST_EXPANSION >> 20);
}

char *template_expand(const char *template, const Bindings *bindings, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = template; *at;) {
        if (at[0] == '$' && at[1] == '$' && at[2] == '{') {
            g_string_append(text, "${");
            at += strlen("$${");
        } else if (at[0] != '$' || at[1] != '{') {
            g_string_append_c(text, *at++);
        } else if (!append_variable(text, &at, bindings, error)) {
            return NULL;
        }
    }
    return g_string_free(g_steal_pointer(&text), false);
}

GStrv template_expand_words(const char *const *words, const Bindings *bindings, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for_each_text(word, words) {
        g_autofree char *expanded = template_expand(word, bindings, error);
        if (!expanded)
            return NULL;
        if (*expanded || !*word)
            g_strv_builder_add(builder, expanded);
    }
    return g_strv_builder_end(builder);
}

/* What a web page or a word processor makes of spaces, quotes and dashes. */
static const char *lookalike_at(const char *at)
{
    static const char *const lookalikes[][2] = {
        { "\u00a0", "space" }, { "\u202f", "space" }, { "\u2018", "quote" }, { "\u2019", "quote" },
        { "\u201c", "quote" }, { "\u201d", "quote" }, { "\u2013", "dash" },  { "\u2014", "dash" },
    };
    for_each_row(row, lookalikes)
        if (g_str_has_prefix(at, (*row)[0]))
            return (*row)[1];
    return NULL;
}

/* Passed on as plain arguments, a pipe or a redirection would quietly measure something else. */
static bool check_needs_no_shell(const char *command, GError **error)
{
    char quote = 0;
    for (const char *at = command; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1]) {
            at++;
        } else if ((*at == '\'' || *at == '"') && (!quote || quote == *at)) {
            quote = quote ? 0 : *at;
        } else if (*at == '$' && quote != '\'' && (g_ascii_isalpha(at[1]) || at[1] == '(')) {
            return refuse(error,
                          "'%.*s' is not expanded; write a variable as ${name}, or add "
                          "shell=\"sh\" to run a script",
                          (int)MIN(strcspn(at, " \t\n\""), 30), at);
        } else if (!quote && lookalike_at(at)) {
            return refuse(error,
                          "'%.20s' starts with a typographic %s (U+%04X); type a plain one, or put "
                          "it in quotes",
                          at, lookalike_at(at), g_utf8_get_char(at));
        } else if (!quote && strchr("|&;<>`#", *at) &&
                   (*at != '#' || at == command || g_ascii_isspace(at[-1]))) {
            return refuse(error,
                          "'%c' means something only to a shell; add shell=\"sh\" to run a "
                          "script, or put it in quotes",
                          *at);
        }
    }
    return !quote || refuse(error, "the quote %c is never closed", quote);
}

GStrv template_split_command(const char *command, GError **error)
{
    GStrv words = NULL;
    if (!check_needs_no_shell(command, error))
        return NULL;
    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        return null_after(refuse(error, "expected a program and its arguments"));
    return words;
}
