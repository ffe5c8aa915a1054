/* How far a run has come, for its own terminal and for `vmtax status` anywhere else. */
#pragma once

#include "run/state.h"

typedef struct {
    int64_t number;
    int64_t spent_s;
    int64_t left_s; /* at the least; negative without an estimate */
    Standing standing;
} RunPosition;

/* Whoever has claimed a host, as anyone can see it there. All its texts are printable. */
typedef struct {
    char *holder;      /* "study l1tf, process 4242" */
    bool has_position; /* it has begun its rounds; without that, the rest is empty */
    RunPosition position;
    char *step;
    int64_t step_s;   /* since the step began */
    char *store_path; /* NULL if it was too long to tell */
} Sighting;

/* Only during the rounds. */
RunPosition position_of(const Run *run);
/* Tells a step of the rounds to the user. The claim's next check takes it to the host. */
void position_tell_step(const Run *run, const char *label, const char *what);

/* Sighting. It changes nothing and needs no privilege. */
GPtrArray *position_sight(Link *host, GError **error);
/* The same from the text of /proc/net/unix, and the host's monotonic clock. */
GPtrArray *position_parse(const char *sockets, int64_t now_ms);

/* "4 min spent, about 6 min left" */
char *position_describe_time(const RunPosition *position);
/* "widest interval 3.1%, 2% wanted; 3 of 8 workloads have it" */
char *position_describe_precision(const Standing *standing);
