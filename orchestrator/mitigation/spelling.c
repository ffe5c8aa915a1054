/*
 * A kernel passes over a word that it does not understand, mostly in silence. The values here are
 * all that Linux 6.1 and 7.2 take, and those that older kernels or a distribution's have taken.
 * A refusal must never hit a word that works somewhere, so in doubt a word is let through.
 */
#include "mitigation/parameters.h"

#include "base/base.h"
#include "base/pattern.h"

/* Short names lie close together: nosmt, nosmp and nosmap are all real, as are tsx and tsc. */
#define SHORTEST_NAME_FOR_ONE_SLIP 8
#define SHORTEST_NAME_FOR_TWO_SLIPS 11

#define VECTORS "no_user_kernel no_user_user no_guest_host no_guest_guest no_cross_thread"
#define YES_OR_NO "0 1 y n yes no true false none enable enabled disable disabled"

typedef struct {
    const char *name;
    const char *values; /* with spaces between them; of two equally near, the first is suggested */
    bool may_grow;      /* kernels still add values, so only a slip of a known one is refused */
    bool is_list;       /* it takes several, with commas between them */
} Choice;

static const Choice choices[] = {
    { "mitigations", .values = "off auto nosmt " VECTORS, .is_list = true },
    { "pti", .values = "off on auto" },
    { "spectre_v2",
      .values = "off on auto retpoline retpoline,generic retpoline,lfence retpoline,amd ibrs eibrs "
                "eibrs,lfence eibrs,retpoline ibrs_always retpoline,force retpoline,ibrs_user",
      .may_grow = true },
    { "spectre_v2_user", .values = "off on auto prctl prctl,ibpb seccomp seccomp,ibpb" },
    { "spectre_bhi", .values = "off on auto vmexit", .may_grow = true },
    { "spec_store_bypass_disable", .values = "off on auto prctl seccomp userspace" },
    { "l1tf", .values = "off flush flush,nowarn flush,nosmt full full,force" },
    { "kvm_intel.vmentry_l1d_flush", .values = "never cond always auto" },
    { "l1d_flush", .values = "off on" },
    { "mds", .values = "off full full,nosmt idle" },
    { "tsx_async_abort", .values = "off full full,nosmt idle" },
    { "mmio_stale_data", .values = "off full full,nosmt" },
    { "reg_file_data_sampling", .values = "off on" },
    { "srbds", .values = "off on" },
    { "gather_data_sampling", .values = "off force" },
    { "retbleed", .values = "off auto unret ibpb stuff force nosmt", .may_grow = true,
      .is_list = true },
    { "spec_rstack_overflow", .values = "off microcode safe-ret ibpb ibpb-vmexit",
      .may_grow = true },
    { "indirect_target_selection", .values = "off on force vmexit stuff", .may_grow = true },
    { "tsa", .values = "off on user vm", .may_grow = true },
    { "vmscape", .values = "off ibpb force", .may_grow = true },
    { "tsx", .values = "off on auto" },
    { "transparent_hugepage", .values = "never madvise always" },
    { "numa_balancing", .values = "disable enable" },
    { "idle", .values = "poll halt nomwait mwait" },
    { "vsyscall", .values = "none xonly emulate native" },
    { "preempt", .values = "none voluntary full lazy", .may_grow = true },
    { "split_lock_detect", .values = "off warn fatal", .may_grow = true },
};

/* Those whose slips are worth catching, and the real names that would pass for a slip. */
static const char other_names[] =
    "nospectre_v1 nospectre_v2 nospectre_bhb nospec_store_bypass_disable kvm.nx_huge_pages "
    "isolcpus nohz_full rcu_nocbs irqaffinity hugepages hugepagesz default_hugepagesz clocksource";

static const Choice *find_choice(const char *name)
{
    for_each_row(choice, choices)
        if (g_str_equal(choice->name, name))
            return choice;
    return NULL;
}

static GStrv split_value(const Choice *choice, const char *value)
{
    /* Before the attack vectors, the global option may be left empty. */
    if (g_str_equal(choice->name, "mitigations") && *value == ',')
        value++;
    return g_strsplit(value, ",", choice->is_list ? -1 : 1);
}

static bool is_in_order(const Choice *choice, const char *value)
{
    return !g_str_equal(choice->name, "mitigations") ||
           pattern_matches("^(off|auto|auto,nosmt)?(,no_\\w+)*$", value);
}

bool parameter_has_known_value(const char *parameter)
{
    g_autofree char *name = parameter_name(parameter);
    const Choice *choice = find_choice(name);
    const char *value = parameter_value(parameter);
    if (!choice || !*value)
        return false;
    g_auto(GStrv) items = split_value(choice, value);
    for (char **item = items; *item; item++)
        if (!mitigation_list_has(choice->values, *item))
            return false;
    return is_in_order(choice, value);
}

static bool refuse_value(const char *parameter, const Choice *choice, GError **error)
{
    if (g_str_equal(choice->name, "mitigations"))
        return refuse(error,
                      "no kernel takes '%.80s'; expected off, auto or auto,nosmt, and then any "
                      "attack vectors, as in auto,no_guest_host",
                      parameter);
    return refuse(error, "no kernel takes '%.80s'; expected %s= with one of: %s", parameter,
                  choice->name, choice->values);
}

static bool check_value(const char *parameter, const Choice *choice, GError **error)
{
    const char *value = parameter_value(parameter);
    g_auto(GStrv) known = g_strsplit(choice->values, " ", -1);
    g_auto(GStrv) items = split_value(choice, value);
    for (char **item = items; *item; item++) {
        if (mitigation_list_has(choice->values, *item))
            continue;
        /* These come first, since the value nearest to "no" is "on". */
        if (mitigation_list_has(YES_OR_NO, *item))
            return refuse_value(parameter, choice, error);
        const char *nearest = text_nearest(*item, TEXTS(known));
        if (nearest)
            return refuse(error, "no kernel takes '%.80s'; did you mean '%s'?", parameter, nearest);
        if (!choice->may_grow)
            return refuse_value(parameter, choice, error);
    }
    return (*items && is_in_order(choice, value)) || refuse_value(parameter, choice, error);
}

bool parameter_check_spelling(const char *parameter, GError **error)
{
    g_autofree char *name = parameter_name(parameter);
    const Choice *choice = find_choice(name);
    if (choice)
        return check_value(parameter, choice, error);
    if (mitigation_list_has(other_names, name))
        return true;

    g_autoptr(GString) names = g_string_new(NULL);
    for_each_row(row, choices)
        g_string_append_printf(names, "%s ", row->name);
    g_auto(GStrv) known = g_strsplit(g_string_append(names, other_names)->str, " ", -1);
    /* This one is nearest to another vulnerability's switch. */
    const char *nearest =
        g_str_equal(name, "spectre_v1") ? "nospectre_v1" : text_nearest(name, TEXTS(known));
    if (!nearest)
        return true;
    size_t length = strlen(nearest);
    int slips = (length >= SHORTEST_NAME_FOR_ONE_SLIP) + (length >= SHORTEST_NAME_FOR_TWO_SLIPS);
    return text_edit_distance(name, nearest) > slips ||
           refuse(error, "no kernel has the parameter '%.80s'; did you mean '%s'?", name, nearest);
}
