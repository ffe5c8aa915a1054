/*
 * The disk traffic of a build, without a compiler: write source trees in the working directory, add
 * object files, and read both back. A file's size and content follow from its number, so each phase
 * can be a process of its own. With `seconds=`, a phase is undone and done again until it has taken
 * that long in all.
 */
#include "bench/bench.h"

#define FILES_PER_DIRECTORY 16
#define SOURCES_PER_OBJECT 4
/* A source has 256 bytes to 64 KiB, as many in each doubling: 12 KiB on average. */
#define SMALLEST_SOURCE 256
#define DOUBLINGS 8
#define OBJECT_GROWTH 4
#define LARGEST_FILE ((size_t)OBJECT_GROWTH * SMALLEST_SOURCE << DOUBLINGS)
#define POOL_BYTES (4 * LARGEST_FILE)
#define PATH_ROOM 64
#define TREE_KEYS (KEY_TREES | KEY_FILES | KEY_SECONDS)
#define BYTES_PER_MIB 1048576.0

typedef enum {
    SOURCES = 1,
    OBJECTS = 2,
} Kinds;

typedef struct {
    char path[PATH_ROOM];
    const char *content;
    size_t size;
} File;

typedef bool FileAction(const File *file);

static struct {
    int trees;
    int files;
    char *pool;   /* random bytes, of which each file holds a stretch */
    char *loaded; /* with room to notice a file that is too long */
    double bytes_moved;
} work;

static File describe(int tree, int number, Kinds kind)
{
    /* Seeds that are close give first numbers that are close, so these are spread out. */
    uint64_t random = (uint64_t)number * number * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t least = SMALLEST_SOURCE << bench_random(&random, DOUBLINGS);
    File file = { .size = least + bench_random(&random, least) };
    file.content = work.pool + bench_random(&random, POOL_BYTES - LARGEST_FILE);
    if (kind == OBJECTS)
        file.size *= OBJECT_GROWTH;
    snprintf(file.path, sizeof file.path, "tree-%d/%d/%d.%c", tree, number / FILES_PER_DIRECTORY,
             number, kind == OBJECTS ? 'o' : 'c');
    return file;
}

static bool act_on(FileAction *action, int tree, int number, Kinds kind)
{
    const File file = describe(tree, number, kind);
    work.bytes_moved += (double)file.size;
    return action(&file);
}

static bool for_each_file(Kinds kinds, FileAction *action)
{
    for (int tree = 0; tree < work.trees; tree++) {
        for (int number = 0; number < work.files; number++) {
            if ((kinds & SOURCES) && !act_on(action, tree, number, SOURCES))
                return false;
            if ((kinds & OBJECTS) && number % SOURCES_PER_OBJECT == 0 &&
                !act_on(action, tree, number, OBJECTS))
                return false;
        }
    }
    return true;
}

static bool check_path(int error, const char *verb, const char *path)
{
    return error == 0 || bench_fail("cannot %s %s: %s", verb, path, platform_error_text(error));
}

static bool create_directories(void)
{
    char path[PATH_ROOM];
    for (int tree = 0; tree < work.trees; tree++) {
        snprintf(path, sizeof path, "tree-%d", tree);
        if (!check_path(platform_create_directory(path), "create", path))
            return false;
        for (int i = 0; i * FILES_PER_DIRECTORY < work.files; i++) {
            snprintf(path, sizeof path, "tree-%d/%d", tree, i);
            if (!check_path(platform_create_directory(path), "create", path))
                return false;
        }
    }
    return true;
}

static bool write_file(const File *file)
{
    return check_path(platform_create_file(file->path, file->content, file->size), "write",
                      file->path);
}

static bool evict_file(const File *file)
{
    return check_path(platform_evict_file(file->path), "evict", file->path);
}

static bool read_file(const File *file)
{
    size_t size;
    if (!check_path(platform_load_file(file->path, work.loaded, file->size + 1, &size), "read",
                    file->path))
        return false;
    return (size == file->size && memcmp(work.loaded, file->content, size) == 0) ||
           bench_fail("%s does not hold what was written", file->path);
}

static bool sync_files(void)
{
    return bench_check(platform_sync_file_system("."), "sync the file system");
}

static bool prepare(const BenchOptions *options)
{
    work.trees = (int)bench_option(options, KEY_TREES, 1);
    work.files = (int)bench_option(options, KEY_FILES, 20000);
    work.pool = bench_allocate(POOL_BYTES + LARGEST_FILE + 1, 1);
    if (!work.pool)
        return false;
    work.loaded = work.pool + POOL_BYTES;
    uint64_t random = 0;
    for (size_t i = 0; i < POOL_BYTES; i++)
        work.pool[i] = (char)bench_random(&random, UINT8_MAX + 1);
    /* What others left unwritten is not to be timed, and could not be evicted. */
    return sync_files();
}

static bool delete_file(const File *file)
{
    return check_path(platform_delete_file(file->path), "delete", file->path);
}

static bool create_trees(void)
{
    return create_directories() && for_each_file(SOURCES, write_file) && sync_files();
}

static bool remove_trees(void)
{
    for (int tree = 0; tree < work.trees; tree++) {
        char path[PATH_ROOM];
        snprintf(path, sizeof path, "tree-%d", tree);
        ScopedBuffer obstacle = { 0 };
        if (!check_path(platform_remove_tree(path, &obstacle), "remove", path))
            return false;
    }
    return sync_files();
}

static bool add_objects(void)
{
    return for_each_file(OBJECTS, write_file) && sync_files();
}

static bool remove_objects(void)
{
    return for_each_file(OBJECTS, delete_file) && sync_files();
}

static bool read_trees(void)
{
    return for_each_file(SOURCES | OBJECTS, read_file);
}

static bool evict_trees(void)
{
    return for_each_file(SOURCES | OBJECTS, evict_file);
}

/* Only `phase` is timed. */
static bool report_rate(const BenchOptions *options, bool (*phase)(void), bool (*undo)(void))
{
    double mib = 0, taken_s = 0;
    do {
        if (mib > 0 && !undo())
            return false;
        work.bytes_moved = 0;
        int64_t started_ns = platform_monotonic_ns();
        if (!phase())
            return false;
        taken_s += (double)(platform_monotonic_ns() - started_ns) / NS_PER_S;
        mib += work.bytes_moved / BYTES_PER_MIB;
    } while (taken_s < bench_option(options, KEY_SECONDS, 0));
    bench_report("mib", mib);
    bench_report("mib-per-s", mib / taken_s);
    return true;
}

static bool run_create(const BenchOptions *options)
{
    return prepare(options) && report_rate(options, create_trees, remove_trees);
}

static bool run_compile(const BenchOptions *options)
{
    return prepare(options) && report_rate(options, add_objects, remove_objects);
}

static bool run_read(const BenchOptions *options)
{
    return prepare(options) && evict_trees() && report_rate(options, read_trees, evict_trees);
}

const Benchmark file_tree_benchmarks[] = {
    { "file-tree-create", "write trees of small files", TREE_KEYS, .run = run_create },
    { "file-tree-compile", "add larger files to them", TREE_KEYS, .run = run_compile },
    { "file-tree-read", "read both kinds from the disk", TREE_KEYS, .run = run_read },
    { 0 },
};
