/*
 * Every trial starts from the host's normal command line, less each word that conflicts with any
 * configuration of the study. So two trials differ only in the words that the study gives them.
 */
#include "host/boot-line.h"

#include "base/base.h"
#include "mitigation/parameters.h"
#include "wire/wire.h"

#define LONGEST_LINE 1900 /* of 2,047, leaving room for what the boot loader puts in front */
#define REPLACED "BOOT_IMAGE initrd panic vmtax.trial"
#define FLUSH "kvm_intel.vmentry_l1d_flush="

NormalBoot boot_line_normal_of(const Facts *found)
{
    return (NormalBoot){ found->kernel, found->command_line, found->smt_control, found->flush_mode,
                         g_hash_table_lookup(found->files, NX_HUGE_PAGES_PATH) };
}

const char *boot_line_kernel_for(const NormalBoot *normal, const Configuration *configuration)
{
    return text_or(configuration->host_kernel, normal->kernel);
}

GStrv boot_line_split(const char *line)
{
    GPtrArray *words = g_ptr_array_new();
    for (const char *at = line + strspn(line, " \t"); *at; at += strspn(at, " \t")) {
        const char *start = at;
        for (bool quoted = false; *at && (quoted || (*at != ' ' && *at != '\t')); at++)
            quoted ^= *at == '"';
        g_ptr_array_add(words, g_strndup(start, (gsize)(at - start)));
    }
    return texts_end(words);
}

GStrv boot_line_kernel_words(const char *line)
{
    g_auto(GStrv) words = boot_line_split(line);
    g_autoptr(GStrvBuilder) own = g_strv_builder_new();
    for (char **word = words; *word && !g_str_equal(*word, "--"); word++)
        g_strv_builder_add(own, *word);
    return g_strv_builder_end(own);
}

char *boot_line_marker(const char *run_uuid, int number)
{
    return g_strdup_printf(WIRE_TRIAL_MARKER "%.8s-%d", run_uuid, number);
}

bool boot_line_is_trial(const char *line)
{
    return strstr(line, " " WIRE_TRIAL_MARKER) != NULL;
}

static bool conflicts(const Study *study, Place side, const char *word)
{
    for_each(const Configuration, configuration, study->configurations) {
        GStrv asked =
            side == PLACE_HOST ? configuration->host_parameters : configuration->guest_parameters;
        if (parameters_conflict(TEXTS(asked), word))
            return true;
    }
    return false;
}

/* The normal line's words, with those that keep what was strengthened by hand before any "--". */
static GStrv list_normal_words(const NormalBoot *normal)
{
    g_auto(GStrv) own = boot_line_split(normal->command_line);
    const char *const *words = TEXTS(own);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    const char *const *word = words;
    for (; *word && !g_str_equal(*word, "--"); word++)
        g_strv_builder_add(all, *word);
    if (g_strcmp0(normal->flush_mode, "always") == 0 && !g_strv_contains(words, FLUSH "always"))
        g_strv_builder_add(all, FLUSH "always");
    if (g_strcmp0(normal->flush_mode, "cond") == 0 &&
        parameters_turn_off(words, mitigation_find("l1tf")))
        g_strv_builder_add(all, FLUSH "cond");
    if (g_strcmp0(normal->huge_page_split, "Y") == 0 &&
        parameters_turn_off(words, mitigation_find("huge-page-split")))
        g_strv_builder_add(all, "kvm.nx_huge_pages=force");
    for (; *word; word++)
        g_strv_builder_add(all, *word);
    return g_strv_builder_end(all);
}

GString *boot_line_name_conflicts(const NormalBoot *normal, const Study *study)
{
    g_auto(GStrv) words = list_normal_words(normal);
    GString *names = g_string_new(NULL);
    for (char **word = words; *word && !g_str_equal(*word, "--"); word++)
        if (conflicts(study, PLACE_HOST, *word))
            text_append_item(names, " ", "%s", *word);
    return names;
}

/*
 * The kernel's `words` that a trial keeps, then `asked` and `added`, then the words for init.
 * `is_smt_off` asks for a plain nosmt, since a kernel may ignore one that is part of another word.
 */
static GStrv compose(char **words, const Study *study, Place side, GStrv asked, bool is_smt_off,
                     const char *const *added)
{
    g_autoptr(GStrvBuilder) line = g_strv_builder_new();
    bool has_nosmt = false;
    for (; *words && !g_str_equal(*words, "--"); words++) {
        g_autofree char *name = parameter_name(*words);
        if (mitigation_list_has(REPLACED, name) || conflicts(study, side, *words))
            continue;
        g_strv_builder_add(line, *words);
        has_nosmt |= g_str_equal(name, "nosmt");
    }
    if (is_smt_off && !has_nosmt)
        g_strv_builder_add(line, "nosmt");
    for_each_text(word, asked)
        g_strv_builder_add(line, word);
    for_each_text(word, added)
        g_strv_builder_add(line, word);
    for_each_text(word, words)
        g_strv_builder_add(line, word);
    return g_strv_builder_end(line);
}

/* A kernel that panics must reboot, since only that brings the normal command line back. */
char *boot_line_for(const NormalBoot *normal, const Study *study,
                    const Configuration *configuration, const char *marker, GError **error)
{
    g_auto(GStrv) own = list_normal_words(normal);
    const char *added[] = { "panic=5", marker, NULL };
    g_auto(GStrv) words = compose(own, study, PLACE_HOST, configuration->host_parameters,
                                  g_str_has_suffix(normal->smt_control, "off"), added);
    g_autofree char *line = g_strjoinv(" ", words);
    if (strlen(line) <= LONGEST_LINE)
        return g_steal_pointer(&line);
    refuse(error, "the host's command line would have %zu characters under '%s'; the limit is %d",
           strlen(line), configuration->name, LONGEST_LINE);
    return NULL;
}

GStrv boot_line_for_guest(const char *own_line, const Study *study,
                          const Configuration *configuration)
{
    g_auto(GStrv) own = boot_line_split(own_line);
    return compose(own, study, PLACE_GUEST, configuration->guest_parameters, false, NULL);
}
