/*
 * From a TaskSpec to a process. Windows wants one command line and one block of variables, and
 * would search our PATH for the program rather than the command's.
 */
#include "platform/win32.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* An environment block is a row of "NAME=value" texts, sorted by name, and an empty one. */

typedef struct {
    const wchar_t **entries;
    size_t count;
} Variables;

/* The names that hold each drive's directory start with '='. */
static int name_length(const wchar_t *entry)
{
    return entry[0] ? 1 + (int)wcscspn(entry + 1, L"=") : 0;
}

static int compare_names(const wchar_t *left, const wchar_t *right)
{
    return CompareStringOrdinal(left, name_length(left), right, name_length(right), TRUE) -
           CSTR_EQUAL;
}

static int compare_entries(const void *left, const void *right)
{
    return compare_names(*(const wchar_t *const *)left, *(const wchar_t *const *)right);
}

static const wchar_t *next_entry(const wchar_t *entry)
{
    return entry + wcslen(entry) + 1;
}

/* Points into the block, and is empty if the variable is absent. */
static const wchar_t *find_variable(const wchar_t *block, const wchar_t *name)
{
    for (const wchar_t *entry = block; *entry; entry = next_entry(entry))
        if (compare_names(entry, name) == 0)
            return entry + name_length(entry) + 1;
    return L"";
}

static size_t count_entries(const wchar_t *block)
{
    size_t count = 0;
    for (const wchar_t *entry = block; *entry; entry = next_entry(entry))
        count++;
    return count;
}

/* As with putenv(), a name without '=' removes the variable. */
static void lay_over(Variables *variables, const wchar_t *block)
{
    for (const wchar_t *entry = block; *entry; entry = next_entry(entry)) {
        size_t i = 0;
        while (i < variables->count && compare_names(variables->entries[i], entry) != 0)
            i++;
        if (i < variables->count)
            variables->entries[i] = variables->entries[--variables->count];
        if (entry[name_length(entry)] == L'=')
            variables->entries[variables->count++] = entry;
    }
}

static void append_entry(Buffer *block, const wchar_t *entry)
{
    buffer_append(block, (const char *)entry, (wcslen(entry) + 1) * sizeof *entry);
}

/* Two ends, since even an empty block has two NULs. */
static wchar_t *finish_block(Buffer *block)
{
    append_entry(block, L"");
    append_entry(block, L"");
    if (block->failed) {
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
        return NULL;
    }
    wchar_t *finished = (wchar_t *)block->data;
    *block = (Buffer){ 0 };
    return finished;
}

static wchar_t *widen_settings(const char *const *settings)
{
    ScopedBuffer block = { 0 };
    for (; *settings; settings++) {
        ScopedWide *entry = win32_widen(*settings);
        if (!entry)
            return NULL;
        if (*entry)
            append_entry(&block, entry);
    }
    return finish_block(&block);
}

static wchar_t *merge(const wchar_t *below, const wchar_t *above)
{
    size_t most = count_entries(below) + count_entries(above);
    Variables variables = { .entries = calloc(most + 1, sizeof *variables.entries) };
    if (!variables.entries)
        return NULL;
    lay_over(&variables, below);
    lay_over(&variables, above);
    qsort(variables.entries, variables.count, sizeof *variables.entries, compare_entries);
    ScopedBuffer block = { 0 };
    for (size_t i = 0; i < variables.count; i++)
        append_entry(&block, variables.entries[i]);
    free(variables.entries);
    return finish_block(&block);
}

/* Ours with the "NAME=value" settings laid over it, as a block for CreateProcessW(), to free(). */
static wchar_t *compose_environment(const char *const *settings)
{
    ScopedWide *wanted = widen_settings(settings);
    wchar_t *own = wanted ? GetEnvironmentStringsW() : NULL;
    if (!own)
        return NULL;
    wchar_t *merged = merge(own, wanted);
    FreeEnvironmentStringsW(own);
    return merged;
}

#define SEPARATORS "\\/:"
#define LONGEST_COMMAND_LINE 32766
#define CREATION_FLAGS                                                                             \
    (CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT)

/* The inverse of CommandLineToArgvW(), to which backslashes are special only before a quote. */
static void append_argument(Buffer *line, const char *argument)
{
    if (*argument && !strpbrk(argument, " \t\n\v\"")) {
        buffer_printf(line, " %s", argument);
        return;
    }
    buffer_printf(line, " \"");
    for (const char *next = argument;; next++) {
        size_t run = strspn(next, "\\");
        next += run;
        /* Backslashes are doubled before a quote, the closing one included. */
        if (*next == '"' || !*next)
            run = 2 * run + (*next == '"');
        for (size_t i = 0; i < run; i++)
            buffer_append(line, "\\", 1);
        if (!*next)
            break;
        buffer_append(line, next, 1);
    }
    buffer_printf(line, "\"");
}

static wchar_t *compose_command_line(const wchar_t *program, const char *const *arguments)
{
    ScopedBuffer line = { 0 };
    buffer_printf(&line, "\"");
    win32_append_narrow(&line, program);
    buffer_printf(&line, "\"");
    for (; *arguments; arguments++)
        append_argument(&line, *arguments);
    if (!line.failed)
        return win32_widen(buffer_text(&line));
    SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return NULL;
}

/* Windows ignores dots and spaces at the end of a name. */
static bool is_batch_file(const char *name)
{
    size_t length = strlen(name), suffix = strlen(".bat");
    while (length > 0 && strchr(". ", name[length - 1]))
        length--;
    return length >= suffix && (_strnicmp(name + length - suffix, ".bat", suffix) == 0 ||
                                _strnicmp(name + length - suffix, ".cmd", suffix) == 0);
}

/* A relative path starts from the command's directory, not from ours. */
static wchar_t *find_file(const TaskSpec *spec, const char *path, const char *suffix)
{
    bool is_relative = !strchr("\\/", path[0]) && path[1] != ':';
    ScopedBuffer joined = { 0 };
    if (is_relative && spec->directory[0])
        buffer_printf(&joined, "%s\\", spec->directory);
    buffer_printf(&joined, "%s%s", path, suffix);
    wchar_t *full = win32_full_path(buffer_text(&joined));
    DWORD attributes = full ? GetFileAttributesW(full) : INVALID_FILE_ATTRIBUTES;
    if (attributes == INVALID_FILE_ATTRIBUTES || attributes & FILE_ATTRIBUTE_DIRECTORY)
        win32_free_wide(&full);
    return full;
}

static wchar_t *find_at(const TaskSpec *spec, const char *path)
{
    wchar_t *found = strchr(spec->argv[0], '.') ? find_file(spec, path, "") : NULL;
    return found ? found : find_file(spec, path, ".exe");
}

static wchar_t *search_path(const TaskSpec *spec, const wchar_t *environment)
{
    ScopedBuffer list = { 0 };
    win32_append_narrow(&list, find_variable(environment, L"PATH"));
    wchar_t *found = NULL;
    for (const char *next = buffer_text(&list); *next && !found; next += *next == ';') {
        ScopedBuffer path = { 0 };
        for (bool is_quoted = false; *next && (is_quoted || *next != ';'); next++) {
            if (*next == '"')
                is_quoted = !is_quoted;
            else
                buffer_append(&path, next, 1);
        }
        if (path.length == 0)
            continue;
        buffer_printf(&path, "\\%s", spec->argv[0]);
        found = find_at(spec, buffer_text(&path));
    }
    return found;
}

static wchar_t *find_program(const TaskSpec *spec, const wchar_t *environment)
{
    const char *name = spec->argv[0];
    if (strcmp(name, WIRE_AGENT_PROGRAM) == 0)
        return win32_own_program() ? _wcsdup(win32_own_program()) : NULL;
    return strpbrk(name, SEPARATORS) ? find_at(spec, name) : search_path(spec, environment);
}

static int find_directory(const char *path, wchar_t **directory)
{
    *directory = win32_full_path(path);
    DWORD attributes = *directory ? GetFileAttributesW(*directory) : INVALID_FILE_ATTRIBUTES;
    if (attributes == INVALID_FILE_ATTRIBUTES)
        return win32_last_problem();
    return attributes & FILE_ATTRIBUTE_DIRECTORY ? 0 : ENOTDIR;
}

static int create_process(const TaskSpec *spec, const wchar_t *directory, StandardStreams *streams,
                          PROCESS_INFORMATION *process)
{
    ScopedWide *environment = compose_environment(spec->environment);
    if (!environment)
        return win32_last_problem();
    ScopedWide *program = find_program(spec, environment);
    if (!program)
        return ENOENT;
    ScopedWide *command_line = compose_command_line(program, spec->argv + 1);
    if (!command_line)
        return win32_last_problem();
    if (wcslen(command_line) > LONGEST_COMMAND_LINE)
        return E2BIG;

    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {
        .StartupInfo = { .cb = sizeof startup,
                         .dwFlags = STARTF_USESTDHANDLES,
                         .hStdInput = streams->handles[0],
                         .hStdOutput = streams->handles[1],
                         .hStdError = streams->handles[2] },
        .lpAttributeList = malloc(size),
    };
    LPPROC_THREAD_ATTRIBUTE_LIST list = startup.lpAttributeList;
    if (!list || !InitializeProcThreadAttributeList(list, 1, 0, &size)) {
        free(list);
        return ENOMEM;
    }
    bool created =
        UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams->handles,
                                  sizeof streams->handles, NULL, NULL) &&
        CreateProcessW(program, command_line, NULL, NULL, TRUE, CREATION_FLAGS, environment,
                       directory, &startup.StartupInfo, process);
    int problem = created ? 0 : win32_last_problem();
    DeleteProcThreadAttributeList(list);
    free(list);
    return problem;
}

bool win32_spawn(const TaskSpec *spec, StandardStreams *streams, PROCESS_INFORMATION *process,
                 Buffer *reason)
{
    const char *name = spec->argv[0];
    if (is_batch_file(name)) {
        buffer_printf(reason,
                      "cannot run %s: cmd.exe would reinterpret a batch file's arguments; "
                      "if that is wanted, run it with cmd /c",
                      name);
        return false;
    }
    ScopedWide *directory = NULL;
    int problem = spec->directory[0] ? find_directory(spec->directory, &directory) : 0;
    if (problem) {
        buffer_printf(reason, "cannot enter %s: %s", spec->directory, platform_error_text(problem));
        return false;
    }
    problem = create_process(spec, directory, streams, process);
    if (problem)
        buffer_printf(reason, "cannot run %s: %s", name, platform_error_text(problem));
    return !problem;
}
