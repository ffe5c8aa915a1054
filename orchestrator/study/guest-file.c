/*
 * What a study file says of the guest: its hardware, and its image. A <configuration> takes the
 * same attributes as <guest>, so a GuestSpec is read by changing a copy of the study's. That is why
 * its texts are interned: a GuestSpec is copied by assignment, and owns none of them.
 */
#include "study/study-file.h"

#include "base/source.h"

#define LEAST_MEMORY_MIB 128
#define WINDOWS_SETTLE_S 180 /* its delayed services start two minutes after the others */

const GuestSpec guest_spec_usual = { .count = 1,
                                     .overcommit = 1,
                                     .cpu_percent = GUEST_USUAL_PERCENT,
                                     .disk_cache = "none",
                                     .disk_io = "threads",
                                     .io_threads = IO_THREADS_AUTO };

const char *const neighbour_load_names[] = { "cpu", "memory", "wake-ups", NULL };

/* The value `nothing` stands for NULL. */
static void read_word(const xmlNode *node, const char *attribute, const char *nothing,
                      const char **word)
{
    const char *value = node_attribute(node, attribute);
    if (value)
        *word = g_strcmp0(value, nothing) == 0 ? NULL : g_intern_string(value);
}

static bool refuse_both(const xmlNode *node, const char *one, const char *other, GError **error)
{
    return !node_attribute(node, one) || !node_attribute(node, other) ||
           node_refuse(node, other, error, "%s does not go with %s; remove one", other, one);
}

static bool read_cpus(const xmlNode *node, GuestSpec *guest, GError **error)
{
    if (guest->is_exact && (node_attribute(node, "cpus") || node_attribute(node, "max-vcpus"))) {
        guest->is_exact = false;
        guest->cpu_percent = guest_spec_usual.cpu_percent;
        guest->max_vcpus = 0;
    }
    guest->cpu_percent = (int)node_number(node, "cpus", guest->cpu_percent);
    guest->max_vcpus = (int)node_number(node, "max-vcpus", guest->max_vcpus);
    if (node_attribute(node, "vcpus")) {
        guest->is_exact = true;
        guest->cpu_percent = 100;
        guest->max_vcpus = (int)node_number(node, "vcpus", 0);
    }
    guest->without_smt = node_choice(node, "without-smt", vcpu_policy_names, guest->without_smt);
    guest->placement = node_choice(node, "placement", vcpu_placement_names, guest->placement);
    read_word(node, "cpu-model", "host-passthrough", &guest->cpu_model);
    return refuse_both(node, "cpus", "vcpus", error) &&
           refuse_both(node, "max-vcpus", "vcpus", error);
}

static bool read_company(const xmlNode *node, GuestSpec *guest, GError **error)
{
    bool fills = g_strcmp0(node_attribute(node, "guests"), "fill") == 0;
    guest->count = fills ? GUESTS_FILL : (int)node_number(node, "guests", guest->count);
    guest->neighbours = (int)node_number(node, "neighbours", guest->neighbours);
    guest->load = node_choice(node, "neighbour-load", neighbour_load_names, guest->load);
    guest->overcommit = node_number(node, "overcommit", guest->overcommit);
    guest->core_scheduling =
        node_choice(node, "core-scheduling", switch_names, guest->core_scheduling);
    return MAX(guest->count, 1) + guest->neighbours <= MOST_GUESTS ||
           node_refuse(node, NULL, error, "expected at most %d guests, with the neighbours",
                       MOST_GUESTS);
}

static bool read_memory(const xmlNode *node, GuestSpec *guest, GError **error)
{
    static const char *const page_names[] = { "none", "2M", "1G", NULL };
    static const int page_mib[] = { 0, 2, 1024 };
    if (node_attribute(node, "huge-pages"))
        guest->huge_page_mib = page_mib[node_choice(node, "huge-pages", page_names, 0)];
    if (!node_mib(node, "memory", &guest->memory_mib, error))
        return false;
    if (guest->memory_mib > 0 && guest->memory_mib < LEAST_MEMORY_MIB)
        return node_refuse(node, "memory", error,
                           "a guest cannot boot in %s; expected at least %dM",
                           node_attribute(node, "memory"), LEAST_MEMORY_MIB);
    return !guest->huge_page_mib || guest->memory_mib % (uint64_t)guest->huge_page_mib == 0 ||
           node_refuse(node, NULL, error,
                       "the memory is no whole number of huge pages; expected a multiple of %dM",
                       guest->huge_page_mib);
}

/* The schema allows a number, or "auto", which gives `automatic`. */
static void read_count(const xmlNode *node, const char *attribute, int automatic, int *count)
{
    bool is_automatic = g_strcmp0(node_attribute(node, attribute), "auto") == 0;
    *count = is_automatic ? automatic : (int)node_number(node, attribute, *count);
}

static void read_backends(const xmlNode *node, GuestSpec *guest)
{
    static const char *const vhost_names[] = {
        [SWITCH_AS_FOUND] = "auto", [SWITCH_ON] = "on", [SWITCH_OFF] = "off", NULL
    };
    read_word(node, "qemu", "usual", &guest->qemu);
    read_count(node, "io-threads", IO_THREADS_AUTO, &guest->io_threads);
    read_count(node, "disk-queues", 0, &guest->disk_queues);
    read_count(node, "net-queues", 0, &guest->net_queues);
    guest->vhost = node_choice(node, "vhost", vhost_names, guest->vhost);
}

bool guest_spec_read(const xmlNode *node, GuestSpec *guest, GError **error)
{
    if (!read_cpus(node, guest, error) || !read_company(node, guest, error) ||
        !read_memory(node, guest, error))
        return false;
    read_backends(node, guest);
    read_word(node, "machine", NULL, &guest->machine);
    read_word(node, "disk-cache", NULL, &guest->disk_cache);
    read_word(node, "disk-io", NULL, &guest->disk_io);
    if (node_attribute(node, "network") || node_attribute(node, "bridge"))
        guest->network = guest->bridge = NULL;
    read_word(node, "network", "none", &guest->network);
    read_word(node, "bridge", NULL, &guest->bridge);
    bool is_direct = g_strcmp0(guest->disk_cache, "none") == 0 ||
                     g_strcmp0(guest->disk_cache, "directsync") == 0;
    if (g_strcmp0(guest->disk_io, "native") == 0 && !is_direct)
        return node_refuse(node, NULL, error,
                           "disk-io=\"native\" needs a disk-cache of none or directsync, not %s",
                           guest->disk_cache);
    return refuse_both(node, "network", "bridge", error);
}

void guest_spec_fit_host(GuestSpec *guest)
{
    guest->huge_page_mib = 0;
    guest->qemu = NULL;
    guest->core_scheduling = SWITCH_AS_FOUND;
}

const char *guest_spec_find_device(const xmlNode *node)
{
    static const char *const devices[] = {
        "huge-pages",  "machine",    "cpu-model",       "disk-cache", "disk-io",
        "network",     "bridge",     "core-scheduling", "qemu",       "io-threads",
        "disk-queues", "net-queues", "vhost",           NULL
    };
    for_each_text(device, devices)
        if (node_attribute(node, device))
            return device;
    return NULL;
}

static const char *read_path(const Document *document, const xmlNode *node, const char *attribute)
{
    const char *value = node_attribute(node, attribute);
    if (!value)
        return NULL;
    g_autofree char *path = g_str_has_prefix(value, "~/")
                                ? g_build_filename(g_get_home_dir(), value + 1, NULL)
                                : source_resolve(document->name, value);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    return g_intern_string(absolute);
}

/* What <image> and <windows> have in common. */
static bool read_original(const Document *document, const xmlNode *node, ImageSpec *image,
                          GError **error)
{
    const char *template = node_attribute(node, "template");
    image->is_template = template != NULL;
    image->original = template ? g_intern_string(template) : read_path(document, node, "file");
    image->is_uefi = g_strcmp0(node_attribute(node, "firmware"), "uefi") == 0;
    read_word(node, "user", NULL, &image->user);
    image->key_path = read_path(document, node, "key");
    return refuse_both(node, "file", "template", error) &&
           refuse_both(node, "template", "firmware", error) &&
           node_duration(node, "boot-limit", &image->boot_limit_s, error);
}

static bool read_own_image(const Document *document, const xmlNode *node, ImageSpec *image,
                           GError **error)
{
    const char *template = node_attribute(node, "template");
    if (!template && !node_attribute(node, "file"))
        return node_refuse(node, NULL, error, "<image> needs the attribute 'file' or 'template'");
    if (template && !node_attribute(node, "user"))
        return node_refuse(node, NULL, error,
                           "a template needs the SSH login to use; add user=\"NAME\"");
    const char *packages = node_attribute(node, "packages");
    image->user = "root";
    /* A copy of a real machine would meet the world with that machine's identity. */
    image->may_install = packages ? g_str_equal(packages, "install") : !template;
    return read_original(document, node, image, error) && refuse_both(node, "file", "key", error);
}

bool image_specs_read(const Document *document, Study *study, GError **error)
{
    const xmlNode *guest = node_child(document->root, "guest");
    const xmlNode *own = node_child(document->root, "image");
    study->image = (ImageSpec){ .suite = own ? NULL : IMAGE_USUAL_SUITE };
    read_word(guest, "suite", NULL, &study->image.suite);
    if (own && node_attribute(guest, "suite"))
        return node_refuse(guest, "suite", error,
                           "suite is for the image that vmtax builds, and the study has an "
                           "<image>; remove one");
    if (own && !read_own_image(document, own, &study->image, error))
        return false;

    const xmlNode *windows = node_child(document->root, "windows");
    study->windows = (ImageSpec){ .user = "Administrator", .settle_s = WINDOWS_SETTLE_S };
    read_word(windows, "disk-bus", NULL, &study->windows.disk_bus);
    return read_original(document, windows, &study->windows, error) &&
           refuse_both(windows, "template", "disk-bus", error) &&
           node_duration(windows, "settle", &study->windows.settle_s, error);
}

bool guest_spec_has_several(const GuestSpec *guest)
{
    return guest->count == GUESTS_FILL || guest->count + guest->neighbours > 1;
}

static bool have_same_company(const GuestSpec *first, const GuestSpec *second)
{
    return first->count == second->count && first->neighbours == second->neighbours &&
           (first->neighbours == 0 || first->load == second->load) &&
           (!guest_spec_has_several(first) || first->overcommit == second->overcommit);
}

bool guests_are_sized_alike(const GuestSpec *first, const GuestSpec *second)
{
    return have_same_company(first, second) && first->cpu_percent == second->cpu_percent &&
           first->max_vcpus == second->max_vcpus && first->without_smt == second->without_smt &&
           first->placement == second->placement && first->memory_mib == second->memory_mib;
}

bool guests_are_alike(const GuestSpec *first, const GuestSpec *second)
{
    return guests_are_sized_alike(first, second) && first->huge_page_mib == second->huge_page_mib &&
           first->core_scheduling == second->core_scheduling &&
           g_strcmp0(first->qemu, second->qemu) == 0 && first->io_threads == second->io_threads &&
           first->disk_queues == second->disk_queues && first->net_queues == second->net_queues &&
           first->vhost == second->vhost && g_strcmp0(first->machine, second->machine) == 0 &&
           g_strcmp0(first->cpu_model, second->cpu_model) == 0 &&
           g_strcmp0(first->disk_cache, second->disk_cache) == 0 &&
           g_strcmp0(first->disk_io, second->disk_io) == 0 &&
           g_strcmp0(first->network, second->network) == 0 &&
           g_strcmp0(first->bridge, second->bridge) == 0;
}
