#include "study/workload.h"

#include "base/error.h"
#include "base/text.h"
#include "base/texts.h"

static void step_free(gpointer data)
{
    Step *step = data;
    if (!step)
        return;
    g_strfreev(step->words);
    g_free(step->script);
    g_free(step);
}

static void server_free(gpointer data)
{
    Server *server = data;
    step_free(server->start);
    step_free(server->probe);
    g_free(server);
}

static void metric_free(gpointer data)
{
    Metric *metric = data;
    g_free(metric->name);
    g_free(metric->unit);
    selector_free(metric->selector);
    g_free(metric);
}

static void rule_free(gpointer data)
{
    OutputRule *rule = data;
    selector_free(rule->selector);
    g_free(rule->equals);
    g_free(rule);
}

static void file_free(gpointer data)
{
    WorkloadFile *file = data;
    g_free(file->name);
    g_bytes_unref(file->content);
    g_free(file);
}

static void install_free(gpointer data)
{
    Install *install = data;
    g_free(install->name);
    g_strfreev(install->sources);
    g_free(install->script);
    g_free(install);
}

static void reference_free(gpointer data)
{
    Reference *reference = data;
    g_free(reference->study);
    g_free(reference->result);
    g_free(reference);
}

GPtrArray *workload_files_new(void)
{
    return g_ptr_array_new_with_free_func(file_free);
}

void workload_files_add(GPtrArray *files, const char *name, GBytes *content)
{
    WorkloadFile *file = g_new(WorkloadFile, 1);
    *file = (WorkloadFile){ .name = g_strdup(name), .content = content };
    g_ptr_array_add(files, file);
}

static void choice_free(gpointer data)
{
    OptionChoice *choice = data;
    g_free(choice->name);
    g_free(choice->value);
    g_free(choice);
}

GPtrArray *option_choices_new(void)
{
    return g_ptr_array_new_with_free_func(choice_free);
}

void option_choices_add(GPtrArray *choices, const char *name, const char *value)
{
    OptionChoice *choice = g_new(OptionChoice, 1);
    *choice = (OptionChoice){ g_strdup(name ? name : ""), g_strdup(value ? value : "") };
    g_ptr_array_add(choices, choice);
}

Workload *workload_new(void)
{
    Workload *workload = g_new0(Workload, 1);
    workload->metrics = g_ptr_array_new_with_free_func(metric_free);
    workload->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    workload->environment = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    workload->installs = g_ptr_array_new_with_free_func(install_free);
    workload->references = g_ptr_array_new_with_free_func(reference_free);
    workload->files = workload_files_new();
    workload->log_readers = log_reader_list_new();
    workload->setup = g_ptr_array_new_with_free_func(step_free);
    workload->servers = g_ptr_array_new_with_free_func(server_free);
    workload->prepare = g_ptr_array_new_with_free_func(step_free);
    workload->checks = g_ptr_array_new_with_free_func(step_free);
    workload->rules = g_ptr_array_new_with_free_func(rule_free);
    return workload;
}

void workload_free(Workload *workload)
{
    if (!workload)
        return;
    g_free(workload->name);
    g_free(workload->title);
    g_free(workload->hash);
    g_free(workload->cpu_flag);
    g_free(workload->family);
    g_strfreev(workload->packages);
    g_clear_pointer(&workload->metrics, g_ptr_array_unref);
    g_clear_pointer(&workload->variables, g_hash_table_unref);
    g_clear_pointer(&workload->environment, g_hash_table_unref);
    g_clear_pointer(&workload->installs, g_ptr_array_unref);
    g_clear_pointer(&workload->references, g_ptr_array_unref);
    g_clear_pointer(&workload->files, g_ptr_array_unref);
    g_clear_pointer(&workload->setup, g_ptr_array_unref);
    g_clear_pointer(&workload->servers, g_ptr_array_unref);
    g_clear_pointer(&workload->prepare, g_ptr_array_unref);
    g_clear_pointer(&workload->checks, g_ptr_array_unref);
    g_clear_pointer(&workload->rules, g_ptr_array_unref);
    g_clear_pointer(&workload->log_readers, g_ptr_array_unref);
    g_clear_pointer(&workload->original_choices, g_ptr_array_unref);
    g_free(workload->original);
    workload_free(workload->on_windows);
    guest_install_free(workload->guest_install);
    step_free(workload->log);
    step_free(workload->command);
    step_free(workload->version);
    selector_free(workload->version_pattern);
    g_free(workload);
}

static void free_listed_workload(gpointer workload)
{
    workload_free(workload);
}

size_t workload_files_size(const GPtrArray *files)
{
    size_t bytes = 0;
    for (guint i = 0; i < files->len; i++)
        bytes += g_bytes_get_size(((const WorkloadFile *)files->pdata[i])->content);
    return bytes;
}

GPtrArray *workload_list_new(void)
{
    return g_ptr_array_new_with_free_func(free_listed_workload);
}

bool workload_matches(const Workload *workload, const char *glob)
{
    return g_utf8_validate(glob, -1, NULL) && (g_pattern_match_simple(glob, workload->name) ||
                                               g_pattern_match_simple(glob, workload->family));
}

char *workload_suggest(const char *glob, const GPtrArray *workloads)
{
    /* Families come first, so that a list that is cut short still covers everything. */
    g_autoptr(GPtrArray) names = texts_new();
    for (guint i = 0; i < workloads->len; i++)
        texts_add_once(names, ((const Workload *)workloads->pdata[i])->family);
    for (guint i = 0; i < workloads->len; i++)
        texts_add_once(names, ((const Workload *)workloads->pdata[i])->name);
    g_ptr_array_add(names, NULL);
    return text_suggest(glob, (const char *const *)names->pdata);
}

bool workload_size_parse(const char *name, WorkloadSize *size, GError **error)
{
    for (WorkloadSize each = SIZE_SMOKE; each <= SIZE_FULL; each++) {
        if (g_str_equal(name, workload_size_names[each])) {
            *size = each;
            return true;
        }
    }
    g_autofree char *hint = text_suggest(name, workload_size_names);
    return refuse(error, "--size cannot be '%.60s'; %s", name, hint);
}

const Workload *workload_on(const Workload *workload, System system)
{
    if (workload->system == system)
        return workload;
    return system == SYSTEM_WINDOWS ? workload->on_windows : NULL;
}

bool workload_needs_peer(const Workload *workload)
{
    for (guint i = 0; i < workload->servers->len; i++)
        if (((const Server *)workload->servers->pdata[i])->on_host)
            return true;
    return false;
}

bool workload_has_reference(const Workload *workload, const char *study)
{
    for (guint i = 0; i < workload->references->len; i++)
        if (g_str_equal(((const Reference *)workload->references->pdata[i])->study, study))
            return true;
    return false;
}
