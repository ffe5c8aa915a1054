#include "host/boot-line.h"

#include "base/error.h"
#include "mitigation/parameters.h"
#include "wire/wire.h"

#include <string.h>

#define LONGEST_LINE 1900 /* of 2,047, leaving room for what the boot loader puts in front */
#define PANIC_PARAMETER "panic=5"

NormalBoot normal_boot_of(const Facts *found)
{
    return (NormalBoot){ found->kernel, found->command_line, found->smt_control };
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
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, false);
}

char *boot_line_marker(const char *run_uuid, int number)
{
    return g_strdup_printf(WIRE_TRIAL_MARKER "%.8s-%d", run_uuid, number);
}

bool boot_line_is_trial(const char *line)
{
    return strstr(line, " " WIRE_TRIAL_MARKER) != NULL;
}

static bool is_replaced(const char *word)
{
    g_autofree char *name = parameter_name(word);
    return mitigation_list_has("BOOT_IMAGE initrd panic vmtax.trial", name);
}

static bool conflicts(const Study *study, const char *word)
{
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        if (parameters_conflict((const char *const *)configuration->host_parameters, word))
            return true;
    }
    return false;
}

static void add_word(GString *line, const char *word)
{
    g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
}

GString *boot_line_name_conflicts(const char *normal_line, const Study *study)
{
    g_auto(GStrv) words = boot_line_split(normal_line);
    GString *names = g_string_new(NULL);
    for (char **word = words; *word && !g_str_equal(*word, "--"); word++)
        if (conflicts(study, *word))
            add_word(names, *word);
    return names;
}

/* A kernel that panics must reboot, since only that brings the normal command line back. */
char *boot_line_for(const NormalBoot *normal, const Study *study,
                    const Configuration *configuration, const char *marker, GError **error)
{
    g_auto(GStrv) words = boot_line_split(normal->command_line);
    g_autoptr(GString) line = g_string_new(NULL);
    char **word = words;
    for (; *word && !g_str_equal(*word, "--"); word++)
        if (!is_replaced(*word) && !conflicts(study, *word))
            add_word(line, *word);
    if (g_str_has_suffix(normal->smt_control, "off") &&
        !parameters_turn_smt_off((const char *[]){ line->str, NULL }))
        add_word(line, "nosmt");
    for (char **own = configuration->host_parameters; *own; own++)
        add_word(line, *own);
    add_word(line, PANIC_PARAMETER);
    add_word(line, marker);
    for (; *word; word++)
        add_word(line, *word);
    if (line->len <= LONGEST_LINE)
        return g_string_free(g_steal_pointer(&line), false);
    refuse(error, "the host's command line would have %zu characters under '%s'; the limit is %d",
           line->len, configuration->name, LONGEST_LINE);
    return NULL;
}
