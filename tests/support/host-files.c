#include "support/host-files.h"

#include "base/error.h"
#include "host/facts.h"
#include "host/snapshot.h"

#include <string.h>

#define PLENTY_MIB (1024 * 1024)

void host_files_set(GHashTable *files, const char *path, const char *content)
{
    g_hash_table_insert(files, g_strdup(path), g_strdup(content));
}

GHashTable *host_files_load(const char *name)
{
    g_autofree char *path = g_strdup_printf("tests/fixtures/hosts/%s.txt", name);
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    g_file_get_contents(path, &text, NULL, &error);
    g_assert_no_error(error);

    GHashTable *files = snapshot_parse(path, text, &error);
    g_assert_no_error(error);
    return files;
}

void host_files_set_node(GHashTable *files, int node, const char *cpus, int free_mib)
{
    long kib = free_mib * 1024L;
    g_hash_table_insert(files, g_strdup_printf(NODE_DIRECTORY "/node%d/cpulist", node),
                        g_strdup(cpus));
    g_hash_table_insert(files, g_strdup_printf(NODE_DIRECTORY "/node%d/meminfo", node),
                        g_strdup_printf("Node %d MemTotal: %ld kB\nNode %d MemFree: %ld kB", node,
                                        2 * kib, node, kib));
}

static gboolean describes_topology(void *path, void *content G_GNUC_UNUSED,
                                   void *unused G_GNUC_UNUSED)
{
    return strstr(path, "/topology/") || strstr(path, "/node/") || strstr(path, "meminfo");
}

static CpuSet threads_of_core(const HostShape *shape, int node, int core)
{
    CpuSet threads = { 0 };
    int big_cores = shape->nodes * shape->cores_per_node;
    int index = node * shape->cores_per_node + core;
    if (core >= shape->cores_per_node)
        cpuset_add(&threads, big_cores * shape->threads + node * shape->small_cores_per_node +
                                 core - shape->cores_per_node);
    else
        for (int i = 0; i < shape->threads; i++)
            cpuset_add(&threads, shape->adjacent_siblings ? index * shape->threads + i
                                                          : index + i * big_cores);
    return threads;
}

static void set_core(GHashTable *files, const CpuSet *threads, int package)
{
    cpuset_foreach(cpu, threads) {
        g_hash_table_insert(
            files, g_strdup_printf(CPU_DIRECTORY "/cpu%d/topology/thread_siblings_list", cpu),
            cpuset_format(threads));
        g_hash_table_insert(
            files, g_strdup_printf(CPU_DIRECTORY "/cpu%d/topology/physical_package_id", cpu),
            g_strdup_printf("%d", package));
    }
}

void host_files_shape(GHashTable *files, const HostShape *shape)
{
    CpuSet online = { 0 };
    CpuSet offline = { 0 };
    bool has_siblings = false;
    g_assert_true(cpuset_parse(shape->offline ? shape->offline : "", &offline, NULL));
    g_hash_table_foreach_remove(files, describes_topology, NULL);

    for (int node = 0; node < shape->nodes; node++) {
        CpuSet cpus = { 0 };
        for (int core = 0; core < shape->cores_per_node + shape->small_cores_per_node; core++) {
            CpuSet all = threads_of_core(shape, node, core);
            CpuSet threads = cpuset_difference(&all, &offline);
            set_core(files, &threads, node);
            cpus = cpuset_union(&cpus, &threads);
            has_siblings |= cpuset_count(&threads) > 1;
        }
        g_autofree char *list = cpuset_format(&cpus);
        host_files_set_node(files, node, list,
                            shape->free_mib_per_node ? shape->free_mib_per_node : PLENTY_MIB);
        online = cpuset_union(&online, &cpus);
    }
    g_hash_table_insert(files, g_strdup(CPU_DIRECTORY "/online"), cpuset_format(&online));
    host_files_set(files, CPU_DIRECTORY "/smt/active", has_siblings ? "1" : "0");
}

Facts *host_facts(GHashTable *files)
{
    g_autoptr(GError) error = NULL;
    Facts *facts = facts_from_files(files, &error);
    g_assert_no_error(error);
    return facts;
}

Facts *host_facts_load(const char *name)
{
    g_autoptr(GHashTable) files = host_files_load(name);
    return host_facts(files);
}

Facts *host_facts_shaped(const HostShape *shape)
{
    g_autoptr(GHashTable) files = host_files_load("default");
    host_files_shape(files, shape);
    return host_facts(files);
}

void assert_cpus(const CpuSet *cpus, const char *expected)
{
    g_autofree char *list = cpuset_format(cpus);
    g_assert_cmpstr(list, ==, expected);
}

void assert_error_says(GError **error, int code, const char *part)
{
    g_assert_error(*error, VMTAX_ERROR, code);
    if (!strstr((*error)->message, part))
        g_error("'%s' is not in '%s'", part, (*error)->message);
    g_test_message("%s", (*error)->message);
    g_clear_error(error);
}
