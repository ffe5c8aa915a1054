/* The keys of a run's record. The order of the rows is that of the JSON, which scripts may read. */
#include "store/run-spec.h"

#include <string.h>

static const JsonField core_fields[] = {
    { JSON_FIELD(CoreRecord, node, NULL) },
    { JSON_FIELD(CoreRecord, package, NULL) },
    { JSON_FIELD(CoreRecord, threads, NULL) },
    { 0 },
};

static const JsonField cell_fields[] = {
    { JSON_FIELD(CellRecord, node, "node") },
    { JSON_FIELD(CellRecord, memory_mib, "memory_mib") },
    { 0 },
};

static const JsonField guest_fields[] = {
    { JSON_FIELD(ConfigurationSpec, devices, NULL) },
    { JSON_FIELD(ConfigurationSpec, guests, "guests"), .is_optional = true },
    { JSON_FIELD(ConfigurationSpec, cores, "cores") },
    { JSON_FIELD(ConfigurationSpec, vcpus, "vcpus") },
    { JSON_FIELD(ConfigurationSpec, memory_mib, "memory_mib") },
    { JSON_FIELD(ConfigurationSpec, without_smt, "without_smt") },
    { JSON_FIELD(ConfigurationSpec, system, NULL) },
    { ARRAY_FIELD(ConfigurationSpec, cells, cell_count, "cells", cell_fields) },
    { 0 },
};

static const JsonField configuration_fields[] = {
    { JSON_FIELD(ConfigurationSpec, name, "name") },
    { JSON_FIELD(ConfigurationSpec, place, "place") },
    { JSON_FIELD(ConfigurationSpec, setting, NULL) },
    { JSON_FIELD(ConfigurationSpec, host_parameters, "host_parameters") },
    { JSON_FIELD(ConfigurationSpec, host_kernel, "host_kernel") },
    { JSON_FIELD(ConfigurationSpec, guest_parameters, "guest_parameters") },
    { JSON_FIELD(ConfigurationSpec, guest_kernel, "guest_kernel") },
    { JSON_FIELD(ConfigurationSpec, guest_features, "guest_features") },
    { FIELD_GROUP("guest", guest_fields) },
    { 0 },
};

static const JsonField workload_fields[] = {
    { JSON_FIELD(WorkloadSpec, name, "name") },
    { JSON_FIELD(WorkloadSpec, hash, "hash") },
    { JSON_FIELD(WorkloadSpec, size, "size"), .is_optional = true },
    { JSON_FIELD(WorkloadSpec, lineage, "lineage"), .is_optional = true },
    { JSON_FIELD(WorkloadSpec, copied, "copied"), .is_optional = true },
    { 0 },
};

static const JsonField boot_fields[] = {
    { JSON_FIELD(RunSpec, boot_method, "method") },
    { ARRAY_FIELD(RunSpec, host_cores, host_core_count, "cores", core_fields), .has_tuples = true },
    { 0 },
};

static const JsonField method_fields[] = {
    { JSON_FIELD(RunSpec, options.size, "size") },
    { JSON_FIELD(RunSpec, options.rounds, "rounds") },
    { JSON_FIELD(RunSpec, options.precision, "precision") },
    { JSON_FIELD(RunSpec, options.budget_s, "budget_s") },
    { JSON_FIELD(RunSpec, options.counts_exits, "count_exits"), .is_optional = true },
    { JSON_FIELD(RunSpec, options.guest_boots, "guest_boots"), .is_optional = true },
    { 0 },
};

static const JsonField image_fields[] = {
    { JSON_FIELD(RunSpec, suite, "suite") },
    { JSON_FIELD(RunSpec, original, "original") },
    { 0 },
};

static const JsonField measured_fields[] = {
    { JSON_FIELD(RunSpec, options.profiles, "profiles") },
    { JSON_FIELD(RunSpec, source, "source") },
    { JSON_FIELD(RunSpec, file, "file") },
    { JSON_FIELD(RunSpec, options.places, "places") },
    { JSON_FIELD(RunSpec, options.sides, "sides") },
    { JSON_FIELD(RunSpec, options.kernels, "kernels") },
    { FIELD_GROUP("boots", boot_fields), .is_nullable = true },
    { JSON_FIELD(RunSpec, connect, "connect") },
    { FIELD_GROUP("method", method_fields) },
    { FIELD_GROUP("image", image_fields) },
    { ARRAY_FIELD(RunSpec, configurations, configuration_count, "configurations",
                  configuration_fields) },
    { ARRAY_FIELD(RunSpec, workloads, workload_count, "workloads", workload_fields) },
    { STRUCT_FIELD(RunSpec, host, "host_as_found", facts_record_fields) },
    { JSON_FIELD(RunSpec, title, "title") },
    { JSON_FIELD(RunSpec, options.is_null, "null") },
    { JSON_FIELD(RunSpec, options.windows, "windows") },
    { JSON_FIELD(RunSpec, downloads, "downloads"), .is_optional = true },
    { JSON_FIELD(RunSpec, lease_s, "lease_s"), .is_optional = true },
    { 0 },
};

static const JsonField spec_fields[] = {
    { FIELD_GROUP(NULL, measured_fields), .is_optional = true },
    { JSON_FIELD(RunSpec, rest_of_title, "rest_of_title"), .is_optional = true },
    { 0 },
};

static const JsonField software_fields[] = {
    { JSON_FIELD(SoftwareRecord, vmtax, "vmtax") },
    { JSON_FIELD(SoftwareRecord, kernel, "kernel") },
    { JSON_FIELD(SoftwareRecord, microcode, "microcode") },
    { JSON_FIELD(SoftwareRecord, qemu, "qemu"), .is_optional = true },
    { JSON_FIELD(SoftwareRecord, libvirt, "libvirt"), .is_optional = true },
    { JSON_FIELD(SoftwareRecord, guest_kernel, "guest_kernel"), .is_optional = true },
    { JSON_FIELD(SoftwareRecord, windows_image, "windows_image"), .is_optional = true },
    { JSON_FIELD(SoftwareRecord, all, NULL) },
    { 0 },
};

RunSpec *run_spec_read(json_t *resolved_study, json_t *software)
{
    RunSpec *spec = g_rc_box_new0(RunSpec);
    Arena *arena = &spec->arena;
    arena_keep_json(arena, json_incref(resolved_study));
    arena_keep_json(arena, json_incref(software));
    fields_read(spec_fields, resolved_study, spec, arena);
    fields_read(software_fields, software, &spec->software, arena);

    const char **configurations = arena_array(arena, const char *, spec->configuration_count + 1);
    for (guint i = 0; i < spec->configuration_count; i++)
        configurations[i] = spec->configurations[i].name;
    const char **workloads = arena_array(arena, const char *, spec->workload_count + 1);
    for (guint i = 0; i < spec->workload_count; i++)
        workloads[i] = spec->workloads[i].name;
    spec->options.configurations = configurations;
    spec->options.workload_names = workloads;
    return spec;
}

RunSpec *run_spec_ref(RunSpec *spec)
{
    return g_rc_box_acquire(spec);
}

static void clear_spec(gpointer spec)
{
    arena_clear(&((RunSpec *)spec)->arena);
}

void run_spec_unref(RunSpec *spec)
{
    if (spec)
        g_rc_box_release_full(spec, clear_spec);
}

json_t *run_spec_write(const RunSpec *spec)
{
    return fields_write(spec_fields, spec);
}

json_t *run_spec_write_software(const SoftwareRecord *software)
{
    return fields_write(software_fields, software);
}

const char *run_spec_common_size(const RunSpec *spec)
{
    for (guint i = 0; i < spec->workload_count; i++)
        if (spec->workloads[i].size)
            return NULL;
    return spec->options.size;
}

char *run_spec_other_qemu(const RunSpec *spec, const ConfigurationSpec *configuration)
{
    const char *path = text_map_get(configuration->devices, "qemu");
    g_autofree char *name = g_strconcat(OTHER_QEMU_PREFIX, path, NULL);
    const char *identity = text_map_get(spec->software.all, name);
    return identity ? g_strndup(identity, strcspn(identity, ",")) : NULL;
}

const WorkloadSpec *run_spec_workload(const RunSpec *spec, const char *name)
{
    static const WorkloadSpec unknown;
    for (guint i = 0; i < spec->workload_count; i++)
        if (g_strcmp0(spec->workloads[i].name, name) == 0)
            return &spec->workloads[i];
    return &unknown;
}
