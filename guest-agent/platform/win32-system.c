/*
 * Errors, text, streams, waiting, the clock and the agent's own process. The link speaks UTF-8 and
 * Windows UTF-16, so every text is converted on its way.
 */
#include "platform/win32.h"

/* Keeps Windows' codes apart from errno values. Windows leaves this bit to applications. */
#define WIN32_CODE_FLAG (1 << 29)
#define MESSAGE_UNITS 256

int win32_problem(DWORD error)
{
    if (error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND)
        return ENOENT;
    return (int)(error | WIN32_CODE_FLAG);
}

int win32_last_problem(void)
{
    return win32_problem(GetLastError());
}

const char *platform_error_text(int problem)
{
    if (!(problem & WIN32_CODE_FLAG))
        return strerror(problem);
    DWORD error = problem & ~WIN32_CODE_FLAG;
    wchar_t message[MESSAGE_UNITS];
    DWORD length = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                                      FORMAT_MESSAGE_MAX_WIDTH_MASK,
                                  NULL, error, 0, message, MESSAGE_UNITS, NULL);
    while (length > 0 && wcschr(L". \r\n", message[length - 1]))
        length--;
    message[length] = L'\0';

    /* The number is for those who do not read the guest's language. */
    static _Thread_local char text[4 * MESSAGE_UNITS];
    ScopedBuffer narrow = { 0 };
    win32_append_narrow(&narrow, message);
    snprintf(text, sizeof text, "%s%s(Windows error %lu)", buffer_text(&narrow),
             length > 0 ? " " : "", error);
    return text;
}

void win32_free_wide(wchar_t **text)
{
    DWORD error = GetLastError();
    free(*text);
    *text = NULL;
    SetLastError(error);
}

static wchar_t *allocate_wide(size_t units)
{
    wchar_t *text = calloc(units, sizeof *text);
    if (!text)
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
    return text;
}

wchar_t *win32_widen(const char *text)
{
    int units = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
    wchar_t *wide = units > 0 ? allocate_wide(units) : NULL;
    if (wide)
        MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, units);
    return wide;
}

void win32_append_narrow(Buffer *buffer, const wchar_t *text)
{
    int units = (int)wcslen(text);
    int count = WideCharToMultiByte(CP_UTF8, 0, text, units, NULL, 0, NULL, NULL);
    char *added = buffer_extend(buffer, count);
    if (added && count > 0)
        WideCharToMultiByte(CP_UTF8, 0, text, units, added, count, NULL, NULL);
}

wchar_t *win32_full_path(const char *path)
{
    ScopedWide *wide = win32_widen(path);
    DWORD units = wide ? GetFullPathNameW(wide, 0, NULL, NULL) : 0;
    wchar_t *full = units > 0 ? allocate_wide(units) : NULL;
    if (full)
        GetFullPathNameW(wide, units, full, NULL);
    return full;
}

wchar_t *win32_long_path(const char *path)
{
    ScopedWide *full = win32_full_path(path);
    if (!full)
        return NULL;
    bool has_drive = full[0] != L'\\';
    bool is_share = !has_drive && !wcschr(L"?.", full[2]);
    const wchar_t *prefix = has_drive ? L"\\\\?\\" : L"";
    if (is_share)
        prefix = L"\\\\?\\UNC";
    const wchar_t *rest = is_share ? full + 1 : full;
    wchar_t *joined = allocate_wide(wcslen(prefix) + wcslen(rest) + 1);
    return joined ? wcscat(wcscpy(joined, prefix), rest) : NULL;
}

/*
 * A pipe cannot be waited for. So a thread reads the standard input, and the Stream that stands for
 * that input is the thread's event.
 */

#define PIECE_SIZE 65536

/* Unlike its Rtl namesake, this one enters the kernel. */
NTSYSAPI ULONG NTAPI NtGetCurrentProcessorNumber(void);

/* The reader has the piece until it sets `filled`, and again after `emptied`. */
static struct {
    HANDLE filled;
    HANDLE emptied;
    char piece[PIECE_SIZE];
    DWORD length; /* 0 at the end */
    DWORD taken;
} reader;

void win32_close(HANDLE *handle)
{
    if (*handle && *handle != INVALID_HANDLE_VALUE)
        CloseHandle(*handle);
    *handle = NULL;
}

static DWORD WINAPI read_input(void *unused)
{
    (void)unused;
    for (;;) {
        if (!ReadFile(GetStdHandle(STD_INPUT_HANDLE), reader.piece, PIECE_SIZE, &reader.length,
                      NULL))
            reader.length = 0;
        reader.taken = 0;
        SetEvent(reader.filled);
        /* After the end the piece is never emptied. */
        if (WaitForSingleObject(reader.emptied, INFINITE) != WAIT_OBJECT_0)
            return 0;
    }
}

int platform_begin_serving(void)
{
    /* Commands inherit this. Nobody is there to close a dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    reader.filled = CreateEventW(NULL, TRUE, FALSE, NULL);
    reader.emptied = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (!reader.filled || !reader.emptied)
        return win32_last_problem();
    ScopedHandle thread = CreateThread(NULL, 0, read_input, NULL, 0, NULL);
    return thread ? 0 : win32_last_problem();
}

void platform_standard_streams(Stream *input, Stream *output)
{
    *input = (Stream)reader.filled;
    *output = (Stream)GetStdHandle(STD_OUTPUT_HANDLE);
}

DWORD win32_ms_until(int64_t deadline_ns)
{
    if (deadline_ns == PLATFORM_NEVER)
        return INFINITE;
    int64_t left_ms = (deadline_ns - platform_monotonic_ns() + NS_PER_MS - 1) / NS_PER_MS;
    return left_ms <= 0 ? 0 : (DWORD)min(left_ms, INFINITE - 1);
}

int platform_wait(const Stream *streams, int count, int64_t deadline_ns)
{
    HANDLE handles[PLATFORM_WAIT_LIMIT];
    for (int i = 0; i < count; i++)
        handles[i] = (HANDLE)streams[i];
    DWORD ready = WaitForMultipleObjects(count, handles, FALSE, win32_ms_until(deadline_ns));
    if (ready == WAIT_TIMEOUT)
        return PLATFORM_DEADLINE;
    return ready < (DWORD)count ? (int)ready : PLATFORM_TERMINATED;
}

/* The standard input is the only stream that is read. */
bool platform_read(Stream stream, char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        if (platform_wait(&stream, 1, PLATFORM_NEVER) != 0 || reader.length == 0)
            return false;
        size_t piece = min(count - done, reader.length - reader.taken);
        memcpy(bytes + done, reader.piece + reader.taken, piece);
        done += piece;
        reader.taken += piece;
        if (reader.taken == reader.length) {
            ResetEvent(reader.filled);
            SetEvent(reader.emptied);
        }
    }
    return true;
}

bool win32_write(HANDLE file, const char *bytes, size_t count)
{
    DWORD put = 0;
    for (size_t done = 0; done < count; done += put)
        if (!WriteFile(file, bytes + done, (DWORD)(count - done), &put, NULL) || put == 0)
            return false;
    return true;
}

bool platform_write(Stream stream, const char *bytes, size_t count)
{
    return win32_write((HANDLE)stream, bytes, count);
}

void platform_sleep_ms(int duration_ms)
{
    Sleep((DWORD)duration_ms);
}

int64_t platform_monotonic_ns(void)
{
    LARGE_INTEGER counter, frequency;
    QueryPerformanceFrequency(&frequency);
    QueryPerformanceCounter(&counter);
    /* Whole seconds apart: at 10 MHz the plain product overflows after a quarter of an hour. */
    int64_t ticks = counter.QuadPart, per_s = frequency.QuadPart;
    return ticks / per_s * NS_PER_S + (int64_t)((__int128)(ticks % per_s) * NS_PER_S / per_s);
}

/* As on Linux, 0 is the user who may do anything: an elevated one. */
int64_t platform_user_id(void)
{
    ScopedHandle token = NULL;
    TOKEN_ELEVATION elevation;
    DWORD size;
    bool is_elevated =
        OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token) &&
        GetTokenInformation(token, TokenElevation, &elevation, sizeof elevation, &size) &&
        elevation.TokenIsElevated;
    return is_elevated ? 0 : 1;
}

int64_t win32_count_cpus(void)
{
    return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

void platform_null_system_calls(uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        NtGetCurrentProcessorNumber();
}

const wchar_t *win32_own_program(void)
{
    static wchar_t path[WIN32_LONGEST_PATH];
    return path[0] || GetModuleFileNameW(NULL, path, WIN32_LONGEST_PATH) ? path : NULL;
}
