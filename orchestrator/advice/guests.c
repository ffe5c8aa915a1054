#include "advice/guests.h"

#include "base/base.h"
#include "host/mitigations.h"
#include "study/document.h"

/* What QEMU gives a domain that names no model. */
#define USUAL_MODEL "qemu64"

static const struct {
    Vendor vendor;
    CpuFeature feature;
} features[] = {
    { VENDOR_INTEL, { "pcid", "pcid", NULL, "makes page-table isolation much slower" } },
    { VENDOR_INTEL,
      { "md-clear", "md_clear", NULL, "leaves its kernel unsure of MDS's mitigation" } },
    { VENDOR_INTEL,
      { "spec-ctrl", "ibrs", NULL, "leaves it without IBRS and IBPB against Spectre v2" } },
    { VENDOR_AMD, { "ibpb", "ibpb", "spec-ctrl", "leaves it without IBPB against Spectre v2" } },
    { VENDOR_ANY,
      { "ssbd", "ssbd", "amd-ssbd virt-ssbd", "leaves it open to Speculative Store Bypass" } },
    { VENDOR_INTEL,
      { "arch-capabilities", "arch_capabilities", NULL,
        "makes it pay for mitigations that this CPU does not need" } },
};

static void free_guest(gpointer data)
{
    GuestCpu *guest = data;
    g_free(guest->name);
    g_free(guest->model);
    g_ptr_array_unref(guest->hidden);
    g_free(guest);
}

/* The element's own word on a feature, or else `otherwise`. */
static bool gives(const xmlNode *cpu, const char *name, bool otherwise)
{
    const xmlNode *feature = node_find_named(cpu, "feature", name);
    const char *policy = text_or(node_attribute(feature, "policy"), "require");
    return feature ? !g_str_equal(policy, "disable") && !g_str_equal(policy, "forbid") : otherwise;
}

/* The features of a named model, from libvirt's own map of CPUs. */
static Document *expand_model(virDomain *domain, const char *model, GError **error)
{
    g_autofree char *cpu =
        g_markup_printf_escaped("<cpu><arch>x86_64</arch><model>%s</model></cpu>", model);
    g_autofree char *xml =
        virConnectBaselineCPU(virDomainGetConnect(domain), (const char *[]){ cpu }, 1,
                              VIR_CONNECT_BASELINE_CPU_EXPAND_FEATURES);
    if (!xml)
        return null_after(hypervisor_fail(error, "libvirt cannot expand the CPU model %s", model));
    return document_parse(model, xml, error);
}

/* `model` is NULL for a mode that passes on all that the host has. */
static bool has_feature(const xmlNode *cpu, const Document *model, const CpuFeature *feature)
{
    g_autofree char *all = g_strjoin(" ", feature->name, feature->same, NULL);
    g_auto(GStrv) names = split_at_spaces(all);
    for_each_text(name, names)
        if (gives(cpu, name, model ? gives(model->root, name, false) : name == names[0]))
            return true;
    return false;
}

static bool examine(virDomain *domain, const Facts *host, GPtrArray *guests, GError **error)
{
    g_autofree char *xml = virDomainGetXMLDesc(domain, 0);
    /* It may have gone since it was listed. */
    if (!xml)
        return true;
    g_autoptr(Document) document = document_parse(virDomainGetName(domain), xml, error);
    if (!document || g_strcmp0(node_attribute(document->root, "type"), "kvm") != 0)
        return document != NULL;
    const xmlNode *cpu = node_child(document->root, "cpu");
    const char *mode = text_or(node_attribute(cpu, "mode"), "custom");
    g_autofree char *named = node_child(cpu, "model") ? node_text(node_child(cpu, "model")) : NULL;
    bool is_custom = g_str_equal(mode, "custom");
    const char *name = is_custom ? text_or(named, USUAL_MODEL) : mode;
    g_autoptr(Document) model = is_custom ? expand_model(domain, name, error) : NULL;
    if (is_custom && !model)
        return false;

    GuestCpu *guest = g_new(GuestCpu, 1);
    *guest = (GuestCpu){ text_one_line(virDomainGetName(domain)), text_one_line(name),
                         g_ptr_array_new() };
    g_ptr_array_add(guests, guest);
    for_each_row(row, features)
        if ((row->vendor == VENDOR_ANY || row->vendor == mitigations_cpu_vendor(host)) &&
            facts_has_cpu_flag(host, row->feature.host_flag) &&
            !has_feature(cpu, model, &row->feature))
            g_ptr_array_add(guest->hidden, (CpuFeature *)&row->feature);
    return true;
}

static int compare_names(gconstpointer first, gconstpointer second)
{
    return strcmp((*(GuestCpu *const *)first)->name, (*(GuestCpu *const *)second)->name);
}

GPtrArray *guests_examine(Viewer *viewer, const Facts *host, GError **error)
{
    g_autofree virDomain **list = NULL;
    int count = viewer_list_domains(viewer, 0, &list, error);
    g_autoptr(GPtrArray) guests = g_ptr_array_new_with_free_func(free_guest);
    bool is_whole = count >= 0;
    for (int i = 0; i < count; i++) {
        g_autoptr(virDomain) domain = list[i];
        is_whole = is_whole && examine(domain, host, guests, error);
    }
    g_ptr_array_sort(guests, compare_names);
    return is_whole ? g_steal_pointer(&guests) : NULL;
}
