/* A connection to libvirt's daemon that can change nothing, and needs no privilege. */
#pragma once

#include "guest/hypervisor.h"

typedef struct Viewer Viewer;

/* Leaves `*viewer` NULL where no daemon listens and `uri` does not ask for one. */
bool viewer_open(const char *uri, Link *host, Viewer **viewer, GError **error);
void viewer_close(Viewer *viewer);
/* As virConnectListAllDomains(). */
int viewer_list_domains(Viewer *viewer, unsigned flags, virDomain ***list, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Viewer, viewer_close)
