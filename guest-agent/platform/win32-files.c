/* Files on Windows. Paths take the form that is not bound by MAX_PATH. */
#include "platform/win32.h"

#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define VOLUME_NAME_UNITS 64
/* A virus scanner or the indexer may hold a fresh file for a moment. */
#define REMOVAL_ATTEMPTS 20
#define REMOVAL_PAUSE_MS 100

static HANDLE open_path(const wchar_t *path, DWORD access, DWORD disposition, DWORD flags)
{
    return path ? CreateFileW(path, access, SHARE_ALL, NULL, disposition, flags, NULL)
                : INVALID_HANDLE_VALUE;
}

int platform_read_part(const char *path, int64_t offset, size_t count, Buffer *content)
{
    ScopedWide *wide = win32_long_path(path);
    ScopedHandle file = open_path(wide, GENERIC_READ, OPEN_EXISTING, 0);
    if (file == INVALID_HANDLE_VALUE)
        return win32_last_problem();
    /* A pipe or a console could hold the agent. */
    if (GetFileType(file) != FILE_TYPE_DISK)
        return EINVAL;
    if (!SetFilePointerEx(file, (LARGE_INTEGER){ .QuadPart = offset }, NULL, FILE_BEGIN))
        return win32_last_problem();
    char piece[16384];
    for (DWORD got = 1; got > 0 && !content->failed; count -= got) {
        if (!ReadFile(file, piece, count < sizeof piece ? count : sizeof piece, &got, NULL))
            return win32_last_problem();
        buffer_append(content, piece, got);
    }
    return content->failed ? EFBIG : 0;
}

/* Whatever fails here shows when the path is used. */
static void make_parents(wchar_t *path)
{
    for (wchar_t *slash = wcschr(path, L'\\'); slash && slash[1];
         slash = wcschr(slash + 1, L'\\')) {
        *slash = L'\0';
        CreateDirectoryW(path, NULL);
        *slash = L'\\';
    }
}

/* Files take their directory's access rights, and need none to be run. */
int platform_write_file(const char *path, int64_t offset, const char *bytes, size_t count,
                        unsigned mode)
{
    (void)mode;
    ScopedWide *wide = win32_long_path(path);
    if (wide && offset == 0)
        make_parents(wide);
    ScopedHandle file = open_path(wide, GENERIC_WRITE, offset == 0 ? CREATE_ALWAYS : OPEN_EXISTING,
                                  FILE_ATTRIBUTE_NORMAL);
    bool written =
        file != INVALID_HANDLE_VALUE &&
        SetFilePointerEx(file, (LARGE_INTEGER){ .QuadPart = offset }, NULL, FILE_BEGIN) &&
        win32_write(file, bytes, count);
    return written ? 0 : win32_last_problem();
}

int platform_make_directory(const char *path)
{
    ScopedWide *wide = win32_long_path(path);
    if (wide)
        make_parents(wide);
    return wide && CreateDirectoryW(wide, NULL) ? 0 : win32_last_problem();
}

static bool allows(const wchar_t *path, DWORD access)
{
    ScopedHandle file = open_path(path, access, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    return file != INVALID_HANDLE_VALUE;
}

/* Keeps the parent's final backslash, without which a drive's name means its device. */
static bool cut_last_name(wchar_t *path)
{
    size_t length = wcslen(path);
    if (length > 0)
        length--;
    while (length > 0 && path[length - 1] != L'\\')
        length--;
    path[length] = L'\0';
    return length > wcslen(L"\\\\?\\");
}

/* Where the volume that holds the path is mounted, to free(). */
static wchar_t *find_mount_point(const wchar_t *path)
{
    wchar_t *point = calloc(WIN32_LONGEST_PATH, sizeof *point);
    if (point && !GetVolumePathNameW(path, point, WIN32_LONGEST_PATH))
        win32_free_wide(&point);
    return point;
}

int platform_inspect_path(const char *path, PathStatus *status)
{
    ScopedWide *nearest = win32_long_path(path);
    if (!nearest)
        return win32_last_problem();
    bool exists = true;
    for (; GetFileAttributesW(nearest) == INVALID_FILE_ATTRIBUTES; exists = false)
        if (!cut_last_name(nearest))
            return win32_last_problem();
    ScopedWide *volume = find_mount_point(nearest);
    ULARGE_INTEGER free_bytes;
    if (!volume || !GetDiskFreeSpaceExW(volume, &free_bytes, NULL, NULL))
        return win32_last_problem();
    DWORD serial_number = 0;
    GetVolumeInformationW(volume, NULL, 0, &serial_number, NULL, NULL, NULL, 0);
    *status = (PathStatus){
        .exists = exists,
        .is_readable = allows(nearest, FILE_READ_DATA),
        .is_writable = allows(nearest, FILE_WRITE_DATA),
        .allows_programs = true,
        .device = serial_number,
        .free_mib = (int64_t)(free_bytes.QuadPart >> 20),
    };
    return 0;
}

/* Only an administrator may open a volume, and a network share has none. Neither is an error. */
int platform_sync_file_system(const char *path)
{
    ScopedWide *wide = win32_long_path(path);
    if (!wide || GetFileAttributesW(wide) == INVALID_FILE_ATTRIBUTES)
        return win32_last_problem();
    ScopedWide *point = find_mount_point(wide);
    wchar_t name[VOLUME_NAME_UNITS];
    if (!point || !GetVolumeNameForVolumeMountPointW(point, name, VOLUME_NAME_UNITS))
        return 0;
    name[wcslen(name) - 1] = L'\0';
    ScopedHandle volume = open_path(name, GENERIC_WRITE, OPEN_EXISTING, 0);
    if (volume == INVALID_HANDLE_VALUE || FlushFileBuffers(volume))
        return 0;
    DWORD error = GetLastError();
    return error == ERROR_INVALID_FUNCTION || error == ERROR_NOT_SUPPORTED ? 0
                                                                           : win32_problem(error);
}

/* One for all levels, so that the deepest tree fits on the stack. */
typedef struct {
    wchar_t path[WIN32_LONGEST_PATH + MAX_PATH];
    WIN32_FIND_DATAW entry;
    Buffer *obstacle;
    int problem;
} Removal;

static void note_obstacle(Removal *removal)
{
    int problem = win32_last_problem();
    if (removal->problem || problem == ENOENT)
        return;
    removal->problem = problem;
    bool has_drive = removal->path[wcslen(L"\\\\?\\C")] == L':';
    win32_append_narrow(removal->obstacle, removal->path + (has_drive ? wcslen(L"\\\\?\\") : 0));
}

static void remove_entry(Removal *removal, DWORD attributes);

static void remove_children(Removal *removal)
{
    size_t length = wcslen(removal->path);
    if (length >= WIN32_LONGEST_PATH - 1)
        return;
    wcscpy(removal->path + length, L"\\*");
    HANDLE search = FindFirstFileW(removal->path, &removal->entry);
    removal->path[length] = L'\0';
    if (search == INVALID_HANDLE_VALUE) {
        note_obstacle(removal);
        return;
    }
    do {
        const wchar_t *name = removal->entry.cFileName;
        if (wcscmp(name, L".") == 0 || wcscmp(name, L"..") == 0)
            continue;
        removal->path[length] = L'\\';
        wcscpy(removal->path + length + 1, name);
        remove_entry(removal, removal->entry.dwFileAttributes);
        removal->path[length] = L'\0';
    } while (FindNextFileW(search, &removal->entry));
    FindClose(search);
}

/* Links, junctions and mounted volumes are reparse points: they go, and what they lead to stays. */
static void remove_entry(Removal *removal, DWORD attributes)
{
    bool is_directory = attributes & FILE_ATTRIBUTE_DIRECTORY;
    if (is_directory && !(attributes & FILE_ATTRIBUTE_REPARSE_POINT))
        remove_children(removal);
    if (attributes & FILE_ATTRIBUTE_READONLY)
        SetFileAttributesW(removal->path, FILE_ATTRIBUTE_NORMAL);
    for (int attempt = 1;; attempt++) {
        if (is_directory ? RemoveDirectoryW(removal->path) : DeleteFileW(removal->path))
            return;
        DWORD error = GetLastError();
        bool is_transient = error == ERROR_SHARING_VIOLATION || error == ERROR_DIR_NOT_EMPTY ||
                            error == ERROR_ACCESS_DENIED;
        if (removal->problem || attempt == REMOVAL_ATTEMPTS || !is_transient) {
            note_obstacle(removal);
            return;
        }
        Sleep(REMOVAL_PAUSE_MS);
    }
}

int platform_remove_tree(const char *path, Buffer *obstacle)
{
    ScopedWide *top = win32_long_path(path);
    size_t length = top ? wcslen(top) : 0;
    while (length > 0 && top[length - 1] == L'\\')
        length--;
    /* A path with ".." in it may have come down to a whole drive. */
    if (length <= wcslen(L"\\\\?\\C:") || length >= WIN32_LONGEST_PATH) {
        int problem = top ? EINVAL : win32_last_problem();
        buffer_printf(obstacle, "%s", path);
        return problem;
    }
    Removal removal = { .obstacle = obstacle };
    wmemcpy(removal.path, top, length);
    DWORD attributes = GetFileAttributesW(removal.path);
    if (attributes == INVALID_FILE_ATTRIBUTES)
        note_obstacle(&removal);
    else
        remove_entry(&removal, attributes);
    return removal.problem;
}
