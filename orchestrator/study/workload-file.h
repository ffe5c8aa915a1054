/* A workload file to Workloads. Every variant is checked at every size, whichever is asked for. */
#pragma once

#include "study/document.h"
#include "study/template.h"

#define WORKLOAD_LAYERS 8

/* What the readers of one file's elements share. */
typedef struct {
    const Document *document;
    GHashTable *used;   /* the names of the variables that something in the file uses */
    GHashTable *copies; /* path -> GBytes, so that all variants share a file that is copied in */
    GHashTable *trees;  /* path -> Tree, likewise */
    Workload *workload; /* the variant and size being read */
    WorkloadQuota *quota;
    Bindings bindings; /* with which its templates are tried */
} WorkloadReader;

/* One Workload for each variant, in the file's order. */
GPtrArray *workload_file_read(const Document *document, WorkloadSize size, GError **error);
/* From an element of a study that has what a workload's file would. */
GPtrArray *workload_file_read_inside(const Document *study, const xmlNode *node, WorkloadSize size,
                                     WorkloadQuota *quota, GError **error);
GPtrArray *workload_file_load(const char *path, WorkloadSize size, WorkloadQuota *quota,
                              GError **error);

/* Refuses too many elements of one kind, or two of one name, here or in any layer inside. */
bool workload_parts_check_counts(const xmlNode *layer, GError **error);
/* Reads the elements of all WORKLOAD_LAYERS layers, of which any may be NULL. */
bool workload_parts_read(WorkloadReader *reader, const xmlNode *const *layers, GError **error);

bool workload_metrics_read(WorkloadReader *reader, const xmlNode *node, GError **error);
/* A <require> or a <fail-on>. */
bool workload_metrics_read_rule(WorkloadReader *reader, const xmlNode *node, GError **error);
/* The element's `pattern` or `json`. A pattern must have one group if `captures`. */
Selector *workload_metrics_selector(WorkloadReader *reader, const xmlNode *node, bool captures,
                                    GError **error);
