#include "link/lab-address.h"

#include "base/error.h"
#include "base/texts.h"

bool lab_is_named_by(const char *uri)
{
    return uri && g_str_has_prefix(uri, "qemu+ssh:");
}

/* ssh would take a leading dash for an option, and hands these names to a ProxyCommand's shell. */
static bool is_plain(const char *name)
{
    return g_regex_match_simple("^[\\w:][-\\w.:@%]*\\z", name, G_REGEX_RAW, 0);
}

static bool add_parameters(const char *query, GPtrArray *words, GError **error)
{
    GUriParamsIter parameters;
    g_uri_params_iter_init(&parameters, query, -1, "&", G_URI_PARAMS_NONE);
    for (;;) {
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        g_autoptr(GError) problem = NULL;
        if (!g_uri_params_iter_next(&parameters, &name, &value, &problem) && !problem)
            return true;
        if (problem || !g_str_equal(name, "keyfile"))
            return refuse(error,
                          "--connect takes no URI parameter but keyfile=PATH, and '%s' has "
                          "another; SSH's options go in ~/.ssh/config",
                          query);
        g_ptr_array_add(words, g_strdup("-i"));
        g_ptr_array_add(words, g_canonicalize_filename(value, NULL));
    }
}

GStrv lab_address_parse(const char *text, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED_QUERY, NULL);
    const char *host = uri ? g_uri_get_host(uri) : NULL;
    const char *user = uri ? g_uri_get_userinfo(uri) : NULL;
    if (user && strchr(user, ':')) {
        refuse(error, "--connect takes no password; use a key, or ssh-agent");
        return NULL;
    }
    if (!host || !is_plain(host) || (user && !is_plain(user)) || g_uri_get_port(uri) == 0 ||
        !g_str_equal(g_uri_get_path(uri), "/system")) {
        refuse(error, "cannot drive '%s': a lab host is named as " LAB_URI_FORM, text);
        return NULL;
    }
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    if (g_uri_get_query(uri) && !add_parameters(g_uri_get_query(uri), words, error))
        return NULL;
    if (g_uri_get_port(uri) > 0) {
        g_ptr_array_add(words, g_strdup("-p"));
        g_ptr_array_add(words, g_strdup_printf("%d", g_uri_get_port(uri)));
    }
    g_ptr_array_add(words, user ? g_strjoin("@", user, host, NULL) : g_strdup(host));
    return texts_end(g_steal_pointer(&words));
}

char *lab_address_for_shell(GStrv words)
{
    GString *text = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        size_t plain = strspn(*word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@:./_-");
        g_autofree char *quoted = (*word)[plain] ? g_shell_quote(*word) : g_strdup(*word);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
    }
    return g_string_free(text, false);
}
