#include "host/exposure-words.h"

#include "base/base.h"

/* Gaps that come to the same for their victims share a sentence. */
typedef struct {
    char *opening;
    GPtrArray *names;
} Sentence;

static void append_reach(GString *text, Vectors vectors, Vector upward, Vector sideways,
                         const char *const words[3])
{
    if (!(vectors & (upward | sideways)))
        return;
    text_append_item(text, ", and ", "%s could read %s%s%s memory", words[0],
                     vectors & upward ? words[1] : "",
                     (vectors & upward) && (vectors & sideways) ? " and " : "",
                     vectors & sideways ? words[2] : "");
}

static const char *name_attackers(Vectors vectors)
{
    if (!(vectors & BY_USERS))
        return "A guest";
    return vectors & BY_GUESTS ? "A guest or a process" : "A process";
}

/* Up to where the attacks are named. */
static char *open_sentence(const Gap *gap)
{
    if (gap->cause == GAP_UNKNOWN)
        return g_strdup("vmtax does not know what the kernel says in");
    if (gap->cause == GAP_UNTOLD)
        return g_strdup("The kernel does not tell whether it is open to");
    if (gap->cause == GAP_SMT)
        return g_strconcat(name_attackers(gap->vectors),
                           " could spy on what runs on the same core's other thread, through",
                           NULL);
    if (gap->row->attack.only_crashes)
        return g_strdup("A guest could crash the host through");
    GString *text = g_string_new(NULL);
    append_reach(text, gap->vectors, VECTOR_GUEST_HOST, VECTOR_GUEST_GUEST,
                 (const char *[]){ "a guest", "the host's", "other guests'" });
    append_reach(text, gap->vectors, VECTOR_USER_KERNEL, VECTOR_USER_USER,
                 (const char *[]){ "a process", "the kernel's", "other processes'" });
    text->str[0] = g_ascii_toupper(text->str[0]);
    return g_string_free(g_string_append(text, " through"), false);
}

static char *name_gap(const Gap *gap)
{
    g_autofree char *name = text_one_line(gap->name);
    return g_strconcat(name, gap->cause == GAP_MICROCODE ? " (no microcode)" : "", NULL);
}

/* Of a mitigation that is off and could not work anyway, the missing microcode says more. */
static bool is_outdone(const GArray *gaps, const Gap *gap)
{
    for_each_struct(const Gap, other, gaps)
        if (gap->cause == GAP_SETTING && other->cause == GAP_MICROCODE && other->row == gap->row)
            return true;
    return false;
}

static Sentence *find_sentence(GArray *sentences, const Gap *gap)
{
    g_autofree char *opening = open_sentence(gap);
    for_each_struct(Sentence, sentence, sentences)
        if (g_str_equal(sentence->opening, opening))
            return sentence;
    const Sentence added = { g_steal_pointer(&opening), texts_new() };
    g_array_append_val(sentences, added);
    return &g_array_index(sentences, Sentence, sentences->len - 1);
}

GPtrArray *exposure_describe(const GArray *gaps)
{
    g_autoptr(GArray) sentences = g_array_new(false, false, sizeof(Sentence));
    for (GapCause cause = 0; cause <= GAP_UNKNOWN; cause++) {
        for_each_struct(const Gap, gap, gaps) {
            g_autofree char *name = name_gap(gap);
            if (gap->cause == cause && !is_outdone(gaps, gap))
                texts_add_once(find_sentence(sentences, gap)->names, name);
        }
    }
    GPtrArray *lines = texts_new();
    for_each_struct(Sentence, sentence, sentences) {
        g_autofree char *names = texts_join(sentence->names, ", ");
        texts_add(lines, "%s %s.", sentence->opening, names);
        g_free(sentence->opening);
    }
    return lines;
}

char *exposure_list(const GArray *gaps)
{
    static const char *const labels[] = {
        [GAP_SETTING] = "",
        [GAP_SMT] = "across threads: ",
        [GAP_MICROCODE] = "no microcode: ",
        [GAP_OTHER] = "beyond settings: ",
        [GAP_UNTOLD] = "not told: ",
        [GAP_UNKNOWN] = "unknown to vmtax: ",
    };
    GString *list = g_string_new(NULL);
    for (GapCause cause = 0; cause <= GAP_UNKNOWN; cause++) {
        GPtrArray *names = texts_new();
        for_each_struct(const Gap, gap, gaps)
            if (gap->cause == cause)
                texts_add_once(names, gap->name);
        g_autofree char *joined = texts_join(names, ", ");
        if (*joined)
            text_append_item(list, "; ", "%s%s", labels[cause], joined);
    }
    return g_string_free(list, false);
}
