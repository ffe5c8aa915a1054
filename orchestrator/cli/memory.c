/*
 * Ends the program with one message when memory runs out. Left to themselves, GLib ends it by a
 * signal, and PCRE, Jansson and libxml2 fail in ways that pass for faults of the input. They share
 * no hook, so these functions stand between all of them and the C library's allocator.
 */
#include "cli/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t watched_process;
static int exhausted_status;

void memory_exit_when_exhausted(int status)
{
    watched_process = getpid();
    exhausted_status = status;
}

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define HAS_SANITIZER
#endif
#endif

/* The address sanitizer has to be the one that stands in between. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(HAS_SANITIZER)

static void exhausted(void)
{
    static const char message[] =
        "vmtax: out of memory; allow it more (see 'ulimit -v'), or give it smaller files\n";
    if (watched_process == 0)
        return;
    /* A forked child leaves the telling to its parent. */
    while (getpid() == watched_process && write(STDERR_FILENO, message, sizeof message - 1) < 0 &&
           errno == EINTR)
        continue;
    _exit(exhausted_status);
}

void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    void *block = next(size);
    if (!block && size > 0)
        exhausted();
    return block;
}

void *calloc(size_t nmemb, size_t size)
{
    static void *(*next)(size_t, size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "calloc");
    void *block = next(nmemb, size);
    if (!block && nmemb > 0 && size > 0)
        exhausted();
    return block;
}

void *realloc(void *ptr, size_t size)
{
    static void *(*next)(void *, size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "realloc");
    void *block = next(ptr, size);
    if (!block && size > 0)
        exhausted();
    return block;
}

/* Before 2.76, GLib takes the memory for its small structures from here. */
int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    static int (*next)(void **, size_t, size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "posix_memalign");
    int problem = next(memptr, alignment, size);
    if (problem == ENOMEM)
        exhausted();
    return problem;
}

#endif
