#include "mitigation/vectors.h"

#include "base/pattern.h"

static const struct {
    Vector vector;
    const char *option;
    const char *attack;
} vector_table[] = {
    { VECTOR_USER_KERNEL, "no_user_kernel", "by processes on the kernel" },
    { VECTOR_USER_USER, "no_user_user", "by processes on each other" },
    { VECTOR_GUEST_HOST, "no_guest_host", "by guests on the host" },
    { VECTOR_GUEST_GUEST, "no_guest_guest", "by guests on each other" },
    { VECTOR_CROSS_THREAD, "no_cross_thread", "between the threads of a core" },
};

static Vectors find_option(const char *option)
{
    for (size_t i = 0; i < G_N_ELEMENTS(vector_table); i++)
        if (g_str_equal(vector_table[i].option, option))
            return vector_table[i].vector;
    return 0;
}

/* As the kernel reads it: the global option may be empty, and an unknown option ends the list. */
Vectors vectors_dropped_by(const char *word)
{
    if (g_str_has_prefix(word, "mitigations=off,"))
        return VECTOR_USER_KERNEL | VECTOR_USER_USER | VECTOR_GUEST_HOST | VECTOR_GUEST_GUEST |
               VECTOR_CROSS_THREAD;
    g_autofree char *list = pattern_fetch("^mitigations=(?:auto,nosmt|auto)?,(.+)", word, 1);
    if (!list)
        return 0;
    g_auto(GStrv) options = g_strsplit(list, ",", -1);
    Vectors dropped = 0;
    for (char **option = options; *option && find_option(*option); option++)
        dropped |= find_option(*option);
    return dropped;
}

Vectors vectors_dropped(const char *const *words)
{
    Vectors dropped = 0;
    for (; *words; words++)
        dropped |= vectors_dropped_by(*words);
    return dropped;
}

char *vectors_describe(Vectors vectors)
{
    GString *text = g_string_new("attacks");
    const char *separator = " ";
    for (size_t i = 0; i < G_N_ELEMENTS(vector_table); i++) {
        if (!(vectors & vector_table[i].vector))
            continue;
        g_string_append_printf(text, "%s%s", separator, vector_table[i].attack);
        vectors &= ~(Vectors)vector_table[i].vector;
        bool one_is_left = (vectors & (vectors - 1)) == 0;
        separator = one_is_left ? " and " : ", ";
    }
    return g_string_free(text, false);
}

bool kernel_has_vectors(const char *release)
{
    char *end = NULL;
    guint64 major = g_ascii_strtoull(release, &end, 10);
    guint64 minor = *end == '.' ? g_ascii_strtoull(end + 1, NULL, 10) : 0;
    return major > 6 || (major == 6 && minor >= 17);
}
