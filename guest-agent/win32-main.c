/*
 * The agent for Windows, and the requests that only it answers: what this Windows is, and the
 * registry's switches for its mitigations.
 *
 * It needs Windows 8 or Server 2012. Texts are UTF-8 on the link, and output and files pass
 * unchanged. Modes are ignored, and the user id is 0 if it is elevated and otherwise 1. Without an
 * administrator's rights it cannot flush a volume, so a sync does nothing.
 */
#include "platform/win32.h"
#include "subcommands.h"

#include <fcntl.h>
#include <io.h>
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

/* -1 if there is none. */
static int64_t read_dword(const char *key, const char *name)
{
    DWORD value, size = sizeof value;
    if (RegGetValueA(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_DWORD, NULL, &value, &size) != 0)
        return -1;
    return value;
}

/* Puts three texts: the product's name, its release, and the version of Wine if this is Wine. */
static void put_versions(Buffer *reply)
{
    RTL_OSVERSIONINFOW version = { .dwOSVersionInfoSize = sizeof version };
    RtlGetVersion(&version);

    static const wchar_t ten[] = L"Windows 10";
    wchar_t name[256];
    DWORD size = sizeof name;
    if (RegGetValueW(HKEY_LOCAL_MACHINE, L"" VERSION_KEY, L"ProductName", RRF_RT_REG_SZ, NULL, name,
                     &size) != 0)
        name[0] = L'\0';
    /* Windows 11 has kept its predecessor's name here. */
    if (wcsncmp(name, ten, wcslen(ten)) == 0 && version.dwBuildNumber >= FIRST_BUILD_OF_11)
        name[wcslen(ten) - 1] = L'1';
    ScopedBuffer product = { 0 };
    win32_append_narrow(&product, name);
    wire_put_text(reply, buffer_text(&product));

    ScopedBuffer release = { 0 };
    buffer_printf(&release, "%lu.%lu.%lu", version.dwMajorVersion, version.dwMinorVersion,
                  version.dwBuildNumber);
    int64_t revision = read_dword(VERSION_KEY, "UBR");
    if (revision >= 0)
        buffer_printf(&release, ".%lld", (long long)revision);
    wire_put_text(reply, buffer_text(&release));

    typedef const char *VersionFunction(void);
    FARPROC wine = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
    wire_put_text(reply, wine ? ((VersionFunction *)(void (*)(void))wine)() : "");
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

static WireType serve_inspect_windows(Buffer *reply)
{
    HKEY mark;
    LSTATUS status = RegOpenKeyExA(HKEY_LOCAL_MACHINE, BOOT_MARK_KEY, 0, KEY_READ, &mark);
    if (status == ERROR_SUCCESS)
        RegCloseKey(mark);
    else if (status != ERROR_FILE_NOT_FOUND)
        return serve_outcome(win32_problem(status), "read", "this boot's mark", reply);

    MEMORYSTATUSEX memory = { .dwLength = sizeof memory };
    put_versions(reply);
    wire_put_int(reply, win32_count_cpus());
    wire_put_int(reply, GlobalMemoryStatusEx(&memory) ? (int64_t)(memory.ullTotalPhys >> 20) : 0);
    wire_put_int(reply, platform_user_id() == 0);
    wire_put_int(reply, status == ERROR_SUCCESS);
    put_kernel_answer(reply, CLASS_KVA_SHADOW, 1);
    put_kernel_answer(reply, CLASS_SPECULATION_CONTROL, 2);
    wire_put_int(reply, read_dword(MEMORY_KEY, OVERRIDE));
    wire_put_int(reply, read_dword(MEMORY_KEY, OVERRIDE_MASK));
    return WIRE_OK;
}

/* The value is on the disk when this returns. */
static LSTATUS write_memory_setting(const char *name, uint32_t value)
{
    HKEY key;
    LSTATUS status = RegCreateKeyExA(HKEY_LOCAL_MACHINE, MEMORY_KEY, 0, NULL, 0,
                                     KEY_SET_VALUE | KEY_QUERY_VALUE, NULL, &key, NULL);
    if (status != ERROR_SUCCESS)
        return status;
    status = RegSetValueExA(key, name, 0, REG_DWORD, (const BYTE *)&value, sizeof value);
    if (status == ERROR_SUCCESS)
        status = RegFlushKey(key);
    RegCloseKey(key);
    return status;
}

static WireType answer_change(LSTATUS status, const char *action, Buffer *reply)
{
    if (status == ERROR_SUCCESS)
        return WIRE_OK;
    return wire_put_error(reply, WIRE_FAILED, "cannot %s: %s%s", action,
                          platform_error_text(win32_problem(status)),
                          platform_user_id() == 0 ? "" : "; log in as an administrator");
}

static WireType serve_set_overrides(WireReader *request, Buffer *reply)
{
    uint32_t override = wire_get_int_between(request, 0, UINT32_MAX);
    uint32_t mask = wire_get_int_between(request, 0, UINT32_MAX);
    if (!wire_finished(request))
        return serve_malformed(reply);
    LSTATUS status = write_memory_setting(OVERRIDE, override);
    if (status == ERROR_SUCCESS)
        status = write_memory_setting(OVERRIDE_MASK, mask);
    return answer_change(status, "set " OVERRIDE " and its mask", reply);
}

/* The key is volatile, so it lasts as long as the running kernel. */
static WireType serve_mark_boot(Buffer *reply)
{
    HKEY key;
    LSTATUS status = RegCreateKeyExA(HKEY_LOCAL_MACHINE, BOOT_MARK_KEY, 0, NULL,
                                     REG_OPTION_VOLATILE, KEY_READ, NULL, &key, NULL);
    if (status == ERROR_SUCCESS)
        RegCloseKey(key);
    return answer_change(status, "mark this boot in the registry", reply);
}

static WireType answer(Session *session, WireType type, WireReader *request, Buffer *reply)
{
    switch (type) {
    case WIRE_INSPECT_WINDOWS:
        return serve_inspect_windows(reply);
    case WIRE_SET_OVERRIDES:
        return serve_set_overrides(request, reply);
    case WIRE_MARK_BOOT:
        return serve_mark_boot(reply);
    default:
        return serve_common(session, type, request, reply);
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], WIN32_EXIT_SUBCOMMAND) == 0)
        return 0;
    /* Or the C library would turn LF into CRLF. */
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    const Service service = { .answer = answer, .finish = serve_end_jobs };
    const Benchmark *const tables[] = { PORTABLE_BENCHMARKS, NULL };
    return subcommands_run(argc, argv, &service, tables, "");
}
