/*
 * A Workload and its parts: making, freeing and asking about them. A Workload owns all its parts,
 * even one that is half read, and does not change once its hash is set, so lists may share it.
 */
#include "study/workload.h"

#define MOST_TEXT_MIB 64
#define MOST_FILES_MIB 256

/* The words by which files, options and the store know each enum. */
const char *const workload_size_names[] = { "smoke", "standard", "full", NULL };
const char *const better_names[] = { "higher", "lower", NULL };
const char *const workload_origin_names[] = { "program", "built-in", "re-implementation",
                                              "stand-in", NULL };
const char *const work_class_names[] = { "",        "parallel", "serial",    "scheduler", "service",
                                         "storage", "network",  "mechanism", "control",   NULL };

static void log_reader_free(gpointer data)
{
    LogReader *reader = data;
    g_free(reader->template);
    g_free(reader->marker);
    g_free(reader->line_hint);
    g_free(reader->line_before_hint);
    g_free(reader->line_after_hint);
    g_free(reader->word_before);
    g_free(reader->word_after);
    g_free(reader->start);
    g_free(reader->end);
    g_free(reader->blank);
    g_free(reader->strip);
    g_free(reader->strip_postfix);
    g_free(reader);
}

static void download_free(gpointer data)
{
    Download *download = data;
    g_free(download->name);
    g_free(download->directory);
    g_strfreev(download->urls);
    g_free(download->sum);
    g_free(download);
}

char *guest_install_archive(const GuestInstall *install, const char *directory)
{
    return g_strconcat(directory, "/", install->id, ".tar", NULL);
}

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
    g_clear_pointer(&file->tree, tree_unref);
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

WorkloadFile *workload_files_add(GPtrArray *files, const char *name, GBytes *content)
{
    WorkloadFile *file = g_new(WorkloadFile, 1);
    *file = (WorkloadFile){ .name = g_strdup(name), .content = content };
    g_ptr_array_add(files, file);
    return file;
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
    *choice = (OptionChoice){ g_strdup(text_or(name, "")), g_strdup(text_or(value, "")) };
    g_ptr_array_add(choices, choice);
}

GuestInstall *guest_install_new(const char *name)
{
    GuestInstall *install = g_new0(GuestInstall, 1);
    install->name = g_strdup(name);
    install->files = workload_files_new();
    install->downloads = g_ptr_array_new_with_free_func(download_free);
    return install;
}

Workload *workload_new(void)
{
    Workload *workload = g_rc_box_new0(Workload);
    workload->system = SYSTEM_DEFAULT;
    workload->metrics = g_ptr_array_new_with_free_func(metric_free);
    workload->variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    workload->environment = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    workload->installs = g_ptr_array_new_with_free_func(install_free);
    workload->references = g_ptr_array_new_with_free_func(reference_free);
    workload->files = workload_files_new();
    workload->kept = texts_new();
    workload->log_readers = g_ptr_array_new_with_free_func(log_reader_free);
    workload->setup = g_ptr_array_new_with_free_func(step_free);
    workload->servers = g_ptr_array_new_with_free_func(server_free);
    workload->prepare = g_ptr_array_new_with_free_func(step_free);
    workload->checks = g_ptr_array_new_with_free_func(step_free);
    workload->rules = g_ptr_array_new_with_free_func(rule_free);
    return workload;
}

static void workload_clear(gpointer data)
{
    Workload *workload = data;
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
    g_clear_pointer(&workload->kept, g_ptr_array_unref);
    g_clear_pointer(&workload->setup, g_ptr_array_unref);
    g_clear_pointer(&workload->servers, g_ptr_array_unref);
    g_clear_pointer(&workload->prepare, g_ptr_array_unref);
    g_clear_pointer(&workload->checks, g_ptr_array_unref);
    g_clear_pointer(&workload->rules, g_ptr_array_unref);
    g_clear_pointer(&workload->log_readers, g_ptr_array_unref);
    g_clear_pointer(&workload->original_choices, g_ptr_array_unref);
    g_free(workload->original);
    g_clear_pointer(&workload->next, workload_unref);
    step_free(workload->log);
    step_free(workload->command);
    step_free(workload->version);
    selector_free(workload->version_pattern);
    GuestInstall *install = workload->guest_install;
    if (install) {
        g_free(install->name);
        g_free(install->id);
        g_ptr_array_unref(install->files);
        g_ptr_array_unref(install->downloads);
        g_free(install);
    }
}

Workload *workload_ref(Workload *workload)
{
    return g_rc_box_acquire(workload);
}

void workload_unref(Workload *workload)
{
    g_rc_box_release_full(workload, workload_clear);
}

static void free_listed_workload(gpointer workload)
{
    workload_unref(workload);
}

unsigned workload_file_mode(const WorkloadFile *file)
{
    return file->executable || file->is_program ? 0755 : 0644;
}

size_t workload_files_size(const GPtrArray *files)
{
    size_t bytes = 0;
    for_each(const WorkloadFile, file, files)
        bytes += g_bytes_get_size(file->content);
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

const char *workload_list_keep_matching(GPtrArray *workloads, const char *const *globs)
{
    g_autofree bool *is_kept = g_new0(bool, workloads->len);
    for_each_text(glob, globs) {
        bool has_match = false;
        for (guint i = 0; i < workloads->len; i++)
            if (workload_matches(workloads->pdata[i], glob))
                has_match = is_kept[i] = true;
        if (!has_match)
            return glob;
    }
    for (guint i = workloads->len; i-- > 0;)
        if (!is_kept[i])
            g_ptr_array_remove_index(workloads, i);
    return NULL;
}

char *workload_suggest(const char *glob, const GPtrArray *workloads)
{
    g_autoptr(GPtrArray) names = texts_new();
    for_each(const Workload, workload, workloads)
        texts_add_once(names, workload->family);
    for_each(const Workload, workload, workloads)
        texts_add_once(names, workload->name);
    g_ptr_array_add(names, NULL);
    return text_suggest(glob, TEXTS(names->pdata));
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

const Workload *workload_on(const Workload *workload, const System *system)
{
    while (workload && workload->system != system)
        workload = workload->next;
    return workload;
}

bool workload_needs_peer(const Workload *workload)
{
    for_each(const Server, server, workload->servers)
        if (server->on_host)
            return true;
    return false;
}

bool workload_quota_charge_text(WorkloadQuota *quota, size_t bytes, GError **error)
{
    quota->text_bytes += bytes;
    return quota->text_bytes <= (size_t)MOST_TEXT_MIB << 20 ||
           refuse(error,
                  "the workloads' text, over all variants, sizes and options, passes the limit of "
                  "%d MiB; use fewer",
                  MOST_TEXT_MIB);
}

bool workload_quota_charge_file(WorkloadQuota *quota, size_t bytes, GError **error)
{
    quota->file_bytes += bytes;
    return quota->file_bytes <= (size_t)MOST_FILES_MIB << 20 ||
           refuse(error,
                  "the workloads' files, over all variants and options, pass the limit of %d MiB; "
                  "use fewer",
                  MOST_FILES_MIB);
}

void workload_quota_note_path(WorkloadQuota *quota, const char *path)
{
    if (quota->paths)
        texts_add_once(quota->paths, path);
}
