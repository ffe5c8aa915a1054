/*
 * The agent for Windows, and the requests that only it answers: what this Windows is, and the
 * registry's switches for its mitigations.
 */
#include "platform/win32.h"
#include "subcommands.h"

#include <fcntl.h>
#include <io.h>
#include <string.h>
#include <wchar.h>
#include <winternl.h>

#define VERSION_KEY "SOFTWARE\\Microsoft\\Windows NT\\CurrentVersion"
#define MEMORY_KEY "SYSTEM\\CurrentControlSet\\Control\\Session Manager\\Memory Management"
/* Not in the user's hive, which loses its volatile keys when the last session ends. */
#define BOOT_MARK_KEY "SOFTWARE\\vmtax-awaits-restart"
#define FIRST_BUILD_OF_11 22000
#define LENGTH_MISMATCH 0xC0000004
#define CLASS_KVA_SHADOW 196
#define CLASS_SPECULATION_CONTROL 201
#define KERNEL_WORDS 2
#define OVERRIDE "FeatureSettingsOverride"
#define OVERRIDE_MASK "FeatureSettingsOverrideMask"

/* GetVersionEx() would answer by the program's manifest. */
NTSYSAPI NTSTATUS NTAPI RtlGetVersion(RTL_OSVERSIONINFOW *version);

static RTL_OSVERSIONINFOW read_version(void)
{
    RTL_OSVERSIONINFOW version = { .dwOSVersionInfoSize = sizeof version };
    RtlGetVersion(&version);
    return version;
}

/* -1 if there is none. */
static int64_t read_dword(const char *key, const char *name)
{
    DWORD value, size = sizeof value;
    if (RegGetValueA(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_DWORD, NULL, &value, &size) != 0)
        return -1;
    return value;
}

static void describe_product(Buffer *text)
{
    static const wchar_t ten[] = L"Windows 10";
    wchar_t name[256];
    DWORD size = sizeof name;
    if (RegGetValueW(HKEY_LOCAL_MACHINE, L"" VERSION_KEY, L"ProductName", RRF_RT_REG_SZ, NULL, name,
                     &size) != 0)
        return;
    /* Windows 11 has kept its predecessor's name here. */
    if (wcsncmp(name, ten, wcslen(ten)) == 0 && read_version().dwBuildNumber >= FIRST_BUILD_OF_11)
        name[wcslen(ten) - 1] = L'1';
    win32_append_narrow(text, name);
}

static void describe_release(Buffer *text)
{
    RTL_OSVERSIONINFOW version = read_version();
    buffer_printf(text, "%lu.%lu.%lu", version.dwMajorVersion, version.dwMinorVersion,
                  version.dwBuildNumber);
    int64_t revision = read_dword(VERSION_KEY, "UBR");
    if (revision >= 0)
        buffer_printf(text, ".%lld", (long long)revision);
}

static void describe_wine(Buffer *text)
{
    typedef const char *VersionFunction(void);
    FARPROC found = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
    if (found)
        buffer_printf(text, "%s", ((VersionFunction *)(void (*)(void))found)());
}

static int64_t read_memory_mib(void)
{
    MEMORYSTATUSEX status = { .dwLength = sizeof status };
    return GlobalMemoryStatusEx(&status) ? (int64_t)(status.ullTotalPhys >> 20) : 0;
}

/*
 * Puts the NTSTATUS of NtQuerySystemInformation() and its words, of which those that it did not
 * fill are 0. An older kernel has fewer words, and may refuse room for more.
 */
static void put_kernel_answer(Buffer *reply, int information_class, size_t most_words)
{
    uint32_t status = LENGTH_MISMATCH;
    uint32_t words[KERNEL_WORDS] = { 0 };
    for (size_t count = most_words; count > 0 && status == LENGTH_MISMATCH; count--) {
        ULONG filled = 0;
        status = NtQuerySystemInformation((SYSTEM_INFORMATION_CLASS)information_class, words,
                                          count * sizeof *words, &filled);
        if (status != 0)
            memset(words, 0, sizeof words);
    }
    wire_put_int(reply, status);
    for (size_t i = 0; i < KERNEL_WORDS; i++)
        wire_put_int(reply, words[i]);
}

static int registry_problem(LSTATUS status)
{
    return status == ERROR_SUCCESS ? 0 : win32_problem(status);
}

/* The value is on the disk when this returns. */
static int write_memory_setting(const char *name, uint32_t value)
{
    HKEY key;
    LSTATUS status = RegCreateKeyExA(HKEY_LOCAL_MACHINE, MEMORY_KEY, 0, NULL, 0,
                                     KEY_SET_VALUE | KEY_QUERY_VALUE, NULL, &key, NULL);
    if (status != ERROR_SUCCESS)
        return registry_problem(status);
    status = RegSetValueExA(key, name, 0, REG_DWORD, (const BYTE *)&value, sizeof value);
    if (status == ERROR_SUCCESS)
        status = RegFlushKey(key);
    RegCloseKey(key);
    return registry_problem(status);
}

/* The key is volatile, so it lasts as long as the running kernel. */
static int mark_boot(void)
{
    HKEY key;
    LSTATUS status = RegCreateKeyExA(HKEY_LOCAL_MACHINE, BOOT_MARK_KEY, 0, NULL,
                                     REG_OPTION_VOLATILE, KEY_READ, NULL, &key, NULL);
    if (status == ERROR_SUCCESS)
        RegCloseKey(key);
    return registry_problem(status);
}

static int read_boot_mark(bool *is_marked)
{
    HKEY key;
    LSTATUS status = RegOpenKeyExA(HKEY_LOCAL_MACHINE, BOOT_MARK_KEY, 0, KEY_READ, &key);
    *is_marked = status == ERROR_SUCCESS;
    if (*is_marked)
        RegCloseKey(key);
    return status == ERROR_FILE_NOT_FOUND ? 0 : registry_problem(status);
}

static void put_description(Buffer *reply, void (*describe)(Buffer *text))
{
    ScopedBuffer text = { 0 };
    describe(&text);
    wire_put_text(reply, buffer_text(&text));
}

static WireType serve_inspect_windows(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    bool is_marked = false;
    int problem = read_boot_mark(&is_marked);
    if (problem)
        return wire_put_error(reply, WIRE_FAILED, "cannot read this boot's mark: %s",
                              platform_error_text(problem));
    put_description(reply, describe_product);
    put_description(reply, describe_release);
    put_description(reply, describe_wine);
    wire_put_int(reply, win32_count_cpus());
    wire_put_int(reply, read_memory_mib());
    wire_put_int(reply, platform_user_id() == 0);
    wire_put_int(reply, is_marked);
    put_kernel_answer(reply, CLASS_KVA_SHADOW, 1);
    put_kernel_answer(reply, CLASS_SPECULATION_CONTROL, 2);
    wire_put_int(reply, read_dword(MEMORY_KEY, OVERRIDE));
    wire_put_int(reply, read_dword(MEMORY_KEY, OVERRIDE_MASK));
    return WIRE_OK;
}

static WireType answer_change(int problem, const char *action, Buffer *reply)
{
    if (!problem)
        return WIRE_OK;
    return wire_put_error(reply, WIRE_FAILED, "cannot %s: %s%s", action,
                          platform_error_text(problem),
                          platform_user_id() == 0 ? "" : "; log in as an administrator");
}

static WireType serve_set_overrides(Session *session, WireReader *request, Buffer *reply)
{
    (void)session;
    uint32_t override = wire_get_int_between(request, 0, UINT32_MAX);
    uint32_t mask = wire_get_int_between(request, 0, UINT32_MAX);
    if (!wire_finished(request))
        return serve_malformed(reply);
    int problem = write_memory_setting(OVERRIDE, override);
    if (!problem)
        problem = write_memory_setting(OVERRIDE_MASK, mask);
    return answer_change(problem, "set " OVERRIDE " and its mask", reply);
}

static WireType serve_mark_boot(Session *session, WireReader *request, Buffer *reply)
{
    (void)session, (void)request;
    return answer_change(mark_boot(), "mark this boot in the registry", reply);
}

static const Service windows_service = {
    .handlers = {
        [WIRE_INSPECT_WINDOWS] = serve_inspect_windows,
        [WIRE_SET_OVERRIDES] = serve_set_overrides,
        [WIRE_MARK_BOOT] = serve_mark_boot,
    },
    .finish = serve_end_jobs,
};

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], WIN32_EXIT_SUBCOMMAND) == 0)
        return 0;
    /* Or the C library would turn LF into CRLF. */
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    return subcommands_run(argc, argv, &windows_service, (const Benchmark *[]){ NULL }, "");
}
