#include "run/record.h"

#include "base/json.h"
#include "base/progress.h"

static json_t *hash_copied_files(const Workload *workload)
{
    json_t *hashes = json_object();
    for (const Workload *each = workload; each; each = each->on_windows) {
        for (guint i = 0; i < each->files->len; i++) {
            const WorkloadFile *file = each->files->pdata[i];
            if (!file->is_copied)
                continue;
            g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->content);
            json_object_set_new(hashes, file->name, json_string(hash));
        }
    }
    return hashes;
}

static json_t *describe_workloads(const Study *study)
{
    json_t *workloads = json_array();
    for (guint i = 0; i < study->workloads->len; i++) {
        const Workload *workload = study->workloads->pdata[i];
        json_t *entry =
            json_pack("{s:o, s:s}", "name", json_text(workload->name), "hash", workload->hash);
        g_autoptr(json_t) copied = hash_copied_files(workload);
        if (json_object_size(copied) > 0) {
            g_autofree char *lineage = workload_compute_lineage(workload);
            json_object_set_new(entry, "lineage", json_string(lineage));
            json_object_set(entry, "copied", copied);
        }
        json_array_append_new(workloads, entry);
    }
    return workloads;
}

static json_t *describe_list(GStrv words)
{
    return json_text_array((const char *const *)words);
}

json_t *record_describe_devices(const GuestSpec *guest)
{
    return json_pack("{s:s, s:s, s:s, s:s, s:s, s:s, s:s}", "huge_pages",
                     guest->huge_page_mib == 0   ? "none"
                     : guest->huge_page_mib == 2 ? "2M"
                                                 : "1G",
                     "machine", guest->machine ? guest->machine : "usual", "cpu_model",
                     guest->cpu_model ? guest->cpu_model : "host-passthrough", "disk_cache",
                     guest->disk_cache, "disk_io", guest->disk_io, "network",
                     guest->network ? guest->network : "none", "bridge",
                     guest->bridge ? guest->bridge : "none");
}

static json_t *describe_cells(const Placement *placement)
{
    json_t *cells = json_array();
    for (guint i = 0; i < placement->cells->len; i++) {
        const GuestCell *cell = &g_array_index(placement->cells, GuestCell, i);
        json_array_append_new(cells, json_pack("{s:i, s:I}", "node", cell->host_node, "memory_mib",
                                               (json_int_t)cell->memory_mib));
    }
    return cells;
}

void record_read_memory(const json_t *resolved_study, Study *study)
{
    const json_t *configurations = json_object_get(resolved_study, "configurations");
    for (guint i = 0; i < study->configurations->len; i++) {
        GuestSpec *guest = &((Configuration *)study->configurations->pdata[i])->guest;
        const json_t *recorded = json_object_get(json_array_get(configurations, i), "guest");
        const json_t *cells = json_object_get(recorded, "cells");
        guest->memory_mib = json_integer_value(json_object_get(recorded, "memory_mib"));
        guest->cell_mib = g_array_new(false, false, sizeof(uint64_t));
        for (size_t j = 0; j < json_array_size(cells); j++) {
            uint64_t mib =
                json_integer_value(json_object_get(json_array_get(cells, j), "memory_mib"));
            g_array_append_val(guest->cell_mib, mib);
        }
    }
}

static json_t *describe_guest(const Preflight *preflight, const Configuration *configuration)
{
    const Placement *placement = preflight_placement(preflight, configuration);
    json_t *guest = record_describe_devices(&configuration->guest);
    json_object_update_new(
        guest, json_pack("{s:o, s:i, s:I, s:s}", "cores", record_describe_cores(placement), "vcpus",
                         placement->vcpus, "memory_mib", (json_int_t)placement->memory_mib,
                         "without_smt", vcpu_policy_names[placement->without_smt]));
    json_object_update_new(
        guest, json_pack("{s:s, s:s, s:s}", "system", system_names[configuration->system],
                         "kva_shadow", switch_names[configuration->windows.kva_shadow],
                         "spectre_v2", switch_names[configuration->windows.spectre_v2]));
    json_object_set_new(guest, "cells", describe_cells(placement));
    return guest;
}

static json_t *describe_configurations(const Preflight *preflight)
{
    const Study *study = preflight->study;
    json_t *configurations = json_array();
    for (guint i = 0; i < study->configurations->len; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        json_array_append_new(
            configurations,
            json_pack("{s:o, s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "name",
                      json_text(configuration->name), "place", place_names[configuration->place],
                      "flush", flush_mode_names[configuration->setting.values[KNOB_FLUSH]], "smt",
                      smt_mode_names[configuration->setting.values[KNOB_SMT]], "host_parameters",
                      describe_list(configuration->host_parameters), "host_kernel",
                      json_text(configuration->host_kernel), "guest_parameters",
                      describe_list(configuration->guest_parameters), "guest_kernel",
                      json_text(configuration->guest_kernel), "guest_features",
                      describe_list(configuration->guest_features), "guest",
                      describe_guest(preflight, configuration)));
    }
    return configurations;
}

json_t *record_describe_cores(const Placement *placement)
{
    json_t *cores = json_array();
    for (guint i = 0; i < placement->cores->len; i++) {
        g_autofree char *threads = cpuset_format(&g_array_index(placement->cores, Core, i).threads);
        json_array_append_new(cores, json_text(threads));
    }
    return cores;
}

static json_t *describe_topology(const Preflight *preflight)
{
    Topology usable = preflight_usable_topology(preflight);
    json_t *cores = json_array();
    for (guint i = 0; i < usable.cores->len; i++) {
        const Core *core = &g_array_index(usable.cores, Core, i);
        g_autofree char *threads = cpuset_format(&core->threads);
        json_array_append_new(cores, json_pack("[i, i, s]", core->node, core->package, threads));
    }
    topology_clear(&usable);
    return cores;
}

static void read_topology(const json_t *resolved_study, Topology *topology)
{
    const json_t *cores = json_object_get(json_object_get(resolved_study, "boots"), "cores");
    *topology = (Topology){ .cores = g_array_new(false, false, sizeof(Core)) };
    for (size_t i = 0; i < json_array_size(cores); i++) {
        Core core = { 0 };
        const char *threads = "";
        json_unpack(json_array_get(cores, i), "[i, i, s]", &core.node, &core.package, &threads);
        cpuset_parse(threads, &core.threads, NULL);
        topology->online = cpuset_union(&topology->online, &core.threads);
        g_array_append_val(topology->cores, core);
    }
}

static void add_core(GArray *cores, const Topology *topology, const char *list)
{
    CpuSet threads = { 0 };
    if (!list || !cpuset_parse(list, &threads, NULL))
        return;
    for (guint i = 0; i < topology->cores->len; i++) {
        const Core *core = &g_array_index(topology->cores, Core, i);
        if (cpuset_equal(&core->threads, &threads))
            g_array_append_vals(cores, core, 1);
    }
}

GPtrArray *record_read_cores(const json_t *resolved_study, Topology *topology)
{
    read_topology(resolved_study, topology);
    const json_t *configurations = json_object_get(resolved_study, "configurations");
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < json_array_size(configurations); i++) {
        const json_t *guest = json_object_get(json_array_get(configurations, i), "guest");
        const json_t *lists = json_object_get(guest, "cores");
        GArray *cores = g_array_new(false, false, sizeof(Core));
        g_ptr_array_add(all, cores);
        for (size_t j = 0; j < json_array_size(lists); j++)
            add_core(cores, topology, json_string_value(json_array_get(lists, j)));
        if (cores->len == 0 || cores->len != json_array_size(lists))
            return NULL;
    }
    return g_steal_pointer(&all);
}

static const char *found_text(const json_t *resolved_study, const char *key)
{
    const json_t *text = json_object_get(json_object_get(resolved_study, "host_as_found"), key);
    return json_is_string(text) ? json_string_value(text) : "";
}

NormalBoot record_normal_boot(const json_t *resolved_study)
{
    return (NormalBoot){ found_text(resolved_study, "kernel"),
                         found_text(resolved_study, "command_line"),
                         found_text(resolved_study, "smt_control"),
                         found_text(resolved_study, "flush_mode"),
                         found_text(resolved_study, "nx_huge_pages") };
}

static json_t *describe_boots(const Preflight *preflight)
{
    if (!preflight->boot_method)
        return json_null();
    return json_pack("{s:s, s:o}", "method", preflight->boot_method->name, "cores",
                     describe_topology(preflight));
}

static json_t *describe_study(const Run *run)
{
    const Study *study = run->study;
    json_t *method =
        json_pack("{s:s, s:i, s:f, s:I}", "size", workload_size_names[study->method.size], "rounds",
                  study->method.rounds, "precision", study->method.precision, "budget_s",
                  (json_int_t)study->method.budget_s);
    bool is_built = study->image.kind == IMAGE_BUILT;
    json_t *image = json_pack("{s:s?, s:o}", "suite", is_built ? study->image.suite : NULL,
                              "original", json_text(study->image.original));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
                     "profiles", json_text(study->profiles), "source", json_text(study->source),
                     "file", json_text(study->file), "places", describe_list(study->chosen_places),
                     "sides", describe_list(study->chosen_sides), "kernels",
                     describe_list(study->chosen_kernels), "boots", describe_boots(run->preflight),
                     "connect", json_text(run->request->uri), "method", method, "image", image,
                     "configurations", describe_configurations(run->preflight), "workloads",
                     describe_workloads(study), "host_as_found",
                     facts_to_json(run->preflight->found));
}

json_t *record_describe_software(const RunRequest *request)
{
    const Facts *found = request->preflight->found;
    const Hypervisor *hypervisor = request->preflight->hypervisor;
    json_t *software =
        json_pack("{s:s, s:o, s:o}", "vmtax", VMTAX_VERSION, "kernel", json_text(found->kernel),
                  "microcode", json_text(found->microcode));
    if (hypervisor) {
        json_object_set_new(software, "qemu", json_text(hypervisor->qemu_version));
        json_object_set_new(software, "libvirt", json_text(hypervisor->libvirt_version));
    }
    if (hypervisor && request->image)
        json_object_set_new(software, "guest_kernel", json_text(request->image->kernel_release));
    const Original *windows = &request->preflight->windows;
    if (windows->stamp) {
        g_autofree char *disk = g_strdup_printf("%s (%s)", windows->disk_path, windows->stamp);
        json_object_set_new(software, "windows_image", json_text(disk));
    }
    return software;
}

bool run_warn(const Run *run, const char *warning, GError **error)
{
    progress_tell(PROGRESS_WARNING, "%s", warning);
    return store_add_warning(run->store, run->number, warning, error);
}

static bool record_warnings(const Run *run, GError **error)
{
    g_auto(GStrv) warnings =
        preflight_warnings(run->preflight, run->hypervisor ? run->hypervisor->why_emulated : NULL);
    for (char **warning = warnings; *warning; warning++)
        if (!run_warn(run, *warning, error))
            return false;
    if (!run->why_no_peer)
        return true;
    g_autofree char *left_out = g_strdup_printf(
        "The workloads that cross virtio-net are left out, since %s.", run->why_no_peer);
    return run_warn(run, left_out, error);
}

/* These leave the study as it is, but the command that repeats the run needs them. */
static void describe_request(const RunRequest *request, json_t *resolved_study)
{
    if (request->downloads) {
        g_autofree char *directory = g_canonicalize_filename(request->downloads, NULL);
        json_object_set_new(resolved_study, "downloads", json_text(directory));
    }
    if (request->lease_s > 0)
        json_object_set_new(resolved_study, "lease_s", json_integer(request->lease_s));
}

bool record_start(Run *run, GError **error)
{
    const Study *study = run->study;
    run->resolved_study = describe_study(run);
    json_object_set_new(run->resolved_study, "title", json_text(study->title));
    json_object_set_new(run->resolved_study, "null", json_boolean(study->is_null));
    json_object_set_new(run->resolved_study, "windows", json_text(study->chosen_windows));
    describe_request(run->request, run->resolved_study);
    g_autoptr(json_t) software = record_describe_software(run->request);
    const RunRecord record = {
        .uuid = run->uuid,
        .host_uuid = run->preflight->found->machine_id,
        .host_name = run->preflight->found->name,
        .study = study->name,
        .baseline = study->baseline->name,
        .image_hash = run->image ? run->image->hash : NULL,
        .seed = run->seed,
        .precision = study->method.precision,
        .emulated = run->emulated,
        .resolved_study = run->resolved_study,
        .software = software,
    };
    guint count = study->configurations->len;
    g_autofree ConfigurationRecord *configurations = g_new0(ConfigurationRecord, count);
    for (guint i = 0; i < count; i++) {
        const Configuration *configuration = study->configurations->pdata[i];
        configurations[i] =
            (ConfigurationRecord){ .name = configuration->name, .place = configuration->place };
    }
    g_autofree const char **workloads = g_new0(const char *, study->workloads->len + 1);
    for (guint i = 0; i < study->workloads->len; i++)
        workloads[i] = run->workloads[i].workload->name;
    return store_begin_run(run->store, &record, configurations, count, workloads, &run->number,
                           error) &&
           record_warnings(run, error);
}
