/* The agent's side of a link: one request, one reply, until the link closes. */
#pragma once

#include "platform/platform.h"
#include "platform/sandbox.h"

#define JOB_LIMIT 64

typedef struct {
    int64_t id;
    Task *task; /* NULL in a free slot */
} Job;

typedef struct Service Service;

typedef struct {
    const Service *service;
    Stream input;
    Stream output;
    Stream guardian;  /* once there is one, all frames are passed between it and the link */
    int64_t lease_ns; /* the guardian's */
    Sandbox sandbox;  /* once there is one, the agent inside it has the link */
    Job jobs[JOB_LIMIT];
    int64_t last_job_id;
    Buffer owned_processes;    /* wire ints: id and start time of each */
    Buffer owned_directories;  /* a wire text and int for each: its path and its lock */
    int64_t longest_silence_s; /* after which the link counts as closed; 0 for no limit */
    Stream write_watch;
    Buffer watched_files;
} Session;

/* Fills `reply` and returns its type. */
typedef WireType Handler(Session *session, WireReader *request, Buffer *reply);

/* What one operating system adds to the requests that every agent answers. */
struct Service {
    Handler *const *handlers; /* by WireType; may have gaps */
    size_t handler_count;
    void (*finish)(Session *session); /* after the last request; leaves nothing running */
};

/* A program has one of these. */
extern const Service linux_service, windows_service;

Handler serve_read_file, serve_write_file, serve_inspect_path;
Handler serve_remove_tree, serve_renew_directory, serve_sync;
Handler serve_run, serve_start_job, serve_poll_job, serve_stop_job;
Handler serve_guardian_inspect, serve_guardian_restore, serve_guardian_start;
Handler serve_enter_sandbox;
Handler serve_own_directory, serve_remove_directory, serve_sweep;
Handler serve_claim, serve_watch_writes, serve_list_bound;

WireType serve_malformed(Buffer *reply);
void serve_end_jobs(Session *session);
/* The owned directory at that path, or all of them for NULL. */
void serve_remove_directories(Session *session, const char *only);
/* Returns when the link or the guardian has gone. */
void serve_relay(Session *session);

/* Returns the exit status. */
int serve(const Service *service);
