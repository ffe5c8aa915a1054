/* A Windows program that does what a test of the agent tells it. It shares no code with that. */
#include <windows.h>

#include <shellapi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define TEXT_ROOM 32768
#define HANDLE_STEP 4
#define HANDLES_TRIED 4096

typedef int Act(wchar_t **arguments);

static void put(DWORD stream, const char *bytes, size_t count)
{
    DWORD written;
    WriteFile(GetStdHandle(stream), bytes, count, &written, NULL);
}

/* In UTF-8, with its NUL. */
static void put_text(const wchar_t *text)
{
    static char narrow[3 * TEXT_ROOM];
    put(STD_OUTPUT_HANDLE, narrow,
        WideCharToMultiByte(CP_UTF8, 0, text, -1, narrow, sizeof narrow, NULL, NULL));
}

static int echo(wchar_t **arguments)
{
    for (; *arguments; arguments++)
        put_text(*arguments);
    return 0;
}

static int show_environment(wchar_t **arguments)
{
    (void)arguments;
    for (const wchar_t *entry = GetEnvironmentStringsW(); *entry; entry += wcslen(entry) + 1)
        put_text(entry);
    return 0;
}

static int show_directory(wchar_t **arguments)
{
    (void)arguments;
    static wchar_t path[TEXT_ROOM];
    GetCurrentDirectoryW(TEXT_ROOM, path);
    put_text(path);
    return 0;
}

static int exit_with(wchar_t **arguments)
{
    return (int)wcstoul(arguments[0], NULL, 0);
}

/* Lines of eight bytes that count from 0, on both streams. */
static int count_up(wchar_t **arguments)
{
    size_t count = wcstoul(arguments[0], NULL, 0);
    char *lines = malloc(8 * count + 1);
    for (size_t i = 0; lines && i < count; i++)
        snprintf(lines + 8 * i, 9, "%07u\n", (unsigned)(i % 10000000));
    put(STD_OUTPUT_HANDLE, lines, 8 * count);
    put(STD_ERROR_HANDLE, lines, 8 * count);
    free(lines);
    return 0;
}

static int copy_out(wchar_t **arguments)
{
    static char bytes[TEXT_ROOM];
    DWORD count = 0;
    HANDLE file = CreateFileW(arguments[0], GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    ReadFile(file, bytes, sizeof bytes, &count, NULL);
    put(STD_OUTPUT_HANDLE, bytes, count);
    put(STD_ERROR_HANDLE, bytes, count);
    return 0;
}

static int count_pipes(wchar_t **arguments)
{
    (void)arguments;
    int pipes = 0;
    for (uintptr_t i = 1; i <= HANDLES_TRIED; i++)
        pipes += GetFileType((HANDLE)(i * HANDLE_STEP)) == FILE_TYPE_PIPE;
    return pipes;
}

static bool exists(const wchar_t *path)
{
    return GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES;
}

/* While it lives, the file "held" cannot be removed. It ends when there is a file "release". */
static int hold(wchar_t **arguments)
{
    (void)arguments;
    CreateFileW(L"held", GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
    while (!exists(L"release"))
        Sleep(20);
    return 0;
}

/* Starts a detached holder, which inherits our output, and exits once that holds its file. */
static int orphan(wchar_t **arguments)
{
    (void)arguments;
    static wchar_t program[TEXT_ROOM];
    wchar_t line[] = L"puppet hold";
    STARTUPINFOW startup = { .cb = sizeof startup };
    PROCESS_INFORMATION child;
    GetModuleFileNameW(NULL, program, TEXT_ROOM);
    if (!CreateProcessW(program, line, NULL, NULL, TRUE, DETACHED_PROCESS, NULL, NULL, &startup,
                        &child))
        return 1;
    while (!exists(L"held"))
        Sleep(20);
    return 0;
}

int main(void)
{
    static const struct {
        const wchar_t *name;
        Act *act;
    } acts[] = {
        { L"echo", echo },         { L"environment", show_environment },
        { L"exit", exit_with },    { L"directory", show_directory },
        { L"count", count_up },    { L"cat", copy_out },
        { L"pipes", count_pipes }, { L"hold", hold },
        { L"orphan", orphan },
    };
    int count;
    wchar_t **words = CommandLineToArgvW(GetCommandLineW(), &count);
    static wchar_t *arguments[TEXT_ROOM];
    for (int i = 2; i < count; i++)
        arguments[i - 2] = words[i];
    for (size_t i = 0; count > 1 && i < ARRAYSIZE(acts); i++)
        if (wcscmp(words[1], acts[i].name) == 0)
            return acts[i].act(arguments);
    return 2;
}
