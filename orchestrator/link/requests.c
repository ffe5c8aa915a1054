/* The requests of link.h, each of which checks its reply. wire/wire.h has their fields. */
#include "base/base.h"
#include "base/progress.h"
#include "link/transport.h"

#define WRITE_PIECE_SIZE ((size_t)1024 * 1024)
#define SHOWN_LINES 10

G_STATIC_ASSERT(LINK_OUTPUT_LIMIT == WIRE_OUTPUT_LIMIT);

bool link_call_for_nothing(Link *link, WireType type, const Buffer *request, int64_t work_ms,
                           GError **error)
{
    link_call(link, type, request, work_ms);
    return link_check_reply(link, error);
}

static bool call_with_path(Link *link, WireType type, const char *path, int64_t timeout_ms,
                           GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_text(&request, path);
    return link_call_for_nothing(link, type, &request, CLAMP(timeout_ms, 0, LINK_LONGEST_WORK_MS),
                                 error);
}

/* A call whose request and reply are both a row of texts. `texts` may be NULL. */
static GStrv call_with_texts(Link *link, WireType type, const char *const *texts, GError **error)
{
    ScopedBuffer request = { 0 };
    for_each_text(text, texts)
        wire_put_text(&request, text);
    WireReader *reply = link_call(link, type, &request, 0);
    g_autoptr(GPtrArray) answers = texts_new();
    while (wire_has_more(reply))
        g_ptr_array_add(answers, text_printable(wire_get_text(reply), -1));
    return link_check_reply(link, error) ? texts_end(g_steal_pointer(&answers)) : NULL;
}

char *link_read_part(Link *link, const char *path, int64_t offset, size_t *count, int64_t work_ms,
                     GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_text(&request, path);
    wire_put_int(&request, offset);
    wire_put_int(&request, (int64_t)*count);
    WireReader *reply = link_call(link, WIRE_READ_FILE, &request, work_ms);
    const char *content = wire_get_bytes(reply, count);
    return link_check_reply(link, error) ? g_memdup2(content, *count + 1) : NULL;
}

char *link_read_file(Link *link, const char *path, GError **error)
{
    return link_read_part(link, path, 0, &(size_t){ INT64_MAX }, 0, error);
}

GHashTable *link_read_files(Link *link, const char *const *patterns, GError **error)
{
    ScopedBuffer request = { 0 };
    for_each_text(pattern, patterns)
        wire_put_text(&request, pattern);
    WireReader *reply = link_call(link, WIRE_READ_FILES, &request, 0);
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    while (wire_has_more(reply)) {
        const char *path = wire_get_text(reply);
        size_t count;
        const char *content = wire_get_bytes(reply, &count);
        if (count > 0 && content[count - 1] == '\n')
            count--;
        g_hash_table_insert(files, g_strdup(path), g_strndup(content, count));
    }
    return link_check_reply(link, error) ? g_steal_pointer(&files) : NULL;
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

bool link_write_entries(Link *link, Buffer *entries, GError **error)
{
    bool is_written = link_call_for_nothing(link, WIRE_WRITE_ENTRIES, entries, 0, error);
    buffer_clear(entries);
    return is_written;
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
    wire_put_text(&request, path);
    WireReader *reply = link_call(link, WIRE_INSPECT_PATH, &request, 0);
    facts->exists = wire_get_int_between(reply, 0, 1);
    facts->is_readable = wire_get_int_between(reply, 0, 1);
    facts->is_writable = wire_get_int_between(reply, 0, 1);
    facts->allows_programs = wire_get_int_between(reply, 0, 1);
    facts->owner = wire_get_int_between(reply, 0, G_MAXUINT);
    facts->device = wire_get_int(reply);
    facts->free_mib = wire_get_int_between(reply, 0, INT64_MAX);
    return link_check_reply(link, error);
}

GStrv link_watch_writes(Link *link, const char *const *patterns, GError **error)
{
    return call_with_texts(link, WIRE_WATCH_WRITES, patterns, error);
}

GArray *link_count_exits(Link *link, const int *pids, guint count, GError **error)
{
    ScopedBuffer request = { 0 };
    for (guint i = 0; i < count; i++)
        wire_put_int(&request, pids[i]);
    WireReader *reply = link_call(link, WIRE_COUNT_EXITS, &request, 0);
    g_autoptr(GArray) counts = g_array_new(false, false, sizeof(ExitCount));
    while (wire_has_more(reply)) {
        ExitCount seen = { .reason = (int)wire_get_int_between(reply, 0, G_MAXUINT16) };
        seen.count = wire_get_int_between(reply, 0, INT64_MAX / G_MAXUINT16);
        g_array_append_val(counts, seen);
    }
    return link_check_reply(link, error) ? g_steal_pointer(&counts) : NULL;
}

GStrv link_list_bound(Link *link, GError **error)
{
    return call_with_texts(link, WIRE_LIST_BOUND, NULL, error);
}

bool link_monotonic_ns(Link *link, int64_t *now_ns, GError **error)
{
    *now_ns = wire_get_int_between(link_call(link, WIRE_CLOCK, NULL, 0), 0, INT64_MAX);
    return link_check_reply(link, error);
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
    return call_with_path(link, WIRE_OWN_DIRECTORY, path, 0, error);
}

static void running_vm_free(gpointer data)
{
    RunningVm *vm = data;
    g_free(vm->name);
    g_free(vm);
}

GPtrArray *link_list_vms(Link *link, GError **error)
{
    WireReader *reply = link_call(link, WIRE_LIST_VMS, NULL, 0);
    g_autoptr(GPtrArray) vms = g_ptr_array_new_with_free_func(running_vm_free);
    while (wire_has_more(reply)) {
        RunningVm *vm = g_new(RunningVm, 1);
        vm->pid = (int)wire_get_int_between(reply, 1, G_MAXINT);
        vm->name = text_printable(wire_get_text(reply), -1);
        g_ptr_array_add(vms, vm);
    }
    return link_check_reply(link, error) ? g_steal_pointer(&vms) : NULL;
}

bool link_enter_sandbox(Link *link, const Confinement *confinement, Confined *confined,
                        GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_text(&request, confinement->root);
    wire_put_text(&request, confinement->workspace);
    wire_put_int(&request, confinement->id);
    wire_put_int(&request, (int64_t)confinement->memory_mib);
    WireReader *reply = link_call(link, WIRE_ENTER_SANDBOX, &request, 0);
    confined->pid = (int)wire_get_int_between(reply, 2, G_MAXINT);
    confined->has_memory_limit = wire_get_int_between(reply, 0, 1);
    return link_check_reply(link, error) && link_greet(link, error);
}

GStrv workspace_sweep(Link *link, const char *const *parents, GError **error)
{
    return call_with_texts(link, WIRE_SWEEP, parents, error);
}

Workspace *workspace_new(Link *owner, const char *parent, GError **error)
{
    g_auto(GStrv) swept = workspace_sweep(owner, (const char *[]){ parent, NULL }, error);
    g_autofree char *path =
        g_strdup_printf("%s/" WIRE_WORKSPACE_PREFIX "%06x", parent, g_random_int() >> 8);
    if (!swept || !link_own_directory(owner, path, error))
        return NULL;
    const Workspace workspace = { owner, g_steal_pointer(&path) };
    return g_memdup2(&workspace, sizeof workspace);
}

void workspace_free(Workspace *workspace)
{
    if (!workspace)
        return;
    if (workspace->owner)
        call_with_path(workspace->owner, WIRE_REMOVE_DIRECTORY, workspace->path, 0, NULL);
    g_free(workspace->path);
    g_free(workspace);
}

/* The requests that run programs. */

void link_put_command(Buffer *request, const Command *command, int64_t timeout_ms)
{
    wire_put_texts(request, command->argv);
    wire_put_texts(request, command->environment);
    wire_put_text(request, text_or(command->directory, ""));
    wire_put_int(request, timeout_ms);
}

static GString *get_output(WireReader *reader)
{
    size_t count;
    const char *bytes = wire_get_bytes(reader, &count);
    if (count > WIRE_OUTPUT_LIMIT)
        reader->failed = true;
    return g_string_new_len(bytes, (gssize)count);
}

CommandResult *link_call_for_result(Link *link, WireType type, const Buffer *request,
                                    int64_t work_ms, GError **error)
{
    WireReader *reply = link_call(link, type, request, work_ms);
    g_autoptr(CommandResult) result = g_new(CommandResult, 1);
    result->end = wire_get_int_between(reply, 0, COMMAND_NOT_STARTED);
    result->code = (int)wire_get_int_between(reply, G_MININT, G_MAXINT);
    result->duration_ns = wire_get_int_between(reply, 0, INT64_MAX);
    result->truncated = wire_get_int_between(reply, 0, 1);
    result->out = get_output(reply);
    result->err = get_output(reply);
    return link_check_reply(link, error) ? g_steal_pointer(&result) : NULL;
}

static CommandResult *run_as(Link *link, WireType type, const Command *command, GError **error)
{
    if (command->timeout_ms <= 0)
        return null_after(fail(error, "%s was given no time to run", command->argv[0]));
    int64_t timeout_ms = MIN(command->timeout_ms, LINK_LONGEST_WORK_MS);
    ScopedBuffer request = { 0 };
    link_put_command(&request, command, timeout_ms);
    return link_call_for_result(link, type, &request, timeout_ms, error);
}

CommandResult *link_run(Link *link, const Command *command, GError **error)
{
    return run_as(link, WIRE_RUN, command, error);
}

typedef struct {
    Conversation conversation;
    OutputSink sink;
    bool has_output;
} Echo;

static void echo_output(Conversation *conversation, const char *bytes, size_t count)
{
    Echo *echo = (Echo *)conversation;
    echo->has_output = true;
    echo->sink(bytes, count);
}

CommandResult *link_run_live(Link *link, const Command *command, OutputSink sink, GError **error)
{
    Echo echo = { { .take_output = echo_output }, .sink = sink };
    link_join(link, &echo.conversation);
    CommandResult *result = run_as(link, WIRE_RUN_LIVE, command, error);
    link_join(link, NULL);
    if (result && !echo.has_output) {
        sink(result->out->str, result->out->len);
        sink(result->err->str, result->err->len);
    }
    return result;
}

char *link_run_checked(Link *link, const Command *command, GError **error)
{
    g_autoptr(CommandResult) result = link_run(link, command, error);
    if (!result)
        return NULL;
    if (command_succeeded(result))
        return g_memdup2(result->out->str, result->out->len + 1);

    const GString *shown = result->err->len > 0 ? result->err : result->out;
    g_autofree char *end = command_describe_end(result);
    g_autofree char *tail = text_tail(shown->str, (gssize)shown->len, SHOWN_LINES);
    fail(error, "%s %s%s%s", command->argv[0], end, shown->len > 0 ? ":\n" : "", g_strchomp(tail));
    return NULL;
}

bool link_run_tool(Link *link, const char *const *argv, int64_t timeout_ms, GError **error)
{
    g_autofree char *output =
        link_run_checked(link, &(Command){ argv, .timeout_ms = timeout_ms }, error);
    return output != NULL;
}

bool command_succeeded(const CommandResult *result)
{
    return result->end == COMMAND_EXITED && result->code == 0;
}

char *command_describe_end(const CommandResult *result)
{
    switch (result->end) {
    case COMMAND_EXITED:
        /* A crash on Windows, whose codes are known in this form. */
        if (result->code < 0)
            return g_strdup_printf("exited with status 0x%08X", (unsigned)result->code);
        return g_strdup_printf("exited with status %d", result->code);
    case COMMAND_SIGNALLED:
        if (sigabbrev_np(result->code))
            return g_strdup_printf("was killed by SIG%s", sigabbrev_np(result->code));
        return g_strdup_printf("was killed by signal %d", result->code);
    case COMMAND_TIMED_OUT:
        return g_strdup("ran past its time limit");
    case COMMAND_NOT_STARTED:
        break;
    }
    return g_strdup("could not be started");
}

void command_result_free(CommandResult *result)
{
    if (!result)
        return;
    g_string_free(result->out, true);
    g_string_free(result->err, true);
    g_free(result);
}

bool link_start_job(Link *link, const Command *command, int *job, GError **error)
{
    ScopedBuffer request = { 0 };
    link_put_command(&request, command, 0);
    int id = (int)wire_get_int_between(link_call(link, WIRE_START_JOB, &request, 0), 1, G_MAXINT);
    if (!link_check_reply(link, error))
        return false;
    *job = id;
    return true;
}

bool link_job_is_running(Link *link, int job, bool *running, GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_int(&request, job);
    *running = wire_get_int_between(link_call(link, WIRE_POLL_JOB, &request, 0), 0, 1);
    return link_check_reply(link, error);
}

CommandResult *link_stop_job(Link *link, int job, GError **error)
{
    ScopedBuffer request = { 0 };
    wire_put_int(&request, job);
    return link_call_for_result(link, WIRE_STOP_JOB, &request, 0, error);
}
