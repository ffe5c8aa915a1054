/* From what KVM counted under one setting, to what the same work would take under another. */
#pragma once

#include "stats/series.h"
#include "store/visit-state.h"

/* Both ends are NAN where nothing can be said. */
typedef struct {
    double low;
    double high;
} Bounds;

/* What the model needs of KVM's statistics, and the kinds of exit that KVM counts apart. */
typedef enum {
    EVENT_EXIT,
    EVENT_FLUSH,
    EVENT_RETURN, /* to QEMU */
    EVENT_RELOAD, /* the vCPU returned to QEMU, or was scheduled out */
    EVENT_EMULATION,
    EVENT_NESTED_RUN,
    EVENT_HALT,
    EVENT_PORT,
    EVENT_MMIO,
    EVENT_INTERRUPT,
    EVENT_KINDS,
} Event;

/* KVM's name for each. */
extern const char *const event_statistics[EVENT_KINDS];

/* Of one VM, over all of its vCPUs. What was not counted is NAN. */
typedef struct {
    double per_s[EVENT_KINDS];
    double cpus; /* seconds of the host's CPU time in each second */
} Activity;

typedef enum {
    FLUSHING_NEVER,
    FLUSHING_COND,
    FLUSHING_ALWAYS,
    FLUSHING_MODES,
    FLUSHING_NONE = FLUSHING_MODES, /* the host has no use for a flush */
} Flushing;

extern const char *const flushing_names[FLUSHING_MODES + 1];

/* What a mitigation takes each time that something happens. */
typedef enum {
    CHARGE_FLUSH,
    CHARGE_BUFFER_CLEAR,
    CHARGE_RSB_FILL,
    CHARGE_EXIT_IBPB,
    CHARGE_RETURN_IBPB,
    CHARGE_KINDS,
} Charge;

/* All but the flush, which has modes. They are either on or off. */
#define switched_charge_foreach(charge)                                                            \
    for (Charge charge = CHARGE_BUFFER_CLEAR; (charge) < CHARGE_KINDS; (charge)++)

typedef struct {
    const char *name; /* for scripts */
    const char *label;
    const char *description;
    Event event; /* that pays it */
    Bounds published_cycles;
    const char *source;      /* of those */
    const char *probe;       /* the workload that times it; NULL if none does */
    const char *files[5];    /* the vulnerabilities whose lines tell of it; ends with NULL */
    const char *on_pattern;  /* of such a line */
    const char *off_pattern; /* NULL where it is of interest only while it is on */
} ChargeKind;

extern const ChargeKind charge_kinds[CHARGE_KINDS];

typedef enum {
    CHARGE_ABSENT, /* the host has no use for it */
    CHARGE_OFF,
    CHARGE_ON,
} ChargeState;

/* What a host does at exits and entries. */
typedef struct {
    Flushing flushing;
    ChargeState charges[CHARGE_KINDS]; /* that of the flush is on wherever there is a mode */
    bool clears_only_under_never;      /* the kernel leaves the buffers to the flush otherwise */
} Defences;

typedef struct {
    Bounds ns;
    int64_t run; /* the number of the run that measured it, where that is known; else 0 */
    bool is_measured;
    bool has_assumed_refill; /* a flush was measured, but not with a working set */
} Price;

typedef struct {
    Price of[CHARGE_KINDS];
} Prices;

typedef struct {
    Bounds flushes_per_s;
    Bounds added_cpus;  /* for the same work; negative for a saving */
    Bounds added_share; /* the same, as a fraction of the CPU time that it takes now */
} Forecast;

typedef enum {
    FIT_UNKNOWN,
    FIT_WITHOUT_SMT_ALREADY,
    FIT_YES,
    FIT_DOUBTFUL,
    FIT_NO,
} Fit;

typedef struct {
    int cores;
    int threads;
    double peak_cpus; /* how many threads were busy; NAN if that is unknown */
    int most_vcpus;   /* of any one VM */
} HostLoad;

typedef struct {
    Bounds cores_needed;
    Fit fit;
} SmtForecast;

bool bounds_are_known(Bounds bounds);
bool bounds_hold(Bounds bounds, double value);

/* Its `cpus` are those of the vCPUs. */
Activity forecast_read_activity(const Cell *cell);
/*
 * How often the vCPU that ran a probe had `event` in each turn of the probe's loop. That is once
 * for the turn, and a little more for what interrupts the loop, which pays a charge just the same.
 */
double forecast_events_per_turn(const Cell *probe, Event event, const PinningRecord *pinning);
Defences forecast_read_defences(const FactsRecord *host);
/* Of any charge but the flush. */
bool forecast_pays(const Defences *defences, Charge charge);
/* The same host in another flush mode, or with one of the other charges switched over. */
Defences forecast_with_flushing(const Defences *now, Flushing flushing);
Defences forecast_with_switched(const Defences *now, Charge charge);

Prices forecast_published_prices(void);
/* `refill_ns` may be NAN. */
Price forecast_price_flush(double bare_ns, double refill_ns);

/* `activity` was seen under `now`. */
Forecast forecast_change(const Activity *activity, const Prices *prices, const Defences *now,
                         const Defences *then);
SmtForecast forecast_without_smt(const HostLoad *load);
