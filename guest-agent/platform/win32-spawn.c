/*
 * From a TaskSpec to a process. Windows wants one command line and one block of variables, and
 * would search our PATH for the program rather than the command's.
 */
#include "platform/win32.h"

/* An environment block is a row of "NAME=value" texts, sorted by name, and an empty one. */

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

/* Within a block, entries of one name keep their order. */
static int compare_entries(const void *left, const void *right)
{
    const wchar_t *first = *(const wchar_t *const *)left, *second = *(const wchar_t *const *)right;
    int order = compare_names(first, second);
    return order ? order : (int)(first - second);
}

static const wchar_t *next_entry(const wchar_t *entry)
{
    return entry + wcslen(entry) + 1;
}

static void append_entry(Buffer *block, const wchar_t *entry)
{
    buffer_append(block, (const char *)entry, (wcslen(entry) + 1) * sizeof *entry);
}

/* Fills `block` with our own environment and the "NAME=value" settings laid over it. */
static int compose_environment(const char *const *settings, Buffer *block)
{
    ScopedBuffer all = { 0 };
    size_t count = 0;
    wchar_t *own = GetEnvironmentStringsW();
    if (!own)
        return win32_last_problem();
    for (const wchar_t *entry = own; *entry; entry = next_entry(entry), count++)
        append_entry(&all, entry);
    FreeEnvironmentStringsW(own);
    for (; *settings; settings++, count++) {
        ScopedWide *entry = win32_widen(*settings);
        if (!entry)
            return win32_last_problem();
        append_entry(&all, entry);
    }

    const wchar_t **entries = all.failed ? NULL : calloc(count + 1, sizeof *entries);
    if (!entries)
        return win32_problem(ERROR_NOT_ENOUGH_MEMORY);
    for (size_t i = 0; i < count; i++)
        entries[i] = i == 0 ? (const wchar_t *)all.data : next_entry(entries[i - 1]);
    qsort(entries, count, sizeof *entries, compare_entries);
    /* The last entry of a name counts. As with putenv(), one without '=' removes the variable. */
    for (size_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count || compare_names(entries[i], entries[i + 1]) != 0;
        if (is_last && entries[i][name_length(entries[i])] == L'=')
            append_entry(block, entries[i]);
    }
    free(entries);
    /* Two ends, since even an empty block has two NULs. */
    append_entry(block, L"");
    append_entry(block, L"");
    return block->failed ? win32_problem(ERROR_NOT_ENOUGH_MEMORY) : 0;
}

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

static wchar_t *find_program(const TaskSpec *spec, const wchar_t *environment)
{
    const char *name = spec->argv[0];
    if (strcmp(name, WIRE_AGENT_PROGRAM) == 0)
        return win32_own_program() ? _wcsdup(win32_own_program()) : NULL;
    if (strpbrk(name, "\\/:"))
        return find_at(spec, name);

    /* A bare name is looked for in the command's own PATH. */
    ScopedBuffer list = { 0 };
    for (const wchar_t *entry = environment; *entry; entry = next_entry(entry))
        if (compare_names(entry, L"PATH") == 0)
            win32_append_narrow(&list, entry + wcslen(L"PATH="));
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
        buffer_printf(&path, "\\%s", name);
        found = find_at(spec, buffer_text(&path));
    }
    return found;
}

static int create_process(const TaskSpec *spec, const wchar_t *directory, HANDLE streams[3],
                          PROCESS_INFORMATION *process)
{
    ScopedBuffer environment = { 0 };
    int problem = compose_environment(spec->environment, &environment);
    if (problem)
        return problem;
    ScopedWide *program = find_program(spec, (const wchar_t *)buffer_text(&environment));
    if (!program)
        return ENOENT;

    ScopedBuffer line = { 0 };
    buffer_printf(&line, "\"");
    win32_append_narrow(&line, program);
    buffer_printf(&line, "\"");
    for (const char *const *argument = spec->argv + 1; *argument; argument++)
        append_argument(&line, *argument);
    if (line.failed)
        return win32_problem(ERROR_NOT_ENOUGH_MEMORY);
    ScopedWide *command_line = win32_widen(buffer_text(&line));
    if (!command_line)
        return win32_last_problem();
    if (wcslen(command_line) > LONGEST_COMMAND_LINE)
        return E2BIG;

    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {
        .StartupInfo = { .cb = sizeof startup,
                         .dwFlags = STARTF_USESTDHANDLES,
                         .hStdInput = streams[0],
                         .hStdOutput = streams[1],
                         .hStdError = streams[2] },
        .lpAttributeList = malloc(size),
    };
    LPPROC_THREAD_ATTRIBUTE_LIST list = startup.lpAttributeList;
    if (!list || !InitializeProcThreadAttributeList(list, 1, 0, &size)) {
        free(list);
        return ENOMEM;
    }
    bool created = UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, streams,
                                             3 * sizeof(HANDLE), NULL, NULL) &&
                   CreateProcessW(program, command_line, NULL, NULL, TRUE, CREATION_FLAGS,
                                  environment.data, directory, &startup.StartupInfo, process);
    problem = created ? 0 : win32_last_problem();
    DeleteProcThreadAttributeList(list);
    free(list);
    return problem;
}

bool win32_spawn(const TaskSpec *spec, HANDLE streams[3], PROCESS_INFORMATION *process,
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
    int problem = 0;
    if (spec->directory[0]) {
        directory = win32_full_path(spec->directory);
        DWORD attributes = directory ? GetFileAttributesW(directory) : INVALID_FILE_ATTRIBUTES;
        if (attributes == INVALID_FILE_ATTRIBUTES)
            problem = win32_last_problem();
        else if (!(attributes & FILE_ATTRIBUTE_DIRECTORY))
            problem = ENOTDIR;
    }
    if (problem) {
        buffer_printf(reason, "cannot enter %s: %s", spec->directory, platform_error_text(problem));
        return false;
    }
    problem = create_process(spec, directory, streams, process);
    if (problem)
        buffer_printf(reason, "cannot run %s: %s", name, platform_error_text(problem));
    return !problem;
}
