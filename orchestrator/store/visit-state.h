/* What a visit verified, which the store keeps as JSON in `visit.state`. See fields.h. */
#pragma once

#include "store/fields.h"
#include "study/study.h"

/* What one kernel said about itself. Windows and imports tell only a few of these. */
typedef struct {
    const char *kernel;
    const char *kernel_build;
    const char *command_line;
    const char *boot_id;
    const char *cpu_model;
    const char *microcode;
    const char *const *cpu_flags;
    const char *flush_mode;
    const char *smt_control;
    RecordedFlag smt_active;
    const char *online_cpus;
    RecordedFlag emulated;
    TextMap vulnerabilities;
    /* When read, every fact, each knob under its knob_key(). When written, any further ones. */
    TextMap all;
} FactsRecord;

typedef struct {
    int vcpus; /* of each, as is the memory */
    const int
        *host_cpus; /* by guest and vCPU; on the host and where they float, all that may be used */
    guint host_cpu_count;
    const char *housekeeping;
    double overcommit;
    bool is_floating;
    bool is_unpinned;
    int64_t memory_mib; /* or NO_LIMIT */
    int guests;         /* that are measured; 0 where the study has just one guest */
    int neighbours;
    const char *neighbour_load;
    TextMap all;
} PinningRecord;

/* Its arrays go by Place. A visit on the host has nothing for the guest. */
typedef struct {
    const char *system;
    FactsRecord facts[PLACE_HOST + 1];
    const char *const *parameters[PLACE_HOST + 1];
    const char *const *guest_features;
    TextMap devices;
    PinningRecord pinning;
    const char *file_system;
    TextMap all; /* has no JSON if the visit has no state that can be read */
    Arena arena;
} VisitState;

/* Neither returns NULL. `json` and `text` may be NULL. */
VisitState *visit_state_read(json_t *json);
VisitState *visit_state_parse(const char *text);
void visit_state_free(VisitState *state);
/* Adds the members that `part` has to a state's JSON object. A visit learns them in steps. */
void visit_state_write(const VisitState *part, json_t *state);
/* Whether the two differ in anything that both of them tell. */
bool visit_states_contradict(const VisitState *first, const VisitState *second);
/* Calls `take` with the name and value, in words, of all that may set a configuration apart. */
typedef void TakeFact(const char *label, const char *value, void *context);
void visit_state_list(const VisitState *state, TakeFact *take, void *context);

extern const JsonField facts_record_fields[];

/* False if the flags are unknown. */
bool facts_record_lacks_flag(const FactsRecord *facts, const char *flag);
/*
 * These append an indented line for each change, unless `changes` has that line. Only the facts in
 * `then` are compared, so that a run from before a fact was added can still be resumed.
 */
void facts_list_changes(TextMap then, TextMap now, GString *changes);
void facts_list_change(const char *what, const char *then, const char *now, GString *changes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(VisitState, visit_state_free)
