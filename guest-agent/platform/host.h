/*
 * What the agent needs only on a host, beside the guardian's needs. A function that returns `int`
 * gives 0 or an errno value.
 */
#pragma once

#include "platform/platform.h"

/* Makes a private directory, or takes one of ours, and locks it until `lock` is closed. */
int platform_hold_directory(const char *path, Stream *lock);
/* Locks a directory of ours that nobody holds. STREAM_NONE for anything else. */
Stream platform_take_abandoned_directory(const char *path);

#define CLAIM_UNKNOWN_USER (-1)

typedef struct {
    const char *holder;
    const char *lock_path; /* for root, in a directory that only root can write to */
    bool displaces;        /* root takes it from any other user */
} ClaimRequest;

typedef struct {
    Buffer holder; /* empty if there is none */
    int64_t user;  /* of one that was displaced */
} ClaimRival;

/*
 * The host's one claim, until this process ends. EADDRINUSE if a rival has it. A later call tells
 * whether it still holds.
 */
int platform_claim_host(const ClaimRequest *request, ClaimRival *rival);

typedef enum {
    WATCH_AT_ONCE,      /* a write counts as soon as it begins */
    WATCH_UNTIL_CLOSED, /* only once its file is closed, and so it has had its effect */
} WatchKind;

/* Starts to note every write to these files, which are wire texts. `watch` is then ready. */
int platform_watch_writes(const Buffer *paths, WatchKind kind, Stream *watch, Buffer *watched);
/* Ends the watch, and appends the files that were written, as wire texts. */
void platform_end_write_watch(Stream watch, const Buffer *watched, Buffer *written);

/* The other end of this socket then reads its end, and can still write. */
void platform_end_output(Stream socket);
/* `address` is the path of a socket, or a port on 127.0.0.1. */
int platform_connect(const char *address, Stream *stream);
/* Copies between the standard streams and `stream` until either side ends. */
int platform_relay(Stream stream);
