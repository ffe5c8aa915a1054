/* What a watch has measured and what is forecast from it, whatever the format. */
#pragma once

#include "base/json.h"
#include "watch/watch.h"

#define MOST_SCENARIOS (FLUSHING_MODES + CHARGE_KINDS)

/* One change to the host. */
typedef struct {
    Charge charge;
    const char *value; /* a flush mode, "on" or "off" */
    Defences defences;
} Scenario;

typedef enum {
    EXIT_KIND_HALT,
    EXIT_KIND_PORT,
    EXIT_KIND_MMIO,
    EXIT_KIND_INTERRUPT,
    EXIT_KIND_OTHER,
    EXIT_KINDS,
} ExitKind;

extern const char *const exit_kind_names[EXIT_KINDS];
/* Indexed by Fit. */
extern const char *const fit_names[];
/* What no forecast covers. Ends with NULL. */
extern const char *const outlook_blind_spots[];

typedef struct {
    const ObservedVm *vm; /* NULL for the sum over VMs */
    Activity activity;
    double exits_per_s[EXIT_KINDS];
    Forecast forecasts[MOST_SCENARIOS]; /* as the outlook's scenarios */
} VmOutlook;

/* It points into its watch. */
typedef struct {
    const Watch *watch;
    Scenario scenarios[MOST_SCENARIOS]; /* the flush modes come first */
    int scenario_count;
    GArray *vms;     /* VmOutlook, the busiest first */
    VmOutlook total; /* of those that have counters, and were there throughout */
    guint summed;    /* how many those are */
    HostLoad load;
    double mean_cpus;
    SmtForecast smt;
    GPtrArray *warnings; /* char */
} Outlook;

Outlook *outlook_new(const Watch *watch);
void outlook_free(Outlook *outlook);
/* "running", "started", "ended" or "passed", which is both. */
const char *outlook_name_presence(const ObservedVm *vm);

void outlook_write_text(const Outlook *outlook, GString *out);
void outlook_write_json(const Outlook *outlook, GString *out);
void outlook_write_prometheus(const Outlook *outlook, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outlook, outlook_free)
