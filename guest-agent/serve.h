/* The agent's side of a link: one request, one reply, until the link closes. */
#pragma once

#include "platform/platform.h"

#define JOB_LIMIT 64

typedef struct {
    int64_t id;
    Task *task; /* NULL in a free slot */
} Job;

typedef struct {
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
    ExitCounter exits;
} Session;

/* One operating system's way to serve. */
typedef struct {
    /* Fills `reply` and returns its type. Leaves what it does not know to serve_common(). */
    WireType (*answer)(Session *session, WireType type, WireReader *request, Buffer *reply);
    void (*finish)(Session *session); /* after the last request; leaves nothing running */
} Service;

extern const Service linux_service;

/* Answers the requests that every agent takes, and refuses any other. */
WireType serve_common(Session *session, WireType type, WireReader *request, Buffer *reply);
WireType serve_malformed(Buffer *reply);
/* WIRE_OK if `problem`, a platform's code, is 0. Else the error "cannot ACTION OBJECT: reason". */
WireType serve_outcome(int problem, const char *action, const char *object, Buffer *reply);
/* The fields that all requests to run something start with. The second function frees them. */
TaskSpec serve_get_task(WireReader *request);
void serve_free_task(TaskSpec *spec);
void serve_end_jobs(Session *session);
/* Returns the exit status. */
int serve(const Service *service);
