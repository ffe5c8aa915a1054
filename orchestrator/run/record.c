#include "run/record.h"

#include "base/base.h"
#include "base/progress.h"
#include "run/sharing.h"
#include "store/manage.h"

static WorkloadSpec describe_workload(const Study *study, const Workload *workload, Arena *arena)
{
    WorkloadSpec spec = { .name = workload->name, .hash = workload->hash };
    if (workload->size != study->method.size)
        spec.size = workload_size_names[workload->size];
    const TextMap hashes = arena_keep_json(arena, json_object());
    for (const Workload *each = workload; each; each = each->next) {
        for_each(const WorkloadFile, file, each->files) {
            if (!file->is_copied)
                continue;
            g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, file->content);
            text_map_set(hashes, file->name, hash);
            spec.copied = hashes;
        }
    }
    if (spec.copied.json)
        spec.lineage = arena_keep(arena, workload_compute_lineage(workload));
    return spec;
}

static void describe_count(TextMap devices, const char *name, int count, int automatic)
{
    g_autofree char *text = g_strdup_printf("%d", count);
    text_map_set(devices, name, count == automatic ? "auto" : text);
}

TextMap record_describe_devices(const GuestSpec *guest, Arena *arena)
{
    const TextMap devices = arena_keep_json(arena, json_object());
    const char *huge_pages = guest->huge_page_mib == 2 ? "2M" : "1G";
    text_map_set(devices, "huge_pages", guest->huge_page_mib ? huge_pages : "none");
    text_map_set(devices, "machine", text_or(guest->machine, "usual"));
    text_map_set(devices, "cpu_model", text_or(guest->cpu_model, "host-passthrough"));
    text_map_set(devices, "disk_cache", guest->disk_cache);
    text_map_set(devices, "disk_io", guest->disk_io);
    text_map_set(devices, "network", text_or(guest->network, "none"));
    text_map_set(devices, "bridge", text_or(guest->bridge, "none"));
    text_map_set(devices, "qemu", text_or(guest->qemu, "usual"));
    describe_count(devices, "io_threads", guest->io_threads, IO_THREADS_AUTO);
    describe_count(devices, "disk_queues", guest->disk_queues, 0);
    describe_count(devices, "net_queues", guest->net_queues, 0);
    text_map_set(devices, "vhost",
                 guest->vhost == SWITCH_AS_FOUND ? "auto" : switch_names[guest->vhost]);
    if (guest->core_scheduling != SWITCH_AS_FOUND)
        text_map_set(devices, "core_scheduling", switch_names[guest->core_scheduling]);
    return devices;
}

const char *const *record_describe_cores(const Layout *layout, Arena *arena)
{
    g_autoptr(GArray) taken = layout_cores(layout);
    const char **cores = arena_array(arena, const char *, taken->len + 1);
    for (guint i = 0; i < taken->len; i++)
        cores[i] = arena_keep(arena, cpuset_format(&g_array_index(taken, Core, i).threads));
    return cores;
}

static ConfigurationSpec describe_configuration(const Plan *plan,
                                                const Configuration *configuration, Arena *arena)
{
    const Layout *layout = plan_layout(plan, configuration);
    const Placement *placement = layout->guests->pdata[0];
    CellRecord *cells = arena_array(arena, CellRecord, placement->cells->len);
    for (guint i = 0; i < placement->cells->len; i++) {
        const GuestCell *cell = &g_array_index(placement->cells, GuestCell, i);
        cells[i] = (CellRecord){ cell->host_node, (int64_t)cell->memory_mib };
    }
    /* The flush mode and SMT are always named, and the other knobs where they are set. */
    const KnobValue *values = configuration->setting.values;
    const TextMap setting = arena_keep_json(arena, json_object());
    knob_foreach(id)
        if (id < KNOB_FIRST_PLAIN || values[id] != KNOB_AS_FOUND)
            text_map_set(setting, knob_table[id].name, knob_format(id, values[id]).text);
    const TextMap system = arena_keep_json(arena, json_object());
    text_map_set(system, "system", configuration->system->name);
    text_map_set(system, "kva_shadow", switch_names[configuration->windows.kva_shadow]);
    text_map_set(system, "spectre_v2", switch_names[configuration->windows.spectre_v2]);
    return (ConfigurationSpec){
        .name = configuration->name,
        .place = place_names[configuration->place],
        .setting = setting,
        .host_parameters = TEXTS(configuration->host_parameters),
        .host_kernel = configuration->host_kernel,
        .guest_parameters = TEXTS(configuration->guest_parameters),
        .guest_kernel = configuration->guest_kernel,
        .guest_features = TEXTS(configuration->guest_features),
        .devices = record_describe_devices(&configuration->guest, arena),
        .guests = guest_spec_has_several(&configuration->guest) ? (int)layout->guests->len : 0,
        .cores = record_describe_cores(layout, arena),
        .vcpus = placement->vcpus,
        .memory_mib = (int64_t)placement->memory_mib,
        .without_smt = vcpu_policy_names[placement->without_smt],
        .system = system,
        .cells = cells,
        .cell_count = placement->cells->len,
    };
}

/* A trial boot may show fewer CPUs, so the cores of the normal boot are kept. */
static void describe_boots(const Plan *plan, RunSpec *spec, Arena *arena)
{
    CoreRecord *cores = arena_array(arena, CoreRecord, plan->usable.cores->len);
    for (guint i = 0; i < plan->usable.cores->len; i++) {
        const Core *core = &g_array_index(plan->usable.cores, Core, i);
        cores[i] = (CoreRecord){ core->node, core->package,
                                 arena_keep(arena, cpuset_format(&core->threads)) };
    }
    spec->boot_method = plan->boot_method->name;
    spec->host_cores = cores;
    spec->host_core_count = plan->usable.cores->len;
}

/* NULL where the study leaves it to the plan, and that has no boot to share. */
static const char *describe_guest_boots(const Run *run)
{
    g_auto(Sharing) sharing = sharing_plan(run->plan, run->host.found);
    GuestBoots asked = run->study->method.guest_boots;
    return sharing.has_any || asked == GUEST_BOOTS_EACH ? guest_boots_names[asked] : NULL;
}

static StudyOverrides describe_options(const Run *run)
{
    const Study *study = run->study;
    return (StudyOverrides){
        .places = TEXTS(study->chosen_places),
        .sides = TEXTS(study->chosen_sides),
        .kernels = TEXTS(study->chosen_kernels),
        .profiles = study->profiles,
        .windows = study->chosen_windows,
        .is_null = study->is_null,
        .size = workload_size_names[study->method.size],
        .rounds = study->method.rounds,
        .precision = study->method.precision,
        .budget_s = study->method.budget_s,
        .counts_exits = study->method.counts_exits,
        .guest_boots = describe_guest_boots(run),
    };
}

static RunSpec describe_run(const Run *run, Arena *arena)
{
    const Study *study = run->study;
    const RunRequest *request = &run->request;
    ConfigurationSpec *configurations =
        arena_array(arena, ConfigurationSpec, study->configurations->len);
    for (guint i = 0; i < study->configurations->len; i++)
        configurations[i] =
            describe_configuration(run->plan, study->configurations->pdata[i], arena);
    WorkloadSpec *workloads = arena_array(arena, WorkloadSpec, study->workloads->len);
    for (guint i = 0; i < study->workloads->len; i++)
        workloads[i] = describe_workload(study, study->workloads->pdata[i], arena);
    RunSpec spec = {
        .file = study->file,
        .source = study->source,
        .title = study->title,
        .options = describe_options(run),
        .connect = run->host.uri,
        .lease_s = request->lease_s,
        .suite = study->image.suite,
        .original = study->image.original,
        .configurations = configurations,
        .configuration_count = study->configurations->len,
        .workloads = workloads,
        .workload_count = study->workloads->len,
        .host = facts_describe(run->host.found, arena),
        .software = record_describe_software(run, arena),
    };
    if (request->downloads)
        spec.downloads = arena_keep(arena, g_canonicalize_filename(request->downloads, NULL));
    if (run->plan->boot_method)
        describe_boots(run->plan, &spec, arena);
    return spec;
}

SoftwareRecord record_describe_software(const Run *run, Arena *arena)
{
    const Facts *found = run->host.found;
    const Hypervisor *hypervisor = run->host.hypervisor;
    SoftwareRecord software = { .vmtax = VMTAX_VERSION,
                                .kernel = found->kernel,
                                .microcode = found->microcode };
    if (hypervisor) {
        software.qemu = hypervisor->qemu_version;
        software.libvirt = hypervisor->libvirt_version;
        software.all = arena_keep_json(arena, json_object());
        for_each(const QemuBinary, binary, hypervisor->other_qemus) {
            g_autofree char *name = g_strconcat(OTHER_QEMU_PREFIX, binary->path, NULL);
            text_map_set(software.all, name, binary->identity);
        }
    }
    if (hypervisor && run->image)
        software.guest_kernel = run->image->kernel_release;
    sources_foreach(source, &run->plan->sources)
        if (source->kind->record)
            source->kind->record(source, &software, arena);
    return software;
}

bool record_warn(const Run *run, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    progress_tell(PROGRESS_WARNING, "%s", warning);
    return store_add_warning(run->store, run->number, warning, error);
}

/* A row's name does not tell its size. */
static bool note_other_sizes(const Run *run, GError **error)
{
    const RunSpec *spec = run->spec;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < spec->workload_count; i++)
        if (spec->workloads[i].size)
            text_append_item(names, ", ", "%s (%s)", spec->workloads[i].name,
                             spec->workloads[i].size);
    return names->len == 0 ||
           record_warn(run, error, "These workloads have another size than %s: %s.",
                       spec->options.size, names->str);
}

/* The label was free when the run was asked for. That it is not any more is not worth the run. */
static void give_label(const Run *run)
{
    g_autoptr(GError) problem = NULL;
    if (run->request.label &&
        !store_label_run(run->store, run->number, run->request.label, &problem))
        progress_tell(PROGRESS_WARNING, "this run gets no label: %s", problem->message);
}

bool record_start(Run *run, GError **error)
{
    const Study *study = run->study;
    g_auto(Arena) arena = { 0 };
    const RunSpec spec = describe_run(run, &arena);
    g_autoptr(json_t) resolved_study = run_spec_write(&spec);
    g_autoptr(json_t) software = run_spec_write_software(&spec.software);
    run->spec = run_spec_read(resolved_study, software);
    const RunRecord record = {
        .uuid = run->uuid,
        .host_uuid = run->host.found->machine_id,
        .host_name = run->host.found->name,
        .study = study->name,
        .baseline = study->baseline->name,
        .image_hash = run->image ? run->image->hash : NULL,
        .seed = run->request.seed,
        .precision = study->method.precision,
        .emulated = run->is_emulated,
        .resolved_study = resolved_study,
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
        workloads[i] = ((const Workload *)study->workloads->pdata[i])->name;
    if (!store_begin_run(run->store, &record, configurations, count, workloads, &run->number,
                         error) ||
        !store_set_classes(run->store, run->number, study->workloads, error))
        return false;
    give_label(run);

    g_auto(GStrv) warnings = plan_warnings(run->plan, run->host.found);
    for (char **warning = warnings; *warning; warning++)
        if (!record_warn(run, error, "%s", *warning))
            return false;
    if (!note_other_sizes(run, error))
        return false;
    return !run->why_no_peer ||
           record_warn(run, error, "The workloads that cross virtio-net are left out, since %s.",
                       run->why_no_peer);
}
