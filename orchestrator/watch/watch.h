/* Watches the VMs of a host that is not ours to change. It takes no claim, and writes nothing. */
#pragma once

#include "host/facts.h"
#include "watch/observation.h"

typedef struct {
    const char *uri;          /* may be NULL */
    const char *const *names; /* ends with NULL; empty for all VMs */
    const char *store_path;   /* in which to look for prices; there need be none */
    int64_t duration_s;
} WatchRequest;

typedef struct {
    Facts *facts; /* as the host was at the start */
    Defences defences;
    Prices prices;
    Observation *observation;
    double seconds;
    bool has_setting_changed; /* meanwhile, so that the rates belong to no one setting */
    GPtrArray *warnings;      /* char */
    GError *cut_short;        /* why it ended early, or NULL */
} Watch;

/* Once the VMs have been read, a signal or a failure only cuts it short. */
Watch *watch_run(const WatchRequest *request, GError **error);
/* With published prices, and nothing observed yet. Takes `facts`. */
Watch *watch_new(Facts *facts);
void watch_free(Watch *watch);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)
