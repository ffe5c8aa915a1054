/*
 * Files go a piece at a time in both directions, so their size costs no memory. Small ones share a
 * request, since a lab host may be far away.
 *
 * What comes back is untrusted. It becomes plain new files under one directory, with harmless
 * names, no right to execute, and a limit on their number and size.
 */
#include "workload/transfer.h"

#include "base/base.h"
#include "base/files.h"
#include "base/pattern.h"
#include "wire/fd.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#define PIECE_BYTES ((size_t)1024 * 1024)
#define MOST_KEPT_FILES 1000
#define MOST_KEPT_MIB 1024
#define NS_PER_S INT64_C(1000000000)

/* A tree that is being copied. */
typedef struct {
    Link *link;
    const Tree *tree;
    Buffer batch;
    char *piece; /* has room for PIECE_BYTES */
} Upload;

static bool add_to_batch(Upload *upload, const WireFileEntry *entry, GError **error)
{
    wire_put_entry(&upload->batch, entry);
    return upload->batch.length < PIECE_BYTES ||
           link_write_entries(upload->link, &upload->batch, error);
}

static bool upload_file(Upload *upload, const TreeEntry *source, WireFileEntry entry,
                        GError **error)
{
    struct stat status;
    ScopedFd fd = tree_open_file(upload->tree, source, &status, error);
    if (fd < 0)
        return false;
    const unsigned mode = entry.mode;
    entry.bytes = upload->piece;
    do {
        ssize_t got = read(fd, upload->piece, PIECE_BYTES);
        if (got < 0)
            return fail_errno(error, "cannot read %s in %s", source->name, upload->tree->path);
        entry.count = (size_t)got;
        /* A read-only file could not be opened for its next piece. */
        entry.mode = entry.offset + got < source->bytes ? mode | 0200 : mode;
        if (!add_to_batch(upload, &entry, error))
            return false;
        entry.offset += got;
    } while (entry.count > 0 && entry.offset < source->bytes);
    return tree_check_unwritten(upload->tree, source, fd, &status, error);
}

static bool upload_tree(Link *link, const WorkloadFile *file, const char *top, GError **error)
{
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    Upload upload = { link, file->tree, .piece = piece };
    bool is_sent = true;
    for_each_struct(const TreeEntry, source, file->tree->entries) {
        g_autofree char *path = g_build_filename(top, source->name, NULL);
        WireFileEntry entry = { .path = path, .kind = source->kind, .mode = source->mode };
        entry.modified_ns =
            CLAMP(source->modified.tv_sec, 0, G_MAXUINT32) * NS_PER_S + source->modified.tv_nsec;
        if (source->kind == WIRE_ENTRY_FILE) {
            entry.mode = *source->name ? source->mode : workload_file_mode(file);
            is_sent = upload_file(&upload, source, entry, error);
        } else {
            entry.bytes = text_or(source->content, "");
            entry.count = strlen(entry.bytes);
            is_sent = add_to_batch(&upload, &entry, error);
        }
        if (!is_sent)
            break;
    }
    is_sent = is_sent && link_write_entries(link, &upload.batch, error);
    buffer_clear(&upload.batch);
    return is_sent;
}

static bool write_content(Link *link, const WorkloadFile *file, const char *path,
                          const Bindings *bindings, GError **error)
{
    g_autoptr(GBytes) expanded = NULL;
    if (file->is_template) {
        char *text = template_expand(g_bytes_get_data(file->content, NULL), bindings, error);
        if (!text)
            return false;
        expanded = g_bytes_new_take(text, strlen(text));
    }
    return link_write_file(link, path, expanded ? expanded : file->content,
                           workload_file_mode(file), error);
}

bool transfer_in(Link *link, const Workload *workload, const Bindings *bindings, GError **error)
{
    for_each(const WorkloadFile, file, workload->files) {
        g_autofree char *path = g_build_filename(bindings->scratch, file->name, NULL);
        if (file->tree ? !upload_tree(link, file, path, error)
                       : !write_content(link, file, path, bindings, error))
            return false;
    }
    return true;
}

/* The names of the regular files that match a pattern, or lie in a directory that does. */
static GStrv list_matches(Link *link, const Workload *workload, const char *scratch,
                          int64_t timeout_ms, GError **error)
{
    g_autoptr(GPtrArray) words = texts_new();
    for_each_text(word, ((const char *[]){ "find", ".", "-type", "f", "(", "-false", NULL }))
        texts_add(words, "%s", word);
    for_each(const char, pattern, workload->kept) {
        for_each_text(ending, ((const char *[]){ "", "/*", NULL })) {
            texts_add(words, "-o");
            texts_add(words, "-path");
            texts_add(words, "./%s%s", pattern, ending);
        }
    }
    for_each_text(word, ((const char *[]){ ")", "-printf", "%P\\0", NULL }))
        texts_add(words, "%s", word);
    g_ptr_array_add(words, NULL);
    const Command command = { TEXTS(words->pdata), .directory = scratch, .timeout_ms = timeout_ms };
    g_autoptr(CommandResult) found = link_run(link, &command, error);
    if (!found)
        return NULL;
    if (!command_succeeded(found) || found->truncated)
        return null_after(fail(error, "they cannot all be listed"));
    GPtrArray *names = texts_new();
    for (const char *name = found->out->str; name < found->out->str + found->out->len;
         name += strlen(name) + 1)
        texts_add(names, "%s", name);
    return texts_end_sorted(names);
}

/* No part of the result is empty, "." or "..", starts with '-', or means anything to a shell. */
static char *make_harmless(const char *name)
{
    return pattern_replace("[^A-Za-z0-9_.,+=@/-]|(?<![^/])(?:-|\\.\\.?(?![^/])|(?=/))|(?<![^/])\\z",
                           name, "_");
}

static int create_file(const char *destination, const char *name, GError **error)
{
    g_autofree char *harmless = make_harmless(name);
    g_autofree char *path = g_build_filename(destination, harmless, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    if (!files_make_directory(parent, 0755, error))
        return -1;
    /* Two names may have become one. */
    g_autofree char *unused = files_unused_name(path);
    int fd = open(unused, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0)
        fail_errno(error, "cannot write %s", unused);
    return fd;
}

/* The store's disk keeps at least half of its free space. */
static int64_t find_room(int fd)
{
    struct statvfs space;
    if (fstatvfs(fd, &space) != 0 || space.f_blocks == 0)
        return INT64_MAX;
    return (int64_t)(space.f_bavail * space.f_frsize / 2);
}

/* `allowance` is how many more bytes the sample may bring back. An absent file is no error. */
static bool fetch_file(Link *link, const char *scratch, const char *name, const char *destination,
                       int64_t *allowance, GError **error)
{
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    ScopedFd fd = -1;
    size_t count = PIECE_BYTES;
    for (int64_t offset = 0; count >= PIECE_BYTES; offset += (int64_t)count) {
        g_autoptr(GError) problem = NULL;
        count = PIECE_BYTES;
        g_autofree char *piece = link_read_part(link, path, offset, &count, 0, &problem);
        if (!piece)
            return error_is(problem, ERROR_NOT_FOUND) || fail_with(error, &problem);
        if (offset == 0) {
            fd = create_file(destination, name, error);
            if (fd < 0)
                return false;
            *allowance = MIN(*allowance, find_room(fd));
        }
        *allowance -= (int64_t)count;
        if (*allowance < 0)
            return fail(error,
                        "%s is cut short, since a sample keeps at most %d MiB and half of the free "
                        "space",
                        name, MOST_KEPT_MIB);
        if (write(fd, piece, count) != (ssize_t)count)
            return fail_errno(error, "cannot write to %s", destination);
    }
    return true;
}

bool transfer_back(Link *link, const Workload *workload, const char *scratch,
                   const char *destination, int64_t timeout_ms, GError **error)
{
    g_auto(GStrv) names = NULL;
    if (workload->system->copies_trees) {
        names = list_matches(link, workload, scratch, timeout_ms, error);
    } else {
        GPtrArray *plain = texts_new();
        for_each(const char, name, workload->kept)
            texts_add(plain, "%s", name);
        names = texts_end(plain);
    }
    int64_t allowance = (int64_t)MOST_KEPT_MIB << 20;
    for (guint i = 0; names && names[i]; i++) {
        if (i == MOST_KEPT_FILES)
            return fail(error, "a sample keeps at most %d", MOST_KEPT_FILES);
        if (!fetch_file(link, scratch, names[i], destination, &allowance, error))
            return false;
    }
    return names != NULL;
}
