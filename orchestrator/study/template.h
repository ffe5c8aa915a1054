/* Text with ${variables} in it, and commands made of such words. "$${" stands for "${". */
#pragma once

#include "study/workload.h"

#define LOOPBACK_PEER "127.0.0.1"

typedef struct {
    GHashTable *variables; /* name -> a template that names only those of the site; or NULL */
    const char *scratch;   /* NULL where neither it nor `threads` can be known */
    int threads;
    bool for_pattern; /* values are to match themselves in a regular expression */
    GHashTable *used; /* a set that gains the names that were looked up; may be NULL */
    const char *peer; /* the address of servers on the host; NULL for LOOPBACK_PEER */
    uint64_t memory_mib;
    WorkloadQuota *quota; /* is charged for each variable's value; may be NULL */
} Bindings;

char *template_expand(const char *template, const Bindings *bindings, GError **error);
/* A word that is nothing but empty variables is left out. No word is ever split. */
GStrv template_expand_words(const char *const *words, const Bindings *bindings, GError **error);
/* Splits as a shell would, and refuses whatever else a shell would act on. */
GStrv template_split_command(const char *command, GError **error);
