/* The agent's side of a link: one request, one reply, until the link closes. */
#pragma once

#include "platform/platform.h"

#define JOB_LIMIT 64
#define WIRE_TYPE_LIMIT 256 /* a frame has one byte for its type */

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
    Handler *handlers[WIRE_TYPE_LIMIT]; /* by WireType, with gaps */
    void (*finish)(Session *session);   /* after the last request; leaves nothing running */
};

extern const Service linux_service;

WireType serve_malformed(Buffer *reply);
/* WIRE_OK if `problem`, a platform's code, is 0. Else the error "cannot ACTION OBJECT: reason". */
WireType serve_outcome(int problem, const char *action, const char *object, Buffer *reply);
void serve_end_jobs(Session *session);
/* Returns the exit status. */
int serve(const Service *service);
