/* What the user should know about a study on this host before agreeing to it. */
#include "host/knobs.h"

#include <string.h>

static const struct {
    const char *parameter;
    const char *vulnerability; /* no loss on a CPU that this does not affect; may be NULL */
    const char *loss;
} weakening_parameters[] = {
    { "mitigations=off", NULL, "all optional CPU mitigations" },
    { "nopti", "meltdown", "page-table isolation" },
    { "pti=off", "meltdown", "page-table isolation" },
    { "nospectre_v1", "spectre_v1", "the swapgs barriers against Spectre v1" },
    { "nospectre_v2", "spectre_v2", "the Spectre v2 mitigations" },
    { "spectre_v2=off", "spectre_v2", "the Spectre v2 mitigations" },
    { "spectre_v2_user=off", "spectre_v2", "the Spectre v2 mitigation between processes" },
    { "spectre_bhi=off", "spectre_v2", "the branch history injection mitigation" },
    { "nospec_store_bypass_disable", "spec_store_bypass", "the store bypass mitigation" },
    { "spec_store_bypass_disable=off", "spec_store_bypass", "the store bypass mitigation" },
    { "mds=off", "mds", "the MDS mitigation" },
    { "tsx_async_abort=off", "tsx_async_abort", "the TAA mitigation" },
    { "mmio_stale_data=off", "mmio_stale_data", "the MMIO stale data mitigation" },
    { "reg_file_data_sampling=off", "reg_file_data_sampling", "the RFDS mitigation" },
    { "srbds=off", "srbds", "the SRBDS mitigation" },
    { "gather_data_sampling=off", "gather_data_sampling", "the gather data sampling mitigation" },
    { "retbleed=off", "retbleed", "the Retbleed mitigation" },
    { "spec_rstack_overflow=off", "spec_rstack_overflow", "the SRSO mitigation" },
    { "indirect_target_selection=off", "indirect_target_selection", "the ITS mitigation" },
    { "tsa=off", "tsa", "the TSA mitigation" },
    { "vmscape=off", "vmscape", "the VMSCAPE mitigation" },
};

G_GNUC_PRINTF(2, 3) static void add_sentence(GStrvBuilder *sentences, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(sentences, sentence);
}

/* "'a'", "'a' and 'b'", "'a', 'b' and 'c'" */
static char *list_names(const GPtrArray *configurations)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < configurations->len; i++) {
        const Configuration *configuration = configurations->pdata[i];
        if (i > 0)
            g_string_append(list, i + 1 < configurations->len ? ", " : " and ");
        g_string_append_printf(list, "'%s'", configuration->name);
    }
    return g_string_free(list, false);
}

static bool are_the_same(const Configuration *first, const Configuration *second,
                         const Facts *found)
{
    Setting one = setting_effective(&first->setting, found);
    Setting other = setting_effective(&second->setting, found);
    return one.flush == other.flush && one.smt == other.smt && first->place == second->place &&
           g_strv_equal((const char *const *)first->guest_parameters,
                        (const char *const *)second->guest_parameters);
}

GStrv study_name_duplicates(const Study *study, const Facts *found)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *first = study->configurations->pdata[i];
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        bool differ_in_smt = false;
        for (guint j = 0; j < study->configurations->len; j++) {
            Configuration *other = study->configurations->pdata[j];
            if (!are_the_same(first, other, found))
                continue;
            g_ptr_array_add(group, other);
            differ_in_smt |= other->setting.smt != first->setting.smt;
        }
        if (group->len < 2 || group->pdata[0] != first)
            continue;
        bool lacks_smt = !found->smt_active && !knob_smt_is_switchable(found);
        g_autofree char *names = list_names(group);
        add_sentence(sentences, "%s are the same on this host%s.", names,
                     differ_in_smt && lacks_smt ? ", which has no SMT" : "");
    }
    return g_strv_builder_end(sentences);
}

static void add_loss(GStrvBuilder *sentences, const GPtrArray *configurations, const char *loss)
{
    g_autofree char *names = list_names(configurations);
    if (configurations->len > 0)
        add_sentence(sentences, "Under %s, %s.", names, loss);
}

GStrv study_name_lost_protections(const Study *study, const Facts *found)
{
    g_autoptr(GPtrArray) never = g_ptr_array_new();
    g_autoptr(GPtrArray) cond = g_ptr_array_new();
    g_autoptr(GPtrArray) smt = g_ptr_array_new();
    for (guint i = 0; i < study->configurations->len; i++) {
        Configuration *configuration = study->configurations->pdata[i];
        Setting effective = setting_effective(&configuration->setting, found);
        if (knob_flush_is_weaker(effective.flush, knob_flush_mode(found)))
            g_ptr_array_add(effective.flush == FLUSH_NEVER ? never : cond, configuration);
        if (effective.smt == SMT_ON && !found->smt_active)
            g_ptr_array_add(smt, configuration);
    }

    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    add_loss(sentences, never,
             "KVM stops flushing the L1 data cache, so any guest could read the host's memory "
             "through L1TF");
    add_loss(sentences, cond,
             "KVM flushes the L1 data cache only after risky exits, not on every entry to a guest");
    add_loss(sentences, smt,
             "SMT is turned on, so a guest could spy on what runs on the same core's other thread");
    return g_strv_builder_end(sentences);
}

static bool is_affected(const Facts *found, const char *vulnerability)
{
    const char *line = facts_vulnerability(found, vulnerability);
    return line && !g_str_equal(line, "Not affected");
}

GStrv host_name_weaknesses(const Facts *found)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    if (knob_flush_mode(found) == FLUSH_NEVER)
        add_sentence(sentences, "The flush mode is 'never', so guests can read this host's memory "
                                "through L1TF; the kernel's default is 'cond'.");

    g_autofree char *splitting = facts_line(found, NX_HUGE_PAGES_PATH);
    if (is_affected(found, "itlb_multihit") &&
        (g_str_equal(splitting, "N") || g_str_equal(splitting, "never")))
        add_sentence(sentences, "KVM's nx_huge_pages is off, so a guest can crash this host "
                                "through iTLB multihit; the kernel's default is on.");

    for (size_t i = 0; i < G_N_ELEMENTS(weakening_parameters); i++) {
        const char *vulnerability = weakening_parameters[i].vulnerability;
        if (facts_has_parameter(found, weakening_parameters[i].parameter) &&
            (!vulnerability || is_affected(found, vulnerability)))
            add_sentence(sentences, "The host was booted with %s, which asks it to go without %s.",
                         weakening_parameters[i].parameter, weakening_parameters[i].loss);
    }
    return g_strv_builder_end(sentences);
}
