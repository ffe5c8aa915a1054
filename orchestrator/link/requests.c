/* The requests about files and about the agent's machine. */
#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/texts.h"
#include "link/transport.h"

#define WRITE_PIECE_SIZE ((size_t)1024 * 1024)

bool link_call_for_nothing(Link *link, WireType type, const Buffer *request, int64_t work_ms,
                           GError **error)
{
    ScopedBuffer reply = { 0 };
    if (!link_call(link, type, request, work_ms, &reply, error))
        return false;
    WireReader reader = wire_reader(&reply);
    return link_check_reply(link, &reader, error);
}

char *link_read_file(Link *link, const char *path, GError **error)
{
    ScopedBuffer request = { 0 };
    ScopedBuffer reply = { 0 };
    wire_put_text(&request, path);
    if (!link_call(link, WIRE_READ_FILE, &request, 0, &reply, error))
        return NULL;
    WireReader reader = wire_reader(&reply);
    size_t count;
    const char *content = wire_get_bytes(&reader, &count);
    return link_check_reply(link, &reader, error) ? g_memdup2(content, count + 1) : NULL;
}

GHashTable *link_read_files(Link *link, const char *const *patterns, GError **error)
{
    ScopedBuffer request = { 0 };
    ScopedBuffer reply = { 0 };
    for (; *patterns; patterns++)
        wire_put_text(&request, *patterns);
    if (!link_call(link, WIRE_READ_FILES, &request, 0, &reply, error))
        return NULL;

    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    WireReader reader = wire_reader(&reply);
    while (wire_has_more(&reader)) {
        const char *path = wire_get_text(&reader);
        size_t count;
        const char *content = wire_get_bytes(&reader, &count);
        if (count > 0 && content[count - 1] == '\n')
            count--;
        g_hash_table_insert(files, g_strdup(path), g_strndup(content, count));
    }
    return link_check_reply(link, &reader, error) ? g_steal_pointer(&files) : NULL;
}

static bool write_pieces(Link *link, const char *path, GBytes *content, unsigned mode,
                         const char *step, GError **error)
{
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);
    size_t offset = 0;
    do {
        size_t count = MIN(size - offset, WRITE_PIECE_SIZE);
        ScopedBuffer request = { 0 };
        wire_put_text(&request, path);
        /* A read-only file could not be opened for its next piece. */
        wire_put_int(&request, offset + count < size ? mode | 0200 : mode);
        wire_put_int(&request, (int64_t)offset);
        wire_put_bytes(&request, bytes ? bytes + offset : "", count);
        if (!link_call_for_nothing(link, WIRE_WRITE_FILE, &request, 0, error))
            return false;
        if (step)
            progress_advance(step, offset, offset + count, size);
        offset += count;
    } while (offset < size);
    return true;
}

bool link_write_file(Link *link, const char *path, GBytes *content, unsigned mode, GError **error)
{
    return write_pieces(link, path, content, mode, NULL, error);
}

bool link_send_file(Link *link, const char *path, GBytes *content, const char *step, GError **error)
{
    return write_pieces(link, path, content, 0644, step, error);
}

static bool call_with_path(Link *link, WireType type, const char *path, int64_t timeout_ms,
                           GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_text(&request, path);
    return link_call_for_nothing(link, type, &request, CLAMP(timeout_ms, 0, LINK_LONGEST_WORK_MS),
                                 error);
}

bool link_remove_tree(Link *link, const char *path, int64_t timeout_ms, GError **error)
{
    return call_with_path(link, WIRE_REMOVE_TREE, path, timeout_ms, error);
}

bool link_renew_directory(Link *link, const char *path, int64_t timeout_ms, GError **error)
{
    return call_with_path(link, WIRE_RENEW_DIRECTORY, path, timeout_ms, error);
}

bool link_sync(Link *link, const char *path, int64_t timeout_ms, GError **error)
{
    return call_with_path(link, WIRE_SYNC, path, timeout_ms, error);
}

bool link_inspect_path(Link *link, const char *path, PathFacts *facts, GError **error)
{
    ScopedBuffer request = { 0 };
    ScopedBuffer reply = { 0 };
    wire_put_text(&request, path);
    if (!link_call(link, WIRE_INSPECT_PATH, &request, 0, &reply, error))
        return false;
    WireReader reader = wire_reader(&reply);
    facts->exists = wire_get_int_between(&reader, 0, 1);
    facts->is_readable = wire_get_int_between(&reader, 0, 1);
    facts->is_writable = wire_get_int_between(&reader, 0, 1);
    facts->allows_programs = wire_get_int_between(&reader, 0, 1);
    facts->owner = wire_get_int_between(&reader, 0, G_MAXUINT);
    facts->device = wire_get_int(&reader);
    facts->free_mib = wire_get_int_between(&reader, 0, INT64_MAX);
    return link_check_reply(link, &reader, error);
}

GStrv link_call_with_texts(Link *link, WireType type, const char *const *texts, GError **error)
{
    ScopedBuffer request = { 0 };
    ScopedBuffer reply = { 0 };
    for (; *texts; texts++)
        wire_put_text(&request, *texts);
    if (!link_call(link, type, &request, 0, &reply, error))
        return NULL;
    g_autoptr(GPtrArray) answers = g_ptr_array_new_with_free_func(g_free);
    WireReader reader = wire_reader(&reply);
    while (wire_has_more(&reader))
        g_ptr_array_add(answers, text_printable(wire_get_text(&reader), -1));
    if (!link_check_reply(link, &reader, error))
        return NULL;
    return texts_end(g_steal_pointer(&answers));
}

GStrv link_watch_writes(Link *link, const char *const *patterns, GError **error)
{
    return link_call_with_texts(link, WIRE_WATCH_WRITES, patterns, error);
}

GStrv link_list_bound(Link *link, GError **error)
{
    return link_call_with_texts(link, WIRE_LIST_BOUND, (const char *[]){ NULL }, error);
}

bool link_monotonic_ns(Link *link, int64_t *now_ns, GError **error)
{
    ScopedBuffer reply = { 0 };
    if (!link_call(link, WIRE_CLOCK, NULL, 0, &reply, error))
        return false;
    WireReader reader = wire_reader(&reply);
    int64_t reading_ns = wire_get_int_between(&reader, 0, INT64_MAX);
    if (!link_check_reply(link, &reader, error))
        return false;
    *now_ns = reading_ns;
    return true;
}

bool link_set_cpus(Link *link, const CpuSet *cpus, GError **error)
{
    ScopedBuffer request = { 0 };
    cpuset_foreach(cpu, cpus)
        wire_put_int(&request, cpu);
    if (link_call_for_nothing(link, WIRE_SET_CPUS, &request, 0, error))
        return true;
    g_autofree char *list = cpuset_format(cpus);
    return fail_prefix(error, "cannot move the agent to CPUs %s", list);
}

bool link_own_process(Link *link, int pid, GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_int(&request, pid);
    return link_call_for_nothing(link, WIRE_OWN_PROCESS, &request, 0, error);
}

bool link_own_directory(Link *link, const char *path, GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_text(&request, path);
    return link_call_for_nothing(link, WIRE_OWN_DIRECTORY, &request, 0, error);
}

static void running_vm_free(gpointer data)
{
    RunningVm *vm = data;
    g_free(vm->name);
    g_free(vm);
}

GPtrArray *link_list_vms(Link *link, GError **error)
{
    ScopedBuffer reply = { 0 };
    if (!link_call(link, WIRE_LIST_VMS, NULL, 0, &reply, error))
        return NULL;
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(running_vm_free);
    WireReader reader = wire_reader(&reply);
    while (wire_has_more(&reader)) {
        RunningVm *vm = g_new(RunningVm, 1);
        vm->pid = (int)wire_get_int_between(&reader, 1, G_MAXINT);
        vm->name = text_printable(wire_get_text(&reader), -1);
        g_ptr_array_add(vms, vm);
    }
    return link_check_reply(link, &reader, error) ? g_steal_pointer(&vms) : NULL;
}
